"""Small documents for the readers' tests."""

import io
import zipfile

from tutorium.course.indexing.reading import read_document
from tutorium.course.visibility.cuts import serve


def document_of(path, content, **options):
    return read_document(path, content.encode() if isinstance(content, str) else content, **options)


def read_file(path, content, show=(), **options):
    """What learners get of a file."""
    return serve(document_of(path, content, **options), show)


def text_of(path, content, **options):
    return read_file(path, content, **options).text


def saved(office_document):
    office_document.save(buffer := io.BytesIO())
    return buffer.getvalue()


def zipped(members, base=b""):
    """A zip of these members, and of those in `base` that they do not replace."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
        if base:
            with zipfile.ZipFile(io.BytesIO(base)) as old:
                for name in set(old.namelist()) - members.keys():
                    archive.writestr(name, old.read(name))
    return buffer.getvalue()
