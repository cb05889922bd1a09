from datetime import date

import pytest

from support.documents import read_file
from tutorium.course.calendar.agenda import agenda_for
from tutorium.course.calendar.reading import read_calendar
from tutorium.course.document import Place
from tutorium.course.entry import Entry
from tutorium.course.indexing.outline import ServedPage
from tutorium.course.search.index import IndexBuilder
from tutorium.course.search.periods import period_in
from tutorium.course.settings import CourseSettings
from tutorium.course.visibility.decision import Verdict

TODAY = date(2027, 1, 13)  # a Wednesday


def dates_of(text, path="page.md", language="en", **place):
    settings = CourseSettings(id="c", language=language)
    entry, page = Entry(id=path, path=path, place=Place(**place)), read_file(path, text.encode())
    index = IndexBuilder(settings).build([ServedPage(entry, page)], settings)
    return read_calendar(index, [Verdict(entry, page=page)], None, TODAY)


def calendar(*page, **place):
    dates = dates_of(*page, **place)
    return [" ".join(str(p) for p in (d.day, d.last, d.time, d.kind, d.text) if p) for d in dates]


def test_a_schedule_gives_its_rows_over_new_year():
    assert calendar(
        "| Week | Date | Topic | Due |\n|-|-|-|-|\n| 1 | Mon 12/14 | Loops | |\n"
        "| 2 | Jan 4-8 | Lists | Essay |\n| 3 | 1/11 | Sets | HW 2 due 1/15 |"
    ) == [
        "2026-12-14 session Week 1; Loops",
        "2027-01-04 2027-01-08 due Week 2; Lists; Due: Essay",
        "2027-01-11 session Week 3; Sets",
        "2027-01-15 due HW 2 due 1/15",
    ]


def test_lists_headings_sentences_and_names_are_read():
    assert calendar(
        "# Spring 2028\n\n## 3 February\n\nRecursion\n\n- Feb 10: Trees\n\n"
        "Bring a pen. The essay is due on 1 March."
    ) == [
        "2028-02-03 session Recursion",
        "2028-02-10 session Trees",
        "2028-03-01 due The essay is due on 1 March.",
    ]
    assert calendar("Tentti on 3.2. salissa A1.", language="fi")[0].startswith("2027-02-03 due")
    assert calendar("# Graphs\n\nText.", "2027-01-20-graphs.md") == ["2027-01-20 session Graphs"]


def test_history_data_and_code_are_not_the_courses_dates():
    assert not calendar(
        "# Notes\n\nThe Bastille fell on 14 July. Add 1/2 and 3/4. The exam of 5 May 1998 was hard."
        "\n\n| Date | Price |\n|-|-|\n| 2027-01-04 | 12 |\n\n```\ndue = '2027-01-15'\n```"
    )


def test_a_deadline_is_on_the_day_that_its_export_states():
    preface = "Due: Friday 22 January 2027 (2027-01-22), 23:59 EST"
    found = calendar(f"# Essay\n\n{preface}\n\nWrite.", preface=preface, due=1800680340)
    assert found == ["2027-01-22 23:59 EST due Essay"]


@pytest.mark.parametrize(
    "aside",
    ["| Feb 3 | Read Ames, March 4, 2015 |", "\nThis class plan was revised on May 2, 2026."],
)
def test_the_date_of_a_reading_or_an_edit_does_not_set_the_year(aside):
    table = "# Schedule\n\n| Date | Topic |\n|-|-|\n| Jan 20 | Loops |"
    assert "2027-01-20 session Loops" in calendar(f"{table}\n{aside}")


def answer(question, schedule):
    dates = dates_of(f"# Schedule\n\n{schedule}")
    agenda = agenda_for(question, period_in(question, TODAY, "en"), dates, (), "en")
    return agenda and [each.text for each in agenda.dates]


def test_the_next_exam_is_found_by_whatever_it_is_called():
    schedule = "- Jan 20: Worked examples\n- Jan 27: HW 1\n- Feb 3: Midterm\n- May 5: Final exam"
    for question in ("When is the next exam?", "Wann ist die nächste Prüfung?"):
        assert answer(question, schedule) == ["Midterm", "Final exam"]
    assert answer("When is the next assignment due?", schedule) == ["HW 1"]


def test_only_a_calendar_with_deadlines_says_that_nothing_is_due():
    assert answer("What is due next week?", "- Jan 20: Loops") is None
    assert answer("What is due next week?", "- Jan 20: Loops\n- Feb 3: Essay due") == []


@pytest.mark.parametrize(
    ("question", "days"),
    [
        ("What is due next week?", "01-18 01-24 due"),
        ("Was ist in der nächsten Woche fällig?", "01-18 01-24 due"),
        ("Mitä pitää palauttaa ensi viikolla?", "01-18 01-24 due"),
        ("Qu'est-ce qu'il faut rendre la semaine prochaine ?", "01-18 01-24 due"),
        ("¿Qué hay que entregar esta semana?", "01-11 01-17 due"),
        ("Vad händer i morgon?", "01-14 01-14"),
        ("Is there class the day after tomorrow?", "01-15 01-15"),
        ("what's on Friday next week", "01-22 01-22"),
        ("what did we cover last Monday?", "01-11 01-11"),
        ("anything due in the next two weeks?", "01-13 01-27 due"),
        ("what is due by 1 February", "01-13 02-01 due"),
        ("What have we covered so far?", "01-01 01-13"),
        ("when is the next deadline", "01-13 12-31 due"),
        ("How do I get today's date in Python?", None),
        ("Guten Morgen, was ist hier los?", None),
        ("what next?", None),
        ("what is on 2/3", "02-03 02-03"),
        ("what is 1/2 + 1/3", None),
        ("homework 1/2", None),
        ("how do I get the next item of a class", None),
        ("my code works so far, but it is slow", None),
    ],
)
def test_a_question_names_its_period(question, days):
    period = period_in(question, TODAY, "en")
    found = period and f"{period.first:%m-%d} {period.last:%m-%d}" + " due" * period.only_due
    assert found == days
