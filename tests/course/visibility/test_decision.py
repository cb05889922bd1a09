"""What is held, and that the teacher has the last word."""

import pytest

from support.material import NOW, decided, held, texts
from tutorium.course.document import Place

SYLLABUS = "# Syllabus\n\nThe final exam is on {} May in room B204. Bring a pencil and a ruler."
LESSON = "# Owls\n\nExercise 1: count them.\n\n::: solution\nTwelve\n:::\n\nOwls hunt."
SHEET = "# Falling\n\nExercise 1: how far?\n\n::: solution\n44.1 metres\n:::"
HIDDEN, SHOWN, LATER = {"visibility": "hidden"}, {"visibility": "shown"}, {"since": 2}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Syllabus_OLD.md", "Syllabus.md"),
        ("old/Syllabus.md", "Syllabus.md"),
        ("syllabus.md", "syllabus (1).md"),
        ("syllabus_v9.md", "syllabus_v10.md"),
        ("syllabus.md", "syllabus-final.md"),
        ("Copy of syllabus.md", "syllabus.md"),
        ("c.zip/syllabus.md", "c (1).zip/syllabus.md"),
        ("SyllabusOld.md", "Syllabus.md"),
        ("Syllabus_old2.txt", "Syllabus.md"),
        ("old versions/syllabus.md", "docs/syllabus.md"),
        ("syllabus_Fall2025.md", "syllabus_Spring2026.md"),
        ("syllabus_F25.md", "syllabus_F26.md"),
        ("syllabus_final.md", "syllabus_final2.md"),
        ("syllabus (conflicted copy 2026-01-02).md", "syllabus.md"),
    ],
)
def test_an_old_copy_is_held(old, new):
    files = {old: SYLLABUS.format(2), new: SYLLABUS.format(12)}
    assert held(decided(files)) == {old: f"it looks like an old copy of {new}"}
    assert [*texts(decided(files, {old: HIDDEN}))] == [new]
    assert len(texts(decided(files, {old: {"confirmed": True}}))) == 2


def test_keeping_the_newest_back_does_not_let_its_old_copy_out():
    files = {"trip_old.md": SYLLABUS.format(2), "trip.md": SYLLABUS.format(12)}
    assert not texts(decided(files, {"trip.md": HIDDEN}))
    assert not texts(decided(files, exclude=("trip.md",)))
    assert not texts(decided(files, release={"trip.md": "2090-01-01"}))


def test_namesakes_are_no_copies():
    names = ["old-testament.md", "new-testament.md", "unit (1).md", "unit (2).md"]
    files = {name: f"The subject{n} of page{n} is topic{n}." for n, name in enumerate(names)}
    files |= {f"week-{n}/plan.md": SYLLABUS.format(n) for n in (1, 2)}
    assert not held(decided(files))


@pytest.mark.parametrize(
    ("hidden", "switched", "new"),
    [
        ("c/week 5/trip.md", "c/week 5/trip.md", "trip.md"),
        ("c/week 5/trip.md", "c/week 5", "trip.txt"),
        ("trip.md", "trip.md", "trip (1).md"),
        ("c.zip/a/trip.md", "c.zip/a/trip.md", "c (1).zip/a/trip.md"),
        ("c.zip/a/trip.md", "c.zip/a/trip.md", "spring.zip/a/trip.md"),
        ("c.zip/a/trip.md", "c.zip/a", "c (1).zip/a/another.md"),
    ],
)
def test_a_likely_new_version_of_what_was_hidden_is_held(hidden, switched, new):
    files = {hidden: "We meet at the quarry.", new: ("Rewritten from top to bottom.", LATER)}
    decision = decided(files, {switched: HIDDEN})
    assert [*held(decision)] == [new] and not texts(decision)
    assert [*texts(decided(files, {switched: HIDDEN, new: {"confirmed": True}}))] == [new]


def test_a_new_version_is_known_by_its_text_or_after_the_old_has_gone():
    long = " ".join(f"word{n}" for n in range(300))
    files = {"a.md": long, "b.md": (long.replace("word7 ", "other "), LATER), "c.md": ("C", LATER)}
    assert [*held(decided(files, {"a.md": HIDDEN}))] == ["b.md"]
    assert held(decided({"a (2).md": ("New", LATER)}, {"a.md": HIDDEN}))
    assert held(decided({"a.md": "A", "a (1).md": "B"}, exclude=("a.md",)))
    weeks = {"w1/index.md": "A", "w1/task.md": "B"}
    weeks |= {"index.md": ("C", LATER), "w2/task.md": ("D", LATER)}
    assert not held(decided(weeks, {"w1": HIDDEN}))


