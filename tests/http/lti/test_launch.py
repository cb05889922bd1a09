"""Launches as an LMS's servers see them. Each logs in at one node and lands at another."""

import html
import re
import time
from contextlib import asynccontextmanager
from urllib.parse import parse_qsl, urlsplit

import httpx
import jwt
import psycopg

from support.learner import open_learner
from support.server import running_tutor
from support.signing import SECRET, Key, bearer, claims, key_server

ISSUER = "https://lms.example.edu"
CLAIM = "https://purl.imsglobal.org/spec/lti/claim/"
ROLE = "http://purl.imsglobal.org/vocab/lis/v2/"
KEY, OTHER_KEY = Key("1"), Key("2")
LOGIN = {
    "iss": ISSUER,
    "client_id": "10000000000042",
    "login_hint": "7",
    "lti_message_hint": '{"cmid":3,"launchid":"a&b"}',
    "target_link_uri": "https://school.example.edu/tutor/lti/launch?x=1",
}
MESSAGE = {
    "deployment_id": "1",
    "message_type": "LtiResourceLinkRequest",
    "version": "1.3.0",
    "resource_link": {"id": "3"},
    "context": {"id": "12", "title": "Python"},
    "roles": [ROLE + "membership#Learner"],
}


def data(response, name):
    found = re.search(f'data-{name}="([^"]*)"', response.text)
    return found and html.unescape(found[1])


def pass_of(response):
    assert response.status_code == 200, response.text
    return bearer(data(response, "next").partition("#token=")[2])


class Lms:
    def __init__(self, client, keys, first, second):
        self.client, self.keys, self.first, self.second = client, keys, first, second

    async def login(self):
        response = await self.client.post(f"{self.first}/lti/login", data=LOGIN)
        return dict(parse_qsl(urlsplit(data(response, "next")).query))

    async def form(self, sign=KEY.sign, lti=None, **changes):
        asked = await self.login()
        payload = {"iss": ISSUER, "aud": asked["client_id"], "nonce": asked["nonce"]}
        payload |= {"iat": int(time.time()), "name": "Ada Lovelace", "email": "ada@example.edu"}
        payload |= {CLAIM + name: value for name, value in (MESSAGE | (lti or {})).items()}
        return {
            "state": asked["state"],
            "id_token": sign(claims(**{"sub": "7"} | payload | changes)),
        }

    async def post(self, form, node=None):
        return await self.client.post(f"{node or self.second}/lti/launch", data=form)

    async def launch(self, **options):
        return await self.post(await self.form(**options))

    async def status(self, path, headers):
        return (await self.client.get(self.first + path, headers=headers)).status_code


@asynccontextmanager
async def open_lms(database_url):
    with key_server(KEY) as keys:
        platform = {
            "issuer": ISSUER,
            "client_id": 10000000000042,
            "deployments": [1],
            "auth_url": f"{ISSUER}/auth",
            "jwks_url": keys.url,
            "courses": {"12": ["python", "exam"], "13": "java"},
        }
        chatbot = {"course": "python", "access": "signed_in"}
        tables = {
            "chatbots": dict.fromkeys(("python", "exam", "java"), chatbot),
            "lti": {"lms": platform},
        }
        async with (
            running_tutor(database_url, tables=tables) as first,
            running_tutor(database_url, tables=tables) as second,
            httpx.AsyncClient(verify=False, trust_env=False, timeout=60) as client,
        ):
            yield Lms(client, keys, first.url, second.url)


