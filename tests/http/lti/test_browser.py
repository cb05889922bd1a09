"""Launches in a frame, in a Chromium that blocks third-party cookies."""

import html
import json
import re
from urllib.parse import urlencode
from uuid import uuid4

import httpx
import psycopg
import pytest
from playwright.sync_api import expect

from support.browser import accessibility_findings, chromium, visitor
from support.lms import Lms
from support.page import TutorPage, serving
from support.server import Server

# What a browser does when its block on third-party cookies covers all of a frame's storage.
NO_STORAGE_IN_FRAMES = """
if (parent !== window) for (const name of ["localStorage", "sessionStorage"]) {
  Object.defineProperty(window, name, { get() { throw new DOMException("", "SecurityError"); } });
}"""


@pytest.fixture(scope="module")
def lms(postgres_url):
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {(name := f'lti_{uuid4().hex}')}")
    database_url = psycopg.conninfo.make_conninfo(postgres_url, dbname=name)
    with serving(Lms()) as lms:
        config = "".join(f'[chatbots.{k}]\nname = "{k}"\naccess = "signed_in"\n' for k in "ab")
        config += f'[lti.lms]\n{lms.settings}\ncourses.12 = ["a", "b"]'
        with Server(database_url=database_url, config=config) as server:
            lms.register(server.url)
            lms.tool = server
            yield lms


@pytest.fixture(scope="module")
def browser():
    with chromium("--test-third-party-cookie-phaseout") as browser:
        yield browser


@pytest.fixture
def page(browser):
    with visitor(browser) as context:
        yield context.new_page()


def tool(page):
    return page.frame_locator("[name=tool]")


def test_a_learner_arrives_signed_in_and_finds_their_conversation_again(lms, page):
    page.context.add_init_script(NO_STORAGE_IN_FRAMES)
    page.goto(f"{lms.url}/course?user=ada&role=Learner&storage=forwarding")
    TutorPage(page, tool(page)).ask("What is a list?")
    frame = page.frame("tool")
    assert frame.evaluate("(document.cookie = 'a=1; SameSite=None; Secure'), document.cookie") == ""
    page.reload()
    expect(tool(page).get_by_text("What is a list?").first).to_be_visible()


def test_back_reopens_the_tutor_and_an_expired_sign_in_hands_back_the_message(lms, page):
    page.context.add_init_script(NO_STORAGE_IN_FRAMES)
    page.goto(f"{lms.url}/course?user=bo&role=Learner&storage=forwarding")
    tutor = TutorPage(page, tool(page))
    tutor.ask("Before")
    page.goto(f"{lms.url}/storage")
    page.go_back()
    expect(tutor.questions).to_have_text(["Before"])

    def expire(route):
        expired = {"status": 401, "json": {"type": "unauthorized", "message": "It has expired."}}
        page.route("**/api/chatbots/*/**", lambda later: later.fulfill(**expired))
        route.fulfill(**expired)

    page.route("**/send-message", expire, times=1)
    tutor.send("After hours")
    expect(tool(page).get_by_label("This has not been sent")).to_have_value("After hours")


def test_with_no_storage_at_all_a_new_window_is_offered(lms, page):
    page.context.add_init_script(NO_STORAGE_IN_FRAMES)
    page.goto(f"{lms.url}/course?user=cy&role=Learner")
    with page.context.expect_page() as window:
        tool(page).get_by_role("link", name="Open the tutor").click()
    expect(TutorPage(window.value).box).to_be_visible()


def test_the_pages_are_in_the_learners_language(lms, browser):
    with visitor(browser, locale="fi-FI") as context:
        context.add_init_script(NO_STORAGE_IN_FRAMES)
        (page := context.new_page()).goto(f"{lms.url}/course?user=cy&role=Learner&course=99")
        with context.expect_page() as window:
            tool(page).get_by_role("link", name="Avaa tuutori").click()
        expect(window.value.get_by_role("alert")).to_contain_text("ei ole vielä määritetty")
        expect(window.value.locator("[lang=fi] [lang=en]")).to_contain_text("'99'")


def test_an_instructor_reaches_the_teachers_page(lms, page):
    page.goto(f"{lms.url}/course?user=di&role=Instructor&storage=_parent")
    with page.context.expect_page() as window:
        tool(page).get_by_role("link", name="teacher's page").click()
    expect(window.value.get_by_role("button", name=re.compile("Refresh"))).to_be_visible()
    tool(page).get_by_role("link", name="Open the tutor").click()
    expect(TutorPage(page, tool(page)).box).to_be_visible()


def test_a_launch_begun_elsewhere_signs_nobody_in(lms, page):
    login = httpx.get(lms.login_url("eve", "Learner"), trust_env=False).text
    page.goto(html.unescape(re.search('data-next="([^"]*)"', login)[1]))
    expect(page.get_by_role("alert")).to_contain_text("not begun in this browser")
    assert page.url.endswith("/lti/launch")
    assert accessibility_findings(page) == []


def linked(page):
    return json.loads(tool(page).locator("pre").inner_text())


def test_an_instructor_chooses_which_of_the_courses_tutors_to_link(lms, page):
    page.context.add_init_script(NO_STORAGE_IN_FRAMES)
    page.goto(f"{lms.url}/course?user=ada&role=Learner&link=1")
    expect(tool(page).get_by_role("alert")).to_contain_text("Only a teacher")
    page.goto(f"{lms.url}/course?user=di&role=Instructor&link=1")
    tool(page).get_by_role("button", name="b", exact=True).click()
    [item] = linked(page)
    assert (item["title"], item["custom"]) == ("b", {"chatbot": "b"})


