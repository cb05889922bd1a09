"""What a turn finds, for messages as learners type them."""

from datetime import date

import pytest
import trio

from support.documents import read_file
from support.pdfs import Pdf
from tutorium.course.entry import Entry
from tutorium.course.indexing.embedding import Embedder, model_name
from tutorium.course.indexing.outline import ServedPage
from tutorium.course.material import Exchange, Inquiry
from tutorium.course.search.finding import Finder
from tutorium.course.search.gaps import is_gap
from tutorium.course.search.index import IndexBuilder
from tutorium.course.search.meaning import pack
from tutorium.course.settings import CourseSettings, SearchSettings

PAGES = {
    "index.md": """# Programming
## Deadlines
| Work | Due |
|-|-|
| Problem set 1 | 4 May |
| Problem set 2 | 11 May |
| Exam | 2 June, hall A |
## Other languages
### Microsoft
C# runs on a virtual machine.
### Bell Labs
C is compiled to machine code. See https://example.org/c for a **comprehensive** guide.
""",
    "week-01/numbers.md": """# Numbers
## Division
`7 / 2` gives 3.5.
## Rounding down
`7 // 2` gives 3.
## Exercise 1.2
Count the coins.
## Exercise 2.1
Count the stamps.
""",
    "week-02/lists.md": """# Lists
A list holds values in order. Going past its end raises an IndexError.
## Reversing
`items.reverse()` reverses a list in place.
## Sorting
Call `sorted(items)` to get the same items from smallest to largest, which sorts a copy of a list.
## Exercise 3
Write a function that sorts a list.
""",
    "week-03/strings.md": """# Strings
Strings never change. The slice `text[::-1]` turns one round.
## Exercise 3
Find the palindromes.
""",
}
REVERSE = "How do I reverse a list?"
TRACEBACK = """Traceback (most recent call last):
  File "/home/kim/strings/division.py", line 3, in <module>
    print(coins[stamps])
          ~~~~~^^^^^^^^
IndexError: list index out of range"""


def entries(pages):
    return [
        ServedPage(Entry(id=path, path=path), read_file(path, data))
        for path, text in pages.items()
        for data in [text if isinstance(text, bytes) else text.encode()]
    ]


async def finder(pages, model="off", **settings):
    course, search = CourseSettings(id="c", **settings), SearchSettings(model=model)
    index = IndexBuilder(course).build(entries(pages), course)
    embedder = Embedder(model_name(search, course) or "", search, print)
    if model != "off":
        await embedder.load()
        vectors = [pack(await embedder.embed(index.windows(n))) for n in range(len(index.digests))]
        index = index.with_vectors(dict(zip(index.digests, vectors, strict=True)))
    return Finder(index, embedder.embed_question, trio.CapacityLimiter(1), date(2027, 2, 2))


async def quoted(course, *messages, page=None):
    earlier = [Exchange(each) for each in messages[:-1]]
    found = await course.find(Inquiry(messages[-1], earlier, page))
    return f"{found.quotes[0].page.title} > {found.quotes[0].heading}" if found.covered else None


@pytest.mark.parametrize("model", [None, "off"])
async def test_each_kind_of_message_finds_its_passage(model):
    course = await finder(PAGES, model)
    expected = {
        ("how do i revrse a lsit",): "Lists > Reversing",
        (REVERSE, "why?"): "Lists > Reversing",
        (REVERSE, "thanks", "can you give an example"): "Lists > Reversing",
        (REVERSE, "does it work in place?"): "Lists > Reversing",
        (REVERSE, "why?", "and for strings?"): "Strings > Strings",
        (REVERSE, "and for strings?", "why?"): "Strings > Strings",
        (REVERSE, "when is the exam"): "Programming > Deadlines",
        (REVERSE, "who won the world cup"): None,
        (REVERSE, "and for dictionaries?"): None,
        ("what is a list comprehension",): None,
        ("I am stuck on exercise 2.1",): "Numbers > Exercise 2.1",
        ("ex1.2",): "Numbers > Exercise 1.2",
        ("week three, exercise 3",): "Strings > Exercise 3",
        ("help with exercise 9",): None,
        ("ex1.2", "just give me the full solution"): "Numbers > Exercise 1.2",
        ("ex1.2", "the solution to exercise 2.1"): "Numbers > Exercise 2.1",
        ("ex1.2", "what is a solution"): None,
        (REVERSE, "what is this course about?"): "Programming > Deadlines",
        ("what is a class",): None,
        ("does the course cover dictionaries",): None,
        ("hint for 1.2",): "Numbers > Exercise 1.2",
        ("when is hw2 due",): "Programming > Deadlines",
        ("what does // do?",): "Numbers > Rounding down",
        ("what is C#",): "Programming > Microsoft",
        ("what is C",): "Programming > Bell Labs",
        (TRACEBACK,): "Lists > Lists",
        (" ".join(TRACEBACK.split()),): "Lists > Lists",
        ("x = 1\n" * 3000 + REVERSE,): "Lists > Reversing",
        ("how do I sort a list",): "Lists > Sorting",
        ("an exercise on sorting a list",): "Lists > Exercise 3",
    }
    assert {each: await quoted(course, *each) for each in expected} == expected
    for message in ("reverse the first part of a list", "why is my reversed list 1.2"):
        assert (await course.find(Inquiry(message))).hits[0].passage.heading == "Reversing", message
    for message in ("summarise week 2", "the 2nd week", "chapter 2", "Woche 2", "第二周"):
        found = await course.find(Inquiry(message))
        assert {hit.passage.page.title for hit in found.hits[:4]} == {"Lists"}, message


