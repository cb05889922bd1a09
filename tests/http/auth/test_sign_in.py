import time
from urllib.parse import quote

import jwt
import quart
import trio

from support.learner import kinds, open_learner
from support.signing import SECRET, Key, bearer, claims, key_server, signed
from tutorium import Principal
from tutorium.http.auth import jwks, rates

SIGNED_IN = {"access": "signed_in", "sign_in": {"secret": SECRET}}
FRONTEND = "https://course.example.edu"


def code(text):
    return {"X-Class-Code": quote(text)}


async def new(site, chatbot, headers=None):
    return await site.client.post(f"{chatbot}/conversations/new", headers=headers)


async def test_a_class_code_is_accepted_as_people_type_it(serve):
    async with serve({"a": {"access": "code", "class_code": "Syksy-ä€ 26"}}) as site:
        for typed in ("Syksy-ä€ 26", "  SYKSY-Ä€\u00a026 ", "syksy-a\u0308€26"):
            assert (await new(site, "a", code(typed))).status_code == 200
        for headers in (None, code("syksy-a€26"), code(" "), {"X-Class-Code": "%ff%"}):
            assert (await new(site, "a", headers)).status_code == 401


async def test_guessing_stops_the_guesser_and_spares_the_class_on_any_node(serve, monkeypatch):
    monkeypatch.setattr(
        "tutorium.http.auth.class_codes.WRONG_CODES_BY_ADDRESS", rates.Rate(3, 1, "Too many.")
    )
    chatbots = {"a": {"access": "code", "class_code": "right"}}
    async with serve(chatbots) as other, serve(chatbots) as site:
        inside = bearer((await new(other, "a", code("right"))).json()["anonymous_token"])
        for guess in ["last term's"] * 5 + ["one", "two"]:
            assert (await new(site, "a", code(guess))).status_code == 401
        for headers in (code("three"), code("right"), code("right") | bearer("a" * 128)):
            assert (await new(site, "a", headers)).status_code == 429
        assert (await new(site, "a", code("right") | inside)).status_code == 200
        elsewhere = {"X-Forwarded-For": "203.0.113.9"}
        assert (await new(site, "a", code("right") | elsewhere)).status_code == 200


async def test_a_bad_jwt_is_refused_with_its_cause(serve):
    good = {"iss": "site", "aud": "tutor"}
    sign_in = {"secret": SECRET, "issuer": "site", "audience": "tutor"}
    refused = [
        ("expired", signed(**good, exp=int(time.time()) - 60)),
        ("`exp`", signed(**good, exp=None)),
        ("`sub`", signed(None, **good)),
        ("`sub`", signed("", **good)),
        ("`sub`", signed("a\0", **good)),
        ("`sub`", signed({"a": 1}, **good)),
        ("not valid yet", signed(**good, nbf=int(time.time()) + 600)),
        ("issuer", signed(iss="other", aud="tutor")),
        ("audience", signed(iss="site", aud="other")),
        ("`aud`", signed(iss="site")),
        ("signature", signed(secret=SECRET[::-1], **good)),
        ("signature", bearer(jwt.encode(claims(), SECRET, headers={"kid": "tutorium-pass"}))),
        ("algorithm", bearer(jwt.encode(claims(**good), None, "none"))),
        ("algorithm", bearer(Key("k").sign(claims(**good)))),
        ("malformed", bearer("a.b.c")),
        ("malformed", signed(**good, exp=[1])),
    ]
    async with serve({"a": {"access": "signed_in", "sign_in": sign_in}}) as site:
        for subject in ("ada", 42):
            response = await new(site, "a", signed(subject, **good))
            assert (response.status_code, response.json()["anonymous_token"]) == (200, None)
        for cause, headers in refused:
            response = await new(site, "a", headers)
            assert response.status_code == 401, cause
            assert cause in response.json()["message"]


async def test_one_name_from_two_sources_is_two_people(serve):
    async def sign_in(request):
        return Principal(name) if (name := request.cookies.get("session")) else None

    async with serve({"a": SIGNED_IN, "b": SIGNED_IN}, sign_in=sign_in) as site:
        callers = [("a", signed("ada")), ("b", signed("ada")), ("a", {"Cookie": "session=ada"})]
        made = [(await new(site, *caller)).json() for caller in [*callers, callers[0]]]
        assert len({each["user_id"] for each in made}) == 3
        stop = f"a/conversations/{made[0]['id']}/stop"
        assert (await site.client.post(stop, headers=callers[2][1])).status_code == 403


