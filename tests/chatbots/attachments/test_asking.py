"""From an upload to the model's request."""

import json
import logging
from uuid import uuid4

import pytest
import trio

from support.fake_model import Call, FakeModel, Gate, Reply, Status, Text, asked, error
from support.fake_providers import TEXT_ONLY
from support.learner import events_of, open_learner, text_of
from support.pictures import as_url, is_upright, opened, photo, pictures_in, screenshot
from support.teacher import open_teacher, sql
from tutorium.actors.request.attached_files import NOT_ALL_SEEN
from tutorium.chatbots.attachments import intake, limits
from tutorium.chatbots.chatbot import BoundModel
from tutorium.chatbots.models import picture_limit
from tutorium.chatbots.settings import ModelSettings
from tutorium.responses import wire
from tutorium.responses.client import Endpoint, open_model
from tutorium.responses.client.model import ModelError

CODE = b"for word in words:\n    print(word)\n"


def refusal(response):
    return response.status_code, response.json()["message"]


async def ask_again(learner, events, **body):
    turn = {"turn_id": events[0]["data"]["turn_id"]}
    return events_of(await learner.post("ask-again", turn | body))


@pytest.mark.parametrize(("api", "like"), [("responses", None), ("chat", "gemma_2")])
async def test_files_reach_the_model_and_then_leave_the_request(chat, fake, api, like):
    fake.like = like
    async with chat(model={"api": api, "pictures": True}) as learner:
        files = [await learner.attach(photo("HEIF"), "IMG.HEIC"), await learner.attach(CODE)]
        fake.script(Reply(Call("course_material_search", {"query": "loop"})))
        assert text_of(await learner.ask("", attachments=files)) == "An answer."
        first = next(body for body in fake.requests if pictures_in(body))
        assert is_upright(opened(*pictures_in(first)))
        assert CODE.decode() in asked(first)
        assert "Lists and loops" in json.dumps(first).partition("Passages from the course:")[2]
        assert pictures_in(fake.requests[-1]) == pictures_in(first)

        shown = []
        for _ in range(limits.QUESTIONS_SHOWN):
            await learner.ask("And then?")
            body = fake.requests[-1]
            shown.append((len(pictures_in(body)), "for word in words" in json.dumps(body)))
        assert shown == [(1, True)] * 3 + [(0, False)]
        assert json.dumps(body).count("no longer shown") == 2

        question, *others = await learner.messages()
        assert [each["name"] for each in question["attachments"]] == ["IMG.HEIC", "a.py"]
        assert question["text"] == "" and not any("attachments" in each for each in others)


async def test_a_queued_message_keeps_its_files_and_an_edit_may_change_them(
    chat, fake, database_url
):
    async with chat() as learner:
        picture, code = await learner.attach(screenshot()), await learner.attach(CODE)
        fake.script(Reply(Text("One", gate := Gate())))
        async with learner.sending("First") as first:
            await first.until("Delta")
            async with learner.sending("Second", attachments=[picture], key="k") as second:
                await second.until("Started")
                assert (await learner.info())["turns"][1]["attachments"][0]["id"] == picture
                gate.open()
                events = await second.rest()
        events = await ask_again(learner, events)
        events = await ask_again(learner, events, message="Edited")
        assert [len(pictures_in(body)) for body in fake.requests] == [0, 1, 1, 1]

        await ask_again(learner, events, message="Edited", attachments=[code])
        assert not pictures_in(fake.requests[-1]) and "words" in asked(fake.requests[-1])
        assert sql(database_url, "SELECT id::text FROM tutorium.attachments") == [(code,)]
        assert refusal(await learner.send("Again", attachments=[picture])) == (422, intake.GONE)
        repeat = await learner.send("Second", "k", attachments=[picture])
        assert intake.GONE not in repeat.text

        earlier = learner.conversation
        await learner.begin()
        await learner.ask("Elsewhere", attachments=[code])
        await learner.client.delete(earlier)
        await learner.ask("Still there?")
        assert "for word in words" in json.dumps(fake.requests[-1])


