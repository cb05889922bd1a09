"""What follows each step of a turn. Pure: these only edit a draft.

A running turn always has one step to take: its first open server call if it has one, else a
round. A round's calls are committed before any of them runs, so after a crash an open server
call is one that may have run, and `recover` closes it rather than run it twice.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from uuid import UUID

import msgspec

from tutorium.actors.request import attached_files, history
from tutorium.actors.request.markers import CitationKey
from tutorium.actors.state import Draft, State
from tutorium.actors.turn import distress, value_check
from tutorium.chatbots import passages
from tutorium.chatbots.citations import numbers_in
from tutorium.chatbots.settings import Help
from tutorium.chatbots.tools import azure_search
from tutorium.chatbots.tools.names import SEARCH
from tutorium.chatbots.tools.output import Ran
from tutorium.core.records import Body, Call, Citation, Output, Reasoning, Spend, Text
from tutorium.course.material import Passage
from tutorium.course.search.gaps import is_gap
from tutorium.db.store import Recall

MAX_ROUNDS = 15
MAX_FAILURES = 3


@dataclass
class Outcome:
    """What a round produced over all of its attempts, for the actor to store."""

    bodies: list[tuple[UUID, Body]] = field(default_factory=list)  # each with its message's id
    error: str | None = None
    spends: list[Spend] = field(default_factory=list)
    given: Sequence[Passage] = ()  # with the learner's message
    briefing: str = ""  # those, as the model read them
    citations: list[Citation] = field(default_factory=list)  # of Azure's search
    recalled: Mapping[CitationKey, int] = field(
        default_factory=dict
    )  # with their numbers in this turn
    last_citation: int = 0
    covered: bool | None = None  # by the round's own search, if it made one
    help: Help | None = None
    quoted: bool = False  # its text is the course's, and not a model's
    window_start: int = 0
    reasoning_refused: bool = False
    strays: bool = False  # readers have seen items that are not among `bodies`


def next_call(state: State, turn_id: UUID) -> Call | None:
    return next((c for c in state.open_calls(turn_id) if c.tool_kind != "client_tool"), None)


def settle(draft: Draft, turn_id: UUID) -> None:
    """Suspend or end a running turn that has no step left to take."""
    if next_call(draft, turn_id) is not None:
        return
    if draft.open_calls(turn_id):
        draft.suspend(turn_id)
    elif draft.turns[turn_id].rounds >= MAX_ROUNDS:
        draft.end(turn_id, "error", "round_budget")


def _sources(outcome: Outcome, first_number: int) -> tuple[list[Citation], dict[int, bytes]]:
    """Of the passages given, those that are copied, and the digests of those that are only named.

    Copies are most of a turn's bytes. An answer keeps those that it cites, and a turn that goes on
    keeps all. An answer that cites nothing names all that the course can find again.
    """
    bodies = [body for _, body in outcome.bodies]
    given = dict(enumerate(outcome.given if bodies else (), first_number))
    named = {}
    if not any(isinstance(body, Call) for body in bodies):
        if cited := numbers_in(" ".join(body.text for body in bodies if isinstance(body, Text))):
            given = {number: each for number, each in given.items() if number in cited}
        else:
            named = {number: each.digest for number, each in given.items() if each.digest}
    return [passages.citation(*each) for each in given.items() if each[0] not in named], named


def keep_round(draft: Draft, turn_id: UUID, outcome: Outcome) -> None:
    """Store what a round produced, whole or not."""
    turn = draft.turns[turn_id]
    searches = sum(
        isinstance(body, Call) and body.name == azure_search.NAME for _, body in outcome.bodies
    )
    citations, named = _sources(outcome, turn.citations + 1)
    citations += outcome.citations
    cites = citations or named or outcome.recalled
    listing = turn.options.passages or outcome.briefing
    draft.edit(
        turn_id,
        rounds=turn.rounds + 1,
        searches=turn.searches + searches + (outcome.covered is not None),
        citations=max(turn.citations, outcome.last_citation if cites else 0),
        given=turn.given | named,
        options=msgspec.structs.replace(turn.options, help=outcome.help, passages=listing),
    )
    if outcome.covered is not None:
        _judge(draft, turn_id, covered=outcome.covered, answer="")
    draft.spend(turn_id, outcome.spends)
    # One oversized message must not cost the history. An oversized history must shrink, though.
    own = history.size(draft.messages_of(turn_id))
    sent = history.size([m for m in draft.messages if m.order_number >= outcome.window_start])
    if outcome.error != "context_overflow" or own < sent / 2:
        draft.move_window(outcome.window_start)
    for message in draft.messages if outcome.reasoning_refused else ():
        if isinstance(message.body, Reasoning) and message.body.encrypted:
            draft.update(message, body=msgspec.structs.replace(message.body, encrypted=None))
    stored = [draft.append(turn_id, body, message_id) for message_id, body in outcome.bodies]
    if citations:
        outputs = (message for message in stored if isinstance(message.body, Output))
        draft.cite(next(outputs, stored[-1]), citations)
    draft.recalls += (Recall(*old, turn_id, number) for old, number in outcome.recalled.items())


def _judge(draft: Draft, turn_id: UUID, *, covered: bool, answer: str) -> None:
    """Note whether the turn shows a gap: once by its search, and again with its answer."""
    question = history.question(draft.messages, turn_id) or ""
    gap = is_gap(question, covered=covered, answer=answer, cited=bool(numbers_in(answer)))
    gap = gap or value_check.has_warning(answer)
    # What is asked about the learner's own file says nothing of what the course lacks.
    about_file = attached_files.any_in(draft.messages_of(turn_id))
    draft.edit(turn_id, gap=gap and not about_file and not distress.need_in(question))


def after_round(draft: Draft, turn_id: UUID, outcome: Outcome) -> None:
    keep_round(draft, turn_id, outcome)
    bodies = [body for _, body in outcome.bodies]
    calls = [body for body in bodies if isinstance(body, Call)]
    has_text = any(isinstance(body, Text) for body in bodies)
    if outcome.error is not None:
        if any(isinstance(b, Text) and value_check.has_warning(b.text) for b in bodies):
            draft.edit(turn_id, gap=True)
        draft.end(turn_id, "error", outcome.error)
        if outcome.error in ("content_filtered", "context_overflow"):
            draft.withhold(turn_id)  # or every later turn would fail alike
    elif any(call.tool_kind != "azure_ai_search" for call in calls) or (calls and not has_text):
        settle(draft, turn_id)
    elif has_text:
        turn = draft.turns[turn_id]
        answer = "\n\n".join(history.said(draft.messages, turn_id, "assistant"))
        if (turn.searches or value_check.has_warning(answer)) and not outcome.quoted:
            covered = turn.citations > 0 if turn.gap is None else not turn.gap
            _judge(draft, turn_id, covered=covered, answer=answer)
        draft.end(turn_id, "done")
    else:
        draft.end(turn_id, "error", "empty_answer")


def after_call(draft: Draft, turn_id: UUID, ran: Ran) -> None:
    turn = draft.turns[turn_id]
    draft.cite(draft.answer(turn_id, ran.call, ran.output), ran.citations)
    draft.edit(
        turn_id,
        searches=turn.searches + (ran.call.name == SEARCH and not ran.failed),
        citations=turn.citations + len(ran.citations),
    )
    settle(draft, turn_id)


def recover(draft: Draft, turn_id: UUID, *, handed_back: bool) -> None:
    """Prepare a turn that another actor was running to run here."""
    turn = draft.turns[turn_id]
    draft.repair(turn_id)
    draft.edit(turn_id, failures=turn.failures + (not handed_back))
    # There is no telling whether a reader that cannot take a Reset has seen text.
    if draft.turns[turn_id].failures >= MAX_FAILURES or not turn.options.resettable:
        draft.end(turn_id, "error", "interrupted")
    else:
        settle(draft, turn_id)
