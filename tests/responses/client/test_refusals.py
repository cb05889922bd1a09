"""A provider's refusal teaches the client, once, in either protocol."""

import pytest

from support.calling import REQUEST, attempt
from support.fake_model import Call, FakeModel, Reply, Status, error
from support.fake_providers import PROVIDERS, TEXT_ONLY, fireworks
from tutorium.responses.client import Endpoint, open_model
from tutorium.responses.client.decoding import usage_of
from tutorium.responses.wire import Usage, function_call, function_call_output, message

REFUSING_TEXT = [name for name, each in PROVIDERS.items() if each not in (fireworks, *TEXT_ONLY)]
SCHEMA = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}
TOOL = {"type": "function", "name": "f", "parameters": SCHEMA, "strict": True}
HISTORY = [
    message("system", "Rules"),
    message("assistant", "Greeting"),
    message("developer", "Page"),
    message("user", "Unanswered"),
    message("user", "Question"),
    function_call("call_of_ours", "f", "{}"),
    function_call_output("call_of_ours", "Found"),
    message("user", "Follow-up"),
]
EVERYTHING = REQUEST | {
    "input": HISTORY,
    "tools": [TOOL],
    "temperature": 0.5,
    "top_p": 0.9,
    "prompt_cache_key": "c",
    "max_output_tokens": 20_000,
    "text": {"verbosity": "low"},
    "reasoning": {"effort": "minimal", "summary": "auto"},
}


async def answer(model, request):
    outcome = await attempt(model, request)
    if outcome.error and outcome.error.fault == "tools_refused":
        outcome = await attempt(model, request)
    assert outcome.error is None
    return outcome


@pytest.mark.parametrize("provider", REFUSING_TEXT)
async def test_a_refusal_is_met_once_and_said_once(provider, api, caplog):
    with FakeModel(like=provider) as fake:
        async with open_model(Endpoint(fake.url, api=api), tick=0) as model:
            first = await answer(model, EVERYTHING)
            sent, said = len(fake.requests), list(caplog.messages)
            await answer(model, EVERYTHING)
    assert sent > 1 and len(fake.requests) == sent + 1 and fake.refused == []
    assert caplog.messages == said and len(set(said)) == len(first.result.adjustments) > 0
    for word in ("Rules", "Greeting", "Page", "Unanswered", "Question", "Found", "Follow-up"):
        assert word in str(fake.requests[-1])
    assert ("tools" in fake.requests[-1]) == (provider not in ("ollama", "vllm"))


@pytest.mark.parametrize(
    ("provider", "kept"),
    [
        ("claude", {"temperature": 0.5, "prompt_cache_key": "c"}),
        ("openai", {"reasoning": {"effort": "none"}, "text": {"verbosity": "low"}}),
        ("azure", {"max_output_tokens": 5_000}),
        ("mistral_medium", {"reasoning": {"effort": "none", "summary": "auto"}, "tools": [TOOL]}),
    ],
)
async def test_no_more_is_given_up_than_was_refused(provider, kept):
    with FakeModel(like=provider) as fake:
        async with open_model(Endpoint(fake.url), tick=0) as model:
            await answer(model, EVERYTHING)
    assert fake.requests[-1] | kept == fake.requests[-1]


async def test_a_request_too_large_for_any_minute_is_not_retried(api):
    with FakeModel(like="azure") as fake:
        async with open_model(Endpoint(fake.url, api=api)) as model:
            huge = REQUEST | {"input": [message("user", "word " * 9_000)]}
            failure = (await attempt(model, huge)).error
    assert (failure.fault, failure.retryable) == ("context_overflow", False)
    assert failure.code == "rate_limit_exceeded"


@pytest.mark.parametrize(
    "refusal",
    [
        error("Invalid schema for function 'f': 'does not support tools'.", param="tools[0]"),
        error("Unknown trouble with temperature."),
    ],
)
async def test_a_request_that_never_passes_teaches_nothing(fake, api, refusal):
    fake.default = lambda body: Status(400, refusal) if "Odd" in str(body) else "Fine."
    async with open_model(Endpoint(fake.url, api=api), tick=0) as model:
        odd = await attempt(model, EVERYTHING | {"input": [message("user", "Odd")]})
        await answer(model, EVERYTHING)
    assert odd.error.fault == "rejected"
    assert fake.requests[-1].keys() >= {"temperature", "tools"}


async def test_geminis_own_signature_goes_back_with_its_call():
    with FakeModel(like="gemini") as fake:
        fake.script(Reply(Call("f", signature="signed-by-gemini")))
        async with open_model(Endpoint(fake.url), tick=0) as model:
            thought, call = (await answer(model, REQUEST)).items
            items = [*REQUEST["input"], thought, call, function_call_output(call["call_id"], "")]
            await answer(model, REQUEST | {"input": items})
    assert len(fake.requests) == 3 and "signed-by-gemini" in str(fake.requests[-1])


async def test_an_answer_to_a_cut_prompt_is_refused(fake, api, caplog):
    fake.default = Reply("Fine.", usage=(2_050, 2))  # Ollama keeps half of its window
    async with open_model(Endpoint(fake.url, api=api), tick=0) as model:
        await answer(model, REQUEST | {"input": [message("user", "words " * 2_000)]})
        cut = await attempt(model, REQUEST | {"input": [message("user", "words " * 6_000)]})
    assert (cut.error.fault, cut.error.window) == ("context_overflow", 4_096)
    assert caplog.text.count("fitted to 4,096") == 1


@pytest.mark.parametrize(
    ("total", "cached", "expected"),
    [(623, 0, (20, 603, 0, 405)), (218, 0, (20, 198, 0, 0)), (718, 500, (20, 198, 500, 0))],
)
def test_thinking_that_is_only_in_the_total_counts_as_output(total, cached, expected):
    usage = {"prompt_tokens": 20, "completion_tokens": 198, "total_tokens": total}
    usage["prompt_tokens_details"] = {"cached_tokens": cached}
    assert usage_of(usage, "prompt_tokens", "completion_tokens") == Usage(*expected)
