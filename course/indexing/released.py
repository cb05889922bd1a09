"""Pages that releases up to schema 16 stored. They kept what learners got, not what was read.

A host's page has no file to be read again, so its parts are found by comparing the versions that
were stored for each choice of `show`.
"""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from difflib import SequenceMatcher
from itertools import accumulate, pairwise, takewhile
from typing import cast

from msgspec.structs import asdict

from tutorium.course.document import Document, Mark, Part, Served
from tutorium.course.formats.assembly import digest
from tutorium.course.visibility.cuts import serve
from tutorium.course.visibility.labels import kind_of_label
from tutorium.course.visibility.sensitive_files import looks_like

_KINDS: tuple[Mark, ...] = ("solutions", "notes")
_SAME = ("title", "chapter", "chapter_number", "order", "address", "problems", "includes")


def from_release(
    path: str, document: Served | None, kept: Served | None, shown: Mapping[str, Served]
) -> Document | None:
    """Why a page that was only `kept` was hidden is the caller's to keep."""
    old = document or kept or shown.get("solutions") or shown.get("notes")
    if old is None:
        return None
    new = Document(**{key: value for key, value in asdict(old).items() if key in _SAME})
    if not (document or kept):
        kind: Mark = kind_of_label(old.title) or ("solutions" if "solutions" in shown else "notes")
        new.labels[kind] = f"its title is {old.title!r}"
    cuts = [(cut.at, cast(Mark, cut.kind), _spaced(old.text, cut.at, cut.text)) for cut in old.cuts]
    for kind in _KINDS:
        if fuller := shown.get(",".join(sorted({kind, *new.labels}))):
            cuts += ((at, kind, text) for at, text in _insertions(old.text, fuller.text))
    pieces, position, size = [], 0, 0
    for at, kind, text in sorted(cuts, key=lambda cut: cut[0]):
        pieces += [old.text[position:at], text]
        size += at - position + len(text)
        id = f"{digest(text)}-{digest(old.text[max(0, at - 100) : at])[:6]}"
        new.parts.append(Part(id, size - len(text), size, mark=kind))
        position = at
    new.whole = "".join([*pieces, old.text[position:]])
    edges = sorted(
        {0, len(new.whole), *(at for each in new.parts for at in (each.start, each.end))}
    )
    marked = {each.start for each in new.parts}
    for start, end in pairwise(edges):
        for found in re.compile(r"\S(?:(?!\n\n).)*", re.DOTALL).finditer(new.whole, start, end):
            new.parts += [Part(digest(found[0]), *found.span())] * (start not in marked)
    new.parts.sort(key=lambda part: part.start)
    new.anchors = {
        span.headings[-1]: span.anchor for span in old.spans if span.headings and span.anchor
    }
    new.spans = old.spans
    if serve(new).text != old.text:  # the white space at a cut differs
        new.spans = []
    if old.release:
        new.release = datetime.fromtimestamp(min(old.release, 2.5e11), UTC).isoformat()
    if suspicion := looks_like(path, old.title, old.text):
        new.doubts.append(f"it looks like {suspicion}")
    return new


def _spaced(text: str, at: int, cut: str) -> str:
    """A file's cuts were stored without the empty line that parted them from the rest."""
    if at >= len(text):
        return f"\n\n{cut}"
    return cut + "\n\n" * (at == 0 or text[at - 2 : at] == "\n\n")


def _insertions(served: str, fuller: str) -> Iterator[tuple[int, str]]:
    """What `fuller` has beyond `served`, and where in that it belongs."""
    ours, theirs = (re.findall(r"\n*.+", text) for text in (served, fuller))
    offsets = [0, *accumulate(map(len, ours))]
    matcher = SequenceMatcher(None, [*map(str.strip, ours)], [*map(str.strip, theirs)])
    for change, start, end, first, last in matcher.get_opcodes():
        if change not in ("insert", "replace"):
            continue
        pairs = [("".join(ours[start:end]), "".join(theirs[first:last]))]
        if end - start == last - first:
            pairs = list(zip(ours[start:end], theirs[first:last], strict=True))
        for line, (before, after) in enumerate(pairs, start):
            head = _shared(before, after)
            tail = _shared(before[head:][::-1], after[head:][::-1])
            gap = "\n\n" * (not line and not before)
            yield offsets[line] + head, after[head : len(after) - tail] + gap


def _shared(one: str, other: str) -> int:
    """How many characters both begin with."""
    return sum(takewhile(bool, map(str.__eq__, one, other)))
