"""What a teacher can say about a chatbot and its model. docs/configuration.md explains each."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Literal, TypeAlias
from urllib.parse import urlsplit

from msgspec import Meta, Struct
from msgspec.structs import force_setattr

from tutorium.core.email_addresses import email_address
from tutorium.core.hosts import is_private
from tutorium.course.calendar.corrections import Correction
from tutorium.course.settings import Help as Help

Count: TypeAlias = Annotated[int, Meta(ge=0)]
Positive: TypeAlias = Annotated[int, Meta(gt=0)]
Amount: TypeAlias = Annotated[float, Meta(ge=0)]
Seconds: TypeAlias = Annotated[float, Meta(gt=0)]
Period: TypeAlias = Literal["day", "week", "month", "year"]
ModelKind: TypeAlias = Literal["reasoning", "turn_reasoning"]
TermStage: TypeAlias = Literal["preparing", "open", "closed"]
Effort: TypeAlias = Literal["none", "minimal", "low", "medium", "high", "xhigh"]

DEFAULT_PROMPT = """\
You are a patient tutor for a course. Answer the learner's question directly and briefly, in the \
language that they write in. Explain a concept with a small example. If the course does not cover \
something, say so plainly. Never make up facts about the course, or present outside knowledge as \
if it came from the course."""


