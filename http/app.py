"""The Quart-Trio app, put together from its routes."""

from collections.abc import Sequence
from functools import partial

from msgspec import Struct
from prometheus_client import CONTENT_TYPE_LATEST
from quart import Blueprint, Response
from quart_trio import QuartTrio

from tutorium.chatbots.attachments.limits import MAX_BYTES
from tutorium.chatbots.chatbot import Chatbot, stable_id
from tutorium.core.errors import Unauthorized, Unavailable
from tutorium.core.worker_metrics import exposition
from tutorium.db.audit import AuditTable
from tutorium.http.admin.lms import lms_routes
from tutorium.http.auth.bearer import bears
from tutorium.http.auth.cors import allow_origins
from tutorium.http.auth.staff import StaffGates
from tutorium.http.bodies import MAX_BODY_BYTES, allow_large_bodies
from tutorium.http.errors import handle_errors
from tutorium.http.learner.after_turn import after_turn_routes
from tutorium.http.learner.allowance import allowance_routes
from tutorium.http.learner.attachments import attachment_routes
from tutorium.http.learner.chatbots import chatbot_routes
from tutorium.http.learner.conversations import conversation_routes
from tutorium.http.learner.data import data_routes
from tutorium.http.learner.identity import identity_routes
from tutorium.http.learner.opening import introduction, opening_routes
from tutorium.http.learner.pictures import picture_routes
from tutorium.http.learner.practice import practice_routes
from tutorium.http.learner.referrals import referral_routes
from tutorium.http.learner.turns import turn_routes
from tutorium.http.lti.platforms import Platforms
from tutorium.http.lti.routes import lti_routes
from tutorium.http.openapi import serve_document
from tutorium.http.operations import operation
from tutorium.http.pages import pages
from tutorium.http.services import Services


class Status(Struct):
    status: str


def create_app(
    services: Services, *, metrics_keys: Sequence[str] = (), embedded_database: bool = False
) -> QuartTrio:
    app = QuartTrio("tutorium", static_folder=None)
    app.config.update(MAX_CONTENT_LENGTH=MAX_BODY_BYTES, RESPONSE_TIMEOUT=None)
    allow_large_bodies(app, "/attachments", MAX_BYTES)
    app.extensions["audit"] = AuditTable(services.database)
    handle_errors(app)
    serve_document(app)
    node = services.registry.node

    api = Blueprint("api", __name__, url_prefix=services.prefix)
    for routes in (
        chatbot_routes,
        conversation_routes,
        turn_routes,
        attachment_routes,
        picture_routes,
        referral_routes,
        practice_routes,
        after_turn_routes,
        allowance_routes,
        data_routes,
        identity_routes,
        opening_routes,
    ):
        api.register_blueprint(routes(services))
    allow_origins(api, services)
    app.register_blueprint(api)
    app.register_blueprint(lti_routes(services))
    app.register_blueprint(lms_routes(services))

    def named(name: str | None) -> Sequence[Chatbot]:
        return [each for each in services.chatbots if not name or each.id == stable_id(name)]

    def origins(chatbot: Chatbot) -> Sequence[str]:
        return [*chatbot.settings.allowed_origins, *Platforms(services).origins_framing(chatbot)]

    app.register_blueprint(pages(services.prefix, named, origins, partial(introduction, services)))

    @app.get("/healthz")
    @operation("anyone")
    async def health() -> Status:
        """Whether the process is alive; 503 if restarting it might help."""
        if embedded_database and node.health.unreachable_seconds > node.timers.hopeless:
            raise Unavailable("The embedded database has stopped, and has not come back.")
        return Status("ok")

    @app.get("/readyz")
    @operation("anyone")
    async def readiness() -> Status:
        """Whether it can take turns; 503 if not."""
        if node.draining:
            raise Unavailable("The server is stopping.")
        node.health.check()
        return Status("ready")

    @app.get("/metrics")
    async def metrics() -> Response:
        # The keys first, since they need no database, whose outages the metrics are to show.
        if not any(map(bears, metrics_keys)) and not await StaffGates(services).is_administrator():
            raise Unauthorized("Send TUTORIUM_METRICS_KEY as `Authorization: Bearer KEY`.")
        return Response(await exposition(node.metrics), content_type=CONTENT_TYPE_LATEST)

    return app
