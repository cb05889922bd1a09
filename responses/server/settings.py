"""A server's limits and choices."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    default_model: str = ""
    history_limit: int | None = None  # a handler sees only this many of the newest items
    keep_alive_seconds: float | None = 15
    done_marker: bool = False  # end streams with `data: [DONE]`, as Open Responses asks
    trusted_proxies: Sequence[str] = ()  # addresses or networks whose `x-agent-*` headers count
    resilient_background: bool = False  # run an interrupted background response once more
    max_body_bytes: int = 16 * 2**20
    max_running: int = 1_000
    socket_seconds: float = 3_600  # then a WebSocket is closed, once its response has ended
    start_seconds: float = 1  # a stream or background response starts by itself after this
    grace_seconds: float = 10  # for a handler to end, at shutdown or after a cancellation
    lease_seconds: float = 10  # a background response whose process is this silent has failed
