"""An actor's link to the store: its copy of the conversation, its commits, and its turns' logs.

- Readers are told only what a commit has made true. The one exception is the model's output,
  which a round publishes as it arrives.
- A write whose reply is lost is *in doubt*: it may or may not have been stored. Sending the same
  change again is safe, and settles which. While this actor runs any turn it never leaves a write
  in doubt, however long settling takes: its next write would fail on the fence, and take the
  running answer with it.
- If another node has written meanwhile, the copy is forgotten and the logs are abandoned. Tokens
  that were billed for the lost work are still stored, outside the fence.
"""

import math
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar
from uuid import UUID, uuid4

import trio

from tutorium.actors.cluster.health import store_is_away
from tutorium.actors.cluster.node import Node
from tutorium.actors.request.practice import PRACTICE
from tutorium.actors.state import Draft, State
from tutorium.actors.stream import events
from tutorium.actors.stream.turn_log import PackedLog, TurnLog
from tutorium.core.errors import StorageError, StorageUnavailable
from tutorium.core.records import Conversation, Output, Spend, Turn
from tutorium.core.telemetry import log, tolerate
from tutorium.db.store import Bill, EpochConflict, Snapshot

T = TypeVar("T")

FIRST_RETRY_SECONDS = 0.2  # doubled each time, up to the next
LONGEST_RETRY_SECONDS = 1
ENDED_LOGS = 2  # kept for late readers; older turns are rebuilt from the store


async def read(node: Node, statement: Callable[[], Awaitable[T]]) -> T:
    """Raises `Unavailable`."""
    for _ in range(2):  # the first may meet a connection that a restart broke
        with (
            node.health.reads.tolerate(StorageUnavailable, trio.TooSlowError),
            trio.fail_after(node.timers.statement),
        ):
            return await statement()
    raise store_is_away()


