"""Stored messages as a model's input. Pure."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import assert_never
from uuid import UUID

import msgspec

from tutorium.actors.request import practice
from tutorium.chatbots.citations import MARKER
from tutorium.chatbots.tools.names import LOOKUP, OF_COURSE, SEARCH
from tutorium.core.records import Body, Call, Message, Output, Reasoning, Text
from tutorium.core.text import estimate_tokens
from tutorium.course.material import Exchange
from tutorium.responses import wire
from tutorium.responses.wire import Item

PAGE_CONTEXT = "page-context"  # the response id of the message that says which page is open
TEACHER_ANSWER = "teacher-answer"  # and that of a teacher's answer

# A full window is cut to this share, so that the input keeps one prefix for many turns.
REFILL = 0.6
_FRAMING_TOKENS = 4
_SHORTENED = "\n[The rest does not fit the model's window.]"
_NOT_REPEATED = "[These passages are not repeated.]"
_RELAYED = "[Not from the learner. The course's teacher sent the learner this message.]\n\n"
_NOT_IN_NAMES = re.compile(r"[^A-Za-z0-9_-]")


def weigh(body: Body) -> int:
    match body:
        case Text():
            return estimate_tokens(body.text)
        case Call():
            return estimate_tokens(body.name + body.arguments)
        case Output():
            return estimate_tokens(body.output)
        case Reasoning():
            return len(body.encrypted or "") // 6  # base64 of roughly the text that it hides
        case _:
            assert_never(body)


def size(messages: Sequence[Message]) -> int:
    return sum(each.tokens + _FRAMING_TOKENS for each in messages if not each.withheld)


def open_calls(messages: Sequence[Message]) -> list[Call]:
    """The calls that have no output yet, in message order."""
    calls: dict[str, Call] = {}
    for message in messages:
        if isinstance(message.body, Call):
            calls[message.body.call_id] = message.body
        elif isinstance(message.body, Output):
            calls.pop(message.body.call_id, None)
    return list(calls.values())


def newest_page_context(messages: Sequence[Message]) -> str | None:
    for message in reversed(messages):
        if isinstance(message.body, Text) and message.body.response_id == PAGE_CONTEXT:
            return None if message.withheld else message.body.text
    return None


def said(messages: Sequence[Message], turn_id: UUID | None, role: str) -> list[str]:
    bodies = (message.body for message in messages if message.turn_id == turn_id)
    return [body.text for body in bodies if isinstance(body, Text) and body.role == role]


def question(messages: Sequence[Message], turn_id: UUID) -> str | None:
    return next(iter(said(messages, turn_id, "user")), None)


def readings(messages: Sequence[Message], turn_id: UUID) -> list[str]:
    """What tools have read from the course in this turn."""
    bodies = [message.body for message in messages if message.turn_id == turn_id]
    calls = {b.call_id for b in bodies if isinstance(b, Call) and b.name in (SEARCH, LOOKUP)}
    return [body.output for body in bodies if isinstance(body, Output) and body.call_id in calls]


def texts_in(items: Sequence[Item]) -> Iterator[str]:
    """All that a request's input says, but for the arguments of the model's own calls."""
    for item in items:
        yield item["output"] if "output" in item else wire.text_of(item)


def exchanges(messages: Sequence[Message], turn_id: UUID, most: int) -> list[Exchange]:
    """The last few before this turn, oldest first."""
    found: list[Exchange] = []
    answer = ""
    for message in reversed(messages):
        body = message.body
        if message.turn_id == turn_id or message.withheld or not isinstance(body, Text):
            continue
        if body.role == "assistant":
            answer = f"{MARKER.sub('', body.text)}\n\n{answer}".strip()
        elif body.role == "user":
            found.insert(0, Exchange(body.text, answer))
            answer = ""
            if len(found) == most:
                break
    return found


def _with_practice_told(messages: Sequence[Message]) -> Iterator[Message]:
    """Each answered question of a run as one message, and nothing else of the run."""
    for message, following in zip_longest(messages, messages[1:]):
        body = message.body
        if body.response_id != practice.PRACTICE:
            yield message
        elif isinstance(body, Call) and following and (said := practice.told(body, following.body)):
            told = Text("user", said)
            yield msgspec.structs.replace(message, body=told, tokens=weigh(told))


def sendable(
    messages: Sequence[Message],
    turn_id: UUID,
    *,
    earlier_results: bool,
    outdated: Container[str] = (),
) -> list[Message]:
    """Without what only served an earlier turn. `earlier_results` keeps what tools read from the
    course, for a model that gets no passages unless it asks, but for the `outdated` calls."""
    kept, reads = [], set()
    for message in _with_practice_told(messages):
        body = message.body
        if message.withheld:
            continue
        if isinstance(body, Text) and body.response_id == PAGE_CONTEXT:
            continue
        if isinstance(body, Text) and body.response_id == TEACHER_ANSWER:
            # As the model's own words, it would teach the model to speak as the teacher.
            body = Text("user", _RELAYED + body.text)
            message = msgspec.structs.replace(message, body=body, tokens=weigh(body))
        if isinstance(body, Call) and body.name in OF_COURSE:
            reads.add(body.call_id)
        stale = reads if message.turn_id != turn_id and not earlier_results else outdated
        if isinstance(body, Output) and body.call_id in stale:
            body = msgspec.structs.replace(body, output=_NOT_REPEATED)
            message = msgspec.structs.replace(message, body=body, tokens=weigh(body))
        kept.append(message)
    return kept


def window(messages: Sequence[Message], budget: int) -> Sequence[Message]:
    """The messages to send. They are cut only where a learner's message begins, which parts no
    call from its output and no reasoning from its item. The newest such stretch always stays."""
    remaining = size(messages)
    if remaining <= budget:
        return messages
    start = 0
    for index, message in enumerate(messages):
        if isinstance(message.body, Text) and message.body.role == "user":
            start = index
            if remaining <= budget * REFILL:
                break
        remaining -= size([message])
    return messages[start:]


def to_input(
    messages: Sequence[Message], budget: int, *, reasoning: bool, files: Mapping[UUID, bytes] = {}
) -> list[Item]:
    """If they exceed the budget, tool outputs are shortened, the oldest first. `files` has the
    pictures of messages that `attached.opened` has prepared."""
    excess = size(messages) - budget
    bodies: list[Body] = []
    for message in messages:
        body = message.body
        if message.withheld:
            continue
        if excess > 0 and isinstance(body, Output) and message.tokens > 50:
            dropped = min(excess + 20, message.tokens)
            kept = body.output[: len(body.output) * (message.tokens - dropped) // message.tokens]
            body = msgspec.structs.replace(body, output=kept + _SHORTENED)
            excess -= dropped
        bodies.append(body)

    backwards: list[Body] = []
    for body in reversed(bodies):
        following = backwards[-1] if backwards else None
        if not isinstance(body, Reasoning) or (reasoning and _leads_to(body, following)):
            backwards.append(body)
    return [_item(body, files) for body in reversed(backwards)]


def _leads_to(thought: Reasoning, following: Body | None) -> bool:
    """Providers refuse reasoning without its payload, or without the item that it produced."""
    return (
        thought.encrypted is not None
        and following is not None
        and not isinstance(following, Output)
        and following.response_id == thought.response_id
    )


def _item(body: Body, files: Mapping[UUID, bytes]) -> Item:
    match body:
        case Text():
            pictures = [wire.data_url(a.media_type, files[a.id]) for a in body.attachments or ()]
            item = wire.message(body.role, body.text, pictures)
            return item | {"phase": body.phase} if body.phase else item
        case Call():
            # A model can write a name or arguments that its own server refuses to read back.
            name = _NOT_IN_NAMES.sub("_", body.name[:64]) or "_"
            return wire.function_call(body.call_id, name, _object_or_empty(body.arguments))
        case Output():
            return wire.function_call_output(body.call_id, body.output)
        case Reasoning():
            return {
                "type": "reasoning",
                "id": body.reasoning_id,
                "summary": [{"type": "summary_text", "text": text} for text in body.summary],
                "encrypted_content": body.encrypted,
            }
        case _:
            assert_never(body)


def _object_or_empty(arguments: str) -> str:
    try:
        msgspec.json.decode(arguments, type=dict)
    except (msgspec.DecodeError, RecursionError):
        return "{}"
    return arguments
