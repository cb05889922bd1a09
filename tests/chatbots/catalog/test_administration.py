from contextlib import asynccontextmanager
from functools import partial

import trio

from support.fake_model import Reply, Silence, Status, Text
from support.learner import open_learner, text_of
from support.server import running_tutor
from support.teacher import everything_stored, got, open_teacher, sql

BARE = {"courses": {}, "chatbots": {}}
KEY = "sk-a-key-that-is-never-read-back"


@asynccontextmanager
async def administered(database_url, fake=None, **options):
    async with running_tutor(database_url, fake, **options) as site, open_teacher(site) as admin:
        admin.base_url = f"{site.url}/teacher/api/"
        yield site, admin


async def done(request):
    response = await request
    assert response.status_code == 200, response.text
    return response.json()


async def fields(request, status=422):
    response = await request
    assert response.status_code == status, response.text
    return response.json()["fields"]


async def test_from_nothing_to_an_answer_and_back(database_url, fake):
    async with administered(database_url, tables=BARE) as (site, admin):
        assert (await got(admin, "me"))["administrator"] is True
        assert await got(admin, "chatbots") == await got(admin, "models") == []
        made = await done(admin.post("chatbots", json={"name": " Océans & tides "}))
        assert made["key"].startswith("oceans-tides-") and made["name"] == "Océans & tides"
        assert made["budget"]["limit"] == 50_000_000 and not made["has_model"]
        course = f"chatbots/{made['id']}"
        await site.tutor.put_page(made["key"], "p", title="Tides", text="The Moon causes tides.")
        model = {"url": fake.url, "model": "fake", "key": KEY}
        assert (await done(admin.put("models/default", json=model)))["used_by"] == [made["key"]]
        await done(admin.patch(f"{course}/settings", json={"contact": "Ask Ada."}))
        await done(admin.post(f"{course}/teachers", json={"name": "Grace"}))

        code = {"X-Class-Code": (await got(admin, f"{course}/share"))["class_code"]}
        async with (
            running_tutor(database_url, tables=BARE) as other,
            open_learner(other.url, made["id"], headers=code) as learner,
        ):
            assert text_of(await learner.ask("What causes tides?")) == "An answer."
        assert fake.heads[-1][1]["authorization"] == f"Bearer {KEY}"

        await done(admin.patch(f"{course}/settings", json={"model": "default"}))
        assert "uses this model" in (await admin.delete("models/default")).text
        await done(admin.delete(course))
        assert await done(admin.delete("models/default")) == {"removed": True}
        assert await got(admin, "chatbots") == []
        record = str(sql(database_url, "DELETE FROM tutorium.audit RETURNING *"))  # which stays
        assert "Grace" in record and KEY not in record and "Ask Ada" not in record
        stored = everything_stored(database_url)
        assert not [word for word in (KEY, "Grace", "Ask Ada", "Océans &") if word in stored]
        assert not sql(database_url, "SELECT 1 FROM tutorium.course_sources WHERE name = 'host:p'")
        # Or they would return with the course that an LMS's next launch makes under the same id.
        assert not sql(database_url, "SELECT 1 FROM tutorium.conversations")
        days = "SELECT retention_days FROM tutorium.chatbot_states WHERE chatbot_id = %s"
        assert sql(database_url, days, made["id"]) == [(1,)]


async def test_a_key_is_kept_but_never_read_back_or_sent_elsewhere(database_url, fake):
    async with administered(database_url, tables=BARE) as (_, admin):
        model = {"url": fake.url, "model": "fake", "max_input_tokens": 500}
        replies = [await admin.put("models/m", json=model | {"key": KEY})]
        replies += [await admin.put("models/m", json=model), await admin.get("models")]
        assert replies[-1].json()[0]["has_key"]
        assert (await done(admin.post("models/m/test")))["findings"][0]["level"] == "ok"
        assert fake.heads[-1][1]["authorization"] == f"Bearer {KEY}"
        fake.script(Status(401, {"error": {"message": f"Wrong key {KEY}"}}))
        replies.append(await admin.post("models/m/test", json=model))
        assert not replies[-1].json()["ok"] and "refuses the key" in replies[-1].text
        assert not [reply for reply in replies if KEY in reply.text]

        moved = model | {"url": f"{fake.url}/elsewhere"}
        assert "key" in await fields(admin.put("models/m", json=moved))
        assert "key" in await fields(admin.post("models/m/test", json=moved))
        assert "url" in await fields(admin.put("models/m", json={"url": "ftp://x"}))
        assert "name" in await fields(admin.put("models/quote", json=model))
        assert not (await done(admin.put("models/m", json=moved | {"key": None})))["has_key"]


async def test_a_silent_models_test_ends(database_url, fake, monkeypatch):
    monkeypatch.setattr("tutorium.http.admin.courses.TEST_SECONDS", 0.1)
    fake.script(Reply(Text("Half ", Silence())))
    async with administered(database_url, fake) as (_, admin):
        tested = await done(admin.post("models/default/test"))
        assert not tested["ok"] and "it is slow" in tested["findings"][0]["text"]


