"""R Markdown and Quarto, as they are rendered for learners. No code is run.

A switch is followed if it is a constant, a parameter or a variable set to one. One whose name
speaks of solutions is taken to be set for learners, however the file has it. What depends on
anything else is set aside, and the page is doubted.
"""

import re
import textwrap
from typing import NamedTuple

from tutorium.course.document import Mark
from tutorium.course.formats.draft import PageDraft, table_in
from tutorium.course.formats.marks import BLANK, Asides
from tutorium.course.formats.notation import UNREAD_INCLUDES, picture
from tutorium.course.visibility.labels import HINT, TASK_WORD, kind_of_name, words

COMPUTED = "(computed value)"

_STRING = r""""(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'"""
_PIECE = re.compile(
    r"^(?P<margin>[ \t>]*)(?P<fence>`{3,})(?P<info>[^`\n]*)\n"
    rf"|(?<!`)`(?:r|\{{r\}}) (?P<inline>(?:{_STRING}|[^`\"']){{1,3000}}+)`"
    r"|\{(?P<condition>[^{}\n]*\.content-(?:visible|hidden)\b[^{}\n]*)\}",
    re.MULTILINE,
)
_HEADER = re.compile(r"\s*\{(\w+)[ ,]*(.*)\}\s*")
_OPTION = re.compile(r"^[ \t]*#\| *([\w.-]+) *[:=] *(?:!expr )?(.*?),?$\n?", re.MULTILINE)
_ASSIGNED = re.compile(r"(?m)^\s*([\w.]+) *(?:<-|=(?!=)) *([^#\n;]*)")
_IF = re.compile(rf"if *\((.*?)\) *\{{?\s*({_STRING})\s*\}}?(?: *else *\{{?\s*({_STRING})\s*\}}?)?")
_CALL = re.compile(r"(?:\w+::)?([\w.$]+)\((.*)\)", re.DOTALL)
_GRAPHIC = re.compile(rf"\s*(?:knitr::)?include_graphics\(\s*(?:path *= *)?({_STRING})[^()]*\)\s*")
_SWITCHES = ("include", "echo", "eval")
_PROSE = ("asis", "block", "block2", "markdown")
_CONSTANTS = {"true": True, "t": True, "yes": True, "false": False, "f": False, "no": False}
_OUTPUTS = {"is_html_output": True, "is_latex_output": False, "interactive": False}
_FOR_STAFF = re.compile(r"\b(?:key|keys|soln?s?|ans)\b")
_FOLDED_ANSWER = re.compile(r"(?i)\b(?:show|our|activity)\b")
_UNREAD_OUTPUT = (
    "the tables, plots and values that its code makes are not read; add the rendered page"
)
_UNFOLLOWED = "it shows or hides a part by {!r}, which cannot be worked out without running it"


class _Setting(NamedTuple):
    is_on: bool
    kind: Mark = "hidden"  # of what it switches off


def as_rendered(text: str, draft: PageDraft, asides: Asides) -> str:
    return _Renderer(draft, asides).render(text)


def _arguments(text: str) -> list[tuple[str, str]]:
    """Each argument's name, if it has one, and its value."""
    found = [""]
    depth = 0
    for token in re.findall(rf"{_STRING}|.", text, re.DOTALL):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == "," and not depth:
            found.append("")
        else:
            found[-1] += token
    named = (re.fullmatch(r"\s*(?:([\w.]+)\s*=(?!=))?(.*)", each, re.DOTALL) for each in found)
    return [(each[1] or "", each[2].strip()) for each in named if each and each[2].strip()]


def _literal(value: str) -> str | None:
    if not re.fullmatch(_STRING, value, re.DOTALL):
        return None
    return re.sub(r"\\(.)", lambda each: "\n" if each[1] == "n" else each[1], value[1:-1])


