"""Editing the last question, and asking for its answer again."""

import msgspec
import trio

from support.classroom import outcome
from support.fake_model import Call, Reply, Silence, Status, Text
from support.learner import events_of, eventually, kinds
from tutorium import ConfirmationTool

SEARCH = Call("course_material_search", {"query": "for loop"})
QUIZ = Call("ask_multiple_choice_question", {"question": "?", "choices": ["a", "b"]}, "q")


def turn_of(events):
    return events[0]["data"]["turn_id"]


async def again(learner, events, key=None, **body):
    return await learner.post("ask-again", {"turn_id": turn_of(events)} | body, key)


async def shown(learner):
    """The texts after the greeting, and how many turns and citations there are."""
    info = await learner.info()
    messages = [each["message"] for each in info["current_conversation_messages"][1:]]
    texts = [m["text"] for m in messages if m.get("message_role") in ("user", "assistant")]
    return texts, len(info["turns"]), len(info["current_conversation_message_citations"])


def is_refused(response):
    return (response.status_code, response.json()["type"]) == (409, "cannot_take_back")


async def test_the_last_question_is_replaced_and_its_tokens_stay_counted(chat, fake):
    fake.script("One.", Reply(SEARCH), "Wrong【0:1†source】", "Better.", "Edited.")
    async with chat(chatbot={"grounding": "auto"}) as learner:
        first, second = await learner.ask("Zzz"), await learner.ask("Xyzzy")
        assert is_refused(await again(learner, first))
        assert (await again(learner, second, message=" ")).status_code == 422
        feedback = f"{learner.conversation}/messages/{second[-2]['data']['message_id']}/feedback"
        await learner.client.put(feedback, json={"rating": -1})

        third = events_of(await again(learner, second, "key"))
        assert outcome(third) == ("Better.", "Done")
        assert events_of(await again(learner, second, "key")) == third
        assert is_refused(await again(learner, second))
        assert await shown(learner) == (["Zzz", "One.", "Xyzzy", "Better."], 2, 0)
        assert (await learner.client.put(feedback, json={"rating": -1})).status_code == 404

        events_of(await again(learner, third, message="Plugh"))
        assert await shown(learner) == (["Zzz", "One.", "Plugh", "Edited."], 2, 0)
        sent = str(fake.requests[-1])
        assert "One." in sent and not any(word in sent for word in ("Xyzzy", "Wrong", "Better"))
        database = learner.site.tutor._services.database
        assert await database.execute("SELECT count(*) FROM tutorium.usage") == [(5,)]


async def test_an_answer_stays_if_the_new_one_fails_or_is_stopped(chat, fake):
    fake.script("Good【0:1†source】", Status(400), Reply(Text("Half ", Silence())), "Next.")
    async with chat() as learner:
        asked = await learner.ask("How does a for loop work?")
        before = await shown(learner)
        assert before == (["How does a for loop work?", "Good【0:1†source】"], 1, 1)
        assert kinds(events_of(await again(learner, asked)))[-1] == "Error"
        assert fake.requests[1]["input"] == fake.requests[0]["input"]
        assert await shown(learner) == before

        async def stop_when_begun():
            await eventually(lambda: len(fake.requests) == 3)
            assert (await learner.info())["turns"][-1]["replaces"] == turn_of(asked)
            await learner.stop()

        async with trio.open_nursery() as nursery:
            nursery.start_soon(stop_when_begun)
            assert kinds(events_of(await again(learner, asked)))[-1] == "Stopped"
        assert await shown(learner) == before
        await learner.ask("Go on")
        sent = str(fake.requests[-1]["input"])
        assert "Good" in sent and "Half" not in sent and sent.count("How does a for loop") == 1


async def test_a_running_turn_is_stopped_for_its_readers_and_replaced(learner, fake):
    fake.script(Reply(Text("Half ", Silence())), "Whole.")
    async with learner.sending("Tpyo") as stream:
        await stream.until("Delta")
        assert outcome(events_of(await again(learner, stream.events, message="Typo")))[1] == "Done"
        assert kinds(await stream.rest())[-1] == "Stopped"
    assert (await shown(learner))[:2] == (["Typo", "Whole."], 1)


async def test_asking_again_keeps_an_answered_quiz_and_its_sources(learner, fake):
    fake.script(Reply(SEARCH), Reply(QUIZ), Status(400), "Right【0:1†source】", Status(400))
    asked = await learner.ask("Quiz me")
    assert kinds(events_of(await learner.answer("q", {"choice_index": 1})))[-1] == "Error"
    cited = (await shown(learner))[2]
    events = events_of(await again(learner, asked))
    assert outcome(events) == ("Right【0:1†source】", "Done")
    assert fake.requests[-1]["input"][-2:] == fake.requests[-2]["input"][-2:]  # the quiz, answered
    assert "Passages from the course" in str(fake.requests[-1]["input"])
    assert await shown(learner) == (["Quiz me", "Right【0:1†source】"], 1, cited)
    citations = (await learner.info())["current_conversation_message_citations"]
    assert {each["turn_id"] for each in citations} == {turn_of(events)}
    assert kinds(events_of(await again(learner, events)))[-1] == "Error"
    assert await shown(learner) == (["Quiz me", "Right【0:1†source】"], 1, cited)


class Nothing(msgspec.Struct):
    pass


async def test_a_confirmed_action_is_neither_hidden_nor_repeated(chat, fake):
    bookings = []

    async def book(context, arguments, transaction):
        bookings.append(context.conversation_id)
        return "Booked."

    tool = ConfirmationTool(name="book", description="", title="?", arguments=Nothing, apply=book)
    fake.script(Reply(Call("book", {}, "b")), "Done.", "All done.")
    async with chat(tools=[tool]) as learner:
        asked = await learner.ask("Book it")
        await learner.answer("b", {"confirmed": True}, "book")
        assert is_refused(await again(learner, asked, message="Do not book it"))
        assert outcome(events_of(await again(learner, asked))) == ("All done.", "Done")
    assert len(bookings) == 1 and "Booked." in fake.requests[-1]["input"][-1]["output"]


async def test_a_title_made_from_a_question_goes_when_that_is_edited_away(learner):
    question = "My  number\nis 555. " + "Why? " * 50
    tidy = " ".join(question.split())
    for title, then in (question, "Plugh"), (f"{tidy[:79].strip()}…", "Plugh"), ("My", "My"):
        await learner.begin()
        asked = await learner.ask(question)
        await learner.client.put(f"{learner.conversation}/update-title", json=title)
        events_of(await again(learner, asked, message="Plugh"))
        assert (await learner.info())["current_conversation"]["conversation_title"] == then
