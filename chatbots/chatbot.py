"""A chatbot: its settings, joined to the course, models and tools that they name."""

import math
import re
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import UTC, datetime
from uuid import UUID, uuid5

import trio
from msgspec.structs import replace

from tutorium.chatbots.models.picture_limit import PictureLimit
from tutorium.chatbots.settings import (
    DEFAULT_BUDGET,
    BudgetSettings,
    ChatbotSettings,
    ModelSettings,
)
from tutorium.chatbots.tools.kinds import Tool
from tutorium.chatbots.validation import Mistake
from tutorium.core.errors import Paused
from tutorium.core.languages import phrase
from tutorium.course.material import Course
from tutorium.responses.client.model import (
    Completed,
    Model,
    ModelError,
    ModelEvent,
    TextDelta,
    TextRetracted,
)
from tutorium.responses.wire import Json, has_format

NOT_READY = phrase("The tutor is not ready yet. Your teacher is still preparing it.")

_NAMESPACE = UUID("6b1f6c0e-52a7-4d0b-9c57-3f0a8e6d21b4")
# Strict clients refuse a UUID without its version and variant bits.
_RFC_UUID = re.compile(
    r"(?i)[0-9a-f]{8}-[0-9a-f]{4}-[1-8][0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"
)


def stable_id(name: str) -> UUID:
    """A name's UUID, the same on every node. A name that is a UUID stands for itself."""
    return UUID(name) if _RFC_UUID.fullmatch(name) else uuid5(_NAMESPACE, name)


def trial_id_of(chatbot_id: UUID) -> UUID:
    return uuid5(chatbot_id, "trial")


@dataclass
class MarkingTest:
    """How a model did with work whose marks are known: see actors/work_check.py."""

    failure: str | None = None
    holds_until: float = -math.inf
    lock: trio.Lock = field(default_factory=trio.Lock)


class BoundModel:
    """A model with its parameters. Calls past its cap wait, and go ahead in order."""

    def __init__(self, client: Model, settings: ModelSettings) -> None:
        self.configured = settings
        self.settings = settings  # the same, within the window that its server turns out to have
        self.takes_tools = True  # until it has refused them
        self.has_answered = False  # in prose, which shows how it thinks and what it can read
        self.is_plain: bool | None = None  # whether its last such answer was fit to stream
        self.picture_limit = PictureLimit(settings)
        self.marking_test = MarkingTest()
        self._client = client
        cap = settings.max_concurrent
        self._slots = trio.Semaphore(cap) if cap else nullcontext()

    async def stream(
        self, request: Json, on_event: Callable[[ModelEvent], None], *, retractable: bool = True
    ) -> Completed:
        """A model's first answer may turn out to be thoughts, or to answer a cut prompt. Unless
        its text is `retractable`, that answer is passed on only when it is whole."""
        held: list[ModelEvent] = []
        holds, has_text = not (retractable or self.has_answered), False

        def hear(event: ModelEvent) -> None:
            nonlocal has_text
            has_text |= isinstance(event, TextDelta)
            if not (holds and has_text):
                on_event(event)
            elif isinstance(event, TextRetracted):
                held[:] = [
                    e for e in held if not (isinstance(e, TextDelta) and e.slot == event.slot)
                ]
            else:
                held.append(event)

        try:
            completed = await self._ask(request, hear)
        except ModelError as error:
            if error.fault == "output_truncated":  # a part of an answer is still given
                for event in held:
                    on_event(event)
            raise
        if has_text and not has_format(request):
            self.has_answered = True
            self.is_plain = not completed.mid_thought and completed.window is None
        for event in held:
            on_event(event)
        return completed

    async def _ask(self, request: Json, on_event: Callable[[ModelEvent], None]) -> Completed:
        async with self._slots:
            try:
                completed = await self._client.stream(request, on_event)
            except ModelError as error:
                self.takes_tools &= error.fault != "tools_refused"
                if error.fault == "pictures_refused":
                    self.picture_limit.refused(error.most_pictures)
                self._fit(error.window)
                raise
        self._fit(completed.window)
        return completed

    def _fit(self, window: int | None) -> None:
        if window is not None:
            window = min(window, self.configured.context_tokens or window)
            output = self.configured.max_output_tokens
            output = output and min(output, window // 2)
            self.settings = replace(
                self.configured, context_tokens=window, max_output_tokens=output
            )


@dataclass(frozen=True)
class Chatbot:
    key: str
    settings: ChatbotSettings
    course: Course | None = None
    model: BoundModel | None = None  # None is quote mode
    fallback: BoundModel | None = None
    tools: Mapping[str, Tool] = field(default_factory=dict)  # enabled or not
    suggester: BoundModel | None = None
    mistake: Mistake | None = None  # why it is not served as its settings ask
    trial_of: "Chatbot | None" = None  # the original, if this is the copy that teachers try out
    unreadable: tuple[str, ...] = ()  # its secrets and models that this node cannot decrypt
    id: UUID = field(init=False)
    trial_id: UUID = field(init=False)
    budget: BudgetSettings | None = field(init=False)  # the one in force

    def __post_init__(self) -> None:
        object.__setattr__(self, "id", stable_id(self.key))
        object.__setattr__(self, "trial_id", trial_id_of(self.id))
        budget = self.settings.budget
        models = (self.model, self.fallback, self.suggester)
        if budget is None and any(each and each.settings.is_paid for each in models):
            budget = DEFAULT_BUDGET
        object.__setattr__(self, "budget", None if budget == "unlimited" else budget)

    @property
    def name(self) -> str:
        return self.settings.name or (f"{self.course.name} tutor" if self.course else "Tutor")

    @property
    def paused_until(self) -> datetime | None:
        """When the scheduled pause that it is in ends, with any that follow without a gap."""
        now = until = datetime.now(UTC)
        for pause in sorted(self.settings.pauses, key=lambda each: each.start):
            if pause.start <= until < pause.end:
                until = pause.end
        return until if until > now else None

    @property
    def paused(self) -> bool:
        """By its switch or its schedule, or because its term has not begun or is over."""
        settings = self.settings
        return settings.paused or settings.stage != "open" or self.paused_until is not None

    def answers_to(self, name: str) -> bool:
        """Whether that is its id or key, or that of a chatbot which it was copied from."""
        return stable_id(name) in map(stable_id, (self.key, *self.settings.copied_from))

    def check_published(self) -> None:
        if self.settings.stage == "preparing":
            raise Paused(NOT_READY)

    @property
    def resumes_at(self) -> datetime | None:
        """When it takes questions again, if it is paused only by its schedule."""
        return None if self.settings.paused or self.settings.stage != "open" else self.paused_until

    def check_open(self) -> None:
        self.check_published()
        if self.settings.stage == "closed":
            raise Paused("This course has ended.")
        if end := self.resumes_at:
            until = f"{end.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
            raise Paused(f"Your teacher has paused this tutor until {until}.")
        if self.paused:
            raise Paused("Your teacher has paused this tutor for now.")
