"""Uploads, the list of files, previews and switches, through the teacher's API."""

import io
import re
import zipfile

import pytest
import trio

from support.exports import Backup
from support.fake_model import FakeModel
from support.learner import open_learner
from support.server import running_tutor
from support.teacher import everything_stored, got, open_teacher, sql
from tutorium.course.sources.receiving import CHUNK_BYTES, Limits, TooLarge

NO_FOLDER = {"courses": {"c": {"id": "c"}}, "chatbots": {"tutor": {"course": "c"}}}


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


async def put(teacher, path, content):
    response = await teacher.put(f"files/{path}", content=content)
    assert response.status_code == 200, response.text
    return response.json()


async def settled(teacher):
    with trio.fail_after(60):
        while (listing := await got(teacher, "files"))["counts"]["reading"]:  # noqa: ASYNC110
            await trio.sleep(0.1)
    return {item["path"]: item for item in listing["items"]}


def course_of(site):
    return site.tutor._services.chatbot("tutor").course


async def served(site):
    return {page.path for page in await course_of(site).outline()}


async def test_an_export_is_uploaded_on_one_node_and_served_by_all(database_url):
    lesson = "# Owls\n\nExercise 1: count.\n\n::: solution\nTwelve\n:::\n\nOwls hunt."
    files = {
        "owls.md": lesson,
        "wrens.md": "Wrens",
        "larks.md": "Larks",
        "hw1_solutions.md": "Twelve",
        "padding.png": bytes(2 * CHUNK_BYTES),
        "torn.ipynb": "{",
    }
    async with (
        running_tutor(database_url, tables=NO_FOLDER) as near,
        running_tutor(database_url, tables=NO_FOLDER) as far,
        open_teacher(near) as teacher,
    ):
        assert (await put(teacher, "birds.imscc", zipped(files)))["outcome"] == "added"
        listed = await settled(teacher)
        assert {path: item["state"] for path, item in listed.items()} == {
            "birds.imscc": "read",
            "birds.imscc/hw1_solutions.md": "hidden",
            "birds.imscc/larks.md": "read",
            "birds.imscc/owls.md": "read",
            "birds.imscc/padding.png": "skipped",
            "birds.imscc/torn.ipynb": "skipped",
            "birds.imscc/wrens.md": "read",
        }
        assert all(bool(item["reason"]) == (item["state"] != "read") for item in listed.values())
        preview = await got(teacher, "previews/birds.imscc/owls.md")
        page = await course_of(near).page("Owls")
        assert [(part["text"].strip(), part["removed"]) for part in preview["parts"]] == [
            ("# Owls\n\nExercise 1: count.", None),
            ("Twelve", "solutions"),
            ("Owls hunt.", None),
        ]
        assert (
            "".join(part["text"] for part in preview["parts"] if not part["removed"]) == page.text
        )
        assert not await course_of(near).search("twelve", 5)

        del files["larks.md"]
        files |= {"owls.md": "# Owls\n\nOwls sleep.", "jays.md": "Jays"}
        receipt = await put(teacher, "birds (1).imscc", zipped(files))
        assert (receipt["path"], receipt["outcome"]) == ("birds.imscc", "replaced")
        async with open_teacher(far) as colleague:
            assert (await settled(colleague))["birds.imscc"]["changes"] == {
                "added": ["birds.imscc/jays.md"],
                "changed": ["birds.imscc/owls.md"],
                "removed": ["birds.imscc/larks.md"],
                "more": 0,
            }
            assert (await course_of(far).page(page.info.id)).text.endswith("Owls sleep.")
            assert sql(
                database_url, "SELECT count(DISTINCT blob) FROM tutorium.course_upload_chunks"
            ) == [(1,)]

            assert (await colleague.delete("files/birds.imscc/owls.md")).status_code == 404
            assert (await colleague.delete("files/birds.imscc")).status_code == 200
            assert await served(far) == set() and await settled(colleague) == {}
    assert sql(database_url, "SELECT count(*) FROM tutorium.course_upload_chunks") == [(0,)]


