"""What a file's name and size say about whether it can be read, and if not, why."""

import re

from tutorium.course.formats import FORMATS, PICTURE
from tutorium.course.sources.tree import extension

MAX_DEPTH = 30
MAX_FILE_MB = 100
MAX_SOURCE_MB = 1  # more than this is generated code or data
MAX_PICTURE_MB = 20
MAX_ARCHIVE_MB = 2000

_ARCHIVE = re.compile(r"\.(?:zip|imscc|mbz|tgz|tar|tar\.gz)\Z", re.IGNORECASE)
_NEVER = {"node_modules", "__pycache__", "__MACOSX", "site-packages"}
_MEDIA = {
    **dict.fromkeys(["bmp", "tif", "tiff", "heic", "ico", "eps"], PICTURE),
    **dict.fromkeys(
        ["mp4", "mov", "m4v", "webm", "mkv", "avi", "wmv", "flv", "mp3", "m4a", "wav", "ogg"],
        "it is video or sound; add its captions as .vtt or .srt",
    ),
}
_ADVICE = {
    **dict.fromkeys(
        [
            "doc",
            "ppt",
            "pps",
            "pages",
            "key",
            "adoc",
            "org",
            "one",
            "pub",
            "docm",
            "dotx",
            "pptm",
            "ppsx",
        ],
        "its format is not read; save it as PDF, .docx or .pptx",
    ),
    **dict.fromkeys(
        ["xls", "xlsm", "xlsb", "numbers"], "its format is not read; save it as .xlsx or .csv"
    ),
    **dict.fromkeys(["rar", "7z", "gz", "bz2", "xz"], "its format is not read; pack it as .zip"),
}


def is_archive(path: str) -> bool:
    return _ARCHIVE.search(path) is not None


def is_picture(path: str) -> bool:
    return FORMATS.get(extension(path)) == "photo"


def is_packed(path: str) -> bool:
    return any(map(is_archive, path.split("/")[:-1]))


def without_archives(path: str) -> str:
    """The path as it would be if each archive in it were unpacked into a folder of its name."""
    return "/".join(_ARCHIVE.sub("", part) or part for part in path.split("/"))


def passed_over(name: str) -> str | None:
    """Why a file or folder of this name is not looked into."""
    if name.startswith("."):
        return "its name begins with a dot"
    if name.startswith("~$") or name in _NEVER:
        return "a program made it for its own use"
    return None


def unopened(path: str, size: int) -> str | None:
    """Why a file's bytes are of no use, not even as part of an export or a site."""
    if reason := _MEDIA.get(extension(path)):
        return reason
    limit = MAX_ARCHIVE_MB if is_archive(path) else MAX_FILE_MB
    limit = MAX_PICTURE_MB if is_picture(path) else limit
    return f"it is larger than {limit:,} MB" if size > limit << 20 else None


def unreadable(path: str, size: int) -> str | None:
    """Why a file cannot become a page."""
    kind = extension(path)
    if reason := unopened(path, size):
        return reason
    if kind not in FORMATS:
        return _ADVICE.get(kind, "its kind of file is not read")
    if FORMATS[kind] == "source" and size > MAX_SOURCE_MB << 20:
        return f"it is larger than {MAX_SOURCE_MB} MB"
    return None
