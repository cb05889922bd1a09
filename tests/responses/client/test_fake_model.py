"""Other tests lean on the fake's refusals, so each is shown to fire."""

import pytest

from support.calling import REQUEST, ask
from support.fake_model import refusal
from tutorium.responses.wire import function_call, function_call_output, message

CALL, OUTPUT = function_call("c", "f", "{}"), function_call_output("c", "done")
THOUGHT = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "blob"}
USER = message("user", "Hi")
CHAT_CALL = {
    "role": "assistant",
    "tool_calls": [{"id": "c", "function": {"name": "f", "arguments": "{}"}}],
}
CHAT_OUTPUT = {"role": "tool", "tool_call_id": "c", "content": "done"}


def tool(**schema):
    parameters = {"type": "object", "additionalProperties": False} | schema
    return {"type": "function", "name": "f", "strict": True, "parameters": parameters}


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"input": [USER, THOUGHT, CALL, OUTPUT], "tools": [tool()]}, None),
        ({"input": [CALL]}, "has 0 tool outputs"),
        ({"input": [CALL, OUTPUT, OUTPUT]}, "has 2 tool outputs"),
        ({"input": [OUTPUT, CALL]}, "No tool call found"),
        ({"input": [CALL, OUTPUT, CALL, OUTPUT]}, "duplicate call id"),
        ({"input": [THOUGHT, USER]}, "following item"),
        ({"input": [THOUGHT | {"encrypted_content": None}, CALL, OUTPUT]}, "not found"),
        ({"input": [{"role": "assistant", "content": "x"}]}, "type of 'item'"),
        ({"tools": [tool(), tool()]}, "duplicate tool name"),
        ({"tools": [tool(properties={"a": {"type": "string"}})]}, "'required'"),
        ({"tools": [tool(properties={"a": {"type": "object"}}, required=["a"])]}, "additional"),
        ({"messages": [USER, CHAT_CALL, CHAT_OUTPUT]}, None),
        ({"messages": [CHAT_CALL, USER, CHAT_OUTPUT]}, "must be followed"),
        ({"messages": [CHAT_OUTPUT]}, "must answer"),
        ({"messages": [USER], "include": []}, "Unknown parameter"),
    ],
)
def test_refusal(fields, reason):
    found = refusal({"model": "m"} | ({} if "messages" in fields else {"input": "Hi"}) | fields)
    assert reason in found if reason else found is None


async def test_a_refused_request_takes_no_reply(fake, api):
    fake.script("Scripted.")
    assert (await ask(fake.url, REQUEST | {"input": [CALL]}, api=api)).error.status == 400
    assert (await ask(fake.url, api=api)).text == "Scripted."
    assert len(fake.refused) == 1
