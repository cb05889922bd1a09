"""Bad input, history, and who may see what."""

import json

import pytest

from support.responses_api import connect, serving
from tutorium.responses import ApiError, ValidationError, text_of
from tutorium.responses.server.request import read_creation

UNKNOWN = "caresp_" + "0" * 50


async def recall(context, stream):
    if context.text == "poison":
        await stream.start()
        raise RuntimeError
    await stream.text("+".join(text_of(item) for item in context.history + context.input) + ".")


def said(response):
    return text_of(response["output"][0])


async def test_bad_bodies_are_refused_with_their_cause():
    cases = [
        (b"{", "not valid JSON"),
        (b"", "not valid JSON"),
        (b'{"input": "\xff"}', "not valid JSON"),
        (b'{"top_p": NaN}', "NaN"),
        (b"[]", "Expected an object"),
        (b'{"x":' + b"[" * 64 + b"]" * 64 + b"}", "nested"),
        (b"[" * 5000, "nested"),
        ({"background": True, "store": False}, "must be stored"),
        ({"stream_options": {}}, "needs stream"),
        ({"metadata": {str(n): "" for n in range(17)}}, "$.metadata"),
        ({"metadata": {"k" * 65: ""}}, "$.metadata"),
        ({"metadata": {"k": "v" * 513}}, "$.metadata"),
        ({"input": [1]}, "$.input[0]"),
        ({"input": [{"type": []}]}, "$.input[0].type"),
        ({"input": [{"role": "user", "content": [{"type": "input_text"}]}]}, "content[0].text"),
        ({"input": [{"type": "function_call_output", "output": ""}]}, "$.input[0].call_id"),
        ({"tools": [{"type": "function"}]}, "$.tools[0].name"),
        ({"conversation": {}}, "$.conversation.id"),
        ({"previous_response_id": "resp_" + "0" * 50}, "not the id"),
        ({"previous_response_id": UNKNOWN}, "no response"),
    ]
    async with serving(recall) as api:
        for body, cause in cases:
            content = body if isinstance(body, bytes) else json.dumps(body)
            reply = await api.http.post("/responses", content=content)
            error = reply.json()["error"]
            assert (reply.status_code, error["type"]) == (400, "invalid_request_error"), body
            assert cause in error["message"]
            assert reply.headers["x-platform-error-source"] == "user"
        details = (await api.post(stream="yes", top_p=2)).json()["error"]["details"]
        assert {(fault["code"], fault["param"]) for fault in details} == {
            ("invalid_value", "$.stream"),
            ("invalid_value", "$.top_p"),
        }
        for path in (
            "?stream=maybe",
            "?stream=true&starting_after=x",
            "/input_items?limit=101",
            "x",
        ):
            assert (await api.http.get(f"/responses/{UNKNOWN}{path}")).status_code == 400
        assert (await api.http.get("/nowhere")).json()["error"]["type"] == "invalid_request_error"


def test_every_fault_is_named_by_its_path():
    parts = [{"type": "input_txt", "text": "a"}, {"type": "input_image", "detail": "most"}]
    body = {
        "reasoning": {"effort": 7},
        "input": [{"role": "user", "content": parts}, {"type": "mcp_approval_response"}],
        "tools": [{"type": "mcp"}, {"type": "namespace", "name": "n", "tools": [{}]}],
        "tool_choice": {"type": "allowed_tools", "tools": [{"type": "function"}]},
        "text": {"format": {"type": "json_schema", "name": "n"}, "verbosity": "loud"},
    }
    with pytest.raises(ValidationError) as raised:
        read_creation(body, "")
    paths = """reasoning.effort input[0].content[0].type input[0].content[1].detail
        input[1].approval_request_id input[1].approve tools[0].server_label tools[1].tools[0].type
        tool_choice.tools[0].name text.format.schema text.verbosity"""
    assert raised.value.faults.keys() == {f"$.{path}" for path in paths.split()}
    with pytest.raises(ValidationError) as raised:
        read_creation({"input": [1] * 10_000}, "")
    assert len(raised.value.faults) == 20


def test_what_others_may_add_passes():
    said = {"role": "user", "content": [{"type": "acme:drawing", "strokes": 3}]}
    items = [said, {"type": "acme:note"}, {"type": "shell_call"}]
    body = {"input": items, "tools": [{"type": "acme:search"}], "reasoning": {"acme": 1}}
    assert read_creation(body, "").input[0]["content"] == said["content"]


async def test_models_are_listed():
    async def by_caller(caller):
        return ["a/b", {"id": "c", "name": "C", "aliases": ["d"]}]

    async with serving(recall, {"default_model": "echo"}) as api:
        assert [model.id async for model in api.client.models.list()] == ["echo"]
    async with serving(recall, models=by_caller) as api:
        assert [model.id async for model in api.client.models.list()] == ["a/b", "c"]
        assert (await api.client.models.retrieve("a/b")).object == "model"
        assert (await api.client.models.retrieve("d")).name == "C"
        assert (await api.http.get("/models/e")).json()["error"]["code"] == "model_not_found"


async def test_a_body_over_the_limit_is_refused_with_or_without_its_length():
    async def chunks():
        yield b'{"input": "x"}'
        yield b" " * 2000

    async with serving(recall, {"max_body_bytes": 1000}) as api:
        assert (await api.post(input="x" * 2000)).status_code == 413
        assert (await api.http.post("/responses", content=chunks())).status_code == 413
        assert (await api.post(input="x" * 900)).status_code == 200


