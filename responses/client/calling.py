"""One attempt at a model over HTTP.

Requests go straight to an httpx transport. With no client above it, no redirect can carry the key
elsewhere, no cookie passes between conversations, and no URL is logged.
"""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import httpx
import msgspec

from tutorium.responses.client.decoding import loads
from tutorium.responses.client.endpoint import Endpoint, auth_headers, current_key, request_url
from tutorium.responses.client.faults import apply_headers, cut_short, provider_error
from tutorium.responses.client.model import Completed, Model, ModelError, ModelEvent
from tutorium.responses.client.responses_stream import ResponsesDecoder
from tutorium.responses.client.sse import EventFramer
from tutorium.responses.wire import Json


@asynccontextmanager
async def open_model(endpoint: Endpoint, *, tick: float = 0.06) -> AsyncIterator[Model]:
    async with httpx.AsyncHTTPTransport(limits=httpx.Limits()) as transport:
        yield _HttpModel(endpoint, transport)


class _HttpModel:
    def __init__(self, endpoint: Endpoint, transport: httpx.AsyncBaseTransport) -> None:
        self._endpoint, self._transport, self._url = endpoint, transport, request_url(endpoint)

    async def stream(self, request: Json, on_event: Callable[[ModelEvent], None]) -> Completed:
        key = await current_key(self._endpoint)
        headers = {"content-type": "application/json"} | auth_headers(
            self._endpoint, self._url, key
        )
        post = httpx.Request(
            "POST", self._url, headers=headers, content=msgspec.json.encode(request)
        )
        decoder = ResponsesDecoder(on_event, request, None)
        try:
            response = await self._transport.handle_async_request(post)
            try:
                if response.status_code != 200:
                    raise provider_error(loads(await response.aread()), response.status_code)
                framer = EventFramer()
                async for piece in response.stream:
                    for data in framer.feed(piece):
                        if result := decoder.event(data):
                            return result
                    decoder.flush()
                return decoder.end()
            except ModelError as error:
                apply_headers(error, response.headers, time.time())
                raise
            finally:
                await response.aclose()
        except httpx.TransportError as error:
            raise cut_short(type(error).__name__) from None