def test_one_pasted_address_registers_an_lms_whose_instructors_then_make_tutors(lms, page):
    token = re.search(r"#token=(\S+)", lms.tool.output())[1]
    headers = {"Authorization": f"Bearer {token}"}
    with (
        serving(Lms()) as new,
        httpx.Client(
            base_url=f"{lms.tool.url}/teacher/api", headers=headers, trust_env=False
        ) as api,
    ):

        def visit(path, **query):
            page.goto(f"{new.url}/{path}?{urlencode(query | {'storage': '_parent'})}")
            return tool(page).get_by_role("alert")

        address = api.post("/lms/invitations", json={"make_tutors": True}).json()["address"]
        expect(visit("add", address=address[:-3])).to_contain_text("incomplete")
        new.is_down = True
        expect(visit("add", address=address)).to_contain_text("503")
        new.is_down = False
        visit("add", address=address)
        expect(page).to_have_title("org.imsglobal.lti.close")
        expect(visit("add", address=address)).to_contain_text("used already")

        expect(visit("course", user="ada", role="Learner")).to_contain_text("not ready yet")
        visit("course", user="di", role="Instructor", link=1)
        [item] = linked(page)
        assert item["title"] == "Kemia <b>1</b> & co" and "custom" not in item
        expect(visit("course", user="ada", role="Learner")).to_contain_text("not ready yet")
        [made] = [each for each in api.get("/chatbots").json() if each["key"] not in "ab"]
        api.post(f"/chatbots/{made['id']}/publish").raise_for_status()
        visit("course", user="ada", role="Learner")
        expect(TutorPage(page, tool(page)).box).to_be_visible()
        assert made["budget"] is not None
        assert api.get(f"/chatbots/{made['id']}/share").json()["only_from"] == [new.url]

        [registered] = api.get("/lms").json()
        one = f"/lms/{registered['id']}"
        assert api.patch(one, json={"courses": {"14": "nothing"}}).status_code == 422
        api.patch(one, json={"make_tutors": False, "courses": {"14": "b"}}).raise_for_status()
        expect(visit("course", user="di", role="Instructor", course=13)).to_contain_text("'13'")
        visit("course", user="ada", role="Learner", course=14)
        expect(TutorPage(page, tool(page)).box).to_be_visible()
        known = [each for each in api.get("/lms/courses").json() if each["issuer"] == new.url]
        assert [(each["id"], each["name"], each["chatbots"]) for each in known] == [
            (id, "Kemia <b>1</b> & co", keys)
            for id, keys in [("12", [made["key"]]), ("13", []), ("14", ["b"])]
        ]

        api.patch(one, json={"courses": {"14": [made["key"], "b"]}}).raise_for_status()
        api.delete(f"/chatbots/{made['id']}").raise_for_status()
        visit("course", user="ada", role="Learner", course=14)
        expect(TutorPage(page, tool(page)).box).to_be_visible()
        api.delete(one).raise_for_status()
        expect(visit("course", user="di", role="Instructor")).to_contain_text("not registered")


def test_a_copied_lms_course_starts_from_its_original_and_its_links_work(lms, page):
    token = re.search(r"#token=(\S+)", lms.tool.output())[1]
    headers = {"Authorization": f"Bearer {token}"}
    with (
        serving(Lms()) as new,
        httpx.Client(
            base_url=f"{lms.tool.url}/teacher/api", headers=headers, trust_env=False
        ) as api,
    ):

        def visit(user, role, course, **custom):
            query = {"user": user, "role": role, "course": course, "custom": json.dumps(custom)}
            page.goto(f"{new.url}/course?{urlencode(query | {'storage': '_parent'})}")
            return tool(page)

        address = api.post("/lms/invitations", json={"make_tutors": True}).json()["address"]
        page.goto(f"{new.url}/add?{urlencode({'address': address})}")
        expect(page).to_have_title("org.imsglobal.lti.close")
        [id] = [
            each["id"] for each in api.get("/lms").json() if each["settings"]["issuer"] == new.url
        ]
        api.patch(f"/lms/{id}", json={"courses": {"old": ["a", "b"]}}).raise_for_status()
        frame = visit("di", "Instructor", "old", course_start="2031-01-13T00:00:00+00:00")
        expect(frame.get_by_role("link", name="Open the teacher's page")).to_be_visible()

        copied = {"course_history": "old,older", "course_start": "2031-09-01T00:00:00+02:00"}
        frame = visit("colleague", "Instructor", "new", **copied)
        expect(frame.get_by_text("open that once")).to_be_visible()
        frame.get_by_role("radio").evaluate("only => only.value = 'old'")
        frame.get_by_role("button", name="Start").click()
        expect(frame.get_by_role("alert")).to_contain_text("not one of yours")

        frame = visit("di", "Instructor", "new", chatbot="b", **copied)
        expect(frame.get_by_role("radio", name="copied from it")).to_be_checked()
        expect(frame.get_by_label("Move its dates")).to_have_value("231")
        frame.get_by_role("button", name="Start").click()
        expect(frame.get_by_text("until you publish it on")).to_be_visible()
        overview = frame.get_by_role("link", name="Open the teacher's page")
        page.goto(overview.evaluate("link => link.href"))
        expect(page.locator("header optgroup[disabled] option")).to_have_count(3)
        expect(visit("ada", "Learner", "new", chatbot="b").get_by_text("not ready")).to_be_visible()
        known = {each["id"]: each["chatbots"] for each in api.get("/lms/courses").json()}
        api.post(f"/chatbots/{known['new'][1]}/publish").raise_for_status()
        expect(TutorPage(page, visit("ada", "Learner", "new", chatbot="b")).box).to_be_visible()
        expect(visit("ada", "Learner", "new").get_by_text("not ready")).to_be_visible()
        for key in known["new"]:
            api.delete(f"/chatbots/{key}").raise_for_status()
        api.delete(f"/lms/{id}").raise_for_status()
