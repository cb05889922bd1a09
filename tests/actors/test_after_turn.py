"""The one read that a page makes when a turn is over."""

from uuid import uuid4

import trio

from support.fake_model import Reply, Silence
from support.learner import eventually, open_learner
from support.server import running_tutor
from tutorium.chatbots.citations import marker
from tutorium.core.errors import StorageUnavailable
from tutorium.db.display import Display


async def after(learner, events, conversation=None):
    which = {"conversation_id": conversation or learner.id, "turn_id": events[0]["data"]["turn_id"]}
    response = await learner.client.get(f"{learner.conversations}/after-turn", params=which)
    assert response.status_code == 200, response.text
    return response.json()


def texts(suggestions):
    return [each["message"] for each in suggestions]


async def test_it_says_what_four_other_routes_do(learner, fake):
    fake.script("First.", f"So{marker(1)}")
    first, last = await learner.ask("What is a list?"), await learner.ask("What is a while loop?")
    got, bot = await after(learner, last), learner.conversations.removesuffix("/conversations")
    assert got.pop("chatbot") == (await learner.client.get(bot)).json()
    allowance = got.pop("allowance")
    assert allowance == (await learner.client.get(f"{bot}/allowance")).json()
    assert allowance["day"]["used"] > 0
    suggested = got["suggested_messages"]
    assert got | {"suggested_messages": []} == await learner.info(turn_id=got["turns"][0]["id"])
    assert len(got["current_conversation_message_citations"]) == 1

    assert (await after(learner, first))["suggested_messages"] == []
    stored = (await learner.post("suggestions")).json()
    assert texts(suggested) == texts(stored) != []
    assert (await after(learner, last))["suggested_messages"] == stored


async def test_it_shows_nothing_of_another_learner(learner, fake):
    fake.script("Mine.")
    events = await learner.ask("What is a list?")
    async with open_learner(learner.url) as other:
        for conversation in (learner.id, other.id, str(uuid4())):
            got = await after(other, events, conversation)
            assert not got["turns"] and not got["current_conversation_messages"]


async def test_it_leaves_a_models_suggestions_to_their_own_request(database_url, fake):
    fake.script("Yes.")
    settings = {"suggestion_model": "default"}
    async with (
        running_tutor(database_url, fake, chatbot=settings) as site,
        open_learner(site.url) as learner,
    ):
        got = await after(learner, await learner.ask("What is a list?"))
    assert got["suggested_messages"] == [] and len(fake.requests) == 1


async def test_a_suggestion_that_waits_for_its_model_does_not_hold_up_the_end(database_url, fake):
    fake.script("Yes.", Reply(Silence()))
    async with (
        running_tutor(database_url, fake, chatbot={"suggestion_model": "default"}) as site,
        open_learner(site.url) as learner,
        trio.open_nursery() as nursery,
    ):
        await learner.ask("What is a list?")
        nursery.start_soon(learner.post, "suggestions")
        await eventually(lambda: len(fake.requests) == 2)
        began = trio.current_time()
        nursery.cancel_scope.cancel()
    assert trio.current_time() - began < 10  # the model is given 30


async def test_a_stream_ends_with_it_for_a_caller_who_prefers_that(learner, fake):
    fake.script("First.", f"So{marker(1)}")
    assert all("after_turn" not in each for each in await learner.ask("What is a list?"))
    learner.client.headers["Prefer"] = "wait=5, after-turn"
    *others, last = events = await learner.ask("What is a while loop?")
    assert all("after_turn" not in each for each in others)
    assert last["type"] == "Done" and last["after_turn"] == await after(learner, events)
    assert len(last["after_turn"]["current_conversation_message_citations"]) == 1


async def test_a_stream_ends_without_it_if_the_turn_cannot_be_read(learner, fake, monkeypatch):
    async def fail(*_, **__):
        raise StorageUnavailable("the database is away")

    monkeypatch.setattr(Display, "transcript", fail)
    learner.client.headers["Prefer"] = "after-turn"
    last = (await learner.ask("What is a list?"))[-1]
    assert last["type"] == "Done" and "after_turn" not in last
