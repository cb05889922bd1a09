"""From a file to its bank, and from an LMS export to the quiz that a teacher picks in it."""

import posixpath
import re
import zipfile
import zlib
from collections.abc import Callable, Collection
from typing import NamedTuple
from xml.etree.ElementTree import Element

from msgspec import Struct

from tutorium.course.document import LeftOut
from tutorium.course.formats.archive import MAX_XML_MB, open_archive
from tutorium.course.formats.decoding import decode
from tutorium.course.sources.exports.markup import parse_xml, text
from tutorium.practice.banks import aiken, gift, moodle, qti
from tutorium.practice.banks.bank import Bank

EXTENSIONS = (".gift", ".txt", ".xml", ".zip")

_MOODLE_QUIZ = re.compile(r"(.*/)?activities/quiz_\d+/quiz\.xml")
_QTI_1 = b"<questestinterop"
_QTI_2 = "it is QTI 2 or later, and only QTI 1.2, which Canvas exports, is read"


class Package(NamedTuple):
    """The files of an archive."""

    paths: Collection[str]
    read: Callable[[str], bytes]


class Quiz(Struct, frozen=True):
    path: str  # in its export
    title: str


def read_bank(name: str, data: bytes, language: str = "en") -> Bank:
    """Raises `LeftOut` if the file is no bank."""
    if not name.lower().endswith(EXTENSIONS):
        raise LeftOut(f"its name does not end in {', '.join(EXTENSIONS[:-1])} or .zip")
    if name.lower().endswith(".zip"):
        bank = _read_zip(data, language)
    elif name.lower().endswith(".xml"):
        bank = _read_xml(data, language)
    else:
        written, problems = decode(data)
        is_aiken = aiken.ANSWER.search(written) and not re.search(r"\{\s*[=~#]", written)
        if not is_aiken and "{" not in written:
            raise LeftOut("it has neither GIFT's {answers} nor Aiken's ANSWER lines")
        bank = aiken.read(written) if is_aiken else gift.read(written, language)
        bank.problems += problems
    if not bank.questions and not bank.skipped:
        raise LeftOut("it holds no question")
    return bank


def _parsed(data: bytes) -> Element:
    try:
        return parse_xml(data)
    except LeftOut as error:
        raise LeftOut(f"its XML cannot be read: {error}") from None


def _read_xml(data: bytes, language: str) -> Bank:
    root = _parsed(data)
    if root.tag == "quiz":
        return moodle.read_xml(root, language)
    if root.tag == "question_categories":
        return moodle.read_backup(root, None, language)
    if root.tag != "questestinterop":
        is_newer = "assessment" in root.tag.lower()
        raise LeftOut(_QTI_2 if is_newer else "it is neither Moodle XML nor QTI")
    bank = Bank()
    qti.add_items(bank, root, {})
    return bank


def _read_zip(data: bytes, language: str) -> Bank:
    try:
        archive = open_archive(data)
    except LeftOut as error:
        raise LeftOut(str(error).replace(", in an older Office format,", "")) from None
    sizes = {each.filename: each.file_size for each in archive.infolist()}
    if sum(size for path, size in sizes.items() if _is_xml(path)) > MAX_XML_MB << 20:
        raise LeftOut(f"its text unpacks to more than {MAX_XML_MB} MB")
    if {each.compress_type for each in archive.infolist()} - {0, zipfile.ZIP_DEFLATED}:
        raise LeftOut("it is compressed in an unusual way; pack it as an ordinary zip")
    package, bank = Package(sizes, archive.read), Bank()
    try:
        if "questions.xml" in sizes:
            return _read_xml(archive.read("questions.xml"), language)
        roots = _qti_files(package).values()
        if not roots:
            is_newer = any(b"<assessmentItem" in archive.read(p) for p in filter(_is_xml, sizes))
            raise LeftOut(_QTI_2 if is_newer else "it holds no QTI. Upload other banks unzipped")
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise LeftOut(f"it cannot be unpacked ({str(error)[:80]})") from None
    has_banks = any(root.find("objectbank") is not None for root in roots)
    for root in roots:
        qti.add_items(bank, root, None if has_banks else {})
    return bank


def _is_xml(path: str) -> bool:
    return path.endswith((".xml", ".qti")) and not path.startswith("__MACOSX/")


def _qti_files(package: Package) -> dict[str, Element]:
    """By path. A Canvas course has each quiz twice, and the cartridge's copy lacks some kinds."""
    paths = sorted(filter(_is_xml, package.paths))
    own = {posixpath.basename(p).removesuffix(".xml.qti") for p in paths if p.endswith(".qti")}
    wanted = (p for p in paths if posixpath.basename(posixpath.dirname(p)) not in own)
    contents = ((path, package.read(path)) for path in wanted)
    return {path: _parsed(data) for path, data in contents if _QTI_1 in data[:2_000]}


def quizzes_in(export: Package) -> list[Quiz]:
    """Their names, and nothing of their questions."""
    quizzes = [
        Quiz(path, text(_parsed(export.read(path)), "quiz/name"))
        for path in export.paths
        if _MOODLE_QUIZ.fullmatch(path)
    ]
    return quizzes + [Quiz(path, qti.title_of(root)) for path, root in _qti_files(export).items()]


def read_quiz(export: Package, path: str, language: str = "en") -> Bank:
    """The questions of that one of `quizzes_in`. Raises `LeftOut`."""
    if path in export.paths and (found := _MOODLE_QUIZ.fullmatch(path)):
        questions = f"{found[1] or ''}questions.xml"
        if questions not in export.paths:
            raise LeftOut("its backup was made without the question bank")
        quiz = _parsed(export.read(path))
        return moodle.read_backup(_parsed(export.read(questions)), quiz, language)
    roots = _qti_files(export)
    if path not in roots:
        raise LeftOut("its export has no such quiz")
    banks = (each for root in roots.values() for each in root.iterfind("objectbank"))
    bank = Bank()
    qti.add_items(bank, roots[path], {each.get("ident", ""): each for each in banks})
    return bank
