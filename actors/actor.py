"""The actor of one conversation.

- One task takes items from the mailbox, one at a time, and makes every write. An item is a
  *letter* (a command whose sender waits for a reply), a finished step, or an order from the
  registry.
- At most one *step*, such as a round or a tool call, runs beside it in a child task. It writes
  nothing. Its result comes back through the mailbox, and is dropped if it was cancelled meanwhile.
- While the conversation has a running or queued turn, its node owns it. Otherwise nobody does,
  and another node may have written since this actor read: its next write then gets `EpochConflict`.
- Whatever goes wrong, the actor drops all that it holds (`_let_go`). The store then shows
  unfinished turns that no actor runs. The registry looks for those at each beat, and has an actor
  `_load` them and go on.
"""

import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, assert_never
from uuid import UUID

import trio

from tutorium.actors.cluster.node import Node
from tutorium.actors.commands import (
    Accepted,
    Answer,
    AskAgain,
    Delete,
    Deliver,
    OwnedElsewhere,
    Send,
    Stop,
)
from tutorium.actors.mailbox import Letter, Mailbox
from tutorium.actors.permit import Permit, caps_of, largest_round
from tutorium.actors.run_questions import begin_run
from tutorium.actors.state import Draft, State
from tutorium.actors.stream.turn_log import TurnLog
from tutorium.actors.tool_answers import Answering
from tutorium.actors.turn import practice, steps, take_back
from tutorium.actors.turn.driver import Driver, Stretch
from tutorium.actors.turn.practice import RunQuestions
from tutorium.actors.turn.steps import Outcome
from tutorium.actors.writer import Writer
from tutorium.chatbots.chatbot import Chatbot
from tutorium.chatbots.spending.budget import Reservation
from tutorium.chatbots.tools.calling import Toolbox
from tutorium.chatbots.tools.output import Ran
from tutorium.core.errors import (
    Busy,
    NotFound,
    QueueFull,
    QuotaExceeded,
    Refused,
    Unavailable,
    check_owner,
)
from tutorium.core.records import Conversation, TeacherAnswer, Turn
from tutorium.core.telemetry import count_failure, log, log_failure
from tutorium.db.store import CapReached, DuplicateKey, EpochConflict, Receipt, Snapshot
from tutorium.responses.foreign import foreign_code

MAX_QUEUED = 64
_CONFLICTS = 5  # times that one command is tried, if other nodes keep writing first

_Result = Outcome | Ran | RunQuestions


@dataclass
class _Step:
    conversation: Conversation
    turn_id: UUID
    driver: Driver | None  # None unless it is a round, and so is the next
    reservation: Reservation | None
    scope: trio.CancelScope = field(default_factory=trio.CancelScope)
    result: _Result | None = None  # None if it crashed


_Order = Literal[
    "check",  # read the conversation again, and take over its turns if nobody runs them
    "hand back",  # the node is stopping: release the turns for another node to run
    "close",  # no node serves the conversation's chatbot: end its turns
]


