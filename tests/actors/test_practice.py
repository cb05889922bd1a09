"""A practice run, from the learner's side."""

import json
from datetime import UTC, datetime

import pytest
import trio

from support.learner import events_of, kinds, open_learner, text_of
from support.practice import (
    approve,
    asked_in,
    marked,
    practice_room,
    progress,
    put_bank,
    questions,
    reply,
    start,
)
from support.teacher import everything_stored, got, sql
from tutorium.chatbots.chatbot import stable_id
from tutorium.db.erasure import Retention

LOOP = (
    "$CATEGORY: Lists and loops\n\nWhich leaves a loop? {=break ~stop#nostop ~end ####whyword}\n\n"
)
NUMBER = "$CATEGORY: 1-variables.md\n\nWhat is g? {#9.81:0.01 ####gravityword}\n\n"
TEXT = "$CATEGORY: 4-functions.md\n\nWhich word defines a function? {=defword}\n\n"


@pytest.fixture
def template(indexed_template):
    return indexed_template


def my_data(learner):
    return learner.conversations.replace("conversations", "my-data")


async def test_a_run_needs_no_model_and_keeps_each_key_until_its_answer(database_url):
    async with practice_room(database_url, bank=LOOP + NUMBER + TEXT) as (teacher, learner):
        answers = {"single_choice": "stop", "number": "9,81", "short_text": " DefWord. "}
        secrets = {"single_choice": "whyword", "number": "gravityword", "short_text": "defword"}
        events, marks = events_of(await learner.post("practice")), {}
        assert kinds(events) == ["Started", "ToolCall", "Suspended"]
        while events[-1]["type"] == "Suspended":
            asked = asked_in(events)
            assert asked.keys() <= {"id", "kind", "question", "choices"}
            readable = [await learner.info(), await got(learner.client, my_data(learner))]
            readable += [events, await learner.events(), await progress(learner)]
            assert secrets[asked["kind"]] not in json.dumps(readable)
            events = events_of(await reply(learner, asked, answers[asked["kind"]]))
            marks[asked["kind"]] = events[0]["data"]["payload"]
            if choices := asked.get("choices"):
                assert marks["single_choice"]["right_indexes"] == [choices.index("break")]
        assert (kinds(events)[1:], text_of(events)) == (["Delta", "Done"], "You got 2 of 3 right.")
        wrong = marks["single_choice"]
        assert (wrong["correct"], wrong["right_answer"]) == (False, "break")
        assert (wrong["explanation"], wrong["page"]["title"]) == (
            "nostop\n\nwhyword",
            "Lists and loops",
        )
        outputs = [json.loads(m["output"]) for m in await learner.messages() if "output" in m]
        assert outputs == list(marks.values())

        standing = await progress(learner)
        assert [(p["title"], p["answered"], p["correct"], p["due"]) for p in standing["items"]] == [
            ("Variables and types", 1, 1, 0),
            ("Lists and loops", 1, 0, 1),
            ("Functions", 1, 1, 0),
        ]
        assert (datetime.fromisoformat(standing["next_due"]) - datetime.now(UTC)).days >= 1
        assert (await start(learner, count=1))["question"] == "Which leaves a loop?"
        # A run is no question to the tutor.
        assert (await got(teacher, "questions"))["items"] == []
        assert (await got(teacher, "conversations"))["items"] == []


async def test_an_unclear_answer_is_asked_about_and_a_repeat_counts_once(database_url):
    async with practice_room(database_url, bank="How many? {#1500}") as (_, learner):
        asked = await start(learner)
        learner.client.headers["Accept-Language"] = "en"
        unclear = await reply(learner, asked, "1,500")
        assert (unclear.status_code, unclear.json()["message"]) == (
            422,
            "Do you mean 1.5 or 1500? Write it that way.",
        )
        for result in {}, {"choice_indexes": [0]}, {"text": 5}, {"text": "9**9**9 m"}:
            refused = await learner.answer(asked["id"], result, "practice_question")
            assert refused.status_code == 422
        for _ in range(2):
            assert kinds(events_of(await reply(learner, asked, "1 500", key="k")))[-1] == "Done"
        assert sql(database_url, "SELECT correct FROM tutorium.practice_answers") == [(True,)]


async def test_the_right_choice_is_not_always_in_one_place(database_url):
    async with practice_room(database_url, bank=LOOP) as (_, learner):
        places = {(await start(learner))["choices"].index("break") for _ in range(20)}
        assert len(places) > 1


