"""The tutor on another site, in a browser that blocks third-party cookies."""

import json

from playwright.sync_api import expect


def test_one_tag_adds_a_tutor_that_knows_the_page_and_follows_the_learner(
    embedded, site, course_site, fake
):
    lists = course_site.publish(site.tag("tutor", 'data-page="3-lists-and-loops.md"'))
    course_site.publish(site.tag("tutor"), "4-functions.html")
    tutor = embedded(lists)
    tutor.launch()
    tutor.ask("What is this about?")
    tutor.button("Conversations").click()
    tutor.button("New conversation").click()
    tutor.button("Conversations").click()
    tutor.button("What is this about?").click()
    tutor.box.fill("A draft")
    tutor.until(lambda: "A draft" in tutor.page.evaluate("JSON.stringify(sessionStorage)"))
    assert "'Lists and loops'" in json.dumps(fake.requests[-1]["input"])
    cookie = "document.cookie = 'probe=1; SameSite=None; Secure'; return document.cookie"
    assert tutor.box.evaluate(f"() => {{ {cookie} }}") == ""

    tutor.page.goto(f"{course_site.url}/4-functions.html?utm=1#top")
    launcher = tutor.page.get_by_role("button", name="Ask the tutor")
    launcher.press("Enter")
    expect(tutor.questions).to_have_text(["What is this about?"])
    expect(tutor.box).to_be_focused()
    expect(tutor.box).to_have_value("A draft")
    tutor.ask("And this?")
    assert "'Functions'" in json.dumps(fake.requests[-1]["input"])
    tutor.page.keyboard.press("Escape")
    expect(tutor.box).to_be_hidden()
    expect(launcher).to_be_focused()

    # As a site does that swaps pages itself, and runs their scripts again.
    tutor.page.evaluate(
        """(html) => {
          document.body = document.createElement("body");
          document.body.append(document.createRange().createContextualFragment(html));
          return new Promise((resolve) => (document.scripts[0].onload = () => resolve()));
        }""",
        site.tag("tutor", 'data-page="3-lists-and-loops.md"'),
    )
    tutor.launch()
    tutor.ask("And now?")
    assert "Lists and loops" in json.dumps(fake.requests[-1]["input"][-2:])


def test_a_site_that_is_not_allowed_gets_no_tutor(embedded, site, course_site):
    tutor = embedded(course_site.publish(site.tag("private")))
    tutor.launch()
    expect(tutor.page.get_by_role("alert")).to_contain_text(f"allows {course_site.url}")
    assert not any(frame.url.startswith(site.url) for frame in tutor.page.frames)


def test_the_sites_owner_is_told_of_a_wrong_name_or_page(embedded, site, course_site):
    tutor = embedded(course_site.publish(site.tag("tutro")))
    tutor.launch()
    expect(tutor.page.get_by_role("alert")).to_contain_text("no tutor named “tutro”")
    tutor = embedded(course_site.publish(site.tag("tutor"), "elsewhere.html"))
    with tutor.page.expect_console_message(lambda line: "is no page of the course" in line.text):
        tutor.launch()


def test_the_callback_is_asked_again_after_an_error_page_or_an_expired_token(
    embedded, site, course_site
):
    replies = ["Unauthorized", "<p>Bad gateway\n", site.jwt("callback", seconds=-3600)]
    token = site.jwt("callback")
    callback = (
        f"<script>replies = {replies}; next = async () => replies.shift() ?? '{token}'</script>"
    )
    tutor = embedded(
        course_site.publish(callback + site.tag("signed", 'data-token-callback="next"'))
    )
    tutor.launch()
    tutor.button("Try again").click()
    tutor.ask("Hello")
    tutor.page.evaluate("replies.push('<!doctype html><p>Bad gateway')")
    tutor.ask("Again")
    assert token not in tutor.page.evaluate("JSON.stringify([localStorage, sessionStorage])")


def test_a_visitor_whom_the_site_calls_unauthorized_chats_anonymously(embedded, site, course_site):
    tutor = embedded(course_site.publish(site.tag("tutor", 'data-token="Unauthorized"')))
    tutor.launch()
    tutor.ask("Hello")


def test_a_frame_with_no_storage_works_for_the_visit(embedded, site, course_site):
    for address in ("?chatbot=tutor", f"?chatbot=signed#token={site.jwt('launch')}"):
        frame = f'<iframe src="{site.url}/{address}" width="900" height="700"></iframe>'
        tutor = embedded(course_site.publish(frame), without_storage=True)
        tutor.ask("One")
        tutor.ask("Two")
        expect(tutor.questions).to_have_text(["One", "Two"])


def test_another_frontend_imports_the_stream_reader(embedded, site, course_site):
    page = embedded(course_site.publish("")).page
    result = page.evaluate(
        """async (server) => {
          const { streamTurn, ApiError } = await import(`${server}/static/stream.js`);
          const base = `${server}/api/chatbots/tutor/conversations`;
          const created = await fetch(`${base}/new`, { method: "POST" });
          const { id, anonymous_token } = await created.json();
          const headers = { Authorization: `Bearer ${anonymous_token}` };
          const read = (more) => Array.fromAsync(streamTurn(`${base}/${id}`, {headers, ...more}));
          const events = await read({ action: "send-message", body: { message: "Hi" } });
          return {
            text: events.map(({ data }) => data?.text ?? "").join(""),
            ending: events.at(-1).type,
            afterTheEnd: await read({ after: events.at(-1).cursor }),
            refusal: await read({ action: "send-message", body: { message: "" } })
              .catch((error) => [error instanceof ApiError, error.status, error.type]),
          };
        }""",
        site.url,
    )
    assert result == {
        "text": "Hello from the model.",
        "ending": "Done",
        "afterTheEnd": [],
        "refusal": [True, 422, "validation_error"],
    }
