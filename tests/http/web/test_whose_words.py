"""What a learner typed is sent once, where and as whom it was typed, or is still theirs to see."""

import json
from uuid import uuid4

import httpx
from playwright.sync_api import expect

from support.page import TutorPage


def stored(site, chatbot, token):
    """The questions in each of the caller's conversations that has any, newest first."""
    headers = {"Authorization": f"Bearer {token}"}
    with httpx.Client(base_url=f"{site.url}/api/chatbots", headers=headers, trust_env=False) as api:
        found = []
        for row in api.get("conversations/all", params={"chatbot_id": chatbot}).json():
            info = api.get(f"{chatbot}/conversations", params={"conversation_id": row["id"]}).json()
            messages = [each["message"] for each in info["current_conversation_messages"]]
            found.append([each["text"] for each in messages if each.get("message_role") == "user"])
    return list(filter(None, found))


def token_of(tutor):
    return tutor.page.evaluate("Object.entries(localStorage).find(([k]) => /:token$/.test(k))[1]")


class SinglePageSite:
    """Its callback names whoever has signed in. While `slow` is set, it answers only on `go()`."""

    SCRIPT = """<button>Account</button><script>
      slow = null;
      token = async () => (await slow, sessionStorage.user);
    </script>"""

    def __init__(self, embedded, site, course_site, chatbot="signed"):
        tag = site.tag(chatbot, 'data-token-callback="token"')
        self.tutor = embedded(course_site.publish(self.SCRIPT + tag))
        self.ada, self.bob = (site.jwt(uuid4().hex) for _ in range(2))

    def sign_in(self, token):
        self.tutor.page.evaluate("token => { sessionStorage.user = token }", token)

    def tell(self):
        self.tutor.page.evaluate("dispatchEvent(new Event('tutorium:user'))")


def test_the_next_user_of_a_single_page_site_gets_nothing_of_the_last(embedded, site, course_site):
    spa = SinglePageSite(embedded, site, course_site)
    tutor = spa.tutor
    spa.sign_in(spa.ada)
    tutor.launch()
    tutor.ask("Ada's question")
    tutor.box.fill("Ada's draft")

    spa.sign_in(spa.bob)
    spa.tell()
    expect(tutor.box).to_have_value("")
    expect(tutor.questions).to_have_count(0)
    tutor.ask("Bob's question")

    spa.sign_in(spa.ada)  # with no sign of it until a message is sent
    tutor.send("Typed by Ada")
    expect(tutor.questions).to_have_text(["Ada's question"])
    expect(tutor.box).to_have_value("Ada's draft\n\nTyped by Ada")

    # Last, since the tutor looks again for some seconds after a click on the site.
    spa.sign_in(spa.bob)
    tutor.page.get_by_role("button", name="Account").click()
    expect(tutor.questions).to_have_text(["Bob's question"])
    expect(tutor.box).to_have_value("")
    assert stored(site, "signed", spa.ada) == [["Ada's question"]]
    assert stored(site, "signed", spa.bob) == [["Bob's question"]]


def test_a_message_sent_while_the_site_is_asked_goes_to_one_person(embedded, site, course_site):
    spa = SinglePageSite(embedded, site, course_site)
    tutor = spa.tutor
    spa.sign_in(spa.bob)
    tutor.launch()
    tutor.ask("Bob's question")
    tutor.page.evaluate("void (slow = new Promise((resolve) => (go = resolve)))")
    spa.sign_in(spa.ada)
    tutor.box.fill("Typed by Ada")
    spa.tell()
    tutor.button("Send").click()
    tutor.page.evaluate("go()")
    expect(tutor.box).to_have_value("Typed by Ada")

    spa.sign_in(spa.bob)
    spa.tell()
    expect(tutor.questions).to_have_text(["Bob's question"])
    expect(tutor.box).to_have_value("")


def test_a_visitor_gets_nothing_that_was_typed_as_a_sign_in_ended(embedded, site, course_site):
    spa = SinglePageSite(embedded, site, course_site, "either")
    tutor = spa.tutor
    spa.sign_in(spa.ada)
    tutor.launch()
    tutor.ask("Ada's question")
    spa.sign_in("")
    tutor.send("Ada's secret")
    expect(tutor.root.get_by_role("alert")).to_contain_text("Your sign-in has ended")
    expect(tutor.box).to_have_value("")
    expect(tutor.questions).to_have_count(0)

    spa.sign_in(spa.ada)
    spa.tell()
    tutor.button("Send again").click()
    tutor.finished()
    assert stored(site, "either", spa.ada) == [["Ada's question", "Ada's secret"]]


def test_stalled_messages_outlive_a_move_and_a_reload_and_keep_their_order(tutor, site):
    tutor.ask("Other")
    tutor.button("New conversation").click()
    expect(tutor.questions).to_have_count(0)
    stalled = []
    tutor.page.route("**/send-message", lambda route: stalled.append(route))
    tutor.send("One")
    tutor.send("Two")
    expect(tutor.page.get_by_text("Sending…")).to_have_count(2)
    tutor.page.reload()
    expect(tutor.questions).to_have_text(["One", "Two"])

    tutor.button("Other").click()
    expect(tutor.questions).to_have_text(["Other"])
    tutor.until(lambda: len(stalled) > 1)
    tutor.page.unroute("**/send-message")
    tutor.until(lambda: stored(site, "tutor", token_of(tutor)) == [["One", "Two"], ["Other"]])
    expect(tutor.questions).to_have_text(["Other"])


