"""An attempt is one request to a model. What it cost, and what to try if it failed. Pure."""

from dataclasses import dataclass, replace

import msgspec

from tutorium.chatbots.attachments.limits import MAX_COUNT
from tutorium.core.records import Spend
from tutorium.responses.client.faults import retry_delay
from tutorium.responses.client.model import ModelError
from tutorium.responses.wire import Usage

WORTH_WAITING_SECONDS = 2  # for the first model, once, when there is a fallback
_WORTH_CUTTING_TOKENS = 500
_MOST_TOKENS = 10**9  # a provider's count is clamped to what the database can hold
_CODES = {
    "unavailable": "model_unavailable",
    "rejected": "model_rejected",
    "reasoning_refused": "model_rejected",
    "pictures_refused": "model_rejected",
}


@dataclass(frozen=True)
class Approach:
    """How the next attempt is made. The first two fields last for the rest of the turn."""

    on_fallback: bool = False
    reasoning: bool = True  # whether encrypted reasoning is sent and asked for
    room: int | None = None  # tokens for the history, once the model has said that it overflowed
    retries: int = 0  # times that this round has waited for this model
    most_pictures: int = MAX_COUNT

    def for_next_round(self) -> "Approach":
        return Approach(self.on_fallback, self.reasoning)


@dataclass(frozen=True)
class Circumstances:
    can_retract: bool  # False once text has gone to a reader that takes no `Reset`
    has_fallback: bool
    seconds_left: float
    history_tokens: int
    output_limit: int
    jitter: float  # from 0 to 1


@dataclass(frozen=True)
class Retry:
    approach: Approach
    delay: float = 0
    forget_reasoning: bool = False  # the stored reasoning is what the model refused


def after_failure(approach: Approach, error: ModelError, now: Circumstances) -> Retry | None:
    """The next attempt, or None to give up."""
    if not now.can_retract:
        return None
    if error.fault == "reasoning_refused" and approach.reasoning:
        return Retry(replace(approach, reasoning=False), forget_reasoning=not approach.on_fallback)
    if error.fault == "pictures_refused" and error.most_pictures < approach.most_pictures:
        return Retry(replace(approach, most_pictures=error.most_pictures))
    if approach.room is None and _overflowed(error, now):
        return Retry(replace(approach, room=now.history_tokens // 2))
    delay = retry_delay(error, approach.retries, now.jitter)
    if delay is not None and delay >= now.seconds_left:
        delay = None
    down = error.fault in ("unavailable", "rate_limited", "rejected")
    worth_a_wait = delay is not None and approach.retries == 0 and delay <= WORTH_WAITING_SECONDS
    if down and now.has_fallback and not approach.on_fallback and not worth_a_wait:
        return Retry(replace(approach, on_fallback=True, retries=0, most_pictures=MAX_COUNT))
    if delay is None:
        return None
    return Retry(replace(approach, retries=approach.retries + 1), delay)


def _overflowed(error: ModelError, now: Circumstances) -> bool:
    # An answer cut far short of its own limit ran into the end of a small server's window.
    usage = error.usage
    return error.fault == "context_overflow" or (
        error.fault == "output_truncated"
        and usage is not None
        and 0 < usage.output_tokens < min(now.output_limit, usage.input_tokens) // 2
        and now.history_tokens > _WORTH_CUTTING_TOKENS
    )


def error_code(error: ModelError) -> str:
    """What the turn ends with, if this was its last attempt."""
    return _CODES.get(error.fault, error.fault)


def spend_of(guess: Spend, usage: Usage | None, estimated_output: int | None) -> Spend | None:
    """As reported, or else by estimate. No estimate means that the model never began."""
    if usage is not None and usage.input_tokens + usage.output_tokens > 0:
        counts = (min(max(count, 0), _MOST_TOKENS) for count in msgspec.structs.astuple(usage))
        read, written, cached, thought, stored = counts
        cached, thought = min(cached, read), min(thought, written)
        return Spend(
            guess.turn_id, read, written, cached, False, thought, min(stored, read - cached)
        )
    if estimated_output is None:
        return None
    return msgspec.structs.replace(guess, output_tokens=estimated_output, estimated=True)
