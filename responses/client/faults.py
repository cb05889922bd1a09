"""What a provider's error means, and whether and when to try again. No I/O."""

import math
import re
from collections.abc import Iterable, Mapping
from email.utils import mktime_tz, parsedate_tz
from urllib.parse import quote

from tutorium.responses.client.model import Fault, ModelError

MAX_RETRIES = 2
MAX_RETRY_AFTER = 120.0
MAX_DETAIL = 500

# Providers agree on no codes, so an error's codes and message are searched together.
_OVERFLOW = re.compile(
    r"context[_ ]?(length|size|window)|maximum (prompt|model) length|max_model_len"
    r"|(prompt|input) is too long|input token count.*exceeds|request_too_large"
)
TOO_LARGE_FOR_QUOTA = re.compile(r"request too large")  # a 429 that no wait can cure
_FILTERED = re.compile(
    r"content[_ ]?(filter|policy|management policy)|responsibleaipolicy|flagged as potentially"
)
_REASONING = re.compile(
    r"encrypted[_ ]content|param=include\b|['\"`]include['\"`]|argument supplied: include\b"
    r"|type '?reasoning|'reasoning' item|reasoning item|\brs_\w+"
    r"|(corrupted|invalid) thought.signature|thought.signature is not valid"
    r"|item\['content'\] is not an array"  # llama.cpp wants the reasoning in the clear
)
_NO_PICTURES = re.compile(
    r"(not|n't|that) support (image(?! (format|type|size))|vision|multi-?modal)"
    r"|(image (inputs?|content)|images|image_url|input_image|vision|multi-?modal( \w+)?)['\"`]?"
    r" (is|are) (not|only) (supported|enabled)|not a multi-?modal model|required for image input"
    r"|unknown variant .(image_url|input_image)|content.? must be a string"
)
_TOO_MANY_PICTURES = re.compile(r"too many images|images?(\(s\))? may be provided|image count")
_MOST_PICTURES = re.compile(r"(?:at most|up to|max(?:imum)?(?: allowed)?(?: is| of)?|limit) (\d+)")
_RATE_LIMIT = re.compile(r"rate[_ ]?limit|too[_ ]many[_ ]requests|no_capacity")
_NO_CREDIT = re.compile(r"insufficient_quota|billing_hard_limit")
_INVALID = re.compile(r"invalid_|authentication|permission|not_found")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3_600}
_DURATION = r"(\d{1,9}(?:\.\d+)?) ?(ms|s|m|h)"
_WAIT = re.compile(rf"(?:try again|retry) (?:in|after) ((?:{_DURATION})+)")


def cut_short(detail: str) -> ModelError:
    return ModelError("unavailable", detail, retryable=True)


def provider_error(body: object, status: int | None = None) -> ModelError:
    """Read an error body, or with no `status`, an error event from inside a stream."""
    fields = _error_fields(body)
    message = str(_unquoted(fields.get("message") or fields.get("detail") or "no details given"))
    labels = [
        f"{name}={fields[name]}"
        for name in ("code", "type", "error_type", "param")
        if fields.get(name) not in (None, "", "error")
    ]
    detail = f"{message} ({', '.join(labels)})" if labels else message
    clues = detail[:4000].lower() + " " + " ".join(labels)[:400].lower()

    code = str(fields.get("code"))
    own_status = int(code) if re.fullmatch(r"[45]\d\d", code) else None
    fault = _fault(clues, status or own_status)
    return ModelError(
        fault,
        f"HTTP {status}: {detail}" if status else f"the response failed: {detail}",
        quotes_provider=True,
        retryable=fault in ("rate_limited", "unavailable"),
        retry_after=_wait(clues, fields.get("details")),
        status=status,
        code=_identifier(fields.get("code")),
        param=_identifier(fields.get("param")),
    )


def _wait(clues: str, details: object) -> float | None:
    """The seconds that a message asks for, as in "retry in 1m4.5s", or else Google's details."""
    for detail in details if isinstance(details, list) else ():
        if isinstance(detail, dict) and "retryDelay" in detail:
            clues += f" retry in {detail['retryDelay']}"
    if (wait := _WAIT.search(clues.replace("millisecond", "ms"))) is None:
        return None
    return round(sum(float(n) * _SECONDS[unit] for n, unit in re.findall(_DURATION, wait[1])), 3)


