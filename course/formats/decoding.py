"""From bytes to text: by the byte order mark, else by the declared charset, else as UTF-8."""

import codecs
import re

from bs4.dammit import EncodingDetector

from tutorium.course.document import LeftOut
from tutorium.course.formats.marks import plain

_STRAY = "\udfff"  # marks a guessed character; `plain` takes it out
_DECLARATIONS = {
    "latex": re.compile(rb"(?m)^[^%\n]*\\usepackage\[([\w-]+)\]\{inputenc\}"),
    "source": re.compile(
        rb"\A(?:.*\n)?#.*\bcoding[:=][ \t]*((?i:utf|iso|latin|cp|win|koi|euc|gb|shift)[\w-]*)"
    ),
}
# Names that Python lacks, and those by which browsers and editors mean a larger charset.
_MEANT = {
    name: meant
    for meant, names in {
        "utf-8": "utf8x utf-16 unicode",  # UTF-16 could not say so in ASCII
        "windows-1252": "iso-8859-1 iso8859-1 latin1 ansinew",
        "windows-1254": "iso-8859-9 latin5",
        "iso-8859-8": "iso-8859-8-i",
        "cp874": "windows-874 tis-620 iso-8859-11",
        "cp932": "shift_jis shift-jis sjis x-sjis windows-31j",
        "cp949": "euc-kr ks_c_5601-1987 windows-949",
        "cp950": "big5",
        "gb18030": "gb2312 gbk x-gbk",
        "mac-roman": "applemac x-mac-roman",
        "mac-cyrillic": "x-mac-cyrillic",
    }.items()
    for name in names.split()
}
# No Western language has words like these: they are Cyrillic, Greek, Hebrew or the like.
_GARBLED_WORD = re.compile(f"(?:{_STRAY}[^\\W\\d]){{4,}}")
_GARBLED_WORDS = 3


def _as_windows(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return _STRAY + error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("as-windows", _as_windows)


def declared_charset(data: bytes, format: str) -> str | None:
    if format == "html":
        return EncodingDetector.find_declared_encoding(data, is_html=True)
    found = _DECLARATIONS[format].search(data[:20_000]) if format in _DECLARATIONS else None
    return found[1].decode().lower() if found else None


def _marked_text(data: bytes, declared: str | None) -> tuple[str, str]:
    """The text and its encoding. A byte that does not fit is taken for Windows-1252, so one stray
    byte spoils no other, and a whole file from a Western Windows comes out right."""
    data, marked = EncodingDetector.strip_byte_order_mark(data)
    encoding = marked or _MEANT.get(declared or "", declared) or "utf-8"
    try:
        text = data.decode(encoding, "as-windows")
    except LookupError:
        raise LeftOut(f"its charset {encoding[:40]!r} is unknown; save it as UTF-8") from None
    if text.count("\0") > 1 + len(text) // 2000:  # fewer than any binary file has
        raise LeftOut("it is not text; save it as UTF-8")
    return text, encoding


def decode_as_typed(data: bytes) -> tuple[str, bool]:
    """The text, and whether any of it was guessed. Only its line ends are changed: a no-break
    space may be the very bug that a learner asks about."""
    text, _ = _marked_text(data, None)
    return re.sub("\r\r?\n|\r", "\n", text.replace(_STRAY, "")), _STRAY in text


def decode(data: bytes, declared: str | None = None) -> tuple[str, list[str]]:
    """The text and its problems."""
    text, encoding = _marked_text(data, declared)
    problems = ["it has a null byte, which is left out"] * ("\0" in text)
    if len(_GARBLED_WORD.findall(text)) >= _GARBLED_WORDS:  # nor could its solutions be recognised
        raise LeftOut(f"its letters are neither {encoding.upper()} nor Western; save it as UTF-8")
    if _STRAY in text:
        line = plain(text[: text.index(_STRAY)]).count("\n") + 1
        problems.append(
            f"it is not valid {encoding.upper()} (first at line {line}), so some characters were"
            " guessed at as Windows-1252; save it as UTF-8"
        )
    return plain(text), problems
