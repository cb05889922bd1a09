"""Pictures and files from OpenAI's own client."""

import base64
import io
import json
import random
import re

import openai
import pytest
from PIL import Image

from support.fake_model import FakeModel, asked
from support.learner import eventually
from support.pictures import (
    PLACE,
    as_url,
    is_upright,
    opened,
    photo,
    pictures_in,
    saved,
    screenshot,
)
from support.responses_api import connect
from support.teacher import sql

COUNT = "SELECT count(*) FROM tutorium.attachments"


def user(*parts):
    return {"role": "user", "content": list(parts)}


def image(url):
    return {"type": "input_image", "image_url": url}


async def test_both_routes_take_pictures_and_text_files(chat, fake, database_url):
    async with (
        chat(server={"api_key": "key"}) as learner,
        connect(f"{learner.site.url}/v1") as api,
    ):
        grain = Image.frombytes("RGB", (900, 900), random.Random(1).randbytes(3 * 900 * 900))
        messages = [
            user({"type": "image_url", "image_url": {"url": as_url(saved(grain, "BMP"))}}),
            {"role": "assistant", "content": "Grain."},
            user({"type": "file", "file": {"filename": "a.py", "file_data": "eCA9IDE="}}),
        ]
        await api.client.chat.completions.create(model="tutor", messages=messages)
        assert opened(*pictures_in(fake.requests[-1])).size == (900, 900)
        assert asked(fake.requests[-1]) == '[Attached: "a.py"]\n```\nx = 1\n```'
        messages += [{"role": "user", "content": "More"}] * 3
        await api.client.chat.completions.create(model="tutor", messages=messages)
        assert not pictures_in(fake.requests[-1]) and "no longer" in json.dumps(fake.requests[-1])
        assert sql(database_url, COUNT) == [(0,)]

        first = await api.responses.create(model="tutor", input=[user(image(as_url(photo())))])
        for _ in ("continued", "forked"):
            await api.responses.create(model="tutor", input="And?", previous_response_id=first.id)
            picture = opened(*pictures_in(fake.requests[-1]))
            assert is_upright(picture) and not picture.getexif()
        await api.responses.delete(first.id)
        assert sql(database_url, COUNT) == [(0,)]

        pdf = {"type": "input_file", "file_data": as_url(b"%PDF-1.4", "application/pdf")}
        with pytest.raises(openai.BadRequestError, match="cannot be read"):
            await api.responses.create(model="tutor", input=[user(pdf)])

        with FakeModel() as elsewhere:
            await api.responses.create(model="tutor", input=[user(image(elsewhere.url))])
            assert elsewhere.connections == 0
        assert "only data URLs" in asked(fake.requests[-1]) and not pictures_in(fake.requests[-1])

        fake.like = "openrouter"
        for _ in ("refused", "remembered"):
            parts = [user(image(as_url(screenshot())))]
            await api.responses.create(model="tutor", input=parts)
            assert "cannot see" in asked(fake.requests[-1])


async def test_no_stored_photo_keeps_its_place(chat, database_url):
    url = as_url(photo(), "image/jpeg")
    parts = [image(url), {"type": "input_file", "file_data": url}, image(as_url(photo()[:200]))]
    async with (
        chat(server={"api_key": "key"}) as learner,
        connect(f"{learner.site.url}/v1") as api,
    ):
        await api.responses.create(model="tutor", input=[user(*parts)])
        await api.client.conversations.create(items=[user(image(url))])
    inputs = b"".join(row[0] for row in sql(database_url, "SELECT input FROM tutorium.responses"))
    kept = [base64.b64decode(each) for each in re.findall(rb"base64,([^\"]+)", inputs)]
    assert len(kept) == 3 and b"may be damaged" in inputs
    assert all(is_upright(opened(data)) and PLACE.encode() not in data for data in kept)


async def test_an_earlier_releases_response_loses_its_metadata_and_gets_its_learner(
    chat, database_url
):
    taken = as_url(photo())
    async with (
        chat(server={"api_key": "key"}) as learner,
        connect(f"{learner.site.url}/v1") as api,
    ):
        await api.responses.create(model="tutor", input="Hi", safety_identifier="ann")
    owner = "SELECT chatbot_id, learner FROM tutorium.responses WHERE NOT unscreened"
    before = sql(database_url, owner)
    old = json.dumps([user(image(taken)) | {"type": "message", "id": "msg_1"}]).encode()
    as_released = "input = %s, unscreened = true, chatbot_id = NULL, learner = NULL"
    sql(database_url, f"UPDATE tutorium.responses SET {as_released}", old)
    async with chat(server={"api_key": "key"}):
        await eventually(lambda: sql(database_url, owner) == before)
    [(stored,)] = sql(database_url, "SELECT input FROM tutorium.responses")
    url = json.loads(stored)[0]["content"][0]["image_url"]
    picture = Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))
    assert is_upright(picture) and not picture.getexif()
