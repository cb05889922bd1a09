"""What hiding took out of a page.

It is found by reading the page again with one kind of block let in, and comparing. So no format's
reader has to keep track of it.
"""

from difflib import SequenceMatcher
from itertools import accumulate, takewhile

from tutorium.course.document import Cut

MAX_COMPARED_LINES = 20_000  # comparing takes quadratic time at worst


def cuts_between(served: str, whole: str, kind: str) -> list[Cut]:
    """The pieces of `whole` that `served` lacks."""
    ours, theirs = served.split("\n\n"), whole.split("\n\n")
    if len(theirs) > MAX_COMPARED_LINES:
        known = set(ours)
        return [Cut(len(served), kind, "\n\n".join(each for each in theirs if each not in known))]
    offsets = [0, *accumulate(len(each) + 2 for each in ours)]
    cuts = []
    for change, start, end, first, last in SequenceMatcher(None, ours, theirs).get_opcodes():
        kept, given = "\n\n".join(ours[start:end]), "\n\n".join(theirs[first:last])
        if change in ("insert", "replace"):
            cuts += _within(kept, given, min(offsets[start], len(served)), kind)
    return [cut for cut in cuts if cut.text.strip()]


def _within(kept: str, given: str, offset: int, kind: str) -> list[Cut]:
    """Line by line, and within a line where an answer stood beside its question."""
    ours, theirs = kept.split("\n"), given.split("\n")
    if not kept or len(theirs) > MAX_COMPARED_LINES:
        return [Cut(offset, kind, given)]
    offsets = [0, *accumulate(len(each) + 1 for each in ours)]
    cuts = []
    for change, start, end, first, last in SequenceMatcher(None, ours, theirs).get_opcodes():
        if change not in ("insert", "replace"):
            continue
        pairs = [("\n".join(ours[start:end]), "\n".join(theirs[first:last]))]
        if end - start == last - first:
            pairs = list(zip(ours[start:end], theirs[first:last], strict=True))
        for line, (before, after) in enumerate(pairs, start):
            head = _shared(before, after)
            tail = _shared(before[head:][::-1], after[head:][::-1])
            at = offset + min(offsets[line] + head, len(kept))
            cuts.append(Cut(at, kind, after[head : len(after) - tail]))
    return cuts


def _shared(one: str, other: str) -> int:
    """How many characters both begin with."""
    return sum(takewhile(bool, map(str.__eq__, one, other)))


def as_markdown(served: str, cut: Cut) -> str:
    """A cut from within a block of code gets a fence of its own."""
    before = served[: cut.at].split("\n")
    is_code = sum(line.lstrip("> ").startswith("```") for line in before) % 2
    return f"```\n{cut.text}\n```" if is_code else cut.text
