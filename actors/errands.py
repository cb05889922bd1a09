"""A model request that is no answer to a learner. Its reply is JSON, and the budget pays."""

import json
import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import closing, suppress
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
_ENDS_TRIED = 50


class NoBudget(Exception):
    """The budget is spent, or other work holds the rest of it."""


class UnreadableReply(Exception):
    """The model's reply is not of the shape that was asked for."""


ERRAND_FAILURES = NoBudget, UnreadableReply, ModelError, trio.TooSlowError


def failure_in_words(error: Exception) -> str:
    """For a teacher."""
    if isinstance(error, NoBudget):
        return "the budget has no room"
    if isinstance(error, UnreadableReply):
        return "the model's reply could not be read"
    return f"the model failed ({error.fault if isinstance(error, ModelError) else 'too slow'})"


@dataclass(frozen=True)
class JsonRequest:
    model: BoundModel
    prompt: str
    content: str
    reply_tokens: int
    seconds: float
    pictures: Sequence[str] = ()  # as data URLs
    picture_tokens: int = 0
    is_judgement: bool = False  # the same content should then get the same reply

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
    """Raises one of `ERRAND_FAILURES`.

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
    return _decoded(reply, shape)


def _decoded(reply: str, shape: type[T]) -> T:
    """A model that is not held to the format puts words or a code fence around its JSON. Of a
    reply that was cut off in a list of objects, the finished ones are kept."""
    text = reply[max(reply.find("{"), 0) :]
    ends = [each.end() for each in re.finditer("}", text)][::-1][:_ENDS_TRIED]
    for whole in (text, *(text[:end] + "]}" for end in ends)):
        with suppress(ValueError, msgspec.ValidationError, RecursionError):  # which may quote it
            return msgspec.convert(json.JSONDecoder(strict=False).raw_decode(whole)[0], shape)
    raise UnreadableReply


def _body(request: JsonRequest, shape: type, bill: Bill) -> wire.Json:
    asked = wire.message("user", request.content, request.pictures)
    items, settings = [wire.message("system", request.prompt), asked], request.model.settings
    body = model_request.build(settings, bill.conversation_id, items, [], reasoning=False)
    body["max_output_tokens"] = request.largest.output_tokens
    if request.is_judgement and not model_request.reasons(settings):
        body["temperature"] = 0
    body.setdefault("text", {})["format"] = {
        "type": "json_schema",
        "name": shape.__name__,
        "schema": strict_schema(shape, keep=["maxLength"]),  # or a small model may never stop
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
        if error.fault != "output_truncated":
            raise
    except trio.TooSlowError:
        if "}" not in "".join(pieces):  # else a part of the reply may be finished
            raise
    except trio.Cancelled:
        begun = True  # the request has gone out, and its provider may well bill it
        raise
    finally:
        output = estimate_tokens("".join(pieces)) if begun else None
        if spend := attempts.spend_of(request.largest, usage, output):
            spends.append(spend)
    return "".join(pieces)