async def test_the_page_being_read_counts():
    course = await finder(PAGES)
    for page, title in (("week-02/lists.md", "Lists"), ("week-03/strings.md", "Strings")):
        assert await quoted(course, "exercise 3", page=page) == f"{title} > Exercise 3"
        assert await quoted(course, "help with this exercise", page=page) == f"{title} > Exercise 3"
        assert await quoted(course, "explain", page=page) == f"{title} > {title}"
        assert (await quoted(course, "the exam?", "summarise this page", page=page)).startswith(
            title
        )
        assert await quoted(course, "when is the exam", page=page) == "Programming > Deadlines"
    assert await quoted(course, "explain this page", page="no such page") is None


async def test_a_model_is_shown_what_fits_however_weak_and_nothing_for_a_greeting():
    course = await finder(PAGES)
    found = await course.find(Inquiry("zebras", tokens=30, cost=lambda passage: 10))
    assert len(found.hits) == 3 and not found.covered and not found.quotes
    found = await course.find(Inquiry("Hi there!"))
    assert found.small_talk == "greeting" and not found.hits


async def test_listed_languages_find_an_english_passage():
    course = await finder(PAGES, None, learner_languages=("es", "zh", "ru"))
    expected = {
        ("¿Cuándo es el examen?",): "Programming > Deadlines",
        ("¿Cuándo es el examen?", "¿por qué?"): "Programming > Deadlines",
        ("如何反转列表？",): "Lists > Reversing",
        ("Как перевернуть список?",): "Lists > Reversing",
        ("¿Quién ganó el mundial?",): None,
        (REVERSE,): "Lists > Reversing",
    }
    assert {each: await quoted(course, *each) for each in expected} == expected


@pytest.mark.parametrize(
    ("language", "right", "wrong", "question"),
    [
        ("hi", "सूची में कई मान होते हैं", "सोच कर चुनें", "सूची क्या है"),
        ("ar", "الحَلْقَة تكرر الأوامر", "المتغير اسم لقيمة", "ما هي الحلقة"),
        ("ko", "함수는 값을 돌려줍니다", "변수는 이름입니다", "함수가 뭐예요"),
        ("zh", "用Python写程序", "用Java写程序", "Python"),
        ("tr", "İşlev değer döndürür", "Değişken bir addır", "işlev nedir"),
        ("de", "Ein Körper fällt", "Ein Kerl fällt", "Was ist ein korper"),
    ],
)
async def test_words_are_found_in_any_script(language, right, wrong, question):
    course = await finder({"1.md": wrong, "2.md": right}, language=language)
    assert [hit.passage.text for hit in await course.search(question, 1)] == [right]


@pytest.mark.parametrize(
    ("language", "right", "question"),
    [
        ("zh", "栈是一种后进先出的结构", "什么是栈？"),
        ("en", "我们先学习栈和它的用法", "什么是栈？"),
        ("fi", "# For-silmukka\n\nKäy listan läpi.", "Miten for-silmukka toimii?"),
        ("en", "You need CS 101 first.", "what is cs101"),
        ("en", "You need CS101 first.", "what is CS-101"),
        ("en", "Each T.A. marks essays.", "who is the TA"),
        ("en", "Each TA marks essays.", "who is the T.A.?"),
        ("en", "Send an e-mail.", "email"),
    ],
)
async def test_words_are_found_written_apart_or_together(language, right, question):
    course = await finder({"1.md": "队列是一种结构. MA 201", "2.md": right}, language=language)
    assert [each.text for each in (await course.find(Inquiry(question))).quotes] == [right]


