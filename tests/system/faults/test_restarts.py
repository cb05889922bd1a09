"""The server's own process is killed, or asked to stop."""

import signal
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest
import trio

from support.classroom import (
    NO_LIMITS,
    SHORT_LEASE,
    at,
    broken,
    call_id,
    endings,
    is_try_later,
    open_classroom,
    outcome,
    readiness,
    together,
    within,
)
from support.learner import ENDINGS, events_of, eventually, kinds
from support.server import Server
from tutorium.actors.cluster.timers import Timers
from tutorium.db.postgres.migrate import migrations


class Host(Server):
    def launch(self):
        command = [sys.executable, Path(__file__).with_name("host.py"), str(self.port)]
        with (self.folder / "output").open("w") as output:
            self.process = subprocess.Popen(
                command, cwd=self.folder, env=self.env, stdout=output, stderr=subprocess.STDOUT
            )
        return self


async def test_after_a_kill_and_a_restart_every_turn_goes_on_by_itself(database_url, model):
    host = Host(database_url=database_url, model=model, env=NO_LIMITS, config=SHORT_LEASE)
    with together(host) as [server]:
        async with open_classroom(server.url) as room:
            reading, calling, quizzed = [await room.learner() for _ in range(3)]
            stream = await room.hold(reading, "hold on", key="once")
            for message in ("ping", "pong"):
                await room.send(reading, message)
            quiz = await quizzed.ask("quiz time")
            await room.send(calling, "call stall", "ToolCall")
            runs = server.folder / "tool-runs"
            await eventually(lambda: runs.exists() and runs.read_text())

            server.kill()
            model.release("hold on")
            await trio.to_thread.run_sync(server.start)
            with within(15, "from the restart to the last queued turn, with no request"):
                await eventually(lambda: model.asked["pong"])

            before = await broken(stream)
            after = await reading.events(before[-1]["cursor"])
            assert kinds(after)[0] == "Reset"
            assert outcome(before + after) == ("Try 2, the rest.", "Done")
            assert outcome(await reading.ask("hold on", key="once")) == outcome(after)
            await reading.events()
            assert await reading.texts() == [
                *("hold on", "Try 2, the rest."),
                *("ping", "You said ping"),
                *("pong", "You said pong"),
            ]

            assert outcome(await calling.events()) == ("Noted.", "Done")
            assert runs.read_text() == "ran\n"  # it may have had an effect, so it is not run again
            assert sum("output" in each for each in await calling.messages()) == 1

            answer = await quizzed.answer(call_id(quiz), {"choice_index": 1})
            assert outcome(events_of(answer)) == ("Noted.", "Done")


@pytest.mark.parametrize("template", ["template1"], ids=["empty database"])
async def test_sigterm_drains_then_hands_back_to_a_process_without_a_bus(database_url, model):
    options = {"database_url": database_url, "model": model, "env": NO_LIMITS}
    options["config"] = "[server]\ndrain_seconds = 2"
    with together(Server(**options), Server(**options)) as [leaving, staying]:
        with psycopg.connect(database_url) as connection:  # both met an empty database
            applied = connection.execute("SELECT number FROM tutorium.migrations").fetchall()
        assert sorted(applied) == [(number,) for number in migrations()]

        async with open_classroom(leaving.url) as room:
            quick, slow, late = [await room.learner() for _ in range(3)]
            for server in (staying, leaving, staying):  # each has a cached state that goes stale
                assert kinds(await at(server, late).ask("hello"))[-1] == "Done"
            finishing = await room.hold(quick, "hold briefly")
            outlasting = await room.hold(slow, "hold long")
            await room.send(slow, "next")

            assert is_try_later(await at(staying, slow).send("not stored"))
            assert is_try_later(await slow.post("stop"))
            elsewhere = await room.follow(at(staying, quick))

            leaving.process.send_signal(signal.SIGTERM)
            await readiness(at(leaving, late), 503)
            assert is_try_later(await late.send("not stored"))
            model.release("hold briefly")
            assert outcome(await finishing.rest()) == ("Try 1, the rest.", "Done")
            assert outcome(await elsewhere.rest()) == ("Try 1, the rest.", "Done")

            assert await trio.to_thread.run_sync(leaving.process.wait, 30) == 0
            with within(Timers().lease / 2, "from the exit to the other's rerun"):
                await eventually(lambda: model.asked["hold long"] == 2)
            model.release("hold long")
            before = await broken(outlasting)
            assert not ENDINGS & set(kinds(before))
            after = await slow.events(before[-1]["cursor"])
            assert outcome(before + after) == ("Try 2, the rest.", "Done")
            await slow.events()
            assert await slow.texts() == ["hold long", "Try 2, the rest.", "next", "You said next"]
            assert await endings(at(staying, late)) == ["done"] * 3
