"""How answers look: Markdown, maths, citations and cards."""

import json
import re

import pytest
from playwright.sync_api import expect

from support.fake_model import Call, Gate, Reasoning, Reply, Text
from tutorium.chatbots.citations import MARKER

SEARCH = Reply(*(Call("course_material_search", {"query": q}) for q in ("for loop", "variable")))


def test_an_answer_streams_in_and_is_there_after_a_reload(tutor, fake):
    thinking, writing = Gate(), Gate()
    fake.script(Reply(Reasoning(), thinking, Text("Use a **for", "** loop", writing, " here.")))
    tutor.send("How do I repeat <b>things</b>?")
    expect(tutor.answer).to_contain_text("Thinking…")
    thinking.open()
    expect(tutor.prose).to_have_text("Use a for loop")
    expect(tutor.prose.locator("strong")).to_have_text("for")
    writing.open()
    tutor.finished()
    expect(tutor.button("How do I repeat <b>things</b>?")).to_be_visible()

    tutor.page.reload()
    expect(tutor.questions).to_have_text(["How do I repeat <b>things</b>?"])
    expect(tutor.prose).to_have_text("Use a for loop here.")


def test_code_is_highlighted_and_copied_and_maths_is_typeset(tutor, fake):
    code = 'for x in xs:\n    print("<b>", x[1])'
    fake.script(
        f"```python\n{code}\n```\n\n"
        r"So $a_1 * b_1$ and \(\vec{v}\) cost $5 or $6 in $HOME/$USER, as a\[0\] says."
        "\n$$\n\\frac{1}{2}\n- x\n$$\n\n"
        r"\[ \sqrt{x^2} \] and $\notacommand$, $\ce{H2O}$"
        "\n\n\\begin{align}\nx &= 1\n\\end{align}"
    )
    tutor.ask("Show me")
    expect(tutor.prose.locator(".hljs-keyword").first).to_have_text("for")
    expect(tutor.prose.locator("annotation")).to_have_text(
        [
            "a_1 * b_1",
            r"\vec{v}",
            r"\frac{1}{2} - x",
            r"\sqrt{x^2}",
            r"\ce{H2O}",
            re.compile("align"),
        ]
    )
    expect(tutor.prose).to_contain_text("cost $5 or $6 in $HOME/$USER, as a[0] says.")
    expect(tutor.prose).to_contain_text(r"\notacommand")

    tutor.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    tutor.button("Copy code").click()
    expect(tutor.page.locator("#announcer p", has_text="Copied")).to_have_count(1)
    assert tutor.page.evaluate("navigator.clipboard.readText()") == code
    # As on plain HTTP:
    tutor.page.evaluate("navigator.clipboard.writeText = undefined")
    tutor.button("Copy answer").click()
    assert tutor.page.evaluate("navigator.clipboard.readText()").startswith("```python")


def test_hostile_text_stays_text_and_loads_nothing(tutor, fake, course_site):
    away = course_site.url
    requests = []
    tutor.page.on("request", lambda request: requests.append(request.url))
    hostile = [
        "<script>window.broken = 1</script>",
        f'<img src="{away}/a.png" onerror="window.broken = 1">',
        f'<iframe src="{away}"></iframe><style>body {{ display: none }}</style>',
        f"![secret]({away}/b.png) [![nested]({away}/c.png)](data:text/html,x)",
        "[click](javascript:window.broken=1) <javascript:window.broken=1> [here](/api/chatbots)",
        '```html" onmouseover="window.broken=1\n</code><img src=x onerror="window.broken=1">\n```',
        rf"$\href{{javascript:1}}{{x}}$ $\includegraphics{{{away}/d.png}}$ $\def\a{{\a\a}}\a$",
        ">" * 500 + " deep",
        "*" * 4000 + "deep" + "*" * 4000,
        "The end.",
    ]
    fake.script(Reply(Text("\n\n".join(hostile))))
    tutor.ask("Anything")
    expect(tutor.prose.locator(".katex")).to_have_count(2)
    for text in (hostile[0], hostile[1], "The end."):
        expect(tutor.prose).to_contain_text(text)
    assert tutor.prose.locator("script, img, iframe, style, [onerror], [onmouseover]").count() == 0
    links = tutor.prose.locator("[href]").evaluate_all("links => links.map(a => a.href)")
    assert links and all(link.startswith(away) for link in links)
    assert tutor.page.evaluate("window.broken") is None
    assert [url for url in requests if url.startswith(away)] == []


