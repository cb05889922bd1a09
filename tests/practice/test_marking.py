from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from tutorium.core.languages import translate
from tutorium.practice.marking import Unclear, is_right, typed
from tutorium.practice.questions import PracticeQuestion, Quantity
from tutorium.practice.requests import one_by_one, quiz_subject
from tutorium.practice.review import choose, review_of


def mark(question, text, language="en"):
    try:
        return is_right(question, typed(question, text, language))
    except Unclear:
        return "ask"


def number(value, tolerance=0, text="?", **more):
    return PracticeQuestion("number", text, numbers=(Quantity(value, tolerance),), **more)


@pytest.mark.parametrize(
    ("key", "texts"),
    [
        (9.81, ["9,81", "9.81", " +9.81. ", "g = 9,81", "９.８１", "981e-2", "9,8100"]),
        (1000, ["1 000", "1\u00a0000", "1\u202f000", "1'000", "1,000.0", "1.000,00", "10³", "1E3"]),
        (1234567, ["1,234,567", "1.234.567", "1 234 567", "12,34,567", "١٢٣٤٥٦٧"]),
        (-0.125, ["−0,125", "-0.125", "-.125", "-1/8", "– ⅛"]),
        (2.5, ["2 1/2", "2½", "5 / 2"]),
        (6.022e23, ["6,022 × 10²³", "6.022*10^23", "6.022x10**23", "6,022e+23"]),
    ],
)
def test_numbers_are_read_as_people_mean_them(key, texts):
    for language in "en", "fi":
        assert {text: mark(number(key), text, language) for text in texts} == dict.fromkeys(
            texts, True
        )
        assert not any(mark(number(key * 1.001), text, language) for text in texts)


@pytest.mark.parametrize(
    "text", ["", "ten", "1 2", "1,2,3", "5 or 6", "1/0", "9**9**9 m", "1e999", "nan", "1" * 201]
)
def test_what_is_no_number_is_asked_about(text):
    assert mark(number(5), text) == "ask"


def test_a_sign_that_can_be_read_both_ways_never_makes_an_answer_wrong():
    assert [mark(number(key), "1,500") for key in (1.5, 1500, 7)] == ["ask"] * 3
    assert [mark(number(key), "1.500") for key in (1.5, 1500, 7)] == [True, "ask", False]
    assert [mark(number(key), "1,500", "de") for key in (1.5, 1500, 7)] == [True, "ask", False]
    with pytest.raises(Unclear, match=r"3\.1420 or 3142\?"):
        typed(number(3), "3,142", "en")


def test_tolerances_and_units():
    assert [mark(number(9.81, 0.01), text) for text in ("9.8", "9.82", "9.79")] == [1, 1, 0]
    length = number(1.5, unit="m/s²", other_units={"cm/s²": 100})
    texts = "1.5", "1,5 m / s^2", "150cm/s2", "1.5 cm/s²", "1.5 kg"
    assert [mark(length, text) for text in texts] == [True, True, True, False, "ask"]
    assert [mark(number(3, text="How far, in km?"), t) for t in ("3 km", "3 m")] == [True, "ask"]


def test_short_texts():
    word = PracticeQuestion("short_text", "?", accepted=("Straße", "it's", "0.5", "a*b"))
    texts = "STRASSE.", "it’s", "0,5", "a*b", "axb", "Strass"
    assert [mark(word, text) for text in texts] == [True] * 4 + [False] * 2
    accepted = ("*Co*ba*lt", r"a\*", "*x" * 60 + "y")
    starred = PracticeQuestion(
        "short_text", "?", accepted=accepted, wildcards=True, case_matters=True
    )
    texts = "It is Cobalt", "a*", "cobalt", "ab", "x" * 200
    assert [mark(starred, text) for text in texts] == [True] * 2 + [False] * 3


@pytest.mark.parametrize(
    ("key", "right", "wrong"),
    [
        ("1000", ["1 000", "1,000", "1.000", "1'000"], ["1000.0", "10 00"]),
        ("1,000", ["1000", "1 000"], ["1"]),
        ("3.142", ["3,142"], ["3142"]),
        ("3,142", ["3.142"], ["3142"]),
        ("[1, 5]", ["[1,5]", "[ 1 , 5 ]"], ["[1.5]", "[15]"]),
        ("x + 1", ["x+1"], ["x1"]),
        ("H2O", ["h₂o"], ["H²O"]),
        ("café au lait", ["CAFE\u0301  au lait"], ["cafe au lait", "caféau lait"]),
    ],
)
def test_a_short_text_may_be_written_in_any_usual_way(key, right, wrong):
    question = PracticeQuestion("short_text", "?", accepted=(key,))
    assert [text for text in right + wrong if mark(question, text)] == right


def test_choices_that_name_each_other_keep_their_order():
    def shuffles(choice):
        return PracticeQuestion("single_choice", "?", ("x", choice)).may_shuffle

    assert not any(map(shuffles, ["All of the above", "Both A and C", "Kaikki edellä mainitut"]))
    assert all(map(shuffles, ["A list", "Cats and dogs"]))


def test_a_missed_question_comes_back_at_once_and_a_known_one_ever_later():
    now, marks, gaps = datetime(2030, 1, 1, tzinfo=UTC), [], []
    for is_correct in False, True, True, True, True, False:
        marks.append((now.timestamp(), is_correct))
        gaps.append(review_of(marks).due - now)
        now += gaps[-1]
    assert gaps[0] == gaps[-1] == timedelta(0)
    assert timedelta(days=1) <= gaps[1] < gaps[2] < gaps[3] < gaps[4]

    later, new, due, missed = ids = [uuid4() for _ in range(4)]
    reviews = {
        later: review_of([(now.timestamp(), True)]),
        due: review_of([(0, True)]),
        missed: review_of([(now.timestamp(), False)]),
    }
    assert choose(ids, reviews, 3, now) == [missed, due, new]


@pytest.mark.parametrize(
    ("message", "subject"),
    [
        ("Quiz me!", ""),
        ("can you quiz me on week 2, please?", "week 2"),
        ("Frag mich zu Woche 2 ab", "Woche 2"),
        ("Kysele minulta viikon 2 asioista", "viikon 2 asioista"),
        ("Förhör mig på vecka 2", "vecka 2"),
        ("Interroge-moi sur la semaine 2", "la semaine 2"),
        ("Pregúntame sobre la semana 2.", "la semana 2"),
        ("Quiz me on what I missed", ""),
        *((translate("Quiz me", each), "") for each in ("de", "es", "fi", "fr", "sv")),
        ("When is the quiz?", None),
        ("Will the exam test me on loops?", None),
        ("Test methods are confusing", None),
    ],
)
def test_asking_for_a_quiz(message, subject):
    assert quiz_subject(message) == subject


@pytest.mark.parametrize(
    ("subject", "parts"),
    [
        ("weeks 1,2 and 12", ["weeks 1", "weeks 2", "weeks 12"]),
        ("weeks 9–11", ["weeks 9", "weeks 10", "weeks 11"]),
        ("Wochen 1 bis 2", ["Wochen 1", "Wochen 2"]),
        ("week 12", ["week 12"]),
        ("section 1.2", ["section 1.2"]),
        ("history 1914-1918", ["history 1914-1918"]),
    ],
)
def test_a_quiz_on_several_parts(subject, parts):
    assert one_by_one(quiz_subject(f"Quiz me on {subject}")) == parts
