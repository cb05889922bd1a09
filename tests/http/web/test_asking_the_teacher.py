"""Sending a question on to the teacher, and withdrawing it."""

from playwright.sync_api import expect

from support.browser import accessibility_findings


def test_a_question_that_was_taken_back_can_still_be_withdrawn_and_tabs_follow(tutor, visit):
    tutor.ask("Mistyped")
    other = visit("tutor", new_tab=True)
    other.finished()
    refusal = {"status": 409, "json": {"type": "cannot_refer", "message": "Too many."}}
    tutor.page.route("**/referrals/*", lambda route: route.fulfill(**refusal), times=1)
    note = tutor.page.get_by_label("Note (optional)")
    send = tutor.page.get_by_role("dialog").get_by_role("button", name="Send")
    tutor.button("Ask the teacher").click()
    note.fill("My note")
    assert accessibility_findings(tutor.page) == []
    send.click()
    expect(tutor.page.get_by_role("alert")).not_to_be_empty()
    tutor.button("Ask the teacher").click()
    expect(note).to_have_value("My note")
    send.click()
    expect(other.button("Withdraw")).to_be_visible()

    tutor.button("Edit your question").click()
    tutor.ask("Corrected")
    for tab in tutor, other:
        expect(tab.page.locator("#referred")).to_contain_text("Mistyped")
    tutor.button("Withdraw").click()
    for tab in tutor, other:  # the other tab has only the server's word for it
        expect(tab.button("Withdraw")).to_have_count(0)
