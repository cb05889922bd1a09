"""What a server makes of a request before it keeps or runs it."""

from werkzeug.datastructures import Headers

from tutorium.responses.wire import Item, Json


class Screening:
    """The kit takes a request as it comes. The tutor overrides this."""

    def body(self, body: Json, headers: Headers) -> Json:
        """A request for a response, not yet checked. On a WebSocket there are no headers."""
        return body

    async def items(self, items: list[Item]) -> list[Item]:
        """Checked items that will be stored. May raise `ApiError`."""
        return items
