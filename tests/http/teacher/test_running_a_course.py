"""From an empty server to a class, all in the browser."""

import io
import re
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.browser import PHONE, accessibility_findings, chromium, visitor
from support.fake_model import FakeModel
from support.page import TutorPage
from support.pictures import screenshot
from support.server import Server

GEARS = """# Gears

The derailleur moves the chain between sprockets.

## Solution

The ratio is forty-two.
"""


def zipped(**pages):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in pages.items():
            archive.writestr(f"{name}.md", text)
    return {"name": "course.zip", "mimeType": "application/zip", "buffer": packed.getvalue()}


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def tab(page, name):
    page.get_by_role("navigation", name="This tutor").get_by_role("link", name=name).click()


@pytest.fixture(scope="module")
def model():
    with FakeModel() as fake:
        yield fake


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def administrator(browser, model):
    """Their page, on a server that began with no model and has one connected in it."""
    with Server() as server, visitor(browser) as context:
        page = context.new_page()
        page.goto(re.search(r"http\S+#token=\S+", server.output())[0])
        button(page, "Connect a model").click()
        page.get_by_label("Address").fill(model.url)
        page.get_by_label("Model", exact=True).fill("fake")
        page.get_by_label("Key", exact=True).fill("sk-never-shown")
        button(page, "Test and connect").click()
        expect(page.get_by_text("The model is connected.")).to_be_visible()
        button(page, "Done").click()
        assert "sk-never-shown" not in page.content() + server.output()
        assert accessibility_findings(page) == []
        yield page


@pytest.fixture
def teacher(administrator, browser, request):
    """An invited teacher's page, on the Material tab of a new course."""
    page, name = administrator, request.node.name
    page.get_by_role("link", name="Administration").click()
    button(page, "New course").click()
    page.get_by_label("Name", exact=True).fill(name)
    button(page, "Make the course").click()
    expect(page.get_by_role("heading", name=name)).to_be_visible()
    page.get_by_role("link", name="Administration").click()
    button(page.get_by_role("group", name=name), "Teachers").click()
    button(page, "Make a link").click()
    link = page.get_by_role("group", name="The teacher's link").inner_text()
    page.keyboard.press("Escape")
    with visitor(browser) as context:
        invited = context.new_page()
        invited.goto(link)
        tab(invited, "Material")
        upload(invited, zipped(gears=GEARS, brakes="# Brakes\n\nPads squeeze the rim.\n"))
        publish(invited)
        expect(invited.get_by_text("The tutor answers from 2 pages")).to_be_visible()
        yield invited


def upload(page, file, chooser_name="Choose files"):
    with page.expect_file_chooser() as chooser:
        button(page, chooser_name).click()
    chooser.value.set_files(file)


def markdown(name, text):
    return {"name": name, "mimeType": "text/markdown", "buffer": text.encode()}


def drafts(page):
    return page.get_by_role("region", name="Not published yet")


def publish(page):
    button(page, "Publish").click()
    expect(page.get_by_text("Published.", exact=True)).to_be_focused()


def learner_of(teacher, context):
    tab(teacher, "Share")
    page = context.new_page()
    page.goto(teacher.get_by_role("group", name="The link", exact=True).inner_text())
    code = teacher.get_by_role("group", name="The class code", exact=True).inner_text()
    page.get_by_label("Class code").fill(code)
    page.keyboard.press("Enter")
    return TutorPage(page)


