import json
import os
import shutil
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
import pytest
import trio

from tutorium.course.indexing.reader_process import ReaderProcess, Request
from tutorium.course.settings import CourseError, CourseSettings
from tutorium.course.sources.folder import Folder
from tutorium.db.course import CourseStore


async def found(course, question):
    return [hit.passage.page.path for hit in await course.search(question, 5)]


async def until_found(course, question, paths):
    with trio.fail_after(60):
        while await found(course, question) != paths:  # noqa: ASYNC110
            await trio.sleep(0.05)


async def test_a_messy_folder(node, write, said, tmp_path):
    folder = write(
        {
            "index.md": "# Zoology\nWelcome",
            "week-10/a.md": "Yaks",
            "week-2/index.md": "---\ntitle: Birds\n---",
            "week-2/a.md": "# Owls\n## Night flight\nOwls hunt.\n::: solution\nsecret\n:::",
            "week-2/Cafe\u0301 b.MD": "---\norder: 1\n---\nWrens",
            "ex3_solutions.md": "secret",
            "exams/a.md": "secret",
            "later.md": "---\ndraft: true\n---\nsecret",
            ".git/a.md": "secret",
            "node_modules/a.md": "secret",
            "torn.pdf": "secret",
            "old.doc": "secret",
            "../outside.md": "secret",
        }
    )
    os.symlink(tmp_path / "outside.md", f"{folder}/link.md")
    os.symlink(f"{folder}/ex3_solutions.md", f"{folder}/alias.md")
    os.symlink(folder, f"{folder}/loop")
    os.mkfifo(f"{folder}/pipe.md")
    settings = CourseSettings(
        id="c", folder=folder, exclude=("exams",), base_url="https://x.test/z"
    )
    async with node() as library:
        course = await library.open(settings)
        assert course.name == "Zoology"
        assert [(p.url, p.chapter, p.chapter_number) for p in await course.outline()] == [
            ("https://x.test/z/index.html", None, None),
            ("https://x.test/z/week-2/Caf%C3%A9%20b.html", "Birds", 2),
            ("https://x.test/z/week-2/a.html", "Birds", 2),
            ("https://x.test/z/week-10/a.html", "Week 10", 10),
        ]
        assert await found(course, "secret") == []
        for path in ("later.md", "ex3_solutions.md", "exams/a.md", "../outside.md"):
            assert await course.page(path) is None
        (hit,) = await course.search("hunting", 5)
        assert hit.passage.url == "https://x.test/z/week-2/a.html#night-flight"
        info = hit.passage.page
        for reference in (str(uuid.UUID(info.id)), info.path, hit.passage.url, "owls"):
            assert hit.passage.text in (await course.page(reference)).text
        for told in (
            "ex3_sol",
            "exams/a",
            "later",
            "torn",
            "old.doc",
            "link.md",
            "1 solution",
            "incl",
        ):
            assert told in "\n".join(said)

        wider = msgspec.structs.replace(settings, include=("later.md",), show=("solutions",))
        assert await library.open(wider) is course
        assert {*await found(course, "secret")} == {"ex3_solutions.md", "later.md", "week-2/a.md"}


async def test_an_index_of_the_first_release_is_read_again_under_the_same_ids(
    node, write, database
):
    id, path = "55e29972-ae93-5866-a94c-f8e688dd73a3", "wiki_content/a.html"
    document = {"text": "Stale", "title": "A", "spans": [[0, 5]]}
    entry = {"id": id, "path": path, "fingerprint": "0" * 32, "document": document}
    await CourseStore(database, "c").make()
    row = [id, json.dumps(entry)]
    await database.execute("INSERT INTO tutorium.course_pages VALUES ('c', %s, %s)", row)
    async with node() as library:
        assert (await (await library.open(CourseSettings(id="c"))).page(id)).text == "Stale"
        course = await library.open(CourseSettings(id="c", folder=write({path: "Fresh"})))
        assert (await course.page(id)).text == "Fresh"


async def test_a_kubernetes_volume(node, write):
    folder = write({"..2031_01_15/a.md": "Apples"})
    os.symlink("..2031_01_15", f"{folder}/..data")
    os.symlink("..data/a.md", f"{folder}/a.md")
    async with node() as library:
        course = await library.open(CourseSettings(id="c", folder=folder))
        assert await found(course, "apple") == ["a.md"]


async def test_edits_reach_every_node_and_only_they_are_read(node, write, said):
    folder = write({"a.md": "Apples", "b.md": "Bananas", "c.md": "Cherries"})
    async with node() as first, node() as second:
        near = await first.open(CourseSettings(id="c", folder=folder))
        far = await second.open(CourseSettings(id="c"))
        (before,) = await far.search("apples", 1)
        write({"a.md": "Apricots"})
        await until_found(far, "apricots", ["a.md"])
        assert "Course: 1 file changed" in said
        assert before.passage.text == "Apples"
        assert (await far.page(before.passage.page.id)).text == "Apricots"
        write({"b.md": "---\nhidden: true\n---\nBananas"})
        os.remove(f"{folder}/c.md")
        for course in (near, far):
            await until_found(course, "bananas cherries", [])


