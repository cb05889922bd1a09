"""A model request that is no answer to a learner. Its reply is JSON, and the budget pays."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import TypeVar

import msgspec
import trio

from tutorium.actors.request import attempts, model_request
from tutorium.chatbots.chatbot import BoundModel, Chatbot
from tutorium.chatbots.spending.budget import Ledger, Reservation
from tutorium.chatbots.tools.schema import strict_schema
from tutorium.core.errors import StorageError
from tutorium.core.records import Principal, Spend
from tutorium.core.telemetry import tolerate
from tutorium.core.text import estimate_tokens
from tutorium.db.store import Bill
from tutorium.responses import wire
from tutorium.responses.client.model import ModelError, ModelEvent, TextDelta, TextRetracted

T = TypeVar("T")

WAITING_SECONDS = 2  # for room in the budget
COUNTING_SECONDS = 2  # the longest that an errand can hold up a shutdown
_THINKING_TOKENS = 3_600


class NoBudget(Exception):
    """The budget is spent, or other work holds the rest of it."""


class UnreadableReply(Exception):
    """The model's reply is not of the shape that was asked for."""


@dataclass(frozen=True)
class JsonRequest:
    model: BoundModel
    prompt: str
    content: str
    reply_tokens: int
    seconds: float
    pictures: Sequence[str] = ()  # as data URLs
    picture_tokens: int = 0

    @property
    def largest(self) -> Spend:
        thinking = _THINKING_TOKENS * model_request.reasons(self.model.settings)
        read = estimate_tokens(self.prompt + self.content) + self.picture_tokens
        return Spend(None, read, self.reply_tokens + thinking)


async def run_errand(
    request: JsonRequest,
    shape: type[T],
    ledger: Ledger,
    chatbot: Chatbot,
    asker: Principal | None,
    bill: Bill,
    store: Callable[[Bill], Awaitable[None]],
) -> T:
    """Raises `NoBudget`, `UnreadableReply`, `ModelError` or `trio.TooSlowError`.

    However it ends, `store` gets `bill` with the cost. Otherwise a caller could spend uncounted by
    hanging up.
    """
    guess, spends = request.largest, list[Spend]()
    with closing(Reservation(ledger)) as reservation:
        try:
            room = False
            with trio.move_on_after(WAITING_SECONDS):
                sizes = 2 * guess.input_tokens, guess.output_tokens
                room = await reservation.reserve(chatbot, asker, *sizes)
            if not room:
                raise NoBudget
            reply = await _call(request, _body(request, shape, bill), spends)
        finally:
            reservation.charge(spends[0] if spends else None)
            with (
                tolerate("an errand's tokens were not stored", StorageError, trio.TooSlowError),
                trio.fail_after(COUNTING_SECONDS, shield=True),
            ):
                await store(msgspec.structs.replace(bill, spends=spends))
    try:
        # A model that is not held to the format puts a code fence around its JSON.
        return msgspec.json.decode(reply.strip().strip("`").removeprefix("json"), type=shape)
    except (msgspec.DecodeError, RecursionError):
        raise UnreadableReply from None  # the cause may quote the reply


def _body(request: JsonRequest, shape: type, bill: Bill) -> wire.Json:
    asked = wire.message("user", request.content, request.pictures)
    items, settings = [wire.message("system", request.prompt), asked], request.model.settings
    body = model_request.build(settings, bill.conversation_id, items, [], reasoning=False)
    body["max_output_tokens"] = request.largest.output_tokens
    body.setdefault("text", {})["format"] = {
        "type": "json_schema",
        "name": shape.__name__,
        "schema": strict_schema(shape),
        "strict": True,
    }
    return body


async def _call(request: JsonRequest, body: wire.Json, spends: list[Spend]) -> str:
    """Adds its cost to `spends`, however it ends."""
    pieces: list[str] = []
    usage: wire.Usage | None = None
    begun = False

    def on_event(event: ModelEvent) -> None:
        nonlocal begun
        begun = True
        if isinstance(event, TextRetracted):
            pieces.clear()
        elif isinstance(event, TextDelta):
            pieces.append(event.text)

    try:
        with trio.fail_after(request.seconds):
            usage = (await request.model.stream(body, on_event)).usage
        begun = True
    except ModelError as error:
        usage = error.usage
        raise
    except trio.Cancelled:
        begun = True  # the request has gone out, and its provider may well bill it
        raise
    finally:
        output = estimate_tokens("".join(pieces)) if begun else None
        if spend := attempts.spend_of(request.largest, usage, output):
            spends.append(spend)
    return "".join(pieces)
