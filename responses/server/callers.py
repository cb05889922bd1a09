"""Who a request comes from, and what else of it a handler gets to see."""

import hashlib
from collections.abc import Awaitable, Callable, Sequence
from ipaddress import IPv6Address, ip_address, ip_network
from typing import TypeAlias

from quart import Request, request

from tutorium.responses.foreign import foreign_code
from tutorium.responses.server.context import Sender
from tutorium.responses.server.errors import BadRequest

Identify: TypeAlias = Callable[[Request], Awaitable[str]]

_IDENTITY_HEADERS = ("x-agent-user-id", "x-agent-user-isolation-key", "x-agent-chat-isolation-key")


class Callers:
    """Reads the current request."""

    def __init__(self, identify: Identify | None, trusted_proxies: Sequence[str]) -> None:
        self._identify = identify
        self._proxies = [ip_network(proxy) for proxy in trusted_proxies]

    async def caller(self) -> str:
        with foreign_code():
            names = [await self._identify(request)] if self._identify else []
        vouched = [(name, self.proxy_header(name)) for name in _IDENTITY_HEADERS]
        names += [f"{name}={value}" for name, value in vouched if value]
        if names:
            return "\n".join(names)
        # Nothing checks the key, but a caller without it cannot read what was made with it.
        key = request.headers.get("Authorization") or request.headers.get("api-key")
        return f"key={hashlib.sha256(key.encode()).hexdigest()}" if key else ""

    def sender(self, caller: str) -> Sender:
        headers = {
            name: value
            for spelled, value in request.headers.items()
            if (name := spelled.lower()).startswith("x-client-")
            or name == "x-agent-foundry-call-id"
        }
        return Sender(caller, headers, request.args.to_dict())

    def proxy_header(self, name: str) -> str | None:
        """A header's value, if the connection comes from a trusted proxy."""
        client = request.scope.get("client")
        if not self._proxies or not client or name not in request.headers:
            return None
        peer = ip_address(client[0])
        if isinstance(peer, IPv6Address):
            peer = peer.ipv4_mapped or peer
        if not any(peer in network for network in self._proxies):
            return None
        if len(request.headers.getlist(name)) > 1:
            raise BadRequest(f"{name} was sent more than once.")
        return request.headers[name]
