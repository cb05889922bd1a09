"""An upload's body, taken from the client only as fast as it is stored.

Quart would gather it in memory, up to a limit that is the same for every route. Here the body goes
round Quart, so nothing is read before the caller has been let in.
"""

import re
from collections.abc import AsyncIterable
from contextlib import suppress
from typing import Any, cast

import trio
from hypercorn.typing import ASGIReceiveCallable, ASGIReceiveEvent, ASGISendCallable, ASGISendEvent
from quart import request
from quart_trio.asgi import TrioASGIHTTPConnection

_UPLOAD = re.compile(
    r"PUT .*/teacher/api/chatbots/[^/]+/(?:files|question-banks)/|POST .*/teacher/api/imports\Z"
)
_BODY = "tutorium.upload"


class UploadingConnection(TrioASGIHTTPConnection):
    async def __call__(self, receive: ASGIReceiveCallable, send: ASGISendCallable) -> None:
        if not _UPLOAD.match(f"{self.scope['method']} {self.scope['path']}"):
            return await super().__call__(receive, send)
        sender, body = trio.open_memory_channel[bytes](0)
        cast(Any, self.scope)[_BODY] = body

        async def diverted() -> ASGIReceiveEvent:
            """Quart hears only of a disconnection, at which it cancels the route."""
            while (message := await receive())["type"] == "http.request":
                with suppress(trio.BrokenResourceError):
                    await sender.send(message["body"])
                if not message.get("more_body"):
                    sender.close()
            return message

        async def replying(message: ASGISendEvent) -> None:
            # Hypercorn cannot end a reply while a refused body fills its queue.
            body.close()
            await send(message)

        await super().__call__(diverted, replying)


def uploaded_body() -> AsyncIterable[bytes]:
    return cast(AsyncIterable[bytes], cast(Any, request.scope)[_BODY])
