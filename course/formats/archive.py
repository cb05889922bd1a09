"""The zip archive around an Office document."""

import io
import zipfile

from tutorium.course.document import LeftOut

MAX_UNPACKED_MB = 500
MAX_XML_MB = 50
MAX_MEMBERS = 20_000


def open_archive(data: bytes) -> zipfile.ZipFile:
    """The sizes that members declare can be trusted: zipfile reads no further than them."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except zipfile.BadZipFile:
        raise LeftOut("it is damaged, in an older Office format, or needs a password") from None
    members = archive.infolist()
    xml = sum(each.file_size for each in members if each.filename.endswith((".xml", ".rels")))
    if len(members) > MAX_MEMBERS:
        raise LeftOut(f"it has more than {MAX_MEMBERS} parts")
    if sum(each.file_size for each in members) > MAX_UNPACKED_MB << 20:
        raise LeftOut(f"it unpacks to more than {MAX_UNPACKED_MB} MB")
    if xml > MAX_XML_MB << 20:
        raise LeftOut(f"its text unpacks to more than {MAX_XML_MB} MB")
    return archive
