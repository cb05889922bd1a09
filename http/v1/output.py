"""A turn's events as a response: text with footnotes and annotations, calls, usage, an ending."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from operator import sub
from urllib.parse import quote
from uuid import UUID

import msgspec
from msgspec.structs import astuple

from tutorium.actors.request.history import open_calls
from tutorium.actors.stream.events import Delta, Error, Event, Stopped
from tutorium.actors.stream.reader import Reader
from tutorium.chatbots import passages
from tutorium.chatbots.citations import MARKER
from tutorium.core.records import Citation, Turn
from tutorium.db.display import Transcript
from tutorium.responses import PartBuilder, Stream, Usage, text_of
from tutorium.responses.wire import Json

BUDGET_SPENT = "This tutor's budget is spent, so it writes no JSON, titles or tags."
ERASED = "The answer's conversation was erased."

_CUT_SHORT = {"output_truncated": "max_output_tokens", "content_filtered": "content_filter"}
_FAILURES = {
    "rate_limited": "rate_limit_exceeded",
    "quota_exceeded": "rate_limit_exceeded",
    "context_overflow": "invalid_prompt",
}


class _Message:
    """Writes markers as `[1]`, `[2]` and so on, and remembers where they stand."""

    def __init__(self, id: UUID, part: PartBuilder, footnotes: dict[int, int] | None) -> None:
        self.id = id
        self.cited: list[tuple[int, int, int]] = []  # a citation's number, start and end
        self._part = part
        self._footnotes = footnotes
        self._length = 0

    def write(self, delta: str) -> None:
        text = ""
        for index, piece in enumerate(MARKER.split(delta)):
            if index % 2 == 0:
                text += piece
            elif self._footnotes is not None:
                start = self._length + len(text)
                text += f"[{self._footnotes.setdefault(int(piece), len(self._footnotes) + 1)}]"
                self.cited.append((int(piece), start, self._length + len(text)))
        self._length += len(text)
        self._part.write_nowait(text)

    def annotate(self, transcript: Transcript | None, language: str) -> None:
        citations = {each.number: each for each in transcript.citations} if transcript else {}
        for number, start, end in self.cited:
            if number in citations:
                place = {"start_index": start, "end_index": end}
                self._part.annotate(_annotation(citations[number], language) | place)


def _annotation(citation: Citation, language: str) -> Json:
    return {
        "type": "url_citation",
        "url": citation.url or f"tutorium:page/{quote(citation.page_id or '', safe='')}",
        "title": passages.name_of(citation.title, citation.heading, citation.location, language),
        "passage": passages.text_in(language, citation.content),
    }


def spent_by(turn: Turn) -> Usage:
    return Usage(turn.input_tokens, turn.output_tokens, turn.cached_tokens, turn.reasoning_tokens)


def _ends_in_json(output: list[Json]) -> bool:
    try:
        msgspec.json.decode(text_of(output[-1]) if output else "")
    except (msgspec.DecodeError, RecursionError):
        return False
    return True


async def relay(
    reader: Reader,
    stream: Stream,
    read_turn: Callable[[], Awaitable[Transcript | None]],
    *,
    spent_before: Usage,
    hide_citations: bool,
    as_json: bool,
    language: str,
) -> None:
    """Write what the turn streams until it ends or is suspended."""
    footnotes: dict[int, int] | None = None if hide_citations or as_json else {}
    message: _Message | None = None
    last: Event | None = None

    def go_on(events: list[Event]) -> bool:
        """Take a lone delta of the open message, which is what nearly every piece is."""
        match events:
            case [Delta(text, message_id)] if message and message.id == message_id:
                message.write(text)
                return True
        return False

    async with AsyncExitStack() as open_message:
        while (events := await reader.read_events(go_on)) is not None:
            for last in events:
                if not isinstance(last, Delta):
                    continue
                if message is None or message.id != last.message_id:
                    if message and message.cited:
                        message.annotate(await read_turn(), language)
                    await open_message.aclose()
                    item = await open_message.enter_async_context(stream.message())
                    part = await open_message.enter_async_context(item.text())
                    message = _Message(last.message_id, part, footnotes)
                message.write(last.text)

        transcript = await read_turn()
        if message:
            message.annotate(transcript, language)
        for turn in transcript.turns if transcript else ():
            stream.set(usage=Usage(*map(sub, astuple(spent_by(turn)), astuple(spent_before))))
        if isinstance(last, Error):
            if last.code in _CUT_SHORT:
                return stream.incomplete(_CUT_SHORT[last.code])
            if last.code == "budget_spent":
                return stream.fail(BUDGET_SPENT, "rate_limit_exceeded")
            return stream.fail(last.message, _FAILURES.get(last.code, "server_error"))
        if transcript is None:
            return stream.fail(ERASED)
        if isinstance(last, Stopped):
            return stream.fail("The answer was stopped.")

    calls = open_calls(transcript.messages)
    if as_json and not calls and not _ends_in_json(stream.snapshot()["output"]):
        return stream.fail("The model did not answer in JSON. It may not support `text.format`.")
    for call in calls:
        async with stream.function_call(call.name, call_id=call.call_id) as builder:
            await builder.write(call.arguments or "{}")
