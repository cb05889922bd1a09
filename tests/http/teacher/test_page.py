import re
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from support.browser import PHONE, accessibility_findings, chromium, visitor
from support.fake_model import Call, Reply
from support.server import Server

MARKUP = "=1+1 <img src=x> zèbre"
CONFIG = "[chatbots.tutor.budget]\ntokens = 100\n"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def test_a_teacher_reads_exports_and_pauses_by_keyboard(browser, database_url, fake):
    fake.script(Reply(Call("course_material_search", {"query": "zebra"})), "No **zebras** <b>here")
    with (
        Server(database_url=database_url, model=fake, config=CONFIG) as server,
        httpx.Client(base_url=f"{server.url}/api/chatbots/tutor/", trust_env=False) as learner,
        visitor(browser) as context,
    ):
        new = learner.post("conversations/new").json()
        learner.headers["Authorization"] = f"Bearer {new['anonymous_token']}"
        send = f"conversations/{new['id']}/send-message"
        learner.post(send, json=MARKUP).raise_for_status()

        page = context.new_page()
        page.goto(f"{server.url}/teacher")
        expect(page.get_by_text("Lost the link?")).to_be_visible()
        page.goto(re.search(r"http\S+#token=\S+", server.output())[0])
        expect(page.get_by_text("30% used this month")).to_be_visible()
        assert "token" not in page.url
        question = page.get_by_role("button", name=MARKUP)
        expect(question).to_be_visible()
        assert accessibility_findings(page) == []

        question.press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text("No zebras <b>here")
        assert accessibility_findings(page) == []
        page.keyboard.press("Escape")
        expect(question).to_be_focused()
        page.get_by_role("radio", name="No good passage").press("ArrowRight")
        expect(page.get_by_text("There are none in this period.")).to_be_visible()

        page.get_by_role("button", name="Export").press("Enter")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download").press("Enter")
        assert f"'{MARKUP}" in Path(download.value.path()).read_text("utf-8-sig")

        page.get_by_role("switch").press("Space")
        expect(page.get_by_role("switch")).to_be_checked()
        assert learner.post(send, json="In the exam").status_code == 423

        phone = context.new_page()  # a new tab needs no link
        phone.set_viewport_size(PHONE["viewport"])
        phone.emulate_media(color_scheme="dark")
        phone.goto(f"{server.url}/teacher/")
        expect(phone.get_by_text("30% used this month")).to_be_visible()
        assert phone.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert accessibility_findings(phone) == []
        phone.get_by_role("button", name="Sign out").press("Enter")
        expect(phone.get_by_text("Lost the link?")).to_be_visible()
