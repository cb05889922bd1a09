"""A LaTeX document's text: its files joined, and its definitions apart from the rest."""

import posixpath
import re
from collections.abc import Iterator

from tutorium.course.document import LeftOut
from tutorium.course.formats.decoding import decode
from tutorium.course.formats.draft import MAX_TEXT_CHARS, Files
from tutorium.course.formats.marks import Asides, Masks
from tutorium.course.formats.source import with_marked
from tutorium.course.visibility.labels import kind_of_path

MAX_INCLUDES = 2000
MAX_DEPTH = 20

_VERBATIM_OR_COMMENT = re.compile(
    r"\\begin\{(?P<name>[vV]erbatim\*?|lstlisting|minted)\}(?s:.*?)(?:\\end\{(?P=name)\}|\Z)"
    r"|\\(?:verb\*?|lstinline)(?P<mark>[^\w\s{\[]).*?(?P=mark)|\\(?:url|href)\{[^{}#\\\n]*\}"
    r"|(?P<escape>\\[\\%])|(?P<comment>%.*)"
)
_INCLUDE = re.compile(
    r"\\(?P<command>input|include|subfile|usepackage|RequirePackage|documentclass|(?:sub)?import"
    r"|lstinputlisting|verbatiminput|inputminted)\s*(?:\[[^\]]{0,500}\]\s*)?"
    r"(?:\{(?P<first>[^{}]{0,500})\}(?=\{))?\{(?P<name>[^{}#]{1,500})\}|\\input +(?P<bare>[\w./-]+)"
)
_DEFINITION = re.compile(
    r"\\(?:(?P<command>(?:re)?newcommand|providecommand|DeclareRobustCommand|DeclareMathOperator)"
    r"\*?\s*\{?\s*\\(?P<macro>[A-Za-z@]+|.)\s*\}?"
    r"|[gex]?def\s*\\(?P<plain>[A-Za-z@]+|.)[^{}\n]{0,40}(?=\{)"
    r"|(?:re)?(?:newenvironment|NewEnviron)\*?\s*\{(?P<environment>[^{}]*)\}"
    r"|(?P<whole>newif\s*\\if[A-Za-z]+|let\s*\\(?P<alias>[A-Za-z]+)[ =]*\\[A-Za-z]+\b(?!@)"
    r"|[A-Za-z]+(?:true|false)\b|newtoggle\{\w+\}|toggle(?:true|false)\{\w+\}))"
)
_OPTIONS = re.compile(r"(?:[\s%]*\[[^\]]{0,500}\])*[\s%]*")
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)


def group_end(text: str, start: int) -> int:
    """Where the `{…}` that opens at `start` ends. If none opens there, `start`."""
    depth = 0
    for mark in _BRACE.finditer(text, start) if text.startswith("{", start) else ():
        depth += (mark[0] == "{") - (mark[0] == "}")
        if not depth:
            return mark.end()
    return len(text) if depth else start


def argument(text: str, start: int) -> tuple[str, int]:
    """A command's next `{…}`, after any `[…]`, and where it ends."""
    options = _OPTIONS.match(text, start)
    opening = options.end() if options else start
    end = group_end(text, opening)
    return (text[opening + 1 : end - 1], end) if end > opening else ("", start)


def body_of(text: str) -> tuple[str, str]:
    """The preamble and the body. A chapter's file is all body."""
    preamble, begun, body = text.partition("\\begin{document}")
    return (preamble, body.partition("\\end{document}")[0]) if begun else ("", text)


class Joiner:
    """Puts each included file in its place. Comments go, and verbatim text is masked."""

    def __init__(self, path: str, data: bytes, files: Files | None, asides: Asides) -> None:
        self.masks = Masks()
        self.includes: dict[str, None] = {}
        self.problems: list[str] = []
        self._folder = posixpath.dirname(path)
        self._files = files
        self._asides = asides
        self._count = self._size = 0
        self.text = self._joined(self._decoded(data), (path,))

    def _decoded(self, data: bytes) -> str:
        text, problems = decode(data)
        self.problems += problems
        self._size += len(text)
        if self._size > MAX_TEXT_CHARS:
            raise LeftOut(f"with what it includes, it has more than {MAX_TEXT_CHARS:,} characters")
        return with_marked(text, self._asides)

    def _joined(self, text: str, within: tuple[str, ...]) -> str:
        def mask(found: re.Match[str]) -> str:
            return "%" if found["comment"] else found["escape"] or self.masks.hide(found[0])

        text = _VERBATIM_OR_COMMENT.sub(mask, text).partition("\n\\endinput")[0]
        return _INCLUDE.sub(lambda command: self._included(command, within), text)

    def _included(self, found: re.Match[str], within: tuple[str, ...]) -> str:
        command, name = found["command"] or "input", (found["name"] or found["bare"]).strip(' "')
        if command in ("usepackage", "RequirePackage", "documentclass"):
            suffix = ".cls" if command == "documentclass" else ".sty"
            texts = (
                self._file([each.strip() + suffix], within, own=False) for each in name.split(",")
            )
            return found[0] + "".join(f"\n{self._joined(*each)}\n" for each in texts if each)
        if command.endswith("import"):
            name = posixpath.join(found["first"] or "", name)
        is_code = command in ("lstinputlisting", "verbatiminput", "inputminted")
        names = [name] if is_code or name.endswith(".tex") else [f"{name}.tex", name]
        if (file := self._file(names, within, own=not is_code)) is None:
            self.problems.append(f"it includes {name[:80]!r}, which is not in the course")
            return ""
        if is_code:
            code = file[0].replace("\\end{verbatim}", "")
            text = self.masks.hide(f"\\begin{{verbatim}}\n{code}\n\\end{{verbatim}}")
        else:
            text = self._joined(*file)
            text = f"{body_of(text)[1] if '{document}' in text and command != 'input' else text}\n"
        kind = kind_of_path(file[1][-1])
        return self._asides.mark(None if kind == kind_of_path(within[0]) else kind, text)

    def _file(
        self, names: list[str], within: tuple[str, ...], *, own: bool
    ) -> tuple[str, tuple[str, ...]] | None:
        """With `own`, the file is a part of this document, and no page of its own."""
        for folder in dict.fromkeys([self._folder, posixpath.dirname(within[-1])]):
            for name in names:
                path = posixpath.normpath(posixpath.join(folder, name))
                if path in within:
                    return "", within
                try:
                    data = self._files(path) if self._files else None
                except (LeftOut, OSError):
                    continue
                if data is not None:
                    self._count += 1
                    if self._count > MAX_INCLUDES or len(within) > MAX_DEPTH:
                        raise LeftOut(
                            f"it includes more than {MAX_INCLUDES:,} files, or {MAX_DEPTH} deep"
                        )
                    self.includes |= {path: None} if own else {}
                    return self._decoded(data), (*within, path)
        return None


def definitions(text: str) -> Iterator[tuple[str, int, int, int]]:
    """Each definition's name ("" for a switch), start, bodies' start, and end."""
    position = 0
    while found := _DEFINITION.search(text, position):
        position = found.end()
        for _ in range(0 if found["whole"] else 2 if found["environment"] else 1):
            position = argument(text, position)[1]
        if found["whole"] or position > found.end():
            name = found["macro"] or found["plain"] or found["environment"] or found["alias"] or ""
            yield name, found.start(), found.end(), position
