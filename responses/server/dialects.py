"""Serving the kit's responses in another protocol, with the same limits and cancellation."""

from collections.abc import Callable
from typing import Protocol, TypeAlias

from tutorium.responses.wire import Json


class Dialect(Protocol):
    """One request in another protocol."""

    body: Json  # the same request as a Responses one, in the foreground

    def frame(self, kind: str, number: int, fields: Json, /) -> bytes:
        """What to stream for an event of the response; often nothing."""
        ...

    def reply(self, response: Json) -> Json:
        """The reply to a request that is not streamed."""
        ...


Translate: TypeAlias = Callable[[Json], Dialect]  # takes a request's body; may raise `ApiError`
