"""Practice in the browser, from the teacher's upload to the class's results."""

import re

from playwright.sync_api import expect

from support.browser import PHONE, accessibility_findings, visitor
from support.page import TutorPage
from support.server import Server

BANK = """$CATEGORY: gears.md

What moves the <i chain? {=derailleur ~brake#That stops the wheel. ####See **Shifting**.}

Match. {=a -> 1 =b -> 2}
"""


def test_a_question_goes_from_the_teacher_to_a_learner_and_back(browser, database_url, tmp_path):
    (tmp_path / "gears.md").write_text("# Gears\n\nThe derailleur moves the chain.")
    with (
        Server(tmp_path, database_url=database_url) as server,
        visitor(browser) as desk,
        visitor(browser, color_scheme="dark", **PHONE) as phone,
    ):
        teacher = TutorPage(desk.new_page())
        teacher.page.goto(re.search(r"http\S+#token=\S+", server.output())[0])
        teacher.page.get_by_role("link", name="Practice").click()
        teacher.button("Upload a bank").click()
        bank = {"name": "gears.gift", "mimeType": "text/plain", "buffer": BANK.encode()}
        teacher.page.get_by_label("Bank", exact=True).set_input_files(bank)
        teacher.button("Upload").click()
        expect(teacher.page.locator("details")).to_contain_text("Its kind, matching")
        assert accessibility_findings(teacher.page) == []
        teacher.button("Approve").click()
        teacher.button("Type a question").click()
        teacher.page.get_by_label("Question", exact=True).fill("How long is the chain?")
        teacher.page.get_by_label("Kind").select_option("number")
        teacher.page.get_by_label("Page", exact=True).select_option("")
        teacher.page.get_by_label("Right answer").fill("1,5")
        assert accessibility_findings(teacher.page) == []
        teacher.button("Add, and approve").click()
        expect(teacher.page.get_by_label("Approved 2")).to_be_attached()

        learner, fetched = TutorPage(phone.new_page()), []
        page, cards = learner.page, learner.page.locator(".practice .card")
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(server.url)
        expect(learner.button("Practice")).to_be_visible()
        assert not [url for url in fetched if "preact" in url or "/practice/" in url]
        learner.send("Quiz me on gears")
        expect(cards).to_be_focused()
        page.get_by_role("button", name="brake").click()
        expect(cards).to_contain_text(re.compile("Not quite.*That stops the wheel.*Shifting", re.S))
        learner.button("Read: Gears").click()
        expect(page.locator("#source-body")).to_contain_text("moves the chain")
        page.keyboard.press("Escape")
        learner.button("Flag this question").click()
        page.get_by_label("What seems wrong?").fill("Both do")
        page.get_by_role("dialog").get_by_role("button", name="Send").click()
        expect(cards).to_contain_text("Flagged for your teacher")

        # What was missed comes first. From here on, the keyboard is enough.
        page.get_by_role("button", name="Practice To review: 1").click()
        expect(cards.nth(1)).to_be_focused()
        cards.nth(1).get_by_role("button", name="derailleur").press("Enter")
        expect(learner.button("Next question")).to_be_focused()
        expect(cards).to_have_count(2)
        page.keyboard.press("Enter")
        expect(page.get_by_label("Your answer")).to_be_focused()
        page.keyboard.type("1,500\n")
        expect(cards.last.get_by_role("alert")).to_contain_text("Do you mean 1.5 or 1500?")
        assert accessibility_findings(page) == []
        page.reload()
        expect(page.get_by_label("Your answer")).to_be_focused()
        page.keyboard.type("1,5\n")
        expect(learner.prose).to_have_text("You got 2 of 2 right.")
        cards.first.get_by_role("button", name="Explain this").click()
        expect(learner.questions.last).to_contain_text("I answered: brake")
        learner.button("Practise more").click()
        expect(cards).to_have_count(4)
        if cards.last.get_by_label("Your answer").count():
            cards.last.get_by_label("Your answer").fill("1,5")
            page.keyboard.press("Enter")
        else:
            cards.last.get_by_role("button", name="derailleur").click()
        expect(learner.button("Next question")).to_be_focused()
        cards.last.get_by_role("button", name="Explain this").click()  # in the middle of a run
        expect(learner.button("Practise more")).to_be_visible()
        expect(learner.button("Next question")).to_have_count(0)
        expect(cards).to_have_count(4)
        expect(cards.last).not_to_be_focused()
        learner.button("Conversations").click()
        learner.button("Your progress").click()
        expect(page.locator(".standing li")).to_contain_text(["1 of 1 right"] * 2)
        assert accessibility_findings(page) == []

        teacher.page.reload()
        expect(teacher.page.locator(".question-row")).to_contain_text("Both do")
        teacher.button("Edit").click()
        teacher.page.get_by_label("Choice 2 is right").check()
        teacher.button("Save").click()
        expect(teacher.page.locator(".key .right")).to_contain_text("brake")
        teacher.page.get_by_label("Results").check()
        expect(teacher.page.locator(".score b")).to_have_text(["100% right at first"] * 4)
        assert accessibility_findings(teacher.page) == []
        with teacher.page.expect_download() as saved:
            teacher.button("Export as CSV").click()
        assert "Gears,What moves the <i chain?,brake,1,1," in saved.value.path().read_text()

        teacher.page.get_by_role("switch", name="Pause the tutor").click()
        expect(teacher.page.get_by_role("switch", name="Pause the tutor")).to_be_checked()
        page.reload()
        expect(page.locator("#mode")).to_have_text("Paused")
        expect(page.locator("#open-progress")).not_to_have_attribute("hidden", "")
        expect(page.locator("#practise")).to_be_hidden()
