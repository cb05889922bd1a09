from datetime import UTC, datetime, timedelta

from support.fake_model import Call, Reply, Silence, Text
from support.learner import eventually, kinds, open_learner
from support.server import running_tutor
from support.teacher import SIGNED_IN, everything_stored, got, signed, sql
from tutorium.db import erasure

USAGE = "SELECT sum(input_tokens + output_tokens) FROM tutorium.usage"


async def test_a_learner_exports_and_erases_all_of_theirs_and_nothing_else(database_url, fake):
    fake.script(Reply(Call("course_material_search", {"query": "for loop"})), "Loop.【0:1†source】")
    async with (
        running_tutor(database_url, fake, chatbot=SIGNED_IN) as site,
        open_learner(site.url, headers=signed("alice")) as alice,
        open_learner(site.url, headers=signed("bob")) as bob,
    ):
        my_data = f"{site.url}/api/chatbots/tutor/my-data"
        await alice.ask("Päivää, my-own-words", key="my-own-key")
        await alice.client.put(f"{alice.conversation}/update-title", json="my-own-title")
        await alice.begin()
        await bob.ask("bobs-words")

        response = await alice.client.get(my_data)
        assert "attachment" in response.headers["Content-Disposition"]
        assert "bob" not in response.text
        first, second = response.json()["conversations"]
        assert (first["title"], second["id"]) == ("my-own-title", alice.id)
        texts = [each["text"] for each in first["messages"] if each["kind"] == "text"]
        assert texts[1:] == ["Päivää, my-own-words", "Loop.【0:1†source】"]
        assert first["citations"][0]["used"] and first["created_at"].endswith("Z")
        assert len(response.json()["usage"]) == 2

        sql(database_url, "UPDATE tutorium.usage SET created_at = now() - interval '8 days'")
        fake.script(Reply(Text("Half ", Silence())))
        async with alice.sending("my-own-running") as stream:
            await stream.until("Delta")
            assert (await alice.client.delete(my_data)).status_code == 200
            assert kinds(await stream.rest())[-1] == "Stopped"
        await eventually(lambda: fake.streaming == 0)

        stored = everything_stored(database_url)
        assert "my-own" not in stored and "alice" not in stored and "bobs-words" in stored
        assert sql(database_url, USAGE)[0][0] > 45  # three replies of 15, and the stopped one
        assert (await got(alice.client, my_data))["conversations"] == []
        assert (await alice.client.delete(my_data)).status_code == 200


async def test_erasing_gives_no_allowance_back(database_url, fake):
    fake.script(Reply("Costly.", usage=(900, 200)))
    chatbot = SIGNED_IN | {"limits": {"weekly_tokens": 1000}}
    async with (
        running_tutor(database_url, fake, chatbot=chatbot) as site,
        open_learner(site.url, headers=signed("alice")) as alice,
    ):
        base = f"{site.url}/api/chatbots/tutor"
        await alice.ask("One")
        await alice.client.delete(f"{base}/my-data")
        await alice.begin()
        assert (await alice.send("Two")).json()["type"] == "quota_exceeded"
        assert (await got(alice.client, f"{base}/allowance"))["week"]["used"] == 1100


async def test_retention_purges_by_each_chatbots_last_period(database_url, fake, monkeypatch):
    monkeypatch.setattr(erasure, "CONVERSATIONS_PER_BATCH", 1)
    monkeypatch.setattr(erasure, "USAGE_ROWS_PER_BATCH", 2)
    days = {"tutor": 30, "removed": 30, "removed-long": 60, "for-ever": 0}
    chatbots = {key: SIGNED_IN | {"retention_days": each} for key, each in days.items()}
    async with running_tutor(database_url, fake, tables={"chatbots": chatbots}) as site:
        for key, name in [*((key, f"at-{key}.") for key in days), ("tutor", "at-tutor-too.")]:
            async with open_learner(site.url, key, headers=signed(f"id-{name}")) as learner:
                await learner.ask(name)
        async with open_learner(site.url, "tutor", headers=signed("id-active")) as active:
            await active.ask("still-active")
        noted = "SELECT count(*) FROM tutorium.chatbot_states WHERE key = ANY (%s)"
        await eventually(lambda: sql(database_url, noted, list(days)) == [(4,)])
    old = datetime.now(UTC) - timedelta(days=31)
    sql(database_url, "UPDATE tutorium.usage SET created_at = %s", old)
    sql(database_url, "UPDATE tutorium.conversations SET created_at = %s", old)
    idle = "UPDATE tutorium.conversations SET updated_at = %s WHERE id <> %s"
    sql(database_url, idle, old, active.id)

    async with running_tutor(database_url, fake, chatbot={"retention_days": 30}):
        named = "SELECT 1 FROM tutorium.usage WHERE learner <> '' OR turn_id IS NOT NULL"
        await eventually(lambda: not sql(database_url, named))
    stored = everything_stored(database_url)
    assert not [name for name in ("at-tutor.", "at-tutor-too.", "at-removed.") if name in stored]
    assert all(name in stored for name in ("at-removed-long.", "at-for-ever.", "still-active"))
    assert sql(database_url, USAGE) == [(6 * 15,)]


async def test_a_short_retention_refiles_this_weeks_usage(database, database_url):
    retention, now = erasure.Retention(database), datetime.now(UTC)
    [(chatbot,)] = await database.execute("SELECT gen_random_uuid()")
    await retention.note([(chatbot, "tutor", 1)])
    for age in (timedelta(days=2), timedelta(hours=2)):
        row = "INSERT INTO tutorium.usage VALUES (%s, 'user:a', NULL, 1, 1, 0, false, %s)"
        await database.execute(row, [chatbot, now - age])
    await retention.purge(week=now - timedelta(days=5))
    [(alias,)] = await database.execute("SELECT tutorium.alias('user:a')")
    names = await database.execute("SELECT learner FROM tutorium.usage ORDER BY created_at")
    assert names == [(alias,), ("user:a",)]
