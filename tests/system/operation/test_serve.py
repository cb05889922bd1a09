import os
import signal
import subprocess
import sys

import pytest
import trio

from support.fake_model import FakeModel, Gate, Reply, Text
from support.learner import open_learner
from support.programs import free_port
from support.server import Server, clean_environment
from tutorium.responses.hosting import listen


def refusal(data_dir, *arguments, **variables):
    result = subprocess.run(
        [
            sys.executable,
            "-m",
            "tutorium",
            "serve",
            "--port",
            "0",
            "--data-dir",
            data_dir,
            *arguments,
        ],
        env=clean_environment(**variables),
        cwd=data_dir,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert result.returncode != 0
    [line] = result.stderr.splitlines()
    return line


def test_a_taken_port_gets_one_line(tmp_path):
    with listen("127.0.0.1", 0) as taken:
        port = str(taken.getsockname()[1])
        line = refusal(tmp_path, "--port", port)
    assert port in line and "in use" in line


def test_a_missing_folder_gets_one_line(tmp_path):
    assert "no such course" in refusal(tmp_path, tmp_path / "no such course")


def test_an_unreachable_database_gets_one_line_without_its_password(tmp_path):
    line = refusal(
        tmp_path, TUTORIUM_DATABASE_URL=f"postgresql://me:hush@127.0.0.1:{free_port()}/db"
    )
    assert "cannot reach the database" in line and "hush" not in line


async def test_the_embedded_database_through_kill_9_a_second_server_and_ctrl_c():
    with FakeModel("The whole answer.") as model, Server(model=model) as server:
        model.script(Reply(Text("Half ", Gate(), "of it.")))
        data_dir = server.folder / "data"
        async with open_learner(server.url) as learner:
            async with learner.sending("What is a list?") as stream:
                await stream.until("Delta")
                server.kill()

            server.start()
            assert "another Tutorium" in refusal(data_dir)
            with trio.fail_after(60):
                while (await learner.info())["turns"][0]["ending"] is None:  # noqa: ASYNC110
                    await trio.sleep(0.1)
            assert await learner.texts() == ["What is a list?", "The whole answer."]

        postmaster = int((data_dir / "postgres/data/postmaster.pid").read_text().split()[0])
        assert server.stop(signal.SIGINT) == 0
        assert "Traceback" not in server.output()
        with pytest.raises(ProcessLookupError):
            os.kill(postmaster, 0)