@pytest.mark.parametrize(
    ("pattern", "near"),
    [
        ("weeek-5", ["week-5/a.md"]),
        ("week05", ["week-5/a.md"]),
        ("wek-5/*.md", ["week-5/a.md"]),
        ("porject.md", ["project.md"]),
        ("project.pdf", ["project.md"]),
        ("projetc*", ["project.md"]),
        ("week-6", []),
        ("*.pdf", []),
        ("zebra", []),
    ],
)
def test_what_a_mistyped_pattern_nearly_names_is_held(pattern, near):
    files = {"week-4/a.md": "A", "week-5/a.md": "B", "project.md": "C"}
    assert [*held(decided(files, exclude=(pattern,)))] == near
    assert [*held(decided(files, release={pattern: "2090-01-01"}))] == near
    assert not held(decided(files, release={pattern: "2020-01-01"}))


@pytest.mark.parametrize(
    "files",
    [
        {"w/midterm.md": "Time allowed: 1 hour.\n\n1. Draw a cell."},
        {"w/buffer-solutions.md": "A buffer resists."},
        {"w/a.md": ("A", {"place": Place(doubt="its restriction is not understood")})},
        {"w/a.md": ("A", {"place": Place(hidden="it is unpublished")})},
        {"w/a.md": ("A", {"place": Place(closes=NOW - 1)})},
        {"w/a.md": "---\ndraft: true\n---\nA"},
        {"w/a.md": "---\nrelease: 2090-01-01\n---\nA"},
        {"w/teacher-notes.md": "A"},
    ],
)
def test_the_teacher_beats_every_rule_both_ways(files):
    [path] = files
    assert not texts(decided(files))
    for switched in (path, "w"):
        assert texts(decided(files, {switched: SHOWN}))
        hidden = decided(files, {switched: HIDDEN}, include=("*",), show=("solutions", "notes"))
        assert not texts(hidden) and not held(hidden)
    assert texts(decided(files, {"w": HIDDEN, path: SHOWN}))
    assert not texts(decided(files, {"w": SHOWN, path: HIDDEN}))


def test_a_folders_switch_does_not_let_in_what_comes_later():
    files = {"w/hw1_solutions.md": ("Twelve", LATER)}
    assert held(decided(files, {"w": SHOWN | {"confirmed": True}}))


def test_solutions_are_released_now_or_on_a_date():
    files = {"w/owls.md": LESSON, "w/hw_solutions.md": SHEET}

    def shown(now=NOW, **switch):
        text = str(texts(decided(files, {"w": switch}, now)))
        return "Twelve" in text, "44.1" in text

    assert shown() == shown(solutions="check") == shown(solutions="hidden") == (False, False)
    assert shown(solutions="shown") == shown(NOW + 9, solutions_release=NOW + 9) == (True, True)
    waiting = decided(files, {"w": {"solutions": "check", "solutions_release": NOW + 9}})
    assert waiting.next_change == NOW + 9 and not held(waiting)
    assert {each.solutions for each in waiting.verdicts} == {"check"}
    assert "Twelve" in waiting.solutions and "Twelve" not in str(texts(waiting))
    for switch in (SHOWN, {"confirmed": True}):
        assert "44.1" in texts(decided(files, {"w/hw_solutions.md": switch}))["w/hw_solutions.md"]
    overruled = decided(files, {"w": {"solutions": "hidden"}}, show=("solutions",))
    assert "Twelve" not in str(texts(overruled)) and "44.1" not in str(texts(overruled))


def test_a_switch_follows_its_item_and_only_what_hides_passes_to_another():
    def page(item, **fields):
        return "Time allowed: 1 hour.", {"place": Place(export="x", item=item), **fields}

    switches = {"x\n1": {"path": "a.md", **SHOWN}}
    assert [*texts(decided({"b.md": page("1"), "a.md": page("2")}, switches))] == ["b.md"]
    assert not texts(decided({"b.md": ("B", {"moved_from": ("a.md",)})}, {"a.md": HIDDEN}))
    assert held(decided({"v/a.md": ("B", {"moved_from": ("w/a.md",)})}, {"w": HIDDEN}))
