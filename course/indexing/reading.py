"""From a file's bytes, or a host's text, to a `Document`. All of this blocks."""

import math
import re
from pathlib import PurePosixPath
from typing import Any

from tutorium.course.album import Album
from tutorium.course.document import Document, LeftOut
from tutorium.course.formats import FORMATS
from tutorium.course.formats.assembly import Assembly
from tutorium.course.formats.decoding import GUESSED
from tutorium.course.formats.dispatch import read_draft
from tutorium.course.formats.draft import Files, PageDraft, bounded
from tutorium.course.formats.fences import mask_code
from tutorium.course.formats.figures import Figures
from tutorium.course.formats.marks import OPEN, PLACE, TOKEN, Asides, Masks, plain
from tutorium.course.formats.ocr import Ocr
from tutorium.course.indexing.outline import is_index, title_of_name
from tutorium.course.indexing.splitting import heading_text
from tutorium.course.settings import moment
from tutorium.course.visibility.cuts import serve
from tutorium.course.visibility.labels import is_faq, kind_of_label, words
from tutorium.course.visibility.sensitive_files import looks_like, may_hide_a_label

_YES = ("true", "yes", "on", "1", "y")
_NO = ("false", "no", "off", "0", "n")
_HIDES_IF_YES = ("hidden", "hide", "draft", "private", "unlisted", "instructor_only", "solution")
_HIDES_IF_NO = ("published", "publish", "visible", "public")
_STATES = ("draft", "hidden", "private", "unpublished", "instructor", "instructors", "teacher")
_COURSE_CODE = re.compile(r"[A-Z]{2,8}[ -]?\d{3,5}[A-Z]?(?:\W+\w+ 20\d\d)?")
_TOP = re.compile(rf"(?:[\s{OPEN}]|{PLACE}.*|{TOKEN.pattern})*+(?:#{{1,2}} +(.+)|(.+)\n===+\n)")


def read_document(
    path: str,
    data: bytes,
    *,
    title: str | None = None,
    preface: str = "",
    files: Files | None = None,
    extension: str | None = None,
    album: Album | None = None,
    ocr: Ocr | None = None,
) -> Document:
    """Raises `LeftOut`. `title` and `preface` are what an export or a host says of the file.
    `album` is filled with what its pictures are drawn from. Scans are read only with `ocr`."""
    file = PurePosixPath(path)
    extension = extension or file.suffix[1:].lower()
    figures = Figures(path, files, ocr, album)
    asides = Asides(figures)
    try:
        draft = read_draft(path, extension, data, asides, files)
        if title:
            draft.fields["title"] = title
        document = _finish(draft, asides, file, preface)
    except LeftOut:
        raise
    except RecursionError:
        raise LeftOut("its parts are nested too deeply") from None
    except Exception as error:  # each library fails in its own way on a damaged file
        raise LeftOut(f"it is damaged ({type(error).__name__}: {str(error)[:80]!r})") from error
    document.problems = list(dict.fromkeys(document.problems + figures.problems))
    document.unfinished = figures.awaits_ocr
    if not document.title:
        stem = (is_index(file) and file.parent.name) or file.stem
        document.title = file.name if FORMATS[extension] == "source" else title_of_name(stem)
    served = serve(document)
    document.spans = served.spans
    if suspicion := looks_like(path, document.title, served.text):
        document.doubts.append(f"it looks like {suspicion}")
    is_guessed = any(problem.startswith(GUESSED) for problem in document.problems)
    if is_guessed and may_hide_a_label(served):
        document.doubts.append(f"{GUESSED}, so its solutions may have been missed")
    return document


def _finish(draft: PageDraft, asides: Asides, file: PurePosixPath, preface: str) -> Document:
    fields = {key.replace("-", "_"): value for key, value in draft.fields.items()}
    masks = Masks()
    text = mask_code(bounded(draft.text), masks, asides, markup=False)
    first = _TOP.match(text)
    top = first or re.search(r"^# +(.+)()", text, re.MULTILINE)
    heading = heading_text(_line(masks.restore(top[1] or top[2])).rstrip("# ")) if top else ""
    given = _line(draft.title or "") or title_of_name(draft.name or "")
    title = _field(fields, "title") or given or heading
    # The title is judged as the whole page's, so a page that is let in keeps its body.
    keep = first.end() if first and heading == title else 0
    if _COURSE_CODE.fullmatch(title) and not is_index(file):  # every handout may begin so
        title += f": {_field(fields, 'subtitle') or title_of_name(file.stem)}"
    assembly = Assembly(asides, f"{words(str(file))}\n{title}")
    assembly.add(masks.restore(text[:keep]), judge=False)
    assembly.add(f"{preface}\n\n{masks.restore(text[keep:])}")
    whole, parts = assembly.finish()
    chapter = _field(fields, "chapter")
    number = _number(_field(fields, "chapter_number") or chapter)
    document = Document(
        whole=bounded(whole),
        parts=parts,
        anchors={_line(heading): anchor for heading, anchor in draft.anchors.items()},
        title=title,
        chapter=f"Chapter {chapter}" if chapter and chapter.isdigit() else chapter,
        chapter_number=None if number is None else int(number),
        order=_number(_field(fields, "order", "weight", "nav_order", "sidebar_position")),
        address=_field(fields, "url", "permalink", "path"),
        problems=draft.problems,
        doubts=list(dict.fromkeys(draft.doubts)),
        includes=draft.includes,
    )
    if mark := _hiding_mark(fields):
        document.labels["hidden"] = f"it is marked {mark}"
    if kind := kind_of_label(title, strict=not is_faq(words(str(file)))):
        document.labels[kind] = f"its title is {title!r}"
    if release := _field(fields, "release", "release_date", "publishdate", "publish_date"):
        try:
            moment(release)
            document.release = release
        except ValueError as error:
            document.doubts.append(f"its release date {error}")
    return document


def _line(text: str) -> str:
    line = " ".join(plain(TOKEN.sub("", text)).split())[:300]
    return re.sub(r"(?<!\S)\*(\w[\w ]*)\*(?!\S)", r"\1", line)


def _field(fields: dict[str, Any], *keys: str) -> str | None:
    for key in keys:
        value = fields.get(key)
        if value is not None and not isinstance(value, dict | list) and str(value).strip():
            return _line(str(value))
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
