from unicodedata import normalize

import pytest

from support.documents import read_file, text_of
from support.pdfs import Pdf

PROSE = "A stack keeps its items in the order in which they came, the newest on top."


def test_a_run_of_macrons_is_an_overline():
    pdf, x = Pdf(), 50
    for text, has_bar in (("The mean ", False), ("x", True), (" and ", False), ("Age", True)):
        for step in range(0, round(pdf.get_string_width(text)) - 2, 2) if has_bar else ():
            pdf.put(x + step, 97, "¯")
        x = pdf.put(x, 100, text)
    assert "The mean x\u0304 and \\overline{Age}" in normalize("NFD", text_of("a.pdf", pdf.data))


def test_exponents_indices_accents_and_symbols():
    pdf = Pdf()
    x = pdf.put(pdf.put(50, 100, "A mole is 10"), 96, "23", 7)
    x = pdf.put(pdf.put(pdf.put(x, 100, " of H"), 102, "2", 7), 100, "O per K")
    pdf.put(x + 1, 100, "¨")  # as TeX draws it
    pdf.put(pdf.put(x, 100, "orper at "), 100, "a", font="symbol")
    assert text_of("a.pdf", pdf.data) == "A mole is 10^23 of H_{2}O per Körper at α"


def test_headings_come_from_sizes_and_running_lines_go():
    pdf = Pdf()
    for number, heading in enumerate(["Stacks", "Queues", "Solutions to the exercises", ""], 1):
        if number > 1:
            pdf.add_page()
        pdf.put(50, 30, "Data Structures, Autumn")
        pdf.put(50, 100, heading, 16)
        pdf.put(50, 130, f"{PROSE} {'ABCD'[number - 1]}" if number < 3 else "SECRET " * number)
        pdf.put(300, 800, f"Page {number} of 4")
    page = read_file("a.pdf", pdf.data)
    assert (
        page.text == f"Data Structures, Autumn\n\n## Stacks\n\n{PROSE} A\n\n## Queues\n\n{PROSE} B"
    )
    assert (page.spans[-1].headings, page.spans[-1].location) == (("Queues",), "page 2")


def test_headings_come_from_the_outline():
    pdf = Pdf()
    for depth, heading in enumerate(["Lists", "Stacks"]):
        pdf.start_section(heading, depth)
        pdf.put(50, 100 + 40 * depth, heading)
        pdf.put(50, 120 + 40 * depth, PROSE)
    assert read_file("a.pdf", pdf.data).spans[-1].headings == ("Lists", "Stacks")


def test_a_ruled_table_keeps_merged_and_empty_cells():
    pdf = Pdf()
    with pdf.table() as table:
        table.row(["Day", "Group", "Room"])
        table.row([{"text": "Monday", "rowspan": 2}, "", "101"])
        table.row(["2", "202"])
    assert text_of("a.pdf", pdf.data) == (
        "| Day | Group | Room |\n| --- | --- | --- |\n| Monday |  | 101 |\n| Monday | 2 | 202 |"
    )


def test_a_table_without_rules_keeps_its_header_on_the_next_page():
    pdf = Pdf()
    rows = ["Work,Opens,Due", "Essay,,May", "Quiz,June,July", "Lab,1,2", "Talk,3,4", "Viva,5,6"]
    for y, row in enumerate(rows):
        if y == 3:
            pdf.add_page()
        for x, text in enumerate(row.split(",")):
            pdf.put(50 + 100 * x, 100 + 14 * y, text)
    first, second = text_of("a.pdf", pdf.data).split("\n\n")
    assert first.split("\n")[2] == "| Essay |  | May |"
    assert second.startswith("| Work | Opens | Due |\n| --- | --- | --- |\n| Lab | 1 | 2 |")


def test_a_heading_that_is_drawn_last_still_hides_what_is_below_it():
    pdf = Pdf()
    pdf.put(50, 100, PROSE)
    pdf.put(50, 220, "SECRET")
    pdf.put(50, 200, "Solution", 16)
    assert text_of("a.pdf", pdf.data) == PROSE


def test_a_numbered_heading_is_no_row_of_the_table_below_it():
    pdf = Pdf()
    pdf.put(50, 50, PROSE)
    for y, row in enumerate(["1.1,Dates", "Day,Room", "Monday,101", "Friday,202"]):
        pdf.set_font("helvetica", "B" * (y == 0), 10)
        for x, text in enumerate(row.split(",")):
            pdf.text(50 + 80 * x, 100 + 14 * y, text)
    assert "## 1.1 Dates\n\n| Day | Room |\n" in text_of("a.pdf", pdf.data)


@pytest.mark.parametrize(
    ("following", "served"), [("Exercise 2", True), ("Exercise 1 (spiders)", False)]
)
def test_a_solution_at_the_top_of_a_page_ends_at_a_task_that_is_new(following, served):
    pdf = Pdf()
    pdf.put(50, 100, "Exercise 1", 16)
    pdf.put(50, 130, PROSE)
    pdf.add_page()
    for y, (heading, text) in enumerate([("Solution", "SECRET"), (following, "Count legs.")]):
        pdf.put(50, 100 + 80 * y, heading, 16)
        pdf.put(50, 130 + 80 * y, text)
    text = text_of("a.pdf", pdf.data)
    assert "SECRET" not in text and ("Count legs." in text) == served


def test_rows_beside_a_merged_cell_stay_apart_without_rules():
    pdf = Pdf()
    rows = [(100, "Day,Group,Room"), (120, "Monday"), (114, ",1,101"), (126, ",2,202")]
    for y, row in [*rows, (140, "Friday,3,303")]:
        for x, text in enumerate(row.split(",")):
            pdf.put(50 + 80 * x, y, text)
    assert "| Monday | 1 | 101 |\n|  | 2 | 202 |" in text_of("a.pdf", pdf.data)


def test_a_page_with_an_integral_is_named_whatever_its_font():
    pdf = Pdf()
    pdf.put(pdf.put(50, 100, PROSE), 100, "\xf2", font="symbol")
    assert "formulas on page 1" in read_file("a.pdf", pdf.data).problems[0]


@pytest.mark.parametrize(
    ("maker", "halves", "whole"),
    [
        ("Microsoft Word", ("in-", "person"), "in-person"),
        ("Microsoft Word", ("new-", "est"), "newest"),
        ("pdfTeX", ("p-", "value"), "p-value"),
        ("pdfTeX", ("recur-", "sion"), "recursion"),
    ],
)
def test_a_typed_hyphen_stays_at_a_lines_end(maker, halves, whole):
    pdf = Pdf()
    pdf.set_creator(maker)
    pdf.put(50, 100, f"{PROSE} {halves[0]}")
    pdf.put(50, 112, f"{halves[1]} {PROSE}")
    assert f" {whole} " in text_of("a.pdf", pdf.data)


def test_a_narrow_gap_parts_words():
    pdf = Pdf()
    pdf.put(pdf.put(50, 100, "support centers") + 1.7, 100, "for all")
    assert text_of("a.pdf", pdf.data) == "support centers for all"


def test_rows_of_numbers_between_two_rules_stay_apart():
    pdf = Pdf()
    for y, row in enumerate(["Drug,Cured", "Lithium,18", "Placebo,20", "Total,38"]):
        for x, text in enumerate(row.split(",")):
            pdf.put(50 + 80 * x, 100 + 14 * y, text)
    pdf.line(120, 88, 120, 146)
    for y in (103, 131):
        pdf.line(45, y, 180, y)
    assert "| Lithium | 18 |\n| Placebo | 20 |\n| Total | 38 |" in text_of("a.pdf", pdf.data)