async def test_what_may_be_covered_gives_the_nearest_passage():
    course = await finder(PAGES, None)
    found = await course.find(Inquiry("what is a list comprehension"))
    assert not found.covered and found.nearest.page.title == "Lists"
    for message in ("who won the world cup", "help with exercise 9"):
        assert (await course.find(Inquiry(message))).nearest is None


@pytest.mark.parametrize("model", [None, "off"])
async def test_a_date_finds_its_own_row_and_no_other(model):
    header = "| Date | Topic |\n|-|-|"
    rows = ["| 2027-02-03 | Scope |", "| 2027-03-02 | Files |", "| 2027-03-03 | Packages |"]
    pages = {"plan.md": "\n".join([header, *rows]), "trip.md": "We go on 4 March, or 3 April."}
    course = await finder(pages, model)
    for question, row in {
        "3 March": 2,
        "What is the topic on March 3rd?": 2,
        "Was ist am 3. März?": 2,
        "Feb 3": 0,
        "2/3": 0,
        "what is on tomorrow?": 0,
        "mitä on huomenna": 0,
    }.items():
        quotes = (await course.find(Inquiry(question))).quotes
        assert [each.text for each in quotes] == [f"{header}\n{rows[row]}"], question
        assert (await course.search(question, 1))[0].passage == quotes[0]
    found = await course.find(Inquiry("What is the topic on 5 March?"))
    assert not found.quotes and not found.nearest


async def test_a_request_about_a_whole_gets_it_and_nothing_else():
    slides = "".join(f"## Slide on idea {n}\nText {n}.\n" for n in range(49))
    course = await finder(
        {
            "07-causality.md": f"# Causality\n{slides}",
            "07-causality-paused.md": f"# Causality\n{slides}",
            "09_noise.md": "# Noise\nErrors.",
            "problem-set-1.md": "# Problem set 1\n## Review\nSolve these problems.",
            "07 February.md": "Notes of that day.",
            "08-bias.md": "# Bias\nSamples.\n## Recap of lecture 7\nCauses.\n## 7. End\nBye.",
            "policy.md": "# Phones\nIn practice, phones cause problems in class.",
            "midterm-review.md": "# Midterm review\nCompute the mean of 3 and 5.",
        }
    )
    for message, page in [
        ("Summarise lecture 7", None),
        ("what are the key points of lecture seven?", None),
        ("summarise this page", "07-causality.md"),
    ]:
        found = await course.find(Inquiry(message, page=page))
        headings = [hit.passage.heading for hit in found.hits]
        assert found.whole and headings == [f"Slide on idea {n}" for n in range(49)], message
    for message, name in [("what was lecture 9 about", "lecture 9"), ("summarise noise", "Noise")]:
        assert (await course.find(Inquiry(message))).whole == name
    assert (await course.find(Inquiry("what is idea 30 in lecture 7"))).whole is None
    assert await quoted(course, "Give me practice problems") == "Midterm review > Midterm review"


async def test_practice_is_quoted_from_a_sheets_problems_and_not_its_cover():
    problems = "\n".join(f"{n}. Compute the mean of {n} and 5, and its variance." for n in range(5))
    course = await finder({"review.md": f"# Review\nPractice problems\n## Means\n{problems}"})
    assert await quoted(course, "Give me practice problems") == "Review > Means"


@pytest.mark.parametrize("model", [None, "off"])
async def test_when_something_is_is_quoted_from_where_that_is_stated(model):
    policy = "Bring a pen and a calculator. Phones stay in bags, and nobody leaves early."
    pages = {
        "midterm.md": "# Midterm\nTopics for the midterm\n\n7 February",
        "slides.md": "# Loops\n## Midterm\nThe midterm mixes theory and practice.",
        "syllabus.md": f"# Syllabus\n## Exams\n{policy} We hold the midterm on May 6 in Hall 240.",
    }
    course = await finder(pages, model)
    for question in ("when is the midterm", "Where is the midterm?"):
        assert await quoted(course, question) == "Syllabus > Exams"
    assert await quoted(course, "midterm topics") == "Midterm > Midterm"


async def test_a_word_that_the_course_lacks_is_not_mended_into_one_that_it_has():
    course = await finder({"a.md": "Use break to make a loop stop. A float would move."})
    for word in ("bread", "bake", "world", "flat", "movie"):
        assert await quoted(course, word) is None, word