class _Renderer:
    def __init__(self, draft: PageDraft, asides: Asides) -> None:
        self._draft, self._asides = draft, asides
        self._values = {
            f"params${name}": str(table_in(value).get("value", value))
            for name, value in table_in(draft.fields, "params").items()
        }
        given = table_in(draft.fields, "execute") | table_in(draft.fields, "knitr", "opts_chunk")
        self._defaults = {key: str(value) for key, value in given.items()}

    def render(self, text: str) -> str:
        parts = []
        position = 0
        unclosed: set[str] = set()  # such a fence shelters nothing
        while found := _PIECE.search(text, position):
            parts.append(text[position : found.start()])
            position = found.end()
            if found["inline"]:
                parts.append(self._inline(found["inline"].strip()))
            elif found["condition"]:
                parts.append(f"{{{self._condition(found['condition'])}}}")
            else:
                closing = re.compile(rf"^[ \t>]*{found['fence']}`*[ \t]*$", re.MULTILINE)
                end = None if found["fence"] in unclosed else closing.search(text, position)
                if end is None:
                    unclosed.add(found["fence"])
                    parts.append(found[0])
                    continue
                if header := _HEADER.fullmatch(found["info"]):
                    body = text[position : end.start()]
                    parts.append(self._chunk(found, header[1].lower(), header[2], body))
                else:
                    parts.append(text[found.start() : end.end()])
                position = end.end()
        return "".join([*parts, text[position:]])

    def _setting(self, expression: str, depth: int = 0) -> _Setting:
        expression = re.sub(r"""\[\[["'](\w+)["']\]\]""", r"$\1", expression.strip())
        if (constant := _CONSTANTS.get(expression.lower().strip("\"'"))) is not None:
            return _Setting(constant)
        if re.fullmatch(r"[-c(\d:, )]+", expression):  # only some lines of the code are shown
            return _Setting(False)
        doubts = len(self._draft.doubts)
        if (inner := re.fullmatch(r"!([^&|]+)|([^&|]+)== *F(?:ALSE)?", expression)) and depth < 9:
            setting = self._setting(inner[1] or inner[2], depth + 1)
            return _Setting(not setting.is_on and len(self._draft.doubts) == doubts, setting.kind)
        same = re.fullmatch(r"(?:isTRUE)?\(([^&|()]+)\)|([^&|]+)== *T(?:RUE)?", expression)
        if same and depth < 9:
            return self._setting(same[1] or same[2], depth + 1)
        if (call := _CALL.fullmatch(expression)) and call[1] in _OUTPUTS:
            return _Setting(_OUTPUTS[call[1]])
        if re.fullmatch(r"[\w.$]+", expression):
            name = words(expression)
            if kind := "solutions" if _FOR_STAFF.search(name) else kind_of_name(name):
                return _Setting(re.search(r"\b(?:hide|no|without|omit)\b", name) is not None, kind)
            if re.search(r"\bstudents?\b", name):
                return _Setting(True, "solutions")
            if expression in self._values and depth < 9:
                return self._setting(self._values[expression], depth + 1)
        self._draft.doubts.append(_UNFOLLOWED.format(expression[:60]))
        return _Setting(False)

    def _chunk(self, found: re.Match[str], engine: str, header: str, body: str) -> str:
        own = _arguments(header)
        options = self._defaults | dict(own) | dict(_OPTION.findall(body))
        body = _OPTION.sub(lambda line: "" if line[1] in _SWITCHES else line[0], body)
        self._draft.problems += [UNREAD_INCLUDES] if "child" in options else []
        if engine == "r":
            self._values |= {name: value for name, value in _ASSIGNED.findall(body) if value}
            for call in re.findall(r"opts_chunk\$set\(((?:[^()]|\([^()]*\))*+)\)", body):
                self._defaults |= {key: value for key, value in _arguments(call) if key}
        said = _CALL.fullmatch(_OPTION.sub("", body).strip())
        printed = _literal(said[2].strip()) if said and said[1] == "cat" else None
        switches: tuple[str, ...] = ("include", "echo")
        names = [value for key, value in own if not key] + [options.get("type", "")]
        caption = _literal(options.get("fig.cap", "")) or options.get("fig-cap", "").strip("\"'")
        figure = ""
        is_silent = not _CONSTANTS.get(options.get("echo", "t").lower(), True)
        if is_silent and (graphic := _GRAPHIC.fullmatch(_OPTION.sub("", body))):
            text, switches = f"![{caption}](<{_literal(graphic[1])}>)", ("include", "eval")
        elif engine in _PROSE:
            text, switches = self.render(_OPTION.sub("", body)), _SWITCHES
        elif printed is not None and not _CONSTANTS.get(options.get("echo", "t").lower(), False):
            text, switches = textwrap.dedent(printed), ("include", "eval")
            names += ["hidden"] * ("hide" in options.get("results", ""))
        else:
            rest = (
                f"{key}={value}" if key else value for key, value in own if key not in _SWITCHES
            )
            info = f"{found['margin']}{found['fence']}{{{', '.join([engine, *rest])}}}"
            text, names = f"{info}\n{body}{found['margin']}{found['fence']}", []
            # Code that is run only for the key is the key's code.
            is_keyed = kind_of_name(options.get("eval", "")) or _FOR_STAFF.search(
                words(options.get("eval", ""))
            )
            switches += ("eval",) * bool(is_keyed)
            if is_silent and "include" not in options:
                self._draft.problems.append(_UNREAD_OUTPUT)
                is_run = _CONSTANTS.get(options.get("eval", "t").lower(), False)
                figure = picture(caption) * (is_run and not any(kind_of_name(v) for _, v in own))
        settings = [self._setting(options[key]) for key in switches if key in options]
        kinds = [each.kind for each in settings if not each.is_on]
        kinds += filter(None, map(kind_of_name, names))
        kind = max(kinds, default=None)  # "solutions" before the others
        return self._asides.mark(kind, text) + f"\n\n{figure}" * bool(figure)

    def _inline(self, code: str) -> str:
        call = _CALL.fullmatch(code)
        name, arguments = (call[1], _arguments(call[2])) if call else ("", [])
        values = [value for _, value in arguments]
        if found := _IF.fullmatch(code):
            return self._branch(found[1], found[2], found[3] or '""')
        if name in ("ifelse", "if_else") and len(values) == 3:
            is_plain = all(_literal(each) is not None for each in values[1:])
            return self._branch(*values) if is_plain else self._computed(code)
        if re.match(r"if *\(", code):
            setting = self._setting(re.sub(r"if *\(((?:[^()]|\([^()]*\))*)\).*", r"\1", code))
            return self._asides.mark(None if setting.is_on else setting.kind, f"`{code}`")
        if name == "hide":  # the calls from here on are those of webexercises
            label = "".join(filter(None, map(_literal, values[:1]))).strip() or "Solution"
            may_be_answer = _FOLDED_ANSWER.search(label) and not HINT.search(label)
            is_answer = kind_of_name(label) or TASK_WORD.search(label) or may_be_answer
            return f"\n\n::: {'solution' if is_answer else 'box'}\n**{label}**\n\n"
        if name == "unhide":
            return "\n\n:::\n\n"
        if name in ("fitb", "torf") and values:
            answer = " or ".join(re.findall(_STRING, values[0])).replace('"', "") or values[0]
            blank = BLANK if name == "fitb" else "(true / false)"
            return self._asides.mark("solutions", answer, blank=blank)
        if name.endswith("mcq") or re.search(r"\banswer *=(?!=)", code):
            return self._choices(code)
        if (value := self._values.get(code)) is not None and code.startswith("params$"):
            return self._asides.mark(kind_of_name(code), value)
        texts = {k: _literal(v) for k, v in reversed(arguments) if v.lower() not in _CONSTANTS}
        if name and all(texts.values()) and (shown := texts.get("display") or texts.get("")):
            return shown  # a term that is only styled or linked
        return _literal(code) or self._computed(code)

    def _computed(self, code: str) -> str:
        """A learner sees the value, and not how it is worked out."""
        self._draft.problems.append(_UNREAD_OUTPUT)
        return COMPUTED + self._asides.mark("hidden", f"`{code}`")

    def _branch(self, condition: str, first: str, second: str) -> str:
        setting = self._setting(condition)
        shown, other = (_literal(each) or "" for each in (first, second))
        shown, other = (shown, other) if setting.is_on else (other, shown)
        if setting.kind != "hidden" and shown.strip() in ("<!--", "\\begin{comment}"):
            return f"\n\n::: {setting.kind}\n"
        if setting.kind != "hidden" and shown.strip() in ("-->", "\\end{comment}"):
            return "\n:::\n\n"
        is_markup = re.fullmatch(r"\s*(?:<!--|-->|\\(?:begin|end)\{comment\})\s*", other)
        return shown + ("" if is_markup else self._asides.mark(setting.kind, other))

    def _choices(self, code: str) -> str:
        """If they are shuffled for learners, the author's order may give the right one away."""
        listed = re.search(rf"\bc\(((?:{_STRING}|[^()]|\([^()]*\))*+)\)", code)
        given = (
            [(_literal(value), value, key) for key, value in _arguments(listed[1])]
            if listed
            else []
        )
        if not given or not all(
            text or re.fullmatch(r"[-\d.]+", value) for text, value, _ in given
        ):
            return self._asides.mark("solutions", f"`{code}`", blank=BLANK)
        choices = [(text or value, key == "answer") for text, value, key in given]
        written = (
            text + self._asides.mark("solutions", " (correct)" * is_right)
            for text, is_right in (sorted(choices) if "sample(" in code else choices)
        )
        return f"({' / '.join(written)})"

    def _condition(self, attributes: str) -> str:
        """Quarto's conditional content, as a class that says whether learners see it."""
        holds, kinds = True, list[Mark]()
        for sense, what, value in re.findall(
            r"""(when|unless)-(format|profile|meta)=["']?([\w.:-]+)""", attributes
        ):
            if what == "format":
                setting = _Setting(value.startswith(("html", "revealjs")))
            else:
                doubts = len(self._draft.doubts)
                *outer, key = value.split(".")
                given = table_in(self._draft.fields, *outer).get(key) if what == "meta" else None
                self._values |= {value: str(given)} if given else {}
                setting = self._setting(value.replace("-", "_") if not given else value)
                if len(self._draft.doubts) > doubts:
                    return ".hidden"
            holds = holds and setting.is_on == (sense == "when")
            kinds.append(setting.kind)
        rest = re.sub(r"\.content-\w+|(?:when|unless)-\w+=\S+", "", attributes)
        is_shown = holds == (".content-visible" in attributes)
        return f".{'shown' if is_shown else max(kinds, default='hidden')} {rest}"
