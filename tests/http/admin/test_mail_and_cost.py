"""Mail to staff, through a real SMTP server, and cost by course and month."""

import csv

import pytest
import trio
import trustme

from support.learner import open_learner
from support.school import SMTP_PASSWORD, smtp_server
from support.server import running_tutor
from support.teacher import everything_stored, got, open_teacher, sql
from tutorium.core.email_addresses import email_address
from tutorium.http.mail.notices import Notices

SPEND = """INSERT INTO tutorium.usage_sums
    VALUES (%s, coalesce(%s, (now() AT TIME ZONE 'UTC')::date), %s, %s, %s, %s, 0)"""


@pytest.fixture
def smtp(monkeypatch):
    authority = trustme.CA()
    with authority.cert_pem.tempfile() as trusted, smtp_server(authority) as server:
        monkeypatch.setenv("SSL_CERT_FILE", trusted)
        yield server


async def test_two_nodes_tell_each_address_once_a_day(database_url, fake, smtp):
    settings = {"name": "Päivi", "budget": {"tokens": 100_000}, "notify": ["a@gone.example"]}
    async with (
        running_tutor(database_url, fake, chatbot=settings) as site,
        running_tutor(database_url, fake, chatbot=settings) as second,
        open_teacher(site) as admin,
        open_learner(site.url) as learner,
    ):
        mail, services = f"{site.url}/teacher/api/mail", site.tutor._services
        chatbot = services.chatbot("tutor")

        async def sent(hours_later=0):
            sql(
                database_url,
                "UPDATE tutorium.mailings SET sent_at = sent_at - %s * interval '1h'",
                hours_later,
            )
            smtp.inbox.clear()
            async with trio.open_nursery() as nursery:
                for node in site.tutor._services, second.tutor._services:
                    await node.catalog.ledger.refresh(node.chatbots, age=0)
                    nursery.start_soon(Notices(node).send_due)
            texts = {each["To"].partition("@")[0]: each.get_content() for each in smtp.inbox}
            assert len(texts) == len(smtp.inbox)
            return texts

        await admin.post("teachers", json={"email": "teacher@example.edu"})
        await admin.post("teachers", json={"email": "assistant@example.edu", "role": "assistant"})
        await admin.put(mail, json=smtp.settings | {"password": "wrong"})
        assert await sent() == {} and (await got(admin, mail))["failure"] is None

        turn = (await learner.ask("My private words"))[0]["data"]["turn_id"]
        await learner.client.put(
            f"{learner.conversation}/referrals/{turn}", json={"note": "private"}
        )
        await admin.put("files/loops-solutions.md", content=b"# Loops\n\nAll loops end.\n")
        with trio.fail_after(30):
            while not (await got(admin, "files"))["counts"]["unconfirmed"]:  # noqa: ASYNC110
                await trio.sleep(0.05)
        assert await sent() == {} and "535" in (await got(admin, mail))["failure"]
        assert "535" in (await admin.post(f"{mail}/test", json={"to": "me@example.edu"})).text

        await admin.put(mail, json=smtp.settings)
        moved = smtp.settings | {"password": None, "port": smtp.settings["port"] + 1}
        assert (await admin.put(mail, json=moved)).status_code == 422
        shown = await admin.put(mail, json=smtp.settings | {"password": None})
        assert SMTP_PASSWORD not in shown.text + everything_stored(database_url)
        texts = await sent()
        assert texts["teacher"].splitlines()[:4] == [
            "Päivi",
            "- Waiting for an answer: 1 question.",
            "- Held until a teacher decides: 1 page.",
            f"{site.url}/teacher?chatbot=tutor",
        ]
        assert "1 question" in texts["assistant"] and "Held" not in texts["assistant"]
        assert "private" not in str(texts) and "loops" not in str(texts).lower()
        assert "a@gone.example" in (await got(admin, mail))["failure"]
        # Neither another address's success, nor which node ends last, hides that failure.
        assert sql(database_url, "SELECT email FROM tutorium.mailings WHERE retry") == [
            ("a@gone.example",)
        ]

        sql(database_url, SPEND, chatbot.id, None, 99, 80_000, 0, 0)
        assert await sent(23) == {}
        [(who, text)] = (await sent(2)).items()  # the assistant has no news
        assert who == "teacher" and "80% used" in text
        sql(database_url, SPEND, chatbot.id, None, 98, 20_000, 0, 0)
        texts = await sent(6 * 24)
        assert "is spent" in texts["teacher"] and "budget" not in texts["assistant"]
        await admin.patch("settings", json={"stage": "closed"})
        await second.tutor._services.catalog.sync()
        text = (await sent(25))["teacher"]
        assert "1 question" in text and "Held" not in text and "budget" not in text


async def test_cost_adds_trials_to_their_course_and_outlives_it(database_url, fake):
    budget = {"money": 50, "input_price": 2, "output_price": 8, "cached_input_price": 0.5}
    async with (
        running_tutor(database_url, fake, chatbot={"name": "=A", "budget": budget}) as site,
        open_teacher(site) as admin,
    ):
        api, chatbot = f"{site.url}/teacher/api", site.tutor._services.chatbot("tutor")
        gone = (await admin.post(f"{api}/chatbots", json={"name": "Gone"})).json()
        sql(database_url, SPEND, chatbot.id, "2026-01-31", 0, 2_000_000, 0, 1_000_000)
        sql(database_url, SPEND, chatbot.trial_id, "2026-01-01", 0, 0, 250_000, 0)
        sql(database_url, SPEND, gone["id"], "2026-02-01", 0, 7, 1, 0)
        await admin.delete(f"{api}/chatbots/{gone['id']}")
        costs = [(c["month"], c["course"], c["money"]) for c in await got(admin, f"{api}/costs")]
        assert costs == [("2026-02", f"{gone['key']} (removed)", None), ("2026-01", "=A", 4.5)]
        text = (await admin.get(f"{api}/costs.csv?separator=semicolon")).text
        row = list(csv.reader(text.splitlines(), delimiter=";"))[-1]
        assert row[1:] == ["'=A", "tutor", "2000000", "250000", "1000000", "0", "4,500000"]
        assert (await got(admin, f"{api}/audit"))["items"][0]["action"] == "export_costs"


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (" Ada.L@Example.EDU ", "ada.l@example.edu"),
        ('"L, Ada" <ada@example.edu>', "ada@example.edu"),
        ("a@example.edu, b@example.edu", None),
        ("\u212a@example.edu", None),
        *((text, None) for text in ("", "ada", "ada@", "@example.edu")),
    ],
)
def test_an_address_as_people_type_it(typed, expected):
    assert email_address(typed) == expected
