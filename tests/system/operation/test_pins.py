"""The names that we use although their libraries do not promise them."""

import ast
import inspect
import tomllib
from pkgutil import resolve_name

import openpyxl
import pytest
from packaging.requirements import Requirement

from support.paths import ROOT

# Each function or method, with the parameters that we pass to it or take in its place.
UNPROMISED = {
    "hypercorn": {
        "hypercorn.protocol.h11:H11Protocol._check_protocol": "self event",
        "hypercorn.protocol.h11:H11Protocol._create_stream": "self request",
    },
    "markdownify": {
        f"markdownify:MarkdownConverter.convert_{tag}": "self el text parent_tags"
        for tag in ("a", "li", "pre", "td", "th", "tr", "table")
    },
    "pdfplumber": {
        "pdfplumber.table:merge_edges": (
            "edges snap_x_tolerance snap_y_tolerance join_x_tolerance join_y_tolerance"
        ),
        "pdfplumber.table:edges_to_intersections": "edges x_tolerance y_tolerance",
        "pdfplumber.table:intersections_to_cells": "intersections",
    },
    "quart": {"quart.wrappers.response:ResponseBody.__aexit__": "self exc_type exc_value tb"},
    "quart-trio": {"quart_trio.asgi:TrioASGIHTTPConnection.__call__": "self receive send"},
}


@pytest.mark.parametrize("library", [*UNPROMISED, "dateparser", "mammoth", "openpyxl", "psycopg"])
def test_the_library_has_an_upper_bound_and_the_functions_that_we_use(library):
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    [requirement] = [each for each in map(Requirement, listed) if each.name == library]
    assert "<" in {each.operator for each in requirement.specifier}
    for name, parameters in UNPROMISED.get(library, {}).items():
        assert list(inspect.signature(resolve_name(name)).parameters) == parameters.split(), name


def test_dateparser_has_a_table_of_each_languages_months():
    loader = resolve_name("dateparser.languages.loader:default_loader")
    assert "tammikuu" in loader.get_locale("fi").info["january"]


def test_mammoth_has_a_table_of_symbol_fonts():
    dingbats = resolve_name("mammoth.docx.dingbats:dingbats")
    assert (chr(dingbats["Symbol", ord("a")]), chr(dingbats["Wingdings", 0xFC])) == ("α", "✓")


def test_an_openpyxl_sheet_keeps_only_its_filled_cells_by_row_and_column():
    sheet = openpyxl.Workbook().active
    sheet["C900"] = "far"
    assert {place: cell.value for place, cell in sheet._cells.items()} == {(900, 3): "far"}


def test_psycopg_waits_through_the_name_that_the_bridge_rebinds():
    source = ast.parse(inspect.getsource(resolve_name("psycopg.waiting")))
    called = {ast.unparse(node.func) for node in ast.walk(source) if isinstance(node, ast.Call)}
    assert {name for name in called if name.endswith("_loop")} == {"get_running_loop"}