class Actor:
    def __init__(self, node: Node, conversation_id: UUID, state: State | None = None) -> None:
        self.mailbox = Mailbox[_Step | _Order]()
        self.writer = Writer(node, conversation_id, self._stop_sender_waiting)
        self.writer.state = state
        self._node = node
        self._id = conversation_id
        self._step: _Step | None = None
        self._stretch: Stretch | None = None
        self._reservations: list[
            Reservation
        ] = []  # of the rounds whose spends may not be stored yet
        self._orders: set[_Order] = set()
        self._chatbot: Chatbot | None = None
        self._letter: Letter | None = None  # the one being obeyed

    def order(self, order: _Order) -> None:
        if order not in self._orders:
            self._orders.add(order)
            self.mailbox.note(order)

    async def run(self, retire: Callable[[], None]) -> None:
        """Work until idle, then call `retire`, which takes this actor out of the registry.

        Nothing is awaited between finding the mailbox empty and that call, so no letter can
        arrive in between and go unread.
        """
        async with trio.open_nursery() as self._nursery:
            try:
                while (item := await self.mailbox.receive(self._idle_seconds())) is not None:
                    await self._take(item)
                    del item  # or an idle actor would hold its last step, with the whole round
            finally:
                retire()
                self._let_go()
                self._close_tabs()
                self._nursery.cancel_scope.cancel()
        del self.writer  # it refers back, and the collector seldom looks at what has lived so long

    def _idle_seconds(self) -> float:
        if self.writer.state is None:
            return 0
        return math.inf if self._step else self._node.timers.idle

    async def _take(self, item: Letter | _Step | _Order) -> None:
        try:
            if isinstance(item, Letter):
                await self._take_letter(item)
            elif isinstance(item, _Step):
                await self._finish(item)
            else:
                self._orders.discard(item)
                orders = {"check": self._check, "hand back": self._hand_back, "close": self._close}
                await orders[item]()
            await self._advance()
            self.writer.pack_ended_logs()
        except (EpochConflict, Refused, OwnedElsewhere):  # the writer has logged any failure
            self._let_go()
        except Exception as error:
            log_failure("actor failed", error, conversation_id=self._id)
            self._let_go()
            if isinstance(item, Letter):
                item.reply(error)
        await self.writer.store_bills()
        self._close_tabs()

    def _close_tabs(self) -> None:
        for reservation in list(self._reservations):
            if self._step is None or reservation is not self._step.reservation:
                reservation.close()
                self._reservations.remove(reservation)

    def _let_go(self) -> None:
        """Forget the conversation. Its readers look for their turns again."""
        if (step := self._step) and (outcome := self._cancel_step()):
            self.writer.owe(step.conversation, outcome.spends)
        self._stretch = None
        self._node.running.discard(self._id)
        self.writer.forget()

    def _cancel_step(self) -> Outcome | None:
        """Returns what a round had produced so far."""
        step, self._step = self._step, None
        if step is None:
            return None
        step.scope.cancel()
        return step.driver.cut_short() if step.driver else None

    def _find_chatbot(self, conversation: Conversation) -> Chatbot:
        """Its newest definition. A turn under way outlives its chatbot's removal."""
        self._chatbot = self._node.chatbots.get(conversation.chatbot_id, self._chatbot)
        if self._chatbot is None:
            raise NotFound("There is no such chatbot.")
        return self._chatbot

    # Loading and recovery

    async def _load(self, letter: Letter | None = None) -> None:
        """Bring the state up to date, and take over any turns that no living node runs."""
        snapshot = await self.writer.load()
        cached = self.writer.state
        if snapshot and cached and snapshot.conversation.epoch == cached.conversation.epoch:
            return
        self._let_go()
        if snapshot is None:
            raise NotFound("There is no such conversation.")
        conversation, state = snapshot.conversation, _state_of(snapshot)
        self._find_chatbot(conversation)
        if not state.busy:
            self.writer.state = state
            return
        if letter is not None:
            check_owner(conversation, letter.chatbot_id, letter.command.principal)
        foreign = conversation.owner not in (None, self._node.id)
        if foreign and (snapshot.owner_alive or not self._node.may_take_over):
            raise OwnedElsewhere(conversation.owner)
        if self._node.draining:
            raise _draining()
        draft = Draft(state, self._node.id)
        if turn := state.running:
            steps.recover(draft, turn.id, handed_back=conversation.owner is None)
            count_failure("turn recovered", "owner_gone" if conversation.owner else "handed_back")
            log("turn recovered", conversation_id=self._id, turn_id=turn.id)
        self.writer.state = state
        try:
            await self.writer.commit(draft)
        except BaseException:
            self._let_go()
            raise

    async def _check(self) -> None:
        try:
            await self._load()
        except Unavailable:
            if self._step is None:
                raise

    async def _close(self) -> None:
        """End every unfinished turn with an error. Queued messages enter the history first."""
        snapshot = None if self.writer.owns else await self.writer.load()
        if snapshot is None:
            return
        self._let_go()
        self.writer.state = _state_of(snapshot)
        draft = self.writer.draft()
        while draft.busy:
            draft.start_next()
            if turn := draft.running:
                draft.repair(turn.id)
                draft.end(turn.id, "error", "chatbot_removed")
        if draft.touched:
            await self.writer.commit(draft)  # which the store refuses if a living node owns it

    async def _hand_back(self) -> None:
        """Release the conversation with its turns unfinished, for another node to run."""
        if self.writer.owns:
            draft = self.writer.draft()
            if (outcome := self._cancel_step()) and (turn := draft.running):
                draft.spend(turn.id, outcome.spends)
            draft.release = True
            await self.writer.commit(draft)
            self._let_go()

    # Running turns

    async def _advance(self) -> None:
        """Start the next step, if there is work and none is under way."""
        while self._step is None and self.writer.owns:
            state = self.writer.state
            assert state is not None
            chatbot = self._find_chatbot(state.conversation)
            if turn := state.running:
                self._start_step(chatbot, state, turn)
            elif self._node.draining:
                await self._hand_back()
            else:
                await self._start_queued(chatbot, state.queue[0])
        if self._step is None:
            self._stretch, self.writer.deadline = None, math.inf
            self._node.running.discard(self._id)

    def _start_next(self, chatbot: Chatbot, draft: Draft, turn: Turn) -> None:
        """Put the draft under the caps of `turn`. If that starts a turn, ask for its hold too."""
        draft.caps = caps_of(self._node, chatbot, turn)
        if draft.running is None:
            if draft.caps:
                draft.hold = largest_round(chatbot)
            draft.start_next()

    async def _start_queued(self, chatbot: Chatbot, turn: Turn) -> None:
        """The turns ahead of it may have used up the allowance that it was accepted under."""
        draft = self.writer.draft()
        self._start_next(chatbot, draft, turn)
        try:
            await self.writer.commit(draft)
        except CapReached:
            draft = self.writer.draft()
            draft.start_next()
            if running := draft.running:
                draft.end(running.id, "error", "quota_exceeded")
            await self.writer.commit(draft)

    def _start_step(self, chatbot: Chatbot, state: State, turn: Turn) -> None:
        node, turn_log = self._node, self.writer.turn_logs[turn.id]
        if self._stretch is None or self._stretch.turn_log is not turn_log:
            now = trio.current_time()
            self._stretch = Stretch(turn_log, now, now + chatbot.settings.turn_seconds)
        self.writer.deadline = self._stretch.deadline
        node.running.add(self._id)
        work: Callable[[], Awaitable[_Result]]
        call = steps.next_call(state, turn.id)
        driver, reservation = None, None
        if turn.options.practice:
            work = partial(begin_run, node, chatbot, turn)
        # Past the deadline, the driver ends the turn at once.
        elif call is not None and trio.current_time() < self._stretch.deadline:
            work = partial(Toolbox(chatbot, self._id, turn).run, call)
        else:
            permit = Permit(node, chatbot, state.conversation, turn, held=self.writer.held)
            messages = state.history_for(turn)
            driver = Driver(chatbot, self._id, turn, messages, self._stretch, permit, node)
            work, reservation, self.writer.held = driver.ask, permit.reservation, False
            self._reservations.append(reservation)
        self._step = _Step(state.conversation, turn.id, driver, reservation)
        self._nursery.start_soon(self._take_step, self._step, work)

    async def _take_step(self, step: _Step, work: Callable[[], Awaitable[_Result]]) -> None:
        with step.scope:
            try:
                with foreign_code():
                    step.result = await work()
            except Exception as error:
                log_failure("step failed", error, conversation_id=self._id, turn_id=step.turn_id)
            self.mailbox.note(step)

    async def _finish(self, step: _Step) -> None:
        if step is not self._step:
            return
        self._step = None
        result = step.result
        if result is None:
            result = step.driver.cut_short() if step.driver else Outcome()
            result.error = "internal_error"
        draft = self.writer.draft()
        if isinstance(result, Ran):
            steps.after_call(draft, step.turn_id, result)
        elif isinstance(result, RunQuestions):
            practice.go_on(draft, step.turn_id, result)
        else:
            steps.after_round(draft, step.turn_id, result)
        strays = isinstance(result, Outcome) and result.strays
        await self.writer.commit(draft, strays=strays)

    # Commands

    async def _take_letter(self, letter: Letter) -> None:
        if letter.withdrawn:
            return
        self._letter = letter
        try:
            await self._obey_through_conflicts(letter)
        finally:
            self._letter = None

    def _stop_sender_waiting(self) -> None:
        """A write keeps failing. The writer goes on trying, but a sender is better told now."""
        if self._letter is not None and isinstance(self._letter.command, Send | Answer):
            self._letter.reply(self._node.health.refusal())

    async def _obey_through_conflicts(self, letter: Letter) -> None:
        for _ in range(_CONFLICTS):
            try:
                return letter.reply(await self._obey(letter))
            except EpochConflict:
                self._let_go()
            except CapReached as reached:
                return letter.reply(QuotaExceeded.of(reached.cap))
            except (Refused, OwnedElsewhere, DuplicateKey) as refusal:
                if self.writer.state is None:
                    self._let_go()
                return letter.reply(refusal)
        letter.reply(Unavailable("This conversation is in demand. Try again.", retry_after=1))

    async def _obey(self, letter: Letter) -> tuple[Accepted, TurnLog] | None:
        command = letter.command
        if letter.forwarded and not self.writer.owns:
            # The sender took this node for the owner. If this node was frozen since, the letter
            # may be long out of date, so it goes back.
            raise OwnedElsewhere(None)
        # A copy that this node does not own may be stale. A send always writes, and so finds out
        # by `EpochConflict`. The other commands might be refused on it, so they read first.
        if self.writer.state is None or not (self.writer.owns or type(command) is Send):
            await self._load(letter)
        state = self.writer.state
        assert state is not None
        check_owner(state.conversation, letter.chatbot_id, command.principal)
        chatbot = self._find_chatbot(state.conversation)
        match command:
            case AskAgain():
                return await self._ask_again(chatbot, state, command)
            case Send():
                return await self._send(chatbot, state, command)
            case Answer():
                return await self._answer(chatbot, command)
            case Stop():
                await self._stop(state, command.turn_id)
            case Delete():
                await self._delete()
            case Deliver():
                await self._deliver(command.answer)
            case _:
                assert_never(command)
        return None

    def _claim_room(self) -> None:
        """Count this conversation towards `max_running_turns`, or refuse.

        It is counted before the write, or many sends at once would all find room. If no turn then
        runs, `_advance` takes it out of the count again.
        """
        node = self._node
        if node.draining:
            raise _draining()
        if self._id not in node.running and len(node.running) >= node.max_running_turns:
            raise Unavailable("The tutor is at its capacity. Try again shortly.", retry_after=2)
        node.running.add(self._id)

    async def _send(self, chatbot: Chatbot, state: State, send: Send) -> tuple[Accepted, TurnLog]:
        queue, running = state.queue, state.running
        if state.busy and send.when_busy == "reject":
            raise Busy("The tutor is still answering in this conversation.")
        if len(queue) >= MAX_QUEUED:
            raise QueueFull(f"{MAX_QUEUED} messages are already waiting here.", retry_after=5)
        self._claim_room()

        interrupt = send.when_busy == "interrupt"
        rank = (queue[0].rank - 1 if interrupt else queue[-1].rank + 1) if queue else 0
        draft = self.writer.draft()
        draft.add_unstored(send.history)
        draft.put(send.queued(rank))
        accepted = await self._accept(chatbot, draft, send)
        if interrupt and running is not None:
            try:
                await self._stop_running(running.id)
            except (EpochConflict, Unavailable):  # the message is stored, whoever answers it
                self._let_go()
        return accepted

    async def _ask_again(
        self, chatbot: Chatbot, state: State, again: AskAgain
    ) -> tuple[Accepted, TurnLog]:
        last = await self.writer.load_last_turn()
        old = take_back.check(state, last, again.replaces, edit=again.text is not None)
        self._claim_room()
        if old.state != "ended":
            # In a write of its own, which tells its readers and counts its tokens even if the
            # next write is refused. If it was itself a repeat, the turn before it is then the last.
            await self._stop(state, old.id)
            old = await self.writer.load_last_turn() or old
        draft = self.writer.draft()
        take_back.replace_turn(draft, old, again.queued(), same_files=again.attachments is None)
        return await self._accept(chatbot, draft, again)

    async def _accept(self, chatbot: Chatbot, draft: Draft, send: Send) -> tuple[Accepted, TurnLog]:
        """Store a draft that holds the message's turn, unless its key or allowance forbids."""
        draft.attached = [each.id for each in send.attachments or ()]
        if once := send.idempotency:
            draft.receipt = Receipt(once.key, once.body_hash, send.turn_id)
        self._start_next(chatbot, draft, draft.turns[send.turn_id])
        await self.writer.commit(draft)
        turn_log = self.writer.turn_logs[send.turn_id]
        return Accepted(turn_log.cursor(0)), turn_log

    async def _answer(self, chatbot: Chatbot, answer: Answer) -> tuple[Accepted, TurnLog]:
        answering = Answering(self._node, self.writer, chatbot, answer)
        self._claim_room()
        event = await answering.store()
        turn_log = self.writer.turn_logs[answering.turn_id]
        # The client that answered has seen the log up to its answer, so it starts after that.
        unseen = answering.followed_by + (turn_log.status == "ended")
        cursor = turn_log.cursor(len(turn_log.lines) - unseen)
        return Accepted(cursor, cursor.line(event) if event else b""), turn_log

    async def _stop(self, state: State, turn_id: UUID | None) -> None:
        turn = state.turns.get(turn_id) if turn_id else state.running or state.suspended
        if turn is None:
            return
        if turn.state == "running":
            return await self._stop_running(turn.id)
        draft = self.writer.draft()
        if turn.state == "queued":
            draft.edit(turn.id, cancelled=True)
        else:
            draft.end(turn.id, "stopped")
        await self.writer.commit(draft)

    async def _stop_running(self, turn_id: UUID) -> None:
        outcome = self._cancel_step()
        draft = self.writer.draft()
        if outcome is not None:
            steps.keep_round(draft, turn_id, outcome)
        draft.end(turn_id, "stopped")
        await self.writer.commit(draft, strays=outcome is not None and outcome.strays)

    async def _deliver(self, answer: TeacherAnswer) -> None:
        draft = self.writer.draft()
        draft.receipt = Receipt(f"teacher {answer.turn_id}", "", answer.turn_id)
        draft.add_teacher_answer(answer)
        await self.writer.commit(draft)

    async def _delete(self) -> None:
        outcome = self._cancel_step()
        draft = self.writer.draft()
        draft.spends = outcome.spends if outcome else []
        for turn_id in list(draft.turns):
            draft.end(turn_id, "stopped")
        draft.erase = True
        await self.writer.commit(draft)
        self._let_go()


def _state_of(snapshot: Snapshot) -> State:
    turns = {turn.id: turn for turn in snapshot.turns}
    return State(snapshot.conversation, turns, snapshot.messages)


def _draining() -> Unavailable:
    return Unavailable("The server is restarting. Try again shortly.", retry_after=2)
