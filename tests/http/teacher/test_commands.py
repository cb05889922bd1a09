import json
import os
import re
from functools import partial

import httpx
import pytest
import trio

from support.fake_model import Reply, Silence, Text
from support.learner import eventually, open_learner
from support.responses_api import connect
from support.server import Server, running_tutor
from support.teacher import SIGNED_IN, everything_stored, got, open_teacher, signed, sql
from tutorium.cli import main
from tutorium.commands.teacher_link import teacher_line


@pytest.fixture
def tutorium(database_url, capsys, monkeypatch, tmp_path):
    """Runs a command in a thread, and gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TUTORIUM_DATABASE_URL", database_url)

    async def run(*arguments):
        return await trio.to_thread.run_sync(partial(main, arguments)), *capsys.readouterr()

    return run


async def test_the_link_is_printed_once_and_can_be_replaced(database_url, database, tutorium):
    with Server(database_url=database_url) as server:

        def status(token):
            headers = {"Authorization": f"Bearer {token}"}
            url = f"{server.url}/teacher/api/chatbots"
            return httpx.get(url, headers=headers, trust_env=False, verify=False).status_code

        link = rf"{server.url}/teacher#token=(\S+)"
        [first] = re.findall(link, server.output())
        assert status(first) == 200
        assert first not in everything_stored(database_url)
        assert "#token" not in await teacher_line(database, server.url)

        [second] = re.findall(link, (await tutorium("teacher-link"))[1])
        assert (status(first), status(second)) == (401, 200)
        assert server.output().count(first) == 1 and second not in server.output()

    _, output, _ = await tutorium("teacher-link", "--url", "https://example.edu/tutor/")
    assert output.startswith("https://example.edu/tutor/teacher#token=")
    assert (await tutorium("teacher-link", "--url", "example.edu"))[0] == 1


async def test_the_link_is_kept_out_of_the_journal(database, tutorium, monkeypatch):
    output = os.fstat(1)
    monkeypatch.setenv("JOURNAL_STREAM", f"{output.st_dev}:{output.st_ino}")
    line = await teacher_line(database, "http://0.0.0.0:81")
    assert "#token" not in line and "tutorium teacher-link" in line
    assert (await tutorium("teacher-link"))[1].startswith("http://localhost:81/teacher#token=")


async def test_a_command_makes_no_database_in_the_wrong_folder(tutorium, monkeypatch, tmp_path):
    monkeypatch.delenv("TUTORIUM_DATABASE_URL")
    status, _, errors = await tutorium("learner", "erase", "alice", "--data-dir", str(tmp_path))
    assert status == 1 and "there is no database" in errors


async def test_the_operator_exports_and_erases_by_any_name(database_url, fake, tutorium):
    other = SIGNED_IN | {"sign_in": SIGNED_IN["sign_in"] | {"issuer": "elsewhere"}}
    tables = {"chatbots": {"tutor": SIGNED_IN, "other": other, "open": {}}}
    async with (
        running_tutor(database_url, fake, tables=tables, server={"api_key": "key"}) as site,
        open_teacher(site, "open") as teacher,
        open_learner(site.url, "tutor", headers=signed("42")) as alice,
        open_learner(site.url, "other", headers=signed("42", issuer="elsewhere")) as bob,
        open_learner(site.url, "open") as visitor,
    ):
        await bob.ask("bobs-words")
        await visitor.ask("Sähköä")
        pseudonym = (await got(teacher, "conversations"))["items"][0]["learner"]
        for name in (f" {pseudonym.upper()} ", visitor.client.headers["Authorization"].split()[1]):
            [holding] = json.loads((await tutorium("learner", "export", name))[1])
            assert holding["pseudonym"] == pseudonym
            assert holding["conversations"][0]["messages"][1]["text"] == "Sähköä"

        status, _, errors = await tutorium("learner", "erase", "42")
        assert status == 1 and "user:jwt:site#42" in errors and "user:jwt:elsewhere#42" in errors
        assert (await tutorium("learner", "erase", "4"))[0] == 1

        fake.script(Reply(Text("Half ", Silence())))
        async with alice.sending("alices-words") as stream:
            await stream.until("Delta")
            assert (await tutorium("learner", "erase", "user:jwt:site#42"))[0] == 0
            await eventually(lambda: fake.streaming == 0)
            await stream.rest()

        body = {"model": "open", "input": "carols-words", "user": "carol"}
        headers = {"Authorization": "Bearer key"}
        await teacher.post(f"{site.url}/v1/responses", json=body, headers=headers)
        assert sql(database_url, "SELECT count(*) FROM tutorium.responses") == [(1,)]
        assert (await tutorium("learner", "erase", "carol", "--chatbot", "open"))[0] == 0
        assert sql(database_url, "SELECT count(*) FROM tutorium.responses") == [(0,)]

        stored = everything_stored(database_url)
        assert "alices" not in stored and "carols" not in stored and "bobs-words" in stored


async def test_the_operator_erases_the_user_of_a_named_key(database_url, tutorium, tmp_path):
    (tmp_path / "tutorium.toml").write_text('[server.api_keys.moodle]\nkey = "m"\n[courses]')
    async with (
        running_tutor(database_url, server={"api_keys": {"moodle": {"key": "m"}}}) as site,
        connect(f"{site.url}/v1", "m") as api,
    ):
        await api.responses.create(input="What is a loop?", user="ann")
    assert (await tutorium("learner", "erase", "ann"))[0] == 0
    assert sql(database_url, "SELECT count(*) FROM tutorium.responses") == [(0,)]
