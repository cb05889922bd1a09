import io
import zipfile

import pytest

from tutorium.course.document import LeftOut
from tutorium.practice.banks.reading import Package, quizzes_in, read_bank, read_quiz
from tutorium.practice.marking import key_in_words


def keys(bank):
    return [(each.kind, each.text, key_in_words(each)) for each, _ in bank.questions]


def read(name, text):
    return read_bank(name, text.encode())


GIFT = r"""// a comment
::name:: [html]<p>What is <b>x</b> \= 2<sup>3</sup>?</p> {=8#yes ~6#no ####cubed}

Primes? {
  ~%50%2
  ~%50%3#as 3 = 3 × 1
  ~%-100%4
}

Grant is {=buried ~born} in New York.

Pi? {#=3.14:0.01 =%50%3:0}

Between? {#1..5}

Sky? {=blue =%50%grey =%0%*#no}

Päivä? {FALSE#wrong#right}
"""
GIFT_KEYS = [
    ("single_choice", "What is **x** = 2^3?", "8"),
    ("multiple_choice", "Primes?", "2; 3"),
    ("single_choice", "Grant is _____ in New York.", "buried"),
    ("number", "Pi?", "3.14 ± 0.01"),
    ("number", "Between?", "3 ± 2"),
    ("short_text", "Sky?", "blue"),
    ("true_false", "Päivä?", "False"),
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", " \r", "\n\n"])
def test_gift_however_it_is_saved(encoding, line_end):
    bank = read_bank("a.txt", GIFT.replace("\n", line_end).encode(encoding))
    assert (keys(bank), bank.skipped) == (GIFT_KEYS, [])
    assert bank.questions[-1].question.feedback == ("wrong", "right")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Match. {=a -> 1 =b -> 2}", "matching"),
        ("Solve. {=x = 2}", "may be part of an answer"),
        ("Solve. {=4 ~5#no, 2+2=4}", "may be part of an answer"),
        ("A? {T}\nB? {F}", "one { and one }"),
        ("A? {=a ~b", "one { and one }"),
        ("A? {~a ~b}", "no right answer"),
        ("A? {#many}", "not a number"),
        ("A? {#nan}", "needs a number"),
        ("A? {=%0%cats =cat*}", "exception"),
        ('[html]<img src="a.png"> What is it? {=a ~b}', "picture"),
        ("A? {=a ~a}", "the same"),
    ],
)
def test_gift_that_cannot_be_marked_is_listed_and_the_rest_is_read(text, reason):
    bank = read("a.gift", f"{text}\n\nNext? {{T}}")
    assert keys(bank) == [("true_false", "Next?", "True")]
    assert reason in bank.skipped[0].reason


def test_aiken():
    bank = read(
        "a.txt",
        "Which {set}?\nA. one\nB) two\nANSWER: B\nFeedback: see?\nLost\nA. x\nB. y\n\n"
        "Beyond\nA. x\nB. y\nANSWER: C\nTwo\nlines\n\na) x\nb) y\n\nAnswer: a",
    )
    assert keys(bank) == [
        ("single_choice", "Which {set}?", "two"),
        ("single_choice", "Two  \nlines", "x"),
    ]
    assert bank.questions[0].question.explanation == "see?"
    assert [each.place for each in bank.skipped] == ["line 6", "line 10"]


def test_moodle_xml():
    bank = read(
        "a.xml",
        """<quiz><question type="category"><category><text>top/Week 2</text></category></question>
        <question type="truefalse"><questiontext><text>{mlang fi}Ei{mlang}{mlang en}No{mlang}</text>
          </questiontext><answer fraction="100"><text>false</text></answer>
          <answer fraction="0"><text>true</text></answer></question>
        <question type="numerical"><questiontext><text>Far?</text></questiontext>
          <answer fraction="100"><text>2</text><tolerance>0.5</tolerance></answer>
          <units><unit><multiplier>1</multiplier><unit_name>m</unit_name></unit>
          <unit><multiplier>100</multiplier><unit_name>cm</unit_name></unit></units></question>
        <question type="multichoice"><questiontext format="html"><text>a &amp;lt; b?</text>
          </questiontext><single>false</single><answer fraction="50"><text>x</text></answer>
          <answer fraction="-50"><text>y</text></answer>
          <answer fraction="50"><text>z</text></answer>
        </question><question type="multianswer"/></quiz>""",
    )
    assert keys(bank) == [
        ("true_false", "No", "False"),
        ("number", "Far?", "2 ± 0.5 m"),
        ("multiple_choice", "a < b?", "x; z"),
    ]
    assert (bank.questions[1].question.other_units, bank.questions[1].category) == (
        {"cm": 100},
        "Week 2",
    )
    assert "cloze" in bank.skipped[0].reason