def test_markers_link_once_whole_and_are_numbered_by_first_use(tutor, fake):
    split, whole = Gate(), Gate()
    rest = " Made up【0:99†source】. Then【0:1†source】, again【0:2†source】. Use index [2]."
    code = "\n\n```\nx = [1] # 【0:1†source】\n```"
    fake.script(SEARCH, Reply(Text("Loops repeat【0:", split, "2†source】.", whole, rest, code)))
    tutor.send("Loops?")
    expect(tutor.answer).to_contain_text("Searched the course for “for loop”")
    expect(tutor.prose).to_have_text("Loops repeat")
    split.open()
    expect(tutor.prose.locator(".cite")).to_have_text(["1"])
    whole.open()
    tutor.finished()

    expect(tutor.prose.locator("p").first).to_have_text(
        "Loops repeat1. Made up. Then2, again1. Use index [2]."
    )
    assert tutor.prose.locator("pre").inner_text() == "x = [1] # "
    first, second = headings_found(fake)[:2]
    expect(tutor.answer.locator(".sources small")).to_have_text([second, first])


def test_markers_in_code_and_maths_cite_after_them(tutor, fake):
    one, two = "【0:1†source】", "【0:2†source】"
    fake.script(
        SEARCH, f"`xs{one}` and $x^2{two}$ too【1, 2】\n\n```\ny = xs{one}\n```{two}\n\nEnd."
    )
    tutor.ask("Loops?")
    expect(tutor.prose.locator(".cite")).to_have_text(["1", "2", "1", "2", "1", "2"])
    expect(tutor.prose.locator("code, annotation")).to_have_text(["xs", "x^2", "y = xs"])
    expect(tutor.prose).not_to_contain_text("【")
    tutor.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    tutor.button("Copy answer").click()
    expect(tutor.page.locator("#announcer")).to_contain_text("Copied")
    copied = tutor.page.evaluate("navigator.clipboard.readText()")
    assert copied.startswith("`xs`[1] and $x^2$[2] too[1][2]\n\n```\ny = xs\n```\n[1][2]")

    # As earlier releases stored them.
    stored = tutor.page.evaluate(
        """async (text) => {
          const { MarkdownView } = await import("./static/markdown.js");
          const view = new MarkdownView();
          view.update(text, new Map([[1, {}], [2, {}]]));
          const parts = [...view.element.querySelectorAll("code, .cite, p:last-child")];
          return parts.map((part) => part.dataset.cite ?? part.textContent);
        }""",
        f"`xs{one}`\n\n```\ny = xs{one}\n```{two}\n\nEnd.",
    )
    assert stored == ["xs", "1", "y = xs", "1", "2", "End."]


def test_the_page_and_the_server_take_the_same_text_for_a_marker(tutor):
    numbers = ["", "1", "0:1", "1234:1234", "12345", "12345:1", "0:1:2", ":1", "a", "\uff11"]
    labels = ["", "source", "a【b", "a【2†b", "a\nb", "a†b", "😀" * 80, "x" * 81]
    texts = [f"A【{number}†{label}】." for number in numbers for label in labels]
    script = """async (texts) => {
      const { plainCopy } = await import("./static/citations.js");
      return texts.map((text) => plainCopy(text, new Map(), []));
    }"""
    assert tutor.page.evaluate(script, texts) == [MARKER.sub("", text) for text in texts]


def test_an_answer_that_cites_nothing_shows_what_the_tutor_was_given(tutor, fake):
    fake.script(SEARCH, "Use index [1].")
    tutor.ask("Loops?")
    expect(tutor.answer.locator(".cite, [aria-label=Sources]")).to_have_count(0)
    tutor.answer.get_by_text("What the tutor was given").click()
    tutor.answer.locator(".given button").first.click()
    expect(tutor.page.get_by_label("Cited passage")).to_be_visible()


def test_sources_that_would_look_alike_show_their_first_words(visit, fake, site):
    filler = " It goes round." * 60
    (site.changing_course / "spokes.md").write_text(
        f"# Spokes\n\nA **spoke** pulls the [rim](rim.md) towards the `hub`.{filler}\n\n"
        f"Tighten each spoke by a quarter turn only.{filler}\n"
    )
    search = Reply(Call("course_material_search", {"query": "spoke"}))
    tutor = visit("changing")

    def both_found():
        fake.script(search, "One【0:1†source】, two【0:2†source】.")
        tutor.button("New conversation").click()
        expect(tutor.questions).to_have_count(0)
        tutor.ask("Spokes?")
        return tutor.answer.locator(".sources b").all_inner_texts() == ["Spokes", "Spokes"]

    tutor.until(both_found)
    assert sorted(tutor.answer.locator(".sources small").all_inner_texts()) == [
        "“A spoke pulls the rim towards the hub…”",
        "“Tighten each spoke by a quarter turn only…”",
    ]


