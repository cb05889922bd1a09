"""The storage that conversation actors need, as one read and one fenced write.

Every write raises the conversation's epoch by one, and lands only on the epoch that its author
last saw. So whoever loses a race learns it by `EpochConflict`, and a cached history is current
exactly when a write based on it succeeds.
"""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from datetime import date
from typing import Any, Protocol
from uuid import UUID

from msgspec import Struct

from tutorium.core.records import Cap, Citation, Conversation, Message, Spend, Turn
from tutorium.db.transaction import Transaction


class EpochConflict(Exception):
    """The conversation has moved on, is gone, or belongs to another living node."""


class DuplicateKey(Exception):
    """The conversation has already accepted a request with this idempotency key."""


class CapReached(Exception):
    def __init__(self, cap: Cap) -> None:
        super().__init__(cap.period)
        self.cap = cap


class Errand(Struct, frozen=True):
    """A model call outside any turn. Its hold lapses after `seconds`, unless it is ended first."""

    id: UUID
    seconds: float


class Hold(Struct, frozen=True):
    """Asks that some of a learner's allowance be set aside for a conversation's next round.

    It is granted if anything is left after what their other rounds hold.
    """

    conversation_id: UUID
    node: UUID
    tokens: int
    caps: list[Cap]
    errand: Errand | None = None


class Claim(Struct, frozen=True):
    """Asks for a share of a chatbot's budget, in place of the one that `holder` has.

    Amounts are in the budget's unit. A share covers `busy`, then as many of `waiting` as there is
    room for, then `kept` or as much of `spare` as is fair, whichever is more.
    """

    chatbot: UUID
    trial: UUID
    holder: UUID
    serial: int  # a claim that a later one has overtaken changes nothing
    since: date
    in_money: bool
    prices: tuple[float, float, float, float]  # of a million fresh, cached, cache-write and output
    ceiling: float
    slack: float  # how far past the ceiling waiting rounds may reserve
    seconds: float  # until the share lapses
    busy: float  # reserved, or spent and not yet stored
    kept: float  # the unreserved part of the old share that the holder goes on using meanwhile
    waiting: list[float]
    spare: float


class Grant(Struct, frozen=True):
    spent: float  # by all nodes, as far as it is stored
    share: float | None = None  # None if another claim was in the way, and nothing has changed
    fair: float = 0  # the most that a holder should keep unreserved


class Receipt(Struct, frozen=True):
    """Says which turn a request with this idempotency key led to."""

    key: str
    body_hash: str
    turn_id: UUID


class Relink(Struct, frozen=True):
    """Points a turn's citations at its newest answer, and notes which the answer used."""

    turn_id: UUID
    message_id: UUID
    used: list[int]


class Recall(Struct, frozen=True):
    """Copies an earlier turn's citation into a turn that cites it again."""

    from_turn_id: UUID
    from_number: int
    turn_id: UUID
    number: int


class TakenBack(Struct, frozen=True):
    """Removes a turn, after all else in its change. Its messages are deleted by `Change.updated`.
    The files that no message then names are erased."""

    turn_id: UUID
    answered_again: bool = False  # then a turn that was marked down stays, for teachers only


class Audit(Struct, frozen=True):
    """The record of an action that a learner confirmed."""

    call_id: str
    tool_name: str
    arguments: Any
    output: str


class StoredQuestion(Struct, frozen=True):
    """A row of `practice_questions`."""

    id: UUID
    record: dict[str, Any]
    state: str
    page: str | None = None
    source: str = ""
    passage: str = ""
    identity: str = ""
    digest: str = ""
    version: int = 1
    position: int = 0
    flags: list[str] = []


class PracticeAnswer(Struct, frozen=True):
    """Its change conflicts if the question is no longer at the `version` that marked it."""

    question_id: UUID
    version: int
    given: str
    typed: bool
    correct: bool


class WorkCheck(Struct, frozen=True):
    """One of a learner's, or an address's, `most` attempts in a day at an exercise."""

    id: UUID  # a repeat is not counted again
    chatbot_id: UUID
    learner: str
    exercise: str
    most: int


