"""What providers do wrong, over both protocols."""

import socket
import time
from email.utils import formatdate

import pytest

from support.calling import ask, sse
from support.fake_model import (
    OVERFLOW,
    PROMPT_FILTERED,
    REASONING_REFUSED,
    Call,
    Cut,
    FakeModel,
    Filtered,
    Gate,
    Pause,
    RateLimited,
    Reply,
    Silence,
    Status,
    Text,
    Truncated,
    error,
)
from tutorium.responses.client.decoding import MAX_CHARACTERS, MAX_ITEMS
from tutorium.responses.client.faults import retry_delay
from tutorium.responses.client.model import ModelError
from tutorium.responses.client.sse import MAX_EVENT_BYTES
from tutorium.responses.wire import Usage

AGAIN, DOWN = ("rate_limited", True), ("unavailable", True)
REJECTED, TOO_LONG = ("rejected", False), ("context_overflow", False)
FILTERED, TRUNCATED = ("content_filtered", False), ("output_truncated", False)
REASONING = ("reasoning_refused", False)

FAULTS = {
    "429": (Status(429), AGAIN),
    "429 that mentions the window": (Status(429, error("Reduce the context length.")), AGAIN),
    "no credit": (Status(429, error("Check your plan.", "insufficient_quota")), REJECTED),
    "408": (Status(408), DOWN),
    "409": (Status(409), DOWN),
    "502 page": (Status(502, b"<html>\xff</html>"), DOWN),
    "503 without a body": (Status(503, b""), DOWN),
    "endless error body": (Status(500, b"x" * 200_000, {"content-length": 10**9}), DOWN),
    "told not to retry": (Status(500, headers={"x-should-retry": "false"}), ("unavailable", False)),
    "told to retry": (Status(400, headers={"x-should-retry": "true"}), ("rejected", True)),
    "401": (Status(401), REJECTED),
    "overflow": (OVERFLOW, TOO_LONG),
    "overflow, flat": (Status(400, {"message": "maximum context length is 4096"}), TOO_LONG),
    "overflow, in a list": (Status(400, [error("prompt is too long: 9 tokens")]), TOO_LONG),
    "413": (Status(413, b"Too large"), TOO_LONG),
    "prompt filtered": (PROMPT_FILTERED, FILTERED),
    "foreign reasoning": (REASONING_REFUSED, REASONING),
    "include": (Status(400, error("Not supported with this model.", param="include")), REASONING),
    "unstored reasoning": (Status(404, error("Item with id 'rs_1' not found.")), REASONING),
    "llama.cpp reasoning": (Status(400, error("item['content'] is not an array", 400)), REASONING),
    "hang-up before headers": (Cut(), DOWN),
    "dropped": (Reply(Text("Half", Cut())), DOWN),
    "ended early": (Reply("Whole item", Cut(clean=True)), DOWN),
    "only [DONE]": (Reply(Text("Half", b"data: [DONE]\n\n")), DOWN),
    "cut inside an event": (Reply(b'data: {"type": "resp', Cut(clean=True)), DOWN),
    "garbled": (Reply(Text("a", b'data: {"delta": oops}\n\n', "b")), DOWN),
    "too deep": (Reply(b'data: {"a":' + b"[" * 50_000 + b"\n\n"), DOWN),
    "empty 200": (sse(), DOWN),
    "limit in a 200": (Reply(RateLimited(late=False)), AGAIN),
    "limit after a blank failure": (Reply("Half", RateLimited()), AGAIN),
    "flat error": (sse({"type": "error", "code": "rate_limit_exceeded", "message": "x"}), AGAIN),
    "nested error": (sse({"type": "error", "error": {"type": "server_error"}}), DOWN),
    "blank error": (sse({"type": "error"}), DOWN),
    "numbered error": (sse({"error": {"code": 429, "message": "Busy"}}), AGAIN),
    "invalid in a stream": (sse(error("Bad schema.")), REJECTED),
    "overflow in a stream": (sse(OVERFLOW.body), TOO_LONG),
    "error as a 200": (Status(200, OVERFLOW.body), TOO_LONG),
    "a web page": (Status(200, b"<html>Sign in</html>"), REJECTED),
    "other JSON": (Status(200, {"status": "ok"}), REJECTED),
    "filtered": (Reply("Sorry", Filtered()), FILTERED),
    "truncated": (Reply(Call("f", '{"a'), Truncated()), TRUNCATED),
    "truncated in silence": (Reply("Half", Truncated(silent=True)), TRUNCATED),
    "endless items": (Reply(*[Call("f")] * (MAX_ITEMS + 1)), TRUNCATED),
    "endless text": (Reply(Text(*["x" * (MAX_CHARACTERS // 4)] * 5, Silence())), TRUNCATED),
}


@pytest.mark.parametrize("name", FAULTS)
async def test_fault(fake, api, name):
    reply, expected = FAULTS[name]
    fake.script(reply)
    failure = (await ask(fake.url, api=api)).error
    assert (failure.fault, failure.retryable) == expected
    assert (len(fake.requests), fake.refused) == (1, [])
    assert len(str(failure)) <= 500


async def test_an_endless_event_is_refused(fake):
    fake.script(Reply(b"data: " + b"x" * MAX_EVENT_BYTES, Silence()))
    assert "larger than" in str((await ask(fake.url)).error)


async def test_a_missing_route_keeps_its_status(api):
    with FakeModel(apis=()) as fake:
        failure = (await ask(fake.url, api=api)).error
    assert (failure.fault, failure.status) == ("rejected", 404)


async def test_nobody_listens():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        failure = (await ask(f"http://{address}")).error
    assert (failure.fault, failure.retryable) == DOWN
    assert address in str(failure)
    assert "refused" in str(failure)


@pytest.mark.parametrize("reply", [Gate(), Reply(Silence()), Reply(Text("Half", Silence()))])
async def test_silence_times_out(fake, api, reply):
    fake.script(reply)
    failure = (await ask(fake.url, api=api, read_timeout=0.1)).error
    assert (failure.fault, failure.retryable) == DOWN
    assert "0.1 s" in str(failure)


async def test_keep_alives_and_unknown_events_are_skipped(fake, api):
    noise = b': ping\n\ndata: {"type":"keepalive"}\n\ndata:\n\ndata: {"type":"x","delta":"no"}\n\n'
    fake.script(Reply(noise, Text("a", Pause(0.01), noise, "b")))
    outcome = await ask(fake.url, api=api)
    assert (outcome.text, outcome.error) == ("ab", None)


async def test_text_and_usage_before_a_fault_are_passed_on(fake, api):
    fake.script(Reply(Text("Half", Truncated()), usage=(7, 3)))
    outcome = await ask(fake.url, api=api)
    assert (outcome.text, outcome.error.usage) == ("Half", Usage(7, 3))


@pytest.mark.parametrize(
    ("response", "fault"),
    [
        ({"error": None}, "unavailable"),
        ({"error": {"code": "", "message": ""}}, "unavailable"),
        ({"content_filters": [{"blocked": True}]}, "content_filtered"),
        (
            {"error": {"code": "invalid_prompt"}, "error_type": "context_length_exceeded"},
            "context_overflow",
        ),
    ],
)
async def test_failed_responses(fake, response, fault):
    fake.script(sse({"type": "response.failed", "response": response}))
    assert (await ask(fake.url)).error.fault == fault


@pytest.mark.parametrize(
    ("response", "whole"),
    [
        ({"content_filters": [{"blocked": False}]}, True),
        ({"status": "incomplete"}, False),
        ({"usage": {"output_tokens": 99}}, True),
        ({"usage": {"output_tokens": 100}}, False),
        (
            {"usage": {"output_tokens": 150, "output_tokens_details": {"reasoning_tokens": 90}}},
            True,
        ),
        ({"usage": {"input_tokens": 4090, "output_tokens": 6}}, False),
        ({"usage": {"input_tokens": 2042, "output_tokens": 6}}, True),
    ],
)
async def test_completed_is_not_taken_on_trust(fake, response, whole):
    fake.window = 4096
    fake.script(sse({"type": "response.completed", "response": response}))
    failure = (await ask(fake.url)).error
    assert failure is None if whole else failure.fault == "output_truncated"


async def test_a_server_that_tells_no_window_needs_it_given(fake):
    fake.default = Reply("Fine.", usage=(4090, 6))
    assert (await ask(fake.url)).result.usage == Usage(4090, 6)
    assert (await ask(fake.url, context_tokens=4096)).error.fault == "output_truncated"


@pytest.mark.parametrize(
    ("reply", "seconds"),
    [
        (Status(429, headers={"retry-after": "1.5"}), 1.5),
        (Status(429, headers={"retry-after": "9", "retry-after-ms": "250"}), 0.25),
        (Status(503, headers={"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}), 0),
        (Status(429, error("Please try again in 850ms.")), 0.85),
        (Status(429, error("Please try again in 1m4.5s.")), 64.5),
        (Status(429, [error("Quota exceeded, limit: 10\nPlease retry in 34.3148530s.")]), 34.315),
        (Status(429, [{"error": {"message": "Exhausted.", "details": [{"retryDelay": "9s"}]}}]), 9),
        (Reply(RateLimited(), headers={"retry-after": "7"}), 7),
        (Status(429, headers={"retry-after": "nan"}), None),
        (Status(429, headers={"retry-after": "-1"}), None),
        (Status(429, headers={"retry-after": "soon"}), None),
    ],
)
async def test_retry_after(fake, api, reply, seconds):
    fake.script(reply)
    assert (await ask(fake.url, api=api)).error.retry_after == seconds


async def test_retry_after_as_a_date(fake):
    fake.script(Status(429, headers={"retry-after": formatdate(time.time() + 100, usegmt=True)}))
    assert 60 < (await ask(fake.url)).error.retry_after <= 100


def test_retry_delay():
    def delay(attempt=0, jitter=0, retryable=True, **hints):
        return retry_delay(
            ModelError("unavailable", "", retryable=retryable, **hints), attempt, jitter
        )

    assert [delay(attempt) for attempt in range(3)] == [0.5, 1, None]
    assert delay(1, jitter=1) == 0.75
    assert delay(jitter=1, retry_after=120) == 120
    assert delay(retry_after=121) is None
    assert delay(retryable=False, retry_after=1) is None
