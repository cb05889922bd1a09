"""What a caller sees of a model, whichever protocol or provider is behind it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol, TypeAlias

from msgspec import Struct

from tutorium.responses.wire import Item, Json, Usage


@dataclass(frozen=True, slots=True)
class Created:
    response_id: str


@dataclass(frozen=True, slots=True)
class ItemAdded:
    """An output item has begun. `slot` names it in later events, with or without an id."""

    slot: int
    item: Item


class TextDelta(Struct, frozen=True, gc=False):  # far quicker to make than a dataclass
    """More of a message's text or refusal. Neighbours from one read come joined."""

    slot: int
    text: str


@dataclass(frozen=True, slots=True)
class TextRetracted:
    """A message's text so far was the model's thinking. Its answer follows."""

    slot: int


@dataclass(frozen=True, slots=True)
class ItemDone:
    slot: int
    item: Item


ModelEvent: TypeAlias = Created | ItemAdded | TextDelta | TextRetracted | ItemDone


@dataclass(frozen=True, slots=True)
class Completed:
    """A whole response. `output` is the final event's own copy of the items, if it had one."""

    usage: Usage | None = None
    output: tuple[Item, ...] = ()
    adjustments: tuple[str, ...] = ()  # how requests to this model are changed, and why
    mid_thought: bool = False  # its text began with thoughts that no tag had opened
    window: int | None = None  # in tokens, if the server is known to cut longer prompts


Fault: TypeAlias = Literal[
    "rate_limited",
    "unavailable",  # unreachable, timed out, a 5xx, or a stream cut short or garbled
    "content_filtered",
    "output_truncated",
    "context_overflow",
    "reasoning_refused",  # the request would pass without reasoning items and `include`
    "tools_refused",  # said once: from then on, the model is sent none
    "pictures_refused",  # the request would pass with `most_pictures` of them
    "rejected",  # any other refusal, such as a wrong key, model or address
]


class ModelError(Exception):
    """A response that is not whole. The text is for operators, and never holds a key."""

    def __init__(
        self,
        fault: Fault,
        detail: str,
        *,
        retryable: bool = False,
        retry_after: float | None = None,
        status: int | None = None,
        usage: Usage | None = None,
        quotes_provider: bool = False,
        code: str | None = None,
        param: str | None = None,
    ) -> None:
        super().__init__(detail)
        self.fault: Fault = fault
        self.retryable = retryable
        self.retry_after = retry_after
        self.status = status
        self.usage = usage
        self.quotes_provider = quotes_provider
        # The provider's names for the error and the field. Neither holds a learner's words.
        self.code, self.param = code, param
        self.most_pictures = 0
        self.window: int | None = None  # in tokens, if the server has cut the prompt to fit it


class Model(Protocol):
    async def stream(self, request: Json, on_event: Callable[[ModelEvent], None]) -> Completed:
        """Make one attempt at a Responses request, calling `on_event` as output arrives.

        Every string passed on is valid Unicode. Raises `ModelError` unless the response is
        whole. Cancellation, or an exception from `on_event`, closes the connection.
        """
        ...
