"""One reading, from which any choice of what to show is served."""

import random

import msgspec
import pytest

from support.documents import document_of, text_of
from tutorium.course.document import Document, Served, Span
from tutorium.course.indexing.released import from_release
from tutorium.course.visibility.cuts import preview, serve

SHEET = """# Sheet

Exercise 1. Is 7 prime?

::: solution
Yes.

::: instructor
Many say no.
:::
:::

Exercise 2. Is 11 prime?

::: solution
Yes.
:::

<!-- Ask about 91 next year. -->

The marks are on the door.
"""
QUESTIONS = "# Sheet\n\nExercise 1. Is 7 prime?\n\nExercise 2. Is 11 prime?"
DOOR = "The marks are on the door."


def id_of(document, text):
    return next(piece.id for piece in preview(document) if piece.text == text)


def test_one_stored_reading_serves_every_choice():
    document = msgspec.json.decode(msgspec.json.encode(document_of("a.md", SHEET)), type=Document)
    assert serve(document).text == f"{QUESTIONS}\n\n{DOOR}"
    assert serve(document).removed == {"solutions": 2, "hidden": 1}
    shown = serve(document, ["solutions"])
    assert shown.text.count("Yes.") == 2 and "Many" not in shown.text
    assert [(cut.kind, cut.text) for cut in shown.cuts] == [
        ("notes", "Many say no."),
        ("hidden", "Ask about 91 next year."),
    ]
    assert "Many" not in serve(document, ["notes"]).text


def test_a_choice_follows_its_part_through_edits_elsewhere():
    before = document_of("a.md", SHEET)
    second = serve(before).cuts[1].id
    after = document_of("b.md", SHEET.replace("# Sheet", "# Primes\n\nNew words."))
    served = serve(after, put_back=[second], take_out=[id_of(before, DOOR)])
    assert served.text.endswith("Is 7 prime?\n\nExercise 2. Is 11 prime?\n\nYes.")
    assert (served.cuts[-1].kind, served.cuts[-1].text, served.lost) == ("teacher", DOOR, [])
    assert served.text[served.spans[-1].start : served.spans[-1].end].endswith("Yes.")


def test_an_edit_to_what_was_taken_out_is_reported():
    taken = [id_of(document_of("a.md", SHEET), DOOR)]
    assert serve(document_of("a.md", SHEET.replace("door", "wall")), take_out=taken).lost == taken


def test_a_part_knows_its_place_and_whether_it_was_guessed():
    captions = "00:01.000 --> 00:02.000\nHello.\n\n05:00.000 --> 05:02.000\nGoodbye."
    assert [part.location for part in document_of("a.vtt", captions).parts] == ["0:01", "5:00"]
    cuts = serve(document_of("a.md", "Add.\n\n::: answer\n4\n:::\n\n## Solution\n\n4")).cuts
    assert [cut.guessed for cut in cuts] == [False, True]


def test_any_choice_serves_exactly_the_words_that_it_should():
    forms = {
        None: ["{}", "- {}", "```\n{}\n```", "| a |\n|-|\n| {} |"],
        "solutions": ["::: solution\n{}\n:::", "So [{}]{{.answer}}.", "```{{r solution}}\n{}\n```"],
        "notes": ["> [!instructor]\n> {}", "<aside class='notes'>{}</aside>"],
        "hidden": ["<!-- {} -->", "<p hidden>{}</p>"],
    }
    for seed in range(40):
        chance = random.Random(seed)
        kinds = {f"w{number}x": chance.choice(list(forms)) for number in range(12)}
        blocks = [chance.choice(forms[kind]).format(word) for word, kind in kinds.items()]
        document = document_of("a.md", "\n\n".join(blocks))
        show = chance.sample(["solutions", "notes"], chance.randint(0, 2))
        served = serve(document, show)
        passages = " ".join(served.text[span.start : span.end] for span in served.spans)
        cut = " ".join(each.text for each in served.cuts)
        for word, kind in kinds.items():
            is_shown = kind is None or kind in show
            found = word in served.text, word in passages, word not in cut
            assert found == (is_shown,) * 3, (seed, word)


@pytest.mark.parametrize(
    ("path", "page", "hidden", "shown"),
    [
        ("a.md", "They have [744]{.answer} legs.", "They have ___ legs.", "They have 744 legs."),
        ("a.r", "n <- 93 * 8 # SOLUTION", "```r\nn <- ...\n```", "```r\nn <- 93 * 8\n```"),
        (
            "quiz.csv",
            "Question,Answer,Points\nLegs?,744,2",
            "| Question | Points |\n| --- | --- |\n| Legs? | 2 |",
            "| Question | Answer | Points |\n| --- | --- | --- |\n| Legs? | 744 | 2 |",
        ),
        ("a.html", "<ul><li>Legs?<li class=answer>744</ul>", "- Legs?", "- Legs?\n- 744"),
        (
            "a.html",
            "<p>Legs?</p><p class=answer>744<sup><a href=#n>1</a></sup></p><ol><li id=n>8 each",
            "Legs?",
            "Legs?\n\n744[1]\n\n[1] 8 each",
        ),
        (
            "a.tex",
            r"\newcommand{\qa}[2]{#1\begin{solution}#2\end{solution}}\qa{Legs?}{744}",
            "Legs?",
            "Legs? 744",
        ),
        (
            "a.tex",
            r"\newcommand{\solnMult}[1]{\item[]\only<1>{\item #1}\soln{\only<2->{\item #1}}}"
            r"\begin{document}\begin{enumerate}\item 36 \solnMult{42} \item 48\end{enumerate}",
            "1. 36\n2. 42\n3. 48",
            None,
        ),
    ],
)
def test_hiding_an_answer_leaves_its_question_whole(path, page, hidden, shown):
    assert text_of(path, page) == hidden
    assert shown in (None, text_of(path, page, show=["solutions"]))


def test_a_hosts_page_from_a_release_still_has_every_version():
    texts = {
        "": "Add.\n\n1. Two and two?\n\nEnd.",
        "notes": "Go slowly.\n\nAdd.\n\n1. Two and two?\n\nEnd.",
        "solutions": "Add.\n\n1. Two and two? Answer: 4\n\nEnd.\n\n## Solution\n\nAll.",
    }
    texts["notes,solutions"] = f"Go slowly.\n\n{texts['solutions']}"
    old = {show: Served(text=text, title="T", spans=[Span(0, 4)]) for show, text in texts.items()}
    document = from_release("p", old.pop(""), None, old)
    assert {show: serve(document, show.split(",")).text for show in texts} == texts
    assert serve(document).spans == [Span(0, 4)]
    assert "End." not in serve(document, take_out=[id_of(document, "End.")]).text


def test_a_hosts_solution_sheet_from_a_release_stays_one():
    sheet = Served(text="It is 4.", title="Solutions 1", spans=[Span(0, 8)])
    document = from_release("p", None, None, {"solutions": sheet, "notes,solutions": sheet})
    assert (list(document.labels), serve(document).text) == (["solutions"], "It is 4.")
