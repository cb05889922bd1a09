"""The calendar, from a teacher's correction to a learner's answer."""

import re
from datetime import date, timedelta

from playwright.sync_api import expect

from support.browser import accessibility_findings, chromium, visitor
from support.learner import open_learner, text_of
from support.server import Server, running_tutor
from support.teacher import got, open_teacher
from tutorium.actors.turn.value_check import has_warning

MONDAY = date.today() + timedelta(7 - date.today().weekday())  # of next week
LATER = MONDAY + timedelta(21)


def write_course(folder):
    rows = f"| Essay | {MONDAY} |\n| Poster | {LATER} |"
    (folder / "index.md").write_text(f"# Ponds\n\n| Work | Due |\n|-|-|\n{rows}")
    opening = f"release: {MONDAY + timedelta(1)}"
    (folder / "newts.md").write_text(f"---\n{opening}\n---\n# Newts\n\nThe lab is on {MONDAY}.")
    (folder / "toads.md").write_text(f"---\n{opening}\ndraft: true\n---\n# Toads\n\nDue {MONDAY}.")
    return {"courses": {"python": {"id": "python", "folder": str(folder)}}}


async def test_quote_mode_answers_from_the_calendar_and_its_corrections(database_url, tmp_path):
    async with (
        running_tutor(database_url, tables=write_course(tmp_path)) as site,
        open_learner(site.url) as learner,
        open_teacher(site) as teacher,
    ):

        async def named(question):
            return re.findall(
                "Essay|Poster|Newts|Toads|lab|Trip", text_of(await learner.ask(question))
            )

        assert await named("What is due next week?") == ["Essay"]
        assert await named("What is on next week?") == ["Essay", "Newts"]
        assert await named("When does Newts open?") == ["Newts"]
        assert await named("When does Toads open?") == []
        items = (await got(teacher, "calendar"))["items"]
        essay, _, poster = (each for each in items if not each["unreleased"])
        assert [each["path"] for each in items if each["unreleased"]] == ["newts.md"]
        corrections = [
            {"replaces": essay["id"]},
            {"replaces": poster["id"], "day": str(MONDAY), "text": "Poster", "due": True},
            {"day": str(LATER), "text": "Trip to the pond"},
            {"replaces": "gone", "day": str(MONDAY), "text": "Toads", "due": True},
        ]
        (await teacher.patch("settings", json={"calendar": corrections})).raise_for_status()
        assert await named("What is due next week?") == ["Poster"]
        old_day = text_of(await learner.ask(f"What is on {LATER}?"))
        assert old_day.index("Trip") < old_day.index(f"{MONDAY.day} {MONDAY:%B %Y}**: Poster")
        assert await named("When is the trip?") == ["Trip"]
        assert (await got(teacher, "calendar"))["lapsed"] == [3]
        refused = await teacher.patch("settings", json={"calendar": [{"day": str(LATER)}]})
        assert refused.status_code == 422 and "text" in refused.text


async def test_a_model_is_given_the_calendar_and_a_moved_date(database_url, tmp_path, fake):
    moved = LATER + timedelta(3)
    fake.script("Fine.", f"The poster is due on {moved:%B} {moved.day}.")
    async with (
        running_tutor(database_url, fake, tables=write_course(tmp_path)) as site,
        open_learner(site.url) as learner,
        open_teacher(site) as teacher,
    ):
        await learner.ask("What is due next week?")
        poster = (await got(teacher, "calendar"))["items"][-1]
        correction = {"replaces": poster["id"], "day": str(moved), "text": "Poster", "due": True}
        await teacher.patch("settings", json={"calendar": [correction]})
        assert not has_warning(text_of(await learner.ask("Tell me about the poster")))
    week, later = (r["input"][-1]["content"].partition("Course calendar")[2] for r in fake.requests)
    assert "Essay" in week and "Poster" not in week and len(fake.requests) == 2
    assert f"{moved.day} {moved:%B %Y}**: Poster" in later and "Toads" not in str(fake.requests)


def test_a_teacher_corrects_adds_and_undoes(database_url, tmp_path):
    write_course(tmp_path)
    with (
        Server(tmp_path, database_url=database_url) as server,
        chromium() as browser,
        visitor(browser) as context,
    ):
        page = context.new_page()
        page.goto(re.search(r"http\S+#token=\S+", server.output())[0])
        page.get_by_role("link", name="Calendar").click()
        rows = page.locator(".calendar > li")
        page.get_by_role("button", name="Correct: Essay").click()
        page.get_by_label("Day", exact=True).fill(str(LATER + timedelta(1)))
        page.get_by_role("button", name="Save").click()
        expect(rows.last).to_contain_text(re.compile("Essay.*Due.*Corrected from"))
        page.get_by_role("button", name="Add a date").click()
        page.get_by_label("What").fill("<b>Trip</b>")
        page.get_by_label("Day", exact=True).fill(str(MONDAY))
        page.get_by_role("button", name="Save").click()
        page.get_by_role("button", name="Remove: Poster").click()
        expect(rows).to_contain_text(["<b>Trip</b>", "Newts", "Left out", "Essay"])
        assert accessibility_findings(page) == []
        page.set_viewport_size({"width": 360, "height": 700})
        page.get_by_role("button", name="Undo: Essay").click()
        expect(rows.first).to_contain_text("Essay")
