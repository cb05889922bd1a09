"""The school's sign-in, against a real OpenID Connect provider."""

import json

import httpx
import pytest

from support.school import CLIENT, open_id_provider
from support.server import running_tutor
from support.teacher import everything_stored, got, open_teacher, sql
from tutorium.db.site import ProviderSettings
from tutorium.db.teacher import TeacherTable
from tutorium.http.auth.provider import _account

ADA = {"sub": "1", "name": "Ada", "email": "Ada@Example.edu", "email_verified": True}
CHATBOTS = {"chatbots": {key: {"course": "python"} for key in ("tutor", "other", "third")}}


@pytest.mark.parametrize(
    ("token", "userinfo", "trusted", "expected"),
    [
        ({"email": "A@x.edu"}, {}, True, "a@x.edu"),
        ({"email": "a@x.edu"}, ADA | {"email": "a@x.edu", "email_verified": False}, True, None),
        ({"email": "a@x.edu", "email_verified": False}, {"email": "a@x.edu"}, True, None),
        ({"email": "b@x.edu"}, {"email": "a@x.edu", "email_verified": "true"}, False, "a@x.edu"),
        ({"email": "a@x.edu (b@y.org)", "email_verified": True}, {}, False, None),
    ],
)
def test_only_an_address_that_is_vouched_for_counts(token, userinfo, trusted, expected):
    settings = ProviderSettings(issuer="https://x.edu", client_id="c", trust_addresses=trusted)
    assert _account(settings, token | {"sub": "1"}, userinfo).email == expected


async def provider_reply(api, claims):
    """What the page would send, after this account has logged in."""
    async with httpx.AsyncClient(trust_env=False, verify=False, follow_redirects=True) as browser:
        login = (await browser.post(f"{api}/sign-in")).json()
        form = await browser.get(login["url"])
        back = (await browser.get(form.url, params={"claims": json.dumps(claims)})).url.params
    return {"ticket": login["ticket"], "state": back["state"], "code": back["code"]}


async def test_staff_sign_in_by_address_or_group_and_links_can_be_turned_off(database_url):
    async with running_tutor(database_url, tables=CHATBOTS) as site, open_teacher(site) as admin:
        api = admin.base_url = f"{site.url}/teacher/api"

        async def sign_in(claims):
            reply = await admin.post("session", json=await provider_reply(api, claims))
            return (
                {"Authorization": f"Bearer {reply.json()['token']}"}
                if reply.is_success
                else reply.status_code
            )

        async def courses(headers):
            reply = await admin.get("chatbots", headers=headers)
            return (
                {c["key"]: c["role"] for c in reply.json()}
                if reply.is_success
                else reply.status_code
            )

        async def invite(key, **body):
            return await admin.post(f"chatbots/{key}/teachers", json=body)

        link = {"Authorization": f"Bearer {(await invite('tutor')).json()['link'].split('=')[1]}"}
        assert (await invite("tutor", group="tas")).status_code == 422
        with open_id_provider(site.url) as settings:
            pasted = f" {settings['issuer']}/.well-known/openid-configuration"
            wrong = settings | {"issuer": pasted, "client_secret": "wrong"}
            assert (await admin.put("provider", json=wrong)).is_success
            refused = await admin.post("session", json=await provider_reply(api, ADA))
            assert "secret is probably wrong" in refused.text
            await admin.put("provider", json=settings)
            shown = await admin.put("provider", json=settings | {"client_secret": None})
            assert CLIENT["client_secret"] not in shown.text + everything_stored(database_url)

            assert await sign_in(ADA) == 403
            assert sql(database_url, "SELECT 1 FROM tutorium.staff_sessions") == []
            by_address = (await invite("tutor", email="Ada L <ADA@example.edu>")).json()
            assert by_address["link"] is None
            for key in "tutor", "other":
                await invite(key, group="tas", role="assistant")
            for unverified in ADA | {"email_verified": False}, {"email": ADA["email"]}:
                assert await sign_in(unverified | {"sub": "2"}) == 403
            ada = await sign_in(ADA | {"groups": ["tas"]})
            assert await courses(ada) == {"tutor": "teacher", "other": "assistant"}
            assert (await admin.get("chatbots/other/files", headers=ada)).status_code == 403
            await admin.patch("chatbots/tutor/settings", json={"paused": True}, headers=ada)
            assert (await got(admin, "audit"))["items"][0]["who"] == "Ada (ada@example.edu)"
            trial = (await admin.post("chatbots/tutor/trial", headers=ada)).json()
            progress = f"{site.url}/api/chatbots/{trial['chatbot_id']}/progress"
            trying = {"Authorization": f"Bearer {trial['token']}"}
            assert (await admin.get(progress, headers=trying)).status_code == 200
            await admin.delete(f"chatbots/tutor/teachers/{by_address['id']}")
            assert (await admin.get(progress, headers=trying)).status_code == 401
            assert await courses(ada) == {"tutor": "assistant", "other": "assistant"}
            assert await sign_in(ADA) == await courses(ada) == 403  # she has left the group

            await admin.post("administrators", json={"group": "it"})
            root = {"sub": "3", "groups": "it"}
            first, second = await provider_reply(api, root), await provider_reply(api, root)
            for swapped, status in ("ticket", 401), ("code", 422):
                mixed = first | {swapped: second[swapped]}
                assert (await admin.post("session", json=mixed)).status_code == status
            statuses = [(await admin.post("session", json=first)).status_code for _ in range(2)]
            assert statuses == [200, 422]
            root = await sign_in(root)

        assert len(await courses(root)) == 3
        assert (await admin.put("links", json={"links": False})).status_code == 422
        assert (await admin.put("links", json={"links": False}, headers=root)).is_success
        assert await courses(link) == await courses({}) == 401
        token, _ = await TeacherTable(site.tutor._services.database).issue_token()
        admin.headers["Authorization"] = f"Bearer {token}"  # as from the command line
        assert (await invite("tutor", name="By link")).status_code == 422
        await admin.delete("session", headers=root)
        assert await courses(root) == 401
        await admin.delete("provider")
        assert (await courses(link), await courses(ada)) == ({"tutor": "teacher"}, 401)
