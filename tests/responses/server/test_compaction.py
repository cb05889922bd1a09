"""What `/responses/compact` keeps."""

import base64

from support.responses_api import OpenResponses, serving
from tutorium.responses import Usage, text_of
from tutorium.responses.wire import function_call, function_call_output, message


async def describe(context, stream):
    await stream.text(" ".join(text_of(item)[:8] or item["type"] for item in context.input))


async def compact(api, items):
    return await api.http.post("/responses/compact", json={"model": "m", "input": items})


async def test_old_calls_and_the_oldest_turns_go(shared):
    items = [message("system", "Rhyme."), message("user", "a" * 40_000), message("assistant", "A")]
    for name in "bc":
        call = [function_call(name, "f", "{}"), function_call_output(name, "x" * 50_000)]
        items += [message("user", name), {"type": "reasoning", "summary": []}, *call]
        items += [message("assistant", name.upper())]
    async with serving(describe) as api:
        for _ in range(2):  # a second time changes nothing
            compacted = (await compact(api, items)).json()
            OpenResponses(shared).check(compacted, "CompactResource")
            items = compacted["output"]
            kept = text_of((await api.create(input=items))["output"][0])
            assert kept == "Rhyme. The earl b B c reasoning function_call function_call_output C"


async def test_a_compactor_of_ones_own_and_bad_input():
    async def summarise(context, stream):
        await stream.text(f"{len(context.input)} items")
        stream.set(usage=Usage(5, 2))

    async with serving(describe, compactor=summarise) as api:
        compacted = (await compact(api, [message("user", "a")] * 3)).json()
        assert compacted["usage"]["total_tokens"] == 7
        foreign = {"type": "compaction", "encrypted_content": "another server's"}
        response = await api.responses.create(input=[*compacted["output"], foreign])
        assert response.output_text == "3 items compaction"

        for packed in ("@", base64.b64encode(b'[{"role": 7}]').decode()):
            reply = await api.post(input=[foreign | {"encrypted_content": f"packed1:{packed}"}])
            assert reply.json()["error"]["param"] == "$.input[0].encrypted_content"
        reply = await api.http.post("/responses/compact", json={"input": "a"})
        assert (reply.status_code, reply.json()["error"]["param"]) == (400, "$.model")
