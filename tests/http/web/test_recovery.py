"""Stop, reloads, lost connections, retries and many tabs."""

import re
import time
from uuid import uuid4

from playwright.sync_api import expect

from support.fake_model import Call, Cut, Filtered, Gate, Reply, Silence, Text


def test_a_reload_in_mid_answer_carries_on(tutor, fake):
    gate = Gate()
    fake.script(Reply(Text("First half", gate, ", second half.")))
    tutor.send("Explain")
    expect(tutor.prose).to_have_text("First half")
    tutor.page.reload()
    expect(tutor.prose).to_have_text("First half")
    gate.open()
    tutor.finished()
    expect(tutor.prose).to_have_text("First half, second half.")
    assert len(fake.requests) == 1


def test_a_dropped_connection_resumes_from_its_cursor(visit, fake, wire):
    dropped, resumed = Gate(), Gate()
    fake.script(Reply(Text("One", dropped, " two", resumed, " three.")))
    tutor = visit("tutor", at=wire.url)
    tutor.send("Count")
    expect(tutor.prose).to_have_text("One")
    wire.unplug()
    dropped.open()
    expect(tutor.page.locator("#connection")).to_be_visible()
    wire.plug_in()
    expect(tutor.prose).to_have_text("One two")
    expect(tutor.page.locator("#connection")).to_be_hidden()
    resumed.open()
    tutor.finished()
    expect(tutor.prose).to_have_text("One two three.")
    assert len(fake.requests) == 1


def test_a_send_whose_reply_is_lost_is_answered_once(tutor, fake):
    def lose_the_reply(route):
        route.fetch()
        route.abort()

    tutor.page.route("**/send-message", lose_the_reply, times=1)
    tutor.ask("Only once")
    tutor.page.reload()
    expect(tutor.questions).to_have_text(["Only once"])
    assert len(fake.requests) == 1


def test_an_oversized_message_is_kept_for_shortening(tutor):
    tutor.send("x" * 200_000)
    expect(tutor.page.get_by_role("alert")).to_contain_text("Shorten it")
    assert len(tutor.box.input_value()) == 200_000


def test_stop_keeps_the_text_so_far_and_a_queued_message_follows(tutor, fake):
    gate = Gate()
    fake.script(Reply(Text("So far", Silence())), Reply(Text("Next", gate, " answer.")))
    tutor.send("First")
    expect(tutor.prose).to_have_text("So far")
    tutor.send("Second")
    expect(tutor.answer).to_contain_text("Waiting for the answer above")
    tutor.button("Stop").click()
    expect(tutor.prose).to_have_text("Next")
    gate.open()
    tutor.finished()
    tutor.page.reload()
    expect(tutor.questions).to_have_text(["First", "Second"])
    expect(tutor.page.locator(".answer").nth(1)).to_contain_text("So farStopped before the end.")
    tutor.until(lambda: fake.streaming == 0)


def test_a_retracted_answer_disappears(tutor, fake):
    cut, retried = Gate(), Gate()
    fake.script(Reply(Text("False start", cut, Cut())), Reply(Text("Real", retried, " answer.")))
    tutor.send("Explain")
    expect(tutor.prose).to_have_text(["False start"])
    cut.open()
    expect(tutor.prose).to_have_text(["Real"])
    retried.open()
    tutor.finished()
    expect(tutor.prose).to_have_text(["Real answer."])


def test_trying_again_after_a_quiz_keeps_its_answer(tutor, fake):
    quiz = Call("ask_multiple_choice_question", {"question": "Which?", "choices": ["if", "for"]})
    fake.script(Reply(quiz), Reply(Filtered()), "Better luck.")
    tutor.send("Quiz me")
    tutor.button("for").click()
    expect(tutor.answer.locator(".error")).to_contain_text("filter")
    tutor.button("Try again").click()
    expect(tutor.prose).to_have_text("Better luck.")
    expect(tutor.button("for (your answer)")).to_be_visible()
    expect(tutor.questions).to_have_text(["Quiz me"])
    expect(tutor.page.locator(".error")).to_have_count(0)


def test_an_answer_stays_when_answering_again_fails(tutor, fake):
    gate = Gate()
    fake.script("Good.", Reply(Text("Half", gate), Filtered()), "Better.")
    tutor.ask("Explain")
    tutor.button("Answer again").dblclick()
    answers = tutor.page.locator(".turn:has(.question) .answer > .prose")
    expect(answers).to_have_text(["Half"])
    tutor.page.reload()
    expect(answers).to_have_text(["Half"])
    gate.open()
    expect(tutor.answer.locator(".error")).to_contain_text(re.compile("this one stays.*filter"))
    expect(answers).to_have_text(["Good."])
    tutor.button("Try again").click()
    expect(answers).to_have_text(["Better."])
    tutor.finished()
    expect(tutor.page.locator(".error")).to_have_count(0)
    expect(tutor.questions).to_have_text(["Explain"])
    assert len(fake.requests) == 3


def test_a_double_tap_on_send_does_not_stop_the_answer(tutor, fake):
    gate = Gate()
    fake.script(Reply(Text("One", gate, " two.")))
    tutor.box.fill("Count")
    send = tutor.button("Send").bounding_box()
    for _ in range(2):
        tutor.page.mouse.click(send["x"] + 10, send["y"] + 10)
        expect(tutor.button("Stop")).to_be_visible()
    assert tutor.button("Stop").bounding_box()["x"] + send["width"] <= send["x"]
    gate.open()
    expect(tutor.prose).to_have_text("One two.")


