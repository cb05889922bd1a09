"""What is stored of a conversation. These travel to and from PostgreSQL as JSON."""

import hashlib
from datetime import datetime
from typing import Any, Literal, TypeAlias
from uuid import UUID

from msgspec import UNSET, Struct, UnsetType

ToolKind: TypeAlias = Literal["function", "client_tool", "azure_ai_search"]
Ending: TypeAlias = Literal["done", "stopped", "error"]


class Principal(Struct, frozen=True):
    """Who is asking. It is stored with each open turn, so keep `attributes` small."""

    id: str
    role: Literal["learner", "assistant", "teacher"] = "learner"
    anonymous: bool = False
    attributes: dict[str, str] = {}
    address_hash: str = ""  # of an anonymous visitor, by which budgets are paced

    @property
    def key(self) -> str:
        """What owns conversations and quotas. No account's key can equal a visitor's."""
        return f"{'anon' if self.anonymous else 'user'}:{self.id}"


def api_user(key_name: str | None, user: str) -> Principal:
    """A learner whom a caller of `/v1` names, and so is anonymous to us. Each named key has names
    of its own. With no `user`, it is the key's holder."""
    name = user if key_name is None else f"api/{key_name}\n{user}"
    digest = user and hashlib.sha256(name.encode()).hexdigest()[:32]
    return Principal(f"api:{digest}", anonymous=True)


class Attachment(Struct, frozen=True):
    """A file that goes with a learner's message, as it is stored."""

    id: UUID
    name: str
    media_type: str  # image/png, image/jpeg or text/plain
    size: int  # in bytes
    tokens: int  # an estimate
    width: int | None = None
    height: int | None = None
    guessed: bool = False  # its text was not valid UTF-8, so some characters may be wrong

    @property
    def is_picture(self) -> bool:
        return self.width is not None


class Text(Struct, frozen=True, tag="text", tag_field="kind"):
    role: Literal["user", "assistant", "developer"]
    text: str
    response_id: str | None = None
    complete: bool = True
    phase: str | None = None
    attachments: tuple[Attachment, ...] | UnsetType = UNSET  # which takes no room in the store


class Call(Struct, frozen=True, tag="call", tag_field="kind"):
    call_id: str
    name: str
    arguments: str
    tool_kind: ToolKind
    response_id: str


class Output(Struct, frozen=True, tag="output", tag_field="kind"):
    call_id: str
    output: str
    tool_kind: ToolKind
    response_id: str
    client_answer: dict[str, Any] | None = None


class Reasoning(Struct, frozen=True, tag="reasoning", tag_field="kind"):
    reasoning_id: str
    response_id: str
    summary: tuple[str, ...] = ()
    encrypted: str | None = None


Body: TypeAlias = Text | Call | Output | Reasoning


class Message(Struct, frozen=True, omit_defaults=True):
    id: UUID
    order_number: int
    turn_id: UUID | None
    body: Body
    tokens: int  # an estimate
    withheld: bool = False  # shown, but no longer sent to the model
    deleted: bool = False  # neither shown nor sent
    # Only the read for display fills these in.
    rating: int | None = None
    created_at: datetime | None = None
    updated_at: datetime | None = None


class TurnOptions(Struct, frozen=True, omit_defaults=True):
    resettable: bool = True  # whether its reader can take back what it has been sent
    interactive: bool = True  # whether its caller can answer the chatbot's own client tools
    capped: bool = True  # by the learner's token allowance
    instructions: str | None = None
    tools: tuple[dict[str, Any], ...] = ()  # function definitions that the caller answers
    language: str = "en"  # of the sentences that the server itself puts into the answer
    text_format: dict[str, Any] | None = None  # as in a Responses request's `text.format`
    parallel_tool_calls: bool = True
    uses_course: bool = True  # false for a chat client's own errand, such as making a title
    page: str | None = None  # the path of the one that the learner is reading
    practice: tuple[UUID, ...] = ()  # the questions that are left, if the turn is a practice run
    # What the first round settled, for the later ones.
    help: Literal["hints", "guided", "full"] | None = None
    passages: str = ""  # as the model read them


class TeacherAnswer(Struct, frozen=True):
    """It enters a history as a turn of its own, with one message and no question."""

    turn_id: UUID
    text: str


class Turn(Struct, frozen=True, omit_defaults=True):
    id: UUID
    state: Literal["queued", "running", "suspended", "ended"]
    # The next four are dropped once they have served, so no copy of a learner's words lingers.
    principal: Principal | None = None
    text: str | None = None
    context: str | None = None
    options: TurnOptions = TurnOptions()
    rank: int = 0  # its place in the queue, lowest first
    first_order: int | None = None
    cancelled: bool = False  # stopped while it was queued
    rounds: int = 0
    failures: int = 0  # times that its owner died
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    searches: int = 0
    citations: int = 0  # the highest number given out
    gap: bool | None = None  # whether it shows a gap in the course; None until that is judged
    ending: Ending | None = None
    error_code: str | None = None
    attachments: tuple[Attachment, ...] = ()  # dropped with `text`
    held: tuple[TeacherAnswer, ...] = ()  # they came during this turn, and follow when it ends
    by_teacher: bool = False
    replaces: UUID | None = None  # the turn that it answers again, while both are stored
    given: dict[int, bytes] = {}  # passages' digests by number, if its answer cites none of them


class Citation(Struct, frozen=True):
    id: UUID
    number: int
    title: str
    content: str
    url: str = ""
    page_id: str | None = None
    heading: str | None = None
    location: str | None = None
    chapter_number: int | None = None
    turn_id: UUID | None = None
    message_id: UUID | None = None
    created_at: datetime | None = None


class Conversation(Struct, frozen=True):
    id: UUID
    chatbot_id: UUID
    learner: str
    created_at: datetime
    updated_at: datetime
    course_id: str | None = None
    title: str | None = None
    owner: UUID | None = None  # the node that runs its turns
    epoch: int = 0
    next_order: int = 1
    window_start: int = 1  # earlier messages no longer fit the model's window


class Spend(Struct, frozen=True):
    turn_id: UUID | None
    input_tokens: int
    output_tokens: int
    cached_tokens: int = 0
    estimated: bool = False
    reasoning_tokens: int = 0  # kept only in the turn's sum
    cache_write_tokens: int = 0  # of the input, as the cached ones are


class Suggestion(Struct, frozen=True):
    id: UUID
    message_id: UUID
    text: str
    created_at: datetime


class Cap(Struct, frozen=True):
    """The most tokens that a learner may spend with a chatbot in a period."""

    period: str
    tokens: int
    since: datetime
    until: datetime