async def test_switches_on_a_folder_course(database_url, tmp_path, monkeypatch):
    files = {"a.md": "A", "midterm.md": "B", "hw_solutions.md": "C", "w/d.md": "D", "no.md": "E"}
    (tmp_path / "w").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    course = {
        "id": "python",
        "folder": str(tmp_path),
        "exclude": ["no.md", "typo"],
        "time_zone": "Asia/Tokyo",
    }
    async with (
        running_tutor(database_url, tables={"courses": {"python": course}}) as site,
        open_teacher(site) as teacher,
    ):

        async def switch(path, status=200, **body):
            response = await teacher.patch(f"switches/{path}", json=body)
            assert response.status_code == status, response.text
            return await served(site)

        listing = await got(teacher, "files?state=unconfirmed")
        assert [(each["path"], each["looks_like"]) for each in listing["items"]] == [
            ("hw_solutions.md", "solutions"),
            ("midterm.md", "an exam"),
        ]
        assert "'typo' matches nothing" in listing["warnings"][0]
        assert await switch("midterm.md", confirmed=True) == {"a.md", "midterm.md", "w/d.md"}
        assert (await got(teacher, "files"))["counts"]["unconfirmed"] == 1
        assert "a.md" not in await switch("a.md", visibility="hidden")
        assert "w/d.md" not in await switch("w", visibility="scheduled", release="2090-01-01")
        assert (await settled(teacher))["w/d.md"]["release"] == "2089-12-31T15:00:00Z"
        assert await course_of(site).solutions() == ("C",)
        key = "hw_solutions.md"
        assert key not in await switch(key, visibility="scheduled", release="2090-01-01")
        assert key in await switch(key, visibility="scheduled", release="2020-01-01")
        assert key not in await switch(key, visibility="auto")
        assert key in await switch(key, visibility="shown")
        await switch("no.md", 422, visibility="shown")
        await switch("a.md", 422, visibility="scheduled", release="next week")
        await switch("a.md", 422, visibility="scheduled")
        await switch("nowhere.md", 404, visibility="hidden")
        assert (await teacher.get("previews/no.md")).status_code == 404

        # An upload stands in for the folder's file, under the same switch, until it is removed.
        await put(teacher, "a.md", b"Uploaded")
        editor = site.tutor._services.catalog.library.editor("python")
        id = await editor.add_page("7", title="Exam answers", text="Exercise 1\n\nAnswer: four")
        listed = await settled(teacher)
        assert (listed["a.md"]["source"], listed["a.md"]["state"]) == ("upload", "hidden")
        assert (await course_of(site).page(id)).text.endswith("Answer: four")
        assert listed["added/7.md"]["looks_like"] is None
        await teacher.delete("files/a.md")
        await switch("a.md", visibility="auto")
        assert (await course_of(site).page("a.md")).text == "A"

        monkeypatch.setattr("tutorium.http.teacher.material.PAGE_ROWS", 4)
        first = await got(teacher, "files")
        rest = await got(teacher, f"files?cursor={first['cursor']}")
        assert [each["path"] for each in first["items"] + rest["items"]] == list(listed)
        assert rest["cursor"] is None


async def test_an_edition_under_another_name_is_pointed_out_and_inherits_nothing(database_url):
    pages = {"a.md": "Owls", "b.md": "Wrens", "solutions.md": "Twelve"}
    async with running_tutor(database_url, tables=NO_FOLDER) as site, open_teacher(site) as teacher:
        await put(teacher, "c.zip", zipped(pages))
        await put(teacher, "d.zip", zipped(pages | {"b.md": "Larks"}))
        await put(teacher, "other.zip", zipped({"a.md": "Owls", "b.md": "Eels"}))
        await settled(teacher)
        [warning] = (await got(teacher, "files"))["warnings"]
        assert "“c.zip” and “d.zip” have 2 pages in common" in warning

        released = {"visibility": "scheduled", "release": "2020-01-01"}
        await teacher.patch("switches/c.zip/solutions.md", json=released)
        assert "c.zip/solutions.md" in await served(site)
        await teacher.delete("files/c.zip")
        await put(teacher, "c.zip", zipped({"solutions.md": "Next year's"}))
        assert (await settled(teacher))["c.zip/solutions.md"]["state"] == "hidden"
        assert (await got(teacher, "files"))["warnings"] == []