def test_each_failed_question_can_be_tried_again(tutor, fake):
    fake.script(Reply(Filtered()), Reply(Filtered()), "At last.")
    for count, text in enumerate(["One", "Two"], 1):
        tutor.send(text)
        expect(tutor.button("Try again")).to_have_count(count)
    tutor.button("Try again").first.click()
    expect(tutor.prose).to_have_text("At last.")
    expect(tutor.questions).to_have_text(["One", "Two", "One"])
    expect(tutor.button("Try again")).to_have_count(1)


def test_a_notice_of_an_outage_goes_when_the_server_is_back(visit, wire):
    tutor = visit("tutor", at=wire.url, locale="en-GB")
    tutor.ask("Kept")
    tutor.button("New conversation").click()
    expect(tutor.page.locator("#conversations .row")).to_have_count(2)
    wire.unplug()
    tutor.button("Kept").click()
    expect(tutor.page.get_by_role("alert")).to_contain_text("could not be reached")
    wire.plug_in()
    expect(tutor.page.locator("#problem")).to_be_empty()
    expect(tutor.questions).to_have_text(["Kept"])


def test_a_second_device_shows_what_the_first_has_sent(visit, site):
    address = f"{site.url}/?chatbot=signed#token={site.jwt(uuid4().hex)}"
    laptop = visit(None, at=address)
    laptop.ask("One")
    phone = visit(None, at=address, locale="en-GB")
    phone.finished()
    laptop.ask("Two")
    phone.ask("Three")
    expect(phone.questions).to_have_text(["One", "Two", "Three"])
    laptop.page.evaluate("dispatchEvent(new Event('focus'))")
    expect(laptop.questions).to_have_text(["One", "Two", "Three"])

    laptop.ask("Four")
    phone.page.clock.set_system_time(time.time() + 60)
    phone.page.mouse.move(400, 300)
    expect(phone.questions).to_have_text(["One", "Two", "Three", "Four"])


def test_a_silent_model_can_be_asked_again(visit, fake):
    fake.script(Reply(Silence()), "At last.")
    tutor = visit("tutor", locale="en-GB")
    tutor.page.clock.install()
    tutor.send("Explain")
    expect(tutor.answer).to_contain_text("Thinking…")
    tutor.until(lambda: fake.requests)
    tutor.page.clock.fast_forward(25_000)
    expect(tutor.answer).to_contain_text("longer than usual")
    tutor.button("Try again").click()
    expect(tutor.prose).to_have_text("At last.")
    expect(tutor.questions).to_have_text(["Explain"])


def test_the_last_question_is_edited_or_answered_again_and_other_tabs_follow(tutor, visit, fake):
    fake.script("First.", "Second.", "Third.", "Fourth.")
    tutor.ask("Kept")
    tutor.ask("Mistyped")
    other = visit("tutor", new_tab=True)
    expect(other.prose).to_have_text("Second.")
    tutor.box.fill("A draft")
    tutor.button("Edit your question").click()
    expect(tutor.box).to_have_value("Mistyped")
    tutor.send("Corrected")
    expect(tutor.prose).to_have_text("Third.")
    expect(tutor.box).to_have_value("A draft")
    tutor.button("Answer again").click()
    for tab in tutor, other:
        expect(tab.page.locator(".answer > .prose")).to_contain_text(["Hi!", "First.", "Fourth."])
        expect(tab.questions).to_have_text(["Kept", "Corrected"])


def test_a_long_conversation_opens_at_its_end_and_loads_the_rest_on_demand(tutor):
    def three_turns_a_page(route):
        route.continue_(url=f"{route.request.url}&turns=3")

    asked = ["\n".join([f"Question {n}"] * 8) for n in range(4)]
    for text in asked:
        tutor.send(text)
    expect(tutor.button("Copy answer")).to_have_count(4)
    tutor.page.route("**/conversations/page?*", three_turns_a_page)
    tutor.page.reload()
    expect(tutor.questions).to_have_text(asked[1:])
    expect(tutor.answer).to_be_in_viewport()
    tutor.button("Show earlier messages").click()
    expect(tutor.questions).to_have_text(asked)
    expect(tutor.questions.nth(1)).to_be_in_viewport()
    expect(tutor.button("Show earlier messages")).to_be_hidden()
    tutor.ask("One more")
    expect(tutor.questions).to_have_text([*asked, "One more"])


def test_seven_tabs_follow_one_turn_and_the_last_can_stop_it(tutor, visit, fake):
    gate = Gate()
    fake.script(Reply(Text("One", gate, " two", Silence())))
    tabs = [tutor, *(visit("tutor", new_tab=True) for _ in range(2))]
    tutor.send("Count")
    for tab in tabs:
        expect(tab.prose).to_have_text("One")
    for _ in range(4):
        tabs.append(visit("tutor", new_tab=True))
        expect(tabs[-1].prose).to_have_text("One")
    gate.open()
    for tab in tabs:
        expect(tab.prose).to_have_text("One two")
    tabs[-1].button("Stop").click()
    for tab in tabs:
        expect(tab.answer).to_contain_text("Stopped before the end.")
    assert len(fake.requests) == 1


def test_a_message_typed_after_a_launch_expired_is_there_at_the_next(visit, site):
    name = uuid4().hex
    tutor = visit(None, at=f"{site.url}/?chatbot=signed#token={site.jwt(name)}")
    tutor.ask("Before")
    expired = {"status": 401, "json": {"type": "unauthorized", "message": "It has expired."}}
    tutor.page.route("**/api/chatbots/*/**", lambda route: route.fulfill(**expired))
    tutor.send("After hours")
    expect(tutor.page.get_by_label("This has not been sent")).to_have_value("After hours")
    tutor.page.goto("about:blank")
    tutor.page.unroute_all()
    tutor.page.goto(f"{site.url}/?chatbot=signed#token={site.jwt(name, 700)}")
    expect(tutor.questions).to_have_text(["Before", "After hours"])
