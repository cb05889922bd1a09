"""`/v1`: every chatbot as a model of OpenAI's API, for whoever holds a key."""

import trio
from quart import Response, request
from quart_trio import QuartTrio
from werkzeug.exceptions import HTTPException

from tutorium.actors.registry import Registry
from tutorium.core.errors import Refused, StorageError
from tutorium.core.telemetry import Trouble
from tutorium.db.kit.redis import RedisCancelSignal, RedisEventLog
from tutorium.db.postgres.pool import Database
from tutorium.db.redis.streams import Redis
from tutorium.http.bodies import allow_large_bodies
from tutorium.http.v1.chat import ChatCompletion
from tutorium.http.v1.keys import Keys
from tutorium.http.v1.responder import Responder
from tutorium.responses import ApiError, Server, Settings
from tutorium.responses.server.replies import error_reply
from tutorium.responses.server.server import DialectServer

PREFIX = "/v1"
SWEEP_SECONDS = 300
MAX_BODY_BYTES = 30_000_000  # the largest attachment, in base64


def mount_v1(
    app: QuartTrio,
    registry: Registry,
    database: Database,
    keys: Keys,
    *,
    redis: Redis | None = None,
    drain_seconds: float = 10,
) -> Server:
    """The registry must stay open while the app serves.

    To drain, run the returned server's `shutdown` beside the registry's `drain`.
    """
    responder = Responder(registry, database, keys)
    sweeping = trio.CancelScope()

    @app.before_request
    async def refuse_other_routes() -> Response | None:
        """Clients ask for embeddings and the like too, and show only OpenAI's form of error."""
        error = request.routing_exception
        if not isinstance(error, HTTPException) or error.code not in (404, 405):
            return None
        if not request.path.startswith(f"{PREFIX}/"):
            return None
        problem = f"{error.name}. Use POST {PREFIX}/responses or POST {PREFIX}/chat/completions."
        return error_reply(ApiError(error.code, problem, code="unknown_url"))

    async def keep_sweeping() -> None:
        trouble = Trouble("old responses were not tidied")
        with sweeping:
            while True:
                with trouble.tolerate(Refused, StorageError, ApiError):
                    await responder.sweep()
                await trio.sleep(SWEEP_SECONDS)

    @app.before_serving
    async def start_sweeping() -> None:
        app.nursery.start_soon(keep_sweeping)

    @app.after_serving
    async def stop_sweeping() -> None:
        sweeping.cancel()

    settings = Settings(
        max_running=registry.node.max_running_turns,
        start_seconds=30,  # the handler starts it once the turn is stored, or refuses
        grace_seconds=drain_seconds,
        max_body_bytes=MAX_BODY_BYTES,
    )
    server = DialectServer(
        responder.respond,
        settings,
        identify=keys.identify,
        models=keys.models,
        compactor=responder.compact,
        store=responder.store,
        events=RedisEventLog(redis) if redis else None,
        cancellation=RedisCancelSignal(redis) if redis else None,
    )
    with_pictures = ("responses", "responses/compact", "chat/completions")
    allow_large_bodies(app, tuple(f"{PREFIX}/{each}" for each in with_pictures), MAX_BODY_BYTES)
    server.screen(responder.screening)
    server.mount(app, PREFIX)
    server.mount_dialect(app, f"{PREFIX}/chat/completions", ChatCompletion)
    return server