async def test_limits_and_the_teachers_switch(chat, fake, database_url, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNSENT", 5)
    async with (
        chat(model={"max_input_tokens": 4_000}) as learner,
        open_learner(learner.site.url) as other,
        open_teacher(learner.site) as teacher,
    ):

        async def endless():
            for _ in range(21):
                yield b"x" * 1_000_000

        for body in (b"x" * (limits.MAX_BYTES + 1), endless()):
            assert refusal(await learner.upload(body)) == (413, limits.TOO_LARGE)
        assert refusal(await learner.upload(b"x" * 2_000_000)) == (422, limits.TOO_LONG)
        assert (await learner.send("x" * 2_000_000)).status_code == 413
        assert refusal(await learner.upload(b"word " * 3_000)) == (422, intake.TOO_MUCH_TEXT)

        dropped, *files = [await learner.attach(b"word " * 1_500) for _ in range(6)]
        for who, ids, why in [
            (learner, files, limits.TOO_MANY),
            (learner, files[:2], intake.TOO_MUCH_TEXT),
            (learner, [dropped], intake.GONE),
            (learner, [str(uuid4())], intake.GONE),
            (other, files[:1], intake.GONE),
            (learner, [], "The message is empty."),
        ]:
            assert refusal(await who.send("", attachments=ids)) == (422, why)
        monkeypatch.setattr(limits, "MAX_UNSENT_BYTES", 30_000)
        assert (await other.upload(CODE)).status_code == 503

        await learner.ask("Look", attachments=files[:1])
        await teacher.patch("settings", json={"attachments": False})
        assert refusal(await learner.upload(CODE)) == (422, intake.TURNED_OFF)
        assert refusal(await learner.send("", attachments=files[1:2])) == (422, intake.TURNED_OFF)
        assert (await learner.about())["attachments"] is None
        await learner.ask("And now?")
        assert "word word" not in json.dumps(fake.requests[-1])


async def test_pictures_count_towards_the_allowance_when_no_usage_is_reported(chat, fake):
    fake.default = Reply("An answer.", usage=None)
    async with chat(chatbot={"limits": {"daily_tokens": 2_700}}) as learner:
        await learner.ask("", attachments=[await learner.attach(screenshot((1920, 1080)))])
        assert (await learner.send("More")).json()["type"] == "quota_exceeded"


async def test_the_learner_is_told_before_sending(chat, fake, database_url):
    fake.like = "fireworks"
    async with chat(model={}) as learner:
        assert (await learner.about())["attachments"]["pictures"]
        for _ in range(2):
            assert refusal(await learner.upload(screenshot())) == (422, intake.NO_PICTURES)
        assert not (await learner.about())["attachments"]["pictures"]
        assert len(fake.requests) == 2
        assert sql(database_url, "SELECT learner FROM tutorium.usage") == [("",)]
        assert text_of(await learner.ask("", attachments=[await learner.attach(CODE)]))


async def test_a_refusal_in_a_turn_costs_no_answer_and_is_remembered(chat, fake):
    fake.like = "vllm"
    async with chat() as learner:
        files = [await learner.attach(screenshot()) for _ in range(2)]
        events = await learner.ask("Compare", attachments=files)
        assert text_of(events) == f"An answer.\n\n*{NOT_ALL_SEEN}*"
        assert len(pictures_in(fake.requests[-1])) == 1 and "cannot see" in asked(fake.requests[-1])
        assert refusal(await learner.send("", attachments=files)) == (422, intake.FEWER_PICTURES)
        assert text_of(await learner.ask("", attachments=files[1:])) == "An answer."


@pytest.mark.parametrize("provider", [each.__name__ for each in TEXT_ONLY] + ["ollama"])
async def test_each_providers_refusal_is_understood_at_once(provider):
    request = {"model": "m", "input": [wire.message("user", "Hi", [as_url(screenshot())])]}
    with FakeModel(like=provider) as fake:
        async with open_model(Endpoint(fake.url)) as model:
            with pytest.raises(ModelError) as refused:
                await model.stream(request, print)
    assert (refused.value.fault, refused.value.most_pictures) == ("pictures_refused", 0)
    assert len(fake.requests) == 1


@pytest.mark.parametrize(
    ("replies", "most", "tested_again"),
    [
        ([Reply("Blue", usage=(90, 1)), Reply("Blue", usage=(20, 1))], 4, False),
        ([Reply("Green", usage=(20, 1))], 4, False),
        ([Reply("Blue", usage=(20, 1)), Reply("Blue", usage=(20, 1))], 0, True),  # it drops them
        ([Status(400, error("Unsupported image format.")), Status(401)], 4, True),
        ([Status(503)], 4, True),
    ],
)
async def test_what_a_test_of_sight_settles(fake, replies, most, tested_again, monkeypatch, caplog):
    async def count(usage):
        pass

    monkeypatch.setattr(picture_limit, "MEMORY_SECONDS", 0.05)
    fake.script(*replies)
    async with open_model(Endpoint(fake.url)) as client:
        model = BoundModel(client, ModelSettings(url=fake.url, model="m"))
        with caplog.at_level(logging.WARNING):
            await model.picture_limit.test(model.stream, count)
        assert model.picture_limit.most_pictures == most
        assert ("pictures" in caplog.text) == tested_again
        await trio.sleep(0.06)
        await model.picture_limit.test(model.stream, count)
        assert (len(fake.requests) > len(replies)) == tested_again
