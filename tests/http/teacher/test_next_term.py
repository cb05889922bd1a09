"""Copying a course, its file, and closing it."""

import io
import json
import re
import zipfile
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import trio
from playwright.sync_api import expect

from support.browser import accessibility_findings, chromium, visitor
from support.exports import Backup, available
from support.learner import open_learner, text_of
from support.server import Server, running_tutor
from support.teacher import SECRET, everything_stored, got, open_teacher, sql

ZONE = ZoneInfo("Europe/Helsinki")
DAYS = 182  # so that summer time begins or ends in between, on most days of the year
THEN = date.today() - timedelta(60)
NEXT = THEN + timedelta(DAYS)
MARKS = "Name,Student ID,Grade\n" + "".join(f"Zelda Quux{n},10023{n},{n}\n" for n in range(9))


def noon(day):
    return datetime(day.year, day.month, day.day, 12, tzinfo=ZONE)


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def everything_in(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = [archive.read(name) for name in archive.namelist()]
    return b"\n".join(everything_in(each) if each[:2] == b"PK" else each for each in members)


def export(day):
    at = int(noon(day).timestamp())
    backup = Backup().add("assign", name="Poster", intro="Draw a pond.", duedate=at)
    opening = available("&", {"type": "date", "d": ">=", "t": at})
    backup.add("page", opening, name="Reeds", content="Reeds grow at the edge.")
    closing = available("&", {"type": "date", "d": "<", "t": at})
    backup.add("page", closing, name="Test", content="Name three fish.")
    backup.add("page", {"visible": 0}, name="Unseen", content="Not for learners.")
    return zipped(backup.files() | {"users.xml": "<users>Zelda Quux</users>"})


def write_course(folder):
    files = {
        "index.md": f"# Ponds\n\nThe essay on herons is due on {THEN:%A, %B} {THEN.day}.",
        "newts.md": f"---\nrelease: {THEN}\n---\n# Newts\n\nNewts have tails.",
        "frogs.md": "# Frogs\n\nFrogs croak.",
        "toads.md": "# Toads\n\nToads walk.\n\nThe toad hides under the third stone.",
        "eels.md": "# Eels\n\nEels swim far.",
        "snails.md": "# Snails\n\nSnails are slow.",
        "hw1_solutions.md": "# Homework 1\n\nTwelve.",
        "private/plan.md": "# Plan\n\nFor staff: Zelda Quux resits.",
        "private/plan (1).md": "# Plan\n\nFor staff.",
        "notes/memo.md": "# Memo\n\nWhat the quiz will ask.",
        "notes/memo (1).md": "# Memo\n\nWhat the quiz will ask.",
        "tutorium.toml": f'key = "{SECRET}"',
        "grades.csv": MARKS,
    }
    for path, text in files.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(text)
    course = {"id": "ponds", "folder": str(folder), "time_zone": ZONE.key}
    course |= {"exclude": ["private", "notes/memo.md"], "release": {"snails.md": str(THEN)}}
    tutor = {"course": "ponds", "help": "hints", "sign_in": {"secret": SECRET}}
    return {"courses": {"ponds": course}, "chatbots": {"tutor": tutor}}


async def settled(teacher, prefix=""):
    with trio.fail_after(60):
        while (listing := await got(teacher, f"{prefix}files"))["counts"]["reading"]:  # noqa: ASYNC110
            await trio.sleep(0.1)
    return {item["title"] or item["path"]: item for item in listing["items"]}


async def done(request):
    response = await request
    assert response.status_code == 200, response.text
    return response.json()


def releases(files):
    return {
        name: datetime.fromisoformat(each["release"]).astimezone(ZONE)
        for name, each in files.items()
        if each["release"]
    }


async def test_a_copy_and_an_import_are_the_same_course_a_term_later(database_url, tmp_path):
    async with (
        running_tutor(database_url, tables=write_course(tmp_path)) as site,
        open_teacher(site) as old,
    ):
        await site.tutor.put_page("ponds", "h", title="Hosted", text="Hi.", release=str(noon(THEN)))
        await done(old.put("files/moodle.mbz", content=export(THEN)))
        extras = {"owls.md": "# Owls\n\nOwls hunt.", "class/marks.csv": MARKS}
        await done(old.put("files/extras.zip", content=zipped(extras)))
        await done(old.put("files/later.md?draft=true", content="# Later\n\nSoon."))
        editor = site.tutor._services.catalog.library.editor("ponds")
        await editor.add_page(
            "answer-1", title="Zelda's extension", text="Yes, Zelda Quux, you may."
        )
        await settled(old)
        stone = (await got(old, "previews/toads.md"))["blocks"][-1]["id"]
        for path, switch in {
            "frogs.md": {"visibility": "hidden"},
            "toads.md": {"parts": {stone: False}, "solutions_release": f"{THEN}T12:00"},
            "eels.md": {"visibility": "scheduled", "release": f"{THEN}T12:00"},
        }.items():
            await done(old.patch(f"switches/{path}", json=switch))
        pause = {"start": str(noon(THEN)), "end": str(noon(THEN + timedelta(1)))}
        settings = {"pauses": [pause], "calendar": [{"day": str(THEN), "text": "Trip"}]}
        await done(
            old.patch("settings", json=settings | {"access": "code", "class_code": "HERON7"})
        )
        await done(old.put("question-banks/b.gift", content="Do owls hunt? {T}"))
        sql(database_url, "UPDATE tutorium.practice_questions SET page = 'added/answer-1.md'")
        before = await settled(old)

        copy = await done(old.post("copy", json={"name": "Ponds 2", "shift_days": DAYS}))
        file = (await old.get("download")).content
        for secret in (SECRET, "HERON7", "Zelda", str(tmp_path)):
            assert secret.encode() not in everything_in(file)
        imports = f"{site.url}/teacher/api/imports?shift_days={DAYS}"
        imported = await done(old.post(imports, content=file))
        for made in copy, imported:
            new = f"../{made['id']}/"
            assert made["stage"] == "preparing"
            assert re.search(
                r"answers.*\(1\).*marks.*\(2\).*published.*closed \(1\).*class code",
                str(made["notes"]),
            )
            files = await settled(old, new)
            assert files.pop("Test")["state"] == "read"  # until its moved closing date
            served = {each["path"] for each in files.values() if each["state"] == "read"}
            assert served <= {each["path"] for each in before.values() if each["state"] == "read"}
            assert {"index.md", "toads.md", "extras.zip/owls.md"} <= served
            assert "copied from" in files["Memo"]["reason"]
            assert files["Frogs"]["reason"] == "a teacher hid it"
            assert releases(files) == {
                **dict.fromkeys(["Eels", "Reeds", "Hosted"], noon(NEXT)),
                **dict.fromkeys(["Newts", "Snails"], noon(NEXT).replace(hour=0)),
            }
            assert datetime.fromisoformat(files["Toads"]["solutions_release"]) == noon(NEXT)
            assert (await got(old, f"{new}previews/toads.md"))["blocks"][-1]["removed"] == "teacher"
            poster = await got(old, f"{new}previews/{files['Poster']['path']}")
            assert f"({NEXT}), 12:00" in poster["parts"][0]["text"]
            dates = (await got(old, f"{new}calendar"))["items"]
            assert {each["day"] for each in dates} == {str(NEXT)}
            assert {"Trip", "Poster", f"The essay on herons is due on {NEXT}."} < {
                d["text"] for d in dates
            }
            settings = await got(old, f"{new}settings")
            assert settings["help"] == "hints" and settings["class_code"] != "HERON7"
            assert datetime.fromisoformat(settings["pauses"][0]["start"]) == noon(NEXT)
            [question] = (await got(old, f"{new}practice-questions"))["items"]
            assert question["text"] == "Do owls hunt?" and "drafts again (1)" in str(made["notes"])
            assert (await got(old, f"{new}audit"))["items"][-1]["who"] == "The administrator's link"
        assert await settled(old) == before

        # An edit keeps last term's date moved, and this term's own dates stay as they are.
        new = f"../{copy['id']}/"
        edited = f"---\nrelease: {THEN}\n---\n# Newts\n\nNewts have long tails."
        await done(old.put(f"{new}files/newts.md", content=edited))
        await done(old.put(f"{new}files/moodle.mbz", content=export(NEXT + timedelta(3))))
        moved = releases(await settled(old, new))
        assert (moved["Newts"].date(), moved["Reeds"].date()) == (NEXT, NEXT + timedelta(3))
        third = await done(old.post(f"{new}copy", json={"name": "Ponds 3", "shift_days": 7}))
        again = releases(await settled(old, f"../{third['id']}/"))
        assert again == {name: at + timedelta(7) for name, at in moved.items()}


async def test_learners_wait_for_publishing_and_get_this_terms_deadline(
    database_url, tmp_path, fake
):
    (tmp_path / "index.md").write_text(f"# Ponds\n\nThe essay on herons is due on {THEN}.")
    tables = {"courses": {"python": {"id": "python", "folder": str(tmp_path)}}}
    async with (
        running_tutor(database_url, fake, tables=tables) as site,
        open_teacher(site) as administrator,
        open_learner(site.url) as former,
    ):
        await former.ask("I am Zelda Quux")
        link = (await done(administrator.post("teachers", json={"name": "Ada"})))["link"]
        ada = {"Authorization": f"Bearer {link.partition('#token=')[2]}"}
        asked = {"name": "Next", "shift_days": DAYS}
        copy = await done(administrator.post("copy", json=asked, headers=ada))
        new, stored = f"../{copy['id']}/", everything_stored(database_url).count("Zelda")
        assert (await done(administrator.get(f"{new}conversations", headers=ada)))["items"] == []
        await settled(administrator, new)
        await done(administrator.post(f"{new}publish?open=false"))
        for method, path in ("GET", "pages/index.md"), ("POST", "conversations/new"):
            address = f"{site.url}{former.prefix}/{copy['id']}/{path}"
            early = await former.client.request(method, address)
            assert early.status_code == 423 and "not ready" in early.text
        await done(administrator.post(f"{new}publish", headers=ada))
        async with open_learner(site.url, chatbot=copy["key"]) as learner:
            fake.script(*(f"The essay is due on {day:%B} {day.day}." for day in (THEN, NEXT)))
            for is_warned in True, False:
                answer = text_of(await learner.ask("Tell me about the essay on herons"))
                assert ("earlier term" in answer) == is_warned, answer
            given = fake.requests[-1]["input"][-1]["content"]
            assert "earlier term" in given and f"{NEXT.day} {NEXT:%B %Y}**: The essay" in given
            await done(administrator.patch(f"{new}settings", json={"model": "quote"}))
            quoted = text_of(await learner.ask("When is the essay on herons due?"))
            new_day, old_day = quoted.index(f"{NEXT.day} {NEXT:%B %Y}"), quoted.index(str(THEN))
            assert new_day < quoted.index("earlier term") < old_day
        assert everything_stored(database_url).count("Zelda") == stored

        await done(administrator.patch("settings", json={"stage": "closed"}))
        refused = await former.send("And now?")
        assert refused.status_code == 423 and "ended" in refused.text
        assert len((await got(administrator, "conversations"))["items"]) == 1


async def test_a_scheduled_deadline_is_corrected_until_its_export_moves_it(database_url, tmp_path):
    def export(due):
        opening = available("&", {"type": "date", "d": ">=", "t": int(noon(NEXT).timestamp())})
        at = int(noon(due).timestamp())
        backup = Backup().add("assign", opening, name="Poster", intro="Draw a pond.", duedate=at)
        return zipped(backup.files())

    async def deadlines(prefix=""):
        await settled(teacher, prefix)
        calendar = await got(teacher, f"{prefix}calendar")
        due = [each for each in calendar["items"] if each["kind"] == "due"]
        return [(date.fromisoformat(each["day"]), each["text"]) for each in due], calendar

    (tmp_path / "index.md").write_text("# Ponds\n\nPonds are wet.")
    course = {"id": "python", "folder": str(tmp_path), "time_zone": ZONE.key}
    tables = {"courses": {"python": course}}
    due, later, year = NEXT + timedelta(7), NEXT + timedelta(9), timedelta(364)
    async with (
        running_tutor(database_url, tables=tables) as site,
        open_teacher(site) as teacher,
        open_learner(site.url) as learner,
    ):
        await done(teacher.put("files/moodle.mbz", content=export(due)))
        found, calendar = await deadlines()
        assert found == [(due, "Poster")]
        correction = {"replaces": calendar["items"][-1]["id"], "day": str(later), "due": True}
        correction["text"] = f"Poster, first due on {due:%A, %B} {due.day}"
        await done(teacher.patch("settings", json={"calendar": [correction]}))
        assert "Poster" not in text_of(await learner.ask(f"What is due on {later}?"))
        prefix = ""
        for years in 1, 2:
            copying = {"name": "Next", "shift_days": 364}
            prefix = f"../{(await done(teacher.post(f'{prefix}copy', json=copying)))['id']}/"
            found, _ = await deadlines(prefix)
            assert found == [(later + years * year, f"Poster, first due on {due + years * year}")]
        for where, day in ("", due + timedelta(5)), (prefix, due + 2 * year + timedelta(5)):
            await done(teacher.put(f"{where}files/moodle.mbz", content=export(day)))
            found, calendar = await deadlines(where)
            assert (found, calendar["lapsed"]) == ([(day, "Poster")], [0])


async def test_a_wrong_file_makes_no_course(database_url):
    def course(**changes):
        manifest = {"format": "tutorium-course", "version": 1, "course": {"id": "c"}}
        manifest |= {"settings": {"name": "Ponds"}} | changes
        return zipped({"course.json": json.dumps(manifest)})

    async with running_tutor(database_url) as site, open_teacher(site) as teacher:
        imports, listed = f"{site.url}/teacher/api/imports", f"{site.url}/teacher/api/chatbots"
        for file, cause in [
            (b"", "not a course"),
            (zipped({"a.md": "A"}), "not a course"),
            (course()[:-30], "cannot be unpacked"),
            (course(version=2), "upgrade"),
            (course(entries=[{"id": "h", "path": "h", "origin": "host"}]), "has no text"),
            (course(files=["a.md"]), "'files/a.md' cannot be used"),
            (course(course={"id": "c", "time_zone": "Pond"}), "time_zone"),
            (course(course={"id": "c", "language": "pondish"}), "language"),
            (course(settings={"name": "P", "help": "all"}), "help"),
            (course(settings={"name": "P", "allowed_origins": ["x y"]}), "origin"),
            (course(settings={"name": "P\0"}), "null character"),
            (course(questions=[{"state": "draft", "record": {"kind": "number"}}]), "question"),
        ]:
            refused = await teacher.post(imports, content=file)
            assert refused.status_code == 422 and cause in refused.text, refused.text
        assert len(await got(teacher, listed)) == 1
        settings = {"name": "P", "budget": "unlimited", "sign_in": {"secret": SECRET}}
        file = course(course={"id": "c", "folder": "material"}, settings=settings)
        made = await done(teacher.post(imports, content=file))
        chatbot = site.tutor._services.chatbot(made["key"])
        assert made["budget"] and not (chatbot.settings.sign_in or chatbot.course.settings.folder)


def test_a_teacher_copies_publishes_closes_downloads_and_imports(database_url, tmp_path):
    (tmp_path / "index.md").write_text(f"# Ponds\n\nThe essay is due on {THEN}.")
    with (
        Server(tmp_path, database_url=database_url) as server,
        chromium() as browser,
        visitor(browser) as context,
    ):
        page = context.new_page()
        page.goto(re.search(r"http\S+#token=\S+", server.output())[0])
        dialog = page.get_by_role("dialog")
        page.get_by_role("link", name="Next term").click()
        page.get_by_role("button", name="Copy…").click()
        page.get_by_label("Name of the new course").fill("Spring")
        page.get_by_label("Move all dates").fill(str(DAYS))
        assert accessibility_findings(page) == []
        page.get_by_role("button", name="Copy the course").click()
        expect(page.locator(f".calendar > li:has([datetime='{NEXT}'])")).to_contain_text("Moved")
        learner = context.new_page()
        learner.goto(page.get_by_role("link", name="Open the tutor").evaluate("a => a.href"))
        expect(learner.locator("#standing")).to_contain_text("not ready")
        page.get_by_role("button", name="Publish the tutor").click()
        dialog.get_by_role("button", name="Publish the tutor").click()
        page.get_by_role("link", name="Next term").click()
        page.get_by_role("button", name="Close the course…").click()
        dialog.get_by_role("button", name="Close the course").click()
        expect(page.get_by_text("This course is closed")).to_be_visible()
        learner.reload()
        expect(learner.locator("#standing")).to_contain_text("has ended")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download the course").click()
        page.get_by_role("link", name="Administration").click()
        page.get_by_role("button", name="Bring in a course").click()
        page.get_by_label("The course's file").set_input_files(download.value.path())
        page.get_by_label("Name", exact=True).fill("Elsewhere")
        page.get_by_role("button", name="Bring it in").click()
        expect(page.get_by_role("heading", name="Elsewhere")).to_be_visible()
        expect(page.locator(f".calendar [datetime='{NEXT}']")).to_be_visible()
