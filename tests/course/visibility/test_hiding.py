"""In each sample, SECRET is what learners must not see."""

import json

import pytest

from support.documents import document_of, read_file, text_of
from tutorium.course.settings import CourseSettings
from tutorium.course.visibility.labels import kind_of_path
from tutorium.course.visibility.rules import Rules

MARKDOWN = {
    "pandoc": "::::: solution\nSECRET\n:::::",
    "pandoc nested": "::: task\n::: solution\n::: callout\nSECRET\n:::\nSECRET\n:::\n:::",
    "pandoc attributes": "::: {#one .Solution}\nSECRET\n:::",
    "pandoc in a list": "1. Do it\n\n   ::: solution\n   SECRET\n   :::",
    "instructor": ":::instructor\nSECRET\n:::",
    "speaker": "::: notes\nSECRET\n:::",
    "closing fence in code": "::: solution\n```\n:::\n```\nSECRET\n:::",
    "after an unclosed fence": "```python\nx\n\n::: solution\nSECRET\n:::",
    "docusaurus": ":::tip[Solution]\nSECRET\n:::",
    "quarto": '::: {.callout-tip collapse="true"}\n## Solution\nSECRET\n:::',
    "quarto title": '::: {.callout-tip title="Answer"}\nSECRET\n:::',
    "quarto hidden": "::: {.content-hidden}\nSECRET\n:::",
    "quarto id": "::: {#sol-one}\nSECRET\n:::",
    "myst": "````{solution} one\n```python\nSECRET\n```\n````",
    "myst class": "```{admonition} Look\n:class: dropdown, solution\nSECRET\n```",
    "myst gated": "```{solution-start} one\n```\nSECRET\n```{solution-end}\n```",
    "myst cell": "```{code-cell} python\n:tags: [solution]\nSECRET\n```",
    "knitr": "```{r, solution=TRUE}\nSECRET\n```",
    "mkdocs": '??? success "Solution"\n\n    SECRET\n\n    ```\n    SECRET\n    ```',
    "mkdocs nested": '!!! question\n    Do it\n    ??? note "Show answer"\n        SECRET',
    "kramdown quote": "> ## Task\n> Do it\n> > SECRET\n> {: .solution}\n{: .challenge}",
    "kramdown paragraph": "SECRET\n{: .solution}",
    "callout": "> [!solution]- Look\n> SECRET",
    "details": "<details>\n<summary><b>See the solution</b></summary>\n\nSECRET\n</details>",
    "jsx": "<Solution lang={'py'}>\n<Solution>SECRET</Solution>\nSECRET\n</Solution>",
    "custom tag": "<model-solution>\nSECRET\n</model-solution>",
    "captioned tag": "<text-box variant='hint' name='Mallivastaus'>\nSECRET\n</text-box>",
    "div": '<div class="box solution"><div>SECRET</div>SECRET</div>',
    "hidden attribute": "<p hidden>SECRET</p>",
    "comment": "<!-- SECRET\n```\nSECRET\n```\n-->",
    "mdx comment": "{/* SECRET */}",
    "link comment": "[//]: # (SECRET)",
    "liquid": "{% comment %}\nSECRET\n{% endcomment %}",
    "hugo": '{{% expand "Solution" %}}\nSECRET\n{{% /expand %}}',
    "markers": "<!-- BEGIN SOLUTION -->\nSECRET\n<!-- END SOLUTION -->",
    "markers in code": "```python\n### BEGIN SOLUTION\nSECRET\n### END SOLUTION\n```",
    "span": "It is [SECRET]{.answer}.",
    "heading": "## Solution to exercise 2\nSECRET\n### Why\nSECRET\n```\n# SECRET\n```\n## Next",
    "heading class": "## Squares {.solution}\nSECRET\n## Next",
    "setext": "Instructor notes\n---\nSECRET\n\nNext\n---",
    "german": "## Musterlösung\nSECRET\n## Weiter",
    "german exercises": "## Lösungen der Übungsaufgaben\nSECRET\n## Weiter",
    "french": "## Corrigé de l'exercice 2\nSECRET\n## Suite",
    "french lead-in": "Exercice 1 : ajouter.\n\nRéponse : SECRET\n\nExercice 2 : ôter.",
    "spanish": "## Soluciones a los ejercicios\nSECRET\n## Más",
    "italian": "## Soluzione dell'esercizio 3\nSECRET\n## Poi",
    "portuguese": "## Gabarito\nSECRET\n## Mais",
    "dutch": "## Uitwerking van opgave 1\nSECRET\n## Verder",
    "swedish": "Uppgift 1: addera.\n\nSvar: SECRET\n\nUppgift 2: dra av.",
    "norwegian": "## Løsningsforslag\nSECRET\n## Videre",
    "polish": "<details><summary>Pokaż rozwiązanie</summary>SECRET</details>",
    "czech": "## Řešení úlohy 1\nSECRET\n## Dál",
    "russian": "Задача 1. Сложите.\n\n**Решение.** SECRET\n\nЗадача 2. Вычтите.",
    "greek": "## Λύση\nSECRET\n## Μετά",
    "lead-in": "**Solution:** SECRET\n\nSECRET\n\n## Next",
    "answer after a task": "Exercise 1: add.\n\nAnswer: SECRET\n\nExercise 2: subtract.",
    "answers": "1. Add them.\n\n## Answers\n1. SECRET\n## Next",
    "answer to a question": "A base is ACID. What is I?\n\n## Answer\nSECRET\n## Next",
    "solutions to an order": "Describe a stack.\n\n## Solutions\nSECRET\n## Next",
    "column past a hidden row": "|Q|Answer|\n|-|-|\n|<!--a-->|<!--b-->|\n|Why?|SECRET|",
    "column in a second header": "|Week 1||\n|-|-|\n|Question|Answer|\n|Why?|SECRET|",
    "answer column": "| Question | Answer |\n|-|-|\n| Why? | SECRET |",
    "emoji heading": "## :bulb: Solution\nSECRET\n## Next",
    "numbered heading": "## Solution to Q1\nSECRET\n## Next",
    "explained": "## Answers and explanations\nSECRET\n## Next",
    "instructors only": "## For instructors only\nSECRET\n## Next",
    "emoji lead-in": "Exercise 1: add.\n\n💡 **Solution (a):** SECRET\n\n## Next",
    "dash lead-in": "Exercise 1: add.\n\nAnswer - SECRET\n\n## Next",
    "abbreviated": "Exercise 1: add.\n\nAns: SECRET\n\n## Next",
    "details entity": "<details><summary>Click to expand&nbsp;solution</summary>SECRET</details>",
    "details in Finnish": "<details><summary>Näytä ratkaisu</summary>SECRET</details>",
    "reveal": "---\n\nOne\n\n---\n\nTwo\nNote: SECRET\n\n---",
    "remark": "???\nSECRET\n\n---",
}