async def test_nodes_start_together_and_one_may_lack_the_folder(node, write, database):
    settings = CourseSettings(id="c", folder=write({f"{n}.md": f"Page {n}" for n in range(30)}))

    async def start():
        async with node() as library:
            assert len(await (await library.open(settings)).outline()) == 30

    async with trio.open_nursery() as nursery:
        nursery.start_soon(start)
        nursery.start_soon(start)
    version = await database.execute("SELECT version FROM tutorium.courses")
    await start()
    shutil.rmtree(settings.folder)
    await start()
    os.mkdir(settings.folder)  # a volume that was not mounted
    await start()
    assert await database.execute("SELECT version FROM tutorium.courses") == version
    with pytest.raises(CourseError, match="typo does not exist"):
        async with node() as library:
            await library.open(CourseSettings(id="c", folder=settings.folder + "/typo"))


@pytest.mark.parametrize("left", [{}, {"LICENSE.md": "Mount the course here."}])
async def test_a_folder_that_becomes_empty_keeps_its_index(node, write, said, left):
    folder = write({"a.md": "Apples", "b.md": "Bananas"})
    settings = CourseSettings(id="c", folder=folder)
    async with node() as library:
        course = await library.open(settings)
        os.rename(folder, f"{folder}-unmounted")
        os.mkdir(folder)
        write(left)
        for _ in range(2):
            await library.open(settings)  # looks at the folder
        assert sum("has become empty" in line for line in said) == 1
        async with node() as restarted:
            assert await found(await restarted.open(settings), "apples") == ["a.md"]
        os.rename(f"{folder}-unmounted/b.md", f"{folder}/b.md")
        await until_found(course, "apples bananas", ["b.md"])
        await library.open(msgspec.structs.replace(settings, exclude=("*.md",)))
        assert not await course.outline()


def test_a_folder_that_is_unmounted_during_a_look_is_seen_as_empty(write, monkeypatch):
    root = write({"a.md": "Apples", "b.md": "Bananas"})

    def unmount(location):
        monkeypatch.undo()
        os.rename(root, f"{root}-unmounted")
        os.mkdir(root)
        raise FileNotFoundError(location)

    monkeypatch.setattr("tutorium.course.sources.folder._file", unmount)
    assert not Folder(Path(root), CourseSettings(id="c")).scan().files


async def test_a_release_date_passes_without_a_restart(node):
    async with node() as library:
        await library.put_page("c", "1", title="A", text="Finals", path="late/a")
        await library.put_page("c", "2", title="B", text="Finals", release="2999-01-01")
        await library.put_page("c", "3", title="C", text="Finals", path="soon/c")
        soon = datetime.now(UTC) + timedelta(seconds=1.5)
        course = await library.open(
            CourseSettings(id="c", release={"late": "2999-01-01", "soon": soon})
        )
        assert await course.page("3") is None or datetime.now(UTC) >= soon
        await until_found(course, "finals", ["soon/c"])
        assert [page.id for page in await course.outline()] == ["3"]
        assert await course.page("1") is None


async def test_a_hosts_pages(node):
    async with node() as first, node() as second:
        near, far = [await each.open(CourseSettings(id="c")) for each in (first, second)]
        other = await first.open(CourseSettings(id="other"))
        await first.put_page("other", "p", title="Other", text="Whales")
        await first.put_page("c", "p", title="Seals", text="Seals\0\n<Solution>secret</Solution>")
        await first.put_page("c", "h", title="H", text="secret", hidden=True)
        await first.put_page("c", "s", title="S", text="secret", path="ex1-solutions")
        await first.put_page("c", "q", title="Q", text="<p>Otters</p>", format="html", order=1)
        assert [page.id for page in await near.outline()] == ["q", "p"]
        assert await found(near, "secret whales") == []
        assert (await other.page("p")).text == "Whales"
        await until_found(far, "otters", ["q"])

        await second.open(CourseSettings(id="c", show=("solutions",)))
        assert {*await found(far, "secret")} == {"p", "ex1-solutions"}

        assert await first.remove_page("c", "q") and not await first.remove_page("c", "q")
        assert await found(near, "otters") == []
        assert await first.remove_course("c")
        await until_found(far, "seals", [])
        assert await found(other, "whales") == ["p"]
        with pytest.raises(CourseError, match="not a date"):
            await first.put_page("c", "p", title="", text="", release="soon")
        with pytest.raises(CourseError, match="order"):
            await first.put_page("c", "p", title="", text="", order="first")


@pytest.mark.parametrize(
    "fields", [{"release": {"a": "1.2.2031"}}, {"base_url": "javascript:x"}, {"show": ["all"]}]
)
def test_bad_settings_are_refused(fields):
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert({"id": "c", **fields}, CourseSettings)


async def test_a_file_that_hangs_its_reader_is_given_up(tmp_path: Path):
    os.mkfifo(tmp_path / "a.md")
    reader = ReaderProcess(seconds=0.2)
    reply = await reader.read(Request("a.md", bytes(tmp_path / "a.md")))
    assert reply.outcome.failure == "reading it took more than 0.2 seconds"
