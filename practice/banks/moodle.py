"""Moodle's questions, as "Moodle XML" has them and as a course's backup does."""

from collections.abc import Iterable
from functools import partial
from xml.etree.ElementTree import Element

from msgspec.structs import replace

from tutorium.course.sources.exports.markup import text
from tutorium.course.sources.exports.moodle_text import in_language
from tutorium.practice.banks.bank import (
    Bank,
    Option,
    from_html,
    from_plain,
    number_in,
    other_kind,
    with_options,
)
from tutorium.practice.questions import PracticeQuestion, QuestionKind, Unmarkable

_KINDS: dict[str, QuestionKind] = {
    "multichoice": "single_choice",
    "truefalse": "true_false",
    "numerical": "number",
    "shortanswer": "short_text",
}
_NAMES = {
    "multianswer": "cloze",
    "match": "matching",
    "gapselect": "select missing words",
    "ddwtos": "drag and drop",
}
_PLAIN, _MARKDOWN = ("plain_text", "2"), ("markdown", "4")
_NO = ("false", "0")


def read_xml(quiz: Element, language: str) -> Bank:
    bank, category, number = Bank(), "", 0
    for each in quiz.iterfind("question"):
        if each.get("type") == "category":
            category = text(each, "category/text")
        else:
            number += 1
            _add(bank, number, each, language, category)
    return bank


def read_backup(categories: Element, quiz: Element | None, language: str) -> Bank:
    """`categories` is the backup's questions.xml. With a `quiz`, only that quiz's questions."""
    bank = Bank()
    entries: dict[str, tuple[Element, str]] = {}
    for category in categories.iterfind("question_category"):
        name = text(category, "name")
        # Before Moodle 4, a question had no entry and no versions.
        for entry in (*category.iter("question_bank_entry"), *category.iterfind("*/question")):
            if (question := _newest(entry)) is not None and text(question, "parent") in ("", "0"):
                entries[entry.get("id", "")] = question, name
    slots: Iterable[str] = entries
    if quiz is not None:
        ids = ("question_reference/questionbankentryid", "questionid")
        slots = [text(each, *ids) for each in quiz.iter("question_instance")]
    for number, id in enumerate(slots, 1):
        if id in entries:
            _add(bank, number, entries[id][0], language, entries[id][1])
        else:
            reason = "it is drawn at random, or is not in the backup; export it as Moodle XML"
            bank.skip(f"question {number}", "", reason)
    return bank


def _newest(entry: Element) -> Element | None:
    if entry.tag == "question":
        return entry
    ready = (each for each in entry.iter("question_versions") if text(each, "status") != "draft")
    newest = max(ready, key=lambda each: text(each, "version").zfill(9), default=None)
    return None if newest is None else newest.find("questions/question")


def _add(bank: Bank, number: int, question: Element, language: str, category: str) -> None:
    name = text(question, "name/text", "name")
    bank.add(f"question {number}", name, partial(_question, question, language), category)


def _markdown(parent: Element, tag: str, language: str, *, essential: bool = True) -> str:
    element = parent.find(tag)
    if element is None:
        return ""
    if element.find("text/*") is not None:
        raise Unmarkable("its HTML is not in a CDATA section, so Moodle would lose it too")
    written = in_language(text(element, "text", "."), language)
    format = element.get("format") or text(parent, f"{tag}format", "answerformat")
    if format in _PLAIN:
        return from_plain(written)
    return written if format in _MARKDOWN else from_html(written, essential=essential)


def _question(source: Element, language: str) -> PracticeQuestion:
    type = source.get("type") or text(source, "qtype")
    if (kind := _KINDS.get(type)) is None:
        raise other_kind(_NAMES.get(type, type or "unnamed"))
    if text(source, "image", "image_base64"):
        raise Unmarkable("it has a picture, which practice cannot show")
    if kind == "single_choice" and text(source, ".//single").lower() in _NO:
        kind = "multiple_choice"
    question = PracticeQuestion(
        kind,
        _markdown(source, "questiontext", language),
        keep_order=kind.endswith("_choice") and text(source, ".//shuffleanswers").lower() in _NO,
        case_matters=text(source, ".//usecase") == "1",
        explanation=_markdown(source, "generalfeedback", language, essential=False),
    )
    answers = [*source.iterfind("answer"), *source.iterfind("*/answers/answer")]
    if kind == "true_false" and answers:
        # A backup has the words in the site's language, and says which answer is which.
        true = text(source, ".//trueanswer")
        answers.sort(key=lambda a: a.get("id") != true and text(a, "text").lower() != "true")
    options = [_option(source, each, kind, language) for each in answers]
    return with_options(_with_units(question, source) if kind == "number" else question, options)


def _option(source: Element, answer: Element, kind: QuestionKind, language: str) -> Option:
    in_backup = answer.find("answertext") is not None
    written = text(answer, "text", "answertext", ".")
    if kind.endswith("_choice"):
        written = _markdown(answer, "answertext" if in_backup else ".", language)
    share = number_in(answer.get("fraction") or text(answer, "fraction") or "0")
    records = source.iter("numerical_record")
    record = next((each for each in records if text(each, "answer") == answer.get("id")), answer)
    return Option(
        written,
        share / 100 if "fraction" in answer.attrib else share,
        _markdown(answer, "feedback", language, essential=False),
        number_in(text(record, "tolerance") or "0"),
    )


def _with_units(question: PracticeQuestion, source: Element) -> PracticeQuestion:
    units = {
        text(each, "unit_name", "unit"): number_in(text(each, "multiplier") or "1")
        for each in (*source.iterfind("units/unit"), *source.iter("numerical_unit"))
    }
    unit = next((name for name, multiplier in units.items() if multiplier == 1), "")
    others = {name: multiplier for name, multiplier in units.items() if name not in (unit, "")}
    return replace(question, unit=unit, other_units=others)
