"""The uploads and switches of schema 16 open whole, before and after they are read again."""

import json
from pathlib import Path

import trio

from support.material import quicken, served
from tutorium.commands.backup import restore
from tutorium.course.entry import UPLOADS, page_id
from tutorium.course.library import open_library
from tutorium.course.settings import CourseSettings, SearchSettings
from tutorium.db.postgres.migrate import migrate
from tutorium.db.postgres.pool import open_database


async def test_pages_keep_their_ids_and_switches_and_an_exam_is_put_before_its_teacher(
    database_url, tmp_path, monkeypatch
):
    backup = Path(__file__).with_name("schema16.dump")
    files = json.loads(backup.with_suffix(".json").read_bytes())["course"]["files"]
    assert restore(backup, database_url=database_url, data_dir=tmp_path) == 0
    quicken(monkeypatch)
    async with open_database(database_url) as database:
        await migrate(database)
        [(id,)] = await database.execute("SELECT DISTINCT course_id FROM tutorium.course_uploads")
        rows = await database.execute(
            "SELECT id FROM tutorium.course_pages WHERE course_id = %s", [id]
        )
        for reads in (False, True):
            search = SearchSettings(model="off")
            async with open_library(database, search, report=print, reads_uploads=reads) as library:
                course = await library.open(CourseSettings(id=id))
                with trio.fail_after(60):
                    while reads and not course.stored.source(UPLOADS).rules:
                        await course.loaded.wait()
                listing = await library.editor(id).listing()
                assert {each.entry.id for each in listing.verdicts.values()} == {
                    id for (id,) in rows
                }
                assert [each.path for each in listing.files.values() if each.newly_held] == [
                    "midterm.md"
                ]
                assert "1 page that learners had" in listing.warnings[0]
                for old in files:
                    new = listing.files[old["path"]]
                    assert new.state == ("hidden" if old["looks_like"] else old["state"]), old[
                        "path"
                    ]
                    assert new.switch.visibility == old["switch"]["visibility"]
                    assert (new.title, bool(new.release)) == (old["title"], bool(old["release"]))
                assert listing.folders["closed"].visibility == "hidden"
                assert "Ribosomes" in (await course.page(page_id(id, "cells.md", "upload"))).text
                assert "Insulin" not in str(await served(course))
                assert "Insulin" in str(await course.solutions())
