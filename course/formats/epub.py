"""EPUB books: web pages in a zip, in the order that its package file gives."""

import posixpath
from urllib.parse import unquote

from tutorium.course.document import LeftOut
from tutorium.course.formats import PageDraft, bounded, html
from tutorium.course.formats.archive import open_archive
from tutorium.course.formats.decoding import declared_charset, decode
from tutorium.course.formats.marks import plain
from tutorium.course.formats.office.parts import parse
from tutorium.course.visibility.labels import Censor, kind_of_path


def read(data: bytes, censor: Censor) -> PageDraft:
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
            elif not censor.hides(kind_of_path(posixpath.basename(path))):
                page = archive.read(path)
                text, problems = decode(page, declared_charset(page, "html"))
                chapter = html.read(text, censor, "xhtml", style)
                draft.text = bounded(f"{draft.text}\n\n{chapter.text}")
                draft.problems += problems + chapter.problems
    return draft
