"""What reading a bank gives, and what the readers of all formats share."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bs4 import BeautifulSoup
from bs4.element import NavigableString
from msgspec import Struct
from msgspec.structs import replace

from tutorium.course.document import LeftOut
from tutorium.course.formats.converter import convert
from tutorium.course.formats.formulas import drop_drawn_copies, write_formulas
from tutorium.course.formats.notation import picture
from tutorium.practice.marking import is_right
from tutorium.practice.questions import PracticeQuestion, Quantity, Unmarkable, checked

MAX_QUESTIONS = 2_000
MAX_HTML_CHARACTERS = 200_000

_MEDIA = "img, svg, video, audio, iframe, object, embed"
_VERBATIM = ["pre", "code", "kbd", "samp", "tt"]
_EMBEDDED = re.compile(r"(?<=[\"'])data:[^\"']+")
_BRIEF = 80
FORMULA = r"\$\$.{1,500}?\$\$|\$[^$\n]{1,500}\$|\\\(.{1,500}?\\\)|\\\[.{1,500}?\\\]"
_NO_EMPHASIS = re.compile(
    rf"(?s:```.*?```)|`[^`\n]+`|{FORMULA}|((?a:(?<=[\w)\]])\*+(?=[\w(]))|\b__[a-z]+__\b)"
)


class SkippedQuestion(Struct, frozen=True):
    place: str  # such as "line 12" or "question 3"
    text: str  # its name, or how it begins
    reason: str


class BankQuestion(NamedTuple):
    question: PracticeQuestion
    category: str  # the last part of the name under which the bank files it


@dataclass
class Bank:
    questions: list[BankQuestion] = field(default_factory=list)
    skipped: list[SkippedQuestion] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # of the file as a whole
    _places: dict[str, str] = field(default_factory=dict)  # by identity

    def add(
        self, place: str, name: str, read: Callable[[], PracticeQuestion], category: str = ""
    ) -> None:
        """Raises `LeftOut` past the limit."""
        try:
            question = checked(read())
            if earlier := self._places.get(question.identity):
                raise Unmarkable(f"it repeats {earlier}")
        except Unmarkable as reason:
            return self.skip(place, name, str(reason))
        except RecursionError:
            return self.skip(place, name, "it is nested too deeply")
        self._count()
        self._places[question.identity] = place
        self.questions.append(BankQuestion(question, category.rpartition("/")[2].strip()))

    def skip(self, place: str, name: str, reason: str) -> None:
        self._count()
        self.skipped.append(SkippedQuestion(place, " ".join(name.split())[:_BRIEF], reason))

    def _count(self) -> None:
        if len(self.questions) + len(self.skipped) >= MAX_QUESTIONS:
            raise LeftOut(f"it has more than {MAX_QUESTIONS:,} questions; split it")


def other_kind(name: str) -> Unmarkable:
    return Unmarkable(f"its kind, {name[:_BRIEF]}, cannot be marked here")


def from_html(html: str, *, essential: bool = True) -> str:
    """As Markdown. A picture in an `essential` text raises `Unmarkable`; another is described."""
    if not re.search("[<&]", html):
        return literal(html.strip())
    html = _EMBEDDED.sub("", html)
    if len(html) > MAX_HTML_CHARACTERS:
        raise Unmarkable(f"it has over {MAX_HTML_CHARACTERS:,} characters of HTML")
    soup = BeautifulSoup(f"<div>{html}</div>", "lxml")
    drop_drawn_copies(soup)
    problems: list[str] = []
    write_formulas(soup, problems)
    if essential and problems:
        raise Unmarkable(problems[0])
    if essential and soup.select_one(_MEDIA):
        raise Unmarkable("it has a picture or a recording, which practice cannot show")
    for each in soup.select(_MEDIA):
        each.replace_with(picture(str(each.get("alt", ""))))
    for each in soup.select("[hidden], [style*='display:none'], [style*='display: none']"):
        each.extract()
    for words in soup.find_all(string=re.compile(r"\*|__")):
        if type(words) is NavigableString and not words.find_parent(_VERBATIM):
            words.replace_with(literal(words))
    return convert(soup).strip()


def literal(text: str) -> str:
    """Keeps Markdown from taking the signs of `2*3*4` and `__init__` for emphasis."""
    if text.count("*") < 2 and "__" not in text:
        return text
    return _NO_EMPHASIS.sub(lambda m: re.sub("[*_]", r"\\\g<0>", m[1]) if m[1] else m[0], text)


def from_plain(text: str) -> str:
    """As Markdown, which would join its lines. Teachers often write some Markdown in it."""
    text = literal(text)
    return text if "```" in text else re.sub(r"(?<=\S) *\n(?=.)", "  \n", text)


def number_in(text: str) -> float:
    """A bank's numbers have no groups of thousands."""
    if re.fullmatch(r"\s*[-−+]?[1-9]\d{0,2},\d{3}\s*", text):
        raise Unmarkable(f"{text.strip()} can be read in two ways. Write it with no comma")
    try:
        return float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        raise Unmarkable(f"{text.strip()[:_BRIEF]!r} is not a number") from None


def between(low: float, high: float) -> Quantity:
    return Quantity(float(f"{(low + high) / 2:.15g}"), float(f"{(high - low) / 2:.12g}"))


class Option(NamedTuple):
    """One of the answers that Moodle and GIFT list, with its share of the marks from -1 to 1."""

    text: str
    share: float
    feedback: str = ""
    tolerance: float = 0

    @property
    def is_full(self) -> bool:
        return self.share > 0.999


def with_options(question: PracticeQuestion, options: Sequence[Option]) -> PracticeQuestion:
    """Gives a question its key. Only what earns full marks is right."""
    if not question.is_typed:
        adds_up = question.kind == "multiple_choice" and not any(o.is_full for o in options)
        right = (n for n, o in enumerate(options) if (o.share > 0 if adds_up else o.is_full))
        feedback = tuple(each.feedback for each in options)
        return replace(
            question,
            choices=() if question.kind == "true_false" else tuple(each.text for each in options),
            right=tuple(right),
            feedback=feedback if any(feedback) else (),
        )
    full = [each for each in options if each.is_full]
    if question.kind == "number":
        numbers = (Quantity(number_in(each.text), abs(each.tolerance)) for each in full)
        question = replace(question, numbers=tuple(numbers))
    else:
        accepted = tuple(each.text for each in full)
        question = replace(question, accepted=accepted, wildcards="*" in "".join(accepted))
    # Moodle takes the first answer that fits, so an earlier one can make an exception.
    for each in options[: options.index(full[-1])] if full else ():
        if not each.is_full and each.text != "*":
            given = repr(number_in(each.text)) if question.kind == "number" else each.text
            if is_right(question, given):
                raise Unmarkable("it makes an exception to its right answer")
    return question