def test_an_upload_waits_as_a_draft_until_it_is_published_or_discarded(teacher, tmp_path):
    expect(teacher.get_by_role("link", name="Administration")).to_have_count(0)
    edition = zipped(gears=f"{GEARS}\n## Care\n\nOil it.\n", tyres="# <b>Tyres\n\nAir.\n")
    upload(teacher, edition)
    for effect in r"removed\s*Brakes", r"added\s*<b>Tyres", r"changed\s*Gears":
        expect(drafts(teacher)).to_contain_text(re.compile(f"1 page will be {effect}"))
    assert accessibility_findings(teacher) == []
    for name in "Share", "Settings":
        tab(teacher, name)
        expect(teacher.get_by_text("1 upload is not published")).to_be_visible()
    teacher.get_by_role("link", name="Review and publish").press("Enter")
    button(teacher, "Discard").press("Enter")
    button(teacher.get_by_role("dialog"), "Discard").press("Enter")
    expect(teacher.get_by_text("Discarded.")).to_be_focused()
    expect(button(teacher, "Brakes")).to_be_visible()
    expect(button(teacher, "<b>Tyres")).to_have_count(0)

    half = edition | {"buffer": edition["buffer"][:100]}
    upload(teacher, half)
    expect(teacher.get_by_role("region", name="Upload")).to_contain_text("earlier version stays")
    upload(teacher, half | {"name": "other.zip"})
    expect(drafts(teacher)).to_contain_text("other.zip is refused")
    expect(button(teacher, "Publish")).to_have_count(0)

    for name in "bells", "lamps":
        (tmp_path / f"{name}.md").write_text(name)
    teacher.locator("[webkitdirectory]").set_input_files(tmp_path)
    expect(drafts(teacher)).to_contain_text("2 pages will be added")
    publish(teacher)
    (tmp_path / "lamps.md").unlink()
    teacher.locator("[webkitdirectory]").set_input_files(tmp_path)
    expect(teacher.get_by_role("region", name="Upload")).to_contain_text("until you remove them")


def test_a_file_goes_into_the_folder_that_it_is_dropped_on(teacher):
    def drop(name, content):
        files = teacher.evaluate_handle(
            """([name, bytes]) => {
                const dropped = new DataTransfer();
                dropped.items.add(new File([new Uint8Array(bytes)], name));
                return dropped;
            }""",
            [name, list(content)],
        )
        button(teacher, "course.zip").dispatch_event("drop", {"dataTransfer": files})

    brakes = teacher.get_by_role("switch", name="Learners get Brakes")
    brakes.click()
    expect(brakes).not_to_be_checked()
    drop("brakes.md", b"# Brakes\n\nDiscs are stronger.\n")
    expect(drafts(teacher)).to_contain_text("course.zip/brakes.md A teacher hid it.")
    upload(teacher, markdown("bells.md", "# Bells\n\nRing.\n"), "Add files to course.zip")
    expect(drafts(teacher)).to_contain_text("Bells course.zip/bells.md")
    publish(teacher)
    drop("course.zip", zipped(gears=GEARS)["buffer"])  # its next version, which is no member of it
    expect(drafts(teacher)).to_contain_text("until you publish “course.zip”")


def test_held_pages_are_counted_and_settled(teacher):
    names = "gears", "chains", "wheels", "frames"
    upload(teacher, [markdown(f"{n}-solutions.md", f"# {n}\n\nAll {n} turn.\n") for n in names])
    expect(drafts(teacher)).to_contain_text("4 pages will be held")
    publish(teacher)
    expect(teacher.get_by_role("link", name="Material 4 held")).to_be_visible()
    teacher.set_viewport_size(PHONE["viewport"])
    assert teacher.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert accessibility_findings(teacher) == []

    button(teacher, "Show to learners: chains-solutions.md").dblclick(delay=200)
    expect(teacher.get_by_role("switch", name="Learners get chains")).to_be_checked()
    for name in "frames", "gears":
        teacher.get_by_role("checkbox", name=name).press("Space")
    button(teacher, "Hide the 2 ticked").press("Enter")
    expect(teacher.get_by_text("2 pages are hidden.")).to_be_focused()
    expect(teacher.get_by_role("link", name="Material 1 held")).to_be_visible()
    expect(teacher.get_by_text("The tutor answers from 3 pages")).to_be_visible()


def test_parts_are_put_back_and_taken_out_in_the_preview(teacher, browser, model):
    button(teacher, "Gears").click()
    cut = teacher.get_by_role("group", name="Taken out")
    expect(cut).to_contain_text("forty-two")
    assert accessibility_findings(teacher) == []
    button(teacher, "Put back").press("Enter")
    expect(cut).to_have_count(0)
    button(teacher.locator(".block", has_text="derailleur"), "Take out").press("Enter")
    expect(cut).to_contain_text("derailleur")
    expect(button(teacher, "Put back")).to_be_focused()
    teacher.keyboard.press("Escape")
    with visitor(browser) as context:
        learner_of(teacher, context).ask("What is the ratio of the gears?")
    assert "forty-two" in str(model.requests[-1]) and "sprockets" not in str(model.requests[-1])


