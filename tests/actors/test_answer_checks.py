"""The server cites for a model that does not, and warns of a value that it made up."""

import random
from datetime import date
from itertools import pairwise

import pytest

from support.fake_model import Call, Reply, Text, Truncated
from support.learner import text_of
from support.teacher import sql
from tutorium.actors.turn.citing import Citer, Support
from tutorium.actors.turn.value_check import FOR_SOMETHING_ELSE, ValueCheck, has_warning, warning
from tutorium.actors.turn.values import values_in
from tutorium.chatbots.citations import MARKER, marker, numbers_in
from tutorium.core.languages import LANGUAGES

EXAM = "The final exam is on 12.5.2027 from 14:00 to 16:30 in Physics Building B-204."
LATE = "Late homework loses ten percent of its marks for each day. Quizzes are on 2/20 and 3/4."
STAFF = "Write to ada [at] uni.edu, or see https://uni.edu/physics/\nhelp. Office hours Mon 10-11."
SHOWN = {1: EXAM, 2: LATE, 3: STAFF}
TODAY = date(2027, 1, 13)
SAYS_LATE = "Homework that is late loses ten percent each day."


def cited(*pieces):
    check = ValueCheck(SHOWN.values(), "", "en", TODAY)
    citer = Citer(Support(lambda: SHOWN, "en", check.doubts))
    return "".join(map(citer.feed, pieces)) + citer.flush() + citer.flush()


def unknown(answer, question="When and where is the exam?", earlier=()):
    return ValueCheck([*SHOWN.values(), *earlier, question], question, "en", TODAY).unknown(answer)


def test_each_line_is_cited_however_the_text_arrives():
    code = f"```\n{SAYS_LATE}\n```"
    lines = [f"# {SAYS_LATE}", f"- {SAYS_LATE}", code, "Bananas ripen in paper bags.", EXAM]
    text, chance = "\n".join(lines), random.Random(0)
    lines[1], lines[4] = f"{lines[1]} {marker(2)}", f"{EXAM} {marker(1)}"
    for _ in range(30):
        cuts = [0, *sorted(chance.sample(range(len(text)), 20)), len(text)]
        assert cited(*(text[a:b] for a, b in pairwise(cuts))) == "\n".join(lines)


@pytest.mark.parametrize(
    ("share", "passages"),
    [("25%", [1]), ("5 percent", [2]), ("35%", []), ("**35** %", []), ("35,5 Prozent", [])],
)
def test_a_percentage_is_cited_only_to_a_passage_that_has_it(share, passages):
    shown = {
        1: "Online homework makes up 25% of the lab grade.",
        2: "Online homework makes up 5% of the course grade.",
    }
    line = f"Online homework makes up {share} of the grade."
    assert Support(lambda: shown, "en").of_line(line) == passages


def test_a_table_is_cited_below_itself():
    table = "| Homework | Loses |\n|-|-|\n| late | ten percent of its marks for each day |"
    assert cited(table) == f"{table}\n\n{marker(2)}"


@pytest.mark.parametrize(
    "answer",
    [
        f"So it is.{marker(3)}\n{SAYS_LATE}",
        "Yes.",
        "The syllabus does not say whether late homework loses ten percent of its marks.",
        "Do you think that late homework loses ten percent of its marks for each day?",
        EXAM.replace("12.5.", "19.5."),
        f"{SAYS_LATE} It is due on 3 June.",
    ],
)
def test_what_no_passage_vouches_for_is_left_as_it_is(answer):
    assert cited(answer) == answer


