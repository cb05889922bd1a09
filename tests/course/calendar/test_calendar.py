from datetime import date

import pytest
from pptx import Presentation

from support.documents import read_file, saved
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
    entry, page = Entry(id=path, path=path, place=Place(**place)), read_file(path, text)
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


@pytest.mark.parametrize(
    ("text", "dates"),
    [
        (
            "Feb 4: Exam (on all up to Jan 29)",
            ["2027-02-04 due Exam (on all up to Jan 29)"],
        ),
        (
            "Feb 4: Trees (essay due Feb 9)",
            [f"2027-02-0{day} due Feb 4: Trees (essay due Feb 9)" for day in (4, 9)],
        ),
        ("DRAFT Jan 12\n\nVersion 2-6-27\n\nThe class plan as of 9/12/2026", []),
        ("The exam is 1/3 of the grade, and a quiz score of 1/5 earns 60.", []),
        ("The exam is on 3/4.", ["2027-03-04 due The exam is on 3/4."]),
        (
            "Exam 1 covers loops (2/6-3/10), and is due on 3/20",
            ["2027-03-20 due Exam 1 covers loops (2/6-3/10), and is due on 3/20"],
        ),
        ("We score the highest 10/11 lab sessions.\n\n1 of 3 1/30/27, 10:17", []),
        ("1/30/27, 10:15 Trip", ["2027-01-30 session 10:15 Trip"]),
        ("Feb 4: Sets, HW1 out", ["2027-02-04 session Sets, HW1 out"]),
        ("Feb 4: Midterm review", ["2027-02-04 session Midterm review"]),
        ("Surveys are completed by May 7.", ["2027-05-07 due Surveys are completed by May 7."]),
        ("May 7 Essay due on May 7th, by 9", ["2027-05-07 due May 7 Essay due on May 7th, by 9"]),
        (
            "| Work | Date |\n|-|-|\n| Lab test | Week of 2/15 |",
            ["2027-02-15 2027-02-21 due Lab test"],
        ),
        ("12 Feb-18 Feb: Atoms", ["2027-02-12 2027-02-18 session Atoms"]),
        ("Ames (2010, June 23). On tests. Mind, 15(1/2), 161.", []),
        ("Lepore, Jill. 2020. “The Police,” The New Yorker, July 13.\n\nv2027.02.07", []),
        ("Read “Police,” Friday, May 7", ["2027-05-07 session Read “Police,” Friday, May 7"]),
        (
            "| Tue | Thu |\n|-|-|\n| Mar. 16: Midterm | Mar. 18: MACs |",
            ["2027-03-16 due Mar. 16: Midterm", "2027-03-18 session MACs"],
        ),
        ("First draft: Jan 12", ["2027-01-12 session First draft: Jan 12"]),
        ("2/7 to 2/13\n\nLoops", ["2027-02-07 2027-02-13 session Loops"]),
        ("The exam is planned\nfor 3 March.", ["2027-03-03 due The exam is planned for 3 March."]),
        ("| Late work | 1 day | 2 days late |\n|-|-|-|\n| loses | 1/4 | 1/2 |", []),
        ("| Work | Due |\n|-|-|\n| Essay | 1/2 |", ["2027-01-02 due Essay"]),
        (
            "| M | F | Notes |\n|-|-|-|\n| 1-Mar | 5-Mar | EXAM Fri |",
            ["2027-03-01 session EXAM Fri", "2027-03-05 session EXAM Fri"],
        ),
        (
            "| Week | Topic |\n|-|-|\n| Feb 21 | Test1 (2/23) |",
            ["2027-02-21 2027-02-27 session Test1 (2/23)", "2027-02-23 due Test1 (2/23)"],
        ),
        (
            "| A | B | B |\n|-|-|-|\n| Week | Topic | Topic |\n| 1 Feb 8 | Maps | Maps |",
            ["2027-02-08 2027-02-14 session Maps; Week 1"],
        ),
    ],
)
def test_a_date_is_given_what_is_said_of_it_and_no_more(text, dates):
    assert calendar(f"# Syllabus\n\n{text}") == dates


def test_days_that_follow_one_another_are_a_schedule():
    days = ["1/25", "1/27", "2/1", "2/3", "2/8"]
    dates = dates_of("\n\n".join(f"Minerals {day}" for day in days))
    assert [f"{each.day.month}/{each.day.day}" for each in dates] == days
    assert not dates_of("| Day | Price |\n|-|-|\n" + "\n".join(f"| {day} | 12 |" for day in days))
    assert not dates_of("\n\n".join(f"Then we halve 1/{n}" for n in range(2, 9)))


def test_the_term_that_a_page_names_outweighs_the_years_of_its_readings():
    schedule = "\n\n".join(f"February {day}: Topic" for day in (1, 8, 15, 22))
    dates = dates_of(f"# Spring 2027\n\n{schedule}\n\nThe test of time (March 2, 2020)")
    assert [each.day.year for each in dates] == [2027] * 4


def test_an_old_courses_dates_without_a_year_are_not_taken_for_this_years():
    assert calendar("# Statistics\n\nMidterm on 5/6", "index.md")
    settings = CourseSettings(id="c", name="Statistics, Spring 2019")
    entry, page = Entry(id="a", path="a.md"), read_file("a.md", b"# Loops\n\nMidterm on 5/6")
    index = IndexBuilder(settings).build([ServedPage(entry, page)], settings)
    assert not read_calendar(index, [Verdict(entry, page=page)], None, TODAY)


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


def test_the_exams_are_listed_when_search_finds_no_midterm():
    assert answer("When is the midterm?", "- Jan 20: Loops\n- Feb 3: Test 1") == ["Test 1"]
    assert answer("When is the midterm?", "- Jan 20: Loops\n- Feb 3: Quiz 1") is None


def test_the_date_on_a_title_slide_is_that_of_the_whole_lecture():
    deck = Presentation()
    for title, text in [("Time series", "13 May 2027"), ("Prologue", "Welcome back.")]:
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = title, text
    assert calendar(saved(deck), "deck.pptx") == ["2027-05-13 session Time series"]


def test_a_deadline_says_what_is_due():
    for opening, name in [
        ("# Problem set 2\n\n## Statistics", "Problem set 2"),
        ("# Syllabus\n\n## Lab report", "Lab report"),
        ("# Homework\n\n## Homework 3", "Homework 3"),
        ("# Poster\n\n## Deadline", "Poster"),
    ]:
        assert calendar(f"{opening}\n\nDue on 3 May.") == [f"2027-05-03 due {name}: Due on 3 May."]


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
