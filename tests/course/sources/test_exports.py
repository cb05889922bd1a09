"""LMS exports, archives and sites. In each sample, SECRET is what learners must not get."""

import gzip
import io
import json
import tarfile
import time
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest

from support.exports import DAY, NOW, Backup, available, from_day, tags, until_day
from support.material import decided, served_pages
from tutorium.course.entry import Entry
from tutorium.course.indexing.outline import arrange, course_name
from tutorium.course.indexing.reading import read_document
from tutorium.course.report import left_out
from tutorium.course.settings import CourseError, CourseSettings
from tutorium.course.sources import archives
from tutorium.course.sources.folder import Folder
from tutorium.course.visibility.decision import Decision
from tutorium.course.visibility.switches import Switch

LATER = 4_000_000_000


class Read:
    """A folder as learners and its teacher get it, read in this process, which is quick."""

    def __init__(self, folder, now=None, switches=None, **given):
        settings = CourseSettings(id="c", folder=folder, **given)
        scan = (kept := Folder(Path(folder), settings)).scan()
        entries, documents = [], {}
        for each in scan.files:
            path, place = each.path, each.place
            if not each.left_out:
                said = {"title": place.title, "preface": place.preface}
                documents[path] = read_document(path, each.file.content(), **said)
            read = {"left_out": each.left_out} if each.left_out else {"reading": path}
            entries.append(Entry(id=f"id of {path}", path=path, place=place, **read))
        kept.close()
        self.opened = "".join(each.whole for each in documents.values())
        self.decision = Decision(entries, documents, settings, switches or {}, now or time.time())
        self.name = course_name(served_pages(self.decision), settings)
        pages = [page for page in arrange(served_pages(self.decision), settings) if page[1].spans]
        self.pages = [info for info, _ in pages]
        self.texts = {info.title: document.text for info, document in pages}
        self.report = "\n".join(left_out(self.decision))
        self.reasons = {each.entry.path: each.reason for each in self.decision.verdicts}
        assert now or "include" in given or "SECRET" not in str(self.texts)


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content.encode())
            archive.addfile(member, io.BytesIO(content.encode()))
    return buffer.getvalue()


def wiki(title, body, **meta):
    metas = "".join(f'<meta name="{name}" content="{value}"/>' for name, value in meta.items())
    return f"<html><head><title>{title}</title>{metas}</head><body>{body}</body></html>"


def canvas(**settings):
    def module(title, *references, **facts):
        items = "".join(f"<item>{tags(identifierref=each)}</item>" for each in references)
        return f"<module>{tags(title=title, items=items, **facts)}</module>"

    def resource(id, href, kind="webcontent", inner=""):
        return f'<resource identifier="{id}" type="{kind}"><file href="{href}"/>{inner}</resource>'

    teachers = tags(intendedEndUserRole=tags(value="Instructor"))
    resources = [
        resource("settings", "course_settings/module_meta.xml", "associatedcontent"),
        *(resource(name, f"wiki_content/{name}.html") for name in ("b", "c", "d", "e")),
        resource("essay", "essay/assignment.xml", "assignment_xmlv1p0"),
        resource("copy", "essay/essay.html", inner='<variant identifierref="essay"/>'),
        resource("talk", "talk.xml", "imsdt_xmlv1p1", '<dependency identifierref="meta"/>'),
        resource("meta", "meta.xml", "associatedcontent"),
        resource(
            "quiz", "q/assessment_qti.xml", "imsqti_xmlv1p2", '<dependency identifierref="qm"/>'
        ),
        resource("qm", "q/assessment_meta.xml", "associatedcontent"),
        resource("f1", "web_resources/Pay%20scale.txt"),
        resource("f2", "web_resources/locked.txt", inner=teachers),
        resource("f3", "web_resources/more.zip"),
    ]
    modules = [
        module("Week 2", "c", "essay", "quiz", position=3),
        module("Welcome", "b", position=1),
        module("Old", "d", "b", position=2, workflow_state="unpublished"),
        module("Week 9", "e", position=4, unlock_at="2090-01-01T00:00:00"),
    ]
    due = tags(due_at="2027-01-22T22:59:00", workflow_state="published")
    return {
        "imsmanifest.xml": f'<manifest xmlns="urn:x">{"".join(resources)}</manifest>',
        "course_settings/course_settings.xml": tags(course=tags(title="Economics", **settings)),
        "course_settings/module_meta.xml": tags(modules="".join(modules)),
        "course_settings/files_meta.xml": (
            '<fileMeta><folder path="old"><hidden>true</hidden></folder>'
            '<file identifier="f3"><locked>true</locked></file></fileMeta>'
        ),
        "course_settings/syllabus.html": '<a href="$IMS-CC-FILEBASE$/Pay%20scale.txt">Pay</a>',
        "wiki_content/a.html": wiki("Midterm", "SECRET", workflow_state="unpublished"),
        "wiki_content/b.html": wiki("Hello", "Welcome", workflow_state="active"),
        "wiki_content/c.html": wiki("Supply", "Curves"),
        "wiki_content/d.html": wiki("Last year", "SECRET"),
        "wiki_content/e.html": wiki("Tariffs", "SECRET"),
        "essay/assignment.xml": tags(
            assignment=tags(title="Essay 1", text="Rent", extensions=tags(assignment=due))
        ),
        "essay/essay.html": wiki("Assignment: Essay 1", "Rent"),
        "talk.xml": tags(topic=tags(title="News", text="SECRET")),
        "meta.xml": tags(topicMeta=tags(delayed_post_at="2090-01-01T00:00:00")),
        "q/assessment_qti.xml": "<questestinterop>UNREAD</questestinterop>",
        "q/assessment_meta.xml": tags(quiz=tags(title="Check", description="Ten minutes")),
        "web_resources/Pay scale.txt": "Wages",
        "web_resources/loose.txt": "Unlinked",
        "web_resources/locked.txt": "SECRET",
        "web_resources/old/a.txt": "SECRET",
        "web_resources/more.zip": zipped({"a.txt": "SECRET"}),
        "web_resources/grades.csv": "UNREAD",
    }


