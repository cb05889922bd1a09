"""What can be asked of a conversation's actor. These also cross the bus between nodes."""

from typing import Any, Literal, TypeAlias
from uuid import UUID, uuid4

from msgspec import Struct, field

from tutorium.actors.stream.turn_log import Cursor
from tutorium.core.records import Attachment, Body, Principal, TeacherAnswer, Turn, TurnOptions

WhenBusy: TypeAlias = Literal["enqueue", "interrupt", "reject"]


class Idempotency(Struct, frozen=True):
    key: str
    body_hash: str


class Send(Struct, frozen=True, tag=True):
    principal: Principal
    text: str | None  # None answers the history as it stands
    context: str | None = None
    when_busy: WhenBusy = "enqueue"
    options: TurnOptions = TurnOptions()
    idempotency: Idempotency | None = None
    turn_id: UUID = field(default_factory=uuid4)
    attachments: tuple[Attachment, ...] | None = None  # in `AskAgain`, None keeps the old ones
    # For the first turn of a conversation that is erased after it: what came before, which is not
    # stored. The turn must not be `resettable`, so that no actor runs it again without this.
    history: tuple[Body, ...] = ()

    def queued(self, rank: int = 0) -> Turn:
        asked = (self.principal, self.text, self.context, self.options)
        return Turn(self.turn_id, "queued", *asked, rank, attachments=self.attachments or ())


class AskAgain(Send, frozen=True, tag=True, kw_only=True):
    """A message that takes the place of the last turn. With no `text` it is the same question."""

    replaces: UUID


class Answer(Struct, frozen=True, tag=True):
    """For one of the caller's own functions, `result` is `{"output": text}`."""

    principal: Principal
    call_id: str
    tool_name: str
    result: dict[str, Any]
    idempotency: Idempotency | None = None


class Stop(Struct, frozen=True, tag=True):
    principal: Principal
    turn_id: UUID | None = None


class Delete(Struct, frozen=True, tag=True):
    principal: Principal | None  # None for the operator


class Deliver(Struct, frozen=True, tag=True):
    """A repeat raises `DuplicateKey`."""

    answer: TeacherAnswer
    principal: None = None


Command: TypeAlias = Send | AskAgain | Answer | Stop | Delete | Deliver


class Accepted(Struct, frozen=True):
    """Where the stream of a stored message or answer begins."""

    cursor: Cursor
    preface: bytes = b""


class OwnedElsewhere(Exception):
    """Another node runs the conversation's turns; or, with no node, this one no longer does."""

    def __init__(self, node: UUID | None) -> None:
        self.node = node
