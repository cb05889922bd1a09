import csv
import hashlib
import io
import re

from support.fake_model import Call, Reply
from support.learner import eventually, open_learner
from support.server import running_tutor
from support.teacher import SIGNED_IN, got, open_teacher, signed, sql
from tutorium.http.teacher import routes as teacher_routes

VIEWS = [
    "overview",
    "conversations",
    "topics",
    *(f"questions?only={only}" for only in ("all", "uncovered", "marked_down")),
    *(
        f"export/{what}.{kind}"
        for what in ("questions", "days", "pages")
        for kind in ("csv", "json")
    ),
]


def search(query):
    return Reply(Call("course_material_search", {"query": query}), usage=(100, 10))


async def mark_down(learner):
    answer = (await learner.messages())[-1]["chatbot_conversation_message_id"]
    url = f"{learner.conversation}/messages/{answer}/feedback"
    (await learner.client.put(url, json={"rating": -1})).raise_for_status()


async def test_the_views_show_what_a_class_did(database_url, fake, monkeypatch):
    monkeypatch.setattr(teacher_routes, "PAGE_ROWS", 2)
    monkeypatch.setattr(teacher_routes, "EXPORT_ROWS", 2)
    quiz = {"question": "Which?", "choices": ["for", "if"]}
    fake.script(
        search("for loop over a list"),
        Reply("Use for.【0:2†source】", usage=(200, 20)),
        search("zebra"),
        Reply("Not covered.", usage=(200, 20)),
        Reply(Call("ask_multiple_choice_question", quiz, "call_1"), usage=(30, 3)),
        Reply("Right.", usage=(40, 4)),
    )
    chatbot = SIGNED_IN | {"budget": {"tokens": 10_000}, "grounding": "auto"}
    async with (
        running_tutor(database_url, fake, chatbot=chatbot) as site,
        open_teacher(site) as teacher,
        open_learner(site.url, headers=signed("alice")) as alice,
        open_learner(site.url, headers=signed("bob")) as bob,
        open_learner(site.url, headers=signed("only-looked")),
    ):
        await alice.ask("How do I loop?")
        await mark_down(alice)
        await bob.ask("What about zebras?")
        await alice.ask("Quiz me")
        await alice.answer("call_1", {"choice_index": 0})
        cited = (await alice.info())["current_conversation_message_citations"][1]

        overview = await got(teacher, "overview?days=7")
        assert [day["questions"] for day in overview["days"]] == [0, 0, 0, 0, 0, 0, 3]
        today = overview["days"][-1]
        assert (today["uncovered"], today["input_tokens"], today["output_tokens"]) == (1, 670, 67)
        totals = {"learners": 2, "conversations": 2, "marked_up": 0, "marked_down": 1}
        assert overview["totals"] == totals
        assert [(p["title"], p["citations"]) for p in overview["pages"]] == [(cited["title"], 1)]
        assert overview["chatbot"]["budget"]["used"] == 737

        [gap] = (await got(teacher, "questions?only=uncovered"))["items"]
        assert gap["question"] == "What about zebras?"
        [down] = (await got(teacher, "questions?only=marked_down"))["items"]
        assert (down["question"], down["answer"]) == ("How do I loop?", "Use for.[1]")
        assert down["sources"][0].startswith(cited["title"])

        listed = (await got(teacher, "conversations"))["items"]
        assert [(each["learner"], each["questions"]) for each in listed] == [
            (gap["learner"], 1),
            (down["learner"], 2),
        ]
        transcript = (await got(teacher, f"conversations/{alice.id}"))["items"]
        assert transcript[0]["answer"] == "Which?\n1. for (chosen)\n2. if\n\nRight."

        first = await got(teacher, "questions")
        second = await got(teacher, f"questions?cursor={first['cursor']}")
        assert second["cursor"] is None
        assert first["items"] + second["items"] == await got(teacher, "export/questions.json")
        table = (await teacher.get("export/questions.csv")).content.decode("utf-8-sig")
        asked = [row["question"] for row in csv.DictReader(io.StringIO(table, newline=""))]
        assert asked == ["Quiz me", "What about zebras?", "How do I loop?"]

        assert re.fullmatch("L-[0-9a-f]{12}", down["learner"]) and gap["learner"] != down["learner"]
        for name in ("alice", "user:jwt:site#alice", f"{alice.chatbot}user:jwt:site#alice"):
            assert down["learner"][2:] not in hashlib.sha256(name.encode()).hexdigest()
        for view in VIEWS:
            assert "alice" not in (await teacher.get(view)).text

        for table in ("turns", "usage", "citations"):
            sql(database_url, f"UPDATE tutorium.{table} SET created_at = now() - interval '2 days'")
        days = (await got(teacher, "overview?days=3"))["days"]
        assert [(day["questions"], day["input_tokens"]) for day in days] == [
            (3, 670),
            *[(0, 0)] * 2,
        ]
        assert (await got(teacher, "overview?days=2"))["pages"] == []
        assert await got(teacher, "export/questions.json?days=2") == []

        for wrong in ("days=0", "days=x", "days=99999", "only=x", "cursor=1", "separator=%00"):
            assert (await teacher.get(f"questions?{wrong}")).status_code == 422
        assert (await teacher.get("export/secrets.csv")).status_code == 404