@pytest.mark.parametrize(
    ("true", "made_up"),
    [
        ("May 12th", "May 19th"),
        ("12 May 2027", "12 May 2026"),
        ("12. toukokuuta", "13. toukokuuta"),
        ("February 20", "February 30"),
        ("March 4", "April 3"),
        ("5/12", "5/13"),
        ("2 pm", "2 am"),
        ("4:30", "4:15"),
        ("klo 14.00", "klo 15.00"),
        ("11:00 a.m.", "9:00 a.m."),
        ("room B204", "room B214"),
        ("Physics 204", "Physics 402"),
        ("Ada@uni.edu", "da@uni.edu"),
        ("www.uni.edu/physics/help", "https://uni.edu/physics/exam"),
        ("uni.edu", "university.edu"),
    ],
)
def test_values_are_compared_by_what_they_mean(true, made_up):
    assert unknown(f"It is **{true}** this year.") == []
    assert unknown(f"It is **{made_up}** this year.") == [made_up]


@pytest.mark.parametrize(
    ("text", "times"),
    [
        ("Mondays 830am-1020am", [(8, 30), (10, 20)]),
        ("130-245 p.m.", [(1, 30), (13, 30), (14, 45)]),
        ("um 1415 Uhr", [(14, 15)]),
        ("in Raum 204 am Montag", []),
        ("Room 204 - 3pm", [(15, 0)]),
    ],
)
def test_a_time_needs_no_colon(text, times):
    found = [each for each in values_in(text, "en") if each.kind == "time"]
    assert [divmod(minutes, 60) for each in found for minutes in sorted(each.readings)] == times


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Is the exam on 19 May?", "No, not on May 19th."),
        ("How do I parse a date?", "Call `parse('2024-01-15')`:\n```\nget('https://a.org')\n```"),
        ("How do I parse a date?", "Here is an example.\n\nThe text 2024-01-15 is 15 January."),
        ("How do I plan for the exam?", "Suppose that your exam is on 3 June."),
        ("A train leaves at 3 pm and takes 2 hours. When is it in?", "It arrives at 5 pm."),
        ("How do I add fractions?", "Take 1/2 and 3/8 to get 7/8. The odds are 1:10."),
        ("What is the chance of two sixes?", "Of course. The final answer is 1/6 times 1/6."),
        ("When I do homework 2, I get 9.", "For this homework, multiply by 2/3 and get 5/8."),
        ("How do slices work?", "In this course a slice such as a[1:10] leaves out its end."),
        ("Where in the lecture is that?", "It is on Slide 17, after Theorem 15."),
        ("Is the exam tomorrow?", "No. Tomorrow is January 14, and the exam is on May 12."),
        ("Ist die Klausur am Freitag?", "Nein, am Freitag, dem 15. Januar, ist keine Klausur."),
        ("Is there a lab next week?", "I know of no lab from 18 to 24 January."),
        ("How much does the exam count?", "The exam is 1/3 of your grade."),
        ("How is the exam marked?", "1) Part A gives 40 points. 2) See Chapter 12, or 3.2."),
    ],
)
def test_examples_code_and_the_learners_own_values_are_left_alone(question, answer):
    assert unknown(answer, question) == []


def test_an_example_does_not_excuse_a_deadline():
    answer = "There are several. For example, the essay is due on 3 June."
    assert unknown(answer, "What do I have to do?") == ["3 June"]
    assert unknown("Attend the talk on 4/22.", "Has this course extra credit?") == ["4/22"]
    assert unknown("The midterm is 4/22 at 9:15.", "Tell me more.") == ["4/22", "9:15"]
    assert unknown("Submit the essay by 4/22.", "Tell me more.") == ["4/22"]
    assert unknown("Yes, on 20 January.", "Is the exam next week?") == ["20 January"]


SCHEDULE = f"""Passages from the course:

{marker(1)} Schedule
| Date | Topic |
|-|-|
| Jan 14 | Loops |
| Jan 20 | No class |
| Feb 3 | Quiz 1 |
| Feb 10 | Quiz 2 |
| Mar 3 | Midterm exam |

{marker(3)} Course calendar
- **Friday, 12 February 2027**: Second go *The teacher set this date.*

{marker(2)} Staff
Lectures: TuTh 14:00-15:15. Office hours: Tuesday 10:00-11:00.

**Final project**

April 20
"""