async def test_new_settings_hold_before_a_node_serves(database_url):
    shown = NO_FOLDER | {"courses": {"c": {"id": "c", "show": ["solutions"]}}}
    async with running_tutor(database_url, tables=shown) as site, open_teacher(site) as teacher:
        await put(teacher, "hw_solutions.md", b"Twelve")
        await settled(teacher)
        assert "hw_solutions.md" in await served(site)
    died = "UPDATE tutorium.courses SET reader = gen_random_uuid()"
    sql(database_url, died)  # a dead node's claim is no obstacle
    async with running_tutor(database_url, tables=NO_FOLDER) as site:
        assert "hw_solutions.md" not in await served(site)


async def test_what_is_refused_leaves_nothing_behind(database_url):
    async def endless():
        while True:
            yield bytes(CHUNK_BYTES)

    async def broken():
        yield bytes(CHUNK_BYTES + 1)
        await trio.sleep(0.1)
        raise ConnectionError

    async with running_tutor(database_url) as site, open_teacher(site) as teacher:
        editor = site.tutor._services.catalog.library.editor("python")
        editor.limits = Limits(
            file_bytes=10, archive_bytes=2 * CHUNK_BYTES, course_bytes=1 << 30, files=1
        )
        for path, content, status, words in [
            ("a.md", bytes(11), 413, "A file may have at most"),
            ("a.zip", bytes(9 * CHUNK_BYTES), 413, "An archive may have at most 2 MB"),
            ("%2e%2e/a.md", b"", 422, "'..'"),
            ("a%00.md", b"", 422, "control"),
            ("a" * 1001, b"", 422, "1,000 bytes"),
            ("a.zip/b.md", b"", 422, "inside an archive"),
        ]:
            response = await teacher.put(f"files/{path}", content=content)
            assert response.status_code == status and words in response.json()["message"]
        with pytest.raises(TooLarge):
            await editor.put("a.zip", endless())
        with pytest.raises(ConnectionError):
            await editor.put("a.zip", broken())
        assert sql(database_url, "SELECT count(*) FROM tutorium.course_upload_chunks") == [(0,)]

        name = "<img src=x>.svg"
        await put(teacher, name, b"<script>")
        assert (await put(teacher, name, b"<script>"))["outcome"] == "unchanged"
        assert "at most 1 uploads" in (await teacher.put("files/b.md", content=b"")).text
        assert (await teacher.get(f"files/{name}")).status_code == 405
        editor.limits = Limits(course_bytes=9)
        assert "course's uploads" in (await teacher.put("files/b.md", content=b"bb")).text


async def test_drafts_are_summed_up_and_then_published_or_discarded(database_url):
    async with running_tutor(database_url, tables=NO_FOLDER) as site, open_teacher(site) as teacher:
        await put(teacher, "c.zip", zipped({"a.md": "Owls", "b.md": "Wrens", "c.md": "Larks"}))
        await settled(teacher)
        before = await served(site)
        new = {"a.md": "Owls", "b.md": "Eels", "d.md": "Jays", "hw_solutions.md": "Twelve"}
        await put(teacher, "c.zip?draft=true", zipped(new))
        await put(teacher, "e.md?draft=true", b"Bats")
        await put(teacher, "torn.zip?draft=true", b"PK")
        listed = await settled(teacher)
        assert await served(site) == before and not await course_of(site).search("eels", 5)
        drafts = [listed[f"c.zip/{name}.md"]["draft"] for name in "abcd"]
        assert drafts == [None, "changed", "removed", "added"]
        assert (await got(teacher, "previews/c.zip/b.md"))["parts"][0]["text"] == "Eels"
        await teacher.patch("switches/e.md", json={"visibility": "hidden"})
        summary = await got(teacher, "drafts")
        assert [summary[kind] for kind in ("added", "changed", "removed")] == [
            [f"c.zip/{name}.md"] for name in "dbc"
        ]
        assert [each["path"] for each in summary["held"] + summary["refused"]] == [
            "c.zip/hw_solutions.md",
            "torn.zip",
        ]
        assert (await teacher.post("publish")).json() == summary
        assert await served(site) == {"c.zip/a.md", "c.zip/b.md", "c.zip/d.md"}
        assert (await got(teacher, "drafts"))["uploads"] == []

        await put(teacher, "c.zip?draft=true", zipped({"z.md": "Yaks"}))
        await settled(teacher)
        assert (await teacher.delete("drafts")).status_code == 200
        assert "c.zip/z.md" not in await settled(teacher) and len(await served(site)) == 3
        assert "Yaks" not in everything_stored(database_url)


