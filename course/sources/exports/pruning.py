"""A Moodle backup without its users' data, so that none of it is stored. All of this blocks.

What is kept is named here, and all else goes: so does the data of plugins that we do not know.
"""

import re
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from shutil import copyfileobj
from typing import TypeAlias
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from tutorium.course.document import LeftOut
from tutorium.course.sources.archives import MAX_NESTING, Allowance, unpack
from tutorium.course.sources.exports.markup import parse, text
from tutorium.course.sources.exports.moodle import (
    ACTIVITIES,
    MANIFEST,
    OWN_FILES,
    SECTIONS,
    course_events,
    is_backup,
    is_teachers,
    stored_path,
)
from tutorium.course.sources.kinds import is_archive
from tutorium.course.sources.tree import File, Scratch, Tree

Pruned: TypeAlias = dict[str, File | bytes]

# Of a record's lists, these are the teacher's. Its single values are all settings.
_LISTS = ("chapters", "question_instances", "role_overrides", "availability_info")
_PERSONAL = re.compile(
    r"user(?:id|modified)|(?:created|modified)by|(?:modifier|owner)id|author|source|password"
    r"|plugin_qbank_comment_question"
)
_PROFILE_VALUE = re.compile(r'"v"\s*:\s*"(?:[^"\\]|\\.)*+"')  # such as a learner's address
_QUESTION_FILES = re.compile(r"question|qtype_\w+")
_RESPONSE_FILES = "response_"  # begins the areas of what learners attach to their answers


def prune_archive(source: Path, target: Path) -> bool:
    """If an archive is or holds a backup, write it to `target` as a zip, pruned, and say so.

    The same archive always gives the same bytes. Raises `LeftOut` if it is damaged.
    """
    with closing(Scratch()) as scratch:
        return _rewrite(source, target, scratch, Allowance(), 1)


def pruned(tree: Tree) -> Pruned:
    """The files to keep of a folder, with each backup in it pruned. Raises `LeftOut`."""
    files: Pruned = {**tree}
    for root in _roots(tree):
        own = {path[len(root) :]: file for path, file in tree.items() if path.startswith(root)}
        for path in own:
            if OWN_FILES.match(path):  # a backup may have been unpacked among other files
                files.pop(root + path, None)
        files |= {root + path: kept for path, kept in _kept(own)}
    return files


def _roots(tree: Tree) -> list[str]:
    return [path.removesuffix(MANIFEST) for path in tree if path.rpartition("/")[2] == MANIFEST]


def _rewrite(
    source: Path, target: Path, scratch: Scratch, allowance: Allowance, depth: int
) -> bool:
    tree = unpack(source, scratch, allowance)
    has_backup = bool(_roots(tree))
    for path, file in tree.items():
        if is_archive(path) and file.location and depth < MAX_NESTING:
            inner = scratch.path(f"{file.digest}.pruned")
            try:
                if _rewrite(file.location, inner, scratch, allowance, depth + 1):
                    tree[path], has_backup = File(inner), True
            except LeftOut:
                if path.lower().endswith(".mbz"):  # the survey names any other as damaged
                    raise
    if has_backup:
        write_zip(pruned(tree), target)
    return has_backup


def write_zip(files: Pruned, target: Path) -> None:
    """A file that was not unpacked, such as a video, stays as an empty one, to be named."""
    with zipfile.ZipFile(target, "w") as archive:
        for path, file in sorted(files.items()):
            member = zipfile.ZipInfo(path)
            member.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(member, "w") as output:
                if isinstance(file, bytes):
                    output.write(file)
                elif file.location:
                    with file.location.open("rb") as opened:
                        copyfileobj(opened, output)


def _kept(backup: Tree) -> Iterator[tuple[str, File | bytes]]:
    manifest = parse(backup, MANIFEST)
    records = ["course/course.xml", "course/roles.xml"]
    for each in manifest.iterfind(SECTIONS):
        records.append(f"{text(each, 'directory')}/section.xml")
    for each in manifest.iterfind(ACTIVITIES):
        names = ("module", "roles", text(each, "modulename"))
        records += (f"{text(each, 'directory')}/{name}.xml" for name in names)
    yield MANIFEST, _written(manifest)
    for path in filter(backup.__contains__, records):
        try:
            record = parse(backup, path)
        except LeftOut:  # the reader will say so too
            yield path, b""
            continue
        for facts in [*record] if record.tag == "activity" else [record]:
            facts[:] = [each for each in facts if each.tag in _LISTS or not len(each)]
        if record.tag == "activity":
            del record[1:]
        yield path, _written(record)
    for path in filter(backup.__contains__, ("roles.xml", "questions.xml")):
        yield path, _written(parse(backup, path))
    if "course/calendar.xml" in backup:
        calendar = parse(backup, "course/calendar.xml")
        calendar[:] = course_events(calendar)
        yield "course/calendar.xml", _written(calendar)
    if "files.xml" in backup:
        files = parse(backup, "files.xml")
        files[:] = [each for each in files if is_teachers(each) or _is_of_a_question(each)]
        yield "files.xml", _written(files)
        for path in (stored_path(each) for each in files if not is_backup(each)):
            if path in backup and backup[path].location:
                yield path, backup[path]


def _is_of_a_question(file: Element) -> bool:
    is_response = text(file, "filearea").startswith(_RESPONSE_FILES)
    return bool(_QUESTION_FILES.fullmatch(text(file, "component"))) and not is_response


def _written(record: Element) -> bytes:
    for element in record.iter():
        element[:] = [each for each in element if not _PERSONAL.fullmatch(each.tag)]
        if element.tag in ("availability", "availabilityjson") and element.text:
            element.text = _PROFILE_VALUE.sub('"v":""', element.text)
    try:
        return bytes(ElementTree.tostring(record, "utf-8"))
    except RecursionError:
        raise LeftOut("its export's records are nested too deeply") from None
