"""Scans and figures, from a teacher's upload to a learner's request and a model's."""

import io
import json

import pypdfium2
import trio

from support.documents import zipped
from support.fake_model import Call, FakeModel, Gate, Reply
from support.learner import open_learner, text_of
from support.pdfs import Pdf, coloured, colours_in, scanned
from support.pictures import pictures_in
from support.programs import find_program
from support.server import running_tutor
from support.teacher import got, open_teacher, sql
from tutorium.actors.request import figures
from tutorium.chatbots.models import picture_limit
from tutorium.chatbots.tools.names import SEARCH

NO_FOLDER = {"courses": {"c": {"id": "c"}}, "chatbots": {"tutor": {"course": "c"}}}
WEBS = """# Webs

## Orb webs

![](orb.png)

Figure 4: A spiral of silk.

## Glue

Droplets of glue hold the prey.

## Exercise 1

Draw a funnel.

### Solution

![](funnel.png)
"""


def walks():
    pdf = Pdf()
    pdf.put(50, 100, "A random walk wanders without end.")
    pdf.image(io.BytesIO(coloured("lime")), 50, 120, 200)
    pdf.put(50, 400, "Exercise 1. Draw another.")
    pdf.put(50, 430, "Solution: this one.")
    pdf.image(io.BytesIO(coloured("red")), 50, 450, 200)
    return pdf.data


FILES = {
    "walks.pdf": walks(),
    "webs.md": WEBS,
    "orb.png": coloured("blue"),
    "funnel.png": coloured("red"),
}


async def pages_of(site, count):
    course = site.tutor._services.chatbot("tutor").course
    with trio.fail_after(90):
        while len(pages := await course.outline()) < count:  # noqa: ASYNC110
            await trio.sleep(0.1)
    return {page.path.rpartition("/")[2]: page.id for page in pages}


async def test_pictures_follow_the_teachers_switches_and_reach_a_model_once(database_url):
    with FakeModel("An answer.") as fake:
        async with (
            running_tutor(database_url, fake, model={"pictures": True}, tables=NO_FOLDER) as site,
            open_teacher(site) as teacher,
            open_learner(site.url, "tutor") as learner,
        ):
            await teacher.put("files/c.zip", content=zipped(FILES))
            ids = await pages_of(site, 2)

            async def seen(name, number):
                url = f"{site.url}/api/chatbots/tutor/pages/{ids[name]}/pictures/{number}"
                response = await learner.client.get(url)
                return colours_in(response.content) if response.is_success else response.status_code

            assert [await seen("walks.pdf", n) for n in (0, 1, 2)] == [404, {"lime"}, 404]
            assert [await seen("webs.md", n) for n in (1, 2)] == [{"blue"}, 404]

            async def sent(question):
                assert text_of(await learner.ask(question)).startswith("An answer.")
                body = next(
                    b for b in reversed(fake.requests) if question in json.dumps(b["input"][-1])
                )
                return [colours_in(each) for each in pictures_in(body)]

            assert await sent("What is a random walk?") == [{"lime"}]
            assert await sent("Which colour has the random walk?") == [{"lime"}]
            assert await sent("Which droplets hold the prey?") == []
            assert await sent("Explain fig. 4") == [{"blue"}]

            await teacher.patch("switches/c.zip/walks.pdf", json={"solutions": "shown"})
            assert await seen("walks.pdf", 1) == {"lime", "red"}
            await teacher.patch("switches/c.zip/walks.pdf", json={"visibility": "hidden"})
            assert await seen("walks.pdf", 1) == 404
        assert fake.refused == []


async def test_a_model_that_takes_no_pictures_is_told_of_the_figure(database_url, tmp_path):
    (tmp_path / "walks.pdf").write_bytes(FILES["walks.pdf"])
    tables = NO_FOLDER | {"courses": {"c": {"id": "c", "folder": str(tmp_path)}}}
    with FakeModel("An answer.", like="ollama") as fake:
        async with (
            running_tutor(database_url, fake, tables=tables) as site,
            open_learner(site.url, "tutor") as learner,
        ):
            await pages_of(site, 1)
            assert text_of(await learner.ask("What is a random walk?")) == "An answer."
    (body,) = [each for each in fake.requests if "wanders" in json.dumps(each)][:1]
    assert "A figure, which you cannot see" in json.dumps(body) and not pictures_in(body)


async def test_no_turn_waits_for_the_picture_test_and_a_search_by_tool_gets_figures(
    database_url, tmp_path, monkeypatch
):
    monkeypatch.setattr(picture_limit, "TEST_SECONDS", 600)
    (tmp_path / "walks.pdf").write_bytes(FILES["walks.pdf"])
    tables = {
        "courses": {"c": {"id": "c", "folder": str(tmp_path)}},
        "chatbots": {"tutor": {"course": "c", "grounding": "auto"}},
    }
    gate = Gate()

    def reply(body):
        if "What colour is the picture" in json.dumps(body):
            return Reply(gate, "Green")
        if body["input"][-1].get("role") == "user" and body.get("tools"):
            return Reply(Call(SEARCH, {"query": "A random walk wanders"}))
        return "An answer."

    with FakeModel(reply) as fake:
        async with (
            running_tutor(database_url, fake, tables=tables) as site,
            open_learner(site.url, "tutor") as learner,
        ):
            ids = await pages_of(site, 1)
            chatbot = site.tutor._services.chatbot("tutor")

            async def sent():
                assert text_of(await learner.ask("What is a random walk?")).startswith("An answer")
                body = next(b for b in reversed(fake.requests) if "output" in b["input"][-1])
                return [colours_in(each) for each in pictures_in(body)]

            assert await sent() == []
            gate.open()
            await chatbot.model.picture_limit.tested.wait()
            assert await chatbot.course.picture(ids["walks.pdf"], 1, figures.PIXELS)
            assert await sent() == [{"lime"}]


async def test_drafted_scans_and_a_photo_are_all_read_behind_the_rest(database_url):
    find_program("tesseract")
    files = {"a.pdf": scanned("Spiders breathe through book lungs."), "b.jpg": photo_of_text()}
    async with (
        running_tutor(database_url, tables=NO_FOLDER) as site,
        open_teacher(site) as teacher,
    ):
        for path, content in files.items():
            await teacher.put(f"files/{path}?draft=true", content=content)
        with trio.fail_after(60):
            while (await got(teacher, "drafts"))["reading"]:  # noqa: ASYNC110
                await trio.sleep(0.1)
        assert (await teacher.post("publish")).is_success
        ids = await pages_of(site, 2)
        course = site.tutor._services.chatbot("tutor").course
        assert "book lungs" in (await course.page(ids["a.pdf"])).text
        assert "lower bound is 1.28" in (await course.page(ids["b.jpg"])).text
        assert await course.picture(ids["b.jpg"], 1, 500)
        for item in (await got(teacher, "files"))["items"]:
            assert "OCR read page 1" in item["problems"][0] and not item["progress"]
        await teacher.delete("files/a.pdf")
        await teacher.delete("files/b.jpg")
        with trio.fail_after(30):
            while sql(database_url, "SELECT FROM tutorium.course_readings WHERE album > ''"):  # noqa: ASYNC110
                await trio.sleep(0.2)


def photo_of_text():
    page = pypdfium2.PdfDocument(scanned("For thirty cases the lower bound is 1.28."))[0]
    page.render(scale=2).to_pil().save(jpeg := io.BytesIO(), "JPEG")
    return jpeg.getvalue()