@pytest.mark.parametrize("form", ["unpacked", "in the folder", "as the folder"])
def test_a_canvas_export(write, form):
    folder = write(canvas() if form == "unpacked" else {"econ.imscc": zipped(canvas())})
    course = Read(folder + "/econ.imscc" * (form == "as the folder"), time_zone="Europe/Berlin")
    assert course.name == "Economics"
    assert [(page.title, page.chapter, page.chapter_number) for page in course.pages] == [
        ("Syllabus", None, None),
        ("Hello", "Welcome", None),
        ("Supply", "Week 2", 2),
        ("Essay 1", "Week 2", 2),
        ("Check", "Week 2", 2),
        ("Loose", None, None),
        ("Pay scale", None, None),
    ]
    assert course.texts["Essay 1"] == "Due: Friday 22 January 2027 (2027-01-22), 23:59 CET\n\nRent"
    assert course.pages[3].path == "econ.imscc/" * (form == "in the folder") + "essay/essay.html"
    assert course.texts["Syllabus"] == "Pay"
    assert "UNREAD" not in course.opened
    for name in ("a.html", "d.html", "e.html", "talk", "_qti", "locked", "more.zip", "grades"):
        assert name in course.report


def test_what_canvas_holds_back_appears_at_its_date_and_include_does_not_hasten_it(write):
    folder = write(canvas())
    assert {"Tariffs", "News"} <= Read(folder, now=LATER).texts.keys()
    included = Read(folder, include=("*",))
    assert "Midterm" in included.texts and "Tariffs" not in included.texts
    assert "UNREAD" not in included.opened


def test_with_canvas_files_tab_hidden_only_linked_files_are_served(write):
    tabs = json.dumps([{"id": 0}, {"id": 11, "hidden": True}])
    course = Read(write(canvas(tab_configuration=tabs)))
    assert "Pay scale" in course.texts and "Loose" not in course.texts


@pytest.mark.parametrize("modules", [None, "<modules><module>", ""])
def test_an_export_whose_modules_cannot_be_read_gives_nothing(write, modules):
    files = canvas() | {"course_settings/module_meta.xml": modules}
    course = Read(write({name: data for name, data in files.items() if data is not None}))
    assert not course.pages and "module_meta.xml cannot be read" in course.report


