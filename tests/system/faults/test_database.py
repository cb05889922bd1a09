"""PostgreSQL goes away, falls silent, fills up, or loses a reply."""

import msgspec
import psycopg
import pytest
import trio

from support.classroom import (
    NO_LIMITS,
    call_id,
    endings,
    is_try_later,
    metrics,
    open_classroom,
    outcome,
    readiness,
    together,
    within,
)
from support.learner import events_of, eventually, kinds, open_learner
from support.postgres import PostgresServer
from support.server import Server, running_tutor
from support.tcp_proxy import TcpProxy
from tutorium import ConfirmationTool
from tutorium.actors.cluster.timers import Timers
from tutorium.core.errors import StorageUnavailable
from tutorium.db.postgres.pool import open_database

CROWD = 40  # several times the pool, so that nobody's refusal may wait for another's


@pytest.fixture(scope="module")
def postgres():
    with PostgresServer("private-password") as server:
        yield server


@pytest.fixture(autouse=True)
def empty(postgres):
    with psycopg.connect(postgres.url) as connection:
        connection.execute("DROP SCHEMA IF EXISTS tutorium CASCADE")


@pytest.fixture
def proxy(postgres):
    with TcpProxy(postgres.port) as proxy:
        proxy.url = postgres.url.replace(f":{postgres.port}/", f":{proxy.port}/")
        yield proxy


async def test_a_restart_and_a_crash_are_ridden_out(postgres, model):
    with together(Server(database_url=postgres.url, model=model, env=NO_LIMITS)) as [server]:
        await ride_out(server.url, model, "restart", postgres.stop, postgres.start)
        await ride_out(server.url, model, "crash", postgres.crash, postgres.start)
        assert server.output().count("the database is back") == 2
        assert postgres.password not in server.output()


async def test_silence_is_ridden_out(proxy, model):
    async with running_tutor(proxy.url, model, server={"limits": False}) as site:
        await ride_out(site.url, model, "silence", proxy.fall_silent, proxy.resume)


async def ride_out(url, model, fault, begin, end):
    brief, long, endless = (f"hold {length} in a {fault}" for length in ("briefly", "long", "on"))
    async with open_classroom(url) as room, trio.open_nursery() as nursery:
        ending, lasting, stopping, early, late = [await room.learner() for _ in range(5)]
        ends_meanwhile = await room.hold(ending, brief)
        queued = await room.send(ending, "next")
        outlasts = await room.hold(lasting, long)
        stopped = await room.hold(stopping, endless)

        async def refused(request, *arguments):
            assert is_try_later(await request(*arguments))

        await trio.to_thread.run_sync(begin)
        try:
            nursery.start_soon(stopping.post, "stop")
            with within(1, f"{fault}: Stop closes the model call"):
                await eventually(lambda: model.streaming == 2)
            model.release(brief)
            with within(6, f"{fault}: the first requests are refused"):
                async with trio.open_nursery() as crowd:
                    crowd.start_soon(refused, early.send, "in doubt", "key")
                    for _ in range(CROWD):
                        crowd.start_soon(refused, late.client.get, late.conversations)
            with within(4, f"{fault}: then /readyz says so"):
                await readiness(late, 503)
            with within(1, f"{fault}: a later send is refused"):
                await refused(late.send, "not stored")
            assert (await late.client.get(f"{url}/healthz")).status_code == 200
        finally:
            await trio.to_thread.run_sync(end)
        with within(15, f"{fault}: ready again"):
            await readiness(late, 200)

        model.release(long)
        for stream in (ends_meanwhile, outlasts):
            assert outcome(await stream.rest()) == ("Try 1, the rest.", "Done")
            assert "Reset" not in kinds(stream.events)
        assert outcome(await queued.rest()) == ("You said next", "Done")
        assert outcome(await stopped.rest()) == ("Try 1, ", "Stopped")
        assert await ending.texts() == [
            *(brief, "Try 1, the rest."),
            *("next", "You said next"),
        ]
        assert await stopping.texts() == [endless, "Try 1, "]
        assert await late.texts() == []
        assert outcome(await early.ask("in doubt", "key")) == ("You said in doubt", "Done")
        assert await early.texts() == ["in doubt", "You said in doubt"]


async def test_a_slow_statement_is_not_taken_for_silence(postgres):
    async with open_database(postgres.url, pool_size=1) as database:
        assert await database.execute("SELECT 1 FROM pg_sleep(3.2)") == [(1,)]


