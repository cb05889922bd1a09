"""QTI 1.2, as Canvas and Common Cartridges write it.

An item lists conditions on the response, and what each adds to the score. The right answers are
those that the conditions with the highest score name.
"""

from collections.abc import Iterator
from functools import partial
from xml.etree.ElementTree import Element

from msgspec.structs import replace

from tutorium.course.sources.exports.markup import text
from tutorium.practice.banks.bank import Bank, between, from_html, literal, number_in, other_kind
from tutorium.practice.questions import PracticeQuestion, Quantity, QuestionKind, Unmarkable

_KINDS: dict[str, QuestionKind] = {
    "multiple_choice_question": "single_choice",
    "true_false_question": "single_choice",
    "multiple_answers_question": "multiple_choice",
    "numerical_question": "number",
    "short_answer_question": "short_text",
    "cc.multiple_choice.v0p1": "single_choice",
    "cc.true_false.v0p1": "single_choice",
    "cc.multiple_response.v0p1": "multiple_choice",
    "cc.fib.v0p1": "short_text",
}
_RESPONSES = ("response_lid", "response_str", "response_num", "response_xy", "response_grp")
_LOW, _HIGH = ("vargte", "vargt"), ("varlte", "varlt")
_BANKED = "it is drawn from a question bank that is not in this file"


def title_of(root: Element) -> str:
    assessment = root.find("assessment")
    title = "" if assessment is None else assessment.get("title", "")
    return title or _fields(root.find("objectbank")).get("bank_title", "")


def add_items(bank: Bank, root: Element, others: dict[str, Element] | None) -> None:
    """`others` has the package's question banks by id, if the quiz is to bring in their items."""
    title = title_of(root)
    for number, item in enumerate(_items(root, others), 1):
        place = f"question {number}" + (title and f" of {title[:80]}")
        if item is None:
            bank.skip(place, "", _BANKED)
        else:
            bank.add(place, item.get("title", ""), partial(_question, item), title)


def _items(root: Element, others: dict[str, Element] | None) -> Iterator[Element | None]:
    for each in root.iter():
        if each.tag == "item":
            yield each
        elif each.tag in ("sourcebank_ref", "bankentry_item") and others is not None:
            source = others.get(each.get("sourcebank_ref") or text(each, "."))
            items = () if source is None else source.iter("item")
            wanted = each.get("item_ref")
            found = [item for item in items if wanted in (None, item.get("ident"))]
            yield from found
            if not found:
                yield None


def _fields(element: Element | None) -> dict[str, str]:
    fields = () if element is None else element.iter("qtimetadatafield")
    return {text(each, "fieldlabel"): text(each, "fieldentry") for each in fields}


def _markdown(element: Element, *, essential: bool = True) -> str:
    """The material in it, but for that of the choices."""
    if element.tag in _RESPONSES:
        return "\n\n".join(map(_markdown, element.iterfind("material")))
    if element.tag == "mattext":
        if len(element) and essential:
            raise Unmarkable("its HTML is not escaped")
        written = "".join(element.itertext())
        is_html = "html" in element.get("texttype", "")
        return from_html(written, essential=essential) if is_html else literal(written.strip())
    if element.tag in ("matimage", "mataudio", "matvideo") and essential:
        raise Unmarkable("it has a picture or a recording, which practice cannot show")
    return "\n\n".join(filter(None, (_markdown(each, essential=essential) for each in element)))


def _kind(item: Element, responses: list[Element]) -> QuestionKind:
    fields = _fields(item.find("itemmetadata"))
    named = fields.get("question_type") or fields.get("cc_profile")
    if named and named not in _KINDS:
        words = named.removesuffix("_question").removeprefix("cc.").removesuffix(".v0p1")
        raise other_kind(words.replace("_", " "))
    if fields.get("parent_stimulus_item_ident"):
        raise Unmarkable("it is about a text that stands apart from it")
    if len(responses) != 1:
        raise Unmarkable("it takes several answers, or none")
    [response] = responses
    if named:
        return _KINDS[named]
    if response.find("render_choice") is not None and response.get("rcardinality") != "Ordered":
        return "multiple_choice" if response.get("rcardinality") == "Multiple" else "single_choice"
    if (blank := response.find("render_fib")) is not None:
        return "short_text" if blank.get("fibtype", "String") == "String" else "number"
    raise other_kind(response.tag)


def _score(condition: Element) -> float:
    setting = condition.find("setvar")
    if setting is None or setting.get("action", "Set") not in ("Set", "Add"):
        return 0
    written = text(setting, ".")
    return 1 if written.lower() == "true" else number_in(written or "0")


def _named(element: Element) -> Iterator[Element]:
    """The tests in a condition that a right answer passes."""
    for each in element:
        if each.tag in ("and", "or", "conditionvar"):
            yield from _named(each)
        elif each.tag in ("varequal", *_LOW, *_HIGH):
            yield each
        elif each.tag.startswith("var") or each.tag == "other":
            raise Unmarkable(f"it is marked by a rule that is not followed here ({each.tag})")


def _question(item: Element) -> PracticeQuestion:
    presentation = item.find("presentation")
    if presentation is None:
        raise Unmarkable("it has no text")
    responses = [each for each in presentation.iter() if each.tag in _RESPONSES]
    kind = _kind(item, responses)
    conditions = list(item.iter("respcondition"))
    best = max(map(_score, conditions), default=0)
    right = [
        list(_named(each))
        for each in conditions
        if _score(each) > 0 and (_score(each) == best or kind == "multiple_choice")
    ]
    feedback = {
        each.get("ident", ""): _markdown(each, essential=False)
        for each in item.iter("itemfeedback")
    }
    explanation = feedback.get("general_fb") or feedback.get("general_incorrect_fb", "")
    question = PracticeQuestion(kind, _markdown(presentation), explanation=explanation)
    tests = [test for each in right for test in each]
    if kind == "number":
        return replace(question, numbers=tuple(n for each in right for n in _quantities(each)))
    if kind == "short_text":
        if any(each.get("scoring_algorithm") for each in item.iter("response_label")):
            raise Unmarkable("it is marked by a rule that is not followed here")
        accepted = tuple(dict.fromkeys(text(each, ".") for each in tests))
        case_matters = any(each.get("case") == "Yes" for each in tests)
        return replace(question, accepted=accepted, case_matters=case_matters)
    labels = list(responses[0].iter("response_label"))
    ids, keys = [each.get("ident", "") for each in labels], {text(each, ".") for each in tests}
    if not keys <= set(ids) or len(set(ids)) < len(ids):
        raise Unmarkable("its right answer is not one of its choices")
    comments = tuple(feedback.get(f"{id}_fb", "") for id in ids)
    question = replace(
        question,
        choices=tuple(map(_markdown, labels)),
        right=tuple(number for number, id in enumerate(ids) if id in keys),
        feedback=comments if any(comments) else (),
    )
    is_true_false = [each.lower() for each in question.choices] == ["true", "false"]
    if is_true_false and kind == "single_choice":
        return replace(question, kind="true_false", choices=())
    return question


def _quantities(tests: list[Element]) -> Iterator[Quantity]:
    """Canvas writes a margin as "this value, or between these two"."""
    exact, lows, highs = (
        [number_in(text(each, ".")) for each in tests if each.tag in tags]
        for tags in (("varequal",), _LOW, _HIGH)
    )
    if len(lows) != len(highs):
        raise Unmarkable("its range has only one end")
    ranges = list(zip(lows, highs, strict=True))
    yield from (Quantity(v) for v in exact if not any(low <= v <= high for low, high in ranges))
    yield from (between(low, high) for low, high in ranges)