def headings_found(fake):
    output = "".join(item.get("output", "") for item in fake.requests[-1]["input"])
    return re.findall(r"†source】 (?:.* › )?(.*)", output)


def test_a_citation_opens_its_passage_even_after_the_page_changes_or_goes(visit, fake, site):
    lesson = site.changing_course / "gears.md"
    fake.script(
        Reply(Call("course_material_search", {"query": "derailleur"})),
        "A derailleur shifts the chain【0:1†source】.",
    )
    tutor = visit("changing")
    tutor.ask("What moves the chain?")
    panel, passage = tutor.page.get_by_role("dialog"), tutor.page.get_by_label("Cited passage")

    def look():
        tutor.page.keyboard.press("Escape")
        tutor.button("Source 1: Gears").click()
        expect(passage).to_contain_text("The derailleur moves the chain.")
        return panel.inner_text()

    assert "Brakes stop the wheel." in look()
    expect(passage).to_be_in_viewport()
    expect(passage.locator("mark")).to_have_text("The derailleur moves the chain.")
    expect(passage).not_to_contain_text("Brakes")
    link = panel.get_by_role("link", name="Open on the course site")
    expect(link).to_have_attribute("href", re.compile("https://course.example/gears"))

    lesson.write_text("# Gears\n\nRewritten from scratch.\n")
    tutor.until(lambda: "This page has changed" in look())
    lesson.unlink()
    tutor.until(lambda: "This page is no longer in the course" in look())


def test_an_opened_citation_marks_the_sentences_that_support_it(tutor):
    marked = tutor.page.evaluate(
        """async () => {
          const { markSupport } = await import("/static/support.js");
          const make = (html) => new DOMParser().parseFromString(html, "text/html").body;
          const cite = '<button class="cite" data-cite="1">1</button>';
          const answer = make(`<p>Lateness costs ten percent daily.${cite}
            The essay has its deadline on May 4th.${cite} Bananas ripen.${cite}</p>`);
          return [...answer.querySelectorAll(".cite")].map((button) => {
            const passage = make(`<p>Be kind. Work loses <b>ten</b> percent daily. Ask us.</p>
              <table><tr><td>Quiz</td><td>2 May</td></tr><tr><td>Essay</td><td>4 May</td></tr>`);
            markSupport(passage, button);
            return [...passage.querySelectorAll("mark")].map((mark) => mark.textContent).join("");
          });
        }"""
    )
    assert marked == ["Work loses ten percent daily.", "Essay4 May", ""]


def test_quote_mode_cites_the_lesson_on_loops(visit, shared):
    tutor = visit("inflammation")
    expect(tutor.page.get_by_text("Quote mode")).to_be_visible()
    tutor.ask("How do I loop over a list?")
    tutor.answer.locator(".sources").get_by_text("Repeating Actions with Loops").first.click()
    expect(tutor.page.get_by_label("Cited passage")).to_contain_text("loop")
    expect(tutor.page.get_by_role("dialog").locator(".notice")).to_have_count(0)


def test_parallel_questions_survive_a_reload_and_resume_after_the_last_answer(tutor, fake):
    fake.script(
        Reply(
            "Two checks.",
            Call("ask_multiple_choice_question", {"question": "A?", "choices": ["1.", "`a[0]`"]}),
            Call("ask_multiple_choice_question", {"question": "B?", "choices": ["<i>y", "> 0"]}),
        ),
        "Both right.",
    )
    tutor.send("Quiz me")
    tutor.button("a[0]").click()
    expect(tutor.button("a[0] (your answer)")).to_be_disabled()
    expect(tutor.button("a[0] (your answer)").locator(".number")).to_have_text("B")  # not a tick
    expect(tutor.button("<i>y")).to_be_enabled()
    tutor.page.reload()
    expect(tutor.button("1.")).to_be_disabled()
    assert len(fake.requests) == 1
    tutor.button("> 0").click()
    tutor.finished()
    expect(tutor.prose).to_have_text(["Two checks.", "Both right."])
    assert "> 0" in fake.requests[-1]["input"][-1]["output"]