async def test_a_file_that_is_added_to_a_moodle_backup_can_be_served(database_url):
    backup = Backup().add("page", name="Owls", content="Owls hunt.").files()
    added = {"m.mbz/sections/section_1/wrens.md", "m.mbz/activities/page_1/larks.md"}
    async with running_tutor(database_url, tables=NO_FOLDER) as site, open_teacher(site) as teacher:
        await put(teacher, "m.mbz", zipped(backup))
        before = await settled(teacher)
        for path in added:
            await put(teacher, path, f"All about {path}.")
        listed = await settled(teacher)
        assert listed.keys() - before.keys() == added
        assert not added & await served(site)
        for path in added:
            assert listed[path]["looks_like"] and listed[path]["listed"]
            await teacher.patch(f"switches/{path}", json={"confirmed": True})
        assert added < await served(site)


async def test_a_part_can_be_put_back_after_the_line_before_it_changed(database_url):
    async with running_tutor(database_url, tables=NO_FOLDER) as site, open_teacher(site) as teacher:
        ids = []
        for line, shown in ("Owls hunt.", False), ("Owls sleep.", True):
            await put(teacher, "owls.md", f"# Owls\n\n{line}\n\n::: solution\nTwelve\n:::")
            await settled(teacher)
            ids.append((await got(teacher, "previews/owls.md"))["blocks"][-1]["id"])
            await teacher.patch("switches/owls.md", json={"parts": {ids[-1]: shown}})
            assert ("Twelve" in (await course_of(site).page("Owls")).text) == shown
        assert ids[0] != ids[1]


async def test_parts_title_help_and_withdrawal_reach_the_learner(database_url):
    lesson = "# Owls\n\nExercise 1: count.\n\n::: solution\nTwelve\n:::\n\nOwls hunt {}."
    with FakeModel("Hm.") as fake:
        async with (
            running_tutor(database_url, fake, tables=NO_FOLDER) as site,
            open_teacher(site) as teacher,
            open_learner(site.url) as learner,
        ):

            async def switch(path="w/owls.md", status=200, **body):
                response = await teacher.patch(f"switches/{path}", json=body)
                assert response.status_code == status, response.text
                return await course_of(site).page("w/owls.md")

            await put(teacher, "w/owls.md", lesson.format("mice") + "\n\n## Night flight\n\nQuiet.")
            await settled(teacher)
            blocks = (await got(teacher, "previews/w/owls.md"))["blocks"]
            ids = {each["text"]: each["id"] for each in blocks}
            page = await switch(parts={ids["Twelve"]: True, ids["Owls hunt mice."]: False})
            assert "Twelve" in page.text and "mice" not in page.text
            assert "Twelve" not in (await switch(parts={ids["Twelve"]: None})).text
            await switch(status=422, parts={"none": False})
            await put(
                teacher, "w/owls.md", lesson.format("voles") + "\n\n## Night flight\n\nQuiet."
            )
            assert (await settled(teacher))["w/owls.md"]["looks_like"]
            assert "voles" in (await switch(confirmed=True)).text
            assert (await switch(title="Night birds")).info.title == "Night birds"
            assert (await switch("w", title="Birds", help="hints")).info.chapter == "Birds"

            for level in ("hints", None):
                await switch("w", help=level)
                await learner.begin()
                await learner.ask("What do owls hunt?")
                assert ("only hints" in fake.requests[-1]["input"][-1]["content"]) == bool(level)

            assert (await learner.post("suggestions")).json()
            assert "voles" in str(await learner.info())
            await switch(visibility="hidden")
            assert (await learner.post("suggestions")).json() == []
            assert not re.search("voles|Night", str(await learner.info()))