def test_a_cartridge_from_another_lms(write):
    items = (
        '<item><item><title>Cells</title><item identifierref="b"><title>Walls</title></item>'
        '<item identifierref="a"><title>Atlas</title></item>'
        '<item identifierref="c" isvisible="false"/></item></item>'
    )
    resources = (
        '<resource identifier="a" type="imswl_xmlv1p1"><file href="a.xml"/></resource>'
        '<resource identifier="b" type="webcontent" xml:base="x/" href="b.html"/>'
        '<resource identifier="c" type="webcontent" href="c.html"/>'
    )
    manifest = tags(organizations=tags(organization=items), resources=resources)
    files = {
        "imsmanifest.xml": tags(manifest=manifest),
        "a.xml": '<webLink><title>Atlas</title><url href="https://x.test/a"/></webLink>',
        "x/b.html": "Cellulose",
        "c.html": "SECRET",
    }
    course = Read(write({"bio.zip": zipped(files)}))
    assert course.texts == {"Walls": "Cellulose", "Atlas": "Link: https://x.test/a"}
    assert [page.chapter for page in course.pages] == ["Cells", "Cells"]


def moodle():
    def restricted(*conditions, op="&amp;"):
        return {"availability": json.dumps({"op": op, "c": conditions})}

    def chapter(title, content, hidden):
        return tags(chapter=tags(title=title, content=content, hidden=hidden))

    def file(context, component, area, name, digest):
        facts = {"contextid": context, "component": component, "filearea": area}
        return tags(file=tags(**facts, filepath="/", filename=name, contenthash=digest))

    soon = {"type": "date", "d": ">=", "t": LATER - 1}
    posts = tags(discussion=tags(post=tags(message="UNREAD")))
    activities = [
        ("page", 1, {}, {"name": "Cells", "content": "**Small**", "contentformat": 4}),
        ("assign", 1, {}, {"name": "Report", "intro": "Write", "duedate": 1800661140}),
        ("forum", 1, {}, {"name": "Talk", "intro": "Be kind", "discussions": posts}),
        ("resource", 1, {}, {"name": "Slides"}),
        (
            "book",
            1,
            {},
            {"name": "Book", "chapters": chapter("A", "One", 0) + chapter("B", "SECRET", 1)},
        ),
        ("page", 1, {"visible": 0}, {"name": "Off", "content": "SECRET"}),
        ("page", 2, {}, {"name": "Unseen", "content": "SECRET"}),
        ("page", 1, restricted(soon), {"name": "Soon", "content": "SECRET"}),
        ("page", 1, restricted({"type": "group", "id": 1}), {"name": "Few", "content": "SECRET"}),
        ("page", 1, restricted({"type": "date", "d": "&lt;", "t": 9}), {"content": "SECRET"}),
        (
            "assign",
            1,
            {},
            {"name": "Next", "intro": "SECRET", "allowsubmissionsfromdate": LATER - 1},
        ),
        ("folder", 1, {}, {"name": "Model answers"}),
    ]
    files, listed = {}, ""
    for id, (kind, section, module, facts) in enumerate(activities, 1):
        folder = f"activities/{kind}_{id}"
        listed += tags(
            activity=tags(moduleid=id, sectionid=section, modulename=kind, directory=folder)
        )
        files[f"{folder}/module.xml"] = tags(module=tags(**module))
        files[f"{folder}/{kind}.xml"] = (
            f'<activity contextid="{id}">{tags(**{kind: tags(**facts)})}</activity>'
        )
    sections = "".join(
        tags(section=tags(sectionid=id, directory=f"sections/{id}")) for id in (1, 2)
    )
    information = tags(
        original_course_fullname="Biology",
        original_wwwroot="https://lms.test",
        contents=tags(activities=listed, sections=sections),
    )
    return files | {
        "moodle_backup.xml": tags(moodle_backup=tags(information=information)),
        "sections/1/section.xml": tags(section=tags(number=1, name="Life", sequence="2,1,3,4,5")),
        "sections/2/section.xml": tags(section=tags(number=2, summary="SECRET", visible=0)),
        "files.xml": tags(
            files=file(4, "mod_resource", "content", "s.txt", "aa1")
            + file(2, "assignsubmission_file", "submission_files", "mine.txt", "bb1")
            + file(12, "mod_folder", "content", "one.txt", "cc1")
        ),
        "files/aa/aa1": "Mitosis",
        "files/bb/bb1": "UNREAD",
        "files/cc/cc1": "SECRET",
        "users.xml": "<users>UNREAD</users>",
    }


