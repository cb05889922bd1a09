"""The three kinds of tool that a host can add."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeAlias, TypeVar
from uuid import UUID, uuid4

from tutorium.chatbots.citations import marker
from tutorium.chatbots.tools.schema import strict_schema
from tutorium.core.records import Citation, Principal
from tutorium.core.text import clean
from tutorium.course.material import Course
from tutorium.db.transaction import Transaction
from tutorium.responses.wire import Json

A = TypeVar("A")
R = TypeVar("R")

TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
MAX_CITED_CHARACTERS = 20_000


class ToolError(Exception):
    """Raise this to tell the model why a call failed. Other exceptions' text is kept from it."""


@dataclass(frozen=True)
class ToolResult:
    """A tool's output, when plain data is not enough."""

    data: object
    instructions: str | None = None  # guidance for the model
    payload: object = None  # a confirmation tool's: sent once to the client, and never stored


@dataclass
class ToolContext:
    principal: Principal
    chatbot: str  # its key
    course_id: str | None
    conversation_id: UUID
    _course: Course | None = field(default=None, repr=False)
    _last_citation: int = field(default=0, repr=False)
    _citations: list[Citation] = field(default_factory=list, repr=False)

    def cite(
        self,
        title: str,
        content: str,
        *,
        url: str | None = None,
        page_id: str | None = None,
        heading: str | None = None,
        location: str | None = None,
        chapter_number: int | None = None,
    ) -> str:
        """From a server tool: store a source, and get the marker by which the model cites it."""
        self._last_citation += 1
        self._citations.append(
            Citation(
                id=uuid4(),
                number=self._last_citation,
                title=clean(title),
                content=clean(content[:MAX_CITED_CHARACTERS]),
                url=clean(url or ""),
                page_id=page_id and clean(page_id),
                heading=heading and clean(heading),
                location=location and clean(location),
                chapter_number=chapter_number,
            )
        )
        return marker(self._last_citation)


@dataclass(frozen=True, kw_only=True)
class _Tool(Generic[A]):
    name: str
    description: str
    arguments: type[A]
    category: str | None = None  # if set, only chatbots that enable it offer the tool
    # Asked with None before the tool is offered, and with the arguments before they take effect.
    allow: Callable[[ToolContext, A | None], Awaitable[bool]] | None = None
    _definition: Json = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not TOOL_NAME.fullmatch(self.name):
            raise ValueError(f"a tool's name is 1 to 64 letters, digits, _ or -: {self.name!r}")
        definition = {
            "type": "function",
            "name": self.name,
            "description": self.description,
            "parameters": strict_schema(self.arguments),
            "strict": True,
        }
        object.__setattr__(self, "_definition", definition)


@dataclass(frozen=True, kw_only=True)
class ServerTool(_Tool[A]):
    """Runs at once. `run` returns text, anything that can be JSON, or a `ToolResult`."""

    run: Callable[[ToolContext, A], Awaitable[object]]
    timeout: float = 30.0


@dataclass(frozen=True, kw_only=True)
class ClientTool(_Tool[A], Generic[A, R]):
    """Suspends the turn until the client answers.

    `accept` turns the answer into the model's output, or raises `ValueError` to refuse it.
    """

    result: type[R]
    accept: Callable[[A, R], object]


@dataclass(frozen=True, kw_only=True)
class ConfirmationTool(_Tool[A]):
    """Suspends the turn until the learner confirms or declines.

    What `apply` does through the transaction commits with the audit row and the output, once.
    """

    title: str
    apply: Callable[[ToolContext, A, Transaction], Awaitable[object]]


Tool: TypeAlias = ServerTool[Any] | ClientTool[Any, Any] | ConfirmationTool[Any]