def test_dates_are_set_in_the_time_zone_of_the_course(teacher):
    def save(name):
        with teacher.expect_response("**/switches/**") as reply:
            button(teacher, "Save").click()
        expect(button(teacher, f"Options: {name}")).to_be_focused()
        return reply.value

    tab(teacher, "Settings")
    teacher.get_by_label("Time zone").select_option("Asia/Tokyo")
    button(teacher, "Save").click()
    expect(teacher.get_by_role("link", name="Share the tutor")).to_be_visible()
    tab(teacher, "Material")
    button(teacher, "Options: Gears").press("Enter")
    teacher.get_by_label("Title").fill("Ratios")
    teacher.get_by_label("Help with its exercises").select_option(label="Hints only")
    teacher.get_by_label("Solutions in it").select_option(label="To check work, until a date")
    teacher.get_by_label("Show the solutions from").fill("2099-03-01T09:00")
    expect(teacher.get_by_text("In the course's time zone, Asia/Tokyo.")).to_be_visible()
    assert accessibility_findings(teacher) == []
    switch = save("Ratios").json()
    assert (switch["help"], switch["solutions"]) == ("hints", "check")
    assert switch["solutions_release"] == "2099-03-01T00:00:00Z"
    button(teacher, "Options: Ratios").click()
    expect(teacher.get_by_label("Show the solutions from")).to_have_value("2099-03-01T09:00")
    teacher.get_by_label("Title").clear()
    assert save("Gears").request.post_data_json == {"title": None}

    folder = teacher.get_by_role("switch", name="Learners get the folder course.zip")
    for pages in 0, 2:
        folder.click()
        expect(teacher.get_by_text(f"The tutor answers from {pages} pages")).to_be_visible()
    button(teacher, "Options: course.zip").click()
    teacher.get_by_role("radio", name="From a date").check()
    teacher.get_by_label("Learners get it from").fill("2099-02-01T09:00")
    assert save("course.zip").json()["release"] == "2099-02-01T00:00:00Z"
    expect(folder).not_to_be_checked()


def test_settings_show_mistakes_and_a_colleagues_change_and_reach_the_class(
    teacher, browser, model
):
    tab(teacher, "Settings")
    colleague = teacher.context.new_page()
    colleague.goto(teacher.url)
    colleague.get_by_role("textbox", name="Instructions").fill("Use SI units.")
    expect(teacher.get_by_role("textbox", name="Instructions")).to_be_empty()
    button(colleague, "Save").click()
    expect(colleague.get_by_text("Saved.")).to_be_visible()

    teacher.get_by_role("radio", name="Hints only").check()
    teacher.get_by_role("textbox", name="Instructions").fill("Be brief.")
    button(teacher, "Save").click()
    expect(teacher.locator(".theirs")).to_contain_text("Use SI units.")
    expect(teacher.get_by_role("textbox", name="Instructions")).to_be_focused()
    limit = teacher.get_by_role("textbox", name="Tokens a day")
    limit.fill("many")
    button(teacher, "Save").click()
    expect(limit).to_have_attribute("aria-invalid", "true")
    expect(limit).to_be_focused()
    assert accessibility_findings(teacher) == []
    limit.fill("90 000")
    button(teacher, "Save").click()
    expect(teacher.get_by_text("Saved.", exact=False).last).to_contain_text("Share the tutor")

    TutorPage(teacher, teacher.frame_locator("iframe")).ask("What moves the chain?")
    with visitor(browser, **PHONE) as context:
        learner_of(teacher, context).ask("What does a derailleur do?")
    sent = str(model.requests[-1])
    assert "Be brief." in sent and "only hints" in sent and "between sprockets" in sent
    assert "forty-two" not in sent
    tab(teacher, "Activity")
    expect(teacher.locator(".figures b").first).to_have_text("1")