async def test_people_arrive_in_their_courses_chatbot_and_role(database_url):
    async with open_lms(database_url) as lms:
        asked = await lms.login()
        assert asked == {
            "scope": "openid",
            "response_type": "id_token",
            "response_mode": "form_post",
            "prompt": "none",
            "redirect_uri": "https://school.example.edu/tutor/lti/launch",
            "state": asked["state"],
            "nonce": asked["nonce"],
        } | {name: LOGIN[name] for name in ("client_id", "login_hint", "lti_message_hint")}

        headers = pass_of(await lms.launch(lti={"custom": []}))
        async with open_learner(lms.first, "python", headers=headers) as learner:
            await learner.ask("What is a list?")
        lms.keys.keys = [OTHER_KEY.jwk, KEY.jwk]
        again = pass_of(await lms.launch(sign=OTHER_KEY.sign))
        url = f"{learner.conversations}/current/id"
        assert (await lms.client.get(url, headers=again)).json() == learner.id
        assert await lms.status("/api/chatbots/java/allowance", headers) == 401
        assert await lms.status("/api/chatbots/python/allowance", bearer(asked["state"])) == 401
        exam = pass_of(await lms.launch(lti={"custom": {"chatbot": "exam"}}))
        assert await lms.status("/api/chatbots/exam/allowance", exam) == 200

        with psycopg.connect(database_url) as connection:
            stored = connection.execute(
                "SELECT c.learner, t.record FROM tutorium.turns t, tutorium.conversations c"
            ).fetchall()
        carried = jwt.decode(headers["Authorization"][7:], options={"verify_signature": False})
        kept = f"{stored} {carried}"
        assert f"lti:{ISSUER}#7" in kept
        assert "Lovelace" not in kept
        assert "ada@" not in kept

        instructor, kind = ROLE + "membership#Instructor", ROLE + "membership/Instructor#"
        for roles, role in [
            ([instructor], "teacher"),
            ([kind + "TeachingAssistant"], "assistant"),
            ([kind + "TeachingAssistant", instructor], "assistant"),  # as Canvas sends it
            ([kind + "Grader", kind + "PrimaryInstructor"], "teacher"),
            (["Instructor"], "teacher"),
            ([ROLE + "institution/person#Instructor"], None),
            ([ROLE + "membership/Learner#Instructor"], None),
            ([ROLE + "membership#Mentor"], None),
        ]:
            response, teaches = await lms.launch(lti={"roles": roles}), role is not None
            files = await lms.status("/teacher/api/chatbots/python/files", pass_of(response))
            assert files == (200 if role == "teacher" else 403)
            assert bool(data(response, "overview")) == teaches
            overview = "/teacher/api/chatbots/{}/overview".format
            assert await lms.status(overview("python"), pass_of(response)) == (
                200 if teaches else 403
            )
            assert await lms.status(overview("java"), pass_of(response)) == 401


async def test_a_bad_launch_gets_a_page_that_names_the_cause(database_url):
    def refused(response, cause):
        assert 400 <= response.status_code < 500, cause
        assert response.headers["Content-Type"].startswith("text/html")
        assert cause in html.unescape(response.text)
        assert "#token=" not in response.text
        assert "<b>" not in response.text

    def forged(payload):
        return jwt.encode(payload, OTHER_KEY.private, "RS256", {"kid": KEY.kid})

    ours = LOGIN["client_id"]
    async with open_lms(database_url) as lms:
        for cause, options in [
            ("wrong issuer", {"iss": "https://other.example.edu"}),
            ("wrong audience", {"aud": "another tool"}),
            ("wrong audience", {"aud": [ours, "another tool"]}),
            ("wrong audience", {"azp": "another tool"}),
            ("deployment '2'", {"lti": {"deployment_id": "2"}}),
            ("signature", {"sign": forged}),
            ("algorithm", {"sign": lambda payload: jwt.encode(payload, SECRET)}),
            ("algorithm", {"sign": lambda payload: jwt.encode(payload, None, "none")}),
            ("malformed", {"sign": lambda payload: "junk"}),
            ("expired", {"exp": int(time.time()) - 120}),
            ("`sub`", {"sub": None}),
            ("another login", {"nonce": "stolen"}),
            ("version", {"lti": {"version": "1.1"}}),
            ("deep linking", {"lti": {"message_type": "LtiDeepLinkingRequest"}}),
            ("malformed", {"lti": {"roles": "Instructor"}}),
            ("no course", {"lti": {"context": None}}),
            ("is '<b>14'", {"lti": {"context": {"id": "<b>14"}}}),
            ("no tutor named 'java'", {"lti": {"custom": {"chatbot": "java"}}}),
        ]:
            refused(await lms.launch(**options), cause)

        form = await lms.form(aud=[ours])
        refused(await lms.post(form | {"state": form["state"][:-9]}), "state")
        pass_of(await lms.post(form))
        refused(await lms.post(form, lms.first), "used already")
        refused(await lms.post({"error": "login_required"}), "login_required")
        for name, value, cause in [
            ("iss", "https://other.example.edu", "issuer"),
            ("client_id", "5", "client id"),
            ("login_hint", "", "login_hint"),
        ]:
            params = LOGIN | {name: value}
            refused(await lms.client.get(f"{lms.first}/lti/login", params=params), cause)
