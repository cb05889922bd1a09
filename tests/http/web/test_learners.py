"""Conversations, who gets in, allowances and a learner's data."""

import json
import re

from playwright.sync_api import expect

from support.fake_model import Filtered, Reply


def test_conversations_are_listed_renamed_and_deleted(tutor):
    titles = tutor.page.get_by_role("navigation").locator("li .row")
    tutor.ask("About   lists")
    held = []
    tutor.page.route("**/conversations/new", lambda route: held.append(route), times=1)
    tutor.button("New conversation").click()
    tutor.until(lambda: held)
    tutor.button("New conversation").click()
    held[0].continue_()
    tutor.ask("😀" * 300)
    expect(titles).to_have_text(["😀" * 79 + "…", "About lists"])

    tutor.button("About lists").click()
    expect(tutor.questions).to_have_text(["About lists"])
    tutor.button("Rename: About lists").click()
    tutor.page.get_by_role("textbox", name="Title").fill("Lists <i>")
    tutor.page.keyboard.press("Enter")
    expect(titles.last).to_have_text("Lists <i>")
    tutor.page.reload()
    expect(tutor.questions).to_have_text(["About lists"])

    tutor.button("Lists <i>").hover()
    tutor.button("Delete: Lists <i>").click()
    tutor.button("Delete").click()
    expect(tutor.questions).to_have_text(["😀" * 300])
    tutor.page.reload()
    expect(titles).to_have_count(1)


def test_a_rating_is_kept_and_can_be_taken_back(tutor):
    tutor.ask("Hello")
    bad = tutor.button("Bad answer")
    bad.click()
    expect(bad).to_have_attribute("aria-pressed", "true")
    tutor.page.reload()
    expect(bad).to_have_attribute("aria-pressed", "true")
    bad.click()
    expect(bad).to_have_attribute("aria-pressed", "false")


def test_several_chatbots_give_a_choice_and_each_says_who_reads(visit):
    tutor = visit(None)
    tutor.page.get_by_role("link", name="Private tutor").click()
    expect(tutor.page.locator("#welcome")).to_contain_text("Teachers cannot read")
    expect(visit("tutor").page.locator("#welcome")).to_contain_text("Teachers can read")
    expect(visit("nobody").page.get_by_role("heading")).to_have_text("No such tutor")


def test_a_class_code_is_asked_for_once(visit):
    tutor = visit("coded")
    code = tutor.page.get_by_label("Class code")
    code.fill("wrong")
    code.press("Enter")
    expect(tutor.page.get_by_role("alert")).to_contain_text("That code is not right")
    code.fill(" syksy-ä€ ")
    code.press("Enter")
    tutor.ask("Hei")
    tutor.page.reload()
    expect(tutor.questions).to_have_text(["Hei"])


def test_a_class_code_set_meanwhile_is_asked_for_and_the_message_then_goes(visit, site):
    tutor = visit("open")
    tutor.ask("Before")
    site.change("open", access="code", class_code="walrus")
    tutor.send("After")
    tutor.page.get_by_label("Class code").fill("walrus")
    tutor.button("Continue").click()
    expect(tutor.button("Copy answer")).to_have_count(2)
    expect(tutor.questions).to_have_text(["Before", "After"])


def test_the_page_its_greeting_quote_mode_and_errors_are_in_the_browsers_language(visit, fake):
    page = visit("quoting", locale="fi-FI").page
    expect(page.locator("html")).to_have_attribute("lang", "fi")
    expect(page.get_by_text("Hei! Kysy minulta")).to_be_visible()
    expect(page.locator("#welcome")).to_contain_text("käyttämättä 365 päivää")
    page.get_by_role("textbox", name="Viesti").fill("for loop")
    page.get_by_role("button", name="Lähetä").click()
    expect(page.locator(".answer").last).to_contain_text("tällä tuutorilla ei ole kielimallia")

    fake.script(Reply(Filtered()))
    page.goto(page.url.partition("?")[0] + "?chatbot=tutor")
    page.get_by_role("textbox", name="Viesti").fill("Hei")
    page.keyboard.press("Enter")
    expect(page.locator(".answer .error")).to_contain_text("sisältösuodatin")


def test_a_token_that_the_server_has_forgotten_is_replaced(tutor):
    tutor.page.evaluate("for (const key of Object.keys(localStorage)) localStorage[key] += 'x'")
    tutor.page.reload()
    tutor.ask("Still works")


def test_a_token_in_the_fragment_signs_in_and_leaves_the_address(visit, site):
    tutor = visit("signed")
    expect(tutor.page.get_by_role("heading")).to_have_text("Sign in first")
    tutor.page.goto(f"{tutor.page.url}#token={site.jwt('fragment')}")
    tutor.ask("Who am I?")
    assert "token" not in tutor.page.url
    tutor.page.reload()
    expect(tutor.questions).to_have_text(["Who am I?"])


def test_the_allowance_falls_and_a_refusal_says_when_to_come_back(visit, fake):
    fake.script(Reply("One.", usage=(7000, 500)), Reply("Two.", usage=(7000, 500)))
    tutor = visit("metered")
    allowance = tutor.page.locator("#allowance")
    expect(allowance).to_contain_text("Today100% left")
    tutor.ask("First")
    expect(allowance).to_contain_text("Today25% left")
    tutor.ask("Second")
    tutor.send("Third")
    expect(tutor.page.get_by_role("alert")).to_contain_text(re.compile(r"ask again in \d+"))
    expect(tutor.box).to_have_value("Third")
    expect(allowance).to_contain_text("Today0% left")


def test_a_spent_budget_is_announced(visit, fake):
    fake.script(Reply("Costly.", usage=(7000, 500)))
    tutor = visit("thrifty")
    tutor.ask("First")
    expect(tutor.page.get_by_text("budget for AI answers is spent")).to_be_visible()
    expect(tutor.page.get_by_text("Quote mode")).to_be_visible()


def test_a_pause_is_explained_and_loses_no_message(visit, site):
    tutor = visit("exam")
    tutor.ask("Before")
    site.pause("exam")
    tutor.send("During")
    expect(tutor.page.get_by_text("Your teacher has paused the tutor")).to_be_visible()
    expect(tutor.box).to_have_value("During")
    expect(tutor.button("Send")).to_be_disabled()
    tutor.page.reload()
    expect(tutor.questions).to_have_text(["Before"])
    expect(tutor.box).to_have_value("During")
    tutor.page.evaluate("localStorage.clear()")
    expect(visit("exam").page.get_by_text("Your teacher has paused the tutor")).to_be_visible()


def test_a_learner_downloads_and_erases_their_data(tutor):
    def exported():
        tutor.button("Your data").click()
        with tutor.page.expect_download() as download:
            tutor.button("Download all").click()
        return json.dumps(json.loads(download.value.path().read_text()))

    tutor.ask("My secret")
    assert "My secret" in exported()
    tutor.button("Your data").click()
    tutor.button("Erase all").click()
    tutor.button("Erase").click()
    expect(tutor.page.get_by_text("My secret")).to_have_count(0)
    tutor.ask("A fresh start")
    assert "My secret" not in exported()


def test_a_token_follows_the_choice_of_tutor_and_goes_to_no_other(visit, site):
    tutor = visit(None, at=f"{site.url}/#token={site.jwt('chooser')}")
    tutor.page.locator("a[href='?chatbot=signed']").click()
    tutor.ask("Signed in")
    tutor.page.goto(f"{site.url}/?chatbot=tutor")
    tutor.ask("Anonymous")
