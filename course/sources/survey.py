"""From a course's files to its sources: archives are unpacked, and exports and sites understood.

Every file ends up as a source, or as part of one, so none is passed over in silence. All of this
blocks.
"""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import msgspec

from tutorium.course.document import LeftOut, Place
from tutorium.course.settings import CourseSettings
from tutorium.course.sources.archives import MAX_NESTING, Allowance, unpack
from tutorium.course.sources.kinds import is_archive, unopened, unreadable
from tutorium.course.sources.tree import File, Plan, Scratch, Tree, extension
from tutorium.course.visibility.rules import Rules, Verdict
from tutorium.course.visibility.sensitive_files import names_marks

MAX_FILES = 20_000  # that are read; as many again are named as skipped

_TEX_PARTS = ("tex", "sty", "cls", "ltx", "tikz", "def")


class _Kind(NamedTuple):
    module: str  # imported only when needed, to keep its libraries out of the server's memory
    marker: str  # a file that gives it away, as a pattern from the export's or site's own folder

    @property
    def is_export(self) -> bool:
        return self.module.startswith("exports.")


# Where one folder has the marks of several, the first counts.
_KINDS = [
    _Kind("exports.moodle", r"moodle_backup\.xml"),
    # Canvas's own files count too, in case the manifest was not copied with them.
    _Kind(
        "exports.manifests",
        r"imsmanifest\.xml|wiki_content/[^/]+\.html|course_settings/module_meta\.xml"
        r"|[^/]+/assignment_settings\.xml",
    ),
    # Moodle 1.9, OpenOlat, Open edX and Sakai.
    _Kind(
        "exports.unknown",
        r"moodle\.xml|runstructure\.xml|policies/[^/]+/policy\.json|lessonbuilder\.xml",
    ),
    _Kind("sites.jupyter_book", r"_toc\.yml|myst\.yml"),
    _Kind("sites.quarto", r"_quarto\.ya?ml"),
    _Kind("sites.mkdocs", r"mkdocs\.ya?ml"),
    _Kind("sites.jekyll", r"_config\.ya?ml"),
]


@dataclass(frozen=True, slots=True)
class Source:
    path: str
    verdict: Verdict
    file: File = File()  # noqa: RUF009 (it is frozen)
    place: Place = Place()  # noqa: RUF009
    upload: str | None = None  # the one that it came from
    as_written: bool = False  # a teacher wrote it for learners, so nothing in it is hidden


@dataclass
class Scan:
    sources: list[Source] = field(default_factory=list)
    parts: dict[str, File] = field(default_factory=dict)  # what a LaTeX file may take in

    @property
    def material(self) -> dict[str, Source]:
        """By path, without what is skipped."""
        return {each.path: each for each in self.sources if not each.verdict.skipped}


class _Item(NamedTuple):
    file: File
    place: Place
    aside: str | None = None  # why it is no material, unless `include` names it


