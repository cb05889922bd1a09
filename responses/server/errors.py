"""What a handler raises to refuse a request, and what the kit raises at a handler."""

import logging
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from tutorium.responses.failures import report
from tutorium.responses.foreign import foreign_code
from tutorium.responses.wire import Json

logger = logging.getLogger("tutorium.responses.server")

GENERIC_FAILURE = "The server could not finish the response."


def failure_type(code: str) -> str:
    """The `type` of a failed response's error."""
    types = {"rate_limit_exceeded": "rate_limit_error", "invalid_prompt": "invalid_request_error"}
    return types.get(code, "server_error")


class ApiError(Exception):
    """A refusal with any HTTP status. Its message is shown to the caller."""

    def __init__(
        self,
        status: int,
        message: str,
        *,
        code: str | None = None,
        param: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.message = message
        self.type = "server_error" if status >= 500 else "invalid_request_error"
        self.code = code or self.type
        self.param = param
        self.headers = dict(headers or {})

    def payload(self) -> Json:
        return {"type": self.type, "code": self.code, "message": self.message, "param": self.param}


class BadRequest(ApiError):
    def __init__(self, message: str, *, code: str | None = None, param: str | None = None) -> None:
        super().__init__(400, message, code=code, param=param)


class NotFound(ApiError):
    def __init__(self, message: str, *, code: str = "not_found", param: str | None = None) -> None:
        super().__init__(404, message, code=code, param=param)


class ValidationError(BadRequest):
    """Faults by JSON path, such as `{"$.input[0].role": "expected a string"}`."""

    def __init__(self, faults: Mapping[str, str]) -> None:
        self.faults = dict(faults)
        message = "; ".join(f"{path}: {fault}" for path, fault in self.faults.items())
        super().__init__(message, code="invalid_value", param=next(iter(self.faults), None))

    def payload(self) -> Json:
        details = [
            {"type": self.type, "code": self.code, "message": fault, "param": path}
            for path, fault in self.faults.items()
        ]
        return super().payload() | {"details": details}


class ProtocolError(Exception):
    """A handler wrote something that the protocol does not allow at that point."""


class ResponseFailed(ApiError):
    """A failed response's `error`, as an HTTP error."""

    def __init__(self, error: Json) -> None:
        code = error["code"]
        status = 429 if code == "rate_limit_exceeded" else 502
        # OpenAI's clients repeat a request after any 5xx, but this one has run, and may have cost.
        headers = {"x-should-retry": "false"} if status == 502 else {}
        super().__init__(status, error["message"], code=code, headers=headers)
        self.type = failure_type(code)


class StorageFailure(ApiError):
    def __init__(self) -> None:
        super().__init__(500, "The server's storage failed.", code="storage_error")


def too_large(limit: int) -> ApiError:
    return ApiError(413, f"The body is over {limit} bytes.", code="request_too_large")


def unavailable(problem: str) -> ApiError:
    return ApiError(503, problem, code="service_unavailable", headers={"Retry-After": "1"})


@contextmanager
def storage() -> Iterator[None]:
    """Turn whatever a seam raises into one refusal that gives nothing away."""
    try:
        with foreign_code():
            yield
    except ApiError:
        raise
    except Exception as error:
        report("the storage of responses failed", error)
        raise StorageFailure from error


def refusal_for(error: Exception) -> ApiError:
    """What the caller is told of an exception. Any but an `ApiError` is logged, and hidden."""
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ApiError):
        # Its frames hold the request, and would hold it until the garbage collector came.
        error.__context__ = error.__cause__ = None
        return error.with_traceback(None)
    # An exception's own text may quote a key or a caller's words; ours never does.
    what = repr(error) if isinstance(error, ProtocolError) else type(error).__name__
    logger.error("%s at\n%s", what, "".join(traceback.format_tb(error.__traceback__)))
    return ApiError(500, GENERIC_FAILURE)