async def test_only_approved_questions_of_served_pages_are_asked(database_url):
    async with practice_room(database_url) as (teacher, learner):
        await teacher.patch("switches/5-errors.md", json={"visibility": "hidden"})
        added = await put_bank(teacher, "Which line of a traceback names the error? {=last ~first}")
        assert (await learner.post("practice")).status_code == 404
        await approve(teacher, added["added"])
        [question] = await questions(teacher)
        assert (question["page"]["path"], question["page"]["served"]) == ("5-errors.md", False)
        assert (await learner.post("practice")).status_code == 404
        assert (await progress(learner))["items"] == []

        await teacher.patch("switches/5-errors.md", json={"visibility": "auto"})
        asked = await start(learner, page_id=question["page"]["id"])
        await teacher.patch("settings", json={"paused": True})
        for refused in await reply(learner, asked, "last"), await learner.post("practice"):
            assert refused.json()["message_key"] == "paused"
        await teacher.patch("settings", json={"paused": False})
        await teacher.patch("switches/5-errors.md", json={"visibility": "hidden"})
        assert await marked(learner, asked, "last") == {"correct": None}


async def test_a_question_about_a_held_page_waits_with_it(database_url):
    async with practice_room(database_url) as (teacher, learner):
        await teacher.put("files/final-exam.md", content="# Final exam\n\nWhy have zebras stripes?")
        with trio.fail_after(60):
            while (await got(teacher, "files"))["counts"]["reading"]:  # noqa: ASYNC110
                await trio.sleep(0.1)
        await approve(teacher, (await put_bank(teacher, "Do zebras have stripes? {T}"))["added"])
        assert (await questions(teacher))[0]["page"]["path"] == "final-exam.md"
        assert (await learner.post("practice")).status_code == 404


async def test_quiz_me_starts_a_run_and_the_tutor_then_knows_the_answer(database_url, fake):
    limits = {"limits": {"daily_tokens": 1}}
    async with practice_room(database_url, fake, LOOP + NUMBER, chatbot=limits) as (_, learner):
        asked = asked_in(await learner.ask("Quiz me on chapter 3, please"))
        assert asked["question"] == "Which leaves a loop?"
        await marked(learner, asked, "end")
        assert asked_in(await learner.ask("quiz me on variables"))["kind"] == "number"
        assert not fake.requests

        # There is no question on errors, so the model takes that, and the open one is dropped.
        assert kinds(await learner.ask("Quiz me on tracebacks"))[-1] == "Done"
        sent = json.dumps(fake.requests[-1]["input"])
        assert "Which leaves a loop?" in sent and "which is wrong: end" in sent
        assert "practice_question" not in sent and "What is g?" not in sent

        assert (await learner.send("Why?")).json()["message_key"] == "quota_exceeded"
        assert (await start(learner))["question"] == "Which leaves a loop?"


async def test_a_quiz_takes_every_part_that_is_named_and_no_other(database_url):
    async with practice_room(database_url, bank=LOOP + NUMBER + TEXT) as (teacher, learner):

        async def asked_for(message):
            events, found = await learner.ask(message), set()
            while events[-1]["type"] == "Suspended":
                found.add((asked := asked_in(events))["kind"])
                events = events_of(await reply(learner, asked, asked.get("choices", "1")[0]))
            return found

        assert await asked_for("Quiz me on weeks 1 and 3") == {"number", "single_choice"}
        assert await asked_for("quiz me on chapters 2-4") == {"single_choice", "short_text"}
        await teacher.patch("switches/4-functions.md", json={"visibility": "hidden"})
        assert await asked_for("Quiz me on weeks 1, 4") == {"number"}
        assert await asked_for("Quiz me on week 4") == set()


async def test_answers_are_exported_erased_and_purged(database_url):
    async with (
        practice_room(database_url, bank=TEXT) as (teacher, learner),
        open_learner(learner.site.url) as other,
    ):
        mark = await marked(learner, await start(learner), "myownword")
        await marked(other, await start(other), "othersword")
        flag = learner.conversations.replace("conversations", "practice-questions")
        await learner.client.put(f"{flag}/{mark['question_id']}/flag", json={"note": "noteword"})
        [mine] = (await got(learner.client, my_data(learner)))["practice_answers"]
        assert (mine["answer"], mine["correct"], mine["flag"]) == ("myownword", False, "noteword")

        await learner.client.delete(learner.conversation)
        stored = everything_stored(database_url)
        assert "myownword" not in stored and "noteword" not in stored and "othersword" in stored
        assert (await progress(learner))["items"][0]["due"] == 1
        await learner.client.delete(my_data(learner))
        assert (await got(teacher, "practice"))["items"][0]["answered"] == 1

        sql(database_url, "UPDATE tutorium.practice_answers SET created_at = '2001-01-01'")
        retention = Retention(learner.site.tutor._services.database)
        await retention.note([(stable_id("tutor"), "tutor", 365)])
        await retention.purge(datetime.now(UTC))
        assert sql(database_url, "SELECT 1 FROM tutorium.practice_answers") == []
