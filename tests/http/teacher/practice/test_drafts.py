import json

from support.fake_model import Reply, Status, Text, Truncated
from support.practice import practice_room, questions
from support.teacher import sql
from tutorium.practice.drafting import excerpts


def draft(question, answer, quotation):
    wrong = {"wrong_answers": ["Never", "Twice"], "explanation": "See the page."}
    return {"question": question, "right_answer": answer, "quotation": quotation} | wrong


async def test_a_draft_shows_its_passage_and_one_without_support_is_dropped(database_url, fake):
    quotation = "`break` leaves a loop at once"
    drafts = [
        draft("What leaves a loop?", "`break`", quotation),
        draft("What ends a program?", "quit", "quit ends a program at once"),
        draft("What skips a round?", "continue", quotation),
    ]
    asked = {"page_ids": ["3-lists-and-loops.md"], "count": 3}
    async with practice_room(database_url, fake, chatbot={"budget": {"tokens": 9_000}}) as (
        teacher,
        _,
    ):
        fake.script(Status(400))
        assert (
            "model failed" in (await teacher.post("practice/drafts", json=asked)).json()["message"]
        )
        fake.script(json.dumps({"questions": drafts}))
        reply = (await teacher.post("practice/drafts", json=asked)).json()
        assert [each["text"] for each in reply["skipped"]] == [d["question"] for d in drafts[1:]]
        [kept] = await questions(teacher)
        assert (kept["state"], kept["page"]["title"]) == ("draft", "Lists and loops")
        assert kept["passage"].startswith("A `while` loop") and quotation in kept["passage"]
        assert "largest_so_far" not in json.dumps(fake.requests)  # the page's hidden solution
        assert sql(database_url, "SELECT learner FROM tutorium.usage") == [("",)]

        whole = json.dumps({"questions": [draft("What ends a loop?", "`break`", quotation)] * 2})
        fake.script(Reply(Text(whole[:-40] + "{x} and"), Truncated()))
        reply = (await teacher.post("practice/drafts", json=asked)).json()
        assert len(reply["added"]) == 1 and "finished 1 of 3" in reply["problems"][0]

        sql(database_url, "UPDATE tutorium.usage SET input_tokens = 9000")
        await teacher.get("overview")  # which reads the spending anew
        assert "budget" in (await teacher.post("practice/drafts", json=asked)).json()["message"]


def test_questions_are_spread_over_the_pages():
    pages = {"a": "Words.\n\n" * 2_000, "b": "More.", "c": "Most."}
    for count in 1, 2, 10, 30:
        assert sum(each.questions for each in excerpts(pages, count)) == count
    assert {each.path for each in excerpts(pages, 30)} == set(pages)
