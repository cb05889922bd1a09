"""`/v1` in the whole product."""

import openai
import pytest
import trio

from support.fake_model import Cut, Reply, Text
from support.redis_server import RedisServer
from support.responses_api import connect, read_until
from support.server import METRICS_KEY, running_tutor
from support.teacher import sql
from tutorium import ConfigError, load_config


async def test_without_a_key_there_is_no_v1(database_url):
    async with running_tutor(database_url) as site, connect(f"{site.url}/v1") as api:
        assert (await api.http.get("/models")).status_code == 404
        assert (await api.post(input="Hi")).status_code == 404


async def test_a_client_of_another_api_is_told_which_one_to_speak(database_url):
    async with (
        running_tutor(database_url, server={"api_key": "key"}) as site,
        connect(f"{site.url}/v1") as api,
    ):
        for path, status in (("/embeddings", 404), ("/models", 405)):
            reply = await api.http.post(path, json={})
            assert reply.status_code == status
            assert "POST /v1/responses" in reply.json()["error"]["message"]
        assert (await api.http.get(f"{site.url}/v10")).json()["type"] == "not_found"


async def test_a_named_key_alone_opens_v1_and_a_failure_is_an_error(database_url, fake):
    fake.script(Reply(Text("Half", Cut())))
    server = {"api_keys": {"lms": {"key": "k"}}}
    async with (
        running_tutor(database_url, fake, server=server) as site,
        connect(f"{site.url}/v1", "k") as api,
    ):
        assert (await api.post(input="Hi")).status_code == 502


@pytest.mark.parametrize(("key", "problem"), [("k", "must differ"), ("", "ASCII"), ("ä", "ASCII")])
def test_a_named_key_is_checked(tmp_path, key, problem):
    file = tmp_path / "tutorium.toml"
    file.write_text(f'[server]\napi_key = "k"\napi_keys.lms.key = "{key}"', encoding="utf-8")
    with pytest.raises(ConfigError, match=f"api_keys.lms.key.*{problem}"):
        load_config(file)


async def test_two_nodes_continue_follow_and_cancel_each_others_responses(database_url, fake):
    with RedisServer() as redis:
        settings = {"api_key": "key", "redis_url": redis.url}
        async with (
            running_tutor(database_url, fake, server=settings) as one,
            running_tutor(database_url, fake, server=settings) as two,
            connect(f"{one.url}/v1") as here,
            connect(f"{two.url}/v1") as there,
        ):
            first = await here.responses.create(input="Hi")
            slow = {"input": "Tell me slowly", "previous_response_id": first.id}
            async with await there.responses.create(**slow, background=True, stream=True) as stream:
                response_id = (await anext(stream)).response.id
            async with await here.responses.retrieve(response_id, stream=True) as stream:
                assert (await read_until(stream))[-1].delta == "Well, "
                assert (await here.responses.cancel(response_id)).status == "cancelled"
                assert [event async for event in stream][-1].response.status == "cancelled"
    assert sql(database_url, "SELECT count(*) FROM tutorium.conversations") == [(1,)]


async def test_a_drain_gives_a_response_the_servers_grace_period(database_url, fake):
    settings = {"api_key": "key", "drain_seconds": 0.1}
    stop = trio.Event()
    async with (
        running_tutor(database_url, fake, server=settings, until=stop.wait) as site,
        connect(f"{site.url}/v1") as api,
        await api.responses.create(input="Tell me slowly", stream=True) as stream,
    ):
        await read_until(stream)
        stop.set()
        with trio.fail_after(9), pytest.raises(openai.APIError):  # the kit's own default is 10
            [event async for event in stream]


async def test_a_spent_budget_quotes_to_people_and_refuses_programs(database_url, fake):
    settings = {"chatbot": {"budget": {"tokens": 1}}, "server": {"api_key": "key"}}
    async with (
        running_tutor(database_url, fake, **settings) as site,
        connect(f"{site.url}/v1") as api,
    ):
        await api.responses.create(input="What is a loop?")
        assert "budget is spent" in (await api.responses.create(input="A list?")).output_text
        for asked in (
            {"input": "A list?", "text": {"format": {"type": "json_object"}}},
            {"input": "### Task:\nGenerate a concise title"},
        ):
            reply = await api.post(**asked)
            assert (reply.status_code, reply.json()["error"]["code"]) == (429, "quota_exceeded")
            assert int(reply.headers["Retry-After"]) > 0
    assert len(fake.requests) == 1


async def test_a_failing_store_of_responses_is_counted_and_logged_once(database_url, caplog):
    async with (
        running_tutor(database_url, server={"api_key": "key"}) as site,
        connect(f"{site.url}/v1") as api,
    ):
        sql(database_url, "ALTER TABLE tutorium.responses ADD CHECK (false)")
        for _ in range(2):
            assert (await api.post(input="Hi")).json()["error"]["code"] == "storage_error"
        key = {"Authorization": f"Bearer {METRICS_KEY}"}
        metrics = (await api.http.get(f"{site.url}/metrics", headers=key)).text
    event = "the storage of responses failed"
    assert f'tutorium_failures_total{{cause="23514",event="{event}"}} 2.0' in metrics
    assert [each.fields["cause"] for each in caplog.records if each.msg == event] == ["23514"]
