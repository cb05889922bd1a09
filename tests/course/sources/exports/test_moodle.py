"""What a student gets of a Moodle backup. The right values are those of Moodle 4.5's own pages."""

import random
import zipfile
from html import escape

import pytest

from support.exports import (
    DAY,
    NOW,
    Backup,
    available,
    from_day,
    tags,
    tree_of,
    until_day,
    words_served,
)
from tutorium.course.document import LeftOut
from tutorium.course.settings import CourseSettings
from tutorium.course.sources.exports import moodle, zone_question
from tutorium.course.sources.exports.pruning import prune_archive


@pytest.fixture
def read(tmp_path):
    def read(backup, **settings):
        tree = tree_of(backup if isinstance(backup, dict) else backup.files(), tmp_path)
        plan = moodle.plan(tree, CourseSettings(id="c", **settings))
        return plan, lambda day=0: words_served(plan, tree, NOW + day * DAY)

    return read


@pytest.mark.parametrize(
    ("kind", "overrides", "fate"),
    [
        ("page", [(5, -1000)], "hidden"),
        ("page", [(5, -1)], "served"),  # a student is also a user, who may
        ("page", [(7, -1)], "hidden"),
        ("page", [(7, -1), (5, 1)], "served"),
        ("quiz", [(5, -1)], "hidden"),
        ("quiz", [(3, -1000)], "served"),
        ("quiz", [(99, -1000)], "held"),
    ],
)
def test_overrides_of_roles(read, kind, overrides, fate):
    plan, _ = read(Backup().add(kind, overrides=overrides, intro="Text"))
    [place] = plan.places.values()
    assert fate == ("hidden" if place.hidden else "held" if place.doubt else "served")


def test_any_rule_of_dates_is_open_on_the_days_that_it_holds(read):
    chance = random.Random(1)

    def rule(depth):
        if not depth or chance.random() < 0.3:
            return chance.choice([from_day, until_day])(chance.randint(1, 8))
        parts = [rule(depth - 1) for _ in range(chance.randint(1, 3))]
        return {"op": chance.choice(["&", "|", "!&", "!|"]), "c": parts}

    def holds(rule, day):
        if "c" not in rule:
            return (NOW + day * DAY >= rule["t"]) == (rule["d"] == ">=")
        met = (all if "&" in rule["op"] else any)(holds(each, day) for each in rule["c"])
        return met != ("!" in rule["op"])

    backup, rules = Backup(), {f"n{number}": rule(3) for number in range(150)}
    for name, each in rules.items():
        backup.add("page", available("&", each), content=f"{name}word")
    _, served = read(backup)
    for day in range(10):
        assert served(day) == {name for name, each in rules.items() if holds(each, day)}


def test_a_personal_condition_hides_and_an_unknown_one_holds(read):
    group, plugin = {"type": "group"}, {"type": "password"}
    backup = Backup().add("page", available("!&", group), content="groupword")
    backup.add("page", available("&", plugin), content="pluginword")
    backup.add("page", {"availability": "[1"}, content="brokenword")
    backup.add("page", available("|", plugin, group, from_day(1)), content="laterword")
    plan, served = read(backup)
    assert [bool(each.doubt) for each in plan.places.values()] == [False, True, True, False]
    assert (served(), served(1)) == (set(), {"later"})


def test_an_assignments_parts_show_when_moodle_shows_them(read):
    backup = Backup()
    for name, facts in {
        "open": {},
        "timed": {"timelimit": 3600},
        "closing": {"cutoffdate": NOW + DAY},
        "coming": {"allowsubmissionsfromdate": NOW + DAY},
        "secret": {"allowsubmissionsfromdate": NOW + DAY, "alwaysshowdescription": 0},
    }.items():
        backup.add(
            "assign",
            intro=f"{name}word",
            activity=f"{name}_taskword",
            files=[("introattachment", "paper.txt", f"{name}_fileword")],
            **{"alwaysshowdescription": 1, "submissionattachments": 1, **facts},
        )
    backup.add("quiz", intro="quizword", timeopen=NOW + DAY, timeclose=NOW + 2 * DAY)
    plan, served = read(backup)
    always = {"open", "open_task", "open_file", "timed", "closing", "coming", "quiz"}
    assert served() == always | {"closing_task", "closing_file"}
    later = {"coming_task", "coming_file", "secret", "secret_task", "secret_file"}
    assert served(1) == always | later
    assert plan.places["activities/quiz_11/quiz.html"].due == NOW + 2 * DAY


def test_a_file_is_served_only_if_moodle_lists_it_or_an_open_text_links_to_it(read):
    def chapter(id, content, **facts):
        return f'<chapter id="{id}">{tags(pagenum=id, content=escape(content), **facts)}</chapter>'

    backup = Backup().add(
        "resource",
        files=[
            ("content", "filled.txt", "secondword"),
            ("content", "index.html", 'mainword <a href="a%20b.txt">', {"sortorder": 1}),
            ("content", "a b.txt", "partword"),
        ],
    )
    backup.add(
        "page",
        content=escape('<a href="@@PLUGINFILE@@/key.txt.md?forcedownload=1">'),
        files=[("content", "key.txt.md", "linkedword"), ("content", "key.txt", "unlinkedword")],
    )
    link = '<a href="@@PLUGINFILE@@/a.txt">'
    backup.add(
        "book",
        chapters=chapter(1, link)
        + chapter(2, link, hidden=1)
        + chapter(3, "subword", subchapter=1),
        files=[
            ("chapter", "a.txt", "chapterword", {"itemid": 1}),
            ("chapter", "a.txt", "hiddenword", {"itemid": 2}),
        ],
    )
    backup.add("folder", name="Shelf", files=[("content", "a.txt", "folderword")])
    plan, served = read(backup)
    assert served() == {"main", "part", "linked", "chapter", "folder"}
    assert len({each.item for each in plan.places.values()}) == len(plan.places)


