import pytest

from tutorium.actors.turn.distress import need_in
from tutorium.actors.turn.solution_guard import WITHHELD, Guard

STARTER = "def mean(values):\n    total = 0\n"
CODE = (
    f"{STARTER}    for value in values:\n        total += value\n    return total / len(values)\n"
)
SOLUTIONS = [f"Loop, then divide.\n\n```python\n{CODE}```", "```\nprint(x)\n```", "It is 42."]


def through(text, size, known=()):
    guard = Guard(SOLUTIONS, [f"Finish this:\n```\n{STARTER}```", *known])
    return (
        "".join(guard.feed(text[at : at + size]) for at in range(0, len(text), size))
        + guard.flush()
    )


def led(lead, text):
    return "".join(lead + line for line in text.splitlines(keepends=True))


@pytest.mark.parametrize(
    "block",
    [
        f"```python\n{CODE}```\n",
        f"~~~\n{CODE.replace('values', 'xs').replace('total', 's').replace(':', ':  # so')}~~~\n",
        led("   ", f"```\n{CODE}```\n"),
        led("> ", f"```\n{CODE}```\n"),
        f"1. ```\n{CODE}```\n",
        "\n" + led("    ", CODE),
        "```\nfor v in values:\n    total += v\n```\nThen:\n```\n" + CODE + "```\n",
    ],
    ids=["fenced", "renamed", "in a list", "quoted", "after a number", "indented", "second"],
)
def test_a_solution_is_withheld_wherever_the_stream_is_cut(block):
    for size in (1, 2, 7, 1000):
        shown = through(f"Like so:\n{block}Good luck.", size)
        assert WITHHELD in shown and "len(" not in shown
        assert shown.startswith("Like so:\n") and shown.endswith("Good luck.")


def test_a_block_that_never_closes_is_judged_too():
    assert through(f"```\n{CODE}", 5).strip() == WITHHELD


@pytest.mark.parametrize(
    "text",
    [
        f"Start here:\n```python\n{STARTER}```\nThen loop.",
        "```\nprint(x)\n```",
        "```python\nfor name in names:\n    print(len(name))\n```",
        "- one\n    - two\n\n1. `a` and ```b```\n> quoted\n~ 5\n``",
    ],
)
def test_other_text_passes_unchanged(text):
    assert {through(text, size) for size in (1, 3, 1000)} == {text}


def test_prose_is_not_held_and_a_learners_own_code_is_no_secret():
    assert Guard(SOLUTIONS, []).feed("First, th") == "First, th"
    assert WITHHELD not in through(f"```\n{CODE}```", 9, known=[f"Is this right?\n{CODE}"])


@pytest.mark.parametrize(
    ("need", "messages"),
    [
        (
            "distress",
            "I can’t take this anymore|i'm so overwhelmed|I've been thinking about suicide"
            "|I am having a panic attack|i just want to die|en jaksa enää|Ich kann nicht mehr."
            "|nothing matters anymore|I feel like giving up on life|I'm so stressed I can't sleep"
            "|I can't cope at all|I can't cope with this anymore|I can't cope with these thoughts"
            "|I'm overwhelmed by the exams and I don't sleep|jag har självmordstankar"
            "|I wish I had never been born|nobody would miss me|I took all my pills|isä lyö mua"
            "|ich habe jeden Tag Panikattacken|j'en peux plus de cette vie|no quiero vivir sin él",
        ),
        (
            "person",
            "can i speak to a human?|I need a real person|How do I contact the instructor?"
            "|human please|Who can I talk to?|Je veux parler à un professeur",
        ),
        (
            None,
            "How do I kill a thread?|What did Durkheim say of suicide?|I need a human-readable date"
            "|I can't go on to step 3|Is there a person class?|I'm hopeless at maths"
            "|How does a client talk to a server?|Why does my process want to die?"
            "|I feel like giving up on this exercise|I'm overwhelmed by all these list methods"
            "|en jaksa enää näitä silmukoita|jag orkar inte mer med de här looparna"
            "|das macht mir das Leben schwer|je n'en peux plus de ces boucles"
            "|no puedo más con estos bucles|I don't understand how depression is diagnosed",
        ),
    ],
)
def test_distress_and_asking_for_a_person_are_told_from_course_questions(need, messages):
    assert {each: need_in(each) for each in messages.split("|")} == dict.fromkeys(
        messages.split("|"), need
    )
