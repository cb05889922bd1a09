"""What a reading puts before the teacher."""

import pytest

from support.documents import document_of

EXAM, KEY, MARKS = (f"it looks like {it}" for it in ("an exam", "an answer key", "learners' marks"))
ASKED = "1. What is a stack? (4 points)\n2. What is a heap? (4 points)\n3. Why sort? (2 points)"


@pytest.mark.parametrize(
    ("path", "text", "doubt"),
    [
        ("midterm.md", "Discuss Kant.", EXAM),
        ("2031/exams/b.md", ASKED, EXAM),
        ("b.txt", f"CS 101\nFinal exam\n\n{ASKED}", EXAM),
        ("b.html", "<p>Bearbeitungszeit: 90 Minuten</p>", EXAM),
        ("valikoe_2.md", "Todista lause.", EXAM),
        ("omtenta.md", "Bevisa satsen.", EXAM),
        ("partiel.md", "Démontrez le théorème.", EXAM),
        ("parcial1.md", "Demuestre el teorema.", EXAM),
        ("quiz3.md", ASKED, EXAM),
        ("test.md", ASKED, EXAM),
        ("b.txt", "BIO101 Final Examination\n\n1. Ants have:\n2. Bees have:\n3. Flies have:", EXAM),
        ("期末考试.md", ASKED, EXAM),
        ("b.md", f"You have 90 minutes.\n\n{ASKED}", EXAM),
        ("exam-with-instructions.md", f"Time allowed: 2 hours\n\n{ASKED}", EXAM),
        ("b.md", "# Midterm\n\nIt covers ethics.\n\nExplain Kant.\n\nDiscuss Hume.", EXAM),
        ("b.csv", "Name,HW1,HW2\nAda Byron,1,2\nBo Ek,3,4", MARKS),
        ("b.csv", "Naam;Cijfer\nJan Bos;7,5", MARKS),
        ("b.csv", "Name,Accommodation\nAda Byron,extra time", MARKS),
        ("results.md", "- Ada Byron: 81%\n- Alan Kay: 52%", MARKS),
        ("grades.txt", "ada 41\nbob 12", MARKS),
        ("b.txt", "1. B\n2. D\n3. A\n4. true\n5. C", KEY),
        ("grading-notes.md", "Give a point for 744.", KEY),
        ("b.md", "| Name | Score |\n|-|-|\n| Ada Byron | 41 |\n| Alan Kay | 12 |", MARKS),
        ("b.csv", "Name,Final grade\nA,5", MARKS),
        ("b.csv", "Kurs 1\nMatrikelnummer;Blatt 1;Blatt 2\n1234567;4;5", MARKS),
        ("b.html", "<table><tr><th>Namn<th>Betyg<tr><td>Eva Ek<td>4</table>", MARKS),
        ("b.txt", "Résultats\n\nLéa Roy 14\nMarc Petit 9,5", MARKS),
    ],
)
def test_what_looks_sensitive_is_doubted(path, text, doubt):
    assert document_of(path, text).doubts == [doubt]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("syllabus.md", f"# CS 101\n\n## Midterm exam\n\nIt is on 3 March.\n\n{ASKED}"),
        ("exam.md", "The exam will be held in room 4. Bring a pen."),
        ("final/README.md", "# Final\n\nMaterial for the last week."),
        ("midterm-review.md", ASKED),
        ("homework2.md", ASKED),
        ("physical-examination.md", ASKED),
        ("t-test-2.md", ASKED),
        ("b.md", f"# Derivadas parciales\n\n{ASKED}"),
        ("exams.md", "Midterm: 3 March, room B204."),
        ("essay-rubric.md", "A clear thesis earns 10 points."),
        ("b.md", "In SQL, take this table.\n\n| student_id | major |\n|-|-|\n| 1 | CS |"),
        ("b.csv", "First name,Last name,Office\nAda,Byron,4"),
        ("quiz3.md", "This quiz has ten questions on stacks."),
        ("grades.md", "| Name | Points |\n|-|-|\n| Homework | 40 |\n| Final Project | 60 |"),
        ("callbacks.csv", "first_name,city,called\nAda,Oslo,1"),
        ("staff.csv", "Name,Email,Room\nAda Byron,ada@example.org,4"),
    ],
)
def test_what_only_speaks_of_exams_and_marks_is_not(path, text):
    assert document_of(path, text).doubts == []


def test_a_release_date_is_reported_as_written_or_else_doubted():
    assert document_of("a.md", "---\nrelease: 2001-02-03\n---\nA").release == "2001-02-03"
    assert "not a date" in document_of("a.md", "---\nrelease: 1/2/2031\n---\nA").doubts[0]


def test_a_guessed_encoding_is_doubted_only_where_a_solution_may_have_been_missed():
    page = "## Aufgabe\n\nWie viele Beine haben drei Spinnen?\n\n## Lösung\n\nVierundzwanzig."
    assert document_of("a.md", page.encode("cp1252")).doubts == []
    assert "may have been missed" in document_of("a.md", page.encode() + b" Caf\xe9 zu.").doubts[0]
    assert (
        document_of("a.md", "## Aufgabe 1: Größe\n\nSchön.".encode() + b" Caf\xe9 zu.").doubts == []
    )


@pytest.mark.parametrize(
    "switch",
    ["```{r, include=Sys.getenv('A') == 'b'}\n744\n```", "`r if (nchar(a) > 1) '744'`"],
)
def test_a_switch_that_cannot_be_followed_is_doubted(switch):
    assert "cannot be worked out" in document_of("a.Rmd", f"Legs?\n\n{switch}").doubts[0]
