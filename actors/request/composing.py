"""One request, from what is stored and what the course says. Pure.

    system prompt | earlier turns | date, page, passages and the learner's message | later rounds

The first two parts are a prefix of the next turn's request. What is sent is less than what is
stored: the passages and the page of earlier turns are left out.
"""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import accumulate
from uuid import UUID

import msgspec
from msgspec.structs import replace

from tutorium.actors.request import agenda_text, history, markers, model_request, prompt
from tutorium.actors.request.attempts import Approach
from tutorium.chatbots import passages
from tutorium.chatbots.settings import ChatbotSettings, ModelSettings
from tutorium.core.records import Message, Text, Turn
from tutorium.core.text import estimate_tokens
from tutorium.course.calendar.agenda import Agenda
from tutorium.course.material import Findings, Passage
from tutorium.course.search.even_cover import even_cover
from tutorium.course.settings import Help
from tutorium.responses import wire
from tutorium.responses.wire import Json

WHOLE_TOKENS = 8_000  # for a lecture that is asked about as a whole
_PASSAGES_SHARE = 2 / 3  # the most that they take of a small window's free room


@dataclass(frozen=True)
class Ground:
    """What a round knows of its course."""

    help: Help
    searches_first: bool = False
    course: str = ""  # as the system prompt tells of it
    today: date | None = None
    page: str | None = None  # a sentence on the one being read
    findings: Findings | None = None  # None unless this round searched
    solutions: Sequence[str] = ()  # that no answer may reproduce
    outdated: Container[str] = ()  # earlier calls that quoted what is no longer served
    help_varies: bool = False  # by page, so the level is told with each message
    agenda: Agenda | None = None  # what the calendar says to the question
    checked: str = ""  # how the learner's work compared with the teacher's solution


@dataclass(frozen=True)
class Composed:
    body: Json
    tokens: int  # an estimate
    loose_tokens: int  # those of the history and the passages, which a smaller request would cut
    window_start: int  # the first message that still fits, or 0 if all do
    given: Sequence[Passage]  # of this round's findings
    briefing: str  # the turn's passages as the model reads them, under the turn's numbers
    earlier: Sequence[markers.CitationKey]


def compose(
    settings: ChatbotSettings,
    model: ModelSettings,
    conversation_id: UUID,
    turn: Turn,
    stored: Sequence[Message],
    ground: Ground,
    tools: Sequence[Json],
    approach: Approach,
    files: Mapping[UUID, bytes] = {},
) -> Composed:
    course, today = ground.course, prompt.today(ground.today)
    # With no passages to bring, the learner's message is better left as history will have it.
    if not ground.searches_first:
        course, today = f"{course} {today}".strip(), ""
    system = prompt.system(
        settings,
        course,
        tools,
        turn.options.instructions,
        help_varies=ground.help_varies,
        searches_first=ground.searches_first,
    )
    situation = prompt.situation(today, ground.page, ground.help if ground.help_varies else None)
    situation = f"{situation}\n{ground.checked}".strip()
    fixed = estimate_tokens(system + situation) + len(msgspec.json.encode(tools)) // 4
    room = model_request.input_limit(model) - fixed
    room = room if approach.room is None else min(room, approach.room)

    sendable = history.sendable(
        stored, turn.id, earlier_results=not ground.searches_first, outdated=ground.outdated
    )
    own = history.size([each for each in sendable if each.turn_id == turn.id])
    given, found = _passages(ground, turn, int((room - own) * _PASSAGES_SHARE))
    found_tokens = estimate_tokens(found)
    window = history.window(sendable, room - found_tokens)
    messages, earlier = markers.renumbered(window, turn.id)
    messages = _briefed(messages, situation, markers.shifted(found, len(earlier)))

    # Encrypted reasoning can be read only where it was made.
    reasoning = approach.reasoning and not approach.on_fallback
    items = history.to_input(messages, room - found_tokens, reasoning=reasoning, files=files)
    items.insert(0, wire.message("system", system))
    body = model_request.build(model, conversation_id, items, tools, reasoning=reasoning)
    if turn.options.text_format:
        body.setdefault("text", {})["format"] = turn.options.text_format
    if tools and not turn.options.parallel_tool_calls:
        body["parallel_tool_calls"] = False
    loose = min(room, history.size(window) + found_tokens)
    return Composed(
        body,
        fixed + loose,
        loose,
        window[0].order_number if len(window) < len(sendable) else 0,
        given,
        found,
        earlier,
    )


def _passages(ground: Ground, turn: Turn, room: int) -> tuple[list[Passage], str]:
    """Those that fit, and the same as the model reads them. The calendar counts as the best."""
    findings, first = ground.findings or Findings(), turn.citations + 1
    found = [hit.passage for hit in findings.hits]
    dates = [agenda_text.as_passage(ground.agenda, turn.options.language)] if ground.agenda else []
    if findings.whole and (given := even_cover(found, passages.cost, min(room, WHOLE_TOKENS))):
        extent = passages.extent(findings.whole, len(given), len(found))
        return given + dates, f"{passages.listing(given + dates, first)}\n\n{extent}"
    found = dates + found
    totals = accumulate(map(passages.cost, found))
    given = [passage for passage, total in zip(found, totals, strict=True) if total <= room]
    return given, passages.briefing(given, first) or turn.options.passages


def _briefed(messages: list[Message], situation: str, found: str) -> list[Message]:
    for index in reversed(range(len(messages))):
        body = messages[index].body
        if isinstance(body, Text) and body.role == "user":
            body = replace(body, text=prompt.briefed(body.text, situation, found))
            return [*messages[:index], replace(messages[index], body=body), *messages[index + 1 :]]
    return messages
