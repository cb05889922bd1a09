"""Telling from names and text that two files are versions of one thing. Pure."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from heapq import nsmallest
from typing import NamedTuple, TypeAlias

from tutorium.course.entry import Entry
from tutorium.course.sources.kinds import is_archive, without_archives
from tutorium.course.sources.tree import extension

Sketch: TypeAlias = frozenset[int]

SKETCH_SIZE = 128
MOST_RIVALS = 50  # namesakes with which one old copy is compared
# The share of their runs of three words that two versions have in common, at least.
ALIKE_IF_CALLED_OLD, ALIKE_IF_NUMBERED, ALIKE_IF_DATED, ALIKE_UNDER_ANY_NAME = 0.1, 0.4, 0.7, 0.6

_OLD = (
    "old|older|outdated|obsolete|superseded|deprecated|previous|prev|backups?|bak|archived?|orig"
    "|original|conflicted copy|unused|do[ _-]?not[ _-]?use"
    "|(?:last|previous)[ _-](?:year|term|semester)"
    "|alte?|veraltet|archiv|vanha|vanhat|ancien|ancienne|antigu?[oa]|viej[oa]|vecchi[oa]|gammal"
    "|gammel|oude?|star[yae]|старый|старая"
)
_NEW = "new|newer|final|updated?|revised|corrected|fixed|latest|current|neue?|uusi|nouveau|nuevo"
_TERM = "(?:spring|summer|fall|autumn|winter|[ws]s|[ws][io]se|[hv]t)[ _-]?"
_MARK = re.compile(
    rf"(?<![^\W_])(?:(?:(?P<old>{_OLD})|(?P<new>{_NEW}))(?P<round>\d)?"
    r"(?:[ _-](?:versions?|versio|files|stuff|materials?))?"
    r"|(?P<copy>copy(?: of| \d{1,3})?|kopi[aeo]?|c[oó]pi[ae]|копия)"
    r"|(?:v|ver|version|rev)[ _-]?(?P<version>\d{1,4}(?:\.\d{1,4})*)"
    rf"|(?:{_TERM})?(?P<date>20\d\d(?:[-_.]?\d\d){{0,2}})|(?:{_TERM}|[fs])(?P<year>[23]\d)"
    r")(?![^\W_])|\((?P<again>\d{1,3})\)"
)
_JOINT = re.compile(r"(?<=[a-z]{2})(?=[A-Z]|v\d|20\d\d)")  # as in "SyllabusOld"


class Name(NamedTuple):
    """A path, apart from what says which version it is."""

    folders: tuple[str, ...]
    stem: str
    age: int  # below 0 if it is called old, above if new
    dates: tuple[str, ...]
    numbers: tuple[int, ...]
    is_copy: bool  # named as a browser or a file manager names one

    @property
    def is_marked(self) -> bool:
        return bool(self.age or self.numbers or self.is_copy)


class Withheld(NamedTuple):
    """A file or a folder that learners do not get whole."""

    path: str
    time: float  # from when on a new file may be a version of it
    by_teacher: bool = True
    entry: Entry | None = None
    sketch: Sketch = frozenset()  # of a file that has gone


@lru_cache(50_000)
def name_of(path: str, *, is_folder: bool = False) -> Name:
    *folders, stem = _JOINT.sub(" ", without_archives(path)).casefold().split("/")
    parts = [*folders, stem if is_folder else stem.rpartition(".")[0] or stem]
    found = (each.groupdict() for part in parts for each in _MARK.finditer(part))
    marks = [(kind, text) for each in found for kind, text in each.items() if text]
    kinds = [kind for kind, _ in marks]
    numbered = (text for kind, text in marks if kind in ("version", "again", "round"))
    dated = ("20" * (kind == "year") + text for kind, text in marks if kind in ("date", "year"))
    bare = [" ".join(re.findall(r"[^\W_]+", _MARK.sub(" ", part))) for part in parts]
    return Name(
        tuple(filter(None, bare[:-1])),
        bare[-1] or parts[-1],
        -1 if "old" in kinds else kinds.count("new"),
        tuple(re.sub(r"\D", "", text) for text in dated),
        tuple(int(number) for text in numbered for number in text.split(".")),
        "copy" in kinds or "again" in kinds,
    )


def sketch(text: str) -> Sketch:
    """A sample of a text's runs of three words, the same for the same runs."""
    words = re.findall(r"\w+", text[:50_000].casefold())
    runs = (" ".join(words[at : at + 3]) for at in range(max(len(words) - 2, bool(words))))
    return frozenset(nsmallest(SKETCH_SIZE, {zlib.crc32(run.encode()) for run in runs}))


