"""A question sent on to the teacher, and the answer's way back."""

from contextlib import asynccontextmanager
from datetime import UTC, datetime
from uuid import uuid4

import trio

from support.fake_model import Call, Gate, Reply, Text
from support.learner import events_of, kinds, open_learner, text_of
from support.server import running_tutor
from support.teacher import everything_stored, got, open_teacher, sql
from tutorium.actors.teacher_answers import Courier
from tutorium.db.erasure import Retention
from tutorium.http.learner import referrals

QUIZ = Call("ask_multiple_choice_question", {"question": "?", "choices": ["a", "b"]}, "q")
UNDELIVERED = "SELECT 1 FROM tutorium.referrals WHERE answer IS NOT NULL AND NOT delivered"


@asynccontextmanager
async def classroom(database_url, fake, **settings):
    async with (
        running_tutor(database_url, fake, **settings) as site,
        open_teacher(site) as teacher,
        open_learner(site.url) as learner,
    ):
        learner.site = site
        yield teacher, learner


async def asked(learner, question):
    return (await learner.ask(question))[0]["data"]["turn_id"]


async def refer(learner, turn, **body):
    return await learner.client.put(f"{learner.conversation}/referrals/{turn}", json=body)


async def mine(learner):
    address = learner.conversations.replace("conversations", "referrals")
    return await got(learner.client, f"{address}?conversation_id={learner.id}")


async def answer(teacher, turn, text, **more):
    return await teacher.put(f"referrals/{turn}/answer", json={"text": text} | more)


async def until(condition):
    with trio.fail_after(20):
        while not await condition():  # noqa: ASYNC110
            await trio.sleep(0.02)


async def delivered(database_url):
    await until(lambda: trio.to_thread.run_sync(lambda: not sql(database_url, UNDELIVERED)))


async def test_a_sent_question_is_all_that_shows_and_is_answered_once(database_url, fake):
    async with classroom(database_url, fake, chatbot={"transcripts": False}) as (teacher, learner):
        unsent, turn = await asked(learner, "my-secret"), await asked(learner, "Is *x*[0] due?")
        assert (await answer(teacher, unsent, "Peek.")).status_code == 404
        learner.client.headers["Accept-Language"] = "de"
        for note in ("I mean sheet 2.", "A second click"):
            assert (await refer(learner, turn, note=note)).json()["state"] == "waiting"
        inbox = await got(teacher, "referrals")
        [item] = inbox["items"]
        seen = item["question"], item["tutor_answer"], item["note"], item["conversation_id"]
        assert seen == ("Is *x*[0] due?", "An answer.", "I mean sheet 2.", None)
        assert inbox["waiting"] == 1 and "secret" not in str(inbox)

        statuses = []

        async def click(text):
            statuses.append(((await answer(teacher, turn, text)).status_code, text))

        async with trio.open_nursery() as nursery:
            for text in ("On Friday.", "On Monday.") * 2:
                nursery.start_soon(click, text)
        (_, won), _, (_, lost), _ = sorted(statuses)
        assert sorted(statuses) == [(200, won)] * 2 + [(409, lost)] * 2
        await delivered(database_url)
        message = f"**Deine Lehrkraft hat geantwortet**\n\n> “Is \\*x\\*&#91;0] due?”\n\n{won}"
        assert (await learner.texts())[4:] == [message]
        [referral] = await mine(learner)
        last = (await learner.info())["turns"][-1]
        assert referral["answer"] == {"turn_id": last["id"], "text": message, "seen": False}
        assert (last["state"], text_of(await learner.events())) == ("ended", message)
        one = f"{learner.conversation}/referrals/{turn}"
        assert (await learner.client.delete(one)).status_code == 409

        assert kinds(await learner.ask("Thanks, and where?"))[-1] == "Done"
        relayed = fake.requests[-1]["input"][-2]
        assert relayed["role"] == "user" and "teacher sent" in str(relayed) and won in str(relayed)
        assert sum(day["questions"] for day in (await got(teacher, "overview"))["days"]) == 3

        await learner.begin()  # an answer is news in every conversation, until it is seen
        assert await mine(learner) == [referral]
        assert (await learner.client.put(f"{one}/seen")).status_code == 200
        assert await mine(learner) == []
        assert (await got(teacher, "referrals"))["items"] == []
        [closed] = (await got(teacher, "referrals?only=closed"))["items"]
        assert (closed["answer"], closed["seen"]) == (won, True)


