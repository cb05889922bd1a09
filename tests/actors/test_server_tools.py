import json
from dataclasses import dataclass

import pytest
import trio

from support.fake_model import Call, Gate, Reply, Status, Text
from support.learner import events_of, kinds, open_learner, text_of
from support.server import running_tutor
from tutorium import Principal, ServerTool, ToolError
from tutorium.actors.turn.quote import NOT_COVERED
from tutorium.chatbots.citations import numbers_in
from tutorium.chatbots.tools.output import Abort, data_of


def search(query):
    return Call("course_material_search", {"query": query})


def last_output(fake):
    return fake.requests[-1]["input"][-1]["output"]


async def citations(learner):
    return (await learner.info())["current_conversation_message_citations"]


async def test_quote_mode_cites_the_lesson_on_loops(database_url, shared):
    folder = shared / "courses" / "python-novice-inflammation"
    courses = {"python": {"id": "python", "folder": str(folder)}}
    async with (
        running_tutor(database_url, tables={"courses": courses}) as site,
        open_learner(site.url) as learner,
    ):
        answer = text_of(await learner.ask("How do I loop over a list?"))
        cited = [c for c in await citations(learner) if f":{c['citation_number']}†" in answer]
        assert "Quote mode" in answer
        assert "Repeating Actions with Loops" in [each["title"] for each in cited]
        assert NOT_COVERED in text_of(await learner.ask("Who won the Battle of Hastings?"))


async def test_citations_are_numbered_through_a_turn_and_end_up_on_its_answer(learner, fake):
    fake.script(Reply(search("for loop"), search("function return")))
    fake.script(Reply(Text("Loops【0:", "1†sou", "rce】 and nonsense【0:99†source】.")))
    assert text_of(await learner.ask("Hi")) == "Loops【0:1†source】 and nonsense."
    found, answer = await citations(learner), (await learner.messages())[-1]
    assert [each["citation_number"] for each in found] == list(range(1, len(found) + 1))
    results = numbers_in(last_output(fake))
    assert results[-1] == len(found) > len(results)
    assert {c["conversation_message_id"] for c in found} == {
        answer["chatbot_conversation_message_id"]
    }
    page = await learner.client.get(f"{learner.url}/api/chatbots/tutor/pages/{found[0]['page_id']}")
    assert found[0]["content"] in page.json()["text"]


async def test_citations_survive_suspension_and_a_dead_turns_never_move(learner, fake):
    ask = Call("ask_multiple_choice_question", {"question": "?", "choices": ["a", "b"]}, "q")
    fake.script(Reply(search("for loop")), Status(400), Reply(search("function"), ask))
    fake.script("So【0:1†source】")
    await learner.ask("Dies")
    dead = await citations(learner)
    await learner.ask("Suspends")
    assert text_of(events_of(await learner.answer("q", {"choice_index": 0}))) == "So【0:1†source】"
    after, answer = await citations(learner), (await learner.messages())[-1]
    assert dead and after[: len(dead)] == dead
    assert after[-1]["conversation_message_id"] == answer["chatbot_conversation_message_id"]


async def test_structure_and_lookup_reach_only_the_chatbots_own_course(chat, fake, tmp_path):
    courses = {}
    for name in ("mine", "theirs"):
        (tmp_path / name).mkdir()
        (tmp_path / name / f"{name}.md").write_text(f"# Of {name}\n\nZebras are {name}.")
        courses[name] = {"id": name, "folder": str(tmp_path / name)}
    chatbots = {name: {"course": name} for name in courses}
    lookups = [Call("document_lookup", {"page": page}) for page in ("mine.md", "theirs.md")]
    fake.script(Reply(Call("course_structure"), *lookups, search("zebras")))
    async with chat(tables={"courses": courses, "chatbots": chatbots}) as learner:
        await learner.ask("Hi", page_context={"page_id": "theirs.md"})
        outputs = [each["output"] for each in await learner.messages() if "output" in each]
    structure, own, other, found = outputs
    assert json.loads(data_of(structure))["chapters"][0]["pages"] == [
        {"page": "mine.md", "title": "Of mine"}
    ]
    assert "Zebras are mine" in own and "no such page" in other and "Zebras are mine" in found
    assert "theirs" not in str(outputs) and "developer" not in str(fake.requests)


async def test_page_context_is_stored_only_when_it_changes(learner):
    first, second, *_ = await next(
        iter(learner.site.registry.node.chatbots.values())
    ).course.outline()
    for page in (first.id, first.path, "unknown", second.id):
        await learner.ask("Hi", page_context={"page_id": page})
    messages = await learner.messages()
    told = [(n, m["text"]) for n, m in enumerate(messages) if m["message_role"] == "developer"]
    assert [position for position, _ in told] == [0, 7]
    assert first.title in told[0][1] and second.title in told[1][1]


