"""GIFT, Moodle's text format: `::name:: Question {=right ~wrong#feedback ####explanation}`."""

import re
from collections.abc import Iterator
from functools import partial

from tutorium.course.sources.exports.moodle_text import in_language
from tutorium.practice.banks.bank import (
    FORMULA,
    Bank,
    Option,
    between,
    from_html,
    from_plain,
    number_in,
    other_kind,
    with_options,
)
from tutorium.practice.questions import PracticeQuestion, QuestionKind, Unmarkable

# While a question is taken apart, an escaped sign is one of Unicode's noncharacters, which
# decoding has removed from the text.
_ESCAPED = "\\:#={}~n"
_STAND_INS = "".join(chr(0xFDD0 + number) for number in range(len(_ESCAPED)))
_RESTORED = str.maketrans(_STAND_INS, _ESCAPED.replace("n", "\n"))
_ESCAPE = re.compile(rf"\\([{re.escape(_ESCAPED)}])")
# In a formula, these are LaTeX's commands and no line breaks.
_COMMAND = re.compile(r"(?<!\\)\\(?=n(?:abla|e[gq]?|[iu]|ot(?:in)?|[gl]eq|mid)(?![a-z]))")
_FORMAT = re.compile(r"\s*\[(html|moodle|plain|markdown)\]")
_TAG = re.compile(r"</\w+>|<(?:br|img|hr)\b|&\w+;", re.IGNORECASE)
_NAMED = re.compile(r"\s*::(.*?)::", re.DOTALL)
_WEIGHT = re.compile(r"\s*%(-?\d+(?:[.,]\d*)?)%")
_TRUTH = {"T": True, "TRUE": True, "F": False, "FALSE": False}


def read(text: str, language: str) -> Bank:
    bank, category = Bank(), ""
    text = re.sub(FORMULA, lambda formula: _COMMAND.sub(r"\\\\", formula[0]), text)
    text = _ESCAPE.sub(lambda escape: _STAND_INS[_ESCAPED.index(escape[1])], text)
    for line, block in _blocks(text):
        if block.startswith("$CATEGORY:"):
            category = block.partition(":")[2].translate(_RESTORED)
            continue
        named = _NAMED.match(block)
        body = block[named.end() :].strip() if named else block
        name = ((named and named[1]) or body).translate(_RESTORED)
        bank.add(f"line {line}", name, partial(_question, body, language), category)
    return bank


def _blocks(text: str) -> Iterator[tuple[int, str]]:
    """Each with its first line's number. A blank line ends one, unless it is plainly unfinished."""
    lines: list[str] = []
    start, is_open, has_answers, after_blank = 0, False, False, False
    for number, line in enumerate(text.split("\n"), 1):
        bare = line.strip()
        if bare.startswith("//") or not bare:
            after_blank |= not bare
            continue
        if lines:
            continues = "{" not in bare if is_open else bare[0] == "{" and not has_answers
            continues |= len(lines) == 1 and bool(_NAMED.fullmatch(lines[0].rstrip()))
            is_new = bare.startswith("$CATEGORY:") or lines[0].lstrip().startswith("$CATEGORY:")
            if is_new or (has_answers and bare.startswith("::")) or (after_blank and not continues):
                yield start, "\n".join(lines).strip()
                lines, is_open, has_answers = [], False, False
        start, after_blank = start if lines else number, False
        lines.append(line)
        if "{" in line or "}" in line:
            is_open, has_answers = line.rfind("{") > line.rfind("}"), True
    if lines:
        yield start, "\n".join(lines).strip()


def _markdown(text: str, language: str, format: str, *, essential: bool = True) -> str:
    if own := _FORMAT.match(text):
        text, format = text[own.end() :], own[1]
    text = in_language(text.translate(_RESTORED).strip(), language)
    if format == "moodle" and _TAG.search(text):
        text, format = text if "<pre" in text else text.replace("\n", "<br>"), "html"
    if format == "html":
        return from_html(text, essential=essential)
    return text if format == "markdown" else from_plain(text)


