"""What is left of a learner's token caps."""

from collections.abc import Sequence

from msgspec import Struct
from quart import Blueprint

from tutorium.core.records import Cap
from tutorium.http.learner.shapes import Time
from tutorium.http.operations import operation
from tutorium.http.services import Services


class Period(Struct):
    limit: int
    used: int
    resets_at: Time


class Allowance(Struct):
    day: Period | None
    week: Period | None


def allowance(caps: Sequence[Cap], used: Sequence[int]) -> Allowance:
    periods = {
        cap.period: Period(cap.tokens, tokens, cap.until)
        for cap, tokens in zip(caps, used, strict=True)
    }
    return Allowance(periods.get("day"), periods.get("week"))


def allowance_routes(services: Services) -> Blueprint:
    routes = Blueprint("allowance", __name__)
    ledger, usage = services.registry.node.ledger, services.usage

    @routes.get("/<bot>/allowance")
    @operation("admitted")
    async def get_allowance(bot: str) -> Allowance:
        """The caller's tokens."""
        chatbot = services.chatbot(bot)
        principal = await services.access.identify(chatbot)
        caps = ledger.caps(chatbot, principal)
        used = [
            await usage.of_learner(chatbot.id, principal.key, cap.since) if principal else 0
            for cap in caps
        ]
        return allowance(caps, used)

    return routes
