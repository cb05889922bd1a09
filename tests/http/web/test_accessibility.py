import pytest
from playwright.sync_api import expect

from support.browser import PHONE, accessibility_findings
from support.fake_model import Call, Gate, Reply, Text

SEARCH = Reply(Call("course_material_search", {"query": "for loop"}))
QUESTION = Call("ask_multiple_choice_question", {"question": "Which?", "choices": ["if", "`for`"]})
RICH = f"""## Loops
A loop repeats【0:1†source】. See https://example.org/{"long" * 40}.

```python
def show(xs):  # {"wide " * 40}
    for x in xs: print("x", 1, None)
```

| a | b |
|-|-:|
| $x^2$ | {"wide" * 40} |

$$\\sum_i {"x_i + " * 40} 1$$
"""
SMALL_TARGETS = """(targets) => targets
  .filter(({ offsetWidth: w, offsetHeight: h }) => w && Math.min(w, h) < 44)
  .map((target) => target.outerHTML.slice(0, 90))"""


@pytest.mark.parametrize(
    "options",
    [{}, PHONE | {"color_scheme": "dark"}],
    ids=["desktop-light", "phone-dark"],
)
def test_axe_finds_nothing_and_nothing_overflows(visit, fake, options):
    fake.script(SEARCH, Reply(Text(RICH), QUESTION))
    tutor = visit("coded", **options)
    page = tutor.page
    page.get_by_label("Class code").fill("syksy-ä€")
    assert accessibility_findings(page) == []
    tutor.button("Continue").click()
    tutor.send("Loops?")
    expect(tutor.button("if")).to_be_enabled()
    expect(page.locator(".katex")).to_have_count(2)
    assert accessibility_findings(page) == []
    assert page.locator("html, #scroller").evaluate_all(
        "elements => elements.every(e => e.scrollWidth <= e.clientWidth)"
    )

    tutor.answer.locator(".cite").click()
    expect(page.get_by_label("Cited passage")).to_be_visible()
    assert accessibility_findings(page) == []
    if "is_mobile" in options:
        page.go_back()
        expect(page.get_by_label("Cited passage")).to_be_hidden()
        tutor.button("Conversations").click()
        assert accessibility_findings(page) == []
        assert page.locator("button, textarea, summary").evaluate_all(SMALL_TARGETS) == []
    else:
        tutor.button("Close the source").click()
        for opener in "Rename: Loops?", "Delete: Loops?":
            tutor.button(opener).press("Enter")
            expect(page.get_by_role("dialog")).to_be_visible()
            assert accessibility_findings(page) == []
            page.keyboard.press("Escape")
    tutor.button("Your data").click()
    assert accessibility_findings(page) == []
    if not options:
        for step in ["Use another device"], ["Close", "Your data", "Erase all"]:
            for name in step:
                tutor.button(name).click()
            expect(page.get_by_role("heading", name=step[-1])).to_be_visible()
            assert accessibility_findings(page) == []


def test_everything_works_from_the_keyboard(tutor, fake):
    fake.script(SEARCH, Reply(QUESTION), "Right【0:1†source】.")
    keys = tutor.page.keyboard

    def press(name):
        target = tutor.button(name)
        expect(target).to_be_enabled()
        for _ in range(30):
            keys.press("Shift+Tab")
            if target.evaluate("element => element === document.activeElement"):
                return keys.press("Enter")
        pytest.fail(f"Tab never reaches {name}")

    expect(tutor.box).to_be_focused()
    keys.type("Quiz")
    keys.press("Shift+Enter")
    keys.type("me")
    keys.press("Enter")
    press("for")
    expect(tutor.box).to_be_focused()
    tutor.finished()
    assert tutor.questions.inner_text() == "Quiz\nme"

    source = tutor.answer.locator(".cite").get_attribute("aria-label")
    press(source)
    expect(tutor.page.get_by_label("Cited passage")).to_be_focused()
    keys.press("Escape")
    expect(tutor.button(source)).to_be_focused()
    press("Good answer")
    expect(tutor.button("Good answer")).to_have_attribute("aria-pressed", "true")
    expect(tutor.button("Good answer")).to_be_focused()
    press("Delete: Quiz me")
    press("Delete")
    expect(tutor.questions).to_have_count(0)
    expect(tutor.button("New conversation")).to_be_focused()


def test_a_screen_reader_hears_an_answer_once_and_whole(tutor, fake):
    gate = Gate()
    fake.script(SEARCH, Reply(Text("A **loop**", gate, " repeats【0:1†source】.")))
    tutor.page.evaluate(
        """() => {
          window.heard = [];
          for (const region of document.querySelectorAll(
            "[aria-live], [role=status], [role=log], [role=alert]")) {
            new MutationObserver((changes) => heard.push(
              ...changes.flatMap((change) => [...change.addedNodes].map((node) => node.textContent))
            )).observe(region, { childList: true, subtree: true });
          }
        }"""
    )
    tutor.send("Loops?")
    expect(tutor.prose).to_have_text("A loop")
    gate.open()
    tutor.until(lambda: "A loop repeats." in tutor.page.evaluate("heard"))
    heard = list(filter(None, tutor.page.evaluate("heard")))
    assert heard == ["Sent. The tutor is answering.", "A loop repeats."]