@pytest.mark.parametrize("block", MARKDOWN.values(), ids=MARKDOWN)
def test_a_hidden_block_goes_and_its_neighbours_stay(block):
    text = text_of("a.md", f"# Page\n\nBefore\n\n{block}\n\nAfter\n")
    assert "SECRET" not in text
    assert "Before" in text and "After" in text
    assert ":::" not in text


@pytest.mark.parametrize(
    "opening",
    ["::: solution", "<Solution>", "<!--", "```{solution}", "# BEGIN SOLUTION", "{% solution %}"],
)
def test_an_unclosed_block_hides_the_rest(opening):
    assert text_of("a.md", f"Before\n\n{opening}\nSECRET\n\n## More\nSECRET") == "Before"


@pytest.mark.parametrize(
    "text",
    [
        "```markdown\n::: solution\nHow to write one\n:::\n<!-- a comment -->\n```",
        "Comments begin with `<!--`, and `<Solution>` is a tag.",
        "Type <answer> and press Enter to get a List<String>.",
        "# Mixtures\n\n## Solutions\n\nSalt dissolves.\n\n## Buffer solutions\n\nThey resist.",
        "## Name resolution\n\nThe solution is to wait.\n\n## Solutions of linear systems\n\nOne.",
        "Q: Is there an exam fee?\n\nNo.\n\nNote: bring a pen.",
        "With n<m hidden units and k>1, it learns.",
        "One\n\n---\n\nNote: this matters.\n\n---\n\nTwo",
        "# FAQ\n\n## Is it free?\n\n### Answer\n\nYes.",
        "## The problem\n\nSmoke harms others.\n\n## Solutions\n\nTaxes, or permits.",
        "| Problem | Solution |\n|-|-|\n| It hangs | Restart it |",
        "## FAQ\n\n| Question | Answer |\n|-|-|\n| Is it free? | Yes |",
        "# Locks\n\n## Problem\n\nTwo threads wait.\n\n## Solution\n\nOrder the locks.",
        "**Problem:** pip fails.\n\n**Solution:** upgrade it.",
        "# Growth\n\n## Example 1\n\nSolve y' = y.\n\n**Solution.** It is exp.",
        "# FAQ\n\nQuestion: where is the exam?\n\nAnswer: in the hall.",
        "# Syllabus\n\nHomework is weekly.\n\n## Solutions\n\nThey are posted on Mondays.",
        "# Lecture\n\nFind the mean.\n\n**Question:** Why care?\n\n**Answer:** It varies.",
        "# Climate\n\n## Possible solutions\n\nTaxes, or permits.",
        "| Question | Answer |\n|-|-|\n| When is the exam? | In May |\n| Can I eat? | Yes |",
        "To bring:\n\n- [x] a pen",
        "When is it due?\n\nAnswer: on Friday.",
        "A problem remains. Why is it slow? Answer: the disk (note: an old one).",
        "## Exercise\n\n| Question | Answer |\n|-|-|\n\n## Final answer\n\nRound it.",
    ],
)
def test_what_only_resembles_a_hidden_block_stays(text):
    assert text_of("a.md", text) == text


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.html", '<p>Kept</p><section class="solution"><p>SECRET</p></section><!-- SECRET -->'),
        ("a.html", '<p>Kept</p><aside class="notes">SECRET</aside><script>SECRET</script>'),
        ("a.html", '<p>Kept</p><div style="display: none">SECRET</div><nav>SECRET</nav>'),
        ("a.html", "<p>Kept</p><details><summary>Answer</summary>SECRET</details>"),
        ("a.html", "<h1>Kept</h1><h2>Solution</h2><p>SECRET</p>"),
        ("a.html", '<h1>Kept</h1><h2 class="solution">Squares</h2><p>SECRET</p>'),
        ("a.rst", "Kept\n\n.. solution:: one\n\n   SECRET\n\n.. SECRET in a comment\n"),
        ("a.rst", "Kept\n\n.. admonition:: Look\n   :class: solution\n\n   SECRET\n"),
        ("a.rst", "Kept\n\n.. only:: instructor\n\n   SECRET\n"),
        ("a.rst", "Kept\n\n.. rst-class:: solution\n\nSECRET\n"),
        ("a.txt", "Exercise 1. Kept\n\nSolution:\nSECRET\n"),
        ("a.txt", "Kept\n\n::: solution\nSECRET\n:::\n"),
        ("a.py", "Kept = 1\n# BEGIN SOLUTION\nSECRET\n# END SOLUTION\nx = SECRET  # SOLUTION\n"),
        ("a.py", "Kept = 1\n# Solution\nSECRET\n"),
        ("a.java", "int Kept;\n// SOLUTION START\nSECRET\n// SOLUTION END\n"),
        ("a.java", "int Kept;\n/* Solution */\nSECRET\n"),
        ("a.tex", "Kept % SECRET\n\\begin{solution}SECRET\\end{solution}"),
    ],
)
def test_other_formats_hide_too(path, text):
    text = text_of(path, text)
    assert "Kept" in text and "SECRET" not in text


