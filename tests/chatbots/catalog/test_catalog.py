from datetime import UTC, datetime, timedelta

import httpx
import pytest
import trio

from support.learner import eventually, open_learner
from support.server import running_tutor
from support.teacher import SIGNED_IN, sql
from tutorium import ChatbotSettings
from tutorium.chatbots.chatbot import stable_id
from tutorium.core.errors import Forbidden
from tutorium.course import library
from tutorium.course.indexing.embedding import Embedder
from tutorium.db.postgres.pool import Database
from tutorium.http.starting import answer_until
from tutorium.responses.hosting import listen
from tutorium.tutor import address_of

TUTOR = stable_id("tutor")


def catalog_of(site):
    return site.tutor._services.catalog


async def change(site, patch, id=TUTOR):
    return await catalog_of(site).change(catalog_of(site)[id], patch)


async def test_a_teachers_change_lies_over_the_file_until_it_is_reset_or_locked(database_url):
    async with running_tutor(database_url, chatbot={"name": "File"}) as site:
        changed = await change(site, {"name": "Teacher", "limits": {"daily_tokens": 5}})
        assert (changed.name, changed.settings.limits.daily_tokens) == ("Teacher", 5)

    edited = {"name": "Edited", "limits": {"weekly_tokens": 7}}
    async with running_tutor(database_url, chatbot=edited, server={"locked": ["limits"]}) as site:
        settings = catalog_of(site)[TUTOR].settings
        assert (settings.name, settings.limits.weekly_tokens) == ("Teacher", 7)
        assert settings.limits.daily_tokens == ChatbotSettings().limits.daily_tokens
        with pytest.raises(Forbidden, match="locked"):
            await change(site, {"limits": {"daily_tokens": 6}})
        assert (await change(site, {"name": None})).name == "Edited"


async def test_a_change_outlives_a_hosts_next_put_and_reaches_another_node(database_url):
    async with running_tutor(database_url) as one, running_tutor(database_url) as two:
        id = await one.tutor.put_chatbot("put", ChatbotSettings(course="python"))
        await change(one, {"help": "hints", "language": "fi"}, id)
        await one.tutor.put_chatbot("put", ChatbotSettings(course="python", name="Again"))
        await catalog_of(two).sync()
        there = catalog_of(two)[id]
        assert (there.name, there.settings.help) == ("Again", "hints")
        assert there.course.settings.language == "fi"


async def test_a_change_that_no_longer_fits_pauses_rather_than_opens(database_url):
    async with running_tutor(database_url, chatbot={"sign_in": SIGNED_IN["sign_in"]}) as site:
        await change(site, {"access": "signed_in", "name": "Kept"})
    lines = []
    async with running_tutor(database_url, report=lines.append) as site:
        assert catalog_of(site)[TUTOR].paused and catalog_of(site)[TUTOR].name == "Kept"
        assert sum("is paused, because `access`" in line for line in lines) == 1
        assert not (await change(site, {"access": None})).paused


async def test_pauses_by_schedule_and_by_switch(database_url, fake):
    def pause(start, end):
        now = datetime.now(UTC)
        hours = {"start": start, "end": end}
        return {name: (now + timedelta(hours=each)).isoformat() for name, each in hours.items()}

    async with running_tutor(database_url, fake) as site, open_learner(site.url) as learner:
        assert not (await change(site, {"pauses": [pause(-2, -1), pause(1, 2)]})).paused
        await change(site, {"pauses": [pause(-1, 1)]})
        assert (await learner.send("Help")).status_code == 423
        for paused in (True, False):
            assert (await change(site, {"pauses": None, "paused": paused})).paused is paused


async def test_a_dead_nodes_time_without_transcripts_is_ended_by_another(database_url):
    private = "SELECT now() + '1 hour' <@ private FROM tutorium.chatbot_states WHERE key = 'tutor'"
    async with running_tutor(database_url) as site:
        await change(site, {"transcripts": False})
        assert sql(database_url, private) == [(True,)]
        dead = "UPDATE tutorium.chatbot_states SET private_on = ARRAY[gen_random_uuid()]"
        sql(database_url, dead)
        await change(site, {"transcripts": True})
        assert sql(database_url, private) == [(False,)]


async def test_an_idle_node_only_renews_its_lease_and_reads_one_row(database_url, monkeypatch):
    settings = {"course": "python", "transcripts": False, "budget": {"tokens": 1000}}
    tables = {"chatbots": {f"c{number}": settings for number in range(40)}}
    server = {"api_key": "k" * 32, "operator_key": "o" * 32}
    statements, rows = [], Database._rows

    async def noting(self, connection, statement, params):
        statements.append(statement)
        return await rows(self, connection, statement, params)

    monkeypatch.setattr(Database, "_rows", noting)
    async with running_tutor(database_url, tables=tables, server=server) as site:
        purger = catalog_of(site)._purger
        await eventually(lambda: trio.current_time() < purger._due < float("inf"))  # it has purged
        await catalog_of(site).sync()
        statements.clear()
        await trio.sleep(2.5)
        idle = list(statements)
    assert 0 < len(idle) <= 5 and len(set(idle)) <= 2, [each[:80] for each in idle]
    assert all("tutorium.beat" in each or "tutorium.catalog" in each for each in idle)
    assert not any("INSERT" in each or "UPDATE" in each for each in idle)


async def test_a_start_waits_for_vectors_once_however_many_courses(database_url, monkeypatch):
    waits = []

    async def never(self):
        await trio.sleep_forever()

    async def wait(self, deadline, real=library.Library._wait_for_meaning):
        waits.append(len(self._courses))
        await real(self, deadline)

    async with running_tutor(database_url) as site:
        for name in "abc":
            await site.tutor._hosted.put_course(name, {})
            await site.tutor.put_page(name, "p", title="Tides", text="The Moon causes tides.")
    monkeypatch.setattr(Embedder, "load", never)
    monkeypatch.setattr(library, "MEANING_SECONDS", 0)
    monkeypatch.setattr(library.Library, "_wait_for_meaning", wait)
    async with running_tutor(database_url, tables={"search": {"model": "slow"}}) as site:
        assert await catalog_of(site).binder.courses["c"].search("tides", 1)
    assert waits == [4]


async def test_a_starting_server_is_alive_but_not_ready(nursery):
    with listen("127.0.0.1", 0) as listener:
        nursery.start_soon(answer_until, trio.Event(), listener)
        async with httpx.AsyncClient(base_url=address_of(listener), trust_env=False) as client:
            assert (await client.get("/healthz")).status_code == 200
            assert (await client.get("/readyz")).status_code == 503
            assert (await client.post("/api/chatbots/a/conversations/new")).status_code == 503
