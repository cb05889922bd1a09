"""Who can read a file, and for how long."""

import base64
from datetime import UTC, datetime

import trio

from support.learner import eventually, open_learner
from support.pictures import PLACE, photo
from support.teacher import got, open_teacher, sql
from tutorium.db.erasure import Retention

PAGE = b"<html><script>alert(1)</script>"
COUNT = "SELECT count(*) FROM tutorium.attachments"
SETTLED = """SELECT max(retention_days), (SELECT count(owner) FROM tutorium.conversations)
    FROM tutorium.chatbot_states"""


async def test_only_its_learner_and_a_teacher_who_may_read_get_a_file(chat):
    async with (
        chat() as learner,
        open_learner(learner.site.url) as other,
        open_teacher(learner.site) as teacher,
    ):
        sent, unsent = await learner.attach(PAGE, '=ä".html'), await learner.attach(PAGE)
        await learner.ask("", attachments=[sent])
        for response in (await learner.file(sent), await teacher.get(f"attachments/{sent}")):
            assert response.content == PAGE
            assert response.headers["Content-Type"] == "text/plain; charset=utf-8"
            assert response.headers["Content-Disposition"].startswith("attachment;")
            assert "sandbox" in response.headers["Content-Security-Policy"]
        assert (await other.file(sent)).status_code == 404
        assert (await teacher.get(f"attachments/{unsent}")).status_code == 404
        [question] = (await got(teacher, "questions"))["items"]
        assert [each["id"] for each in question["attachments"]] == [sent]
        assert not question["no_good_passage"]
        assert (await got(teacher, "conversations"))["items"][0]["opening"] == '=ä".html'
        assert '"\'=ä"".html"' in (await teacher.get("export/questions.csv")).text

        for who, id in [(other, unsent), (learner, sent)]:
            await who.client.delete(f"{who.attachments}/{id}")
            assert (await learner.file(id)).status_code == 200
        await learner.client.delete(f"{learner.attachments}/{unsent}")
        assert (await learner.file(unsent)).status_code == 404

        await teacher.patch("settings", json={"transcripts": False})
        assert (await teacher.get(f"attachments/{sent}")).status_code == 404
        await learner.begin()
        await learner.ask("", attachments=[private := await learner.attach(PAGE, "private")])
        await teacher.patch("settings", json={"transcripts": True})
        assert (await teacher.get(f"attachments/{private}")).status_code == 404
        assert "private" not in (await teacher.get("questions")).text


async def test_export_erasure_and_retention_cover_files(chat, database_url):
    settings = {"retention_days": 30}
    async with chat(chatbot=settings) as learner, open_learner(learner.site.url) as other:
        my_data = f"{learner.site.url}/api/chatbots/tutor/my-data"
        for each in (learner, other):
            await each.ask("", attachments=[await each.attach(photo())])
            await each.attach(PAGE)
        picture, text = (await got(learner.client, my_data))["attachments"]
        assert base64.b64decode(text["base64"], validate=True) == PAGE
        stored = base64.b64decode(picture["base64"])
        assert stored == (await learner.file(picture["id"])).content
        assert PLACE.encode() not in stored

        await learner.client.delete(my_data)
        assert sql(database_url, COUNT) == [(2,)]
        retention = Retention(learner.site.tutor._services.database)
        # A purge spares what is being written, and knows only the periods that have been noted.
        await eventually(lambda: sql(database_url, SETTLED) == [(30, 0)])
        for table, left in [(None, 2), ("attachments", 1), ("conversations", 0)]:
            if table:
                sql(database_url, f"UPDATE tutorium.{table} SET created_at = '2001-01-01'")
            sql(database_url, "UPDATE tutorium.conversations SET updated_at = created_at")
            await retention.purge(datetime.now(UTC))
            assert sql(database_url, COUNT) == [(left,)]


async def test_a_file_is_stored_once_and_goes_with_its_last_conversation(chat, database_url):
    stored = "SELECT count(*) FROM tutorium.attachment_contents"
    async with chat() as learner:
        id, conversations = await learner.attach(PAGE), []
        for same in (id, id, await learner.attach(PAGE, "copy")):
            await learner.begin()
            await learner.ask("", attachments=[same])
            conversations.append(learner.conversation)
        assert (sql(database_url, COUNT), sql(database_url, stored)) == ([(3,)], [(1,)])
        await learner.client.delete(conversations.pop(0))
        assert (await learner.file(id)).content == PAGE
        async with trio.open_nursery() as nursery:
            for conversation in conversations:
                nursery.start_soon(learner.client.delete, conversation)
        assert sql(database_url, stored) == [(0,)]
