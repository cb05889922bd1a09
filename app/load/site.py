"""Requests to the server under load, each to a node chosen at random.

They go through the model client's transport, which costs a fraction of httpx's per stream.
"""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import TypeVar

import httpx
import msgspec
import trio
from msgspec import Struct

from tutorium.responses.client.pacing import Flow
from tutorium.responses.client.transport import DirectTransport

T = TypeVar("T")

DEFAULT_PREFIX = "/api/chatbots"
PATIENCE_SECONDS = 20  # longer than it takes a node to replace a dead one
RETRY_SECONDS = 0.5
_TIMEOUTS = {"connect": 10, "read": 45}  # a silent stream has a heartbeat every 15 s
_FIRST_REPLY_SECONDS = 15


class LoadError(Exception):
    """The run cannot begin. The text is one line that says why."""


class Failure(Exception):
    """A learner cannot go on. The text is the cause under which this is counted."""


class Miss(Failure):
    """The server broke a promise."""


class _Chatbot(Struct):
    id: str
    key: str
    access: str


class _Refusal(Struct):
    type: str = ""
    message: str = ""


def decode(data: bytes, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=shape)
    except msgspec.DecodeError:
        raise Miss("a reply or an event was malformed") from None


@dataclass
class Node:
    url: httpx.URL
    transport: DirectTransport
    prefix: str = ""

    @classmethod
    def at(cls, address: str) -> "Node":
        with suppress(httpx.InvalidURL):
            url = httpx.URL(address.strip() if "://" in address else f"http://{address.strip()}")
            if url.scheme in ("http", "https") and url.host and 0 < (url.port or 80) < 65_536:
                tls = httpx.create_ssl_context() if url.scheme == "https" else None
                bare = url.copy_with(userinfo=b"", query=None, fragment=None)
                return cls(bare, DirectTransport(tls))
        raise LoadError(f"{address!r} is not an address such as http://127.0.0.1:8000")

    async def open(
        self, path: str, headers: Mapping[str, str], body: object, flow: Flow, method: str = "POST"
    ) -> httpx.Response:
        """A GET if there is no body."""
        request = httpx.Request(
            "GET" if body is None else method,
            f"{self.url.scheme}://{self.url.netloc.decode()}{self.prefix}{path}",
            headers={"Content-Type": "application/json", **headers},
            content=None if body is None else msgspec.json.encode(body),
            extensions={"flow": flow, "timeout": _TIMEOUTS},
        )
        return await self.transport.handle_async_request(request)

    async def find_chatbots(self, headers: Mapping[str, str]) -> list[_Chatbot]:
        """The address may be a server's, or that of its API under any prefix."""
        path = self.url.raw_path.decode().rstrip("/")
        for self.prefix in filter(None, (path + DEFAULT_PREFIX, path)):
            try:
                with trio.fail_after(_FIRST_REPLY_SECONDS):
                    async with aclosing(await self.open("", headers, None, Flow())) as response:
                        content = await response.aread()
            except (httpx.TransportError, trio.TooSlowError) as error:
                raise LoadError(f"cannot reach {self.url}: {str(error) or 'no reply'}") from None
            with suppress(Miss):
                return decode(content, list[_Chatbot])
        raise LoadError(
            f"{self.url} gave no list of chatbots (HTTP {response.status_code})."
            " If it is a Tutorium with a prefix of its own, add that to the address"
        )

    async def choose_chatbot(self, wanted: str | None, headers: Mapping[str, str]) -> str:
        chatbots = await self.find_chatbots(headers)
        found = [each for each in chatbots if wanted in (None, each.id, each.key)]
        if not chatbots:
            raise LoadError(f"{self.url} has no chatbot that is open without signing in")
        if not found:
            keys = ", ".join(each.key for each in chatbots)
            raise LoadError(f"{self.url} has no chatbot {wanted!r}; it has {keys}")
        usable = [each for each in found if each.access != "code" or "X-Class-Code" in headers]
        if not usable:
            raise LoadError(f"the chatbot {found[0].key!r} needs its --class-code")
        return usable[0].id


@dataclass
class Caller:
    """One learner's way to the server. It rides out what the API tells clients to ride out."""

    nodes: Sequence[Node]
    chatbot_id: str
    headers: dict[str, str]
    chance: random.Random
    failures: Counter[str]

    async def open(
        self,
        route: str,
        body: object = None,
        *,
        key: str = "",
        flow: Flow | None = None,
        method: str = "POST",
    ) -> httpx.Response:
        """A 200, with its body unread if there is a `flow` to read it by."""
        path = f"/{self.chatbot_id}/conversations{route}"
        headers = self.headers | {"Idempotency-Key": key} if key else self.headers
        deadline = trio.current_time() + PATIENCE_SECONDS
        counted = set()
        while True:
            wait = RETRY_SECONDS
            try:
                node = self.chance.choice(self.nodes)
                response = await node.open(path, headers, body, flow or Flow(), method)
                if response.status_code != 200 or flow is None:
                    async with aclosing(response):
                        await response.aread()
            except httpx.TransportError as error:
                cause = connection_cause(error)
            else:
                if response.status_code == 200:
                    return response
                cause = _refusal_cause(response)
                if response.status_code not in (502, 503, 504):
                    raise Failure(cause)
                if (asked := response.headers.get("Retry-After", "")).isdecimal():
                    wait = max(wait, int(asked))
            if cause not in counted:
                counted.add(cause)
                self.failures[cause] += 1
            if trio.current_time() + wait > deadline:
                raise Failure(f"a learner gave up after {PATIENCE_SECONDS} s of trying")
            await trio.sleep(wait)

    async def fetch(self, shape: type[T], route: str, body: object = None) -> T:
        return decode((await self.open(route, body)).content, shape)


def connection_cause(error: httpx.TransportError) -> str:
    return f"connection: {error}"


def _refusal_cause(response: httpx.Response) -> str:
    refusal = _Refusal()
    with suppress(Miss):
        refusal = decode(response.content, _Refusal)
    cause = f"HTTP {response.status_code} {refusal.type}".rstrip()
    if refusal.type in ("rate_limited", "quota_exceeded"):  # whose messages vary
        return f"{cause}: for a load test, start the server with TUTORIUM_LIMITS=off"
    return f"{cause}: {refusal.message}" if refusal.message else cause
