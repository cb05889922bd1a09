"""Other nodes, over the bus: commands go to a conversation's owner, and its events come back.

Events cross only for turns that another node watches. The watcher keeps a mirror of the owner's
log, with the same generation and positions. On a gap or silence it abandons the mirror, and its
readers ask storage again who owns the turn.
"""

from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TypeAlias
from uuid import UUID, uuid4

import msgspec
import trio
from msgspec import Struct

from tutorium.actors.cluster.timers import Timers
from tutorium.actors.commands import Accepted, Command, OwnedElsewhere
from tutorium.actors.stream.turn_log import TurnLog
from tutorium.core.errors import Refused, StorageError, StorageUnavailable, Unavailable
from tutorium.core.telemetry import Trouble, log_failure
from tutorium.db.redis.bus import Bus
from tutorium.db.store import DuplicateKey

_MISSED_PULSES = 3  # after which a mirror is given up
OUTBOX_FRAMES = 10_000  # past this, frames are dropped as the bus itself might drop them


class _Call(Struct, tag=True):
    id: UUID
    sender: UUID
    chatbot_id: UUID
    conversation_id: UUID
    command: Command


class _Reply(Struct, tag=True):
    id: UUID
    accepted: Accepted | None = None
    refusal: str | None = None
    message: str = ""
    retry_after: float | None = None


class _Watch(Struct, tag=True):
    id: UUID
    sender: UUID
    conversation_id: UUID
    turn_id: UUID


class _Lines(Struct, tag=True):
    id: UUID  # of the watch
    generation: str
    start: int
    lines: list[bytes]
    status: str
    stalled: bool = False


_Frame: TypeAlias = _Call | _Reply | _Watch | _Lines
_decode = msgspec.json.Decoder(_Frame).decode


@dataclass
class _Mirror:
    turn_id: UUID
    heard: float
    turn_log: TurnLog | None = None
    answered: trio.Event = field(default_factory=trio.Event)


