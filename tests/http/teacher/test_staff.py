"""What an assistant may do, and what the audit record holds."""

import trio
from msgspec import Struct
from quart import Blueprint

from support.learner import open_learner
from support.server import running_tutor
from support.teacher import got, open_teacher, sql
from tutorium.db.erasure import Retention
from tutorium.http.operations import Body, operation


async def invited(administrator, **body):
    link = (await administrator.post("teachers", json=body)).json()["link"]
    return {"Authorization": f"Bearer {link.partition('#token=')[2]}"}


async def test_an_assistant_answers_but_makes_no_page_and_all_is_recorded(database_url, fake):
    async with (
        running_tutor(database_url, fake) as site,
        open_teacher(site) as admin,
        open_learner(site.url) as learner,
    ):
        turn = (await learner.ask("My private words"))[0]["data"]["turn_id"]
        ada, tim = (
            await invited(admin, name="Ada"),
            await invited(admin, name="Tim", role="assistant"),
        )
        [chatbot] = (await admin.get(f"{site.url}/teacher/api/chatbots", headers=tim)).json()
        assert chatbot["role"] == "assistant"

        async def status(who, method, path, **options):
            return (await admin.request(method, path, headers=who, **options)).status_code

        answer = f"referrals/{turn}/answer"
        assert await status(tim, "PUT", answer, json={"text": "Hush", "page_title": "T"}) == 403
        assert await status(tim, "PUT", answer, json={"text": "Hush"}) == 200
        assert await status(ada, "PUT", answer, json={"text": "Hush", "page_title": "T"}) == 200
        assert await status(tim, "PUT", answer, json={"text": "No", "replaces": "Hush"}) == 403
        for _ in range(2):
            assert await status(tim, "GET", f"conversations/{learner.id}") == 200
            assert await status(tim, "GET", "export/days.csv?days=7") == 200
        changes = {"access": "code", "class_code": "Hush", "limits": {"daily_tokens": 5}}
        assert await status(ada, "PATCH", "settings", json=changes) == 200
        assert await status(ada, "PATCH", "settings", json={"retention_days": "Hush"}) == 422
        assert await status(ada, "PUT", "files/a.md?draft=true", content=b"Hush") == 200
        assert await status(ada, "GET", "files") == 200
        model = {"url": f"{fake.url}?key=Hush", "model": "m", "key": "Hush"}
        assert (await admin.put(f"{site.url}/teacher/api/models/m", json=model)).is_success

        record = (await admin.get("audit", headers=ada)).json()["items"][::-1]
        assert [(e["who"].split()[0], e["action"], e["subject"]) for e in record[2:]] == [
            ("Tim", "answer_question", f"{turn}, text"),
            ("Ada", "answer_question", f"{turn}, text, page_title"),
            ("Tim", "get_transcript", str(learner.id)),
            ("Tim", "export_table", "days.csv, days = 7"),
            ("Tim", "export_table", "days.csv, days = 7"),
            ("Ada", "change_settings", "access = code, class_code, limits.daily_tokens = 5"),
            ("Ada", "put_file", "a.md, draft = true"),
        ]
        assert record[1]["subject"].startswith("Tim (link ")
        assert record[1]["subject"].endswith("role = assistant")
        whole = (await got(admin, f"{site.url}/teacher/api/audit"))["items"]
        assert whole[1:] == record[::-1]
        assert (whole[0]["action"], whole[0]["subject"]) == ("connect_model", "m, url, model, key")
        assert "Hush" not in str(whole) and "private" not in str(whole)

        for days in range(1, 51):
            await admin.patch("settings", json={"retention_days": days})
        first = await got(admin, "audit")
        assert (await got(admin, f"audit?cursor={first['cursor']}"))["items"] == record[::-1]
        sql(
            database_url,
            "UPDATE tutorium.audit SET created_at = '2001-01-01' WHERE who LIKE 'Tim%'",
        )
        services = site.tutor._services
        await Retention(services.database).purge(services.catalog.calendar.period("week")[0])
        assert sql(database_url, "SELECT count(*) FROM tutorium.audit") == [(6 + 50,)]


class Marking(Struct):
    words: str
    points: int


async def test_a_new_route_is_guarded_and_recorded_even_if_its_caller_hangs_up(database_url):
    routes, begun = Blueprint("new", __name__), trio.Event()

    @routes.post("/teacher/api/chatbots/<bot>/marks/<name>")
    @operation("teacher")
    async def mark(name: str, body: Body[Marking]) -> None:
        """Marks."""
        if not (await body.read()).points:
            begun.set()
            await trio.sleep_forever()

    async with running_tutor(database_url) as site:
        site.tutor.app._got_first_request = False
        site.tutor.app.register_blueprint(routes)
        async with open_teacher(site) as admin:
            body = {"words": "Hush", "points": 3, "Hush": 1}
            assistant = await invited(admin, role="assistant")
            assert (await admin.post("marks/a", json=body, headers=assistant)).status_code == 403
            assert (await admin.post("marks/a", json=body)).is_success
            async with trio.open_nursery() as nursery:
                nursery.start_soon(lambda: admin.post("marks/b", json=body | {"points": 0}))
                await begun.wait()
                nursery.cancel_scope.cancel()
            with trio.fail_after(20):
                while len(record := (await got(admin, "audit"))["items"]) < 3:  # noqa: ASYNC110
                    await trio.sleep(0.05)
    subjects = [each["subject"] for each in record[:2]]
    assert subjects == ["b, interrupted, and may have taken effect", "a, words, points = 3"]