@pytest.mark.parametrize("pack", [None, tarred, zipped])
def test_a_moodle_backup(write, pack):
    folder = write({"bio.mbz": pack(moodle())} if pack else moodle())
    course = Read(folder, time_zone="UTC")
    assert course.name == "Biology"
    assert list(course.texts.items()) == [
        ("Report", "Due: Friday 22 January 2027 (2027-01-22), 23:39 UTC\n\nWrite"),
        ("Cells", "**Small**"),
        ("Talk", "Be kind"),
        ("Slides", "Mitosis"),
        ("Book", "## A\n\nOne"),
    ]
    assert {page.chapter for page in course.pages} == {"Life"}
    assert course.pages[0].url == "https://lms.test/mod/assign/view.php?id=2"
    assert "UNREAD" not in course.opened and "users.xml" in course.report
    assert Read(folder, now=LATER).texts.keys() - course.texts.keys() == {"Soon", "Next"}


def test_a_backup_is_listed_by_its_sections_under_unchanged_paths(write):
    backup = Backup().add("page", name="Cells", content="Small")
    backup.add("folder", name="Shelf", files=[("content", "a.mp4", "")])
    folder, week = write({"x/bio.mbz": zipped(backup.files())}), "x/bio.mbz/sections/section_1"
    listed = {each.entry.path: each.entry.place.listed for each in Read(folder).decision.verdicts}
    page = listed["x/bio.mbz/activities/page_1/page.html"]
    assert (page.root, page.folder) == ("x/bio.mbz/", "x/bio.mbz/activities/page_1")
    assert page.under == {week: "Week 1"}
    assert [*listed["x/bio.mbz/activities/folder_2/a.mp4"].under.values()] == ["Week 1", "Shelf"]
    hidden = {week: Switch(path=week, visibility="hidden")}
    assert Read(folder).texts and not Read(folder, switches=hidden).texts


def test_the_decision_follows_a_backups_pauses_doubts_and_parts(write):
    backup = Backup().add("assign", name="Essay", intro="Owls", activity="Write", cutoffdate=LATER)
    backup.add("page", available("|", until_day(1), from_day(2)), name="Twice", content="Larks")
    backup.add("page", available("&", {"type": "plugin"}), name="Odd", content="Wrens")
    folder, essay = write(backup.files()), "activities/assign_1/assign.html"
    course = Read(folder, NOW)
    assert course.texts.keys() == {"Essay", "Essay: instructions", "Twice"}
    assert [each.page.title for each in course.decision.verdicts if each.is_held] == ["Odd"]
    assert "which time zone" in course.report and course.decision.next_change == NOW + DAY
    hidden = {essay: Switch(path=essay, visibility="hidden")}
    assert not Read(folder, NOW + DAY, hidden).texts
    assert Read(folder, NOW + 2 * DAY, hidden).texts.keys() == {"Twice"}


@pytest.mark.parametrize("record", ["moodle.xml", "policies/2027/policy.json", "imsmanifest.xml"])
def test_an_export_that_is_not_recognised_is_held(write, record):
    course = Read(write({"a.zip": zipped({record: "<a/>", "b.md": "SECRET"}), "c.md": "Owls"}))
    assert [each.entry.path for each in course.decision.verdicts if each.is_held] == ["a.zip/b.md"]


def test_a_zip_is_a_folder_that_cannot_reach_outside_itself(write, tmp_path):
    link = zipfile.ZipInfo("link.md")
    link.external_attr = 0o120777 << 16
    files = {
        "bio101\\week 2\\a.md": "Owls",
        "bio101/hw1_solutions.md": "SECRET",
        "../../out.md": "SECRET",
        f"{tmp_path}/absolute.png": "",
        "__MACOSX/._a.md": "SECRET",
        link: "SECRET",
    }
    folder = write({"bio101.zip": zipped(files), "private.zip": zipped({"a.md": "SECRET"})})
    course = Read(folder, base_url="https://x.test")
    assert [(page.path, page.chapter, page.url) for page in course.pages] == [
        ("bio101.zip/bio101/week 2/a.md", "Week 2", None)
    ]
    assert "leads out of its archive" in course.report and "it is a link" in course.report
    assert {each.name for each in tmp_path.rglob("*")} == {"course", "bio101.zip", "private.zip"}


def nested(depth):
    return zipped({"a.zip": nested(depth - 1)} if depth else {"a.md": "SECRET"})