class Writer:
    def __init__(self, node: Node, conversation_id: UUID, on_delay: Callable[[], None]) -> None:
        """`on_delay` is called when a write has kept failing for longer than a sender waits."""
        self._node = node
        self._id = conversation_id
        self._on_delay = on_delay
        self.state: State | None = None
        self.turn_logs: dict[UUID, TurnLog] = {}
        self.deadline = math.inf  # by which the running turn's readers were promised an ending
        self.held = False  # the next round has its hold on the learner's allowance
        self._packed: dict[UUID, PackedLog] = {}
        self._bills: list[Bill] = []

    @property
    def owns(self) -> bool:
        return self.state is not None and self.state.conversation.owner == self._node.id

    def draft(self) -> Draft:
        assert self.state is not None
        return Draft(self.state, self._node.id)

    def forget(self) -> None:
        for each in self.turn_logs.values():
            each.abandon()
        self.state, self.turn_logs, self._packed, self.held = None, {}, {}, False

    # Reading

    async def load(self) -> Snapshot | None:
        return await read(self._node, partial(self._node.store.load, self._id))

    async def load_last_turn(self) -> Turn | None:
        """The running turn, or else the newest. The state holds none that has ended."""
        snapshot = await read(self._node, partial(self._node.store.load_turn, self._id, None))
        assert self.state is not None
        if snapshot is None or snapshot.conversation.epoch != self.state.conversation.epoch:
            raise EpochConflict
        return snapshot.turns[0] if snapshot.turns else None

    # Writing

    async def commit(self, draft: Draft, *, strays: bool = False) -> None:
        """Write the draft, then `adopt` it. Raises what `Store.apply` does, or `Unavailable`.

        After `Unavailable` the write may have been stored, in which case the next one conflicts.
        """
        change = draft.change()
        insist = any(each.status == "live" for each in self.turn_logs.values())
        try:
            held = await self._write(partial(self._node.store.apply, change), insist=insist)
        except Exception:
            self.owe(draft.conversation, change.spends, change.id)
            raise
        if change.hold:
            self.held = held
        self.adopt(draft, strays=strays)

    async def _write(self, write: Callable[[], Awaitable[T]], *, insist: bool) -> T:
        timers, health = self._node.timers, self._node.health
        began, pause, in_doubt = trio.current_time(), FIRST_RETRY_SECONDS, False
        while True:
            try:
                with trio.fail_after(timers.statement):
                    result = await write()
                health.write_passed()
                return result
            except (StorageUnavailable, trio.TooSlowError) as error:
                health.write_failed(error)
            except EpochConflict:
                if not in_doubt:
                    raise
                # An earlier try may have been stored before the other node wrote. After a
                # `EpochConflict` the command would be carried out again, and so perhaps twice.
                self.forget()
                raise store_is_away() from None
            in_doubt, now = True, trio.current_time()
            if now >= began + timers.patience:
                if not insist:
                    raise health.refusal()
                self._on_delay()
                if now >= min(began + timers.stall, self.deadline):
                    for each in self.turn_logs.values():
                        each.stall()
            await trio.sleep(pause)
            pause = min(pause * 2, LONGEST_RETRY_SECONDS)

    def owe(
        self, conversation: Conversation, spends: Sequence[Spend], change_id: UUID | None = None
    ) -> None:
        """Note tokens that no commit will store. `change_id` names one that may have after all."""
        if spends:
            who = (conversation.id, conversation.chatbot_id, conversation.learner)
            self._bills.append(Bill(change_id or uuid4(), *who, list(spends)))

    async def store_bills(self) -> None:
        while self._bills:
            bill = self._bills.pop()
            with tolerate("billed tokens were not stored", StorageError, conversation_id=self._id):
                await self._write(partial(self._node.store.add_bill, bill), insist=True)
                self._count(bill.spends)

    def _count(self, spends: Sequence[Spend]) -> None:
        for spend in spends:
            self._node.metrics.tokens.labels("input").inc(spend.input_tokens)
            self._node.metrics.tokens.labels("output").inc(spend.output_tokens)

    # Telling readers

    def adopt(self, draft: Draft, *, strays: bool = False) -> None:
        """Take a committed draft for the state, and tell readers what it stored.

        `strays` says that they have seen output which it did not store, and must take that back.
        """
        before, self.state = self.state, draft.result()
        assert before is not None
        self._count(draft.spends)
        for turn in draft.turns.values():
            current = self.turn_logs.get(turn.id)
            if current is None or current.status != "live":
                self._packed.pop(turn.id, None)
                current = self.turn_logs[turn.id] = TurnLog.of_stored(
                    turn.id, draft.messages_of(turn.id)
                )
            elif strays and turn.id in draft.touched and before.turns[turn.id].options.resettable:
                current.publish(events.Reset(), *events.replay(draft.messages_of(turn.id)))
            else:
                # A round has published its own items already.
                own = (each for each in draft.appended if each.turn_id == turn.id)
                new = (m for m in own if type(m.body) is Output or m.body.response_id == PRACTICE)
                current.publish(*events.replay(new))
            current.stalled = False
            if turn.state in ("suspended", "ended"):
                current.end(turn, draft.messages_of(turn.id))
            if turn.state == "ended" and not turn.by_teacher:
                self._node.metrics.turns.labels(turn.ending).inc()
                log(
                    "turn ended",
                    conversation_id=self._id,
                    turn_id=turn.id,
                    ending=turn.ending,
                    code=turn.error_code,
                    rounds=turn.rounds,
                    input_tokens=turn.input_tokens,
                    output_tokens=turn.output_tokens,
                )

    def pack_ended_logs(self) -> None:
        """Readers that already hold one keep it until they are done."""
        for each in [each for each in self.turn_logs.values() if each.status == "ended"]:
            self._packed[each.turn_id] = PackedLog(self.turn_logs.pop(each.turn_id))
        for turn_id in list(self._packed)[:-ENDED_LOGS]:
            del self._packed[turn_id]

    def find_log(self, turn_id: UUID) -> TurnLog | None:
        if turn_id not in self.turn_logs and turn_id in self._packed:
            return self._packed[turn_id].unpack()
        return self.turn_logs.get(turn_id)