class Change(Struct, frozen=True, omit_defaults=True):
    """One write. The SQL function `apply_change` takes it as JSON."""

    id: UUID  # applying the newest change again succeeds, and writes nothing
    conversation_id: UUID
    epoch: int  # the one that its author last saw
    node: UUID
    keep: bool  # whether the node owns the conversation afterwards
    next_order: int
    window_start: int
    appended: list[Message] = []
    updated: list[Message] = []
    turns: list[Turn] = []
    citations: list[Citation] = []
    recalls: list[Recall] = []
    relinks: list[Relink] = []
    spends: list[Spend] = []
    caps: list[Cap] = []  # nothing is written if the learner has reached one of these
    hold: int = 0  # tokens to hold under `caps`, if there is room: see `Hold`
    receipt: Receipt | None = None
    audit: Audit | None = None
    practice_answer: PracticeAnswer | None = None
    attached: list[UUID] = []  # the learner's files that the conversation holds from now on
    taken_back: TakenBack | None = None
    erase: bool = False  # delete the conversation; of the rest, only `spends` are stored


class Snapshot(Struct, frozen=True):
    conversation: Conversation
    owner_alive: bool
    turns: list[Turn]
    messages: list[Message]


class Bill(Struct, frozen=True):
    """Tokens that a provider has billed, for work that could not be stored."""

    change_id: UUID  # nothing is added if a change or a bill with this id has been stored
    conversation_id: UUID
    chatbot_id: UUID
    learner: str
    spends: list[Spend]


class Unfinished(Struct, frozen=True):
    """A conversation with a running or queued turn."""

    conversation_id: UUID
    chatbot_id: UUID
    mine: bool  # whether the node that asked is its owner


class Batch(Protocol):
    """Changes, and a host's own statements, in one transaction."""

    @property
    def transaction(self) -> Transaction: ...

    async def apply(self, change: Change) -> None: ...


class Store(Protocol):
    """Any method may raise `StorageUnavailable`."""

    async def create(self, conversation: Conversation, messages: list[Message]) -> None:
        """Store a new conversation. A repeat does nothing."""
        ...

    async def load(self, conversation_id: UUID) -> Snapshot | None:
        """Its unfinished turns and the messages in its window, for replay."""
        ...

    async def load_turn(self, conversation_id: UUID, turn_id: UUID | None) -> Snapshot | None:
        """One turn, if it exists, and its messages for display. By default the running turn,
        else the head of the queue, else the last to have run."""
        ...

    async def load_files(self, conversation_id: UUID, ids: Sequence[UUID]) -> dict[UUID, bytes]:
        """The contents of those attachments that the conversation holds."""
        ...

    async def load_questions(self, ids: Sequence[UUID]) -> list[StoredQuestion]:
        """Those of these practice questions that exist."""
        ...

    async def apply(self, change: Change) -> bool:
        """All or nothing. Raises `EpochConflict`, `DuplicateKey` or `CapReached`.

        Returns whether it has just been granted its `hold`.
        """
        ...

    async def count_check(self, check: WorkCheck) -> int | None:
        """How many attempts are left after it, or None if there was none left for it."""
        ...

    async def uncount_check(self, id: UUID) -> None: ...

    async def hold(self, hold: Hold) -> bool:
        """Whether it was granted. Raises `CapReached` if the allowance is spent."""
        ...

    async def claim(self, claims: list[Claim]) -> list[Grant]:
        """A grant for each. It waits for no lock."""
        ...

    async def add_bill(self, bill: Bill) -> None:
        """Count its tokens, whoever owns the conversation, and even if that is gone."""
        ...

    def batch(self) -> AbstractAsyncContextManager[Batch]: ...

    async def find_receipt(self, conversation_id: UUID, learner: str, key: str) -> Receipt | None:
        """What the conversation, if it is this learner's, accepted under the key."""
        ...

    async def beat(self, node: UUID, lease_seconds: float) -> list[Unfinished]:
        """Renew the node's lease. Returns the busy conversations of no other living node."""
        ...

    async def probe(self) -> None:
        """Write new rows and discard them, to learn whether there is room."""
        ...

    async def leave(self, node: UUID) -> None:
        """Give up the node's lease at once."""
        ...
