import argparse
import inspect
import re
import signal
from pathlib import Path

import httpx
import msgspec
import pytest
import trio

import tutorium
from support.learner import eventually
from support.paths import ROOT
from support.programs import accepts, free_port
from support.server import running_tutor
from tutorium.chatbots.validation import settings_in
from tutorium.cli import parser
from tutorium.config.environment import VARIABLES
from tutorium.config.settings import Tables

DOCS = ROOT / "docs"
CONFIGURATION = (DOCS / "configuration.md").read_text(encoding="utf-8")
PYTHON_API = (DOCS / "python-api.md").read_text(encoding="utf-8")


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, flags=re.MULTILINE | re.DOTALL)


def test_every_setting_is_listed_under_its_table_and_no_other():
    documented = set()
    for table, section in re.findall(
        r"^### `\[(.*?)\]`\n(.*?)(?=^#|\Z)", CONFIGURATION, re.M | re.S
    ):
        for cell in re.findall(r"^\| (`.*?) \|", section, re.M):
            documented |= {(*table.split("."), name) for name in re.findall(r"`(\w+)`", cell)}
    keys = set(settings_in(msgspec.inspect.type_info(Tables)))
    tables = {key[:length] for key in keys for length in range(len(key))}
    assert documented == keys - tables


def test_every_variable_is_listed():
    assert set(re.findall(r"^\| `(TUTORIUM_\w+)`", CONFIGURATION, re.M)) == set(VARIABLES)


def test_every_command_is_listed_with_its_flags():
    [commands] = [a for a in parser()._actions if isinstance(a, argparse._SubParsersAction)]
    for name, command in commands.choices.items():
        [row] = re.findall(rf"^\|.*`tutorium {name}\b.*", CONFIGURATION, re.M)
        flags = {flag for action in command._actions for flag in action.option_strings}
        shared = {"-h", "--help", "--config", "--data-dir"}
        assert set(re.findall(r"--[\w-]+", row)) == flags - shared


def test_the_sample_file_loads(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-1")
    Path("tutorium.toml").write_text(blocks(CONFIGURATION, "toml")[0])
    assert tutorium.load_config("tutorium.toml").chatbots["python"].model == "default"


def test_every_public_name_is_described():
    names = [*tutorium.__all__, *(name for name in vars(tutorium.Tutor) if name[0] != "_")]
    for function in (tutorium.open_tutor, tutorium.Tutor.put_page):
        parameters = inspect.signature(function).parameters.values()
        names += [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]
    assert [name for name in names if not re.search(rf"[`.]{name}\b", PYTHON_API)] == []
    assert all(getattr(tutorium, name) for name in tutorium.__all__)


@pytest.fixture
def samples(database_url, monkeypatch):
    monkeypatch.setenv("TUTORIUM_DATABASE_URL", database_url)
    Path("tutorium.toml").write_text("[courses]")
    namespace = {"__name__": "samples"}
    for block in blocks(PYTHON_API, "python"):
        exec(block, namespace)
    return namespace


async def test_the_first_sample_serves_until_it_is_told_to_stop(samples):
    port = free_port()
    async with trio.open_nursery() as nursery, httpx.AsyncClient(trust_env=False) as client:
        nursery.start_soon(samples["main"], port)
        await eventually(lambda: accepts(port), 60)
        about = await client.get(f"http://127.0.0.1:{port}/about", timeout=60)
        signal.raise_signal(signal.SIGTERM)
    assert about.text == "A route of your own."


async def test_the_other_samples_publish_sign_in_and_withdraw(samples, database_url):
    async with (
        running_tutor(database_url, sign_in=samples["sign_in"]) as site,
        httpx.AsyncClient(base_url=site.url, trust_env=False, timeout=60) as client,
    ):
        app, bot = site.tutor.app, "/api/chatbots/oceans-tutor"
        app.secret_key = "a secret"
        await samples["publish"](site.tutor)
        assert (await client.get(f"{bot}/pages/17")).json()["title"] == "Tides"
        assert (await client.post(f"{bot}/conversations/new")).json()["user_id"] is None
        client.cookies["session"] = app.session_interface.get_signing_serializer(app).dumps(
            {"user": "7"}
        )
        assert (await client.post(f"{bot}/conversations/new")).json()["user_id"]
        await samples["withdraw"](site.tutor)
        assert (await client.get(bot)).status_code == 404
