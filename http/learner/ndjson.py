"""A turn's stream as a response."""

from collections.abc import Awaitable, Callable
from types import TracebackType
from typing import Annotated, Any, Self, TypeAlias

import msgspec
from quart import Response, request
from quart.wrappers.response import ResponseBody

from tutorium.actors.stream.reader import Reader
from tutorium.http.operations import Media
from tutorium.responses.hosting import direct_writer

Events: TypeAlias = Annotated[
    Response,
    Media(
        "application/x-ndjson",
        "One event on each line. Skip blank lines and unknown types.",
        dict[str, Any],
    ),
]

_ReadAfter: TypeAlias = Callable[[], Awaitable[msgspec.Struct | None]]

_HEADERS = {
    # no-transform and X-Accel-Buffering keep proxies from holding lines back.
    "Cache-Control": "no-store, no-transform",
    "X-Accel-Buffering": "no",
    "X-Content-Type-Options": "nosniff",
}


class _Body(ResponseBody):
    def __init__(
        self, reader: Reader | None, on_hang_up: Callable[[], None] | None, after: _ReadAfter | None
    ) -> None:
        self._reader = reader
        self._on_hang_up = on_hang_up
        self._after = after
        self._write = direct_writer(request.scope)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if self._on_hang_up and self._reader and not self._reader.over:
            self._on_hang_up()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        if self._reader is None or (lines := await self._reader.read(self._write)) is None:
            raise StopAsyncIteration
        if self._reader.over and self._after and (after := await self._after()):
            opened = lines.removesuffix(b"}\n")
            return b'%s,"after_turn":%s}\n' % (opened, msgspec.json.encode(after))
        return lines


def stream(
    reader: Reader | None,
    on_hang_up: Callable[[], None] | None = None,
    after: _ReadAfter | None = None,
) -> Response:
    """What `after` gives joins the last line."""
    response = Response(_Body(reader, on_hang_up, after), 200, _HEADERS, "application/x-ndjson")
    response.timeout = None
    return response
