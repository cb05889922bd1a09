"""EPUB books: web pages in a zip, in the order that its package file gives."""

import posixpath
from urllib.parse import unquote

from tutorium.course.document import LeftOut
from tutorium.course.formats import html
from tutorium.course.formats.archive import open_archive
from tutorium.course.formats.decoding import decode
from tutorium.course.formats.draft import PageDraft, bounded
from tutorium.course.formats.marks import Asides, plain
from tutorium.course.formats.office.parts import parse
from tutorium.course.visibility.labels import kind_of_path


def read(data: bytes, asides: Asides) -> PageDraft:
    with open_archive(data) as archive:
        names = set(archive.namelist())
        listing = (
            parse(archive.read("META-INF/container.xml")).find(".//{*}rootfile").get("full-path")
        )
        package = parse(archive.read(listing))
        paths = {
            item.get("id"): posixpath.normpath(
                posixpath.join(posixpath.dirname(listing), unquote(item.get("href", "")))
            )
            for item in package.iter("{*}item")
        }
        locked = (
            archive.read("META-INF/encryption.xml") if "META-INF/encryption.xml" in names else b""
        )
        sheets = [archive.read(path) for path in names if path.endswith(".css")]
        style = "".join(decode(sheet)[0] for sheet in sheets)
        title = plain(package.findtext(".//{*}title") or "")
        draft = PageDraft("", None if title.startswith("Unknown") else title)
        for path in dict.fromkeys(
            paths.get(each.get("idref"), "") for each in package.iter("{*}itemref")
        ):
            if path not in names:
                draft.problems.append("some of its chapters are missing")
            elif path.encode() in locked:
                raise LeftOut("it is copy-protected")
            else:
                text, problems = decode(archive.read(path))
                chapter = html.read(text, asides, "xhtml", style)
                text = asides.mark(kind_of_path(posixpath.basename(path)), chapter.text)
                draft.text = bounded(f"{draft.text}\n\n{text}")
                draft.problems += problems + chapter.problems
                draft.doubts += chapter.doubts
    return draft