def torn_tar():
    whole = gzip.decompress(tarred({"a.md": "SECRET", "moodle_backup.xml": "x"}))
    return gzip.compress(whole[:1100])


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (nested(3), "within 3 others"),
        (zipped({f"{n}.md": "SECRET" for n in range(11)}), "more than 50,000 files"),
        (tarred({"a.md": "SECRET" * 2000}), "more than 4,000 MB"),
        (zipped({"a.md": "SECRET"})[:-9], "cannot be unpacked"),
        (torn_tar(), "cannot be unpacked"),
        (b"", "cannot be unpacked"),
        (zipped({}), "no files"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_archive_past_a_limit_or_damaged_is_refused_whole(write, monkeypatch, data, reason):
    monkeypatch.setattr(
        "tutorium.course.sources.survey.Allowance", lambda: archives.Allowance(10, 9999)
    )
    course = Read(write({"a.zip": data, "b.md": "Kept"}))
    assert course.texts == {"B": "Kept"} and reason in course.report


def test_a_damaged_export_given_as_the_course_is_an_error(write):
    with pytest.raises(CourseError, match=r"a\.imscc: it cannot be unpacked"):
        Read(write({"a.imscc": "torn"}) + "/a.imscc")


def test_jekyll(write):
    config = """
        title: Tools
        url: https://x.test
        baseurl: /t
        permalink: /:year/:title/
        collections: {lectures: {output: true}, staff_list: {}}
        exclude: [plans]
        defaults: [{scope: {path: later}, values: {published: false}}]
    """
    hidden = ["plans/a.md", "later/a.md", "_staff_list/a.md", "_x/a.md", "_includes/a.html"]
    files = {
        "_config.yml": config,
        "about.md": "---\npermalink: /who/\n---\nUs",
        "_lectures/git.md": "---\ndate: 2020-01-22\n---\nCommits",
        "_lectures/shell.md": "---\ndate: 2020-01-13 10:00\n---\nPipes",
        "_posts/2020-02-01-news.md": "Moved",
        "demo/app.js": "let a",
        **dict.fromkeys([*hidden, "js/menu.js", "_posts/2090-01-01-end.md"], "SECRET"),
    }
    course = Read(write(files))
    assert course.name == "Tools"
    assert [page.url.removeprefix("https://x.test/t") for page in course.pages] == [
        "/who/",
        "/lectures/shell/",
        "/lectures/git/",
        "/2020/news/",
        "/demo/app.js",
    ]
    assert course.texts["Git"] == "Date: Wednesday 22 January 2020 (2020-01-22)\n\nCommits"
    assert all(name in course.report for name in hidden)


@pytest.mark.parametrize(
    ("files", "urls"),
    [
        (
            {
                "mkdocs.yml": "site_url: https://x.test\ndocs_dir: .\ndraft_docs: |\n  t*.md\n"
                "x: !!python/name:os.system\nnav: [index.md, {Basics: [z.md, gone.md, {A: a.md}]}]",
            },
            ["/", "/z/", "/a/"],
        ),
        (
            {
                "_config.yml": "html: {baseurl: https://x.test/}",
                "_toc.yml": "root: index\nparts: [{caption: Basics, chapters: [{file: z, sections:"
                " [{glob: 'a*'}, {file: gone}]}]}]",
                "unlinked.txt": "SECRET",
            },
            ["/index.html", "/z.html", "/a.html"],
        ),
        (
            {
                "_quarto.yml": "book: {site-url: 'https://x.test', chapters: [index.md,"
                " {part: Basics, chapters: [z.md, gone.md, a.md]}]}",
                "_book/z.html": "SECRET",
            },
            ["/index.html", "/z.html", "/a.html"],
        ),
        (
            {
                "_quarto.yml": "project: {render: ['*.md', '!test.md']}\nwebsite: {site-url:"
                " 'https://x.test', sidebar: {contents: [index.md, {section: Basics, contents:"
                " [{href: z.md}, gone.md, a.md]}]}}",
                "_part.md": "SECRET",
            },
            ["/index.html", "/z.html", "/a.html"],
        ),
    ],
    ids=["mkdocs", "jupyter book", "quarto book", "quarto website"],
)
def test_a_sites_contents_give_order_chapters_and_addresses(write, files, urls):
    pages = {"index.md": "Hello", "a.md": "Ants", "z.md": "Zebras", "test.md": "SECRET"}
    course = Read(write({f"site/{name}": text for name, text in (pages | files).items()}))
    assert [page.url.removeprefix("https://x.test") for page in course.pages] == urls
    assert [page.chapter for page in course.pages] == [None, "Basics", "Basics"]
    assert "site/test.md" in course.report and "it is missing: site/gone" in course.report


@pytest.mark.parametrize("toc", ["root: [a", "&a {chapters: [*a]}"])
def test_a_site_whose_configuration_is_broken_serves_nothing(write, toc):
    course = Read(write({"_toc.yml": toc, "a.md": "SECRET"}))
    assert course.reasons["a.md"].startswith("its site's")


def test_no_file_is_passed_over_in_silence(write):
    names = ["a.eps", "b.mp4", "c.doc", "d.xyz", "Makefile", ".env", "node_modules/e.md", "f.rar"]
    course = Read(write(dict.fromkeys(names, "SECRET") | {f"x/{n}.sav": "" for n in range(20)}))
    assert all(name.partition("/")[0] in course.report for name in names)
    assert "and 10 more (10 .sav)" in course.report


def test_a_pattern_that_matches_nothing_is_told(write):
    folder = write({"exams/final.md": "Question", "a.png": ""})
    course = Read(folder, exclude=("exsams", "*.png"), release={"finals.md": "2090-01-01"})
    assert [str(each) for each in course.decision.unmatched] == [
        "the `release` pattern 'finals.md' matches nothing (the nearest name is 'final.md')",
        "the `exclude` pattern 'exsams' matches nothing (the nearest name is 'exams')",
    ]
    assert course.report.startswith("Warning: the `release` pattern")


def test_include_does_not_cancel_a_release_date_which_is_in_the_courses_zone(write):
    folder = write({"a.md": "---\ndraft: true\nrelease: 2090-01-01\n---\nA", "b.md": "B"})
    course = Read(folder, include=("*",), release={"b.md": "2090-01-01"}, time_zone="Asia/Tokyo")
    assert not course.pages
    due = datetime(2089, 12, 31, 15, tzinfo=UTC).timestamp()
    assert [each.release for each in course.decision.verdicts] == [due, due]


def test_what_looks_like_an_exam_is_held_and_listed_until_it_is_confirmed(write):
    files = {
        "Klausur_2025.md": "Text",
        "paper.md": "Time allowed: two hours",
        "rubric.md": "Text",
        "list.md": "| Student | Score |\n|-|-|\n| A | 1 |",
        "exam-rules.md": "Text",
        "unit-testing.md": "Text",
        "midterm.md": "Text",
    }
    course = Read(write(files), include=("midterm.md",))
    assert {each.path for each in course.pages} == {
        "exam-rules.md",
        "unit-testing.md",
        "midterm.md",
    }
    assert [line for line in course.report.split("\n") if line.startswith("Held")] == [
        "Held until you confirm it, as it looks like an answer key: rubric.md",
        "Held until you confirm it, as it looks like an exam: Klausur_2025.md, paper.md",
        "Held until you confirm it, as it looks like learners' marks: list.md",
    ]


def test_solutions_are_kept_apart_from_what_is_served(write):
    files = {
        "a.md": "Task\n\n::: solution\n```py\nSECRET = 1\n```\n:::\n\n::: notes\nSlowly\n:::",
        "b.py": "def f():\n    # BEGIN SOLUTION\n    return SECRET\n    # END SOLUTION\nf()",
        "hw1_solutions.md": "All SECRET",
        "drafts/c.md": "A draft",
    }
    assert Read(write(files)).decision.solutions == (
        "```py\nSECRET = 1\n```",
        "```\n    return SECRET\n```",
        "All SECRET",
    )


def test_an_included_file_is_no_page_and_holds_back_the_page_that_has_it():
    files = {"book.tex": "Preface\n\n\\input{one}", "one.tex": "Chapter text"}
    decision = decided(files)
    assert [each.entry.path for each in decision.served] == ["book.tex"]
    assert decision.aliases == {"id of one.tex": "id of book.tex"}
    for held in files:
        assert not decided(files, release={held: "2090-01-01"}).served
        assert not decided(files, {held: {"visibility": "hidden"}}).served
    assert not decided({"book.tex": "A\n\n\\input{drafts/b}", "drafts/b.tex": "B"}).served
