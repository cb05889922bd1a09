"""Adding, approving and correcting practice questions, and what the class made of them."""

import io
import zipfile
from uuid import UUID

import pytest

from support.documents import zipped
from support.learner import open_learner
from support.practice import (
    approve,
    marked,
    practice_room,
    progress,
    put_bank,
    questions,
    start,
    uploaded,
)
from support.teacher import got, sql
from tutorium.db.practice import QuestionTable
from tutorium.example_questions import add_example_questions


@pytest.fixture
def template(indexed_template):
    return indexed_template


async def results(teacher):
    found = (await got(teacher, "practice"))["items"]
    return [
        (q["answered"], q["correct"], {w["answer"]: w["count"] for w in q["wrong_answers"]})
        for q in found
    ]


async def test_a_bank_becomes_drafts_and_its_next_version_changes_only_what_differs(database_url):
    async with practice_room(database_url) as (teacher, _):
        first = await put_bank(teacher, "One? {T}\n\nTwo? {T}\n\nThree? {T}\n\nTell me. {}")
        assert first["skipped"] == [
            {
                "place": "line 7",
                "text": "Tell me. {}",
                "reason": "its kind, essay, cannot be marked here",
            }
        ]
        one, two, _ = first["added"]
        assert {each["state"] for each in await questions(teacher)} == {"draft"}
        for id in one, two:
            await teacher.patch(f"practice-questions/{id}", json={"state": "approved"})
        second = await put_bank(teacher, "One? {T}\n\nTwo? {F}\n\nFour? {T}")
        assert (second["changed"], second["unchanged"], second["removed"]) == ([two], 1, 1)
        assert [(q["text"], q["right_answer"], q["state"]) for q in await questions(teacher)] == [
            ("One?", "True", "approved"),
            ("Two?", "False", "draft"),
            ("Four?", "True", "draft"),
        ]
        for name, content in (
            ("a.pdf", "A? {T}"),
            ("a.zip", "A? {T}"),
            ("a.xml", "<a"),
            ("a.txt", ""),
        ):
            refused = await teacher.put(f"question-banks/{name}", content=content)
            assert (refused.status_code, refused.json()["message"][:21]) == (
                422,
                f"{name} cannot be read:",
            )


async def test_a_flag_is_told_and_a_corrected_key_marks_answers_again(database_url):
    async with practice_room(database_url) as (teacher, learner):
        typed = {
            "kind": "single_choice",
            "text": "2 + 2?",
            "choices": ["4", "5", "6"],
            "right": [1],
        }
        refused = await teacher.post("practice-questions", json=typed | {"right": [3]})
        assert "not one of its choices" in refused.json()["message"]
        id = (await teacher.post("practice-questions", json=typed)).json()["id"]
        assert (await teacher.post("practice-questions", json=typed)).status_code == 422
        flag = learner.conversations.replace("conversations", f"practice-questions/{id}/flag")
        assert (await learner.client.put(flag)).status_code == 404
        for given in "4", "5":  # only the first counts for the teacher
            await marked(learner, await start(learner), given)
            await learner.client.put(flag, json={"note": f"It is 4, not {given}"})
        for given in "4", "6":
            async with open_learner(learner.site.url) as other:
                await marked(other, await start(other), given)
        assert await results(teacher) == [(3, 0, {"4": 2, "6": 1})]
        assert (await questions(teacher))[0]["flags"] == ["It is 4, not 5"]

        fixed = {"choices": ["5", "4", "six"], "right": [1], "flags": []}
        assert (await teacher.patch(f"practice-questions/{id}", json=fixed)).json()["flags"] == []
        assert await results(teacher) == [(3, 2, {"six": 1})]
        assert (await progress(learner))["items"][0]["correct"] == 0
        assert (await teacher.delete(f"practice-questions/{id}")).status_code == 200
        assert await results(teacher) == []


async def test_answers_are_exported_with_the_wording_that_they_met(database_url):
    async with practice_room(database_url, bank="2 + 2? {=4 ~5}") as (teacher, learner):
        path = f"practice-questions/{(await questions(teacher))[0]['id']}"
        await marked(learner, await start(learner), "5")
        await teacher.patch(path, json={"text": "2 + 3?", "choices": ["five", "4"], "right": [0]})
        await teacher.patch(path, json={"text": "3 + 2?"})
        await marked(learner, await start(learner), "4")
        await teacher.patch(path, json={"explanation": "Count.", "choices": ["4", "five"]})
        data = await got(learner.client, learner.conversations.replace("conversations", "my-data"))
        assert [(each["question"], each["answer"]) for each in data["practice_answers"]] == [
            ("2 + 2?", ["5"]),
            ("3 + 2?", ["4"]),
        ]
        table = (await teacher.get("practice/export/practice.csv")).text
        assert "3 + 2?" in table and table.rstrip().endswith(",1 × 2 + 2? | 4 | 5")


