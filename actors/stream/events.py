"""The events of a turn's stream.

On the wire each is one line: `{"type": CLASS NAME, "data": ITS FIELDS, "cursor": ...}`, where an
event without fields has no `data`. So the names of these classes and fields are public.
"""

from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias, assert_never, get_args
from uuid import UUID

import msgspec
from msgspec import Struct

from tutorium.core import records
from tutorium.core.records import Call, Message, Output, Text, Turn

ERROR_MESSAGES = {
    "rate_limited": "The model is busy. Try again in a minute.",
    "content_filtered": "The model's content filter blocked this. Try putting it another way.",
    "output_truncated": "The answer grew too long and was cut short. Ask for a part at a time.",
    "context_overflow": "This is too long for the model. Try a shorter message.",
    "round_budget": "The tutor could not finish looking this up. Try a narrower question.",
    "model_unavailable": "The model cannot be reached. Try again in a moment.",
    "model_rejected": "The model refused the request. If this goes on, tell your teacher.",
    "empty_answer": "The model gave no answer. Try again.",
    "turn_timeout": "The answer took too long. Try again.",
    "quota_exceeded": "You have used your allowance for now. Try again when it renews.",
    "interrupted": "The answer was interrupted. Try again.",
    "chatbot_removed": "This tutor was removed before it could answer.",
    "storage_unavailable": "The tutor cannot save its answer just now. Come back in a while.",
    "internal_error": "Something went wrong on the server. Try again.",
}


class Started(Struct, frozen=True):
    """The first event of every stream."""

    turn_id: UUID


class Delta(Struct, frozen=True):
    """More text of a message. A citation's marker is never split between two."""

    text: str
    message_id: UUID


class Reasoning(Struct, frozen=True):
    """The model has begun, or has finished, a stretch of thinking."""

    finished: bool
    reasoning_id: str


class ToolCall(Struct, frozen=True):
    """A call as it stands. Once it has `finished`, only its id is repeated."""

    tool_name: str | None
    arguments: str | None
    tool_call_id: str
    finished: bool


class ActionExecuted(Struct, frozen=True):
    """For the client that answered: what a confirmed action gave, or a practice answer's mark."""

    tool_call_id: str
    payload: Any


class Reset(Struct, frozen=True):
    """Forget all that this turn has shown. What still holds is sent again."""


class Done(Struct, frozen=True):
    """The answer is whole, and stored."""


class Stopped(Struct, frozen=True):
    """The turn was stopped. What it had shown is stored."""


class Suspended(Struct, frozen=True):
    """The turn waits for the client to answer its calls."""


class Error(Struct, frozen=True):
    """The turn failed. `message` is fit to show to the learner."""

    message: str
    code: str


Last: TypeAlias = Done | Stopped | Suspended | Error  # a stream ends with exactly one of these
Event: TypeAlias = Started | Delta | Reasoning | ToolCall | ActionExecuted | Reset | Last

KINDS: dict[str, type[Event]] = {kind.__name__: kind for kind in get_args(Event)}


class _Line(Struct):
    type: str
    data: msgspec.Raw = msgspec.Raw(b"{}")


_encode = msgspec.json.Encoder().encode
_OPENINGS = {kind: b'{"type":"%s"' % name.encode() for name, kind in KINDS.items()}


def encode(event: Event, cursor: bytes) -> bytes:
    """The event's line of NDJSON."""
    opening = _OPENINGS[type(event)]
    if event.__struct_fields__:
        return b'%s,"data":%s,"cursor":"%s"}\n' % (opening, _encode(event), cursor)
    return b'%s,"cursor":"%s"}\n' % (opening, cursor)


def decode(line: bytes) -> Event | None:
    """For lines that come from another node. None for a kind that only a newer release knows."""
    outer = msgspec.json.decode(line, type=_Line)
    kind = KINDS.get(outer.type)
    return None if kind is None else msgspec.json.decode(outer.data, type=kind)


def call_open(call_id: str, name: str, arguments: str) -> ToolCall:
    return ToolCall(name, arguments, call_id, finished=False)


def error(code: str) -> Error:
    # A newer release on another node may have stored a code that this one does not know.
    return Error(ERROR_MESSAGES.get(code, ERROR_MESSAGES["internal_error"]), code)


def last(turn: Turn) -> Last:
    """What ends the stream of a suspended or ended turn."""
    if turn.error_code is not None:
        return error(turn.error_code)
    if turn.state == "suspended":
        return Suspended()
    return Stopped() if turn.ending == "stopped" else Done()


def replay(messages: Iterable[Message]) -> Iterator[Event]:
    """Events that add up to a turn's stored messages."""
    for message in messages:
        match body := message.body:
            case Text():
                if body.role == "assistant":
                    yield Delta(body.text, message.id)
            case records.Reasoning():
                yield Reasoning(False, body.reasoning_id)
                yield Reasoning(True, body.reasoning_id)
            case Call():
                yield call_open(body.call_id, body.name, body.arguments)
            case Output():
                if body.tool_kind != "client_tool":
                    yield ToolCall(None, None, body.call_id, finished=True)
            case _:
                assert_never(body)