def _question(body: str, language: str) -> PracticeQuestion:
    braces = "".join(re.findall("[{}]", body))
    if not braces:
        raise Unmarkable("it has no answers between { and }")
    if braces != "{}":
        raise Unmarkable(
            "it needs one { and one }. Put a blank line between questions, and write other braces"
            " as \\{ and \\}"
        )
    before, answers, after = re.split("[{}]", body)
    after = re.sub(r"\A[ \t]*//.*", "", after)  # a comment, which may well tell the answer
    format = own[1] if (own := _FORMAT.match(before)) else "moodle"
    show = partial(_markdown, language=language, format=format)
    answers, _, explanation = answers.strip().partition("####")
    kind, options = _options(answers.strip())
    if kind.endswith("_choice"):
        options = [each._replace(text=show(each.text)) for each in options]
    question = PracticeQuestion(
        kind,
        show(f"{before}_____{after}" if after.strip('";\n ') else before),
        explanation=show(explanation, essential=False),
    )
    options = [each._replace(feedback=show(each.feedback, essential=False)) for each in options]
    return with_options(question, options)


def _options(answers: str) -> tuple[QuestionKind, list[Option]]:
    if not answers:
        raise other_kind("essay")
    if answers[0] == "#":
        return "number", [_quantity(each) for each in _split(answers[1:].partition("~")[0])]
    first, if_wrong, if_right = (*answers.split("#", 2), "", "")[:3]
    if (truth := _TRUTH.get(first.strip().upper())) is not None:
        right, wrong = Option("", 1, if_right), Option("", 0, if_wrong)
        return "true_false", [right, wrong] if truth else [wrong, right]
    if "~" in answers:
        is_single = re.search(r"(?m)^\s*=" if _is_by_lines(answers) else "=", answers)
        options = _split(answers)
        is_doubtful = sum(each.is_full for each in options) > 1 or _is_spaced_unevenly(answers)
        if is_single and is_doubtful and not _is_by_lines(answers):
            raise _stray_sign()
        return "single_choice" if is_single else "multiple_choice", options
    if "->" in answers and answers.count("=") > 1:
        raise other_kind("matching")
    if not _is_by_lines(answers) and re.search(r"\S=" + r"|\s=\s" * (answers[:2] != "= "), answers):
        raise _stray_sign()
    return "short_text", [
        each._replace(text=_FORMAT.sub("", each.text, 1).translate(_RESTORED).strip())
        for each in _split(answers)
    ]


def _stray_sign() -> Unmarkable:
    return Unmarkable("a = may be part of an answer. Write it as \\=, or give each answer a line")


def _is_spaced_unevenly(answers: str) -> bool:
    """Whether a = stands as in an equation, unlike any ~ among the same answers."""
    if re.search(r"\w = ", answers) and "~ " not in answers:
        return True
    return bool(re.search(r"\w=", answers) and " ~" in answers and not re.search(r"\S~", answers))


def _is_by_lines(answers: str) -> bool:
    """Whether each answer begins a line, so that a = further on is part of its text."""
    lines = [line.strip() for line in answers.strip().split("\n")]
    begun = sum(line.startswith(("=", "~")) for line in lines)
    return begun > 1 and not any(re.search(r"\s~\D|\s=[^\s=]", line) for line in lines)


def _split(answers: str) -> list[Option]:
    options = []
    start = r"(?m)^(?=[ \t]*[=~])" if _is_by_lines(answers) else "(?=[=~])"
    for piece in filter(None, map(str.strip, re.split(start, answers))):
        if "~" in answers and piece[0] not in "=~":
            raise Unmarkable("its first answer begins with neither = nor ~")
        share = float(piece[0] != "~")
        piece = piece[1:] if piece[0] in "=~" else piece
        if weight := _WEIGHT.match(piece):
            share, piece = float(weight[1].replace(",", ".")) / 100, piece[weight.end() :]
        elif re.search(r"(?<!\w)[A-G]#$", piece):
            raise Unmarkable("a # may be part of an answer. Write it as \\#")
        text, _, feedback = piece.partition("#")
        options.append(Option(text.strip(), share, feedback))
    return options


def _quantity(option: Option) -> Option:
    """Written as `5`, `5:0.1` or `4..6`."""
    low, is_range, high = option.text.partition("..")
    if is_range:
        middle = between(number_in(low), number_in(high))
        return option._replace(text=repr(middle.value), tolerance=middle.tolerance)
    value, _, tolerance = option.text.partition(":")
    return option._replace(text=value.strip(), tolerance=number_in(tolerance or "0"))
