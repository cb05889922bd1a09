"""Puts a handler, the seams and the routes together, in an app of its own or in a host's."""

import os
import signal
import socket
import sys
from collections.abc import Awaitable, Callable
from functools import partial

import trio
from quart import Response
from quart_trio import QuartTrio
from werkzeug.exceptions import HTTPException

from tutorium.responses import hosting
from tutorium.responses.server.archive import Archive
from tutorium.responses.server.callers import Callers, Identify
from tutorium.responses.server.compaction import keep_recent
from tutorium.responses.server.context import Handler
from tutorium.responses.server.conversations import Conversations
from tutorium.responses.server.dialects import Translate
from tutorium.responses.server.errors import ApiError
from tutorium.responses.server.memory import MemoryCancelSignal, MemoryEventLog, MemoryStore
from tutorium.responses.server.models import ListModels, Models
from tutorium.responses.server.replies import error_reply
from tutorium.responses.server.routes import ResponseRoutes, conversation_routes, model_routes
from tutorium.responses.server.runner import Runner
from tutorium.responses.server.screening import Screening
from tutorium.responses.server.seams import CancelSignal, EventLog, ResponseStore
from tutorium.responses.server.service import Service
from tutorium.responses.server.settings import Settings

DEFAULT_PORT = 8088


class Server:
    """A Responses API whose every response is written by `handler`.

    `identify` names the caller of a request, or raises `ApiError` to refuse it. `models` is what
    `/models` lists. `compactor` is a handler that writes the items which a compaction keeps.
    """

    def __init__(
        self,
        handler: Handler,
        settings: Settings | None = None,
        *,
        identify: Identify | None = None,
        store: ResponseStore | None = None,
        events: EventLog | None = None,
        cancellation: CancelSignal | None = None,
        models: ListModels | None = None,
        compactor: Handler = keep_recent,
    ) -> None:
        settings = settings or Settings()
        archive = Archive(
            MemoryStore() if store is None else store,
            MemoryEventLog() if events is None else events,
            MemoryCancelSignal() if cancellation is None else cancellation,
            settings.resilient_background,
        )
        self._runner = Runner(handler, archive, settings)
        service = Service(self._runner, archive)
        self._callers = Callers(identify, settings.trusted_proxies)
        self._routes = ResponseRoutes(self._runner, service, self._callers, compactor)
        self._conversations = Conversations(archive, service)
        self._models = Models([settings.default_model or "default"] if models is None else models)

    def mount(self, app: QuartTrio, prefix: str = "") -> None:
        """Add the routes under `prefix`. Handlers run for as long as the app serves."""
        prefix = f"/{prefix.strip('/')}".rstrip("/")
        name = f"responses{prefix}".replace(".", "_")
        app.register_blueprint(self._routes.blueprint(name), url_prefix=prefix)

        @app.before_serving
        async def start() -> None:
            # These come last, so that a host's own `/models` or `/conversations` goes first.
            limit = self._runner.settings.max_body_bytes
            for late in (
                model_routes(f"{name}_models", self._callers, self._models),
                conversation_routes(f"{name}_items", self._callers, self._conversations, limit),
            ):
                if late.name not in app.blueprints:
                    app.register_blueprint(late, url_prefix=prefix)
            await app.nursery.start(self._runner.host_runs)

        @app.after_serving
        async def stop() -> None:
            # Quart gives its nursery five seconds to end. The handlers' grace is not part of them.
            scope = app.nursery.cancel_scope
            remaining = max(0, scope.relative_deadline)
            scope.relative_deadline = float("inf")
            await self.shutdown()
            scope.relative_deadline = remaining

    async def shutdown(self) -> None:
        """Refuse new responses, signal the handlers, and wait for them. Late ones end as failed."""
        await self._runner.shutdown()

    async def serve(
        self,
        host: str = "127.0.0.1",
        port: int | None = None,
        *,
        prefix: str = "",
        until: Callable[[], Awaitable[object]] = trio.sleep_forever,
        task_status: trio.TaskStatus[str] = trio.TASK_STATUS_IGNORED,
    ) -> None:
        """Serve until `until` returns, then shut down. `nursery.start` returns the base URL.

        With no `port`, it is the variable `PORT`, or else 8088.
        """
        app = QuartTrio(__name__, static_folder=None)
        app.config["MAX_CONTENT_LENGTH"] = self._runner.settings.max_body_bytes
        self.mount(app, prefix)

        @app.errorhandler(HTTPException)
        async def refuse(error: HTTPException) -> Response:
            return error_reply(ApiError(error.code or 500, f"{error.name}."))

        listener = hosting.listen(host, _usual_port() if port is None else port)
        address, port = listener.getsockname()[:2]
        address = f"[{address}]" if listener.family == socket.AF_INET6 else address

        async def drained() -> None:
            task_status.started(f"http://{address}:{port}/{prefix.strip('/')}".rstrip("/"))
            await until()
            await self.shutdown()

        await hosting.serve(app, listener, until=drained)

    def run(self, host: str = "127.0.0.1", port: int | None = None, *, prefix: str = "") -> None:
        """Serve until SIGINT or SIGTERM. The base URL is printed to standard error."""

        async def main() -> str | None:
            with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
                serve = partial(self.serve, host, port, prefix=prefix, until=signals.__anext__)
                async with trio.open_nursery() as nursery:
                    try:
                        url = await nursery.start(serve)
                    except OSError as error:
                        return str(error)
                    print(f"Serving the Responses API at {url}", file=sys.stderr, flush=True)
            return None

        if problem := trio.run(main):
            sys.exit(problem)


def _usual_port() -> int:
    text = os.environ.get("PORT", "").strip() or str(DEFAULT_PORT)
    if not text.isdecimal():
        raise OSError(f"cannot listen: the variable PORT is {text!r}, which is not a number")
    return int(text)


class DialectServer(Server):
    """A server that also speaks other protocols. It is the tutor's, and not a public name."""

    def screen(self, screening: Screening) -> None:
        self._runner.screening = self._conversations.screening = screening

    def mount_dialect(self, app: QuartTrio, path: str, translate: Translate) -> None:
        app.add_url_rule(path, path, self._routes.dialect_view(translate), methods=["POST"])
