"""What each course has cost, by month."""

from typing import Literal

from msgspec import Struct
from quart import Blueprint

from tutorium.chatbots.chatbot import trial_id_of
from tutorium.chatbots.spending.shares import price
from tutorium.core.records import Spend
from tutorium.http.downloads import Download, download
from tutorium.http.operations import QueryString, operation
from tutorium.http.services import Services
from tutorium.http.teacher.export import Batches, as_csv


class MonthlyCost(Struct):
    month: str  # in UTC, such as 2031-01
    course: str
    key: str
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    cache_write_tokens: int
    money: float | None  # at the prices that its budget has now, if it has any


class _Format(Struct):
    separator: Literal["comma", "semicolon"] = "comma"


def cost_routes(services: Services) -> Blueprint:
    routes = Blueprint("costs", __name__, url_prefix="/teacher/api")
    usage = services.usage

    async def costs() -> list[MonthlyCost]:
        """Teachers' trials count with their course, and a removed course stays under its key."""
        await services.catalog.sync()
        keys = await usage.known_keys() | {each.id: each.key for each in services.chatbots}
        rows = []
        for month, id, read, written, cached, kept in await usage.by_month(
            {trial_id_of(id): id for id in keys}
        ):
            chatbot, key = services.catalog.get(id), keys.get(id, str(id))
            budget, money = chatbot and chatbot.budget, None
            if budget and budget.money is not None:
                spend = Spend(None, read, written, cached_tokens=cached, cache_write_tokens=kept)
                money = round(price(budget, spend), 4)
            name = chatbot.name if chatbot else f"{key} (removed)"
            rows.append(MonthlyCost(month, name, key, read, written, cached, kept, money))
        return rows

    @routes.get("/costs")
    @operation("administrator")
    async def list_costs() -> list[MonthlyCost]:
        """Tokens and money by course and month, the newest and largest first."""
        return await costs()

    @routes.get("/costs.csv")
    @operation("administrator")
    async def export_costs(query: QueryString[_Format]) -> Download:
        """The same, as a file."""

        async def batches() -> Batches:
            yield await costs()

        lines = as_csv(MonthlyCost, batches(), "," if query.read().separator == "comma" else ";")
        return await download("costs.csv", "text/csv; charset=utf-8", lines)

    return routes
