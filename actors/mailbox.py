"""An actor's mailbox, and the letters in it."""

import math
from dataclasses import dataclass, field
from typing import Generic, TypeVar
from uuid import UUID

import trio

from tutorium.actors.commands import Accepted, Answer, Command, Send
from tutorium.actors.stream.turn_log import TurnLog
from tutorium.core.errors import QueueFull, Unavailable
from tutorium.core.telemetry import Trouble

T = TypeVar("T")

# A full mailbox refuses. Stop and delete have room of their own, so a flood cannot shut them out.
CAPACITY = 128
REPLY_SECONDS = 15
_BEHIND = "This conversation is not responding. Try again shortly."
_UNANSWERED = Trouble("an actor did not answer in time")


@dataclass
class Letter:
    chatbot_id: UUID
    command: Command
    forwarded: bool = False  # by a node that took this one for the owner
    withdrawn: bool = False  # its sender has stopped waiting
    _reply: tuple[Accepted, TurnLog] | Exception | None = None
    _replied: trio.Event = field(default_factory=trio.Event)

    def reply(self, reply: tuple[Accepted, TurnLog] | Exception | None) -> None:
        if not self._replied.is_set():
            self._reply = reply
            self._replied.set()

    async def wait(self) -> tuple[Accepted, TurnLog] | None:
        """A command that the actor has begun is finished even if this is cancelled."""
        with trio.move_on_after(REPLY_SECONDS):
            await self._replied.wait()
        if not self._replied.is_set():
            _UNANSWERED.happened(TimeoutError())
            self.withdrawn = isinstance(self.command, Send | Answer)
            raise Unavailable(_BEHIND, retry_after=2)
        if isinstance(self._reply, Exception):
            raise self._reply
        return self._reply


class Mailbox(Generic[T]):
    """Holds letters, which are bounded here, and the actor's own notes, which it bounds itself."""

    def __init__(self) -> None:
        self._in, self._out = trio.open_memory_channel[Letter | T](math.inf)

    def __len__(self) -> int:
        return self._in.statistics().current_buffer_used

    def post(self, letter: Letter) -> None:
        if len(self) >= CAPACITY * (1 if isinstance(letter.command, Send | Answer) else 2):
            raise QueueFull("This conversation has too many requests waiting.", retry_after=1)
        self._in.send_nowait(letter)

    def note(self, note: T) -> None:
        self._in.send_nowait(note)

    async def receive(self, seconds: float) -> Letter | T | None:
        """None after that long with nothing, and only while the mailbox is empty."""
        with trio.move_on_after(seconds):
            return await self._out.receive()
        return self._out.receive_nowait() if len(self) else None