class Peers:
    def __init__(
        self,
        node: UUID,
        bus: Bus,
        timers: Timers,
        obey: Callable[[UUID, UUID, Command], Awaitable[Accepted | None]],
        local_log: Callable[[UUID, UUID], TurnLog | None],
    ) -> None:
        self._node = node
        self._bus = bus
        self._timers = timers
        self._receiving = Trouble("the bus cannot be reached")
        self._sending = Trouble("the bus takes no frames")
        self._queueing = Trouble("frames for the bus were dropped")
        self._mirroring = Trouble("a stream from another node broke off")
        self._calling = Trouble("another node did not answer")
        self._obey = obey
        self._local_log = local_log
        self._outbox, self._outgoing = trio.open_memory_channel[tuple[UUID, bytes]](OUTBOX_FRAMES)
        self._calls: dict[UUID, trio.MemorySendChannel[_Reply]] = {}
        self._mirrors: dict[UUID, _Mirror] = {}  # by watch id
        self._watching: dict[tuple[UUID, UUID], _Mirror] = {}  # by owner and turn
        self._pumps: dict[tuple[UUID, UUID], tuple[TurnLog, trio.CancelScope]] = {}

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._send_all)
            nursery.start_soon(self._pulse)
            while True:
                try:
                    payloads = await self._bus.receive()
                except StorageError as error:
                    self._receiving.failed(error)
                    await trio.sleep(0.25)
                    continue
                self._receiving.passed()
                for payload in payloads:
                    self._receive(nursery, payload)

    def _post(self, node: UUID, frame: _Frame) -> None:
        with self._queueing.tolerate(trio.WouldBlock):
            self._outbox.send_nowait((node, msgspec.json.encode(frame)))

    async def _send_all(self) -> None:
        """All that is waiting for one node goes in one round trip."""
        async for node, payload in self._outgoing:
            batches = defaultdict(list, {node: [payload]})
            for _ in range(self._outbox.statistics().current_buffer_used):
                node, payload = self._outgoing.receive_nowait()
                batches[node].append(payload)
            for node, payloads in batches.items():
                try:
                    await self._bus.send(node, payloads)
                except StorageError as error:
                    self._sending.failed(error)
                    while self._calls:  # rather than let each wait out its time
                        call_id, waiting = self._calls.popitem()
                        waiting.send_nowait(_no_reply(call_id))
                    break
                self._sending.passed()

    def _receive(self, nursery: trio.Nursery, payload: bytes) -> None:
        try:
            frame = _decode(payload)
        except msgspec.DecodeError as error:  # from another version of Tutorium
            return log_failure("unreadable frame on the bus", error)
        match frame:
            case _Call():
                nursery.start_soon(self._serve_call, frame)
            case _Watch():
                nursery.start_soon(self._pump, frame)
            case _Reply():
                if waiting := self._calls.pop(frame.id, None):
                    waiting.send_nowait(frame)
            case _Lines():
                self._mirror(frame)

    # Commands

    async def call(
        self, owner: UUID, chatbot_id: UUID, conversation_id: UUID, command: Command
    ) -> Accepted | None:
        """Raises what the owner's actor raised, or `Unavailable` if no reply comes."""
        call = _Call(uuid4(), self._node, chatbot_id, conversation_id, command)
        self._calls[call.id], replies = trio.open_memory_channel[_Reply](1)
        self._post(owner, call)
        reply = _no_reply(call.id)
        try:
            with (
                self._calling.tolerate(trio.TooSlowError),
                trio.fail_after(self._timers.peer_reply),
            ):
                reply = await replies.receive()
        finally:
            self._calls.pop(call.id, None)
        if reply.refusal is None:
            return reply.accepted
        if reply.refusal == "moved":
            raise OwnedElsewhere(None)
        if reply.refusal == "duplicate":
            raise DuplicateKey
        kinds = {kind.code: kind for kind in Refused.__subclasses__()}
        raise kinds.get(reply.refusal, Unavailable)(reply.message, reply.retry_after)

    async def _serve_call(self, call: _Call) -> None:
        try:
            accepted = await self._obey(call.chatbot_id, call.conversation_id, call.command)
            reply = _Reply(call.id, accepted)
        except OwnedElsewhere:
            reply = _Reply(call.id, refusal="moved")
        except DuplicateKey:
            reply = _Reply(call.id, refusal="duplicate")
        except Refused as refusal:
            reply = _Reply(call.id, None, refusal.code, str(refusal), refusal.retry_after)
        except Exception:  # the actor has logged it
            reply = _Reply(call.id, None, Unavailable.code, "Another server failed.", 2)
        self._post(call.sender, reply)

    # Events

    async def watch(self, owner: UUID, conversation_id: UUID, turn_id: UUID) -> TurnLog | None:
        """A mirror of the owner's log, or None if it has none or does not answer."""
        mirror = self._watching.get((owner, turn_id))
        if mirror is None or (mirror.answered.is_set() and not _is_live(mirror)):
            watch = _Watch(uuid4(), self._node, conversation_id, turn_id)
            mirror = _Mirror(turn_id, trio.current_time())
            self._mirrors[watch.id] = self._watching[owner, turn_id] = mirror
            self._post(owner, watch)
        with trio.move_on_after(2 * self._timers.peer_pulse):
            await mirror.answered.wait()
        return (
            mirror.turn_log if mirror.turn_log and mirror.turn_log.status != "abandoned" else None
        )

    async def _pump(self, watch: _Watch) -> None:
        """On the owner: send a watcher every line of a log, until that ends."""
        source = self._local_log(watch.conversation_id, watch.turn_id)
        if source is None:
            return self._post(watch.sender, _Lines(watch.id, "", 0, [], "abandoned"))
        key, sent = (watch.sender, watch.turn_id), 0
        if key in self._pumps:
            self._pumps[key][1].cancel()
        with trio.CancelScope() as scope:
            self._pumps[key] = (source, scope)
            while not scope.cancel_called:
                lines = source.lines[sent:]
                state = (source.status, source.stalled)
                self._post(watch.sender, _Lines(watch.id, source.generation, sent, lines, *state))
                sent += len(lines)
                if source.status != "live":
                    del self._pumps[key]
                    return
                await source.wait()

    def _mirror(self, frame: _Lines) -> None:
        mirror = self._mirrors.get(frame.id)
        if mirror is None:
            return
        copy = mirror.turn_log = mirror.turn_log or TurnLog(mirror.turn_id, frame.generation)
        mirror.heard = trio.current_time()
        mirror.answered.set()
        if frame.status == "abandoned":
            copy.abandon()
        elif frame.start != len(copy.lines):
            self._mirroring.failed(StorageUnavailable("the bus lost a frame"))
            copy.abandon()
        else:
            copy.lines += frame.lines
            copy.stalled = frame.stalled
            copy.status = "ended" if frame.status == "ended" else "live"
            copy.wake()
        if copy.status == "ended":
            self._mirroring.passed()
        if copy.status != "live":
            del self._mirrors[frame.id]

    async def _pulse(self) -> None:
        """Owners show that a quiet turn is alive; watchers give up on one that does not."""
        while True:
            await trio.sleep(self._timers.peer_pulse)
            for source, _ in self._pumps.values():
                source.wake()
            for watch_id, mirror in list(self._mirrors.items()):
                if trio.current_time() - mirror.heard > _MISSED_PULSES * self._timers.peer_pulse:
                    self._mirroring.failed(TimeoutError())
                    del self._mirrors[watch_id]
                    mirror.answered.set()
                    if mirror.turn_log is not None:
                        mirror.turn_log.abandon()
            self._watching = {
                key: mirror
                for key, mirror in self._watching.items()
                if not mirror.answered.is_set() or _is_live(mirror)
            }


def _no_reply(call_id: UUID) -> _Reply:
    return _Reply(call_id, None, Unavailable.code, "Another server is not answering.", 2)


def _is_live(mirror: _Mirror) -> bool:
    return mirror.turn_log is not None and mirror.turn_log.status == "live"
