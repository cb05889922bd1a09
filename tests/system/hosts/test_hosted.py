import json
from contextlib import asynccontextmanager
from datetime import date
from functools import partial
from uuid import uuid4

import httpx
import pytest
import trio

from support.fake_model import FakeModel
from support.learner import eventually, kinds, open_learner, text_of
from support.server import running_tutor
from tutorium import ChatbotSettings, ConfigError, CourseSettings

KEY = "an-operators-long-key"
TIDES = {"title": "Tides", "text": "The Moon's gravity causes the tides."}


@asynccontextmanager
async def operated(database_url, fake=None, **options):
    async with (
        running_tutor(database_url, fake, server={"operator_key": KEY}, **options) as site,
        httpx.AsyncClient(base_url=site.url, verify=False, trust_env=False, timeout=60) as client,
    ):
        client.headers["Authorization"] = f"Bearer {KEY}"
        site.client, site.chatbots = client, site.registry.node.chatbots
        yield site


async def put(site, path, body):
    response = await site.client.put(f"/operator/{path}", json=body)
    assert response.status_code == 200, response.text
    return response.json()["id"]


async def test_what_is_put_on_one_node_is_served_by_another_and_after_a_restart(database_url):
    course, page, key = str(uuid4()), str(uuid4()), str(uuid4())
    with FakeModel() as fake:
        async with operated(database_url, fake) as a, operated(database_url, fake) as b:
            await a.tutor.put_course(CourseSettings(id=course, name="Oceans"))
            await put(b, f"courses/{course}/pages/{page}", TIDES)  # at once, on the other node
            await a.tutor.put_page(course, "exam", title="Exam", text="?", release=date(2099, 1, 1))
            await a.tutor.put_chatbot("second", ChatbotSettings(course=course))
            settings = ChatbotSettings(course=course, default_for_course=True)
            id = await a.tutor.put_chatbot(key, settings)
            await eventually(lambda: id in b.chatbots)
            default = await b.client.get(f"/api/chatbots/default-for-course/{course}")
            assert default.json() == str(id) == key
            async with open_learner(b.url, key) as learner:
                await learner.ask("Why?", page_context={"page_id": page})
                assert "reading the page 'Tides'" in json.dumps(fake.requests[-1])
                await put(a, f"chatbots/{key}", {"course": course, "model": "quote"})
                await eventually(lambda: b.chatbots[id].model is None)
                assert "Moon's gravity" in text_of(await learner.ask("What causes tides?"))
                citation, *_ = (await learner.info())["current_conversation_message_citations"]
                assert citation["page_id"] == page

        async with operated(database_url, fake) as a, operated(database_url, fake) as b:
            pages = f"/api/chatbots/{key}/pages"
            assert (await b.client.get(f"{pages}/{page}")).json()["title"] == "Tides"
            assert (await b.client.get(f"{pages}/exam")).status_code == 404
            assert [await a.tutor.remove_page(course, page) for _ in range(2)] == [True, False]
            with trio.fail_after(20):
                while (await b.client.get(f"{pages}/{page}")).status_code != 404:  # noqa: ASYNC110
                    await trio.sleep(0.05)
            with pytest.raises(ConfigError, match="uses the course"):
                await a.tutor.remove_course(course)
            assert await a.tutor.remove_chatbot(key) and await a.tutor.remove_chatbot("second")
            await eventually(lambda: len(b.chatbots) == 1)
            assert (await b.client.get(f"/api/chatbots/{key}")).status_code == 404


async def test_a_removed_course_comes_back_empty(database_url):
    async with operated(database_url) as site:
        await put(site, "courses/c", {})
        await put(site, "courses/c/pages/week/1", TIDES)
        await put(site, "courses/c", {"name": "Renamed"})
        await put(site, "chatbots/b", {"course": "c"})
        assert (await site.client.get("/api/chatbots/b")).json()["course_name"] == "Renamed"
        assert (await site.client.get("/api/chatbots/b/pages/week/1")).status_code == 200
        for path in ("chatbots/b", "courses/c"):
            assert (await site.client.delete(f"/operator/{path}")).json() == {"removed": True}
        await put(site, "courses/c", {})
        await put(site, "chatbots/b", {"course": "c"})
        assert (await site.client.get("/api/chatbots/b/pages/week/1")).status_code == 404