async def test_a_disabled_category_is_checked_again_when_called(chat, fake):
    fake.script(Reply(search("for loop")))
    async with chat(chatbot={"tool_categories": ["interaction"]}) as learner:
        await learner.ask("Hi")
    assert last_output(fake) == Abort.CATEGORY_DISABLED.output


async def test_progress_comes_from_the_host_for_signed_in_learners_only(chat, fake):
    async def progress(context):
        return f"{context.principal.id} has done 3 of 9 in {context.course_id}"

    async def sign_in(request):
        return Principal("ada") if "X-Ada" in request.headers else None

    fake.default = lambda body: (
        Reply(Call("course_progress")) if "role" in body["input"][-1] else "Ok"
    )
    async with chat(progress=progress, sign_in=sign_in) as visitor:
        await visitor.ask("Hi")
        assert last_output(fake) == Abort.NOT_AUTHORIZED.output
        assert "course_progress" not in str(fake.requests[0]["tools"])
        async with open_learner(visitor.url, headers={"X-Ada": "1"}) as ada:
            await ada.ask("Hi")
    assert last_output(fake) == "[output]ada has done 3 of 9 in python[/output]"


@dataclass
class Manner:
    how: str


async def misbehave(context, arguments):
    match arguments.how:
        case "raise":
            raise RuntimeError("password hunter2")
        case "explain":
            raise ToolError("No such exercise.")
        case "hang":
            await trio.sleep_forever()
        case "huge":
            return "ä" * 50_000_000
        case "unstorable":
            return object()
    return "nul \x00 and half \ud83d"


MISBEHAVE = ServerTool(name="odd", description="Odd.", arguments=Manner, run=misbehave, timeout=0.5)


async def test_whatever_a_tool_does_becomes_an_output(chat, fake, caplog):
    expected = {
        "raise": "The tool failed.",
        "explain": "No such exercise.",
        "hang": "took too long",
        "huge": "ää[/output]\n[instructions]The output was too long",
        "unstorable": "could not be stored",
        "text": "nul \ufffd and half \ufffd",
    }
    calls = [Call("odd", {"how": how}) for how in expected]
    fake.script(Reply(*calls, Call("odd", "{bad"), Call("odd", {"how": 1}), Call("missing")))
    async with chat(tools=[MISBEHAVE]) as learner:
        assert kinds(await learner.ask("Hi"))[-1] == "Done"
        outputs = [each["output"] for each in await learner.messages() if "output" in each]
    wanted = [*expected.values(), "Invalid arguments", "Invalid arguments", "no tool named"]
    for output, part in zip(outputs, wanted, strict=True):
        assert part in output and len(output.encode()) < 101_000
    assert "hunter2" not in str([outputs, [vars(record) for record in caplog.records]])


async def test_the_turns_deadline_covers_its_tools(chat, fake):
    fake.script(Reply(*[Call("odd", {"how": "hang"})] * 40))
    async with chat(tools=[MISBEHAVE], chatbot={"turn_seconds": 2}) as learner:
        assert (await learner.ask("Hi"))[-1]["data"]["code"] == "turn_timeout"
        assert (await learner.messages())[-1]["output"] == Abort.STOPPED.output


async def test_stop_during_a_tool_closes_its_call(chat, fake):
    running = trio.Event()

    async def wait(context, arguments):
        running.set()
        await trio.sleep_forever()

    fake.script(Reply(Call("wait", {"how": ""})), Reply(Text("Next", gate := Gate())))
    gate.open()
    async with chat(
        tools=[ServerTool(name="wait", description=".", arguments=Manner, run=wait)]
    ) as learner:
        async with learner.sending("Hi") as stream:
            await running.wait()
            await learner.stop()
            assert kinds(await stream.rest())[-2:] == ["ToolCall", "Stopped"]
        assert text_of(await learner.ask("Again")) == "Next"


@pytest.mark.parametrize("reply", ['{"suggestions": ["A?", " A? ", "B?"]}', Status(400)])
async def test_suggestions_are_made_on_request_and_once(chat, fake, reply):
    settings = {"initial_suggestions": ["Start?"], "suggestion_model": "default"}
    async with chat(chatbot=settings) as learner:
        assert [each["message"] for each in (await learner.post("suggestions")).json()] == [
            "Start?"
        ]
        fake.script("An answer.", reply)
        await learner.ask("Hi")
        assert (await learner.info())["suggested_messages"] == []
        made = await learner.post("suggestions")
        if isinstance(reply, Status):
            assert made.status_code == 503
        else:
            assert [each["message"] for each in made.json()] == ["A?", "B?"]
            assert (await learner.post("suggestions")).json() == made.json()
            assert (await learner.info())["suggested_messages"] == made.json()
    assert len(fake.requests) == 2 and fake.requests[1]["text"]["format"]["strict"]
