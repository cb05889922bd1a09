"""Three processes, one PostgreSQL and one Redis."""

import signal

import trio

from support.classroom import (
    SHORT_LEASE,
    at,
    broken,
    call_id,
    endings,
    is_try_later,
    open_classroom,
    outcome,
    together,
    within,
)
from support.learner import events_of, eventually, kinds, text_of
from tutorium.db.redis.bus import INBOX_SECONDS
from tutorium.load import run_load

QUICK_PULSE = "[server]\nlease_seconds = 4"  # a silent bus is noticed in 1.5 seconds


async def test_any_node_serves_any_request(node, model, redis):
    with together(node(), node(), node()) as servers:
        a, b, c = servers
        async with open_classroom(a.url) as room:
            learner = await room.learner()
            quiz = await at(b, learner).ask("quiz time")
            answer = await at(c, learner).answer(call_id(quiz), {"choice_index": 0})
            assert outcome(events_of(answer)) == ("Noted.", "Done")

            held = await room.hold(at(a, learner), "hold on", key="once")
            repeat = await room.hold(at(b, learner), "hold on", key="once")
            resumed = await room.follow(at(c, learner), held.events[-1]["cursor"])
            assert (await learner.send("not stored", when_busy="reject")).status_code == 409
            queued = await room.send(at(b, learner), "hold next")
            model.release("hold on")
            assert await repeat.rest() == await held.rest()
            assert await resumed.rest() == held.events[2:]

            await queued.until("Delta")
            with within(1, "Stop through another node closes the model call"):
                await at(c, learner).stop()
                await eventually(lambda: model.streaming == 0)
            assert outcome(await queued.rest()) == ("Try 1, ", "Stopped")
            assert await endings(learner) == ["done", "done", "stopped"]

            doomed = await room.hold(at(a, learner), "hold until deleted")
            watched = await room.follow(at(b, learner))
            assert (await learner.client.delete(at(c, learner).conversation)).status_code == 200
            assert kinds(await doomed.rest())[-1] == kinds(await watched.rest())[-1] == "Stopped"
            for server in servers:
                assert (await at(server, learner).send("too late")).status_code == 404

            await send_all_at_once(await room.learner(), servers, model)

        report = await run_load([each.url for each in servers], learners=20, ramp_seconds=0.5)
        assert report.ok, report
        assert report.turns == 60 and report.stops and report.resumes and report.answers

    with redis.client() as client:
        lives = [client.ttl(key) for key in client.scan_iter()]
    assert len(lives) == 3 and all(0 < life <= INBOX_SECONDS for life in lives)


async def send_all_at_once(learner, servers, model):
    messages = [f"ping{number}" for number in range(30)]

    async def send(server, message):
        events = await at(server, learner).ask(message, key=message)
        assert outcome(events) == (f"You said {message}", "Done")

    async with trio.open_nursery() as nursery:
        for number, message in enumerate(messages):
            nursery.start_soon(send, servers[number % 3], message)
            nursery.start_soon(send, servers[(number + 1) % 3], message)
    texts = await learner.texts()
    assert sorted(texts[::2]) == sorted(messages)
    assert texts[1::2] == [f"You said {message}" for message in texts[::2]]
    assert {model.asked[message] for message in messages} == {1}


async def test_a_killed_owner_and_a_frozen_one_are_both_replaced(node, model):
    with together(*(node(config=SHORT_LEASE) for _ in range(3))) as [killed, frozen, heir]:
        async with open_classroom(heir.url) as room:
            orphan, ended, running = [await room.learner() for _ in range(3)]
            cut_off = await room.hold(at(killed, orphan), "hold orphaned")
            watching = await room.follow(at(heir, orphan))
            await watching.until("Delta")
            queued = await room.send(orphan, "queued")
            # The frozen node wakes to one turn that has ended elsewhere, and one that runs there.
            stale = [
                await room.hold(at(frozen, ended), "hold ended"),
                await room.hold(at(frozen, running), "hold running"),
            ]
            messages = ["hold orphaned", "hold ended", "hold running"]

            frozen.process.send_signal(signal.SIGSTOP)
            killed.kill()
            with within(15, "from the kill and the freeze to every rerun"):
                assert is_try_later(await at(heir, ended).send("meant for the frozen node"))
                await eventually(lambda: all(model.asked[each] == 2 for each in messages))
            model.release("hold orphaned", "hold ended")

            before = await broken(cut_off)
            after = await orphan.events(before[-1]["cursor"])
            assert kinds(after)[0] == "Reset"
            for events in (before + after, await watching.rest(), await ended.events()):
                assert outcome(events) == ("Try 2, the rest.", "Done")
            assert outcome(await queued.rest()) == ("You said queued", "Done")
            assert await endings(orphan) == ["done", "done"]

            stored = await ended.info()
            frozen.process.send_signal(signal.SIGCONT)
            with within(5, "from the waking to the Reset of the node's own readers"):
                for stream in stale:
                    await stream.until("Reset")
            await eventually(lambda: model.streaming == 1)  # it has closed its own model call
            model.release("hold running")
            for stream in stale:
                assert outcome(await stream.rest()) == ("Try 2, the rest.", "Done")
            assert await ended.info() == stored
            assert await running.texts() == ["hold running", "Try 2, the rest."]
            assert outcome(await at(frozen, ended).ask("again")) == ("You said again", "Done")


async def test_readers_recover_from_whatever_befalls_redis(node, model, redis):
    def refuse_writes():
        with redis.client() as client:
            client.config_set("min-replicas-to-write", 1)

    with together(node(config=QUICK_PULSE), node(config=QUICK_PULSE)) as [owner, other]:
        async with open_classroom(owner.url) as room:

            async def watched(message):
                learner = await room.learner()
                await room.hold(learner, message)
                stream = await room.follow(at(other, learner))
                await stream.until("Delta")
                return learner, stream

            async def finish(message, learner, stream):
                with within(15, f"{message}: the other node's reader has the ending"):
                    model.release(message)
                    assert outcome(await stream.rest()) == ("Try 1, the rest.", "Done")
                assert await learner.texts() == [message, text_of(stream.events)]

            for fault in (redis.flush, redis.restart):
                message = f"hold through a {fault.__name__}"
                learner, stream = await watched(message)
                await trio.to_thread.run_sync(fault)
                await finish(message, learner, stream)

            unlucky = await watched("hold while it is down")
            learner, stream = await watched("hold until it is back")
            for fault in (refuse_writes, redis.stop):
                fault()
                with within(2, f"{fault.__name__}: a send that needs the bus is refused"):
                    assert is_try_later(await learner.send("not stored"))
            assert kinds(await (await room.learner(other.url)).ask("hello"))[-1] == "Done"
            await finish("hold while it is down", *unlucky)

            await trio.to_thread.run_sync(redis.start)
            queued = await room.send(learner, "queued")
            model.release("hold until it is back")
            assert outcome(await stream.rest()) == ("Try 1, the rest.", "Done")
            assert outcome(await queued.rest()) == ("You said queued", "Done")
            assert await endings(learner) == ["done", "done"]