async def test_an_invited_teacher_has_one_course_and_no_say_in_cost(database_url, fake):
    async with administered(database_url, fake) as (site, admin):
        made = await done(admin.post("chatbots", json={"name": "Mine", "budget": {"tokens": 9}}))
        mine = f"chatbots/{made['id']}"
        invited = await done(admin.post(f"{mine}/teachers"))
        address, token = invited["link"].split("#token=")
        assert address == f"{site.url}/teacher" and token not in everything_stored(database_url)
        teacher = {"Authorization": f"Bearer {token}"}

        assert [c["id"] for c in await done(admin.get("chatbots", headers=teacher))] == [made["id"]]
        assert (await admin.get("chatbots/tutor/settings", headers=teacher)).status_code == 403
        assert "budget" not in await done(admin.get(f"{mine}/settings", headers=teacher))
        for name, value in {
            "budget": {"tokens": 10**9},
            "model": "default",
            "sign_in": {"jwks_url": fake.url, "issuer": "i", "audience": "a"},
            "azure_search": {"url": fake.url},
            "course": "python",
        }.items():
            patch = admin.patch(f"{mine}/settings", json={name: value}, headers=teacher)
            assert list(await fields(patch, 403)) == [name]
        await done(admin.patch(f"{mine}/settings", json={"budget": {"tokens": 20}}))
        assert (await got(admin, f"{mine}/overview"))["chatbot"]["budget"]["limit"] == 20

        assert [each["id"] for each in await got(admin, f"{mine}/teachers")] == [invited["id"]]
        assert not (await done(admin.delete(f"chatbots/tutor/teachers/{invited['id']}")))["removed"]
        assert (await done(admin.delete(f"{mine}/teachers/{invited['id']}")))["removed"]
        assert (await admin.get("chatbots", headers=teacher)).status_code == 401

        for name in ("", " ", "a\x1b[2J", "x" * 201, 5):
            assert "name" in await fields(admin.post("chatbots", json={"name": name}))
        assert "model" in await fields(admin.post("chatbots", json={"name": "A", "model": "no"}))
        for path in ("chatbots/tutor", "models/default"):
            assert "configuration" in (await admin.delete(path)).json()["message"]


async def test_launches_that_come_together_make_one_course(database_url):
    made = []

    async def make(site):
        administration = site.tutor._services.administration
        made.append(await administration.make_course("Oceans", key="lti:1", access="signed_in"))

    async with running_tutor(database_url) as one, running_tutor(database_url) as two:
        async with trio.open_nursery() as nursery:
            for site in (one, two, one):
                nursery.start_soon(make, site)
        assert {(each.key, each.course.name) for each in made} == {("lti:1", "Oceans")}
        assert len(made) == 3 and len(one.tutor._services.chatbots) == 2


async def test_a_new_course_is_closed_by_a_code_of_its_own(database_url):
    async with administered(database_url, tables=BARE) as (site, admin):
        keys = [(await done(admin.post("chatbots", json={"name": "A"})))["key"] for _ in range(2)]
        codes = [(await got(admin, f"chatbots/{key}/share"))["class_code"] for key in keys]
        new = f"{site.url}/api/chatbots/{keys[0]}/conversations/new"
        for code, status in (("", 401), (codes[1], 401), (codes[0].upper(), 200)):
            reply = await admin.post(new, headers={"X-Class-Code": code, "Authorization": ""})
            assert reply.status_code == status
        listed = partial(admin.get, f"{site.url}/api/chatbots", headers={"Authorization": ""})
        assert not {each["key"] for each in (await listed()).json()} & set(keys)
        await done(admin.patch(f"chatbots/{keys[0]}/settings", json={"access": "public"}))
        assert {each["key"] for each in (await listed()).json()} & set(keys) == {keys[0]}
        assert (await admin.post(new, headers={"Authorization": ""})).status_code == 200


async def test_a_paid_model_brings_a_budget_that_can_be_lifted(database_url, fake):
    async def budget():
        return (await got(admin, "chatbots"))[0]["budget"]

    async with administered(database_url) as (_, admin):
        await done(admin.put("models/default", json={"url": fake.url}))
        assert await budget() is None
        await done(admin.put("models/default", json={"url": fake.url, "key": KEY}))
        assert (await budget()).items() >= {"limit": 50_000_000, "questions": 10_000}.items()
        money = {"money": 50, "input_price": 0.25, "output_price": 2}
        for given, questions in ((money, 26_000), ("unlimited", None), (None, 10_000)):
            await done(admin.patch("chatbots/tutor/settings", json={"budget": given}))
            assert (await budget() or {}).get("questions") == questions
        for wrong in ("none", 5, False):
            patch = admin.patch("chatbots/tutor/settings", json={"budget": wrong})
            assert "unlimited" in (await fields(patch))["budget"]
