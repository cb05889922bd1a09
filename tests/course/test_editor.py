"""Uploads that fail, repeat or are slow, and what they must leave alone."""

import io
import subprocess
import sys
import zipfile
from contextlib import asynccontextmanager
from datetime import date

import msgspec
import pytest
import trio

from support.documents import zipped
from support.exports import Backup
from support.material import listed, quicken, served, upload
from tutorium.core.errors import NotFound
from tutorium.course.editor import Switching
from tutorium.course.indexing.reader_process import Outcome, Readers
from tutorium.course.settings import CourseError, CourseSettings
from tutorium.course.sources.tree import Scratch, sweep_scratch


@pytest.fixture
def opened(node, monkeypatch):
    quicken(monkeypatch)

    @asynccontextmanager
    async def opened(**settings):
        async with node() as library:
            course = await library.open(CourseSettings(id="c", **settings))
            yield library, course, library.editor("c")

    return opened


async def until(condition):
    with trio.fail_after(30):
        while not await condition():  # noqa: ASYNC110
            await trio.sleep(0.02)


def canvas(course, **pages):
    """Each page is its identifier's name and text."""
    resources = "".join(
        f'<resource identifier="{id}" type="webcontent">'
        f'<file href="wiki_content/{name}.html"/></resource>'
        for id, (name, _) in pages.items()
    )
    files = {
        f"wiki_content/{name}.html": f"<title>{name}</title><p>{text}</p>"
        for name, text in pages.values()
    }
    files["imsmanifest.xml"] = f"<manifest><resources>{resources}</resources></manifest>"
    files["course_settings/course_settings.xml"] = f'<course identifier="{course}"/>'
    return zipped(files)


async def test_an_export_is_known_by_what_it_holds_and_a_page_by_its_identifier(opened):
    async with opened() as (_, course, editor):
        await upload(
            editor, "unit (1).imscc", canvas("x", a=("trip", "Quarry"), b=("owls", "Owls"))
        )
        await listed(editor)
        hidden = Switching(visibility="hidden")
        await editor.switch("unit (1).imscc/wiki_content/trip.html", hidden)
        other = await upload(editor, "unit (2).imscc", canvas("x", c=("eels", "Eels")))
        again = await upload(
            editor, "new.imscc", canvas("x", a=("outing", "Lake"), b=("owls", "Hoot"))
        )
        assert (other.outcome, again.outcome, again.path) == ("added", "replaced", "unit (1).imscc")
        listing = await listed(editor)
        assert {*(await served(course)).values()} == {"Eels", "Hoot"}
        assert listing.files["unit (1).imscc/wiki_content/outing.html"].reason == "a teacher hid it"


async def test_a_retitled_page_is_still_found_by_its_citations(opened):
    async with opened() as (_, course, editor):
        await upload(editor, "c.imscc", canvas("x", a=("trip", "Quarry")))
        await listed(editor)
        [cited] = await course.outline()
        await upload(editor, "c.imscc", canvas("x", a=("outing", "Lake")))
        await listed(editor)
        assert (await course.page(cited.id)).text == "Lake"


@pytest.mark.parametrize("switched", ["w/a.md", "w"])
@pytest.mark.parametrize("publishes", [True, False])
async def test_showing_a_draft_does_not_show_the_version_before_it(opened, switched, publishes):
    async with opened() as (_, course, editor):
        await upload(editor, "w/a.md", "Secret")
        await listed(editor)
        await editor.switch(switched, Switching(visibility="hidden"))
        await upload(editor, "w/a.md", "Harmless", draft=True)
        await listed(editor)
        await editor.switch(switched, Switching(visibility="shown"))
        await editor.switch(switched, Switching(title="New"))
        assert (await editor.listing()).summary.added == ["w/a.md"] and not await served(course)
        if publishes:
            await editor.publish()
            assert await served(course) == {"w/a.md": "Harmless"}
        else:
            await editor.remove(None, drafts_only=True)
        await upload(editor, "w/a.md", "Third")
        await listed(editor)
        assert await served(course) == ({"w/a.md": "Third"} if publishes else {})