def test_a_lecture_keeps_its_own_answers_but_not_those_to_its_exercises():
    talk = "**The problem:** bias.\n\n**Solution:** add the variable.\n\n## Exercise\n\nTry it."
    assert text_of("lecture3.md", f"{talk}\n\n**Solution:** SECRET") == talk


@pytest.mark.parametrize(
    "item",
    [
        "Legs of {n} ants?\n\nAnswer: SECRET",
        "{n}. Legs of {n} ants?\n   Answer: SECRET",
        "{n}. Count the legs of {n} ants.\n\n   **Solution**\n\n   1. SECRET\n   2. SECRET",
        "- Legs of {n} ants?\n  - Answer: SECRET",
        "**1{letter}.** Exercise on {n} ants.\n\n**Answer** SECRET\n\nSECRET",
        "{letter}) Legs of {n} ants?\nAnswer: SECRET",
        "Exercise {n}: {n} ants.\n\nAns. SECRET",
        "Exercise {n}: {n} ants.\n\n答案：SECRET",
        "Q{n}. An exercise on {n} ants?\nA{n}. SECRET",
        "Legs of {n} ants?\nA. 6\nB. 12\nANSWER: SECRET",
        "Example {n}: one ant.\n\nExercise {n}: {n} ants.\n\nSolution: SECRET",
        "## Problem\n\nWe have {n} ants.\n\n## Solution\n\nSECRET",
        "True or false: {n} ants can fly.\n\n## Answer\n\nSECRET\n\n## Next",
        "# Lecture\n\nWhat do {n} ants eat?\n\n## Answer\n\nSECRET",
        "Exercise {n}: sort {n} ants.\n\nExample: sort(2)\n\nSolution: SECRET",
        "# Ants\n\nReturn {n} ants.\n\n**Example 1:** f(2)\n\n## Solution\n\nSECRET",
        "# Lecture\n\n## Exercise\n\nQuestion: why {n} ants?\n\nAnswer: SECRET",
        "| Q | A |\n|-|-|\n| Legs of {n} ants? | SECRET |",
        "| Question | Legs of {n} ants? |\n|-|-|\n| Answer | SECRET |",
        "| Problem | Solution |\n|-|-|\n| 6 x {n} ants | SECRET |",
        "| Question | Key |\n|-|-|\n| Legs of {n} ants? | SECRET |",
        "| Fråga | Rätt svar |\n|-|-|\n| {n} ants? | SECRET |",
    ],
)
def test_each_answer_goes_and_each_question_stays(item):
    items = (item.format(n=n, letter=letter) for n, letter in enumerate("abc", 1))
    text = text_of("a.md", "\n\n".join(items))
    assert "SECRET" not in text and all(f"{n} ants" in text for n in (1, 2, 3))


