"""Tests of the features of .xlsx files that CSV files lack."""

import io
import zipfile
from datetime import time

import numpy as np
import openpyxl
import pytest

import wumpus_markov as wm
from tests.samples import get_log_contents, ignore_warnings

HEADER = ("episode", "room", "action")
ROWS = [(1, "hall", "a"), (1, "hall", "b"), (1, "vault", "b")]


def create_workbook(rows, merged_ranges=(), **other_sheets):
    book = openpyxl.Workbook()
    for sheet, sheet_rows in [
        (book.active, rows),
        *((book.create_sheet(name), other_rows) for name, other_rows in other_sheets.items()),
    ]:
        for row in sheet_rows:
            sheet.append(row)
    for cell_range in merged_ranges:
        book.active.merge_cells(cell_range)
    return book


def save_workbook(book, replacement=(b"", b"")):
    """Returns the content of `book`, after `bytes.replace(*replacement)` in its XML."""
    original = io.BytesIO()
    book.save(original)
    edited = io.BytesIO()
    with zipfile.ZipFile(original) as source, zipfile.ZipFile(edited, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(*replacement))
    return edited.getvalue()


@pytest.fixture
def read_workbook(read_log_text):
    return lambda book, **options: read_log_text(save_workbook(book), "log.xlsx", **options)


def list_rows(log):
    return list(zip(*get_log_contents(log).values(), strict=True))


def test_merged_cells_repeat_their_value(read_workbook):
    assert list_rows(read_workbook(create_workbook([HEADER, *ROWS], ["A2:A4", "B2:B3", "C3:C4"]))) == ROWS


@ignore_warnings
def test_merged_title_and_header_are_not_rows(read_workbook):
    rows = [["Action\nlog"], [], ("episode", "state", "action"), (None, "room"), *ROWS]
    log = read_workbook(create_workbook(rows, ["A1:C2", "A3:A4", "C3:C4", "B5:B6"]))
    assert (log.features, list_rows(log)) == (["room"], ROWS)


def test_merged_range_is_limited_to_used_cells(read_log_text):
    content = save_workbook(create_workbook([HEADER, *ROWS], ["C3:C4"]), (b"C3:C4", b"C3:XFD1048576"))
    assert list_rows(read_log_text(content, "log.xlsx")) == ROWS


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_hidden_sheet_is_never_read(read_workbook, state):
    book = create_workbook([HEADER, *ROWS], lists=[["action"], ["north"]])
    book["lists"].sheet_state = state
    assert list_rows(read_workbook(book)) == ROWS
    book.active["C1"] = "choice"
    with pytest.raises(wm.LogError, match="choice"):
        read_workbook(book)


def test_error_lists_sheets_if_none_has_action(read_workbook):
    book = create_workbook([("setting", "value"), ("speed", 2)], Hits=[("episode", "room", "shot"), *ROWS])
    with pytest.raises(wm.LogError, match=r'"Sheet" has "setting".*"Hits" has "episode".*action='):
        read_workbook(book)
    assert list_rows(read_workbook(book, action="shot", episode="episode", features=["room"])) == ROWS


@pytest.mark.parametrize(
    ("value", "problem"),
    [("=B2", "a formula without a stored value"), ("#REF!", 'the error "#REF!"'), ("#N/A", "the error")],
)
def test_unusable_cell_is_error_only_in_used_column(read_workbook, value, problem):
    book = create_workbook([HEADER, *ROWS])
    book.active["B3"] = value
    with pytest.raises(wm.LogError, match=f'cell B3 of the sheet "Sheet" has {problem}'):
        read_workbook(book)
    assert list(read_workbook(book, ignore=["room"]).actions) == ["a", "b", "b"]


def test_formula_has_its_stored_value_unless_that_is_a_placeholder(read_log_text):
    book = create_workbook([("action",), ("=1+1",)])

    def read_with_value(value):
        content = save_workbook(book)
        empty_value = (
            b"<v />"
            if b"<v />" in zipfile.ZipFile(io.BytesIO(content)).read("xl/worksheets/sheet1.xml")
            else b"<v></v>"
        )
        return list(
            read_log_text(save_workbook(book, (empty_value, b"<v>%d</v>" % value)), "log.xlsx").actions
        )

    assert read_with_value(2) == ["2"]
    with pytest.raises(wm.LogError, match="without a stored value"):
        read_with_value(0)
    book.calculation.fullCalcOnLoad = False
    assert read_with_value(0) == ["0"]


def test_error_cells_among_numbers_are_missing(read_workbook):
    speeds = np.random.default_rng(0).random(200).round(6).tolist()
    rows = [("speed", "level", "action"), *((speed, 1, "a") for speed in speeds), ("#DIV/0!", "#N/A", "b")]
    with pytest.warns(wm.WumpusWarning, match="#DIV/0!"):
        contents = get_log_contents(read_workbook(create_workbook(rows)))
    assert (contents["speed"], contents["level"][-1]) == ([*speeds, None], None)


def test_times_of_day_keep_fractions_of_second(read_workbook):
    rows = [
        ("time", "action"),
        (time(9, 0, 1, 750_000), "b"),
        (time(9, 0, 1, 250_000), "a"),
        (time(9, 0, 2), "c"),
    ]
    assert list(read_workbook(create_workbook(rows), order_by="time").actions) == ["a", "b", "c"]
