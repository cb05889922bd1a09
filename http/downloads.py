"""Files that are sent a piece at a time."""

from collections.abc import AsyncIterator
from typing import Annotated, TypeAlias

from quart import Response

from tutorium.http.operations import Media

Download: TypeAlias = Annotated[Response, Media("*/*", "A file to save.")]


async def download(name: str, content_type: str, pieces: AsyncIterator[bytes]) -> Response:
    """A failure before the first piece is an error reply; a later one breaks the connection."""
    first = await anext(pieces)

    async def body() -> AsyncIterator[bytes]:
        yield first
        async for piece in pieces:
            yield piece

    headers = {
        "Content-Disposition": f'attachment; filename="{name}"',
        "Cache-Control": "no-store",
        "X-Content-Type-Options": "nosniff",
    }
    response = Response(body(), 200, headers, content_type=content_type)
    response.timeout = None
    return response