async def test_an_answer_waits_behind_a_running_turn_and_an_open_quiz(database_url, fake):
    async with classroom(database_url, fake) as (teacher, learner):
        first, second, third = [await asked(learner, each) for each in ("One", "Two", "Three")]
        gate = Gate()
        fake.script(Reply(Text("Half ", gate, "whole.")), Reply(QUIZ), "Right.", Reply(QUIZ))
        async with learner.sending("Running") as stream:
            await stream.until("Delta")
            await answer(teacher, first, "A")
            await delivered(database_url)
            gate.open()
            assert text_of(await stream.rest()) == "Half whole."

        quiz = await asked(learner, "Quiz me")
        await answer(teacher, second, "B")
        await delivered(database_url)
        assert (await mine(learner))[0]["answer"]["text"].endswith("B")  # it can be read at once
        assert (await learner.post("ask-again", {"turn_id": quiz})).status_code == 409
        assert text_of(events_of(await learner.answer("q", {"choice_index": 0}))) == "Right."

        await learner.ask("Again")
        await answer(teacher, third, "C")
        await delivered(database_url)
        await learner.ask("Never mind")
        assert "C" in str(fake.requests[-1]["input"][-2]) and not fake.refused
        ends = [each.rpartition("\n")[2] for each in (await learner.texts())[6:]]
        assert ends[:6] == ["Running", "Half whole.", "A", "Quiz me", "Right.", "B"]
        assert ends[6:] == ["Again", "C", "Never mind", "An answer."]


async def test_a_gaps_answer_survives_a_crash_and_becomes_a_page(database_url, fake, monkeypatch):
    with monkeypatch.context() as crashed:
        crashed.setattr(Courier, "wake", lambda courier: None)
        async with classroom(database_url, None) as (teacher, learner):
            await learner.ask("Where do zebras graze?")
            [gap] = (await got(teacher, "questions?only=uncovered"))["items"]
            for title in ("Zebra", "Where zebras graze"):  # the second replaces the first
                reply = await answer(teacher, gap["id"], "On the savanna.", page_title=title)
                assert reply.json()["page_title"] == title
            assert len(await learner.texts()) == 2
            [gap] = (await got(teacher, "questions?only=uncovered"))["items"]
            assert gap["teacher_answer"] == "On the savanna."
            whose = dict(learner.client.headers), learner.id

    async with (
        running_tutor(database_url) as site,
        running_tutor(database_url, chatbot={"transcripts": False}) as other,
        open_learner(site.url, headers=whose[0]) as learner,
        open_learner(other.url) as classmate,
        open_teacher(other) as teacher,
    ):
        await delivered(database_url)
        sql(database_url, "UPDATE tutorium.referrals SET delivered = false")  # a crash after that
        await delivered(database_url)
        learner.id = whose[1]
        [message] = (await learner.texts())[2:]
        assert message.endswith("On the savanna.")
        assert (await got(teacher, "referrals?only=closed"))["items"] == []  # it was never sent

        async def cited():
            return "savanna" in text_of(await classmate.ask("Where do zebras graze?"))

        await until(cited)
        citations = (await classmate.info())["current_conversation_message_citations"]
        assert [each["title"] for each in citations] == ["Where zebras graze"]


