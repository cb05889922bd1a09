"""The way in to conversations: starts their actors on demand, and finds their turns' logs."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from contextvars import copy_context
from datetime import UTC, datetime
from functools import partial
from uuid import UUID, uuid4

import trio

from tutorium.actors.actor import Actor
from tutorium.actors.cluster.health import store_is_away
from tutorium.actors.cluster.node import Node
from tutorium.actors.cluster.peers import Peers
from tutorium.actors.commands import (
    Accepted,
    Answer,
    Command,
    Delete,
    Deliver,
    OwnedElsewhere,
    Send,
    Stop,
)
from tutorium.actors.mailbox import Letter
from tutorium.actors.request.history import weigh
from tutorium.actors.state import State
from tutorium.actors.stream.reader import Reader
from tutorium.actors.stream.turn_log import Cursor, TurnLog, stamp
from tutorium.actors.writer import LONGEST_RETRY_SECONDS
from tutorium.chatbots.chatbot import Chatbot
from tutorium.core.errors import (
    KeyReused,
    NotFound,
    Refused,
    StorageError,
    StorageUnavailable,
    Unavailable,
    check_owner,
)
from tutorium.core.languages import translate
from tutorium.core.records import Body, Conversation, Message, Principal, Text
from tutorium.core.telemetry import tolerate
from tutorium.db.redis.bus import Bus
from tutorium.db.store import DuplicateKey, Snapshot, Unfinished

_HOPS = 4  # times that a command follows its conversation to another owner
_RETRY_SECONDS = 0.5  # between beats, while the store cannot be reached
_BEAT_PATIENCE_SECONDS = 4
_HAND_BACK_SECONDS = 3


class Registry:
    def __init__(self, node: Node, nursery: trio.Nursery, bus: Bus | None) -> None:
        self.node = node
        self._nursery = nursery
        # In the context of the request that started it, an actor would keep that request alive.
        self._context = copy_context()
        self._actors: dict[UUID, Actor] = {}
        self._readers: set[Reader] = set()
        self._unserved: dict[UUID, float] = {}  # conversations of unknown chatbots, and since when
        self._peers: Peers | None = None
        if bus is not None:
            self._peers = Peers(node.id, bus, node.timers, self._obey_peer, self._local_log)
        node.metrics.actors.set_function(lambda: len(self._actors))
        node.metrics.mailbox.set_function(
            lambda: sum(len(a.mailbox) for a in self._actors.values())
        )
        node.metrics.running.set_function(lambda: len(node.running))
        node.metrics.readers.set_function(lambda: len(self._readers))

    # Commands

    async def create(
        self,
        chatbot: Chatbot,
        principal: Principal,
        history: Sequence[Body] | None = None,
        language: str = "en",
    ) -> Conversation:
        """A new conversation that opens with the chatbot's greeting, or with a valid history."""
        if history is None:
            greeting = translate(chatbot.settings.initial_message, language)
            history = [Text("assistant", greeting, "initial-message")] if greeting else []
        messages = [
            Message(uuid4(), order, None, body, weigh(body))
            for order, body in enumerate(history, 1)
        ]
        now = datetime.now(UTC)
        course_id = chatbot.course.id if chatbot.course else None
        conversation = Conversation(
            uuid4(), chatbot.id, principal.key, now, now, course_id, next_order=len(messages) + 1
        )
        for _ in range(2):  # the first may meet a connection that a restart broke
            try:
                await self.node.store.create(conversation, messages)
            except StorageUnavailable as error:
                self.node.health.write_failed(error)
            else:
                self._actor(conversation.id, State(conversation, {}, messages))
                return conversation
        self.node.health.check()
        raise store_is_away()

    async def submit(
        self,
        chatbot: Chatbot,
        conversation_id: UUID,
        command: Send | Answer,
        *,
        admit: Callable[[], Awaitable[None]] | None = None,
        resettable: bool = True,
    ) -> Reader:
        """Store a message or an answer, and return its stream. Raises `Refused`.

        `admit` may refuse the request. A repeat of an accepted one outranks every refusal.
        """
        self.node.health.check()
        reader = partial(self._reader, conversation_id, resettable=resettable)
        try:
            if admit is not None:
                await admit()
            reply = await self._post(chatbot.id, conversation_id, command)
        except (Refused, DuplicateKey) as refusal:
            once, learner = command.idempotency, command.principal.key
            receipt = once and await self.node.store.find_receipt(
                conversation_id, learner, once.key
            )
            if not (once and receipt):
                if isinstance(refusal, DuplicateKey):
                    raise NotFound("There is no such conversation.") from None
                raise
            if receipt.body_hash != once.body_hash:
                raise KeyReused("This Idempotency-Key was used with another body.") from None
            # A client that answers a call holds the start of its turn already. A cursor from no
            # real generation makes its stream begin with `Reset`.
            held = Cursor(receipt.turn_id, "earlier", 1) if isinstance(command, Answer) else None
            return reader(receipt.turn_id, None, held)
        assert reply is not None
        accepted, turn_log = reply
        return reader(accepted.cursor.turn_id, turn_log, accepted.cursor, preface=accepted.preface)

    async def stop(self, chatbot: Chatbot, conversation_id: UUID, command: Stop) -> None:
        await self._post(chatbot.id, conversation_id, command)

    def stop_soon(self, chatbot: Chatbot, conversation_id: UUID, command: Stop) -> None:
        """Stop a turn from code that is being cancelled, and so cannot wait."""

        async def stop() -> None:
            with tolerate("a turn was not stopped", Unavailable, StorageError), suppress(NotFound):
                await self.stop(chatbot, conversation_id, command)

        with suppress(RuntimeError):  # the nursery has closed, and the turn has gone with it
            self._nursery.start_soon(stop)

    async def delete(self, chatbot: Chatbot, conversation_id: UUID, command: Delete) -> None:
        await self._post(chatbot.id, conversation_id, command)

    async def deliver(self, chatbot_id: UUID, conversation_id: UUID, command: Deliver) -> None:
        """Have a teacher's answer stored, unless it is already. Raises `Refused`."""
        with suppress(DuplicateKey):
            await self._post(chatbot_id, conversation_id, command)

    def _actor(self, conversation_id: UUID, state: State | None = None) -> Actor:
        if conversation_id not in self._actors:
            actor = self._actors[conversation_id] = Actor(self.node, conversation_id, state)
            retire = partial(self._actors.__delitem__, conversation_id)
            self._context.run(self._nursery.start_soon, actor.run, retire)
        return self._actors[conversation_id]

    async def _post(
        self, chatbot_id: UUID, conversation_id: UUID, command: Command
    ) -> tuple[Accepted, TurnLog | None] | None:
        for _ in range(_HOPS):
            letter = Letter(chatbot_id, command)
            self._actor(conversation_id).mailbox.post(letter)
            try:
                return await letter.wait()
            except OwnedElsewhere as elsewhere:
                owner = elsewhere.node
            if self._peers is None or owner is None:
                break
            with suppress(OwnedElsewhere):  # it has released the conversation meanwhile
                accepted = await self._peers.call(owner, chatbot_id, conversation_id, command)
                if accepted is None:
                    return None
                turn_id = accepted.cursor.turn_id
                return accepted, await self._peers.watch(owner, conversation_id, turn_id)
        raise Unavailable("Another server is answering in this conversation.", retry_after=2)

    async def _obey_peer(
        self, chatbot_id: UUID, conversation_id: UUID, command: Command
    ) -> Accepted | None:
        letter = Letter(chatbot_id, command, forwarded=True)
        self._actor(conversation_id).mailbox.post(letter)
        reply = await letter.wait()
        return reply[0] if reply else None

    # Streams

    async def follow(
        self, chatbot: Chatbot, principal: Principal, conversation_id: UUID, after: Cursor | None
    ) -> Reader | None:
        """The stream after a cursor, or of the current turn. None if there has been no turn."""
        snapshot = await self.node.store.load_turn(
            conversation_id, after.turn_id if after else None
        )
        if snapshot is None:
            raise NotFound("There is no such conversation.")
        check_owner(snapshot.conversation, chatbot.id, principal)
        if not snapshot.turns:
            if after is not None:
                raise NotFound("The cursor's turn is not in this conversation.")
            return None
        turn_log = await self._log_of(snapshot)
        return self._reader(conversation_id, snapshot.turns[0].id, turn_log, after)

    def _reader(
        self,
        conversation_id: UUID,
        turn_id: UUID,
        turn_log: TurnLog | None,
        cursor: Cursor | None,
        *,
        preface: bytes = b"",
        resettable: bool = True,
    ) -> Reader:
        async def locate() -> TurnLog | None:
            try:
                with trio.fail_after(node.timers.heartbeat / 3):
                    snapshot = await node.store.load_turn(conversation_id, turn_id)
            except (StorageUnavailable, trio.TooSlowError) as error:
                node.health.reads.failed(error)
                raise store_is_away() from error
            if snapshot is None or not snapshot.turns:
                raise NotFound("There is no such conversation.")
            if (found := await self._log_of(snapshot)) is None:
                node.health.check()  # nobody can take the turn over while the store is failing
            return found

        node = self.node
        where = (self._readers, node.timers, turn_log, cursor)
        return Reader(turn_id, locate, *where, preface=preface, resettable=resettable)

    def _local_log(self, conversation_id: UUID, turn_id: UUID) -> TurnLog | None:
        actor = self._actors.get(conversation_id)
        return actor.writer.find_log(turn_id) if actor else None

    async def _log_of(self, snapshot: Snapshot) -> TurnLog | None:
        """A log that agrees with the snapshot, or None while no reachable node runs the turn."""
        conversation, [turn] = snapshot.conversation, snapshot.turns
        local = self._local_log(conversation.id, turn.id)
        if turn.state in ("suspended", "ended"):
            stored = stamp(turn, snapshot.messages)
            if local is not None and local.stamp == stored:
                return local
            rebuilt = TurnLog.of_stored(turn.id, snapshot.messages, stored)
            rebuilt.end(turn, snapshot.messages)
            return rebuilt
        if conversation.owner == self.node.id:
            found = local
        elif self._peers and conversation.owner and snapshot.owner_alive:
            found = await self._peers.watch(conversation.owner, conversation.id, turn.id)
        else:
            return None
        # The snapshot says that the turn is unfinished. An ended log may be from before it was
        # resumed, so it is not used; if the turn has just ended, the next snapshot will say so.
        return found if found and found.status == "live" else None

    # The node's own life

    async def _beat(self) -> None:
        """Renew the node's lease, and find an actor for every turn that should run and does not."""
        node = self.node
        owned = [key for key, actor in self._actors.items() if actor.writer.owns]
        try:
            with trio.fail_after(_BEAT_PATIENCE_SECONDS):
                unfinished = await node.store.beat(node.id, node.timers.lease)
        except (StorageError, trio.TooSlowError) as error:
            return node.health.lease_failed(error)
        node.health.lease_renewed()
        mine = {each.conversation_id for each in unfinished if each.mine}
        for key in owned:
            if key not in mine and self._runs(key):
                # It has just ended, or another node took it while this one was frozen.
                self._actors[key].order("check")
        if not node.draining:
            self._take_over([each for each in unfinished if not self._runs(each.conversation_id)])

    def _runs(self, conversation_id: UUID) -> bool:
        return conversation_id in self._actors and self._actors[conversation_id].writer.owns

    def _take_over(self, orphans: list[Unfinished]) -> None:
        """Run those whose chatbot this node serves. The others are left for a while, since other
        nodes may serve other chatbots, and are then ended."""
        node, now = self.node, trio.current_time()
        room = node.max_running_turns - len(node.running)
        waited, self._unserved = self._unserved, {}
        for each in orphans:
            key = each.conversation_id
            if each.chatbot_id not in node.chatbots:
                since = self._unserved[key] = max(waited.get(key, now), node.health.reachable_since)
                if now >= since + node.timers.unclaimed:
                    self._actor(key).order("close")
            elif room > 0:
                self._actor(key).order("check")
                room -= 1

    async def _keep_beating(self) -> None:
        while True:
            beat = self.node.timers.beat
            await trio.sleep(beat if self.node.health.reachable else min(beat, _RETRY_SECONDS))
            await self._beat()

    async def _keep_probing(self) -> None:
        """Once the store has refused a write no learner is let in to try another, so this does."""
        node = self.node
        while True:
            await trio.sleep(node.timers.beat)
            if node.health.refused_at is not None:
                try:
                    with trio.fail_after(node.timers.statement):
                        await node.store.probe()
                    node.health.probe_passed(quiet_seconds=2 * LONGEST_RETRY_SECONDS)
                except (StorageError, trio.TooSlowError) as error:
                    node.health.write_failed(error)

    async def _nudge_readers(self) -> None:
        while True:
            await trio.sleep(1)
            now = trio.current_time()
            for reader in self._readers:
                reader.nudge(now)

    async def drain(self, grace_seconds: float) -> None:
        """Take no new turn, let running ones finish for a while, and hand the rest back."""
        self.node.draining = True
        for seconds in (grace_seconds, _HAND_BACK_SECONDS):
            with trio.move_on_after(seconds):
                while self.node.running:  # noqa: ASYNC110 - rare, and keeps actors simple
                    await trio.sleep(0.1)
            for actor in self._actors.values():
                if actor.writer.owns:
                    actor.order("hand back")
        with (
            tolerate("the lease was not given up", StorageError, trio.TooSlowError),
            trio.fail_after(1),
        ):
            await self.node.store.leave(self.node.id)


@asynccontextmanager
async def open_registry(node: Node, bus: Bus | None = None) -> AsyncIterator[Registry]:
    """Leaving cancels every actor, as a crash would; `drain` first to spare their turns."""
    async with trio.open_nursery() as nursery:
        registry, node.nursery = Registry(node, nursery, bus), nursery
        await registry._beat()  # a node must be alive before it owns anything
        nursery.start_soon(registry._keep_beating)
        nursery.start_soon(registry._keep_probing)
        nursery.start_soon(node.ledger.keep_shares, node.store)
        nursery.start_soon(registry._nudge_readers)
        if registry._peers is not None:
            nursery.start_soon(registry._peers.run)
        try:
            yield registry
        finally:
            nursery.cancel_scope.cancel()