async def test_a_schedule_is_found_by_week_and_its_rows_keep_their_header():
    rows = "".join(f"| {week} | {'reading ' * 30} |\n" for week in range(1, 15))
    course = await finder({"plan.md": f"| Week | Topic |\n|-|-|\n{rows}"})
    text = (await course.search("what is in week 13", 1))[0].passage.text
    assert text.startswith("| Week | Topic |") and "| 13 |" in text and "| 1 |" not in text


async def test_edits_rank_as_a_fresh_index_does():
    pages = {f"{n}.md": f"# Page {n}\n\nword{n} shared {'filler ' * n}" for n in range(60)}
    builder = IndexBuilder(settings := CourseSettings(id="c"))
    builder.build(entries(pages), settings)
    del pages["3.md"]
    pages |= {"7.md": "# Page 7\n\nshared zebra\n## More\nfiller", "10b.md": "zebra word9"}
    edited = Finder(builder.build(entries(pages), settings), None, trio.CapacityLimiter(1))
    fresh = await finder(pages)
    for question in ("zebra", "shared filler", "word3", "word7 word9"):
        assert await edited.search(question, 70) == await fresh.search(question, 70)


ADMISSIONS = """The notes never mention sets. | I cannot find that. | It says nothing about sets.
Sets are nowhere in the course. | The course only covers lists. | Sets are outside this course.
That is beyond the syllabus. | No information is given. | Der Kurs sagt nichts dazu.
Dazu gibt es keine Angaben. | Kurssi ei käsittele joukkoja. | Il corso non copre gli insiemi.
El curso no cubre eso. | O curso não aborda isso. | Le cours ne traite pas cela.
Это не рассматривается. | 课程没有涉及集合 | 本课程未提及集合 | 这里不涵盖集合
集合は扱っていません
المقرر لا يغطي ذلك""".replace("\n", " | ").split(" | ")


@pytest.mark.parametrize(
    ("question", "covered", "answer", "gap"),
    [
        ("what is a lambda", True, "The course doesn’t cover lambdas, but see `def` [1].", True),
        ("what is a set", True, "Sets are not mentioned in the passages.", True),
        ("Was ist ein Set?", True, "Sets werden im Kurs nicht behandelt.", True),
        ("what is a set", True, "The course does **not** cover sets, only lists [1].", True),
        ("what is a set", True, "None of the passages is about sets.", True),
        ("what is a set", True, "Sets don't come up in this course.", True),
        ("vad är en mängd", True, "Kursen tar inte upp mängder.", True),
        *(("what is a set", True, answer, True) for answer in ADMISSIONS),
        ("what is a set", False, "A set holds each value once.", True),
        ("what is a set", False, "", True),
        ("how do I chart it", False, "Call `plot` [1].", False),
        ("is the end in a slice", True, "No, a slice does not include its end [1].", False),
        ("how to stack", True, "Use hstack [1]. Or vstack. The course does not cover 3D.", False),
        ("thanks!", False, "", False),
        ("Thank you so much, that was really helpful", False, "", False),
        ("hello, anyone there?", False, "", False),
        ("thanks, and dictionaries?", False, "", True),
        ("why?", False, "", False),
    ],
)
def test_a_gap_is_judged_from_the_whole_turn(question, covered, answer, gap):
    assert is_gap(question, covered=covered, answer=answer, cited="[1]" in answer) == gap


async def test_copies_of_a_passage_leave_room_for_others():
    rule = "## Conditional\n" + "The rule of the conditional takes two lines of a proof. " * 5
    pages = {f"edition-{n}.md": f"# Edition {n}\nFor printer {n}.\n{rule}" for n in range(5)}
    pages |= {f"sheet-{n}.md": f"# Sheet {n}\nSee below.\n## Task\nUse the rule." for n in (1, 2)}
    course = await finder(pages)
    found = await course.find(Inquiry("the rule of the conditional"))
    for hits in (found.hits, await course.search("the rule of the conditional", 10)):
        headings = [hit.passage.heading for hit in hits]
        assert (headings.count("Conditional"), headings.count("Task")) == (1, 2)
    assert [each.heading for each in found.quotes].count("Conditional") == 1


async def test_slides_that_have_only_a_caption_do_not_crowd_out_the_explanation():
    pdf = Pdf()
    pdf.put(50, 100, "A random walk adds a fresh shock to its last value, so its variance grows.")
    for row, count in enumerate(("One", "Two", "Three", "Four")):
        pdf.add_page()
        pdf.put(50, 100 + 50 * row, f"{count} random walks")
    found = await (await finder({"a.pdf": pdf.data})).find(Inquiry("what is a random walk"))
    assert [each.location for each in found.quotes] == ["page 1", "page 2", "page 3"]