@pytest.mark.parametrize(
    ("question", "answer", "misplaced"),
    [
        ("Tell me more.", "The midterm is on February 3.", ["February 3"]),
        ("When is the midterm?", "On 3 February.", ["3 February"]),
        ("When is the second quiz?", "Quiz 2 is on Feb 3.", ["Feb 3"]),
        ("When are they?", "Quiz 1 is on Feb 3, and the midterm on Jan 20.", ["Jan 20"]),
        ("When can I come?", "Office hours begin at 2 pm.", ["2 pm"]),
        ("When are they?", "Quiz 1 is on Feb 3, and the midterm exam on March 3.", []),
        ("When is quiz 2?", "Quiz 2 has been moved to February 12.", []),
        ("When is the test?", "The big test is on March 3.", []),
        ("When is the next class?", "The next class is on January 14.", []),
        ("When is the project due?", "The final project is due on April 20.", []),
        ("When are lectures?", "Lectures are on Tuesday at 2 pm.", []),
        ("Is the midterm on Feb 3?", "The midterm is not on February 3.", []),
        ("Is the midterm tomorrow?", "The midterm is not on January 14.", []),
        ("When is the midterm?", "The midterm is on April 20.", ["April 20"]),
        ("Is the big test on March 5?", "No, the big test is on March 3.", []),
    ],
)
def test_a_real_value_in_the_wrong_place_is_doubted_as_such(question, answer, misplaced):
    check = ValueCheck([f"{SCHEDULE}\nThe learner's message:\n{question}"], question, "en", TODAY)
    expected = [warning(misplaced, "fi", FOR_SOMETHING_ELSE)] if misplaced else []
    assert check.warnings(answer, "fi") == expected
    assert check.doubts(answer) == any(map(has_warning, expected))


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_doubted_value_is_doubted_again(language):
    said = f"It is on 19 May, or ask bo@uni.edu.\n\n{warning(['19 May', 'bo@uni.edu'], language)}"
    assert has_warning(said) and (language == "en") == ("teacher" in said)
    assert unknown("May 19, says bo@uni.edu", earlier=[said]) == ["bo@uni.edu", "May 19"]
    assert unknown("May 19", earlier=["It is on 19 May."]) == []


async def test_what_the_server_adds_is_read_and_stored_alike(chat, fake, tmp_path, database_url):
    (tmp_path / "rules.md").write_text(f"# Rules\n\n## Exam\n\n{EXAM}\n\n## Homework\n\n{LATE}")
    tables = {"courses": {"python": {"id": "python", "folder": str(tmp_path)}}}
    invented = "The final exam is on May 19th at 2 pm."
    fake.script(
        SAYS_LATE,
        invented,
        Reply(Text(f"{SAYS_LATE}\nIt is due on 3 June or on May 1"), Truncated()),
        Reply(Call("document_lookup", {"page": "Rules"})),
        SAYS_LATE,
        misplaced := "The final exam is on February 20.",
    )
    async with chat(tables=tables) as learner:
        read = [text_of(await learner.ask("What if my homework is late?"))]
        [source] = (await learner.info())["current_conversation_message_citations"]
        assert read[0] == f"{SAYS_LATE} {marker(source['citation_number'])}"
        assert source["heading"] == "Homework"
        for question in (
            "When is the final exam?",
            "When is homework due?",
            "thanks",
            "When is the exam?",
        ):
            read.append(text_of(await learner.ask(question)))
        assert (await learner.texts())[1::2] == read
    assert read[1] == f"{invented}\n\n{warning(['May 19th'], 'en')}"
    assert numbers_in(read[2]) and read[2].endswith(warning(["3 June"], "en"))
    assert MARKER.sub("", read[3]) == f"{SAYS_LATE} "  # by the page that the tool read
    assert read[4] == f"{misplaced}\n\n{warning(['February 20'], 'en', FOR_SOMETHING_ELSE)}"
    gaps = sql(database_url, "SELECT uncovered FROM tutorium.turns ORDER BY created_at")
    assert gaps == [(False,), (True,), (True,), (False,), (True,)]
