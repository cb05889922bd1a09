"""Jupyter notebooks."""

import re
from typing import Any
from urllib.parse import quote, unquote

import msgspec

from tutorium.course.document import LeftOut, Mark
from tutorium.course.formats import html, markdown
from tutorium.course.formats.draft import PageDraft, table_in
from tutorium.course.formats.marks import Asides, fenced, plain
from tutorium.course.formats.source import (
    kind_of_cell,
    region_marker,
    with_labelled,
    with_learners_seed,
    with_marked,
)
from tutorium.course.visibility.labels import first_kind, kind_of_label, kind_of_name

MAX_OUTPUT_CHARS = 2000

_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/svg+xml")
_OUTLINE = re.compile(r"# ?(?:BEGIN )?SOLUTION\b")
_ATTACHED = re.compile(r"!\[([^\[\]]{0,2000})\]\(attachment:([^()]*)\)")


class _Output(msgspec.Struct):
    text: str | list[str] = ""
    data: dict[str, Any] = {}
    ename: str = ""
    evalue: str = ""


class _Cell(msgspec.Struct):
    cell_type: str
    source: str | list[str] = ""
    metadata: dict[str, Any] = {}
    outputs: list[_Output] = []
    attachments: dict[str, dict[str, Any]] = {}


class _Notebook(msgspec.Struct):
    cells: list[_Cell]
    metadata: dict[str, Any] = {}


def read(text: str, asides: Asides, extension: str = "ipynb") -> PageDraft:
    try:
        notebook = msgspec.json.decode(with_learners_seed(text), type=_Notebook)
    except msgspec.DecodeError as error:
        raise LeftOut(f"it is not a version 4 notebook ({error})") from None
    language = str(table_in(notebook.metadata, "language_info").get("name", "python"))
    parts: list[str] = []
    problems: list[str] = []
    region: Mark | None = None  # that a raw cell of Otter's began
    for cell in notebook.cells:
        source = plain("".join(cell.source))
        if not source.strip():
            continue
        marker = region_marker(source.strip().partition("\n")[0], graded=True)
        if marker and (cell.cell_type == "raw" or "\n" not in source.strip()):
            region = marker[1] if marker[0] > 0 else None
            continue
        # In a solution's region, markers within a cell tell the answer from the learner's outline.
        is_outline = region == "solutions" and cell.cell_type == "code" and _OUTLINE.search(source)
        kind = first_kind([*_kinds(cell, source), None if is_outline else region])
        if cell.cell_type == "code":
            code = with_marked(source, asides, graded=True)
            shown = fenced(with_labelled(code, asides), language)
            printed = _printed(cell, asides, problems)
            addresses = filter(None, (_address(each.data) for each in cell.outputs))
            plots = (asides.figures.linked(each, "") for each in addresses)
            if output := "\n\n".join(filter(None, [printed and fenced(printed, "text"), *plots])):
                # Once a solution has run, any later output may give its result away.
                risk: Mark | None = "solutions" if "solutions" in asides.kinds else None
                tags = str(cell.metadata.get("tags"))
                risk = risk or ("hidden" if re.search("remove[-_]output", tags) else None)
                shown += f"\n\n{asides.mark(risk, output, guessed=True)}"
            parts.append(asides.mark(kind, shown))
        elif cell.cell_type == "markdown" or (not parts and source.startswith("---")):
            source = _with_attachments(source, cell, asides)
            parts.append(asides.mark(kind, source))  # a raw cell may hold front matter
    draft = markdown.read("\n\n".join(parts), asides)
    draft.fields = {key.lower(): value for key, value in notebook.metadata.items()} | draft.fields
    draft.problems += problems
    return draft


def _address(data: dict[str, Any]) -> str:
    kind = next((each for each in _PICTURES if each in data), "")
    content = "".join(map(str, data.get(kind, "")))
    return kind and f"data:{kind}" + (
        f",{quote(content)}" if "svg" in kind else f";base64,{content}"
    )


def _with_attachments(source: str, cell: _Cell, asides: Asides) -> str:
    def figure(image: re.Match[str]) -> str:
        return asides.figures.linked(
            _address(cell.attachments.get(unquote(image[2]), {})), image[1]
        )

    return _ATTACHED.sub(figure, source)


def _kinds(cell: _Cell, source: str) -> list[Mark | None]:
    metadata = cell.metadata
    tags = re.findall(r"[\w-]+", str(metadata.get("tags", "")))
    # Otter also tags the cell in which a learner is to write the answer.
    is_blank = re.search(r"(?m)(?:^|\s)\.\.\.$|YOUR CODE HERE|Type your answer here", source)
    kinds = [kind_of_name(tag) for tag in tags if not (is_blank and tag.startswith("otter_"))]
    slide = table_in(metadata, "slideshow").get("slide_type")
    if slide in ("notes", "skip"):
        kinds.append("notes" if slide == "notes" else "hidden")
    # nbgrader's answer cell keeps its outline if markers say which part is the answer.
    if table_in(metadata, "nbgrader").get("solution") and "BEGIN SOLUTION" not in source:
        kinds.append("solutions")
    # Jupyter's exercise extensions also mark the task's own cell, as the first.
    for key in ("solution", "solution2"):
        if metadata.get(key) and not metadata.get(f"{key}_first"):
            kinds.append("solutions")
    if cell.cell_type == "code":
        kinds.append(kind_of_cell(source))
        kinds += ["hidden"] * bool(re.search(r"(?m)^#\| ?include: *false", source))
    if cell.cell_type == "code" and (
        label := re.search(r"^#\| ?(?:tags|label):(.*)", source, re.M)
    ):
        kinds += [*map(kind_of_name, label[1].split()), kind_of_label(label[1])]
    return kinds


def _printed(cell: _Cell, asides: Asides, problems: list[str]) -> str:
    """An error comes last and is never cut off, as a learner may search for its message."""
    texts = [
        "".join(map(str, _shown(output, asides, problems))).strip("\n") for output in cell.outputs
    ]
    printed = "\n".join(filter(None, texts))
    if len(printed) > MAX_OUTPUT_CHARS:
        problems.append(
            f"only the first {MAX_OUTPUT_CHARS:,} characters of a cell's output are read"
        )
        printed = printed[:MAX_OUTPUT_CHARS] + " …"
    errors = [
        f"{each.ename}: {each.evalue}"[:MAX_OUTPUT_CHARS] for each in cell.outputs if each.ename
    ]
    return plain("\n".join([printed, *errors])).strip("\n")


def _shown(output: _Output, asides: Asides, problems: list[str]) -> Any:
    data = output.data
    if found := output.text or data.get("text/latex") or data.get("text/markdown"):
        return found
    text = "".join(map(str, data.get("text/plain", "")))
    if "text/html" in data and (not text or text.startswith("<")):  # only the object's name
        shown = html.read("".join(map(str, data["text/html"])), asides)
        problems += shown.problems
        return shown.text
    return "" if _address(data) else text  # such as <Figure size 640x480>