def test_a_question_goes_to_the_teacher_and_its_answer_to_the_class(teacher, browser, model):
    with visitor(browser) as context:
        context.clock.install()
        learner = learner_of(teacher, context)
        learner.ask("When is the <b>resit?")
        for withdrawn in True, False:
            learner.button("Ask the teacher").click()
            dialog = learner.page.get_by_role("dialog")
            dialog.get_by_label("Note").fill("It is not in the syllabus")
            button(dialog, "Send").click()
            expect(learner.answer).to_contain_text("Sent to your teacher")
            assert accessibility_findings(learner.page) == []
            if withdrawn:
                learner.button("Withdraw").click()
        learner.button("New conversation").click()
        expect(learner.questions).to_have_count(0)

        teacher.reload()
        tab(teacher, "Questions 1 waiting")
        teacher.set_viewport_size(PHONE["viewport"])
        expect(teacher.get_by_role("link", name="Share")).to_be_in_viewport(ratio=1)
        sent = teacher.get_by_role("region", name="Sent to you")
        expect(sent).to_contain_text("It is not in the syllabus")
        button(sent, "Answer").click()
        teacher.get_by_label("Your answer").fill("The resit is on **3 May**.")
        teacher.get_by_role("checkbox", name="Add it to the course").check()
        expect(teacher.get_by_label("Title of the page")).to_have_value("When is the <b>resit?")
        assert accessibility_findings(teacher) == []
        button(teacher, "Send").click()
        expect(sent).to_contain_text("also the page")
        expect(teacher.get_by_role("link", name="Questions", exact=True)).to_be_visible()

        context.clock.run_for(10_000)
        learner.button("Show").click()
        learner.until(lambda: context.clock.run_for(10_000) or answered(learner).count())
        expect(answered(learner).locator("strong").last).to_have_text("3 May")
        expect(learner.button("Edit your question")).to_be_hidden()
        expect(learner.button("Show")).to_have_count(0)

    with visitor(browser) as context:
        other = learner_of(teacher, context)
        other.until(lambda: other.ask("When is the resit?") or "3 May" in str(model.requests[-1]))
    tab(teacher, "Questions")
    expect(teacher.get_by_role("region", name="Topics")).to_contain_text("2 learners")
    assert accessibility_findings(teacher) == []


def answered(learner):
    return learner.page.locator(".answer.by-teacher")


def test_a_teacher_gets_a_learners_file_and_can_turn_files_off(teacher, browser, model):
    model.script("Green.")  # to the test of whether it sees pictures
    with visitor(browser) as context:
        learner = learner_of(teacher, context)
        with learner.page.expect_file_chooser() as chooser:
            learner.button("Attach a picture or a file").click()
        chooser.value.set_files({"name": "a.png", "mimeType": "image/png", "buffer": screenshot()})
        expect(learner.page.get_by_role("img", name="a.png")).to_be_visible()  # it has arrived
        learner.ask("What is this?")

        tab(teacher, "Activity")
        teacher.get_by_role("radio", name="Transcripts").check()
        button(teacher, "What is this?").click()
        with teacher.expect_download() as download:
            button(teacher, "a.png").click()
        assert Path(download.value.path()).read_bytes().startswith(b"\x89PNG")
        teacher.keyboard.press("Escape")

        tab(teacher, "Settings")
        teacher.get_by_role("radio", name="No attachments").check()
        button(teacher, "Save").click()
        expect(teacher.get_by_role("link", name="Share the tutor")).to_be_visible()
        learner.page.reload()
        expect(learner.page.get_by_role("img", name="a.png")).to_be_visible()
        expect(learner.button("Attach a picture or a file")).to_be_hidden()


def test_the_administrator_sees_a_budget_in_questions_and_can_lift_it(administrator):
    page = administrator
    page.get_by_role("link", name="Administration").click()
    example = page.get_by_role("listitem").filter(has=page.get_by_text("Example", exact=True))
    expect(example).to_contain_text("About 10,000 questions a month")
    button(example, "Budget and model").click()
    page.get_by_label("Counted in").select_option("tokens")
    page.get_by_label("Tokens", exact=True).fill("2 000 000")
    expect(page.get_by_role("dialog")).to_contain_text("About 400 questions.")
    page.get_by_label("Counted in").select_option("unlimited")
    button(page, "Save").click()
    expect(example).to_contain_text("No budget")
