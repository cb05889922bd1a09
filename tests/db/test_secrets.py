import json
from contextlib import asynccontextmanager
from functools import partial
from uuid import uuid4

import pytest
import trio

from support.fake_model import FakeModel
from support.learner import open_learner, text_of
from support.server import running_tutor
from support.teacher import SECRET, everything_stored, got, open_teacher, signed, sql
from tutorium import AzureSearchSettings, ChatbotSettings, SignInSettings, StorageError
from tutorium.chatbots.chatbot import stable_id
from tutorium.commands.backup import backup, restore
from tutorium.db.postgres import migrate
from tutorium.db.postgres.pool import open_database
from tutorium.db.secret_key import SecretKey, find_key, make_key

KEY, QUERY, CODE, AZURE = "sk-of-the-model", "token-in-a-url", "walrus-47", "key-of-azure"


@asynccontextmanager
async def node(database_url, data_dir):
    """With the key of its data folder, and no model in its file."""
    lines, server = [], {"secret_key": None, "data_dir": str(data_dir)}
    async with (
        running_tutor(database_url, server=server, report=lines.append) as site,
        open_teacher(site) as site.admin,
    ):
        site.lines, site.models = lines, f"{site.url}/teacher/api/models"
        yield site


async def answer(site, code=CODE):
    async with open_learner(site.url, "tutor", headers={"X-Class-Code": code}) as learner:
        return text_of(await learner.ask("What is a list?"))


async def signs_in(site):
    new = f"{site.url}/api/chatbots/hosted/conversations/new"
    return (await site.admin.post(new, headers=signed("ada"))).is_success


def plain_secrets(database_url):
    stored, secrets = everything_stored(database_url), (KEY, QUERY, CODE, AZURE, SECRET, "PRIVATE")
    return [each for each in secrets if each in stored or each.encode().hex() in stored]


async def test_secrets_need_their_key_and_nothing_else_does(database_url, tmp_path, capsys):
    first, second = tmp_path / "first", tmp_path / "second"
    hosted = ChatbotSettings(
        access="signed_in",
        sign_in=SignInSettings(secret=SECRET, issuer="site"),
        azure_search=AzureSearchSettings(url="http://x", key=AZURE, connection_id="c", index="i"),
    )
    with FakeModel("Yes.") as fake:
        model = {"url": f"{fake.url}?token={QUERY}", "model": "fake", "key": KEY}
        async with node(database_url, first) as site:
            await site.admin.put(f"{site.models}/m", json=model)
            changes = {"access": "code", "class_code": CODE, "model": "m"}
            (await site.admin.patch("settings", json=changes)).raise_for_status()
            await site.tutor.put_chatbot("hosted", hosted)
            lti_keys = await got(site.admin, f"{site.url}/lti/jwks")
            assert await answer(site) == "Yes."
        assert plain_secrets(database_url) == []
        assert (first / "secret.key").stat().st_mode & 0o777 == 0o600

        dump, where = tmp_path / "dump", {"database_url": database_url}
        assert backup(dump, data_dir=first, **where) == 0
        for folder, told in ((first, False), (second, True)):
            sql(database_url, "DROP SCHEMA tutorium CASCADE")
            capsys.readouterr()
            assert restore(dump, data_dir=folder, **where) == 0
            assert ("another secret key" in capsys.readouterr().out) == told

        async with node(database_url, second) as site:
            assert any("set TUTORIUM_SECRET_KEY" in line for line in site.lines)
            overview = await got(site.admin, "overview")
            problem = overview["chatbot"]["problem"]
            assert "key of the model 'm'" in problem and "class code" in problem
            assert len((await got(site.admin, "questions"))["items"]) == 1
            assert (await got(site.admin, site.models))[0]["unreadable"]
            assert not (await site.admin.post(f"{site.models}/m/test")).json()["ok"]
            keeping = await site.admin.put(f"{site.models}/m", json={"url": fake.url})
            assert "key" in keeping.json()["fields"]
            stand_in = (await got(site.admin, "share"))["class_code"]
            assert "Quote mode" in await answer(site, stand_in) and len(fake.requests) == 1
            assert not await signs_in(site)
            (await site.admin.patch("settings", json={"name": "Ada"})).raise_for_status()

        async with node(database_url, first) as site:  # the key has turned up
            assert await answer(site) == "Yes." and await signs_in(site)
            assert fake.heads[-1][1]["authorization"] == f"Bearer {KEY}"
            assert await got(site.admin, f"{site.url}/lti/jwks") == lti_keys

        async with node(database_url, second) as site:  # or it is lost for good
            await site.admin.put(f"{site.models}/m", json=model)
            await site.admin.patch("settings", json={"class_code": stand_in})
            assert (await got(site.admin, "overview"))["chatbot"]["problem"] is None
            assert await answer(site, stand_in) == "Yes."