async def test_published_keys_are_cached_rotate_and_cannot_be_hammered(serve, monkeypatch):
    first, second, unknown = Key("1"), Key("2"), Key("3")
    good = claims(iss="site", aud="tutor")
    with key_server(first) as keys:
        keys.keys += [{"kty": "oct", "k": "c2VjcmV0", "kid": "shared"}, {"kty": "RSA"}, "junk"]
        sign_in = {"jwks_url": keys.url, "issuer": "site", "audience": "tutor"}
        async with serve({"a": {"access": "signed_in", "sign_in": sign_in}}) as site:

            async def expect(status, token):
                assert (await new(site, "a", bearer(token))).status_code == status

            async with trio.open_nursery() as nursery:
                for _ in range(8):
                    nursery.start_soon(expect, 200, first.sign(good))
            await expect(401, jwt.encode(good, SECRET, headers={"kid": "shared"}))
            assert keys.fetches == 1

            keys.keys = [second.jwk]
            await expect(200, second.sign(good))
            for token in [first.sign(good), unknown.sign(good)] * 10:
                await expect(401, token)
            assert keys.fetches <= 5

            keys.status = 500
            monkeypatch.setattr(jwks, "FRESH_SECONDS", 0)
            monkeypatch.setattr(jwks, "FETCHES", rates.Rate(1000, 1000, ""))
            await expect(200, second.sign(good))
            await expect(503, unknown.sign(good))


async def test_a_hosts_cookie_counts_only_from_its_own_or_an_allowed_site(serve):
    async def sign_in(request):
        assert quart.g.tutorium_chatbot in ("a", "coded")
        return Principal("ada") if request.cookies.get("session") == "1" else None

    chatbots = {
        "a": {"access": "signed_in", "allowed_origins": [FRONTEND, "https://*.example.org"]},
        "coded": {"access": "code", "class_code": "right"},
    }
    cookie, evil = {"Cookie": "session=1"}, {"Origin": "https://evil.example.org"}
    async with serve(chatbots, sign_in=sign_in) as site:
        for status, headers in [
            (200, {}),
            (200, {"Origin": site.url}),
            (200, {"Origin": "https://public.example", "Sec-Fetch-Site": "same-origin"}),
            (200, {"Origin": FRONTEND, "Sec-Fetch-Site": "cross-site"}),
            (401, evil),
            (401, {"Origin": "null"}),
            (401, {"Sec-Fetch-Site": "cross-site"}),
            (401, evil | {"Sec-Fetch-Site": "same-site", "X-Requested-With": "tutorium"}),
        ]:
            response = await new(site, "a", cookie | headers)
            assert response.status_code == status, headers
            credentials = "Access-Control-Allow-Credentials" in response.headers
            assert credentials == (headers.get("Origin") == FRONTEND)
        assert (await new(site, "a")).status_code == 401
        assert (await new(site, "coded", cookie)).status_code == 401
        assert (await new(site, "coded", cookie | code("right"))).json()["user_id"]
        async with open_learner(site.url, "a", headers=cookie) as learner:
            assert kinds(await learner.ask("Hello"))[-1] == "Done"


async def test_a_hosts_wrong_principal_is_named_in_the_log_and_never_stored(serve, caplog):
    async def sign_in(request):
        return given

    async with serve({"a": {"access": "signed_in"}}, sign_in=sign_in) as site:
        for wrong, cause in [
            ("ada", "got `str`"),
            (Principal(42), "got `int` - at `$.id`"),
            (Principal(""), "1 to 255"),
            (Principal("a" * 256), "1 to 255"),
            (Principal("a\0"), "1 to 255"),
            (Principal("ada", role="admin"), "$.role"),
            (Principal("ada", attributes={"year": 2}), "$.attributes"),
        ]:
            given = wrong
            caplog.clear()
            assert (await new(site, "a")).status_code == 500
            assert cause in caplog.text
        stored = "SELECT id FROM tutorium.conversations"
        assert await site.tutor._services.database.execute(stored) == []

        given = Principal("ada", attributes={"name": "A\0"})
        async with open_learner(site.url, "a") as learner:
            assert kinds(await learner.ask("Hello"))[-1] == "Done"


async def test_only_a_chatbots_own_sites_may_call_it_from_a_browser(serve):
    allowed = "Access-Control-Allow-Origin"
    origin = {"Origin": FRONTEND}
    async with serve({"a": {"allowed_origins": [FRONTEND]}, "b": {}}) as site:
        preflight = await site.client.options("a/conversations/new", headers=origin)
        assert (preflight.status_code, preflight.headers[allowed]) == (200, FRONTEND)
        assert "Idempotency-Key" in preflight.headers["Access-Control-Allow-Headers"]
        assert "Access-Control-Allow-Credentials" not in preflight.headers
        async with open_learner(site.url, "a", headers=origin) as learner:
            for message, status in (("Hello", 200), ("", 422)):
                response = await learner.send(message)
                assert (response.status_code, response.headers[allowed]) == (status, FRONTEND)
                assert response.headers["Access-Control-Expose-Headers"] == "Retry-After"
        assert allowed not in (await new(site, "b", origin)).headers
        assert allowed not in (await new(site, "a", {"Origin": FRONTEND + ".evil.test"})).headers