def _identifier(value: object) -> str | None:
    return value if isinstance(value, str) and re.fullmatch(r"[\w.\[\]]{1,64}", value) else None


def _error_fields(body: object) -> dict[str, object]:
    if isinstance(body, list) and body:  # Google's gateways
        body = body[0]
    if not isinstance(body, dict):
        return {"message": body}
    inner = body.get("error")
    return body | (inner if isinstance(inner, dict) else {"message": inner} if inner else {})


def _unquoted(message: object) -> object:
    """Validation errors quote the request, which holds what learners wrote."""
    if isinstance(message, list):
        return [_unquoted(each) if isinstance(each, dict) else each for each in message]
    if isinstance(message, dict):
        return {name: value for name, value in message.items() if name != "input"}
    return re.split(r"['\"]input['\"]:|input_value=", str(message), maxsplit=1)[0]


def _fault(clues: str, status: int | None) -> Fault:
    if status in (401, 402) or _NO_CREDIT.search(clues):
        return "rejected"
    if TOO_LARGE_FOR_QUOTA.search(clues):
        return "context_overflow"
    if status == 429:
        return "rate_limited"
    if status == 413 or _OVERFLOW.search(clues):
        return "context_overflow"
    if _FILTERED.search(clues):
        return "content_filtered"
    if _REASONING.search(clues):
        return "reasoning_refused"
    if status is not None:
        return "unavailable" if status in (408, 409) or status >= 500 else "rejected"
    if _RATE_LIMIT.search(clues):
        return "rate_limited"
    return "rejected" if _INVALID.search(clues) else "unavailable"


def most_pictures(error: ModelError, sent: int) -> int | None:
    """How many pictures the model takes, if it refused the request for the `sent` that it had."""
    text = str(error).lower()
    if not sent or error.fault not in ("rejected", "unavailable"):
        return None
    if _TOO_MANY_PICTURES.search(text):
        stated = _MOST_PICTURES.search(text)
        return min(int(stated[1]) if stated else sent, sent - 1)
    return 0 if _NO_PICTURES.search(text) else None


def redacted(detail: str, secrets: Iterable[str]) -> str:
    """One short printable line, with no secret in it, nor a key that a provider half masked."""
    for secret in filter(None, secrets):
        for form in (secret, quote(secret, safe="")):
            # A short stand-in, such as "x" for a local server, must not eat into words.
            edge = r"\b" if len(form) < 8 else ""
            detail = re.sub(f"{edge}{re.escape(form)}{edge}", "[hidden]", detail)
    words = ["[hidden]" if "***" in word else word for word in detail.split()]
    return "".join(filter(str.isprintable, " ".join(words)[:MAX_DETAIL]))


def apply_headers(error: ModelError, headers: Mapping[str, str], now: float) -> None:
    """Take the provider's advice on retrying. Azure gives it on a 200 that then fails."""
    advice = headers.get("x-should-retry")
    if advice in ("true", "false"):
        error.retryable = advice == "true"
    wait = _number(headers.get("retry-after-ms", ""))
    if wait is not None:
        error.retry_after = wait / 1000
    elif (wait := _number(headers.get("retry-after", ""))) is not None:
        error.retry_after = wait
    elif (date := parsedate_tz(headers.get("retry-after", ""))) and date[0] < 10_000:
        error.retry_after = max(0.0, mktime_tz(date) - now)


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) and number >= 0 else None


def retry_delay(error: ModelError, attempt: int, jitter: float) -> float | None:
    """Seconds to wait after `attempt` (from 0) failed, or None to give up. `jitter` is in 0..1."""
    if not error.retryable or attempt >= MAX_RETRIES:
        return None
    if error.retry_after is not None:
        return error.retry_after if error.retry_after <= MAX_RETRY_AFTER else None
    return 0.5 * 2.0**attempt * (1 - jitter / 4)
