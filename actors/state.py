"""A conversation's state, and drafts of the next one. Pure.

An actor edits a `Draft`, commits `draft.change()`, and only then takes `draft.result()` for its
state. Order numbers are given out here and nowhere else, so a failed write leaves no gap.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from uuid import UUID, uuid4

from msgspec import UNSET
from msgspec.structs import replace

from tutorium.actors.request import history
from tutorium.chatbots.citations import numbers_in
from tutorium.chatbots.tools.output import Abort
from tutorium.core.records import (
    Body,
    Call,
    Cap,
    Citation,
    Conversation,
    Ending,
    Message,
    Output,
    Spend,
    TeacherAnswer,
    Text,
    Turn,
    TurnOptions,
)
from tutorium.db.store import Audit, Change, PracticeAnswer, Recall, Receipt, Relink, TakenBack


@dataclass
class State:
    conversation: Conversation
    turns: dict[UUID, Turn]  # a committed state holds no ended ones
    messages: list[Message]  # those in the window

    @property
    def running(self) -> Turn | None:
        return next((turn for turn in self.turns.values() if turn.state == "running"), None)

    @property
    def suspended(self) -> Turn | None:
        return next((turn for turn in self.turns.values() if turn.state == "suspended"), None)

    @property
    def queue(self) -> list[Turn]:
        queued = (turn for turn in self.turns.values() if turn.state == "queued")
        return sorted(queued, key=lambda turn: turn.rank)

    @property
    def busy(self) -> bool:
        return any(turn.state in ("running", "queued") for turn in self.turns.values())

    def messages_of(self, turn_id: UUID) -> list[Message]:
        return [message for message in self.messages if message.turn_id == turn_id]

    def history_for(self, turn: Turn) -> list[Message]:
        """Without the turn that it answers again."""
        if turn.replaces is None:
            return self.messages
        return [message for message in self.messages if message.turn_id != turn.replaces]

    def open_calls(self, turn_id: UUID) -> list[Call]:
        return history.open_calls(self.messages_of(turn_id))


class Draft(State):
    def __init__(self, state: State, node: UUID) -> None:
        super().__init__(state.conversation, dict(state.turns), list(state.messages))
        self._node = node
        self._citations: list[Citation] = []
        self._relinks: dict[UUID, Relink] = {}
        self._updated: list[Message] = []
        self.recalls: list[Recall] = []
        self.appended: list[Message] = []
        self.touched: dict[UUID, None] = {}
        self.spends: list[Spend] = []
        self.caps: list[Cap] = []
        self.hold = 0
        self.receipt: Receipt | None = None
        self.audit: Audit | None = None
        self.practice_answer: PracticeAnswer | None = None
        self.attached: list[UUID] = []
        self.taken_back: TakenBack | None = None
        self.release = False  # even if there is work left
        self.erase = False

    def put(self, turn: Turn) -> None:
        self.turns[turn.id] = turn
        self.touched[turn.id] = None

    def edit(self, turn_id: UUID, **fields: Any) -> None:
        self.put(replace(self.turns[turn_id], **fields))

    def append(self, turn_id: UUID, body: Body, message_id: UUID | None = None) -> Message:
        order = self.conversation.next_order
        message = Message(message_id or uuid4(), order, turn_id, body, history.weigh(body))
        self.conversation = replace(self.conversation, next_order=order + 1)
        self.messages.append(message)
        self.appended.append(message)
        if isinstance(body, Text) and body.role == "assistant" and self.turns[turn_id].citations:
            earlier = self._relinks[turn_id].used if turn_id in self._relinks else []
            self._relinks[turn_id] = Relink(turn_id, message.id, earlier + numbers_in(body.text))
        return message

    def add_unstored(self, bodies: Iterable[Body]) -> None:
        """Messages of no turn, which last only as long as the actor holds this state."""
        for body in bodies:
            order = self.conversation.next_order
            self.conversation = replace(self.conversation, next_order=order + 1)
            self.messages.append(Message(uuid4(), order, None, body, history.weigh(body)))

    def update(self, message: Message, **fields: Any) -> None:
        """Change a message's `body` or `turn_id`, or mark it `withheld` or (softly) `deleted`."""
        new = replace(message, **fields)
        new = replace(new, tokens=history.weigh(new.body))
        edited = (new if each.id == new.id else each for each in self.messages)
        self.messages = [each for each in edited if not each.deleted]
        self._updated = [each for each in self._updated if each.id != new.id] + [new]

    def withhold(self, turn_id: UUID) -> None:
        """Keep a turn's messages on show, but out of later requests."""
        for message in self.messages_of(turn_id):
            self.update(message, withheld=True)

    def take_back(self, turn_id: UUID, *, answered_again: bool = False) -> None:
        for message in self.messages_of(turn_id):
            self.update(message, deleted=True)
        self.taken_back = TakenBack(turn_id, answered_again)

    def _keep_one_answer(self, turn_id: UUID, *, new: bool) -> None:
        """Of a turn and the one that it answers again, take back the one that is not kept."""
        if old := self.turns[turn_id].replaces:
            self.take_back(old if new else turn_id, answered_again=new)
            self.edit(turn_id, replaces=None)

    def answer(
        self, turn_id: UUID, call: Call, output: str, client_answer: dict[str, Any] | None = None
    ) -> Message:
        body = Output(call.call_id, output, call.tool_kind, call.response_id, client_answer)
        return self.append(turn_id, body)

    def cite(self, message: Message, citations: Iterable[Citation]) -> None:
        self._citations += (
            replace(each, turn_id=message.turn_id, message_id=message.id) for each in citations
        )

    def spend(self, turn_id: UUID, spends: list[Spend]) -> None:
        turn = self.turns[turn_id]
        self.spends += spends
        self.edit(
            turn_id,
            input_tokens=turn.input_tokens + sum(each.input_tokens for each in spends),
            output_tokens=turn.output_tokens + sum(each.output_tokens for each in spends),
            cached_tokens=turn.cached_tokens + sum(each.cached_tokens for each in spends),
            reasoning_tokens=turn.reasoning_tokens + sum(each.reasoning_tokens for each in spends),
        )

    def move_window(self, start: int) -> None:
        if (turn := self.running) and turn.replaces:  # which may yet be the one that is kept
            start = min(start, self.messages_of(turn.replaces)[0].order_number)
        if start > self.conversation.window_start:
            self.conversation = replace(self.conversation, window_start=start)
            self.messages = [each for each in self.messages if each.order_number >= start]

    def start_next(self) -> None:
        """If nothing runs, put the head of the queue into the history and mark it running."""
        while self.running is None and (queue := self.queue):
            if waiting := self.suspended:
                self.end(waiting.id, "stopped", calls=Abort.REPLACED)
            turn = queue[0]
            first = self.conversation.next_order
            self.put(replace(turn, text=None, context=None, attachments=()))
            self.edit(turn.id, state="running", first_order=first)
            if turn.context and turn.context != history.newest_page_context(self.history_for(turn)):
                self.append(turn.id, Text("developer", turn.context, history.PAGE_CONTEXT))
            if turn.text is not None:
                self.append(turn.id, Text("user", turn.text, attachments=turn.attachments or UNSET))
            if turn.cancelled:
                self.end(turn.id, "stopped")
                self.withhold(turn.id)

    def add_teacher_answer(self, answer: TeacherAnswer) -> None:
        """An unfinished turn holds it until it ends, so that no call is parted from its output."""
        if turn := self.running or self.suspended:
            return self.edit(turn.id, held=(*turn.held, answer))
        first = self.conversation.next_order
        self.put(Turn(answer.turn_id, "ended", first_order=first, ending="done", by_teacher=True))
        self.append(answer.turn_id, Text("assistant", answer.text, history.TEACHER_ANSWER))

    def repair(self, turn_id: UUID) -> None:
        """Close the calls that were running when the turn's owner died. Client calls wait on."""
        for call in self.open_calls(turn_id):
            if call.tool_kind != "client_tool":
                self.answer(turn_id, call, Abort.HANGING.output)

    def suspend(self, turn_id: UUID) -> None:
        self._keep_one_answer(turn_id, new=True)
        self.edit(turn_id, state="suspended")

    def end(
        self,
        turn_id: UUID,
        ending: Ending,
        error_code: str | None = None,
        calls: Abort = Abort.STOPPED,
    ) -> None:
        """Every ending comes through here, so no ended turn leaves a call without an output."""
        for call in self.open_calls(turn_id):
            self.answer(turn_id, call, calls.output)
        self._keep_one_answer(turn_id, new=ending == "done")
        held = self.turns[turn_id].held
        self.edit(
            turn_id,
            state="ended",
            ending=ending,
            error_code=error_code,
            principal=None,
            options=TurnOptions(),
            held=(),
        )
        for answer in held:
            self.add_teacher_answer(answer)

    @property
    def _keeps(self) -> bool:
        return self.busy and not self.release

    def change(self) -> Change:
        return Change(
            id=uuid4(),
            conversation_id=self.conversation.id,
            epoch=self.conversation.epoch,
            node=self._node,
            keep=self._keeps,
            next_order=self.conversation.next_order,
            window_start=self.conversation.window_start,
            appended=self.appended,
            updated=self._updated,
            turns=[self.turns[turn_id] for turn_id in self.touched],
            citations=self._citations,
            recalls=self.recalls,
            relinks=list(self._relinks.values()),
            spends=self.spends,
            caps=self.caps,
            hold=self.hold,
            receipt=self.receipt,
            audit=self.audit,
            practice_answer=self.practice_answer,
            attached=self.attached,
            taken_back=self.taken_back,
            erase=self.erase,
        )

    def result(self) -> State:
        owner = self._node if self._keeps else None
        return State(
            replace(self.conversation, epoch=self.conversation.epoch + 1, owner=owner),
            {turn.id: turn for turn in self.turns.values() if turn.state != "ended"},
            self.messages,
        )