async def test_an_upgrade_encrypts_secrets_and_keeps_settings(database_url, tmp_path, monkeypatch):
    released = {number: text for number, text in migrate.migrations().items() if number <= 16}
    with monkeypatch.context() as patch:
        patch.setattr(migrate, "migrations", lambda: released)
        patch.setattr(migrate, "schema", lambda part: "SELECT 1")
        async with open_database(database_url) as database:
            await migrate.migrate(database)

    def store(table, **row):
        compact = partial(json.dumps, separators=(",", ":"))
        values = [compact(each) if isinstance(each, dict) else each for each in row.values()]
        marks = ", ".join(["%s"] * len(row))
        sql(
            database_url,
            f"INSERT INTO tutorium.{table} ({', '.join(row)}) VALUES ({marks})",
            *values,
        )

    hosted = {"grounding": "always", "sign_in": {"secret": SECRET, "issuer": "site"}}
    changes = {"access": "code", "class_code": CODE, "paused": True}  # the column says otherwise
    signing = b"PRIVATE" * 5
    with FakeModel("Yes.") as fake:
        model = {"url": fake.url, "model": "fake", "key": KEY, "kind": "mistral"}
        store("models", name="m", settings=model)
        store("hosted_chatbots", id=uuid4(), key="hosted", settings=hosted)
        store("chatbot_states", chatbot_id=stable_id("hosted"), key="hosted", paused=True)
        revisions = dict.fromkeys(changes, 1)
        store(
            "chatbot_states",
            chatbot_id=stable_id("tutor"),
            key="tutor",
            changes=changes,
            revisions=revisions,
        )
        store("secrets", name="signing", value=signing)
        assert len(plain_secrets(database_url)) == 4
        async with node(database_url, tmp_path) as site:
            assert await answer(site) == "Yes." and await signs_in(site)
            assert fake.heads[-1][1]["authorization"] == f"Bearer {KEY}"
            services = site.tutor._services
            assert services.chatbot("hosted").paused and services.access.tokens._secret == signing
            assert not [line for line in site.lines if "another secret key" in line]
    assert plain_secrets(database_url) == []


async def test_processes_that_start_together_make_one_key(tmp_path):
    ids = set()
    async with trio.open_nursery() as nursery:
        for _ in range(8):
            nursery.start_soon(trio.to_thread.run_sync, lambda: ids.add(make_key(tmp_path).id))
    assert len(ids) == 1 and len([*await trio.Path(tmp_path).iterdir()]) == 1


def test_a_key_file_as_editors_save_it_is_the_same_key(tmp_path):
    (tmp_path / "secret.key").write_text("\ufeff" + "k" * 40 + "\r\n")
    assert find_key(None, tmp_path).id == SecretKey("k" * 40).id != find_key("x" * 40, tmp_path).id
    (tmp_path / "secret.key").write_text("")
    with pytest.raises(StorageError, match="holds no key"):
        find_key(None, tmp_path)
    with pytest.raises(StorageError, match="set TUTORIUM_SECRET_KEY"):
        make_key(tmp_path / "secret.key" / "folder")
