"""How many requests the learner's page waits for."""

import html
import re

import httpx
from playwright.sync_api import expect


def api_requests(page):
    """A list that gets the last part of each one's path."""
    seen = []

    def note(request):
        if "/api/" in request.url:
            seen.append(request.url.partition("?")[0].rpartition("/")[2])

    page.on("request", note)
    return seen


def test_one_request_comes_before_the_greeting(new_profile, site):
    page, held = new_profile().new_page(), []
    page.route("**/api/**", lambda route: held.append(route))
    page.route("**/opening", lambda route: route.continue_())
    page.goto(f"{site.url}/?chatbot=tutor")
    expect(page.locator("#welcome-text")).not_to_be_empty()
    expect(page.locator("#welcome-text")).to_be_visible()
    page.unroute_all(behavior="ignoreErrors")


def test_a_later_turn_is_one_request(visit, fake):
    fake.script("First.", "So it repeats.【0:1†source】")
    tutor = visit("tutor", new_tab=True)
    tutor.ask("What is a list?")
    expect(tutor.page.get_by_role("navigation").locator("li .row")).to_have_text("What is a list?")
    seen = api_requests(tutor.page)
    tutor.ask("What is a while loop?")
    expect(tutor.answer.get_by_role("list", name="Sources")).to_be_visible()
    assert [each for each in seen if each != "referrals"] == ["send-message"]  # that is on a timer


def test_the_page_names_only_the_chatbot_that_was_asked_for(site):
    def told(query):
        page = httpx.get(f"{site.url}/{query}", trust_env=False).text
        return html.unescape(re.search(r'"tutorium-chatbot" content="(.*?)"', page)[1])

    assert '"access": "code"' in told("?chatbot=coded") and "syksy" not in told("?chatbot=coded")
    assert told("") == told("?chatbot=unknown") == "null"