async def test_limits_withdrawal_and_dismissal(database_url, fake, monkeypatch):
    monkeypatch.setattr(referrals, "MAX_WAITING_OF_LEARNER", 2)
    monkeypatch.setattr(referrals, "MAX_WAITING", 3)
    monkeypatch.setattr("tutorium.http.teacher.referrals.PAGE_ROWS", 2)
    async with (
        classroom(database_url, fake, chatbot={"transcripts": False}) as (teacher, learner),
        open_learner(learner.url) as other,
    ):
        turns = [await asked(learner, each) for each in "abc"]
        others = [await asked(other, each) for each in "de"]
        for turn in (others[0], uuid4()):
            assert (await refer(learner, turn)).status_code == 404
        assert (await refer(learner, turns[0], note="x" * 2001)).status_code == 422
        assert [(await refer(learner, each)).status_code for each in turns] == [200, 200, 409]
        assert [(await refer(other, each)).status_code for each in others] == [200, 409]
        page = await got(teacher, "referrals")
        rest = await got(teacher, f"referrals?cursor={page['cursor']}")
        assert [each["question"] for each in page["items"] + rest["items"]] == ["d", "b", "a"]

        await other.client.delete(f"{other.conversation}/referrals/{turns[1]}")  # not theirs
        await learner.client.delete(f"{learner.conversation}/referrals/{turns[0]}")
        assert (await answer(teacher, turns[0], "Too late.")).status_code == 404
        assert (await teacher.post(f"referrals/{turns[1]}/dismiss")).status_code == 200
        assert [each["state"] for each in await mine(learner)] == ["dismissed"]
        for text, title in ((" \n", None), ("x" * 20_001, None), ("x", " ")):
            reply = await answer(teacher, turns[1], text, page_title=title)
            assert list(reply.json()["fields"]) == ["page_title" if title else "text"]

        await refer(learner, turns[2])  # a question stays as it was sent
        events_of(await learner.post("ask-again", {"turn_id": turns[2], "message": "edited"}))
        assert (await answer(teacher, turns[2], "Yes.")).json()["question"] == "c"
        for _ in range(20):
            last = await refer(learner, turns[2])
        assert last.json()["type"] == "rate_limited"
        await teacher.patch("settings", json={"ask_teacher": False})
        assert (await refer(other, others[0])).json()["type"] == "cannot_refer"


async def test_export_erasure_and_retention_cover_referrals(database_url, fake):
    async with (
        classroom(database_url, fake) as (teacher, learner),
        open_learner(learner.url) as old,
    ):
        for each, words in ((learner, "erased"), (old, "expired")):
            turn = await asked(each, f"{words}-question")
            await refer(each, turn, note=f"{words}-note")
            await answer(teacher, turn, f"{words}-answer")
        my_data = f"{learner.url}/api/chatbots/tutor/my-data"
        [conversation] = (await got(learner.client, my_data))["conversations"]
        [exported] = conversation["questions_to_the_teacher"]
        assert (exported["note"], exported["answer"]) == ("erased-note", "erased-answer")
        await learner.client.delete(my_data)
        await delivered(database_url)
        stored = everything_stored(database_url)
        assert "erased-" not in stored and "expired-note" in stored

        long_ago = "created_at = '2001-01-01', updated_at = '2001-01-01'"
        sql(database_url, f"UPDATE tutorium.conversations SET {long_ago}")
        retention = Retention(learner.site.tutor._services.database)
        await retention.note([(learner.chatbot, "tutor", 30)])
        await retention.purge(datetime.now(UTC))
        assert "expired-" not in everything_stored(database_url)


async def test_a_correction_reaches_the_learner_and_the_page_unless_that_is_removed(
    database_url, fake
):
    async with classroom(database_url, fake) as (teacher, learner):
        turn = await asked(learner, "When?")
        await answer(teacher, turn, "On Monday.", page_title="Dates")
        await delivered(database_url)
        await learner.client.put(f"{learner.conversation}/referrals/{turn}/seen")
        assert (await answer(teacher, turn, "Never.", replaces="Stale.")).status_code == 409
        for _ in range(2):  # as after a lost reply
            corrected = (await answer(teacher, turn, "On Friday.", replaces="On Monday.")).json()
            assert (corrected["page_title"], corrected["seen"]) == ("Dates", False)
        await delivered(database_url)
        history = str(await learner.info())
        assert history.count("On Friday.") == history.count("corrected their answer") == 1

        async def added():
            files = (await got(teacher, "files"))["items"]
            return [each["path"] for each in files if each["path"].startswith("added/")]

        async def is_corrected():
            return "On Friday." in (await teacher.get(f"previews/{path}")).text

        [path] = await added()
        await until(is_corrected)
        await teacher.delete(f"files/{path}")
        assert (await got(teacher, "referrals?only=closed"))["items"][0]["page_title"] is None
        await answer(teacher, turn, "On Sunday.", replaces="On Friday.")
        assert await added() == []
        assert (await answer(teacher, turn, "On Sunday.", page_title="D")).json()[
            "page_title"
        ] == "D"
        assert await added() == [path]
