"""Each figure on the teacher's page agrees with the list, transcript and file behind it."""

import csv
import io

from support.fake_model import Call, Reply
from support.learner import open_learner
from support.server import running_tutor
from support.teacher import got, open_teacher, sql
from tutorium.db.teacher_views import CitedPassage
from tutorium.http.teacher.numbering import Numbering


async def exported(teacher, query=""):
    table = (await teacher.get(f"export/questions.csv{query}")).content.decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(table, newline="")))


async def test_an_open_quiz_and_an_old_conversation_are_counted_and_listed(database_url, fake):
    quiz = {"question": "Which?", "choices": ["for", "if"]}
    fake.script(Reply(Call("ask_multiple_choice_question", quiz, "call_1")))
    async with (
        running_tutor(database_url, fake) as site,
        open_teacher(site) as teacher,
        open_learner(site.url) as learner,
    ):
        await learner.ask("Quiz me")
        sql(database_url, "UPDATE tutorium.conversations SET created_at = now() - interval '10d'")

        overview = await got(teacher, "overview?days=7")
        assert overview["days"][-1]["questions"] == overview["totals"]["conversations"] == 1
        [listed] = (await got(teacher, "conversations?days=7"))["items"]
        assert listed["questions"] == 1
        [asked] = (await got(teacher, f"conversations/{listed['id']}"))["items"]
        assert (asked["answer"], asked["ending"]) == ("Which?\n1. for\n2. if", "open")
        assert [row["question"] for row in await exported(teacher)] == ["Quiz me"]
        sql(database_url, """UPDATE tutorium.turns SET record = record || '{"gap": true}'""")
        assert (await got(teacher, "overview"))["days"][-1]["uncovered"] == 0
        assert (await got(teacher, "questions?only=uncovered"))["items"] == []
        for only, count in ("all", 1), ("uncovered", 0):
            topics = await got(teacher, f"topics?only={only}")
            assert topics["questions"] == topics["read"] == count

        # Its answer is marked down today, but it was asked before the period.
        sql(database_url, "UPDATE tutorium.turns SET created_at = now() - interval '10d'")
        sql(database_url, "UPDATE tutorium.messages SET rating = -1")
        for days, count in ((7, 0), (30, 1)):
            totals = (await got(teacher, f"overview?days={days}"))["totals"]
            down = (await got(teacher, f"questions?only=marked_down&days={days}"))["items"]
            assert totals["marked_down"] == len(down) == count

        # The conversation has changed today, as by a teacher's answer, but nothing was asked.
        assert (await got(teacher, "overview?days=7"))["totals"]["learners"] == 0
        assert (await got(teacher, "conversations?days=7"))["items"] == []


async def test_tokens_add_up_and_learners_at_their_limit_are_counted(database_url, fake):
    fake.script(*(Reply("Yes.", usage=(tokens, 10)) for tokens in (990, 100, 200)))
    chatbot = {"limits": {"daily_tokens": 1000, "weekly_tokens": 5000}}
    async with (
        running_tutor(database_url, fake, chatbot=chatbot) as site,
        open_teacher(site) as teacher,
        open_learner(site.url) as keen,
        open_learner(site.url) as calm,
        open_learner(site.url) as gone,
    ):
        for learner in (keen, calm, gone):
            await learner.ask("How do I loop?")
        assert (await keen.send("More")).status_code == 429
        overview = await got(teacher, "overview")
        reached = [(each["period"], each["now"], each["this_week"]) for each in overview["limits"]]
        assert reached == [("day", 1, 1), ("week", 0, 0)]
        assert [row["ending"] for row in await exported(teacher)] == ["done"] * 3

        (await gone.client.delete(gone.conversation)).raise_for_status()
        rows = await exported(teacher)
        assert [row["ending"] for row in rows] == ["done", "done", "other use"]
        for column, total in (("input_tokens", 1290), ("output_tokens", 30)):
            assert sum(int(row[column]) for row in rows) == overview["days"][-1][column] == total

        await teacher.patch("settings", json={"limits": {"daily_tokens": 2000}})
        assert (await got(teacher, "overview"))["limits"][0]["now"] == 0


def test_citations_are_numbered_as_on_the_learners_page():
    passages = [(1, "Loops", "a"), (2, "Loops", "b"), (3, "Lists", "c"), (4, "Lists", "c")]
    numbering = Numbering(
        [CitedPassage(n, title, None, None, True, text) for n, title, text in passages]
    )
    answer = "A【0:3†source】 B【0:2†source】 C【0:4†source】【0:9†x】"
    answer += " D [1] [7] x[3] `[3]`\n```\n[3]\n```"
    assert numbering.renumbered(answer) == "A[1] B[2] C[1] D [1] [7] x[3] `[3]`\n```\n[3]\n```"
    assert numbering.labels == ["Lists", "Loops"]
