import base64

import trio

from support.learner import kinds, open_learner
from support.server import running_tutor
from support.teacher import SIGNED_IN, got, open_teacher, signed
from tutorium import Principal

EVERY_SETTING = {
    "name": "Ada",
    "initial_message": "Hello <b>class</b>",
    "initial_suggestions": ["Why?"],
    "instructions": "Use metric units.",
    "help": "hints",
    "contact": "Ask Grace.",
    "language": "fi",
    "learner_languages": ["sv", "uk"],
    "time_zone": "Europe/Helsinki",
    "access": "code",
    "class_code": "otter",
    "allowed_origins": ["https://a.edu"],
    "limits": {"daily_tokens": 10, "weekly_tokens": 20, "messages_per_minute": 3},
    "transcripts": False,
    "retention_days": 30,
    "paused": False,
    "pauses": [{"start": "2099-01-15T09:00:00+02:00", "end": "2099-01-15T12:00:00Z"}],
}
MISTAKES = [
    {"name": "x" * 201, "help": "answers", "retention_days": -1, "language": "elvish"},
    {"instructions": "x" * 20_001, "contact": 5, "time_zone": "Mars/Olympus"},
    {"allowed_origins": ["a.edu/page"], "transcripts": "no", "limits.daily_tokens": "many"},
    {"pauses": [{"start": "2099-01-15T09:00:00", "end": "2099-01-15T12:00:00"}]},
    {"pauses": [{"start": "2099-01-15T09:00:00Z", "end": "2099-01-15T08:00:00Z"}]},
    {"pauses": [{"start": "2099-01-15T09:00:00Z"}], "budget": {"period": "day"}},
    {"access": "signed_in"},
    {"class_code": "useless"},
    {"learner_languages": ["sv", "elvish"]},
    {"nmae": "Ada"},
]


async def test_every_setting_is_changed_refused_at_its_field_and_reset(database_url):
    async with running_tutor(database_url) as site, open_teacher(site) as teacher:
        before = await got(teacher, "settings")
        for patch in MISTAKES:
            response = await teacher.patch("settings", json=patch | {"initial_message": "Fine"})
            assert (response.status_code, set(response.json()["fields"])) == (422, set(patch))
        no_code = await teacher.patch("settings", json={"access": "code"})
        assert list(no_code.json()["fields"]) == ["class_code"]
        assert (await teacher.patch("settings", json=["name"])).status_code == 422
        assert await got(teacher, "settings") == before
        assert (await teacher.patch("settings", json=before)).json() == before

        changed = await teacher.patch("settings", json=EVERY_SETTING)
        assert changed.json() == before | EVERY_SETTING
        async with open_learner(site.url, headers={"X-Class-Code": "otter"}) as learner:
            assert "Hello <b>class</b>" in str(await learner.info())
        field = (await got(teacher, "settings/form"))["fields"]["help"]
        assert (field["value"], field["reset_to"], field["changed"]) == ("hints", "guided", True)
        assert (await teacher.patch("settings", json=dict.fromkeys(before))).json() == before


async def test_two_teachers_lose_nothing_unawares(database_url):
    async with (
        running_tutor(database_url, chatbot={"locked": ["transcripts"]}) as one,
        running_tutor(database_url, chatbot={"locked": ["transcripts"]}) as two,
        open_teacher(one) as teacher,
    ):
        first = await teacher.get("settings")
        assert "transcripts" not in first.json()
        assert "locked" in (await got(teacher, "settings/form"))["fields"]["transcripts"]["fixed"]
        seen, statuses = {"If-Match": first.headers["ETag"]}, []

        async def save(site, patch):
            url = f"{site.url}/teacher/api/chatbots/tutor/settings"
            response = await teacher.patch(url, json=patch, headers=seen)
            statuses.append((response.status_code, list(response.json().get("fields", ()))))

        async with trio.open_nursery() as nursery:
            nursery.start_soon(save, one, {"name": "One"})
            nursery.start_soon(save, two, {"name": "Two"})
            nursery.start_soon(save, two, {"help": "full"})
            nursery.start_soon(save, one, {"contact": "Grace"})
        assert sorted(statuses) == [(200, [])] * 3 + [(412, ["name"])]
        after = await teacher.get("settings")
        assert (after.json()["help"], after.json()["contact"]) == ("full", "Grace")
        seen = {"If-Match": f"W/{after.headers['ETag']}"}
        assert (await teacher.patch("settings", json={"name": "3"}, headers=seen)).is_success


