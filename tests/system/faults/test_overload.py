"""More turns, or fewer open files, than a process can work with."""

import resource
import subprocess
import sys

import pytest
import trio

from support.classroom import is_try_later, open_classroom, outcome, within
from support.server import Server, running_tutor


async def test_past_the_limit_a_send_is_refused_at_once_and_nothing_is_stored(database_url, model):
    settings = {"max_running_turns": 3, "limits": False}
    async with (
        running_tutor(database_url, model, server=settings) as site,
        open_classroom(site.url) as room,
    ):
        learners = [await room.learner() for _ in range(12)]
        refused, streams = [], []

        async def send(learner):
            body, headers = {"message": "hold on"}, {"Idempotency-Key": "once"}
            request = learner.client.build_request(
                "POST", f"{learner.conversation}/send-message", json=body, headers=headers
            )
            response = await learner.client.send(request, stream=True)
            if response.status_code != 200:
                await response.aread()
                assert is_try_later(response)
                refused.append(learner)
            await response.aclose()

        async with trio.open_nursery() as burst:
            for learner in learners:
                burst.start_soon(send, learner)
        assert len(refused) == 9
        with within(1, "a refusal for load"):
            assert is_try_later(await refused[0].send("hold on", "once"))
        for learner in learners:
            if learner in refused:
                info = await learner.info()
                assert (info["turns"], len(info["current_conversation_messages"])) == ([], 1)
            else:
                streams.append(await room.hold(learner, "hold on", key="once"))
        assert len(model.requests) == 3

        model.release("hold on")
        assert sorted([outcome(await stream.rest()) for stream in streams]) == [
            (f"Try {number}, the rest.", "Done") for number in (1, 2, 3)
        ]
        assert outcome(await refused[0].ask("hold on", "once")) == ("Try 4, the rest.", "Done")


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_the_open_file_limit_is_raised_and_reported_if_still_low(database_url):
    class Confined(Server):
        def launch(self):
            script = 'ulimit -Sn 128; ulimit -Hn 512; exec "$0" -m tutorium serve --port 0'
            with (self.folder / "output").open("w") as output:
                self.process = subprocess.Popen(
                    ["sh", "-c", script, sys.executable],
                    cwd=self.folder,
                    env=self.env,
                    stdout=output,
                    stderr=subprocess.STDOUT,
                )
            return self

    with Confined(database_url=database_url) as server:
        assert resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE) == (512, 512)
        assert "The limit of 512 open files allows about 156 answers" in server.output()