class Surveyor:
    """Remembers verdicts, digests and unpacked archives from one survey to the next."""

    def __init__(self, settings: CourseSettings) -> None:
        self._rules = Rules(settings)
        self._settings = settings
        self._scratch = Scratch()
        self._digests: dict[Path, File] = {}
        self._archives: dict[str, tuple[Tree, int, int]] = {}
        self._met: set[str] = set()
        self._sources: dict[str, tuple[_Item, Source]] = {}  # those that were to be read
        self._allowance = Allowance()

    def survey(self, files: Tree | File) -> Scan:
        """`files` may be one archive. Raises `LeftOut` if the whole cannot be used."""
        self._allowance, self._met = Allowance(), set()
        tree = self._unpacked(files) if isinstance(files, File) else files
        scan, unlisted = Scan(), 0
        read = skipped = 0
        known, self._sources = self._sources, {}
        for path, item in self._items(tree, "", Place(), 0):
            same = path in known and known[path][0] == item
            source = known[path][1] if same else self._source(path, item, scan)
            if source.verdict.is_read and path not in scan.parts:
                self._sources[path] = item, source
            read += source.verdict.is_read
            skipped += not source.verdict.is_read
            if read > MAX_FILES:
                raise LeftOut(f"it has more than {MAX_FILES:,} readable files")
            if source.verdict.is_read or skipped <= MAX_FILES:
                scan.sources.append(source)
            else:
                unlisted += 1
        if unlisted:
            reason = f"only the first {MAX_FILES:,} files that are not read are named"
            scan.sources.append(Source(f"({unlisted:,} more files)", Verdict(skipped=reason)))
        self._archives = {key: kept for key, kept in self._archives.items() if key in self._met}
        members = [file for tree, _, _ in self._archives.values() for file in tree.values()]
        self._scratch.keep_only([*members, *(each.file for each in scan.sources)])
        return scan

    def close(self) -> None:
        self._scratch.close()

    def _items(
        self, tree: Tree, prefix: str, outer: Place, depth: int
    ) -> Iterator[tuple[str, _Item]]:
        for name, item in sorted(self._planned(tree, prefix).items()):
            path, item = prefix + name, item._replace(place=item.place.within(outer))
            if not is_archive(name) or item.file.refusal or path in self._rules.exclude:
                yield path, item
                continue
            try:
                if refusal := unopened(path, item.file.size):
                    raise LeftOut(refusal)
                if depth == MAX_NESTING:
                    raise LeftOut(f"it is an archive within {MAX_NESTING} others")
                members = self._unpacked(item.file)
            except LeftOut as error:
                yield path, _Item(File(refusal=str(error)), item.place)
            else:
                label = item.place.label or item.place.title
                place = msgspec.structs.replace(item.place, title=None, label=label, preface="")
                for inner, member in self._items(members, f"{path}/", place, depth + 1):
                    if place.item and member.place.item == place.item:
                        id = place.item + inner.removeprefix(path)
                        member = member._replace(
                            place=msgspec.structs.replace(member.place, item=id)
                        )
                    yield inner, member

    def _planned(self, tree: Tree, prefix: str) -> dict[str, _Item]:
        """An export or a site within another decides for its own folder, but can only hide more."""
        roots: dict[str, _Kind] = {}
        for kind in _KINDS:
            marker = re.compile(rf"(?:^|(?<=/))(?:{kind.marker})\Z")
            for path in tree:
                if found := marker.search(path):
                    roots.setdefault(path[: found.start()], kind)
        items = {path: _Item(file, Place()) for path, file in tree.items()}
        for root, kind in sorted(roots.items()):
            own = {path[len(root) :]: file for path, file in tree.items() if path.startswith(root)}
            try:
                reader = import_module(f"tutorium.course.sources.{kind.module}")
                plan = reader.plan(own, self._settings if kind.is_export else self._settings.zone())
            except Exception as error:  # what is published cannot be told, so nothing is
                reason = f"its site's or export's records make no sense ({type(error).__name__})"
                reason = str(error) if isinstance(error, LeftOut) else reason
                plan = Plan(places=dict.fromkeys(own, Place(hidden=reason)))
                plan.skipped = dict.fromkeys(own if kind.is_export else (), reason)
            origin = Place(root=prefix + root, course=plan.name or None, export=plan.export)
            self._apply(plan, items, root, origin, is_export=kind.is_export)
        return items

    def _apply(
        self, plan: Plan, items: dict[str, _Item], root: str, origin: Place, *, is_export: bool
    ) -> None:
        marker = root + min((*plan.used, *plan.skipped), default="")
        around = items[marker].place.restrictions if marker in items else Place()
        for name in plan.used:
            items.pop(root + name, None)
        for name, made in plan.made.items():
            file = self._scratch.add([made.encode()]) if isinstance(made, str) else made
            items[root + name] = _Item(file, around)
        for name, place in plan.places.items():
            if item := items.get(root + name):
                place = place.within(origin).within(item.place.restrictions)
                items[root + name] = item._replace(place=place)
        for name, reason in plan.skipped.items():
            if is_export and name not in plan.used:
                items[root + name] = _Item(File(refusal=reason), Place())
            elif item := items.get(root + name):
                items[root + name] = item._replace(aside=reason)
        for name in plan.places if is_export else ():
            if root + name in items and names_marks(name):
                refusal = "its name says that it holds learners' data or marks"
                items[root + name] = _Item(File(refusal=refusal), Place())

    def _source(self, path: str, item: _Item, scan: Scan) -> Source:
        file, place, aside = item
        skipped = file.refusal or unreadable(path, file.size)
        is_part = file.location and extension(path) in _TEX_PARTS
        if skipped and not is_part:
            return Source(path, Verdict(skipped=aside or skipped))
        verdict = self._rules.judge(path, place)
        if aside and not verdict.forced:
            return Source(path, Verdict(skipped=aside))
        if not verdict.is_read:
            return Source(path, verdict)
        try:
            file = self._digested(file)
        except LeftOut as error:
            return Source(path, Verdict(skipped=str(error)))
        if is_part and not verdict.hidden:
            scan.parts[path] = file
        return (
            Source(path, Verdict(skipped=skipped))
            if skipped
            else Source(path, verdict, file, place)
        )

    def _digested(self, file: File) -> File:
        """Only the bytes count from here on, so saving a file unchanged is no change."""
        if file.digest or file.location is None:
            return file
        known = self._digests.get(file.location)
        if known is None or (known.stamp, known.size) != (file.stamp, file.size):
            try:
                with file.location.open("rb") as opened:
                    digest = hashlib.file_digest(opened, "sha256").hexdigest()
            except OSError as error:
                raise LeftOut(f"it cannot be opened ({error.strerror})") from None
            known = self._digests[file.location] = replace(file, digest=digest)
        return replace(known, stamp=())

    def _unpacked(self, archive: File) -> Tree:
        archive, left = self._digested(archive), self._allowance
        assert archive.location is not None
        tree, members, size = self._archives.get(archive.digest, ({}, 0, 0))
        # A system may clear old files out of its temporary folder.
        if tree and all(each.location.exists() for each in tree.values() if each.location):
            left.spend(members, size)
        else:
            before = replace(left)
            tree = unpack(archive.location, self._scratch, left)
            members, size = before.members - left.members, before.size - left.size
        if not tree:
            raise LeftOut("it is an archive with no files")
        self._archives[archive.digest] = tree, members, size
        self._met.add(archive.digest)
        return tree
