import logging
import traceback

import pytest
import trio

from support.calling import ask, attempt
from support.fake_model import FakeModel, Status, error
from tutorium.responses.client import Endpoint, open_model
from tutorium.responses.client.endpoint import auth_headers, request_url
from tutorium.responses.client.model import ModelError

AZURE = "https://n.openai.azure.com"
PROJECT = "https://n.services.ai.azure.com/api/projects/p"
DATED = "?api-version=2025-03-01-preview"
KEY = "sk-0123456789abcdef"
JWT = "eyJhbGciOiJSUzI1NiJ9.e30.c2ln"


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("https://api.openai.com", "https://api.openai.com/v1/responses"),
        (" https://api.openai.com/v1/\n", "https://api.openai.com/v1/responses"),
        ("http://localhost:8080", "http://localhost:8080/responses"),
        ("http://[::1]:8080/v1/responses/", "http://[::1]:8080/v1/responses"),
        ("https://gate.test/a%2Fb/chat/completions#x", "https://gate.test/a%2Fb/responses"),
        (AZURE, f"{AZURE}/openai/v1/responses"),
        (f"{AZURE}/openai/", f"{AZURE}/openai/v1/responses"),
        (f"{AZURE}/openai/v1", f"{AZURE}/openai/v1/responses"),
        (f"{AZURE}?api-version=preview", f"{AZURE}/openai/v1/responses?api-version=preview"),
        (f"{AZURE}/{DATED}", f"{AZURE}/openai/responses{DATED}"),
        (f"{AZURE}/openai/responses{DATED}", f"{AZURE}/openai/responses{DATED}"),
        (PROJECT, f"{PROJECT}/openai/v1/responses"),
        (f"{PROJECT}/openai/v1/responses", f"{PROJECT}/openai/v1/responses"),
        (
            "https://n.cognitiveservices.azure.com/",
            "https://n.cognitiveservices.azure.com/openai/v1/responses",
        ),
    ],
)
def test_url_forms(given, expected):
    assert str(request_url(Endpoint(given))) == expected


def test_chat_url_of_an_azure_deployment():
    url = request_url(Endpoint(f"{AZURE}/openai/deployments/d{DATED}", api="chat"))
    assert str(url) == f"{AZURE}/openai/deployments/d/chat/completions{DATED}"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"url": "localhost:8080"}, "http://"),
        ({"url": KEY}, "http://"),
        ({"url": "http://host:port"}, "malformed"),
        ({"url": "http://host:99999"}, "port"),
        ({"url": f"https://me:{KEY}@host"}, "password"),
        ({"url": AZURE, "key": f"{KEY}\r\nx: y"}, "line break"),
        ({"url": AZURE, "api": "completions"}, "'responses' or 'chat'"),
    ],
)
def test_settings_that_cannot_work(settings, cause):
    with pytest.raises(ValueError, match=cause) as raised:
        Endpoint(**settings)
    assert KEY not in str(raised.value)


@pytest.mark.parametrize(
    ("url", "key", "names"),
    [
        ("https://api.openai.com", KEY, {"authorization"}),
        (AZURE, KEY, {"api-key"}),
        (PROJECT, JWT, {"authorization"}),
        ("https://gate.test/openai/v1", KEY, {"api-key", "authorization"}),
        ("http://localhost", "", set()),
    ],
)
def test_auth_forms(url, key, names):
    endpoint = Endpoint(url, key)
    forms = {"api-key": key, "authorization": f"Bearer {key}"}
    assert auth_headers(endpoint, request_url(endpoint), key) == {n: forms[n] for n in names}


@pytest.mark.parametrize("kind", ["plain", "async", "returns a coroutine"])
async def test_a_callback_is_asked_for_each_request(fake, kind):
    tokens = iter(["first", "second\n"])

    async def fetch():
        await trio.lowlevel.checkpoint()
        return next(tokens)

    key = {"plain": tokens.__next__, "async": fetch, "returns a coroutine": lambda: fetch()}[kind]
    async with open_model(Endpoint(f"{fake.url}{DATED}", key)) as model:
        await attempt(model)
        await attempt(model)
    assert [head["authorization"] for _, head in fake.heads] == ["Bearer first", "Bearer second"]
    assert fake.heads[0][0] == f"/v1/responses{DATED}"
    assert "api-key" not in fake.heads[0][1]


async def test_a_failing_callback_is_retried_and_not_quoted(fake):
    def key():
        raise RuntimeError(KEY)

    failure = (await ask(fake.url, key=key)).error
    assert failure.retryable
    assert "RuntimeError" in str(failure)
    assert KEY not in "".join(traceback.format_exception(failure))


@pytest.mark.parametrize(
    "reply",
    [
        Status(401, error(f"Incorrect key: {KEY}.")),
        Status(401, error("Incorrect key: sk-01*******cdef.")),
        Status(502, f"<p>Incorrect key\r\n\x1b[0m{' x' * 240}{KEY}</p>".encode()),
        Status(200, error(f"Incorrect key: {KEY}")),
        Status(200, b'data: {"error": "Incorrect key: %s"}\n\n' % KEY.encode()),
    ],
)
async def test_the_key_is_in_no_error_or_log(fake, api, reply, caplog):
    caplog.set_level(logging.DEBUG)
    fake.script(reply)
    failure = (await ask(fake.url, key=KEY, api=api)).error
    assert "Incorrect key" in str(failure)
    assert str(failure).isprintable()
    seen = "".join(traceback.format_exception(failure)) + caplog.text + repr(Endpoint(AZURE, KEY))
    assert "sk-0" not in seen


async def test_a_validation_error_does_not_quote_the_learner(fake):
    fake.script(Status(422, {"detail": [{"msg": "Field required", "input": "my question"}]}))
    detail = str((await ask(fake.url)).error)
    assert "Field required" in detail
    assert "my question" not in detail


async def test_a_redirect_is_not_followed(fake):
    with FakeModel() as elsewhere:
        fake.script(Status(307, headers={"location": f"{elsewhere.url}/responses"}))
        failure = (await ask(fake.url, key=KEY)).error
        assert (failure.fault, failure.status, elsewhere.connections) == ("rejected", 307, 0)


async def test_the_callers_exception_is_not_wrapped(fake):
    with pytest.raises(ModelError):
        async with open_model(Endpoint(fake.url)):
            raise ModelError("rejected", "mine")
