import csv
import io

import pytest
from msgspec import Struct

from tutorium.http.teacher.export import as_csv


class Row(Struct):
    rating: int
    text: str


async def written(text, separator=","):
    async def batches():
        yield [Row(-1, text)]

    return b"".join([piece async for piece in as_csv(Row, batches(), separator)])


def cells(data, separator):
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline=""), delimiter=separator))


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize(
    "text", ['Mikä on "é", 日本語; 🙂?', "Steps:\n- one\n  - two\r\nx = a - b", "", "a@b.example"]
)
async def test_ordinary_text_and_numbers_come_back_as_they_were(text, separator):
    data = await written(text, separator)
    assert data.startswith(b"\xef\xbb\xbf")
    assert cells(data, separator) == [["rating", "text"], ["-1", text]]


@pytest.mark.parametrize("ours", ",;")
@pytest.mark.parametrize("theirs", ",;\t")
async def test_no_cell_is_a_formula_whichever_separator_is_expected(ours, theirs):
    for before in ("", " ", "\t", "\r", "\n", "a;", "a,", "a\n", "a\t", 'a;"', "a\n- b;"):
        for formula in ("=SUM(1)", "+SUM(1)", "-SUM(1)", "- SUM(1)", "@SUM(1)", "＝SUM(1)"):
            found = [c for row in cells(await written(before + formula, ours), theirs) for c in row]
            assert any("SUM" in cell for cell in found)
            # The rating, -1, is a number; with the wrong separator it shares a cell with the text.
            for cell in found:
                assert cell.startswith("-1") or not cell.strip().startswith(tuple("=+-@＝")), found


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize(
    "code",
    [
        "x = [1, -2]",
        "for i in range(10, -1, -1): y = f(a, -abs(b), +c); --i",
        'Why?\n@app.route("/")\n@lru_cache(maxsize=None)\ndef f():\n\t-x',
        "Steps:\n- call `COUNT(*)`\n- use len(x), or ls -l | wc\n  + more (see below)",
        "diff:\n-old(line)\n+new(line)\n=====",
        "42",
    ],
)
async def test_code_comes_back_as_it_was(code, separator):
    assert cells(await written(code, separator), separator)[1][1] == code


@pytest.mark.parametrize("text", ["1/2", "007", "3-4", "12:30", "1e5", "50%", "1234567890123456"])
async def test_text_that_would_become_a_date_or_another_number_stays_text(text):
    assert cells(await written(text), ",")[1][1] == f"'{text}"


@pytest.mark.parametrize("formula", ["-2+3+cmd|' /C calc'!A0", "+webservice(a1)", "=sum(1)"])
async def test_a_line_that_could_reach_out_is_no_formula_with_the_wrong_separator(formula):
    assert cells(await written(f"a\n{formula}"), ";")[2][0].startswith("'")


async def test_a_cell_is_cut_to_what_excel_holds():
    [_, (_, cell)] = cells(await written("a" + "🙂" * 20_000), ",")
    assert cell.endswith("🙂…") and 32_760 < len(cell.encode("utf-16-le")) / 2 <= 32_767
