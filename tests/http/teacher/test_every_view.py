"""Axe over every view of the teacher's page, and the staff's ways in, in a browser."""

import json
import re

import httpx
import pytest
from playwright.sync_api import expect

from support.browser import PHONE, accessibility_findings, chromium, visitor
from support.fake_model import FakeModel
from support.school import open_id_provider
from support.server import Server

CONFIG = '[chatbots.tutor]\nname = "First"\n[chatbots.other]\nname = "Second"\n'


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def school():
    """A server with a question waiting, whose `api` is the administrator's."""
    with (
        FakeModel("An answer.") as fake,
        Server(model=fake, config=CONFIG) as server,
        open_id_provider(server.url) as server.provider,
        httpx.Client(base_url=f"{server.url}/teacher/api/", trust_env=False) as server.api,
        httpx.Client(base_url=f"{server.url}/api/chatbots/tutor/", trust_env=False) as learner,
    ):
        server.link = re.search(r"http\S+#token=\S+", server.output())[0]
        server.api.headers["Authorization"] = f"Bearer {server.link.partition('=')[2]}"
        server.api.put("provider", json=server.provider).raise_for_status()
        new = learner.post("conversations/new").json()
        learner.headers["Authorization"] = f"Bearer {new['anonymous_token']}"
        path = f"conversations/{new['id']}"
        events = learner.post(f"{path}/send-message", json={"message": "What is a loop?"}).text
        turn = json.loads(events.splitlines()[0])["data"]["turn_id"]
        learner.put(f"{path}/referrals/{turn}").raise_for_status()
        yield server


def link_for(school, key, **body):
    return school.api.post(f"chatbots/{key}/teachers", json=body).json()["link"]


def findings(page):
    expect(page.get_by_text(re.compile(r"^\w+ing…$"))).to_have_count(0)
    expect(page.get_by_role("alert")).to_have_count(0)
    overflows = page.evaluate("document.documentElement.scrollWidth > innerWidth")
    return accessibility_findings(page) + ["it overflows"] * overflows


@pytest.mark.parametrize("options", [{}, PHONE | {"color_scheme": "dark"}], ids=["light", "phone"])
def test_axe_finds_nothing_in_any_tab(browser, school, options):
    """The administrator is shown every tab of views.js, so a new one is covered."""
    found = {}
    with visitor(browser, **options) as context:
        page = context.new_page()
        page.goto(f"{school.url}/teacher")
        expect(button(page, "Sign in with your school's account")).to_be_visible()
        found["gate"] = findings(page)
        page.goto(school.link)
        for name in "This tutor", "The server":
            tabs = page.get_by_role("navigation", name=name).get_by_role("link")
            tabs.first.wait_for()
            for tab in tabs.all():
                tab.click()
                expect(tab).to_have_attribute("aria-current", "page")
                found[name, tab.inner_text()] = findings(page)
            page.get_by_role("link", name="Administration").click()
        dialogs = {
            "Courses": ["Teachers", "Budget and model"],
            "Sign-in": ["Change"],
            "Mail": ["Set up"],
        }
        for tab, openers in () if options else dialogs.items():
            page.get_by_role("link", name=tab, exact=True).click()
            for opener in openers:
                button(page, opener).first.click()
                found[tab, opener] = findings(page)
                page.keyboard.press("Escape")
    assert {view: each for view, each in found.items() if each} == {}


def test_an_assistant_signs_in_answers_corrects_and_signs_out(browser, school):
    school.api.post("chatbots/tutor/teachers", json={"group": "tas", "role": "assistant"})
    with visitor(browser) as context:
        page, refused = context.new_page(), []
        page.goto(f"{school.url}/teacher?chatbot=tutor&view=questions")
        for groups in [], ["tas"]:
            context.clear_cookies()
            button(page, "Sign in with your school's account").click()
            page.get_by_label("Claims").fill(json.dumps({"sub": "7", "groups": groups}))
            page.on("response", lambda reply: reply.status == 403 and refused.append(reply.url))
            page.keyboard.press("Enter")
            expect(
                page.get_by_text("You are an assistant" if groups else "not invited")
            ).to_be_visible()
        assert page.url.endswith("?chatbot=tutor&view=questions")
        for tab in "Share", "Settings", "Material":
            expect(page.get_by_role("link", name=tab)).to_have_count(0)

        sent = page.get_by_role("region", name="Sent to you")
        button(sent, "Answer").click()
        expect(page.get_by_label("Add it to the course")).to_have_count(0)
        page.get_by_label("Your answer").fill("It repeats.")
        for _ in range(2):
            page.keyboard.press("Escape")
            expect(button(page, "Discard")).to_be_visible()
            page.keyboard.press("Escape")
            expect(button(page, "Discard")).to_have_count(0)
        button(page, "Send").click()
        button(sent, "Correct").click()
        expect(page.get_by_label("Your answer")).to_have_value("It repeats.")
        page.get_by_label("Your answer").fill("It repeats a block.")
        button(page, "Send").click()
        expect(sent.locator(".own-answer")).to_contain_text("It repeats a block.")
        assert {url.partition("?")[0] for url in refused} == {f"{school.url}/teacher/api/session"}
        button(page, "Sign out").click()
        expect(button(page, "Sign in with your school's account")).to_be_visible()


def test_a_browser_keeps_each_link_and_asks_before_conversations_are_deleted(browser, school):
    with visitor(browser) as context:
        page = context.new_page()
        page.goto(link_for(school, "other"))
        expect(page.get_by_role("heading", name="Second")).to_be_visible()
        page = context.new_page()
        page.goto(link_for(school, "tutor"))
        page.get_by_role("combobox", name="Tutor").select_option(label="Second")
        page.get_by_role("link", name="Settings").click()
        page.get_by_label("Days to keep a conversation").fill("1")
        for choice, days in ("Cancel", 365), ("Delete older conversations", 1):
            button(page, "Save").click()
            button(page, choice).click()
            expect(page.get_by_text("Saved." if days == 1 else "not saved yet")).to_be_visible()
            assert school.api.get("chatbots/other/settings").json()["retention_days"] == days

        page = context.new_page()
        page.goto(school.link)
        expect(page.get_by_role("link", name="Administration")).to_be_visible()
        page = context.new_page()
        page.goto(link_for(school, "tutor"))
        button(page, "Sign out").click()
        button(page, "Sign out").and_(page.get_by_title("The administrator's link")).click()
        expect(page.get_by_text("Lost the link?")).to_be_visible()
        assert "teacher_" not in page.evaluate("JSON.stringify(localStorage)")


def test_a_changed_model_is_renamed_and_learners_see_when_a_pause_ends(browser, school):
    school.api.put("models/old", json={"url": school.provider["issuer"], "model": "new-one"})
    pause = {"start": "2020-01-01T00:00:00Z", "end": "2099-03-04T12:30:00Z"}
    school.api.patch("chatbots/other/settings", json={"pauses": [pause]}).raise_for_status()
    with visitor(browser, timezone_id="Europe/Helsinki", locale="en-GB") as context:
        page = context.new_page()
        page.goto(school.link.replace("#", "?view=administration#"))
        expect(page.get_by_role("group", name="new-one")).to_be_visible()
        button(page, "Budget and model").first.click()
        expect(page.get_by_label("If that fails")).to_contain_text("new-one")
        page.goto(f"{school.url}/?chatbot=other")
        expect(
            page.get_by_text(re.compile("paused the tutor until 4 March.*14:30"))
        ).to_be_visible()