@pytest.mark.parametrize(
    ("right", "plain"),
    [("b. 42 (correct)", "b. 42"), ("b. 42 ✓", "b. 42"), ("- [x] 42", "- [ ] 42")],
)
def test_the_right_option_loses_its_sign(right, plain):
    assert text_of("a.md", f"6 times 7?\n\na. 36\n{right}") == f"6 times 7?\n\na. 36\n{plain}"


def test_an_answer_on_the_line_of_its_question_goes_alone():
    quiz = "1. What is 2+2? **Answer:** 4\n2. Expand it (Answer: (x+1)(x-1)) by hand.\n3. Why?"
    assert text_of("quiz.md", quiz) == "1. What is 2+2?\n2. Expand it by hand.\n3. Why?"


@pytest.mark.parametrize(
    "cell",
    [
        {"source": "SECRET", "metadata": {"tags": ["solution"]}},
        {"source": "SECRET", "metadata": {"tags": ["remove-cell"]}},
        {"source": "SECRET", "metadata": {"nbgrader": {"solution": True}}},
        {"source": "SECRET", "metadata": {"slideshow": {"slide_type": "notes"}}},
        {"source": ["#@title Solution\n", "SECRET"]},
        {"source": ["def f():\n", "  ### BEGIN SOLUTION\n", "  SECRET\n", "  ### END SOLUTION"]},
    ],
)
def test_a_notebook_loses_solution_cells_with_their_output(cell):
    cells = [
        {"cell_type": "code", "source": "print(x)", "outputs": [{"text": ["Kept\n"]}]},
        {"cell_type": "code", "outputs": [{"text": "SECRET"}], **cell},
    ]
    text = text_of("a.ipynb", json.dumps({"cells": cells}))
    assert "Kept" in text and "SECRET" not in text