def test_a_new_message_closes_a_waiting_question(tutor, fake):
    question = {"question": "Which?", "choices": ["this", "that"]}
    fake.script(Reply(Call("ask_multiple_choice_question", question)))
    tutor.send("Quiz me")
    expect(tutor.button("this")).to_be_enabled()
    tutor.ask("Never mind")
    expect(tutor.button("this")).to_be_disabled()
    expect(tutor.page.get_by_role("group", name="Which?")).to_contain_text("Not answered")
    expect(tutor.page.get_by_text("Stopped")).to_have_count(0)


@pytest.mark.parametrize(
    ("choice", "shown"), [("Confirm", "Room 12"), ("Decline", "You declined this")]
)
def test_a_confirmation_card_shows_what_is_agreed_to(tutor, fake, choice, shown):
    fake.script(Reply(Call("book_office_hour", {"day": "**Monday**"})), "Noted.")
    tutor.send("Book me in")
    card = tutor.page.get_by_role("group", name="Book an office hour?")
    expect(card).to_contain_text("**Monday**")
    tutor.button(choice).click()
    tutor.finished()
    expect(card).to_contain_text(shown)
    expect(card.get_by_role("button")).to_have_count(0)


def test_a_suggestion_is_sent_with_a_click(visit, fake):
    fake.script("A name for a value.", json.dumps({"suggestions": ["And a type?"]}))
    tutor = visit("suggesting")
    tutor.button("What is a variable?").click()
    expect(tutor.button("And a type?")).to_be_visible()
    expect(tutor.questions).to_have_text(["What is a variable?"])


def test_a_long_answer_takes_neither_scroll_nor_selection_nor_focus(tutor, fake):
    first, second = Gate(), Gate()
    lines = [f"Paragraph {n}.\n\n" for n in range(120)]
    fake.script(Reply(Text(*lines[:60], "Select me", first, " too.\n\n", *lines[60:], second)))
    tutor.send("Go on")
    growing = tutor.prose.get_by_text("Select me")
    expect(growing).to_be_attached()
    expect(tutor.questions).to_be_in_viewport()
    tutor.button("Go to the latest message").click()
    expect(growing).to_be_in_viewport()
    growing.evaluate("p => getSelection().setBaseAndExtent(p.firstChild, 0, p.firstChild, 9)")
    scroller = tutor.page.get_by_role("region", name="Messages")
    scroller.evaluate("element => { element.focus(); element.scrollTop = 100; }")
    first.open()
    expect(tutor.prose).to_contain_text("Paragraph 119.")
    second.open()
    tutor.finished()
    assert tutor.page.evaluate("getSelection().toString()") == "Select me"
    assert scroller.evaluate("element => element.scrollTop") == 100
    expect(scroller).to_be_focused()
    tutor.button("Go to the latest message").click()
    expect(tutor.prose.get_by_text("Paragraph 119.")).to_be_in_viewport()


# Markdown, and what it shows: <formula>, `code`, *emphasis* and cells|.
SHOWN = {
    "|a|b|\n|-|-|\n|$P(A|B)$|`a | b`|\n|$5|$6|\n|x|P(A|B)|": "a|b|<P(A|B)>|`a | b`|$5|$6|x|P(A|B)|",
    "> $|x|$ | b\n> -|-\n> `a \\| b` | c": "<|x|>|b|`a | b`|c|",
    "```\na | b | c\n-|-\n```": "`a | b | c\n-|-`",
    "$6.50, or R$ 35": None,
    "$5 (R$ 25), or 5 $ + 3 $ = 8 $": None,
    "US$5 or US$6, 5$ or 6$": None,
    "Run $ x=1 and then $ ls, or $foo$bar and $a+$b": None,
    r"$ x = \sqrt{2} $, $ y $ and $ a + b $": r"< x = \sqrt{2} >, < y > and < a + b >",
    "the $n$th, $(k+1)$st, $2x + 1$ and $5$": "the <n>th, <(k+1)>st, <2x + 1> and <5>",
    "So\n\\begin{align*}\na &= 1\\\\\n- b\n\\end{align*}": (
        "So<\\begin{align*}\na &= 1\\\\\n- b\n\\end{align*}>"
    ),
    "これは**「重要」**です。**注意：**次へ": "これは*「重要」*です。*注意：*次へ",
    "2**3 + 2**2 and 2*3*4, x**n + y**n, width*height*depth, (a+b)*(c+d)*(e)": None,
    "__init__, obj.__dict__, COUNT(*) or MAX(*), .*foo.* and 2**-1 * 2**-2": None,
    "print(*a, sep='*') и длина*ширина*высота": None,
    "$a$*b*c": "<a>*b*c",
    "**So 2**3 = 8**": "*So 2**3 = 8*",
    "**Bold**, **note**s, talo**ssa**, ge**spiel**t and __two words__": (
        "*Bold*, *note*s, talo*ssa*, ge*spiel*t and *two words*"
    ),
    "|a|b|\n|-|-|\n|$\\|v\\|$|$P(A\\|B)$|\n|$|x| \\le \\|x\\|$|$KL(p\\|q)$ a\\|b|": (
        "a|b|<\\|v\\|>|<P(A|B)>|<|x| \\le \\|x\\|>|<KL(p\\|q)> a|b|"
    ),
}
CHOICES = {"**O(n)** or $n^2$": "*O(n)* or <n^2>", "__init__": None, "2*3*4": None, "1. > 0": None}


