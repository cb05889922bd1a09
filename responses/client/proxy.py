"""Reaches a model through the environment's proxy, on httpx's own transport.

httpx's pool loses a slot when a request that waits for one is cancelled. So no pool is shared: each
request has a one-connection transport to itself, which is used again only after a clean end.
"""

import ssl
import urllib.request
from collections.abc import AsyncIterator
from contextlib import suppress

import httpx
import trio

from tutorium.responses.client.pacing import Flow

MAX_IDLE = 32
_END_OF_BODY_SECONDS = 0.05


def proxy_for(url: httpx.URL) -> httpx.Proxy | None:
    """The proxy that HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY choose."""
    proxies = urllib.request.getproxies()
    address = proxies.get(url.scheme) or proxies.get("all")
    if not address or any(map(urllib.request.proxy_bypass, (url.netloc.decode(), url.host))):
        return None
    with suppress(ValueError, httpx.InvalidURL):
        proxy = httpx.Proxy(address if "://" in address else f"http://{address}")
        if proxy.url.scheme in ("http", "https"):
            return proxy
    raise ValueError("the proxy must have an http:// or https:// address")


class ProxyTransport(httpx.AsyncBaseTransport):
    def __init__(self, proxy: httpx.Proxy, context: ssl.SSLContext | None) -> None:
        self._proxy = proxy
        self._context = context or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self.idle: list[httpx.AsyncHTTPTransport] = []

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        if self.idle:
            lane = self.idle.pop()
        else:
            lane = httpx.AsyncHTTPTransport(proxy=self._proxy, verify=self._context)
        try:
            response = await lane.handle_async_request(request)
        except BaseException:
            await _close(lane)
            raise
        assert isinstance(response.stream, httpx.AsyncByteStream)
        response.stream = _Body(self, lane, response.stream, request.extensions["flow"])
        return response

    async def aclose(self) -> None:
        while self.idle:
            await _close(self.idle.pop())


class _Body(httpx.AsyncByteStream):
    def __init__(
        self,
        owner: ProxyTransport,
        lane: httpx.AsyncHTTPTransport,
        stream: httpx.AsyncByteStream,
        flow: Flow,
    ) -> None:
        self._owner, self._lane, self._stream, self._flow = owner, lane, stream, flow
        self._pieces = aiter(stream)

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._pieces

    async def aclose(self) -> None:
        ended = False
        try:
            # Reading on either meets the end of the body or is cancelled. Both unwind httpx's
            # nested generators, which would otherwise be left to the garbage collector.
            seconds = _END_OF_BODY_SECONDS if self._flow.finished else 0
            with trio.move_on_after(seconds), suppress(httpx.TransportError):
                async for _ in self._pieces:
                    pass
                ended = self._flow.finished
        finally:
            await _close(self._stream)
            if ended and len(self._owner.idle) < MAX_IDLE:
                self._owner.idle.append(self._lane)
            else:
                await _close(self._lane)


async def _close(resource: httpx.AsyncHTTPTransport | httpx.AsyncByteStream) -> None:
    with trio.move_on_after(1, shield=True):
        await resource.aclose()
