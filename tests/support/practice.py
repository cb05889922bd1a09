"""Practising over HTTP, for Trio tests."""

import json
from contextlib import asynccontextmanager

import trio

from support.learner import events_of, open_learner
from support.server import running_tutor
from support.teacher import got, open_teacher


@asynccontextmanager
async def practice_room(database_url, fake=None, bank=None, **settings):
    """A teacher and a learner. The questions of the GIFT `bank` are approved."""
    async with (
        running_tutor(database_url, fake, **settings) as site,
        open_teacher(site) as teacher,
        open_learner(site.url) as learner,
    ):
        learner.site = site
        if bank:
            await approve(teacher, (await put_bank(teacher, bank))["added"])
        yield teacher, learner


async def uploaded(teacher, path, content):
    await teacher.put(f"files/{path}", content=content)
    with trio.fail_after(60):
        while (await got(teacher, "files"))["counts"]["reading"]:  # noqa: ASYNC110
            await trio.sleep(0.02)


async def put_bank(teacher, content, name="bank.gift"):
    response = await teacher.put(f"question-banks/{name}", content=content)
    assert response.status_code == 200, response.text
    return response.json()


async def approve(teacher, ids):
    response = await teacher.patch("practice-questions", json={"ids": ids, "state": "approved"})
    assert response.json() == len(ids), response.text


async def questions(teacher):
    return (await got(teacher, "practice-questions"))["items"]


async def progress(learner):
    return await got(learner.client, learner.conversations.replace("conversations", "progress"))


def asked_in(events):
    """The question that waits, with its call's id."""
    assert events[-1]["type"] == "Suspended", events
    call = events[-2]["data"]
    assert call["tool_name"] == "practice_question"
    return json.loads(call["arguments"]) | {"id": call["tool_call_id"]}


async def start(learner, **body):
    return asked_in(events_of(await learner.post("practice", body)))


async def reply(learner, asked, *given, key=None):
    """`given` is the typed text, or the texts of the choices."""
    result = {"text": given[0]}
    if "choices" in asked:
        result = {"choice_indexes": [asked["choices"].index(each) for each in given]}
    return await learner.answer(asked["id"], result, "practice_question", key)


async def marked(learner, asked, *given):
    """The mark that the stream gives."""
    events = events_of(await reply(learner, asked, *given))
    return next(each["data"]["payload"] for each in events if each["type"] == "ActionExecuted")