def test_maths_money_tables_and_choices_are_told_apart(tutor):
    shown = tutor.page.evaluate(
        """async ([texts, choices]) => {
          const { MarkdownView, renderPhrase } = await import("./static/markdown.js");
          const marks = { CODE: ["`", "`"], STRONG: ["*", "*"], TD: ["", "|"], TH: ["", "|"] };
          const sketch = (node) => {
            if (node.data !== undefined) return node.data;
            if (node.matches(".maths")) return `<${node.textContent}>`;
            const [before, after] = marks[node.tagName] ?? ["", ""];
            const inside = [...node.childNodes].filter((child) => child.className !== "code-bar");
            return before + inside.map(sketch).join("") + after;
          };
          const whole = (text) => {
            const view = new MarkdownView();
            view.update(text, new Map());
            return view.element;
          };
          return [...texts.map(whole), ...choices.map(renderPhrase)].map(sketch);
        }""",
        [list(SHOWN), list(CHOICES)],
    )
    assert shown == [wanted or text for text, wanted in (SHOWN | CHOICES).items()]


def test_stored_places_and_pictures_are_shown_in_the_pages_language(visit):
    shown = visit("tutor", locale="de-DE").page.evaluate(
        """async () => {
          const { placeOf } = await import("./static/citations.js");
          const { localPassage } = await import("./static/places.js");
          const places = [["For", "page 2"], ["Slide 3", "slide 3"], [null, "1:05"]];
          return [
            ...places.map(([heading, location]) => placeOf({ title: "Loops", heading, location })),
            localPassage("## Slide 3\\n(Picture: x)"),
          ];
        }"""
    )
    assert shown == ["For · Seite 2", "Folie 3", "1:05", "## Folie 3\n(Bild: x)"]


def test_right_to_left_messages_run_from_the_right(tutor, fake):
    fake.script("Python هي لغة برمجة سهلة، مثل `a[0] = f(x);` هنا.\n\nThe word שלום means peace.")
    tutor.ask("list מה זה בעצם?")
    directions = tutor.page.locator(".question p, .turn:last-child .prose :is(p, code)")
    assert directions.evaluate_all("all => all.map(e => getComputedStyle(e).direction)") == [
        *("rtl", "rtl", "ltr", "ltr")
    ]


def test_markdown_looks_the_same_however_the_stream_cuts_it(tutor):
    differing = tutor.page.evaluate(
        r"""async () => {
          const { MarkdownView } = await import("./static/markdown.js");
          const bits = ["\n", "\n", "\n\n", "\n\n", "word ", "1. ", "- ", "> ", "# ", "```", "    ",
            "**", "`", "$$", "\\[", "\\]", "|a|b|\n", "|-|-|\n", "===", "---", "[r]", "\r\n",
            "[r]: https://a.example", "【0:1†source】", "[1]"];
          const citations = new Map([[1, {}]]);
          let seed = 1;
          const below = (n) => (seed = (seed * 48271) % 2147483647) % n;
          for (let round = 0; round < 200; round++) {
            const text = Array.from({ length: 40 }, () => bits[below(bits.length)]).join("");
            const [streamed, whole] = [new MarkdownView(), new MarkdownView()];
            for (let n = 0; n < text.length; n += 1 + below(12)) {
              streamed.update(text.slice(0, n), citations);
            }
            for (const view of [streamed, whole]) view.update(text, citations);
            if (streamed.element.innerHTML !== whole.element.innerHTML) return text;
          }
          return null;
        }"""
    )
    assert differing is None