def test_messages_sent_offline_go_apart_and_in_order_or_back_to_the_box(tutor, site):
    tutor.page.context.set_offline(True)
    for text in "One", "Oops", "Two":
        tutor.send(text)
    expect(tutor.page.get_by_role("alert")).to_contain_text("Check your connection")
    tutor.button("Edit").nth(1).click()
    expect(tutor.box).to_have_value("Oops")
    tutor.page.context.set_offline(False)
    tutor.finished()
    assert stored(site, "tutor", token_of(tutor)) == [["One", "Two"]]


def test_a_second_embedded_tab_does_not_replace_the_first_ones_token(embedded, site, course_site):
    first = embedded(course_site.publish(site.tag("coded")))
    page = first.page.context.new_page()
    # As when the tabs write at the same moment, and neither has heard of the other.
    page.add_init_script("addEventListener('storage', (e) => e.stopImmediatePropagation())")
    page.goto(first.page.url)
    second = TutorPage(page, page.frame_locator("iframe"))
    for tutor in first, second:
        tutor.launch()
        tutor.root.get_by_label("Class code").fill("syksy-ä€")
    first.button("Continue").click()
    first.ask("From the first")
    second.button("Continue").click()
    second.ask("From the second")
    first.page.reload()
    first.launch()
    expect(first.root.locator("#conversations .row")).to_have_text(
        ["From the second", "From the first"]
    )


def test_erasing_leaves_nothing_in_another_tab(tutor, visit):
    tutor.ask("My secret")
    other = visit("tutor", new_tab=True)
    other.box.fill("A secret draft")
    expect(other.questions).to_have_text(["My secret"])
    other.page.evaluate("Object.defineProperty(document, 'hidden', { value: true })")
    tutor.button("New conversation").click()
    tutor.button("Your data").click()
    tutor.button("Erase all").click()
    tutor.button("Erase").click()
    expect(other.page.get_by_text("My secret")).to_have_count(0)
    expect(other.box).to_have_value("")
    kept = "JSON.stringify([localStorage, sessionStorage])"
    other.until(lambda: "secret" not in other.page.evaluate(kept))


def test_what_release_0_1_left_in_a_browser_still_opens(tutor, embedded, site, course_site):
    tutor.ask("From before")
    token, page = token_of(tutor), tutor.page
    bot = httpx.get(f"{site.url}/api/chatbots/tutor", trust_env=False).json()["id"]
    page.goto(f"{site.url}/healthz")
    page.evaluate(
        """([bot, token]) => {
          localStorage.clear();
          sessionStorage.clear();
          localStorage[`tutorium:${bot}:token`] = token;
          sessionStorage[`tutorium:${bot}:draft`] = "An old draft";
        }""",
        [bot, token],
    )
    page.goto(f"{site.url}/?chatbot=tutor")
    expect(tutor.questions).to_have_text(["From before"])
    expect(tutor.box).to_have_value("An old draft")
    page.evaluate("localStorage.clear(); sessionStorage.clear()")

    framed = embedded(course_site.publish(site.tag("tutor")))
    saved = [f"tutorium:{site.url}/?chatbot=tutor", json.dumps({f"{bot}:token": token})]
    page.evaluate("(saved) => localStorage.setItem(...saved)", saved)
    framed.launch()
    expect(framed.questions).to_have_text(["From before"])


def test_a_private_link_opens_conversations_elsewhere_and_loses_none_there(tutor, visit, site):
    tutor.ask("On the laptop")
    tutor.button("Your data").click()
    tutor.button("Use another device").click()
    link = tutor.page.get_by_label("Private link").input_value()
    assert token_of(tutor) not in link

    phone = visit("tutor", locale="en-GB")
    phone.ask("On the phone")
    phone.page.goto(link[:-3])
    expect(phone.page.get_by_role("dialog")).to_contain_text("not copied whole")
    phone.page.goto(link)
    phone.button("Continue").click()
    expect(phone.questions).to_have_text(["On the laptop"])
    assert "#" not in phone.page.url
    phone.button("Your data").click()
    phone.button("Switch to the conversations set aside").click()
    expect(phone.questions).to_have_text(["On the phone"])

    phone.button("Your data").click()
    with phone.page.expect_download() as download:
        phone.button("Download all").click()
    saved = download.value.path().read_text(encoding="utf-8")
    assert "On the phone" in saved and "On the laptop" in saved
    phone.button("Your data").click()
    phone.button("Erase all").click()
    phone.button("Erase").click()
    expect(phone.questions).to_have_count(0)
    phone.button("Your data").click()
    expect(phone.button("Use another device")).to_be_visible()
    expect(phone.button("Switch to the conversations set aside")).to_have_count(0)
    my_data = f"{site.url}/api/chatbots/tutor/my-data"
    laptop = tutor.page.request.get(my_data, headers={"Authorization": f"Bearer {token_of(tutor)}"})
    assert laptop.json()["conversations"] == []