@pytest.mark.parametrize(
    "front",
    [
        "---\nhidden: true\n---",
        "---\nDraft: 'Yes'\n---",
        "---\npublished: false # for now\n---",
        "+++\ndraft = true\n+++",
        "\n---\ntitle: Broken: [yaml\nhidden: true\n---",
        "---\ntitle: Never closed\ndraft: true\n",
        "---\ntitle: Answer key\n---",
        "---\ntitle: CS101 Problem Set 2 Solutions\n---",
        "---\ntitle: Final exam answer key\n---",
        "---\ntitle: Lösungen zu Blatt 3\n---",
    ],
)
def test_a_page_can_say_that_it_is_not_for_learners(front):
    assert document_of("a.md", f"{front}\nBody").labels
    assert text_of("a.md", f"{front}\nBody") == "Body"


def test_each_kind_is_counted_and_can_be_shown():
    page = b"Task\n\n::: solution\nFour\n:::\n\n::: instructor\nGo slowly\n:::"
    assert read_file("a.md", page).removed == {"solutions": 1, "notes": 1}
    assert read_file("a.md", page, show=["solutions"]).text == "Task\n\nFour"


def unread(path, **settings):
    return Rules(CourseSettings(id="c", **settings)).unread(path)


@pytest.mark.parametrize(
    "path",
    [
        "ex3_solutions.pdf",
        "titration-solutions.md",
        "HW2Solution.java",
        "Solutions/a.md",
        "week1/answer-key.docx",
        "hw1_sol.py",
        "quiz2_key.pdf",
        "Blatt3_Lösung.pdf",
        "malliratkaisut/1.py",
        "instructors/a.md",
        "teacher_guide.md",
        "_drafts/a.md",
        "private/a.md",
        "LICENSE.md",
        "_site/index.html",
        "ex3solutions.pdf",
        "tut3_sol.pdf",
        "Lösungsblatt3.pdf",
        "lab1-answered.pdf",
        "作业答案.pdf",
        "hw3-sol (1).pdf",
        "Quiz 2 KEY - Copy.docx",
        "examsolutions.pdf",
        "sol1.pdf",
        "Blatt3_Lsg.pdf",
        "Klausurlösung.pdf",
        "exercises-and-answers.pdf",
        "lab3-teacher.ipynb",
        "TD2_corrige.pdf",
        "td3-correction.pdf",
        "tarea1_respuestas.pdf",
        "esercizi_soluzioni.pdf",
        "uitwerkingen/week1.pdf",
        "losningsforslag.pdf",
        "zadania_rozwiazania.pdf",
        "megoldások.docx",
        "Ответы.docx",
        "lecture5_draft_v2.md",
    ],
)
def test_names_that_hide(path):
    assert kind_of_path(path) or unread(path)


@pytest.mark.parametrize(
    "path",
    [
        "resolution.md",
        "dissolution.md",
        "hidden-markov-models.md",
        "private-methods.md",
        "primary-key.md",
        "week3-primary-key.md",
        "week2-role-of-the-teacher.md",
        "questions-and-answers.md",
        "notes/week1.md",
        "lecture-notes.pdf",
        "security.md",
        "preguntas-y-respuestas.md",
        "respuesta-en-frecuencia.md",
        "svar-models.md",
        "error-correction.md",
        "exam.md",
    ],
)
def test_names_that_do_not(path):
    assert not kind_of_path(path) and not unread(path)


@pytest.mark.parametrize(
    "pattern", ["exams", "exams/", "2031/exams/*", "**/*.PDF", "*.pdf", "./2031", "a [old].pdf"]
)
def test_exclude_patterns(pattern):
    assert unread("2031/exams/a [old].pdf", exclude=(pattern,), include=("*",))
    assert not unread("other/examsheet.md", exclude=(pattern,))


def test_a_run_in_note_ends_at_a_label_with_commas():
    label = "Class Days, Times and Location of the Weekly Meetings: Mondays"
    assert read_file("a.md", f"Instructor notes: SECRET\n\n{label}".encode()).text == label
