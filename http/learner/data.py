"""Routes by which a learner exports or erases their data."""

from contextlib import suppress
from typing import Annotated, Any, TypeAlias
from uuid import UUID

from quart import Blueprint, Response

from tutorium.actors.commands import Delete
from tutorium.core.errors import Refused
from tutorium.db.erasure import Holding, LearnerData
from tutorium.http.downloads import download
from tutorium.http.operations import Media, operation
from tutorium.http.services import Services

_Data: TypeAlias = Annotated[Response, Media("application/json", "A file to save.", dict[str, Any])]


def data_routes(services: Services) -> Blueprint:
    routes = Blueprint("data", __name__)
    data = LearnerData(services.database)

    @routes.get("/<bot>/my-data")
    @operation("known")
    async def export_data(bot: str) -> _Data:
        """All that is stored of the caller."""
        chatbot = services.chatbot(bot)
        holding = Holding(chatbot.id, (await services.access.require(chatbot)).key)
        return await download("my-tutor-data.json", "application/json", data.export(holding))

    @routes.delete("/<bot>/my-data")
    @operation("known")
    async def erase_data(bot: str) -> None:
        """Erase the caller's data."""
        chatbot = services.chatbot(bot)
        holding = Holding(chatbot.id, (await services.access.require(chatbot)).key)

        async def end(conversation_id: UUID) -> None:
            with suppress(Refused):  # what its actor does not delete is deleted under it
                await services.registry.delete(chatbot, conversation_id, Delete(None))

        await data.erase(holding, services.catalog.calendar.period("week")[0], end)

    return routes