async def test_the_context_and_the_headers():
    seen = []

    async def handler(context, stream):
        seen.append(context)
        await stream.text("ok")

    sent = {
        "X-Client-Trace": "t",
        "X-Other": "o",
        "x-agent-foundry-call-id": "c",
        "x-request-id": "r1",
    }
    async with serving(handler, {"default_model": "fallback"}) as api:
        api.http.params = {"api-version": "1"}
        reply = await api.post(sent, input="a\0\ud83d", novel=1, agent_reference={"name": "n"})
    (context,), response = seen, reply.json()
    assert context.headers == {"x-client-trace": "t", "x-agent-foundry-call-id": "c"}
    assert (context.text, context.body["novel"]) == ("a\0\ufffd", 1)
    assert context.query == {"api-version": "1"}
    assert context.raw_body == reply.request.content
    assert context.new_id("web_search_call")[:-32] == f"ws_{response['id'][7:25]}"
    assert (response["id"], response["model"]) == (context.response_id, "fallback")
    item = response["output"][0]
    assert (item["response_id"], item["agent_reference"]) == (response["id"], {"name": "n"})
    assert reply.headers["x-request-id"] == "r1"
    assert reply.headers["x-agent-session-id"] == response["id"][7:25]


async def test_history_follows_the_chain_without_failed_or_deleted_turns():
    async with serving(recall) as api:
        one = await api.create(input="1")
        *_, failed = await api.create(input="poison", previous_response_id=one["id"], stream=True)
        bad = failed["response"]
        two = await api.create(input="2", previous_response_id=bad["id"])
        assert (bad["status"], said(two)) == ("failed", "1+1.+2.")
        assert two["id"][:25] == one["id"][:25]
        resent = await api.create(input=one["output"], previous_response_id=one["id"])
        assert said(resent) == "1+1.."
        three = await api.create(input="3", previous_response_id=two["id"])
        await api.responses.delete(two["id"])
        page = await api.responses.input_items.list(three["id"], order="asc")
        assert [item.content[0].text for item in page.data] == ["1", "1.", "3"]


async def test_conversations_references_and_the_history_limit():
    async with serving(recall, {"history_limit": 3}) as api:
        one = await api.create(input="1", conversation="c")
        await api.create(input="other", conversation="d")
        await api.create(input="unstored", conversation="c", store=False)
        two = await api.create(input="2", conversation={"id": "c"})
        assert (said(two), two["conversation"]) == ("1+1.+2.", {"id": "c"})
        assert two["id"][:25] == one["id"][:25]
        assert said(await api.create(input="3", conversation="c")) == "1.+2+1+1.+2.+3."
        reference = {"type": "item_reference", "id": one["output"][0]["id"]}
        assert said(await api.create(input=[reference])) == "1.."
        assert (await api.post(input=[{"id": "msg_none"}])).status_code == 404


async def test_input_items_page_past_a_hundred():
    async with serving(recall) as api:
        response = await api.create(input=[{"role": "user", "content": str(n)} for n in range(230)])
        list_items = api.responses.input_items.list
        items = [item async for item in list_items(response["id"], limit=100)]
        assert [int(item.content[0].text) for item in items] == list(range(229, -1, -1))
        assert len((await list_items(response["id"], after="unknown")).data) == 20
        between = {"after": items[9].id, "before": items[6].id, "order": "asc"}
        page = (
            await api.http.get(f"/responses/{response['id']}/input_items", params=between)
        ).json()
        assert (page["first_id"], page["last_id"]) == (items[8].id, items[7].id)
        assert not page["has_more"]


async def test_one_caller_sees_nothing_of_anothers():
    async with serving(recall) as api, connect(api.url, key="another") as other:
        events = await api.create(input="mine", conversation="c", background=True, stream=True)
        response = events[-1]["response"]
        path = f"/responses/{response['id']}"
        for method, tail in [
            ("GET", ""),
            ("GET", "?stream=true"),
            ("GET", "/input_items"),
            ("POST", "/cancel"),
            ("DELETE", ""),
        ]:
            assert (await other.http.request(method, path + tail)).status_code == 404
        assert (await other.post(previous_response_id=response["id"])).status_code == 400
        assert (await other.post(input=[{"id": response["output"][0]["id"]}])).status_code == 404
        assert said(await other.create(input="theirs", conversation="c")) == "theirs."
        assert (await api.http.get(path)).json() == response


@pytest.mark.parametrize("proxies", [[], ["192.0.2.0/24"], ["127.0.0.0/8"]])
async def test_identity_headers_count_only_from_a_trusted_proxy(proxies):
    trusted = proxies == ["127.0.0.0/8"]
    ann = {"x-agent-user-id": "ann", "x-agent-response-id": UNKNOWN}
    async with serving(recall, {"trusted_proxies": proxies}) as api:
        response = await api.create(ann)
        assert (response["id"] == UNKNOWN) == trusted
        assert (await api.post(ann)).status_code == (409 if trusted else 200)
        path = f"/responses/{response['id']}"
        assert (await api.http.get(path, headers=ann)).status_code == 200
        as_bob = await api.http.get(path, headers={"x-agent-user-id": "bob"})
        assert as_bob.status_code == (404 if trusted else 200)


async def test_identify_names_or_refuses_the_caller():
    async def identify(request):
        if "X-Name" not in request.headers:
            raise ApiError(401, "Who are you?")
        return request.headers["X-Name"]

    async with serving(recall, identify=identify) as api:
        assert (await api.post()).status_code == 401
        path = f"/responses/{(await api.create({'X-Name': 'ann'}))['id']}"
        assert (await api.http.get(path, headers={"X-Name": "ann"})).status_code == 200
        assert (await api.http.get(path, headers={"X-Name": "bob"})).status_code == 404