async def test_the_operators_routes_need_the_key_and_are_off_without_one(database_url):
    async with operated(database_url) as site:
        for header in ("", "Bearer", f"Bearer {KEY}x", f"Basic {KEY}", b"Bearer \xff"):
            for method in ("PUT", "DELETE"):
                for path in ("chatbots/b", "courses/c", "courses/python/pages/p"):
                    response = await site.client.request(
                        method, f"/operator/{path}", json={}, headers={"Authorization": header}
                    )
                    assert response.status_code == 401
        async with running_tutor(database_url) as plain:
            response = await site.client.put(f"{plain.url}/operator/chatbots/b", json={})
            assert response.status_code == 404


async def test_bad_input_is_refused_with_its_cause_and_stores_nothing(database_url, tmp_path):
    cases = [
        ("courses/c", {"folder": str(tmp_path)}, "only the configuration can name a folder"),
        ("courses/c", {"id": "d"}, "same as in the address"),
        ("courses/c", {"language": "elvish"}, "unknown language"),
        ("courses/c", [], "a table"),
        ("courses/python", {}, "set in the configuration"),
        ("courses/" + "c" * 201, {}, "1 to 200"),
        ("courses/c/pages/p", TIDES, "there is no course"),
        ("courses/python/pages/p", {"title": "T"}, "text: is missing"),
        ("courses/python/pages/p", TIDES | {"format": "pdf"}, '"markdown"'),
        ("courses/python/pages/p", TIDES | {"release": "soon"}, "not a date"),
        ("courses/python/pages/p%00", TIDES, "printable"),
        ("chatbots/tutor", {}, "set in the configuration"),
        ("chatbots/a%00", {}, "printable"),
        ("chatbots/b", None, "a table"),
        ("chatbots/b", {"promt": "x"}, "`prompt`"),
        ("chatbots/b", {"course": "pyton"}, '"python"?'),
        ("chatbots/b", {"model": "http://127.0.0.1:1"}, "[models.NAME]"),
        ("chatbots/b", {"access": "signed_in"}, "nobody could sign in"),
        ("chatbots/b", {"allowed_origins": ["https://a.edu\r\nX: y"]}, "an origin"),
        ("chatbots/b", {"retention_days": 10**15}, "at most 36500"),
    ]
    async with operated(database_url) as site:
        for path, body, cause in cases:
            response = await site.client.put(f"/operator/{path}", content=json.dumps(body))
            assert response.status_code == (404 if "no course" in cause else 422), (path, body)
            assert cause in response.json()["message"]
        for path in ("chatbots/tutor", "courses/python"):
            assert (await site.client.delete(f"/operator/{path}")).status_code == 422
        with pytest.raises(ConfigError, match='"signed_in"'):
            await site.tutor.put_chatbot("b", ChatbotSettings(access="signed-in"))
        for call, *arguments in [
            (site.tutor.put_chatbot, uuid4(), ChatbotSettings()),
            (partial(site.tutor.put_page, **TIDES), 5, "p"),
            (site.tutor.remove_page, "python", 17),
        ]:
            with pytest.raises(ConfigError, match="id is a string, not"):
                await call(*arguments)
        stored = (
            "SELECT 1 FROM tutorium.hosted_courses UNION SELECT 1 FROM tutorium.hosted_chatbots"
        )
        assert await site.tutor._services.database.execute(stored) == []


async def test_settings_that_are_put_cannot_name_a_variable(database_url, monkeypatch):
    monkeypatch.setenv("PRIVATE", "hunter2")
    async with operated(database_url) as site:
        await put(site, "chatbots/b", {"access": "code", "class_code": "${PRIVATE}"})
        for code, status in (("hunter2", 401), ("%24%7BPRIVATE%7D", 200)):
            new = "/api/chatbots/b/conversations/new"
            assert (
                await site.client.post(new, headers={"X-Class-Code": code})
            ).status_code == status


async def test_a_model_key_can_come_from_a_callback(database_url):
    tokens = iter(["first", "second"])

    async def token():
        return next(tokens)

    with FakeModel() as fake:
        async with (
            running_tutor(database_url, fake, model_keys={"default": token}) as site,
            open_learner(site.url) as learner,
        ):
            for question in ("One?", "Two?"):
                assert kinds(await learner.ask(question))[-1] == "Done"
            assert site.tutor._services.chatbot("tutor").budget.tokens == 50_000_000
        assert [head["authorization"] for _, head in fake.heads] == [
            "Bearer first",
            "Bearer second",
        ]
        with pytest.raises(ConfigError, match='did you mean "default"'):
            async with running_tutor(database_url, fake, model_keys={"defualt": token}):
                pass