async def test_trying_it_counts_in_no_statistics_and_opens_to_nobody_else(database_url, fake):
    async def sign_in(request):
        return Principal("ada") if request.cookies.get("session") else None

    chatbot = SIGNED_IN | {"paused": True, "budget": {"tokens": 10**6}}
    async with (
        running_tutor(database_url, fake, chatbot=chatbot, sign_in=sign_in) as site,
        open_teacher(site) as teacher,
    ):
        trial = (await teacher.post("trial")).json()
        passed = {"Authorization": f"Bearer {trial['token']}"}
        async with open_learner(site.url, trial["chatbot_id"], headers=passed) as trying:
            assert kinds(await trying.ask("Only trying"))[-1] == "Done"
        overview = await got(teacher, "overview")
        assert not any(overview["totals"].values()) and overview["chatbot"]["budget"]["used"]
        assert await got(teacher, "export/questions.json") == []
        assert (await got(teacher, "conversations"))["items"] == []
        listed = await teacher.get(f"{site.url}/api/chatbots", headers=passed)
        assert trial["chatbot_id"] not in listed.text

        new = f"{site.url}/api/chatbots/{trial['chatbot_id']}/conversations/new"
        for headers in (signed("alice"), {"Cookie": "session=1", "Authorization": ""}):
            assert (await teacher.post(new, headers=headers)).status_code == 401
        assert (await teacher.get("settings", headers=passed)).status_code == 401
        own = f"{site.url}/teacher/api/chatbots/{trial['chatbot_id']}/conversations"
        assert (await teacher.get(own, headers=passed)).status_code == 404

        invited = (await teacher.post("teachers")).json()
        theirs = {"Authorization": f"Bearer {invited['link'].partition('#token=')[2]}"}
        token = (await teacher.post("trial", headers=theirs)).json()["token"]
        revoked = {"Authorization": f"Bearer {token}"}
        assert (await teacher.post(new, headers=revoked)).status_code == 200
        await teacher.delete(f"teachers/{invited['id']}")
        assert (await teacher.post(new, headers=revoked)).status_code == 401
        assert (await teacher.post(new, headers=passed)).status_code == 200
        async with open_teacher(site):  # replaces the administrator's link
            assert (await teacher.post(new, headers=passed)).status_code == 401


async def test_sharing(database_url):
    tables = {"chatbots": {'a "b"': {"course": "python"}}}
    async with running_tutor(database_url, tables=tables) as site, open_teacher(site, 'a "b"') as t:
        share = await got(t, "share")
        assert share["link"] == f"{site.url}/?chatbot=a%20%22b%22"
        assert 'data-chatbot="a &quot;b&quot;"' in share["script"] and len(share["notes"]) == 2
        assert base64.b64decode(share["qr"].partition(",")[2]).startswith(b"\x89PNG")
        proxied = await t.get("share", headers={"Host": "t.edu", "X-Forwarded-Proto": "https"})
        assert proxied.json()["link"].startswith("https://t.edu/?")
        assert (await got(t, "share?address=https://t.edu/x/"))["link"].startswith(
            "https://t.edu/x/?"
        )
        assert (await t.get("share?address=javascript:x")).status_code == 422


async def test_a_teacher_has_no_token_limit(database_url, fake):
    chatbot = SIGNED_IN | {"limits": {"daily_tokens": 1}, "suggestion_model": "default"}
    async with running_tutor(database_url, fake, chatbot=chatbot) as site:
        for role, status in (("learner", 429), ("teacher", 200)):
            async with open_learner(site.url, headers=signed(role, role)) as asker:
                await asker.ask("One")
                assert (await asker.post("suggestions")).status_code == status
                assert (await asker.send("Two")).status_code == status