@pytest.mark.parametrize(
    "written",
    [
        "{mlang en}enword{mlang}{mlang de_du,fr}deword{mlang}",
        "{mlang de}deword{mlang} {mlang other}enword{mlang}",
        '<span lang="en" class="multilang">enword</span> <span class="multilang" lang="de">'
        "<span>deword</span></span>",
    ],
)
@pytest.mark.parametrize(("language", "chosen"), [("en", "en"), ("de", "de"), ("fi", "en")])
def test_a_text_in_several_languages_is_read_in_the_courses(read, written, language, chosen):
    backup = Backup().add("page", name=escape(written), content=escape(f"<p>{written}</p>" * 2))
    plan, served = read(backup, language=language)
    assert served() == {chosen}
    assert [each.title for each in plan.places.values()] == [f"{chosen}word"]


def test_the_teacher_is_asked_for_a_time_zone_only_if_a_date_needs_one(read):
    def question(backup, **settings):
        return zone_question(read(backup, **settings)[0].places.values())

    dated = Backup().add("assign", duedate=NOW)
    assert "time zone" in question(dated)
    assert not question(dated, time_zone="UTC") and not question(Backup().add("page", intro="A"))


def zip_of(files, path):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def with_users():
    ada = tags(row=tags(text="ADA"))
    backup = Backup().add("forum", intro="talkword", discussions=ada, usermodified="ADA")
    backup.add("page", available("&", {"type": "profile", "v": 'A"ADA'}), content="fewword")
    backup.add("page", overrides=[(5, -1000)], content="refusedword")
    backup.add(
        "assign",
        submissions=ada,
        files=[
            ("introattachment", "a.txt", "paperword", {"author": "ADA", "userid": "ADA"}),
            ("introattachment", "old.mbz", "ADA"),
            ("assignsubmission_file/submission_files", "ADA.txt", "ADA"),
            ("question/response_attachments", "b.txt", "ADA"),
            ("question/questiontext", "c.png", "Figure"),
        ],
    )
    question = tags(questiontext="Why?", createdby="ADA", plugin_qbank_comment_question=ada)
    others = ("users.xml", "groups.xml", "course/logs.xml", "activities/forum_1/grades.xml")
    calendar = tags(event=tags(eventtype="course", timestart=NOW, description="tripword"))
    calendar += tags(event=tags(eventtype="user", timestart=NOW, description="ADA"))
    return backup.files() | {
        "questions.xml": tags(question_categories=tags(question=question)),
        "course/calendar.xml": tags(events=calendar),
        **dict.fromkeys(others, ada),
    }


def test_a_pruned_backup_has_nothing_of_its_users_and_reads_the_same(read, tmp_path):
    once, twice = tmp_path / "once", tmp_path / "twice"
    assert prune_archive(zip_of(with_users(), tmp_path / "a.mbz"), once)
    kept = members(once)
    assert "ADA" not in str(kept) and "Why?" in kept["questions.xml"] and "Figure" in kept.values()
    before, _ = read(with_users())
    after, _ = read(kept)
    assert before.places == after.places and after.export == "moodle:abc:3"
    assert "tripword" in after.made["calendar.html"]
    assert after.made["activities/assign_4/a.txt"].content() == b"paperword"
    assert prune_archive(once, twice) and once.read_bytes() == twice.read_bytes()


def test_a_backup_is_pruned_within_another_archive_and_nothing_else_is(tmp_path):
    target, inner = tmp_path / "target", zip_of(with_users(), tmp_path / "a.mbz").read_bytes()
    assert not prune_archive(zip_of({"users.xml": "A"}, tmp_path / "b.zip"), target)
    assert not target.exists()
    assert prune_archive(zip_of({"x/a.mbz": inner, "a.md": "Owls"}, tmp_path / "c.zip"), target)
    with zipfile.ZipFile(target) as outer:
        assert outer.read("a.md") == b"Owls" and "ADA" not in str(members(outer.open("x/a.mbz")))
    with pytest.raises(LeftOut, match="cannot be unpacked"):
        prune_archive(zip_of({"a.mbz": inner[:-30]}, tmp_path / "d.zip"), target)


def test_a_pages_description_is_read_only_if_moodle_shows_it(read):
    off = escape('a:1:{s:10:"printintro";s:1:"0";}')
    backup = Backup().add("page", intro="noteword", content="bodyword", displayoptions=off)
    backup.add("page", {"showdescription": 1}, intro="listedword", displayoptions=off)
    assert read(backup)[1]() == {"body", "listed"}