@pytest.mark.parametrize(
    ("change", "is_still_right"),
    [
        ({"text": "How far is 2 m and 4 m?"}, True),
        ({"unit": "dm"}, True),
        ({"text": "How far is 2 m and 3 m, to 1 decimal?"}, False),
    ],
    ids=["other numbers", "another unit", "clearer words"],
)
async def test_an_answer_is_not_marked_by_another_questions_key(
    database_url, change, is_still_right
):
    typed = {"kind": "number", "text": "How far is 2 m and 3 m?", "numbers": [{"value": 5}]}
    async with practice_room(database_url) as (teacher, learner):
        units = {"unit": "m", "other_units": {"cm": 100}}
        id = (await teacher.post("practice-questions", json=typed | units)).json()["id"]
        await marked(learner, await start(learner), "5")
        new = change | {"numbers": [{"value": 50}]}
        changed = (await teacher.patch(f"practice-questions/{id}", json=new)).json()
        assert bool(changed["other_units"]) == ("unit" not in change)
        assert (await results(teacher))[0][:2] == (1, is_still_right)
        my_data = learner.conversations.replace("conversations", "my-data")
        assert (await got(learner.client, my_data))["practice_answers"][0]["answer"] == "5.0"
        await learner.client.delete(learner.conversation)
        assert (await got(learner.client, my_data))["practice_answers"][0]["answer"] is None


async def test_questions_follow_a_renamed_page_and_a_lost_one_is_told(database_url):
    text = "# Gears\n\nThe derailleur moves the chain."
    async with practice_room(database_url) as (teacher, learner):
        await uploaded(teacher, "bike.zip", zipped({"gears.md": text}))
        bank = "$CATEGORY: gears.md\n\nWhat moves the chain? {=derailleur ~brake}"
        await approve(teacher, ids := (await put_bank(teacher, bank))["added"])
        await uploaded(teacher, "bike.zip", zipped({"cogs.md": text}))
        assert (await questions(teacher))[0]["page"]["path"] == "bike.zip/cogs.md"
        assert (await marked(learner, await start(learner), "brake"))["page"]["title"] == "Gears"
        await teacher.patch("switches/bike.zip/cogs.md", json={"visibility": "hidden"})
        assert (await progress(learner))["items"] == []
        assert await got(teacher, "practice/lost-pages") == []

        await teacher.delete("files/bike.zip")
        await uploaded(teacher, "drive.md", "# Drive\n\nA derailleur moves a chain.")
        lost = {"path": "bike.zip/gears.md", "ids": ids, "likely": "drive.md"}
        assert await got(teacher, "practice/lost-pages") == [lost]
        await teacher.patch("practice-questions", json={"ids": ids, "page_id": "drive.md"})
        assert [each["title"] for each in (await progress(learner))["items"]] == ["Drive"]


async def test_typed_answers_follow_the_transcripts_switch(database_url):
    async with practice_room(database_url, bank="Which word? {=def}") as (teacher, learner):
        await marked(learner, await start(learner), "=SUM(A1)")
        await teacher.patch("settings", json={"transcripts": False})
        assert await results(teacher) == [(1, 0, {})]
        async with open_learner(learner.site.url) as other:
            await marked(other, await start(other), "privateword")
        await teacher.patch("settings", json={"transcripts": True})
        assert await results(teacher) == [(2, 0, {"=SUM(A1)": 1})]
        table = (await teacher.get("practice/export/practice.csv")).text
        assert table.splitlines()[1].endswith("Which word?,def,2,0,1 × =SUM(A1),")


async def test_only_the_quiz_that_the_teacher_picks_is_read(database_url):
    def quiz(title, word):
        return f"""<questestinterop><assessment title="{title}"><item><presentation>
            <material><mattext>Say {word}</mattext></material>
            <response_str><render_fib/></response_str></presentation><resprocessing><respcondition>
            <conditionvar><varequal>{word}</varequal></conditionvar><setvar>100</setvar>
            </respcondition></resprocessing></item></assessment></questestinterop>"""

    export = io.BytesIO()
    with zipfile.ZipFile(export, "w") as archive:
        archive.writestr("non_cc_assessments/a.xml.qti", quiz("Warm-up", "warmword"))
        archive.writestr("a/assessment_qti.xml", quiz("Warm-up", "warmword"))
        archive.writestr("non_cc_assessments/b.xml.qti", quiz("Final exam", "examword"))
    async with practice_room(database_url) as (teacher, _):
        await teacher.put("files/course.imscc", content=export.getvalue())
        listed = (await got(teacher, "quizzes"))["items"]
        assert [each["title"] for each in listed] == ["Warm-up", "Final exam"]
        assert await questions(teacher) == []
        await teacher.post("quizzes/import", json={"path": listed[0]["path"]})
        [question] = await questions(teacher)
        assert (question["text"], question["state"]) == ("Say warmword", "draft")
        assert (await teacher.post("quizzes/import", json={"path": "x"})).status_code == 422


async def test_the_example_gets_twenty_questions_once_and_they_can_be_copied(database_url):
    async with practice_room(database_url) as (teacher, learner):
        database = learner.site.tutor._services.database
        await add_example_questions(database, "tutor")
        assert [each["questions"] for each in (await progress(learner))["items"]] == [4] * 5
        await teacher.delete(f"practice-questions/{(await questions(teacher))[0]['id']}")
        await add_example_questions(database, "tutor")
        left = await questions(teacher)
        assert len(left) == 19

        copy = UUID((await teacher.post("copy", json={"name": "Next"})).json()["id"])
        copies = await QuestionTable(database.execute, copy).listed(100)
        assert [(c.record["text"], c.page) for c in copies] == [
            (each["text"], each["page"]["path"]) for each in left
        ]
        assert not {each.id for each in copies} & {UUID(each["id"]) for each in left}
        refused = await teacher.patch(f"practice-questions/{copies[0].id}", json={"state": "draft"})
        assert refused.status_code == 404
        assert (
            sql(database_url, "SELECT 1 FROM tutorium.practice_questions WHERE state = 'draft'")
            == []
        )