def test_a_quiz_of_a_moodle_backup_has_the_newest_versions_of_its_own_questions():
    def version(number, text):
        return f"""<question_versions><version>{number}</version><questions><question>
          <qtype>truefalse</qtype><questiontext>{text}</questiontext><plugin><answers>
          <answer id="7"><answertext>Falsch</answertext><fraction>0.0</fraction></answer>
          <answer id="8"><answertext>Wahr</answertext><fraction>1.0</fraction></answer></answers>
          <truefalse><trueanswer>8</trueanswer></truefalse></plugin></question></questions>
          </question_versions>"""

    files = {
        "b.mbz/questions.xml": f"""<question_categories><question_category>
          <question_bank_entry id="1">{version(10, "New")}{version(9, "Old")}</question_bank_entry>
          <question_bank_entry id="2">{version(1, "Exam")}</question_bank_entry>
          </question_category></question_categories>""",
        "b.mbz/activities/quiz_3/quiz.xml": """<activity><quiz><name>Warm-up</name>
          <question_instance><question_reference><questionbankentryid>1</questionbankentryid>
          </question_reference></question_instance><question_instance/></quiz></activity>""",
    }
    export = Package(files, lambda path: files[path].encode())
    [quiz] = quizzes_in(export)
    bank = read_quiz(export, quiz.path)
    assert (quiz.title, keys(bank)) == ("Warm-up", [("true_false", "New", "True")])
    assert "at random" in bank.skipped[0].reason


def item(kind, response, *conditions):
    scores = "".join(
        f"<respcondition><conditionvar>{tests}</conditionvar><setvar>{score}</setvar></respcondition>"
        for tests, score in conditions
    )
    return f"""<item><itemmetadata><qtimetadatafield><fieldlabel>question_type</fieldlabel>
      <fieldentry>{kind}_question</fieldentry></qtimetadatafield></itemmetadata><presentation>
      <material><mattext>{kind}</mattext></material>{response}</presentation>{scores}</item>"""


def test_qti_in_a_zip():
    labels = (f'<response_label ident="{c}"><mattext>{c}</mattext></response_label>' for c in "xyz")
    choices, blank = f"<response_lid>{''.join(labels)}</response_lid>", "<response_str/>"
    x, y, z = (f"<varequal>{each}</varequal>" for each in "xyz")
    margin = "<or><varequal>5</varequal><and><vargte>4</vargte><varlte>6</varlte></and></or>"
    items = [
        item("multiple_choice", choices, (x, 5), (y, 10)),
        item("multiple_answers", choices, (f"<and>{x}<not>{y}</not>{z}</and>", 100)),
        item("numerical", blank, (margin, 100)),
        item("short_answer", blank, (z + y, 100)),
        item("matching", choices, (x, 100)),
        item("true_false", choices),
    ]
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr(
            "q/q.xml", f'<questestinterop xmlns="q">{"".join(items)}</questestinterop>'
        )
    bank = read_bank("q.zip", data.getvalue())
    assert [key for _, _, key in keys(bank)] == ["y", "x; z", "5 ± 1", "z"]
    assert [each.reason for each in bank.skipped] == [
        "its kind, matching, cannot be marked here",
        "it has no right answer",
    ]


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("a.txt", "Some notes.", "neither GIFT"),
        ("a.xml", "<assessmentItem/>", "QTI 2"),
        ("a.xml", "<quiz/>", "no question"),
        ("a.gift", "{}\n\n" * 2001, "more than 2,000"),
    ],
    ids=range(4),
)
def test_a_file_that_is_no_bank_is_refused(name, text, reason):
    with pytest.raises(LeftOut, match=reason):
        read(name, text)


@pytest.mark.parametrize(
    "answers", ["#1,000", "=C# ~Java", "~%50%x = 1 ~%50%y ~z", "~%50%x=1 ~%50%y ~z"]
)
def test_gift_that_can_be_read_in_two_ways_is_listed(answers):
    bank = read("a.gift", f"Which? {{{answers}}}")
    assert (len(bank.questions), len(bank.skipped)) == (0, 1)


@pytest.mark.parametrize(
    ("written", "text", "key"),
    [
        (r"Is $\nabla f \neq 0$?\nu {T}", "Is $\\nabla f \\neq 0$?  \nu", "True"),
        ("**Is** 2*3*4 `a*b*c`? {=__init__ ~b}", r"**Is** 2\*3\*4 `a*b*c`?", r"\_\_init\_\_"),
        ("<p>2*3*4 <code>a*b*c</code>?</p> {T}", r"2\*3\*4 `a*b*c`?", "True"),
        ("Which? {=a ~b} // it is a", "Which?", "a"),
        ("Which? {~%100%a ~%50%b ~c}", "Which?", "a"),
        ("Which? {~%33,333%a ~%66,667%b ~c}", "Which?", "a; b"),
        ("Which? {~ a = b ~ c}", "Which?", "b"),
        ("Which? {~a=b~c}", "Which?", "b"),
    ],
)
def test_gift_is_read_as_its_author_means_it(written, text, key):
    assert [each[1:] for each in keys(read("a.gift", written))] == [(text, key)]
