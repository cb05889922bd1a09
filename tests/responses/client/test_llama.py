"""Against a real llama-server. Opt-in."""

import json

import pytest

from support.calling import ask
from support.llama import llama_server, needs_llama
from tutorium.responses.wire import function_call, function_call_output, message, text_of

pytestmark = [needs_llama, pytest.mark.timeout(900)]

QUESTION = message("user", "What is the capital of France?")
ESSAY = message("user", "Write a long story about a dragon.")


@pytest.fixture(scope="module")
def url():
    with llama_server(context=256) as url:
        yield url


def request(*items, limit=60):
    fixed = {"model": "smollm2", "stream": True, "store": False, "temperature": 0}
    return fixed | {"max_output_tokens": limit, "input": list(items)}


async def test_an_answer_after_a_tool_round(url, api):
    history = (
        message("developer", "Answer in one short sentence."),
        message("user", "Hello"),
        function_call("c", "f", "{}"),
        function_call_output("c", "Nothing."),
        message("assistant", "Hello."),
    )
    outcome = await ask(url, request(*history, QUESTION), api=api)
    assert "Paris" in outcome.text
    assert text_of(outcome.items[0]) == outcome.text
    assert outcome.result.usage.output_tokens > 0


async def test_a_format_is_kept_to(url, api):
    city = {"type": "string", "maxLength": 10}
    schema = {"type": "object", "properties": {"city": city}, "required": ["city"]}
    form = {"type": "json_schema", "name": "n", "schema": schema | {"additionalProperties": False}}
    outcome = await ask(url, request(ESSAY) | {"text": {"format": form}}, api=api)
    assert len(json.loads(outcome.text)["city"]) <= 10


async def test_the_token_limit(url, api):
    assert (await ask(url, request(ESSAY, limit=5), api=api)).error.fault == "output_truncated"


async def test_the_window_fills(url, api):
    padded = message("user", "word " * 205 + "\n" + text_of(ESSAY))
    outcome = await ask(url, request(padded, limit=200), api=api)
    assert outcome.error.fault == "output_truncated"
    assert outcome.error.usage.output_tokens < 200


async def test_overflow(url, api):
    outcome = await ask(url, request(message("user", "word " * 300)), api=api)
    assert outcome.error.fault == "context_overflow"


async def test_encrypted_reasoning_is_refused(url):
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "blob"}
    outcome = await ask(url, request(QUESTION, thought, message("assistant", "Paris."), QUESTION))
    assert outcome.error.fault == "reasoning_refused"