async def test_what_is_kept_back_of_a_draft_is_kept_back_at_once_and_no_more(opened):
    async with opened() as (_, course, editor):
        await upload(editor, "a.md", "One\n\nTwo\n\n::: solution\nOld\n:::")
        await listed(editor)
        await upload(editor, "a.md", "One\n\nTwo\n\nThree", draft=True)
        parts = {each.id: False for each in (await listed(editor)).preview("a.md").blocks[1:]}
        await editor.switch("a.md", Switching(parts=parts, solutions="shown"))
        assert await served(course) == {"a.md": "One"}
        await editor.switch("a.md", Switching(visibility="hidden"))
        assert not await served(course)


async def test_what_was_hidden_is_not_served_for_being_moved_or_renamed_and_edited(opened):
    trip = "We meet at the quarry at dawn, and bring hammers, boots and lunch."
    async with opened() as (_, course, editor):
        first = {"trip.md": trip, "w5/quiz.md": "Q", "midterm.md": "Prove it.", "open/a.md": "A"}
        await upload(editor, "c.zip", zipped(first))
        await listed(editor)
        for path, visibility in {"trip.md": "hidden", "w5": "hidden", "open": "shown"}.items():
            await editor.switch(f"c.zip/{path}", Switching(visibility=visibility))
        second = {"outing.md": f"{trip} Hats too.", "week 5/quiz.md": "Q, edited"}
        second |= {"open/midterm.md": "Prove it.", "open/a.md": "A"}
        await upload(editor, "c.zip", zipped(second))
        assert (await listed(editor)).counts.unconfirmed == 3
        assert [*await served(course)] == ["c.zip/open/a.md"]


async def test_one_file_is_dropped_into_an_archive_until_that_comes_again(opened):
    async with opened() as (_, course, editor):
        await upload(editor, "c.zip", zipped({"w/a.md": "Old", "w/b.md": "B"}))
        await listed(editor)
        id = (await course.page("c.zip/w/a.md")).info.id
        await upload(editor, "c.zip/w/a.md", "New")
        await listed(editor)
        assert await served(course) == {"c.zip/w/a.md": "New", "c.zip/w/b.md": "B"}
        assert (await course.page(id)).text == "New"
        await upload(editor, "c.zip", zipped({"w/a.md": "Newer"}))
        await listed(editor)
        assert await served(course) == {"c.zip/w/a.md": "Newer"}
        assert [each.path for each in course.stored.uploads] == ["c.zip"]