@pytest.mark.parametrize("write", [b"my question", b"You said"], ids=["accepting", "ending"])
async def test_a_commit_whose_reply_is_lost_counts_once(proxy, model, write):
    async with running_tutor(proxy.url, model) as site, open_learner(site.url) as learner:
        proxy.lose_reply_to(write)
        events = await learner.ask("my question")
        assert proxy.lost == 1
        assert outcome(events) == ("You said my question", "Done")
        assert await learner.texts() == ["my question", "You said my question"]
        assert await endings(learner) == ["done"]
        assert len(model.requests) == 1
        spent = await site.tutor._services.database.execute(
            "SELECT input_tokens FROM tutorium.usage WHERE turn_id = %s",
            [events[0]["data"]["turn_id"]],
        )
        assert spent == [(10,)]


FULL_DISK = """
CREATE FUNCTION tutorium.full() RETURNS trigger LANGUAGE plpgsql AS
$$ BEGIN RAISE 'could not extend file: No space left on device' USING ERRCODE = 'disk_full'; END $$;
CREATE TRIGGER full_disk BEFORE INSERT ON tutorium.messages EXECUTE FUNCTION tutorium.full()
"""


async def test_a_full_disk_is_told_to_all_and_loses_nothing(postgres, model, caplog):
    async with (
        running_tutor(postgres.url, model, server={"lease_seconds": 2}) as site,
        open_classroom(site.url) as room,
    ):
        site.registry.node.timers = Timers(lease=2, patience=0.1, stall=0.1)
        database, learner = site.tutor._services.database, await room.learner()
        series = "tutorium_failures_total 53100 a conversation could not be written"
        before = (await metrics(learner)).get(series, 0)
        stream = await room.hold(learner, "hold on")
        await database.execute(FULL_DISK)
        model.release("hold on")
        assert (await stream.rest())[-1]["data"]["code"] == "storage_unavailable"
        assert is_try_later(await learner.client.get(f"{site.url}/readyz"))
        assert "cannot save" in (await learner.send("not stored")).json()["message"]
        assert (await metrics(learner))[series] >= before + 2
        assert [each.fields["cause"] for each in caplog.records if "written" in each.msg] == [
            "53100"
        ]

        await database.execute("DROP FUNCTION tutorium.full CASCADE")
        await readiness(learner, 200)
        assert kinds(await learner.events(stream.events[-1]["cursor"])) == ["Done"]
        assert await learner.texts() == ["hold on", "Try 1, the rest."]


async def test_a_queued_send_left_in_doubt_does_not_cost_the_running_answer(postgres, model):
    async with running_tutor(postgres.url, model) as site, open_classroom(site.url) as room:
        node, learner, replies_are_lost = site.registry.node, await room.learner(), True
        node.timers, apply = Timers(patience=0), node.store.apply
        stream = await room.hold(learner, "hold on")

        async def apply_unheard(change):
            await apply(change)
            if replies_are_lost:
                raise StorageUnavailable("the reply was lost")

        node.store.apply = apply_unheard
        assert is_try_later(await learner.send("next"))
        replies_are_lost = False
        model.release("hold on")
        assert outcome(await stream.rest()) == ("Try 1, the rest.", "Done")
        assert outcome(await learner.events()) == ("You said next", "Done")
        usage = await site.tutor._services.database.execute("SELECT count(*) FROM tutorium.usage")
        assert usage == [(len(model.requests),)] == [(2,)]


class Note(msgspec.Struct):
    note: str


@pytest.mark.parametrize(
    "request_", [b"COMMIT", b"INSERT INTO enrolments"], ids=["committed", "rolled back"]
)
async def test_a_confirmed_action_whose_reply_is_lost_happens_once(proxy, model, request_):
    async def enrol(context, arguments, transaction):
        await transaction.execute("INSERT INTO enrolments VALUES (%s)", [context.conversation_id])
        return "Enrolled."

    tool = ConfirmationTool(
        name="enrol", description="Enrols.", arguments=Note, title="Enrol?", apply=enrol
    )
    async with (
        running_tutor(proxy.url, model, tools=[tool]) as site,
        open_learner(site.url) as learner,
    ):
        database = site.tutor._services.database
        await database.execute("DROP TABLE IF EXISTS enrolments; CREATE TABLE enrolments (id uuid)")
        call = call_id(await learner.ask("call enrol"))
        proxy.lose_reply_to(request_)
        first = await learner.answer(call, {"confirmed": True}, "enrol", "key")
        assert proxy.lost == 1
        assert first.status_code == 200 if request_ == b"COMMIT" else is_try_later(first)
        again = await learner.answer(call, {"confirmed": True}, "enrol", "key")
        assert outcome(events_of(again)) == ("Noted.", "Done")
        assert await database.execute("SELECT id::text FROM enrolments") == [(learner.id,)]
        assert await endings(learner) == ["done"]
