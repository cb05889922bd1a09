"""The protocol's routes and their headers, as Quart blueprints."""

import re
import secrets
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import aclosing
from dataclasses import replace
from functools import wraps
from math import inf
from typing import TypeAlias

import trio
from quart import Blueprint, Response, current_app, request

from tutorium.responses.hosting import direct_writer
from tutorium.responses.server.callers import Callers
from tutorium.responses.server.compaction import Compaction
from tutorium.responses.server.context import Handler
from tutorium.responses.server.conversations import Conversations
from tutorium.responses.server.dialects import Translate
from tutorium.responses.server.draft import cancellation
from tutorium.responses.server.errors import ResponseFailed, refusal_for
from tutorium.responses.server.ids import checked_response_id, partition_key
from tutorium.responses.server.models import Models
from tutorium.responses.server.replies import (
    Paging,
    error_reply,
    json_reply,
    listing,
    query_choice,
    query_number,
    read_body,
)
from tutorium.responses.server.request import parse_body, read_creation
from tutorium.responses.server.run import ResponseRun
from tutorium.responses.server.runner import Runner
from tutorium.responses.server.service import Service
from tutorium.responses.server.sockets import Sockets
from tutorium.responses.wire import Json

View: TypeAlias = Callable[..., Awaitable[Response]]

SILENCE_SECONDS = 1  # then a follower looks whether the response's process still lives

_TOKEN = re.compile(r"[\w.:-]{1,128}", re.ASCII)


def _blueprint(name: str, callers: Callers, routes: Sequence[tuple[str, str, View]]) -> Blueprint:
    blueprint = Blueprint(name, __name__)
    for method, path, view in routes:
        blueprint.add_url_rule(path, view_func=_guard(callers, view), methods=[method])
    return blueprint


def _guard(callers: Callers, view: View) -> View:
    """Give the view its caller, and its reply the headers and error bodies of the protocol."""

    @wraps(view)
    async def guarded(**path: str) -> Response:
        try:
            caller = await callers.caller()
            if response_id := path.get("response_id"):
                checked_response_id(response_id, "response_id")
            reply = await view(caller, **path)
            if response_id:
                reply.headers["x-agent-session-id"] = partition_key(response_id)
        except Exception as error:
            reply = error_reply(refusal_for(error))
        given = request.headers.get("x-request-id", "")
        reply.headers["x-request-id"] = given if _TOKEN.fullmatch(given) else secrets.token_hex(16)
        reply.headers["x-platform-server"] = "tutorium"
        reply.headers.setdefault("Cache-Control", "no-store")
        return reply

    return guarded


def model_routes(name: str, callers: Callers, models: Models) -> Blueprint:
    async def list_models(caller: str) -> Response:
        return json_reply({"object": "list", "data": await models.listed(caller)})

    async def get_model(caller: str, model: str) -> Response:
        return json_reply(await models.get(caller, model))

    routes: list[tuple[str, str, View]] = [
        ("GET", "/models", list_models),
        ("GET", "/models/<path:model>", get_model),
    ]
    return _blueprint(name, callers, routes)


def conversation_routes(
    name: str, callers: Callers, conversations: Conversations, max_body_bytes: int
) -> Blueprint:
    async def body() -> Json:
        return parse_body(await read_body(max_body_bytes) or b"{}")

    async def create(caller: str) -> Response:
        return json_reply(await conversations.create(caller, await body()))

    async def get(caller: str, id: str) -> Response:
        return json_reply(await conversations.get(caller, id))

    async def update(caller: str, id: str) -> Response:
        return json_reply(await conversations.update(caller, id, await body()))

    async def delete(caller: str, id: str) -> Response:
        return json_reply(await conversations.delete(caller, id))

    async def list_items(caller: str, id: str) -> Response:
        return Paging().reply(await conversations.items(caller, id))

    async def add_items(caller: str, id: str) -> Response:
        return json_reply(listing(await conversations.add(caller, id, await body())))

    async def get_item(caller: str, id: str, item_id: str) -> Response:
        return json_reply(await conversations.item(caller, id, item_id))

    async def remove_item(caller: str, id: str, item_id: str) -> Response:
        return json_reply(await conversations.remove(caller, id, item_id))

    routes: list[tuple[str, str, View]] = [
        ("POST", "/conversations", create),
        ("GET", "/conversations/<id>", get),
        ("POST", "/conversations/<id>", update),
        ("DELETE", "/conversations/<id>", delete),
        ("GET", "/conversations/<id>/items", list_items),
        ("POST", "/conversations/<id>/items", add_items),
        ("GET", "/conversations/<id>/items/<item_id>", get_item),
        ("DELETE", "/conversations/<id>/items/<item_id>", remove_item),
    ]
    return _blueprint(name, callers, routes)


