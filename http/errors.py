"""Which status a refusal has, and every failure of the JSON API as a `Problem`."""

import math

from msgspec import Struct
from quart import Quart, Response, request
from werkzeug.exceptions import HTTPException

from tutorium.actors.cluster.health import store_is_away
from tutorium.core.errors import Refused, StorageUnavailable
from tutorium.core.telemetry import Trouble, log_failure
from tutorium.http.bodies import reply

# By a refusal's code.
_STATUS = {
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "busy": 409,
    "cannot_take_back": 409,
    "cannot_refer": 409,
    "already_answered": 409,
    "idempotency_conflict": 409,
    "conflict": 412,
    "validation_error": 422,
    "paused": 423,
    "queue_full": 429,
    "rate_limited": 429,
    "quota_exceeded": 429,
    "unavailable": 503,
}
_STORE = Trouble("a request could not use the database")


class Problem(Struct, omit_defaults=True):
    type: str
    message_key: str
    message: str
    fields: dict[str, str] = {}  # what is wrong with each field of a form


def as_refusal(error: Refused | StorageUnavailable) -> Refused:
    if isinstance(error, Refused):
        return error
    _STORE.happened(error)
    return store_is_away()


def status_of(refusal: Refused, *, invalid: int = 422) -> int:
    """`invalid` is for protocols, such as LTI and OpenAI's, whose bad requests get 400."""
    return invalid if refusal.code == "validation_error" else _STATUS[refusal.code]


def retry_header(refusal: Refused) -> dict[str, str]:
    if refusal.retry_after is None:
        return {}
    return {"Retry-After": str(max(1, math.ceil(refusal.retry_after)))}


def _problem(status: int, kind: str, message: str, /, **fields: str) -> Response:
    return reply(Problem(kind, kind, message, fields), status)


async def _failed(error: Exception) -> Response:
    if isinstance(error, Refused | StorageUnavailable):
        refusal = as_refusal(error)
        response = _problem(status_of(refusal), refusal.code, str(refusal), **refusal.fields)
        response.headers.update(retry_header(refusal))
        return response
    if isinstance(error, HTTPException) and error.code == 413:
        usual = f"The body is over {request.max_content_length} bytes."
        return _problem(413, "too_large", vars(error).get("description", usual))
    if isinstance(error, HTTPException) and error.code is not None:
        return _problem(error.code, error.name.lower().replace(" ", "_"), error.description or "")
    log_failure("request failed", error, route=request.endpoint)
    return _problem(500, "internal_error", "Something went wrong on the server.")


def handle_errors(app: Quart) -> None:
    app.register_error_handler(Exception, _failed)
