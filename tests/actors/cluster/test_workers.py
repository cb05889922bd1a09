"""`tutorium serve --workers 2`."""

import os
import signal
from collections import Counter
from pathlib import Path

import pytest
import trio

from support.classroom import metrics, open_classroom, outcome, together, within
from support.learner import eventually, open_learner
from support.programs import accepts
from support.server import Server
from tutorium.load import run_load

pytestmark = pytest.mark.skipif(not Path("/proc/self").exists(), reason="needs Linux's /proc")
TWO = ["--workers", 2]


def living():
    """Each running process's parent and command line."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            state, parent = (folder / "stat").read_text().rpartition(")")[2].split()[:2]
            if state != "Z":
                found[int(folder.name)] = int(parent), (folder / "cmdline").read_bytes()
        except OSError:
            continue
    return found


def workers(server):
    return {
        pid
        for pid, (parent, command) in living().items()
        if parent == server.process.pid and b"--workers" in command
    }


def family(server):
    """The parent, the workers, the embedded database's keeper, and their descendants."""
    table = living()
    found = {pid for pid, (_, command) in table.items() if bytes(server.folder) in command}
    while children := {pid for pid, (parent, _) in table.items() if parent in found} - found:
        found |= children
    return found


async def turns_counted(server):
    async with open_learner(server.url) as learner:
        figures = await metrics(learner)
    return sum(count for name, count in figures.items() if name.startswith("tutorium_turns_total"))


def test_workers_need_the_bus():
    server = Server(args=TWO).launch()
    try:
        assert server.process.wait(60) == 1
        [line] = server.output().splitlines()
        assert "TUTORIUM_REDIS_URL" in line
    finally:
        server.__exit__()


async def test_workers_share_the_work_are_replaced_and_end_with_ctrl_c(node):
    with together(node(database_url=None, args=TWO)) as [server]:
        report = await run_load(server.url, learners=40, turns=1, ramp_seconds=1)
        assert report.ok, report
        first = workers(server)
        lines = [line for line in server.output().splitlines() if '"turn ended"' in line]
        turns = Counter({pid: sum(f'"pid": {pid},' in line for line in lines) for pid in first})
        print("TIME turns by worker:", turns)
        assert len(turns) == 2 and min(turns.values()) >= 2

        assert await turns_counted(server) == len(lines)

        os.kill(min(first), signal.SIGKILL)
        async with open_classroom(server.url) as room:
            assert outcome(await (await room.learner()).ask("hello")) == ("You said hello", "Done")
            await eventually(lambda: workers(server) - first)
            os.kill(max(first), signal.SIGKILL)  # so only a replacement can answer
            assert outcome(await (await room.learner()).ask("hello")) == ("You said hello", "Done")
            assert await turns_counted(server) > len(lines)  # those of the killed workers too

        everyone = family(server)
        assert server.stop(signal.SIGINT) == 0
        await eventually(lambda: not everyone & living().keys())
        assert not family(server) and not accepts(server.port)
        assert "Traceback" not in server.output()


@pytest.mark.parametrize("ending", ["the parent is killed", "all get SIGTERM, as under systemd"])
async def test_workers_finish_their_turns_and_leave_nothing_running(node, model, ending):
    with together(node(database_url=None, args=TWO)) as [server]:
        everyone, both = family(server), workers(server)
        assert len(everyone) > 4  # PostgreSQL is among them
        async with open_classroom(server.url) as room:
            stream = await room.hold(await room.learner(), "hold on")
            if "killed" in ending:
                server.kill()
            else:
                for pid in both:
                    os.kill(pid, signal.SIGTERM)
                await trio.sleep(0.2)  # or the kernel may merge this signal with the parent's
                server.process.terminate()
            await eventually(lambda: len(both & living().keys()) < 2)  # the idle one has gone
            await trio.sleep(0.5)
            model.release("hold on")
            assert outcome(await stream.rest()) == ("Try 1, the rest.", "Done")
        with within(15, f"{ending}: nothing is left"):
            await eventually(lambda: not everyone & living().keys())
        assert not family(server) and not accepts(server.port)


def test_a_frozen_worker_does_not_hold_up_the_end(node, tmp_path):
    config = tmp_path / "tutorium.toml"
    config.write_text("[server]\ndrain_seconds = 0\n")
    with together(node(args=[*TWO, "--config", config])) as [server]:
        both = workers(server)
        os.kill(min(both), signal.SIGSTOP)
        server.process.terminate()
        try:
            assert server.process.wait(30) == 0
        finally:
            server.process.terminate()  # the second kills the workers
        assert "a worker did not stop" in server.output()
