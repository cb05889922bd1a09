"""A request for JSON gets JSON, whatever the server makes of its format."""

import pytest

from support.calling import REQUEST, attempt
from support.fake_model import Status, error
from tutorium.responses.client import Endpoint, open_model

CITY = {"type": "string", "maxLength": 20}
SCHEMA = {"type": "object", "properties": {"city": CITY}, "required": ["city"]}
FOR_JSON = REQUEST | {"text": {"format": {"type": "json_schema", "name": "n", "schema": SCHEMA}}}


async def sent(fake, api, *requests):
    async with open_model(Endpoint(fake.url, api=api), tick=0) as model:
        for request in requests:
            assert (await attempt(model, request)).error is None
    return fake.requests


async def test_bounds_are_left_out_only_where_they_are_refused(fake, api):
    refusal = error("Invalid schema for response_format 'n': 'maxLength' is not permitted.")
    fake.script(Status(400, refusal))
    first, *later = map(str, await sent(fake, api, FOR_JSON, FOR_JSON))
    assert "maxLength" in first
    assert ["maxLength" in each or "json_schema" not in each for each in later] == [False] * 2


async def test_a_refused_format_is_put_in_words(fake, api):
    fake.script(Status(400, error("json_schema is not supported with this model.")))
    _, again, plain = await sent(fake, api, FOR_JSON, REQUEST)
    rule = again.get("instructions") or again["messages"][0]["content"]
    assert rule.startswith("Reply with JSON only") and '"city"' in rule
    assert "json_schema" not in str(again) and "JSON" not in str(plain)


@pytest.mark.parametrize("is_llama_cpp", [True, False])
async def test_llama_cpp_gets_the_format_in_the_form_that_it_reads(fake, is_llama_cpp):
    fake.window = 4_096 * is_llama_cpp
    first, plain = await sent(fake, "responses", FOR_JSON, REQUEST)
    form = {"type": "json_schema", "json_schema": {"name": "n", "schema": SCHEMA}}
    assert first == FOR_JSON | ({"response_format": form} if is_llama_cpp else {})
    assert plain == REQUEST
