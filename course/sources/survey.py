"""Finding the files to read: archives are unpacked, and exports and sites understood.

Every file is listed, or is part of one that is, so none is passed over in silence. All of this
blocks.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from posixpath import dirname
from typing import NamedTuple

import msgspec

from tutorium.course.document import LeftOut, LmsPosition, Place
from tutorium.course.entry import folders_of
from tutorium.course.formats import PICTURE
from tutorium.course.settings import CourseSettings
from tutorium.course.sources.archives import MAX_NESTING, Allowance, Overflow, unpack
from tutorium.course.sources.kinds import is_archive, is_packed, is_picture, unopened, unreadable
from tutorium.course.sources.pictures import PictureLinks, may_be_pages
from tutorium.course.sources.tree import File, Plan, Scratch, Tree, extension
from tutorium.course.visibility.rules import EXCLUDED, Rules
from tutorium.course.visibility.sensitive_files import names_marks

MAX_FILES = 20_000  # that are read; as many again are named as skipped

_ADDED = "it was added to an LMS export, which does not say whether learners see it"
_STYLES = "it is a style sheet beside R Markdown or Quarto"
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
class SourceFile:
    path: str
    left_out: str | None = None  # why it is not to be read
    file: File = File()  # noqa: RUF009 (it is frozen)
    place: Place = Place()  # noqa: RUF009
    is_unopened: bool = False  # it is an archive that could not be unpacked
    upload: str | None = None  # the one that it came from
    as_written: bool = False  # a teacher wrote it for learners, so nothing in it is hidden
    linked: tuple[str, ...] = ()  # the paths of the pictures and style sheets that it may use


@dataclass
class Scan:
    files: list[SourceFile] = field(default_factory=list)
    parts: dict[str, File] = field(default_factory=dict)  # what a LaTeX file may take in
    linked: dict[str, File] = field(default_factory=dict)  # pictures and style sheets
    overflow: str | None = None  # the course's limit for which an archive was left out


class _Item(NamedTuple):
    file: File
    place: Place
    aside: str | None = None  # why it is no material, unless `include` names it
    is_unopened: bool = False


class Surveyor:
    """Remembers verdicts, digests and unpacked archives from one survey to the next."""

    def __init__(self, settings: CourseSettings) -> None:
        self._rules = Rules(settings)
        self._settings = settings
        self._scratch = Scratch()
        self._digests: dict[Path, File] = {}
        self._archives: dict[str, tuple[Tree, int, int]] = {}
        self._met: set[str] = set()
        self._links = PictureLinks()
        self._scan = Scan()
        self._allowance = Allowance()

    def survey(self, files: Tree | File) -> Scan:
        """`files` may be one archive. Raises `LeftOut` if the whole cannot be used."""
        self._allowance, self._met = Allowance(), set()
        tree = self._unpacked(files) if isinstance(files, File) else files
        scan = self._scan = Scan()
        read = skipped = 0
        for path, item in self._items(tree, "", Place(), 0):
            found = self._found(path, item)
            if extension(path) == "css" and not (
                item.file.refusal or unreadable(path, item.file.size)
            ):
                with suppress(LeftOut):  # it styles other pages, even if it is none itself
                    scan.linked[path] = self._digested(item.file)
            read += not (found.left_out or is_picture(path))
            skipped += bool(found.left_out)
            if read > MAX_FILES:
                raise Overflow(f"it has more than {MAX_FILES:,} readable files")
            if not found.left_out or skipped <= MAX_FILES:
                scan.files.append(found)
        if skipped > MAX_FILES:
            reason = f"only the first {MAX_FILES:,} files that are not read are named"
            scan.files.append(SourceFile(f"({skipped - MAX_FILES:,} more files)", reason))
        self._link_pictures(scan)
        self._archives = {key: kept for key, kept in self._archives.items() if key in self._met}
        members = [file for tree, _, _ in self._archives.values() for file in tree.values()]
        self._scratch.keep_only(
            [
                *members,
                *(each.file for each in scan.files),
                *scan.parts.values(),
                *scan.linked.values(),
            ]
        )
        return scan

    def _link_pictures(self, scan: Scan) -> None:
        """A picture that its LMS or site holds back is no page's figure."""
        readable = {each.path: each for each in scan.files if not each.left_out}
        pictures = {path: each for path, each in readable.items() if is_picture(path)}
        files = {path: each.file for path, each in readable.items()}
        shown = self._links.shown_by(files, [*pictures, *scan.linked])
        loose = [path for path, each in pictures.items() if each.place.root is None]
        pages = may_be_pages(loose, shown, [each.path for each in scan.files]) if loose else ()
        for path, each in pictures.items():
            if each.place.restrictions == Place():
                scan.linked[path] = each.file
        for index, each in enumerate(scan.files):
            if each.path in pictures and each.path not in pages:
                scan.files[index] = SourceFile(each.path, PICTURE)
            elif paths := shown.get(each.path):
                scan.files[index] = replace(
                    each, linked=tuple(p for p in paths if p in scan.linked)
                )

    def close(self) -> None:
        self._scratch.close()

    def _items(
        self, tree: Tree, prefix: str, outer: Place, depth: int, added: Collection[str] = ()
    ) -> Iterator[tuple[str, _Item]]:
        # A file whose path leads into an archive is laid over the archive's own.
        laid: dict[str, dict[str, File]] = defaultdict(dict)
        for name in filter(is_packed, tree):
            if archive := next((each for each in reversed(folders_of(name)) if each in tree), None):
                laid[archive][name.removeprefix(f"{archive}/")] = tree[name]
        inside = {f"{archive}/{name}" for archive, files in laid.items() for name in files}
        tree = {name: file for name, file in tree.items() if name not in inside}
        for name, item in sorted(self._planned(tree, prefix, added).items()):
            path, item = prefix + name, item._replace(place=item.place.within(outer))
            if not is_archive(name) or item.file.refusal or path in self._rules.exclude:
                yield path, item
                continue
            try:
                if refusal := unopened(path, item.file.size):
                    raise LeftOut(refusal)
                if depth == MAX_NESTING:
                    raise LeftOut(f"it is an archive within {MAX_NESTING} others")
                own = self._unpacked(item.file)
            except LeftOut as error:
                if isinstance(error, Overflow):
                    self._scan.overflow = str(error)
                yield path, _Item(File(refusal=str(error)), item.place, is_unopened=True)
            else:
                label = item.place.label or item.place.title
                place = msgspec.structs.replace(item.place, title=None, label=label, preface="")
                members, new = {**own, **laid[name]}, laid[name].keys() - own.keys()
                for inner, member in self._items(members, f"{path}/", place, depth + 1, new):
                    if place.item and member.place.item == place.item:
                        id = place.item + inner.removeprefix(path)
                        member = member._replace(
                            place=msgspec.structs.replace(member.place, item=id)
                        )
                    yield inner, member

    def _planned(self, tree: Tree, prefix: str, added: Collection[str]) -> dict[str, _Item]:
        """An export or a site within another decides for its own folder, but can only hide more."""
        roots: dict[str, _Kind] = {}
        for kind in _KINDS:
            marker = re.compile(rf"(?:^|(?<=/))(?:{kind.marker})\Z")
            for path in tree:
                if found := marker.search(path):
                    roots.setdefault(path[: found.start()], kind)
        items = {path: _Item(file, Place()) for path, file in tree.items()}
        knitted = {dirname(path) for path in tree if extension(path) in ("rmd", "qmd")}
        for path in tree if knitted else ():
            if extension(path) == "css" and dirname(path) in knitted:
                items[path] = _Item(tree[path], Place(), _STYLES)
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
            # An export's reader skips what it does not know, but a teacher put these there.
            for path in tree.keys() & added if kind.is_export else ():
                is_skipped = path not in items or items[path].file.refusal
                if is_skipped and path.startswith(root) and not names_marks(path):
                    items[path] = _Item(tree[path], Place(doubt=_ADDED))
            _list(plan, items, root, prefix)
        return items

    def _apply(
        self, plan: Plan, items: dict[str, _Item], root: str, origin: Place, *, is_export: bool
    ) -> None:
        own = (root + name for name in sorted((*plan.used, *plan.skipped)))
        around = next((items[path].place.restrictions for path in own if path in items), Place())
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

    def _found(self, path: str, item: _Item) -> SourceFile:
        file, place, aside, is_unopened = item
        if is_unopened:
            return SourceFile(path, file.refusal, place=place, is_unopened=True)
        unread, listed = self._rules.unread(path), Place(listed=place.listed)
        if unread == EXCLUDED:
            return SourceFile(path, EXCLUDED, place=listed)
        if path not in self._rules.include:
            unread = aside or unread
        skipped = file.refusal or unreadable(path, file.size)
        is_part = file.location and extension(path) in _TEX_PARTS
        if unread or (skipped and not is_part):
            return SourceFile(path, aside or skipped or unread, place=listed)
        try:
            file = self._digested(file)
        except LeftOut as error:
            return SourceFile(path, str(error))
        if is_part:
            self._scan.parts[path] = file
        return SourceFile(path, skipped) if skipped else SourceFile(path, None, file, place)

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


def _list(plan: Plan, items: dict[str, _Item], root: str, prefix: str) -> None:
    """Give each item in one of the plan's listed folders the names to show it under."""
    top = prefix + root
    listed = {
        root + folder: LmsPosition(top, top + folder, {top + at: under[at] for at in under}, rank)
        for rank, (folder, under) in enumerate(plan.listed.items())
    }
    for path, item in items.items() if listed else ():
        if found := next((listed[each] for each in folders_of(path) if each in listed), None):
            items[path] = item._replace(place=msgspec.structs.replace(item.place, listed=found))
