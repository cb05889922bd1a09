"""From a file's bytes, or a host's text, to a `Document`. All of this blocks."""

import math
import re
import time
from collections.abc import Collection
from datetime import tzinfo
from pathlib import PurePosixPath
from typing import Any

from tutorium.course.document import Document, Hidden, LeftOut
from tutorium.course.formats import FORMATS, Files, PageDraft, bounded, read_draft
from tutorium.course.formats.fences import mask_code
from tutorium.course.formats.marks import CLOSE, OPEN, PLACE, Masks, plain
from tutorium.course.formats.sections import without_sections
from tutorium.course.indexing.outline import is_index, title_of_name
from tutorium.course.indexing.splitting import heading_text, split
from tutorium.course.settings import moment
from tutorium.course.visibility.labels import (
    TASK_WORD,
    Censor,
    is_chemistry,
    kind_of_label,
    may_be_innocent,
    words,
)

_YES = ("true", "yes", "on", "1", "y")
_NO = ("false", "no", "off", "0", "n")
_HIDES_IF_YES = ("hidden", "hide", "draft", "private", "unlisted", "instructor_only", "solution")
_HIDES_IF_NO = ("published", "publish", "visible", "public")
_STATES = ("draft", "hidden", "private", "unpublished", "instructor", "instructors", "teacher")
# An export's links within its course lead nowhere outside the LMS.
_LMS_LINK = re.compile(
    r"\[([^\[\]]{0,500})\]\((?:\$|%24|@@|%40%40)(?:IMS|WIKI_|CANVAS_|PLUGINFILE|@[A-Z])"
    r"(?:[^()\n]|\([^()\n]*\))*+\)"
)


def read_file(
    path: str,
    data: bytes,
    *,
    show: Collection[str] = (),
    forced: bool = False,
    doubt: bool = False,
    title: str | None = None,
    files: Files | None = None,
    preface: str = "",
    zone: tzinfo | None = None,
    drafts: list[PageDraft] | None = None,
) -> Document:
    """Raises `LeftOut`. `forced` overrides a page's own marks; with `doubt`, its name may mean
    either answers or chemistry. Readings of one file that share `drafts` parse it only once, if
    its format hid nothing."""
    file = PurePosixPath(path)
    name = FORMATS[file.suffix[1:].lower()]
    censor = Censor(show)
    try:
        draft = drafts[0] if drafts else read_draft(path, data, censor, files)
        if drafts == [] and not censor.removed:
            drafts.append(draft)
        if title:
            draft.fields["title"] = title
        if doubt and not is_chemistry(draft.text):
            raise Hidden("its name says solutions")
        document = _finish(draft, censor, file, preface, zone, forced=forced)
    except LeftOut:
        raise
    except RecursionError:
        raise LeftOut("its parts are nested too deeply") from None
    except Exception as error:  # each library fails in its own way on a damaged file
        raise LeftOut(f"it is damaged ({type(error).__name__}: {str(error)[:80]!r})") from error
    if not document.title:
        stem = (is_index(file) and file.parent.name) or file.stem
        document.title = file.name if name == "source" else title_of_name(stem)
    return document


def _finish(
    draft: PageDraft,
    censor: Censor,
    file: PurePosixPath,
    preface: str,
    zone: tzinfo | None,
    *,
    forced: bool,
) -> Document:
    fields = {key.replace("-", "_"): value for key, value in draft.fields.items()}
    if not forced and (mark := _hiding_mark(fields)):
        raise Hidden(f"it is marked {mark}")
    if not forced and draft.private:
        raise Hidden(draft.private)
    masks = Masks()
    text = mask_code(bounded(draft.text), masks, censor, markup=False)
    text = _LMS_LINK.sub(r"\1", text)
    first = re.match(rf"(?:[\s{OPEN}]|{PLACE}.*)*+(?:#{{1,2}} +(.+)|(.+)\n===+\n)", text)
    top = first or re.search(r"^# +(.+)()", text, re.MULTILINE)
    heading = heading_text(masks.restore(top[1] or top[2]).rstrip("# ")) if top else ""
    title = _field(fields, "title") or " ".join((draft.title or "").split())[:300] or heading
    strict = not may_be_innocent(f"{file} {title} {text}")
    if not forced and censor.hides(kind_of_label(title, strict=strict)):
        raise Hidden(f"its title is {title!r}")
    after_task = TASK_WORD.search(f"{words(str(file))} {title}") is not None
    # The title has been judged; a page that was let in must not lose its body to it.
    keep = first.end() if first and heading == title else 0
    after_task = after_task or TASK_WORD.search(text[:keep]) is not None
    body = without_sections(text[keep:], censor, after_task=after_task, strict=strict)
    text, marks = _unmark(text[:keep] + (preface and f"\n\n{preface}\n\n") + body, masks)
    release = _field(fields, "release", "release_date", "publishdate", "publish_date")
    try:
        released = moment(release, zone) if release else None
    except ValueError as error:
        raise LeftOut(f"its release date {error}") from None
    chapter = _field(fields, "chapter")
    number = _number(_field(fields, "chapter_number") or chapter)
    return Document(
        text=text,
        title=title,
        spans=split(text, marks, draft.anchors),
        chapter=f"Chapter {chapter}" if chapter and chapter.isdigit() else chapter,
        chapter_number=None if number is None else int(number),
        order=_number(_field(fields, "order", "weight", "nav_order", "sidebar_position")),
        address=_field(fields, "url", "permalink", "path"),
        release=released if released and released > time.time() else None,
        removed={kind: count for kind, count in censor.removed.items() if count},
        problems=[*draft.problems],
        includes=draft.includes,
    )


def _unmark(text: str, masks: Masks) -> tuple[str, list[tuple[int, str]]]:
    """The final text, and each mark with the offset at which it stood."""
    parts = []
    marks = []
    size = 0
    for index, part in enumerate(re.split(f"({OPEN}|{CLOSE}|{PLACE}.*)", text)):
        if index % 2:
            marks.append((size, part))
        elif part.strip():
            parts.append(
                masks.restore(re.sub(r"\n(?:[ \t]*\n)+", "\n\n", part)).strip("\n").rstrip()
            )
            size += len(parts[-1]) + 2
    return "\n\n".join(parts), marks


def _field(fields: dict[str, Any], *keys: str) -> str | None:
    for key in keys:
        value = fields.get(key)
        if value is not None and not isinstance(value, dict | list) and str(value).strip():
            return " ".join(plain(str(value)).split())[:300]
    return None


def _number(text: str | None) -> float | None:
    try:
        number = float(text or "")
    except ValueError:
        return None
    return number if math.isfinite(number) and abs(number) < 1e9 else None


def _hiding_mark(fields: dict[str, Any]) -> str | None:
    for keys, values in (
        (_HIDES_IF_YES, _YES),
        (_HIDES_IF_NO, _NO),
        (("status", "visibility", "audience"), _STATES),
    ):
        for key in keys:
            if (value := (_field(fields, key) or "").lower()) in values:
                return f"{key}: {value}"
    return None
