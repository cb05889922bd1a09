"""What new uploads do to a course's pages, and putting them in the place of the old."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

import msgspec
from msgspec.structs import replace

from tutorium.course.entry import UPLOADS, Entry, Source
from tutorium.course.sources.uploads import laid
from tutorium.course.visibility.switches import Switch
from tutorium.db.course import CourseChange
from tutorium.db.uploads import Upload

LISTED_CHANGES = 200
_NO_BYTES = hashlib.sha256().hexdigest()  # what a download that failed leaves


class Changes(msgspec.Struct):
    """How an upload's pages differ from those of the one that it replaced."""

    added: list[str]
    changed: list[str]
    removed: list[str]
    more: int  # how many are not listed


async def publish(
    change: CourseChange, published: Collection[Upload], new: Collection[Upload], source: Source
) -> None:
    """`source` has the pages of the `published` uploads with the `new` laid over them."""
    staying = {each.blob for each in laid([*published, *new]).values()}
    leaving = [*new, *(each for each in published if each.blob not in staying)]
    await change.uploads.replace(
        [(each.path, each.stage) for each in leaving],
        [replace(each, stage="published") for each in new if each.blob in staying],
    )
    await change.put_source(UPLOADS, source.encoded(), source.readings)
    blobs = {each.blob for each in (*published, *new)}
    for item, text in (await change.switches()).items():
        if (switch := msgspec.json.decode(text, type=Switch)).given(blobs) is not switch:
            await change.put_switch(item, switch.given(blobs).encoded())


def emptied(
    new: Iterable[Upload], earlier: Sequence[Entry], entries: Sequence[Entry]
) -> dict[Upload, str]:
    """The uploads that give no page where their predecessors gave some, each with the reason."""
    had, has = _by_place(earlier), _by_place(entries)
    refused = {}
    for upload in new:
        # An unpacked export's record gives no page itself, but its whole export depends on it.
        folder = upload.path[: upload.path.rfind("/") + 1]
        is_record = upload.path.endswith((".xml", ".yml", ".yaml"))
        old = had.get(upload.path) or (had.get(f"\n{folder}", []) if is_record else [])
        if not any(each.reading for each in old):
            continue
        paths = (each.path for each in old)
        now = has.get(upload.path) if upload.path in had else None
        now = now or [entry for path in paths for entry in has.get(path, ())]
        pages = (each for each in now if each.reading and each.digest != _NO_BYTES)
        if all(each.problem for each in pages) and not any(each.on_purpose for each in now):
            reasons = (each.problem or each.left_out or "it is empty" for each in now)
            refused[upload] = next(filter(None, reasons), "it has no pages")
    return refused


def changes_of(
    new: Iterable[Upload],
    published: Iterable[Upload],
    earlier: Sequence[Entry],
    entries: Sequence[Entry],
) -> dict[str, str]:
    """`Changes` as JSON, by the path of each upload that replaces one."""
    before, after, found = _by_place(earlier), _by_place(entries), {}
    for path in {each.path for each in new} & {each.path for each in published}:
        had, has = (
            {each.path: version_of(each) for each in pages.get(path, ()) if each.reading}
            for pages in (before, after)
        )
        changed = {each for each in had.keys() & has.keys() if had[each] != has[each]}
        kinds = [has.keys() - had.keys(), changed, had.keys() - has.keys()]
        added, altered, removed = (sorted(each)[:LISTED_CHANGES] for each in kinds)
        more = sum(max(0, len(each) - LISTED_CHANGES) for each in kinds)
        found[path] = msgspec.json.encode(Changes(added, altered, removed, more)).decode()
    return found


def version_of(entry: Entry) -> object:
    """What a teacher would call a change to a page."""
    place = entry.place
    return (
        entry.digest,
        entry.left_out,
        place.title,
        place.preface,
        place.chapter,
        place.restrictions,
    )


def _by_place(entries: Iterable[Entry]) -> Mapping[str, list[Entry]]:
    """Each entry under its path, its upload, and the folder of its export after a line break."""
    found = defaultdict(list)
    for entry in entries:
        root = entry.place.root
        for key in {entry.path, entry.upload, None if root is None else f"\n{root}"}:
            if key:
                found[key].append(entry)
    return found