class ResponseRoutes:
    def __init__(
        self, runner: Runner, service: Service, callers: Callers, compactor: Handler
    ) -> None:
        self._runner, self._service, self._callers = runner, service, callers
        self._compactor = compactor
        self._settings = runner.settings
        self._sockets = Sockets(runner, callers)

    def blueprint(self, name: str) -> Blueprint:
        routes: list[tuple[str, str, View]] = [
            ("POST", "/responses", self._create),
            ("POST", "/responses/compact", self._compact),
            ("GET", "/responses/<response_id>", self._get),
            ("DELETE", "/responses/<response_id>", self._delete),
            ("POST", "/responses/<response_id>/cancel", self._cancel),
            ("GET", "/responses/<response_id>/input_items", self._input_items),
        ]
        blueprint = _blueprint(name, self._callers, routes)
        blueprint.add_url_rule("/readiness", view_func=self._readiness)
        blueprint.add_websocket("/responses", "socket", self._sockets.view)
        return blueprint

    def dialect_view(self, translate: Translate) -> View:
        async def create(caller: str) -> Response:
            return await self._create(caller, translate)

        return _guard(self._callers, create)

    async def _readiness(self) -> Response:
        ready = self._runner.ready
        return json_reply({"status": "ready" if ready else "stopping"}, 200 if ready else 503)

    async def _compact(self, caller: str) -> Response:
        return await self._create(caller, Compaction, self._compactor)

    async def _create(
        self, caller: str, translate: Translate | None = None, handler: Handler | None = None
    ) -> Response:
        raw_body = await read_body(self._settings.max_body_bytes)
        body = parse_body(raw_body)
        dialect = translate(body) if translate else None
        body = self._runner.screening.body(dialect.body if dialect else body, request.headers)
        creation = read_creation(body, self._settings.default_model)
        if dialect:
            creation = replace(creation, framing=dialect.frame)
        if dictated_id := self._callers.proxy_header("x-agent-response-id"):
            checked_response_id(dictated_id, "x-agent-response-id")
        sender = self._callers.sender(caller)
        run = await self._runner.create(
            sender, creation, raw_body, dictated_id=dictated_id, handler=handler
        )
        if creation.stream:
            tied = None if run.background else run
            if tied:
                tied.expect_reader()
            write = direct_writer(request.scope)
            frames = run.read(-1, self._settings.keep_alive_seconds or inf, write)
            reply = self._event_reply(frames, tied)
        else:
            response = run.snapshot()
            if response["status"] == "failed" and not run.background:
                raise ResponseFailed(response["error"])
            reply = json_reply(dialect.reply(response) if dialect else response)
        reply.headers["x-agent-session-id"] = partition_key(run.context.response_id)
        return reply

    async def _get(self, caller: str, response_id: str) -> Response:
        if query_choice("stream", "false", "true") == "false":
            return json_reply(await self._service.get(caller, response_id))
        after = query_number("starting_after", -1, -1, 2**53)
        seconds = min(SILENCE_SECONDS, self._settings.keep_alive_seconds or inf)
        return self._event_reply(await self._service.replay(caller, response_id, after, seconds))

    async def _cancel(self, caller: str, response_id: str) -> Response:
        return json_reply(await self._service.cancel(caller, response_id))

    async def _delete(self, caller: str, response_id: str) -> Response:
        return json_reply(await self._service.delete(caller, response_id))

    async def _input_items(self, caller: str, response_id: str) -> Response:
        return Paging().reply(await self._service.input_items(caller, response_id))

    def _event_reply(
        self, frames: AsyncGenerator[bytes, None], tied: ResponseRun | None = None
    ) -> Response:
        """A stream of events. The run `tied` to it is cancelled when its reader leaves."""
        settings = self._settings

        async def body() -> AsyncGenerator[bytes, None]:
            try:
                async with aclosing(frames):
                    sent_at = trio.current_time()
                    async for chunk in frames:
                        due = sent_at + (settings.keep_alive_seconds or inf)
                        if chunk or trio.current_time() >= due:
                            yield chunk or b": keep-alive\n\n"
                            sent_at = trio.current_time()
                if settings.done_marker:
                    yield b"data: [DONE]\n\n"
            finally:
                if tied:
                    tied.stop(cancellation())

        headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
        reply = current_app.response_class(body(), 200, headers, mimetype="text/event-stream")
        reply.timeout = None  # or Quart cuts the stream at the host's RESPONSE_TIMEOUT
        return reply