class SettingsTable(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    def __repr__(self) -> str:
        return f"{type(self).__name__}(...)"  # several hold keys


class ModelSettings(SettingsTable, frozen=True, kw_only=True):
    url: str
    model: str = ""
    key: str | None = None
    api: Literal["responses", "chat"] = "responses"
    kind: ModelKind | None = None
    max_input_tokens: Positive = 24_000
    context_tokens: Positive | None = None  # the whole window of a small local server
    max_output_tokens: Positive | None = None  # more for a model that reasons
    max_concurrent: Positive | None = None
    # None leaves each of these to the provider.
    temperature: Amount | None = None
    top_p: Amount | None = None
    frequency_penalty: float = 0.0
    presence_penalty: float = 0.0
    verbosity: Literal["low", "medium", "high"] | None = None
    reasoning_effort: Effort | None = None
    pictures: bool | None = None  # whether it takes them; None finds out
    paid: bool | None = None  # guessed from the address and the key

    @property
    def is_paid(self) -> bool:
        """Unless `paid` says, a model is free only if it has no key and a private address."""
        if self.paid is not None:
            return self.paid
        return bool(self.key) or not is_private(urlsplit(self.url.strip()).hostname or "")


class AzureSearchSettings(SettingsTable, frozen=True, kw_only=True):
    url: str  # the search service; its key goes nowhere else
    key: str
    connection_id: str
    index: str
    embedding_deployment: str | None = None
    filter: str | None = None
    semantic_reranking: bool = False
    top_k: Annotated[int, Meta(gt=0, le=50)] = 15
    # The index's own names. An empty one means that it has no such field.
    content_field: Annotated[str, Meta(min_length=1)] = "chunk"
    context_field: str = "chunk_context"
    title_field: str = "title"
    url_field: str = "url"
    filepath_field: str = "filepath"
    vector_field: str = "text_vector"
    semantic_configuration: str | None = None  # None is INDEX-semantic-configuration


class LimitSettings(SettingsTable, frozen=True, kw_only=True):
    """For each learner. 0 means no limit."""

    daily_tokens: Count = 400_000
    weekly_tokens: Count = 2_000_000
    messages_per_minute: Count = 60


class BudgetSettings(SettingsTable, frozen=True, kw_only=True):
    """For all learners together. Prices are for a million tokens."""

    period: Period = "month"
    tokens: Count | None = None
    money: Amount | None = None
    input_price: Amount | None = None
    output_price: Amount | None = None
    cached_input_price: Amount | None = None
    cache_write_price: Amount | None = None

    def __post_init__(self) -> None:
        if (self.tokens is None) == (self.money is None):
            raise ValueError("a budget needs either `tokens` or `money`")
        if self.money is not None and None in (self.input_price, self.output_price):
            raise ValueError("a budget in `money` needs `input_price` and `output_price`")


Budget: TypeAlias = BudgetSettings | Literal["unlimited"]
DEFAULT_BUDGET = BudgetSettings(tokens=50_000_000)


class SignInSettings(SettingsTable, frozen=True, kw_only=True):
    """How to verify the JWTs of the course's own site."""

    secret: str | None = None
    jwks_url: str | None = None
    issuer: str | None = None
    audience: str | None = None
    role_claim: str = "role"

    def __post_init__(self) -> None:
        if (self.secret is None) == (self.jwks_url is None):
            raise ValueError("`sign_in` needs either `secret` or `jwks_url`")
        if self.secret is not None and len(self.secret.encode()) < 32:
            raise ValueError("the sign-in `secret` needs at least 32 characters")
        if self.jwks_url is not None and not self.jwks_url.startswith(("https://", "http://")):
            raise ValueError("`jwks_url` must begin with https://")
        # Or any token that a shared identity provider ever issued would let its holder in.
        if self.jwks_url is not None and not (self.issuer and self.audience):
            raise ValueError("`jwks_url` needs `issuer` and `audience` beside it")


class PauseSettings(SettingsTable, frozen=True, kw_only=True):
    """A time in which the chatbot is paused. Without an offset, it is in this machine's zone."""

    start: datetime
    end: datetime

    def __post_init__(self) -> None:
        for name in ("start", "end"):
            moment = getattr(self, name)
            if not 1970 < moment.year < 9999:
                raise ValueError(f"the year of a pause's `{name}` is out of range")
            force_setattr(self, name, moment if moment.tzinfo else moment.astimezone())
        if self.end <= self.start:
            raise ValueError("a pause must end after it starts")


class ChatbotSettings(SettingsTable, frozen=True, kw_only=True):
    name: str | None = None
    course: str | None = None
    default_for_course: bool = False
    model: str | None = None  # the model named "default" if there is one; "quote" for none
    fallback_model: str | None = None
    suggestion_model: str | None = None  # None suggests from the course's headings, at no cost
    prompt: str = DEFAULT_PROMPT
    instructions: Annotated[str, Meta(max_length=20_000)] = ""
    contact: Annotated[str, Meta(max_length=1_000)] = ""
    help: Help = "guided"
    help_by_path: dict[str, Help] = {}  # by pattern; the first that fits a page holds
    initial_message: str = "Hi! Ask me anything about the course."
    initial_suggestions: tuple[str, ...] = ()
    suggestions: bool = True
    tool_categories: tuple[str, ...] = (
        "course_material",
        "course_info",
        "course_catalog",
        "interaction",
    )
    grounding: Literal["first", "auto"] = "first"
    azure_search: AzureSearchSettings | None = None
    attachments: bool = True
    hide_citations: bool = False
    compat: bool = False
    turn_seconds: Seconds = 300.0
    access: Literal["public", "code", "signed_in"] = "public"
    class_code: str | None = None
    sign_in: SignInSettings | None = None
    allowed_origins: tuple[str, ...] = ()
    limits: LimitSettings = LimitSettings()
    budget: Budget | None = None  # None is `DEFAULT_BUDGET` if a model is paid
    transcripts: bool = True
    ask_teacher: bool = True
    notify: Annotated[tuple[str, ...], Meta(max_length=20)] = ()  # who else gets teachers' mail
    retention_days: Annotated[int, Meta(ge=0, le=36_500)] = 365  # 0 keeps conversations for ever
    stage: TermStage = "open"
    copied_from: tuple[str, ...] = ()  # keys of the chatbots whose links in an LMS lead to this one
    paused: bool = False
    pauses: tuple[PauseSettings, ...] = ()
    calendar: Annotated[tuple[Correction, ...], Meta(max_length=500)] = ()
    locked: tuple[str, ...] = ()  # the settings that cannot be changed in the browser

    def __post_init__(self) -> None:
        check_locked(self.locked)
        if not all(map(email_address, self.notify)):
            raise ValueError("`notify` takes email addresses, such as ada@example.edu")
        if (self.access == "code") != bool((self.class_code or "").strip()):
            raise ValueError('`class_code` and `access = "code"` go together')


# What can be changed in the browser, by dotted name. Never list a key, an address that the server
# would call, or a way of signing in.
TEACHER_SETTINGS = (
    "name",
    "initial_message",
    "initial_suggestions",
    "suggestions",
    "instructions",
    "help",
    "contact",
    "language",
    "learner_languages",
    "time_zone",
    "access",
    "class_code",
    "allowed_origins",
    "limits.daily_tokens",
    "limits.weekly_tokens",
    "limits.messages_per_minute",
    "attachments",
    "transcripts",
    "ask_teacher",
    "notify",
    "retention_days",
    "stage",
    "paused",
    "pauses",
    "calendar",
)
ADMINISTRATOR_SETTINGS = ("budget", "model", "fallback_model")
CHANGEABLE = (*TEACHER_SETTINGS, *ADMINISTRATOR_SETTINGS)
# Those that are fields of its course.
COURSE_SETTINGS = frozenset({"language", "learner_languages", "time_zone"})


def is_under(name: str, tables: Iterable[str]) -> bool:
    """Whether a dotted name is one of these, or lies within one."""
    return any(f"{name}.".startswith(f"{table}.") for table in tables)


def check_locked(names: Iterable[str]) -> None:
    for name in names:
        if not any(is_under(each, [name]) for each in CHANGEABLE):
            raise ValueError(f"`locked` takes only these settings: {', '.join(CHANGEABLE)}")