async def test_a_thumbs_down_outlasts_answering_again(database_url, fake):
    fake.script("Wrong【0:1†source】", "Better.")
    async with (
        running_tutor(database_url, fake) as site,
        open_teacher(site) as teacher,
        open_learner(site.url) as learner,
    ):
        turn = (await learner.ask("How does a for loop work?"))[0]["data"]
        await mark_down(learner)
        await learner.post("ask-again", turn)
        info = await learner.info()
        assert len(info["turns"]) == 1 and "Wrong" not in str(info)
        [down] = (await got(teacher, "questions?only=marked_down"))["items"]
        assert (down["question"], down["answer"]) == ("How does a for loop work?", "Wrong[1]")
        assert (await got(teacher, "overview"))["totals"]["marked_down"] == 1
        await learner.ask("Thanks")
        assert "Wrong" not in str(fake.requests[-1])


async def test_words_typed_while_transcripts_are_off_stay_hidden(database_url, fake):
    async def all_views(site, conversation):
        async with open_teacher(site) as teacher:
            replies = [(await teacher.get(view)).raise_for_status() for view in VIEWS]
            assert (await teacher.get(f"conversations/{conversation}")).status_code == 404
            [down] = (await got(teacher, "questions?only=marked_down"))["items"]
            assert down["no_good_passage"] and down["question"] is None
            return "".join(reply.text for reply in replies)

    async with running_tutor(database_url, fake) as site, open_learner(site.url) as early:
        await early.ask("said-before")

    async with (
        running_tutor(database_url, fake, chatbot={"transcripts": False}) as site,
        open_learner(site.url) as learner,
    ):
        fake.script(search("confidential"), "You said confidential.")
        await learner.ask("confidential")
        await learner.client.put(f"{learner.conversation}/update-title", json="confidential")
        await mark_down(learner)
        shown = await all_views(site, learner.id)
        assert "confidential" not in shown and "said-before" not in shown

    async with running_tutor(database_url, fake) as site, open_learner(site.url) as late:
        await late.ask("said-after")
        shown = await all_views(site, learner.id)
        assert "confidential" not in shown
        assert "said-before" in shown and "said-after" in shown


async def test_a_signed_in_teacher_sees_only_their_own_chatbot(database_url, fake):
    other = SIGNED_IN | {"sign_in": SIGNED_IN["sign_in"] | {"issuer": "elsewhere"}}
    tables = {"chatbots": {"tutor": SIGNED_IN, "other": other}}
    async with (
        running_tutor(database_url, fake, tables=tables) as site,
        open_teacher(site) as client,
        open_learner(site.url, "other", headers=signed("eve", issuer="elsewhere")) as learner,
    ):
        await learner.ask("Elsewhere")
        api = f"{site.url}/teacher/api/chatbots"
        assert [each["key"] for each in await got(client, api)] == ["tutor", "other"]
        client.headers.update(signed("tess", "teacher"))
        assert [each["key"] for each in await got(client, api)] == ["tutor"]
        assert await got(client, "export/questions.json") == []
        assert (await client.get(f"conversations/{learner.id}")).status_code == 404
        assert (await client.get(f"{api}/other/overview")).status_code == 401
        for headers, status in [
            (signed("alice"), 403),
            ({"Authorization": ""}, 401),
            ({"Authorization": "Bearer teacher_wrong"}, 401),
        ]:
            for path in [api, *VIEWS]:
                assert (await client.get(path, headers=headers)).status_code == status
            assert (
                await client.patch("settings", json={"paused": True}, headers=headers)
            ).status_code == status


async def test_a_pause_reaches_every_node_and_outlives_them(database_url, fake):
    async with running_tutor(database_url, fake) as one, open_teacher(one) as teacher:
        async with running_tutor(database_url, fake) as two, open_learner(one.url) as learner:
            assert (await teacher.patch("settings", json={"paused": "yes"})).status_code == 422
            assert (await teacher.patch("settings", json={"paused": True})).json()["paused"]
            assert (await learner.send("Help")).status_code == 423
            await eventually(lambda: two.tutor._services.chatbot("tutor").paused)

        async with running_tutor(database_url, fake) as new, open_learner(new.url) as learner:
            assert (await learner.send("Help")).status_code == 423
            await teacher.patch("settings", json={"paused": False})
            await eventually(lambda: not new.tutor._services.chatbot("tutor").paused)
            await learner.ask("Help")
            assert await learner.texts() == ["Help", "An answer."]
