"""A response being written: its snapshot, its numbered events, and the rules of their order.

Nothing here waits. Every value that a handler passes is copied as JSON before it is kept, so a
snapshot can always be encoded, whatever the handler did.
"""

import time
from collections.abc import Callable
from typing import Any

from tutorium.responses.server.codec import Framing, frame, last_events, to_wire
from tutorium.responses.server.errors import ProtocolError, failure_type
from tutorium.responses.wire import Json

MAX_EVENT_BYTES = 128 * 2**20  # of one response, so that a handler in a loop ends
RUNNING = ("queued", "in_progress")


def failure(message: str, code: str = "server_error") -> Json:
    return {
        "status": "failed",
        "error": {"type": failure_type(code), "code": code, "message": message},
    }


def incompletion(reason: str) -> Json:
    return {"status": "incomplete", "incomplete_details": {"reason": reason}}


def cancellation() -> Json:
    return {"status": "cancelled", "output": []}


def ended(response: Json, ending: Json) -> Json:
    """The final form of a response, given the fields that say how it ended."""
    final: Json = response | {"error": None, "incomplete_details": None} | ending
    final["completed_at"] = int(time.time()) if final["status"] == "completed" else None
    final["output"] = [
        item | {"status": "incomplete"} if item.get("status") == "in_progress" else item
        for item in final["output"]
    ]
    return final


class ResponseDraft:
    def __init__(
        self, response: Json, on_frame: Callable[[bytes], None], framing: Framing = frame
    ) -> None:
        self.response = response
        self.ending: Json | None = None  # set once no more may be written
        self.count = 0
        self.is_awaited = False  # the last event is sent only once another task has run
        self.item_ids: set[str] = set()
        self.scopes: dict[object, object] = {}  # each open builder, and the one that it is in
        self.unjoined: set[Callable[[], None]] = set()  # each puts an open text into the response
        self.between_items: Callable[[str], None] | None = None  # is told the next item's type
        self._on_frame = on_frame
        self._framing = framing
        self._bytes = 0
        self._finished = False

    def start(self) -> None:
        if self.count:
            return
        self.emit("response.created", response=self.response)
        if self.response["status"] == "queued":
            self.emit("response.queued", response=self.response)
        self.response["status"] = "in_progress"
        self.emit("response.in_progress", response=self.response)

    def expect(self, builder: object | None) -> None:
        """Raise unless the handler may write now with that builder, or begin an item."""
        if self.ending is not None:
            raise ProtocolError("the response has ended")
        if builder is not None and builder not in self.scopes:
            raise ProtocolError("a builder was used outside its `async with` block")
        if builder is not None and builder in self.scopes.values():
            raise ProtocolError("the item's open part must end first")
        if self._bytes > MAX_EVENT_BYTES:
            raise ProtocolError(f"the response's events are over {MAX_EVENT_BYTES} bytes")

    def emit(self, kind: str, /, **fields: Any) -> None:
        if not self._finished:
            self._send(self._framing(kind, self.count, fields))

    def snapshot(self) -> Json:
        for join in self.unjoined:
            join()
        copy: Json = to_wire(self.response)
        return copy

    def finish(self, final: Json) -> None:
        self.ending = self.ending or final
        self._finished = True
        for kind, fields in last_events(final):
            self._send(self._framing(kind, self.count, fields))

    def let_go(self) -> None:
        """Of its run, or the two would keep the request in memory until a garbage collection."""
        self._on_frame, self.between_items = lambda frame: None, None

    def _send(self, encoded: bytes) -> None:
        self.count += 1
        self._bytes += len(encoded)
        self._on_frame(encoded)