def likeness(one: Sketch, other: Sketch) -> float:
    sample = nsmallest(SKETCH_SIZE, one | other)
    return sum(each in one and each in other for each in sample) / max(1, len(sample))


def old_copies(
    entries: Iterable[Entry], sketch_of: Callable[[Entry], Sketch]
) -> Iterator[tuple[Entry, Entry]]:
    """Each old copy, with the newest version."""
    groups, by_stem = defaultdict(list), defaultdict(list)
    for entry in entries:
        name = name_of(entry.path)
        rank = name.age, name.dates, name.numbers, entry.since, not name.is_copy
        groups[name.folders, name.stem, extension(entry.path)].append((rank, name, entry))
        if name.age >= 0:
            by_stem[name.stem].append(entry)
    for group in groups.values():
        _, newest_name, newest = max(group, key=lambda each: each[0])
        for _, name, entry in group:
            # Notes of two days may share a template; two years' versions of a page do not.
            is_daily = name.dates != newest_name.dates and max(map(len, ["", *name.dates])) > 6
            least = ALIKE_IF_DATED if is_daily else ALIKE_IF_NUMBERED
            least = ALIKE_IF_CALLED_OLD if name.age < 0 else least
            rivals = [newest] * (name != newest_name)
            if newest_name.age < 0:  # its successor may be in another folder or format
                rivals, least = by_stem[name.stem][:MOST_RIVALS], ALIKE_IF_NUMBERED
            for rival in rivals:
                if likeness(sketch_of(entry), sketch_of(rival)) >= least:
                    yield entry, rival
                    break


def new_versions(
    entries: Sequence[Entry], withheld: Iterable[Withheld], sketch_of: Callable[[Entry], Sketch]
) -> Iterator[tuple[Entry, str]]:
    """Each entry that may be a new version of something withheld, with the path of that."""
    last = max((each.since for each in entries), default=0)
    by_stem, by_run, folders = defaultdict(list), defaultdict(list), {}
    sketched: list[Withheld] = []
    for each in withheld:
        by_stem[name_of(each.path).stem].append(each)
        if each.entry is None:
            name = name_of(each.path, is_folder=True)
            folders[*name.folders, name.stem] = each
        if each.by_teacher and each.time < last:
            each = each._replace(sketch=sketch_of(each.entry)) if each.entry else each
            for run in each.sketch:
                by_run[run].append(len(sketched))
            sketched.append(each)
    for entry in entries if by_stem else ():
        name = name_of(entry.path)
        found = [each for each in by_stem.get(name.stem, ()) if _is_namesake(entry, each)]
        for depth in range(1, len(name.folders) + 1):
            if (folder := folders.get(name.folders[:depth])) and entry.since > folder.time:
                found.append(folder)
        if by_run and not found:
            own = sketch_of(entry)
            nearest = Counter(at for run in own for at in by_run.get(run, ())).most_common(3)
            for each in (sketched[at] for at, _ in nearest):
                if entry.since > each.time and likeness(own, each.sketch) >= ALIKE_UNDER_ANY_NAME:
                    found.append(each)
        if other := next((each.path for each in found if each.path != entry.path), None):
            yield entry, other


def _is_namesake(entry: Entry, withheld: Withheld) -> bool:
    own, other = name_of(entry.path), name_of(withheld.path)
    is_beside = own.folders == other.folders
    if not withheld.by_teacher:
        if entry.place.item:  # its LMS has said whether learners get it
            return False
        if is_beside and own.is_marked and not other.is_marked:
            return True
    if entry.since <= withheld.time:
        return False
    if is_beside or own.stem in ("index", "readme"):
        return is_beside
    # It may have been dropped alone, or have come in an archive of another name.
    inner = [
        name.folders[is_archive(path.partition("/")[0]) :]
        for name, path in ((own, entry.path), (other, withheld.path))
    ]
    shorter, longer = sorted(inner, key=len)
    return longer[len(longer) - len(shorter) :] == shorter