async def test_a_damaged_version_replaces_nothing(opened):
    notebook = '{"cells": [{"cell_type": "markdown", "source": "Wrens"}], "metadata": {}}'
    good = canvas("x", a=("owls", "Owls"))
    async with opened() as (_, course, editor):
        await upload(editor, "c.imscc", good)
        await upload(editor, "n.ipynb", notebook)
        await upload(editor, "z.zip", zipped({"n.ipynb": notebook, "a.md": "A"}))
        await listed(editor)
        before = await served(course)
        for name in ("c.imscc", "c (1).imscc"):
            with pytest.raises(CourseError, match=r"cannot be unpacked.*earlier version stays"):
                await upload(editor, name, good[: len(good) // 2])
        await upload(editor, "c.imscc", zipped({"imsmanifest.xml": "<manif"}, good))
        await upload(editor, "n.ipynb", "")
        assert "it is empty" in (await listed(editor)).files["n.ipynb"].problems[0]
        await upload(editor, "n.ipynb", "{")
        await upload(editor, "z.zip", zipped({"n.ipynb": "{", "a.md": "B"}))
        files = (await listed(editor)).files
        assert len(before) == 4 and await served(course) == before | {"z.zip/a.md": "B"}
        for path in ("c.imscc", "n.ipynb", "z.zip/n.ipynb"):
            assert "its new version was" in files[path].problems[0]


@pytest.mark.parametrize("kind", ["md", "png"])
async def test_the_newcomer_is_what_a_limit_refuses(opened, monkeypatch, kind):
    monkeypatch.setattr("tutorium.course.sources.survey.MAX_FILES", 10)
    monkeypatch.setattr(
        "tutorium.course.sources.archives.Allowance.__init__.__defaults__", (20, 9999)
    )
    async with opened() as (_, course, editor):
        await upload(editor, "z.zip", zipped({"a.md": "A", "b.md": "B"}))
        await listed(editor)
        count = 9 if kind == "md" else 19
        await upload(editor, "a.zip", zipped({f"{n}.{kind}": "x" for n in range(count)}))
        await upload(editor, "c.md", "C")
        await listed(editor)
        await upload(editor, "d.md", "D")
        assert "too large" in (await listed(editor)).files["a.zip"].reason
        assert {*await served(course)} == {"z.zip/a.md", "z.zip/b.md", "c.md", "d.md"}


async def test_nothing_waits_for_a_slow_file_and_settings_read_nothing_again(
    node, write, monkeypatch
):
    quicken(monkeypatch)
    monkeypatch.setattr("tutorium.course.library.FOLDER_SECONDS", 0.1)
    read, asked, reading, go = Readers.read, [], trio.Event(), trio.Event()

    async def slow(self, request):
        asked.append(request.path)
        if request.path == "book.md":
            reading.set()
            await go.wait()
        return await read(self, request)

    monkeypatch.setattr(Readers, "read", slow)
    settings = CourseSettings(id="slow", folder=write({"book.md": "Long"}))
    with trio.fail_after(30):
        async with node() as library:
            async with library.starting():
                course = await library.add(settings)
                other = await library.add(CourseSettings(id="other"))
            await reading.wait()
            await library.add(msgspec.structs.replace(settings, time_zone="Asia/Tokyo"))
            await upload(editor := library.editor("other"), "a.md", "A")
            await listed(editor)
            assert await served(other) == {"a.md": "A"}
            await editor.switch("a.md", Switching(visibility="hidden"))
            assert not await served(other)
            go.set()
            await library.open(msgspec.structs.replace(settings, show=("solutions",)))
            assert await served(course) == {"book.md": "Long"}
    assert asked == ["book.md", "a.md"]


async def test_a_draft_follows_settings_that_change_before_it_is_published(opened):
    async with opened() as (library, course, editor):
        await upload(editor, "c.zip", zipped({"a.md": "A", "LICENSE.md": "Ours"}), draft=True)
        await listed(editor)
        await library.add(CourseSettings(id="c", include=("LICENSE.md",)))
        await editor.publish()

        async def has_both():
            return len(await served(course)) == 2

        await until(has_both)


async def test_a_folders_damaged_file_or_archive_keeps_its_pages(opened, write, said):
    folder = write({"z.zip": zipped({"a.md": "A"}), "b.md": "B"})
    async with opened(folder=folder) as (library, course, _):
        write({"z.zip": b"PK half", "b.md": "C"})
        await library.open(course.settings)
        assert await served(course) == {"z.zip/a.md": "A", "b.md": "C"}
        assert "its new version was not read" in str(said)


async def test_a_failure_of_the_machine_is_not_held_against_a_file(opened, monkeypatch):
    def exhausted(*_):
        raise MemoryError

    async with opened() as (_, course, editor):
        with monkeypatch.context() as patch:
            patch.setattr("tutorium.course.indexing.reading.read_draft", exhausted)
            await upload(editor, "a.md", "A")
            assert (await listed(editor)).files["a.md"].state == "skipped"
        await upload(editor, "a.md", "A")
        await listed(editor)
        assert await served(course) == {"a.md": "A"}


async def test_a_hosts_page_that_is_held_is_reported(opened, said):
    async with opened() as (library, course, _):
        await library.put_page("c", "7", title="Midterm", text="Time allowed: 1 hour.")

        async def is_told():
            return "the page '7' is held, as it looks like an exam" in str(said)

        await until(is_told)
        assert not await served(course)


async def test_a_hosts_page_is_read_again_by_newer_readers(opened, monkeypatch):
    async with opened() as (library, _, _):
        with monkeypatch.context() as patch:
            patch.setattr("tutorium.course.sources.hosted.READER_VERSION", 1)
            patch.setattr("tutorium.course.formats.assembly.with_sections", lambda text, *_: text)
            page = {"title": "Legs", "text": "Count.\n\n## Solution\n\n744"}
            await library.put_page("c", "7", **page, release=date(2020, 1, 1))
    async with opened() as (_, course, _):

        async def is_reread():
            await course.catch_up()
            return await served(course) == {"7": "Count."}

        await until(is_reread)


async def test_a_thorough_reading_follows_behind_the_first(opened, monkeypatch):
    read, go = Readers.read, trio.Event()

    async def twice(self, request, on_progress=None):
        reply = await read(self, request)
        if request.thorough:
            await go.wait()
            return msgspec.structs.replace(reply, document=reply.document.replace("typed", "whole"))
        return msgspec.structs.replace(reply, outcome=Outcome(unfinished=request.path == "scan.md"))

    monkeypatch.setattr(Readers, "read", twice)
    async with opened() as (_, course, editor):
        await upload(editor, "scan.md", "typed")
        assert (await listed(editor)).files["scan.md"].progress
        await upload(editor, "b.md", "B")
        await listed(editor)
        assert await served(course) == {"scan.md": "typed", "b.md": "B"}
        go.set()

        async def is_finished():
            return not (await editor.listing()).files["scan.md"].progress

        await until(is_finished)
        assert (await served(course))["scan.md"] == "whole"


async def test_a_course_that_is_removed_during_an_upload_keeps_nothing(opened, database):
    async with opened() as (library, _, editor):

        async def body():
            yield b"Half"
            await library.remove_course("c")
            yield b" and half"

        with pytest.raises(NotFound):
            await editor.put("a.md", body())
        with pytest.raises(NotFound):
            await upload(editor, "b.md", "Late")
    for table in ("courses", "course_upload_chunks"):
        assert not await database.execute(f"SELECT 1 FROM tutorium.{table}")


def test_what_a_killed_process_unpacked_is_swept_and_no_living_ones(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    program = (
        "import os, sys, tempfile; from tutorium.course.sources.tree import Scratch;"
        "tempfile.tempdir = sys.argv[1]; (kept := Scratch()).add([b'exam']); os._exit(9)"
    )
    subprocess.run([sys.executable, "-c", program, tmp_path], check=False)
    living = (scratch := Scratch()).add([b"in use"]).location
    assert len([*tmp_path.glob("*/*")]) == 2
    sweep_scratch()
    assert [*tmp_path.glob("*/*")] == [living]
    scratch.close()


@pytest.mark.parametrize("form", ["packed", "unpacked", "stored by an earlier release"])
async def test_a_moodle_backups_users_are_not_kept(opened, database, monkeypatch, form):
    monkeypatch.setattr("tutorium.course.feeding.IDLE_SECONDS", 0.5)
    (backup := Backup()).add("page", name="Owls", content="Owls hunt.")
    files = backup.files() | {"users.xml": "<users><email>PRIVATE</email></users>"}

    async def is_clean():
        query = "SELECT data FROM tutorium.course_upload_chunks"
        blobs = [data for (data,) in await database.execute(query)]
        for archive in [zipfile.ZipFile(io.BytesIO(each)) for each in blobs if each[:2] == b"PK"]:
            blobs += map(archive.read, archive.namelist())
        return not any(b"PRIVATE" in each for each in blobs)

    async with opened() as (_, course, editor):
        if form == "unpacked":
            for path, content in files.items():
                await upload(editor, f"c/{path}", content)
        elif form == "packed":
            await upload(editor, "c.mbz", zipped(files))
            assert await is_clean()
        else:
            with monkeypatch.context() as patch:
                patch.setattr("tutorium.course.sources.receiving.pruned_archive", lambda f, _: f)
                await upload(editor, "c.mbz", zipped(files))
            await listed(editor)
            assert not await is_clean()
            await database.execute("UPDATE tutorium.course_uploads SET pruned = false")
            course.invalidate()
        await until(is_clean)
        await listed(editor)
        assert "Owls hunt." in str(await served(course))
