"""Failures of storage, and refusals, split by what the caller can do about them.

A refusal has a message fit for the caller, and has written nothing.

The one exception is `Unavailable`, after which a request may have been stored; repeating it
under its idempotency key is safe.
"""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import ClassVar, Self
from uuid import UUID

from tutorium.core.records import Cap, Conversation, Principal


class StorageError(Exception):
    """Storage refused, and asking again will not help. The text names the cause."""

    def __init__(self, *args: object, sqlstate: str | None = None) -> None:
        super().__init__(*args)
        self.sqlstate = sqlstate  # PostgreSQL's code for the cause, if it was the one to refuse


class StorageUnavailable(StorageError):
    """Storage cannot be reached, or cannot write for now, as when its disk is full.

    A write that raised this may or may not have happened.
    """


class Refused(Exception):
    code: ClassVar[str]

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.fields: Mapping[str, str] = {}

    @classmethod
    def at(cls, fields: Mapping[str, str]) -> Self:
        """Given what is wrong with each field of a form, in words that can follow its name."""
        refusal = cls(" ".join(f"`{name}`: {problem}" for name, problem in _stopped(fields)))
        refusal.fields = fields
        return refusal


def _stopped(fields: Mapping[str, str]) -> list[tuple[str, str]]:
    return [(name, text if text.endswith("?") else f"{text}.") for name, text in fields.items()]


class Invalid(Refused):
    code = "validation_error"


class Unauthorized(Refused):
    code = "unauthorized"


class Forbidden(Refused):
    code = "forbidden"


class NotFound(Refused):
    code = "not_found"


class Busy(Refused):
    code = "busy"


class CannotTakeBack(Refused):
    code = "cannot_take_back"


class CannotRefer(Refused):
    code = "cannot_refer"


class AlreadyAnswered(Refused):
    code = "already_answered"


class KeyReused(Refused):
    code = "idempotency_conflict"


class Conflict(Refused):
    code = "conflict"


class Paused(Refused):
    code = "paused"


class QueueFull(Refused):
    code = "queue_full"


class RateLimited(Refused):
    code = "rate_limited"


class QuotaExceeded(Refused):
    code = "quota_exceeded"

    @classmethod
    def of(cls, cap: Cap) -> "QuotaExceeded":
        return cls(
            f"You have used your allowance for the {cap.period}."
            f" It renews on {cap.until:%Y-%m-%d at %H:%M} UTC.",
            retry_after=(cap.until - datetime.now(UTC)).total_seconds(),
        )


class Unavailable(Refused):
    code = "unavailable"


def check_owner(conversation: Conversation, chatbot_id: UUID, principal: Principal | None) -> None:
    """Only the operator comes with no principal."""
    if principal and (conversation.learner, conversation.chatbot_id) != (principal.key, chatbot_id):
        raise Forbidden("This conversation belongs to someone else.")
