"""What was added on top of a page: filled-in fields, check boxes, typed notes and strike-outs.

Comments, which a viewer shows only when asked, are not read.
"""

import ctypes
from collections.abc import Callable, Iterator
from typing import Any

from pypdfium2 import raw

from tutorium.course.formats.pdf.drawings import as_stroke
from tutorium.course.formats.pdf.geometry import Rect, Style, Word
from tutorium.course.formats.pdf.unseen import CONTRAST, PageView, Pixels

_NOT_SHOWN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_CHOSEN = (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_PENNED = (raw.FPDF_ANNOT_INK, raw.FPDF_ANNOT_LINE)
_READ = (raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_STRIKEOUT, *_PENNED)


def read_annotations(sheet: PageView, size: float) -> tuple[list[Word], list[Rect], bool]:
    """Each line of text as one word of that `size`, the rules that strike text out, and whether
    anything is in a layer. PDFium draws those even if the layer is off, so they are not read."""
    is_layered = False
    texts = []
    strikes: list[Rect] = []
    form = sheet.page.formenv
    for index in range(raw.FPDFPage_GetAnnotCount(sheet.page)):
        note = raw.FPDFPage_GetAnnot(sheet.page, index)
        kind, place = raw.FPDFAnnot_GetSubtype(note), raw.FS_RECTF()
        if raw.FPDFAnnot_HasKey(note, b"OC"):
            is_layered |= kind != raw.FPDF_ANNOT_LINK
        elif kind in _READ and not raw.FPDFAnnot_GetFlags(note) & _NOT_SHOWN:
            raw.FPDFAnnot_GetRect(note, place)
            box = Rect(*sheet.upright.on_rect(place.left, place.bottom, place.right, place.top))
            if kind == raw.FPDF_ANNOT_STRIKEOUT:
                strikes += _strikes(note, sheet.upright)
            elif kind in _PENNED:
                strikes += as_stroke(box)
            elif kind == raw.FPDF_ANNOT_FREETEXT:
                text = _string(raw.FPDFAnnot_GetStringValue, note, b"Contents")
                texts.append((text, box, bool(raw.FPDFAnnot_HasKey(note, b"AP"))))
            elif form:
                value = _value(form, note)
                texts.append((value, box, value not in ("☐", "☒")))
        raw.FPDFPage_CloseAnnot(note)
    texts = [each for each in texts if each[0].strip() and sheet.box.shared(each[1]).area]
    if any(must_show for _, _, must_show in texts):
        drawn, bare = sheet.pixels(), sheet.pixels(draw_annots=False, may_draw_forms=False)
        texts = [each for each in texts if not each[2] or _shows(sheet, each[1], drawn, bare)]
    return [word for text, box, _ in texts for word in _lines(text, box, size)], strikes, is_layered


def _shows(sheet: PageView, box: Rect, drawn: Pixels, bare: Pixels) -> bool:
    """Whether it adds more than a frame and an even fill."""
    edge = min(3, (box.bottom - box.top) / 4)
    inner = Rect(box.left + edge, box.top + edge, box.right - edge, box.bottom - edge)
    part = sheet.part(drawn, inner).astype(int)
    added, contrast = abs(part - sheet.part(bare, inner)), abs(part - part[:1, :1])
    return bool(min(added.max(initial=0), contrast.max(initial=0)) >= CONTRAST)


def _string(get: Callable[..., int], *arguments: Any) -> str:
    length = get(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (length // 2))()
    get(*arguments, buffer, length)
    return bytes(buffer)[:-2].decode("utf-16-le", "replace")


def _value(form: Any, field: Any) -> str:
    kind = raw.FPDFAnnot_GetFormFieldType(form, field)
    if kind in _TICKED:
        return "☒" if raw.FPDFAnnot_IsChecked(form, field) else "☐"
    if kind in _CHOSEN:
        labels = [
            _string(raw.FPDFAnnot_GetOptionLabel, form, field, option)
            for option in range(raw.FPDFAnnot_GetOptionCount(form, field))
            if raw.FPDFAnnot_IsOptionSelected(form, field, option)
        ]
        if labels:
            return ", ".join(labels)
    elif (
        kind != raw.FPDF_FORMFIELD_TEXTFIELD
        or raw.FPDFAnnot_GetFormFieldFlags(form, field) & raw.FPDF_FORMFLAG_TEXT_PASSWORD
    ):
        return ""
    return _string(raw.FPDFAnnot_GetFormFieldValue, form, field)


def _strikes(note: Any, upright: Any) -> Iterator[Rect]:
    corners = raw.FS_QUADPOINTSF()
    for index in range(raw.FPDFAnnot_CountAttachmentPoints(note)):
        raw.FPDFAnnot_GetAttachmentPoints(note, index, corners)
        xs = [getattr(corners, f"x{n}") for n in "1234"]
        ys = [getattr(corners, f"y{n}") for n in "1234"]
        box = Rect(*upright.on_rect(min(xs), min(ys), max(xs), max(ys)))
        middle = (box.top + box.bottom) / 2
        yield Rect(box.left, middle, box.right, middle)


def _lines(text: str, box: Rect, size: float) -> Iterator[Word]:
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    spare = box.bottom - box.top - 1.2 * size * len(lines)
    top = box.top + (spare / 2 if spare < 1.5 * size else 0)
    for line in lines:
        right = min(box.right, box.left + 0.5 * size * max(2, len(line)))
        yield Word(
            line, box.left, top, right, top + 1.2 * size, Style(top + 0.9 * size, size), True
        )
        top += 1.2 * size
