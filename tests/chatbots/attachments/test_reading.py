"""Files as learners' devices save them."""

import io
import random
import re
import struct
import zipfile
import zlib

import docx
import pytest
from PIL import Image, ImageDraw

from support import documents
from support.pdfs import Pdf, coloured, scanned
from support.pictures import PLACE, is_upright, opened, page, photo, saved, screenshot
from tutorium.chatbots.attachments import extract, limits, reading
from tutorium.chatbots.attachments.redraw import redraw
from tutorium.core.errors import Invalid

CODE = 'if x:\n\tprint("Päivää")\n'


def redrawn(data):
    assert reading.is_picture(data)
    return opened(redraw(data)[2])


@pytest.mark.parametrize("format", ["JPEG", "HEIF", "PNG", "WEBP", "AVIF", "TIFF"])
def test_a_photo_is_turned_upright_and_loses_its_metadata(format):
    taken = photo(format)
    assert PLACE.encode() in taken
    picture = redrawn(taken)
    assert picture.size == (400, 300) and is_upright(picture)
    assert not picture.getexif() and PLACE.encode() not in redraw(taken)[2]


@pytest.mark.parametrize(
    ("size", "expected"),
    [((1920, 1080), (1920, 1080)), ((1170, 2532), (924, 2000)), ((3000, 4), (2000, 32))],
)
def test_a_screenshot_stays_sharp_and_within_what_models_take(size, expected):
    picture = redrawn(screenshot(size))
    assert (picture.format, picture.size) == ("PNG", expected)


def test_a_large_photo_becomes_a_modest_jpeg():
    assert redrawn(photo(size=(4032, 3024))).size == (1673, 1255)
    grain = Image.frombytes("RGB", (700, 700), random.Random(1).randbytes(3 * 700 * 700))
    assert redrawn(saved(grain, "PNG")).format == "JPEG"


def test_every_kind_of_pixel_keeps_its_look():
    for mode, format in [("P", "GIF"), ("CMYK", "JPEG"), ("L", "PNG"), ("RGB", "BMP")]:
        assert is_upright(redrawn(saved(page().convert(mode), format))), mode
    scan = page().convert("L").convert("I").point(lambda value: value * 256).convert("I;16")
    assert is_upright(redrawn(saved(scan, "PNG")))
    for ink in ("black", "white"):
        formula = Image.new("RGBA", (99, 99))
        ImageDraw.Draw(formula).rectangle([0, 0, 20, 20], ink)
        grey = redrawn(saved(formula, "PNG")).convert("L")
        assert abs(grey.getpixel((5, 5)) - grey.getpixel((50, 50))) > 200


async def test_a_picture_past_the_limit_or_damaged_is_refused():
    header = b"IHDR" + struct.pack(">II", 9_000, 8_000) + screenshot()[24:29]
    huge = screenshot()[:12] + header + struct.pack(">I", zlib.crc32(header)) + screenshot()[33:]
    for data, why in [(huge, limits.TOO_MANY_PIXELS), (photo()[:1200], reading.DAMAGED)]:
        with pytest.raises(Invalid, match=re.escape(why)):
            await reading.PictureReader().read("a", data)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_is_the_same_however_it_was_saved(encoding):
    file = reading.read_text("a.py", CODE.replace("\n", "\r\n").encode(encoding))
    assert file.data.decode() == CODE
    assert file.attachment.guessed == (encoding == "cp1252")


def test_code_keeps_the_characters_that_may_be_its_bug():
    assert reading.read_text("a.py", "x\xa0= 1\n".encode()).data.decode() == "x\xa0= 1\n"


def test_other_files_are_refused_by_their_cause():
    with zipfile.ZipFile(document := io.BytesIO(), "w") as archive:
        archive.writestr("word/document.xml", "<w/>")
    for data, why in [
        (document.getvalue(), reading.OTHER_KIND),
        (b"{\\rtf1 text}", reading.OTHER_KIND),
        (b" \r\n", reading.EMPTY),
        (b"x" * (limits.MAX_CHARACTERS + 1), limits.TOO_LONG),
    ]:
        with pytest.raises(Invalid, match=re.escape(why)):
            reading.read_text("a.txt", data)
    assert reading.read_text("a", "語".encode() * limits.MAX_CHARACTERS).attachment.size == 150_000


def test_a_name_is_one_short_line():
    names = ["C:\\fakepath\\a.py", "a\n\u202eb.py", "", "x" * 500 + ".java"]
    tidied = [reading.read_text(name, b"x").attachment.name for name in names]
    assert tidied == ["a.py", "a b.py", "file", "x" * 89 + "…xxxxx.java"]


def test_each_refusal_states_its_limit():
    assert f" {limits.MAX_COUNT} " in limits.TOO_MANY
    assert f" {limits.MAX_BYTES // 10**6} MB" in limits.TOO_LARGE
    assert f" {limits.MAX_PIXELS // 10**6} mega" in limits.TOO_MANY_PIXELS
    assert f" {limits.MAX_CHARACTERS:,} " in limits.TOO_LONG


async def test_a_pdf_or_word_file_gives_its_text_with_the_learners_own_solution():
    pdf, word = Pdf(), docx.Document()
    for row, line in enumerate(["Exercise 1. Count legs.", "Solution: I count 744."]):
        pdf.put(50, 100 + 30 * row, line)
        word.add_paragraph(line)
    pdf.set_text_color(255)
    pdf.put(50, 300, "UNSEEN")
    word.add_picture(io.BytesIO(coloured("blue")))
    file = await reading.DocumentReader().read("work.pdf", pdf.data)
    assert file.data.decode().split("\n\n") == ["Exercise 1. Count legs.", "Solution: I count 744."]
    assert (file.attachment.name, file.attachment.media_type) == ("work.pdf", "text/plain")
    assert (
        extract.extract(documents.saved(word))
        == f"text\n{file.data.decode()}\n\n{extract.UNSEEN_PICTURE}"
    )


def test_a_document_is_refused_by_its_cause():
    long, wordy = Pdf(), docx.Document()
    for _ in range(limits.MAX_PDF_PAGES):
        long.add_page()
    wordy.add_paragraph("word " * limits.MAX_CHARACTERS)
    assert extract.extract(long.data) == "too many pages"
    assert extract.extract(documents.saved(wordy)) == "too long"
    assert extract.extract(scanned("My answer is 744 legs.", stamp="Ann Lee")) == "scanned"
    assert extract.extract(documents.zipped({"a.py": "1"})) == "other kind"
    assert extract.extract(documents.zipped({"word/document.xml": "<w"})) == "unreadable"
