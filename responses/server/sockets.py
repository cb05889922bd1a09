"""The WebSocket at `/responses`: who may open one, and how many may be open."""

from collections import Counter
from functools import partial
from typing import Any, cast
from urllib.parse import urlsplit

from quart import Response, current_app, websocket
from werkzeug.datastructures import Headers
from werkzeug.exceptions import HTTPException

from tutorium.responses.server.callers import Callers
from tutorium.responses.server.context import Sender
from tutorium.responses.server.errors import ApiError, refusal_for, unavailable
from tutorium.responses.server.replies import error_reply
from tutorium.responses.server.runner import Runner
from tutorium.responses.server.session import Session


class Sockets:
    def __init__(self, runner: Runner, callers: Callers) -> None:
        self._runner, self._callers = runner, callers
        self._open: Counter[str] = Counter()  # by caller

    async def view(self) -> Response | None:
        try:
            # Any site's page may open a socket to any host, with the visitor's cookies.
            if websocket.origin and urlsplit(websocket.origin).netloc != websocket.host:
                raise ApiError(403, "A page of another site may not open this WebSocket.")
            caller = (await self._admit(None)).caller
            free = self._runner.settings.max_running - self._open.total()
            if not self._runner.ready or free <= 0:
                raise unavailable("The server is not taking more WebSockets.")
            # So each caller leaves the others as many places as it takes.
            if self._open[caller] >= free:
                problem = "You have as many WebSockets open as you may. Close one first."
                raise ApiError(429, problem, code="rate_limit_exceeded")
        except Exception as error:
            return error_reply(refusal_for(error))
        self._open[caller] += 1
        try:
            await websocket.accept()
            await Session(cast(Any, websocket), self._runner, partial(self._admit, caller)).serve()
        finally:
            self._open -= Counter([caller])
        return None

    async def _admit(self, caller: str | None) -> Sender:
        """Put the handshake through all that guards `POST /responses`.

        Quart runs no `before_request` for a WebSocket, and a host may have its sign-in there.
        """
        request = current_app.request_class(
            "POST",
            "https" if websocket.scheme == "wss" else "http",
            websocket.path,
            websocket.query_string,
            Headers([each for each in websocket.headers if each[0].lower() != "upgrade"]),
            websocket.root_path,
            websocket.http_version,
            scope=cast(Any, websocket.scope),
            send_push_promise=_push_nothing,
        )
        request.body.set_complete()
        async with current_app.request_context(request):
            try:
                if (early := await current_app.preprocess_request()) is not None:
                    status = (await current_app.make_response(early)).status_code
                    raise ApiError(status if status >= 400 else 403, "The request was refused.")
                sender = self._callers.sender(await self._callers.caller())
            except HTTPException as error:
                raise ApiError(error.code or 403, f"{error.name}.") from None
        if caller not in (None, sender.caller):
            raise ApiError(401, "The connection's caller has changed. Open another.")
        return sender


async def _push_nothing(path: str, headers: Headers) -> None:
    pass
