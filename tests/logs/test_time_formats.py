"""Tests of `time_format`, and of times at the limits of their types."""

from datetime import date, datetime, timedelta, timezone

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import wumpus_markov as wm
from tests.samples import ignore_warnings


def format_table(cells):
    return "time\taction\n" + "".join(f"{cell}\t{index}\n" for index, cell in enumerate(cells))


@pytest.fixture
def sort_cells(read_log_text):
    """A function that sorts a table by `cells`, and returns their indices in that order."""

    def read_and_sort(cells, **options):
        return list(map(int, read_log_text(format_table(cells), order_by="time", **options).actions))

    return read_and_sort


@pytest.mark.parametrize(
    ("time_format", "cells", "expected"),
    [
        ("%H:%M:%S,%f", ["10:00:00,5", "10:00:00,25", "10:00:00,125"], [2, 1, 0]),
        ("%d/%m/%Y %H:%M%z", ["01/03/2024 10:00Z", "01/03/2024 10:30+01:00"], [1, 0]),
        ("%G-W%V-%u", ["2024-W41-1", "2024-W02-3"], [1, 0]),
        ("%a %b %d %H:%M:%S", ["Thu Feb 29 10:12:45", "Mon Jan 01 10:12:45"], [1, 0]),
        ("%d/%m/%y", ["01/01/70", "01/01/69"], [1, 0]),
        ("%d%m%Y", ["01022024", "02012024"], [1, 0]),
        ("%H.%M", ["10.50", "10.07"], [1, 0]),
        ("%Y-%m-%d %H:%M %Z", ["2024-10-27 02:50 UTC", "2024-10-27 02:20 GMT"], [1, 0]),
        ("%d/%m/%Y", ["02/01/2024 10:00", "01/02/2024", "02/01/2024 9:00 AM"], [2, 0, 1]),
        ("%d/%m/%Y", ["2024-02-01 10:00:00", "2024-01-02 10:00:00"], [1, 0]),
    ],
)
def test_sorts_as_strptime_does(sort_cells, time_format, cells, expected):
    assert sort_cells(cells, time_format=time_format) == expected


@ignore_warnings
@pytest.mark.parametrize("order_by", ["time", None])
@pytest.mark.parametrize(
    ("time_format", "cells", "line_number"),
    [
        ("%d/%m/%Y", ["01/11/2024", "01/12/2024", "01/13/2024"], 4),
        ("%d/%m/%Y", ["01/13/2024", "02/01/2024"], 2),
        ("%d/%m/%Y", ["01/13/2024", "01/14/2024"], 2),
        ("%d/%m/%Y", ["2024-01-02", "13/02/2024"], 2),
        ("%d/%m/%Y", ["01/11/2024"] * 6000 + ["01/13/2024"], 6002),
        ("%Y-%m-%d %H:%M %Z", ["2024-10-27 01:50 UTC", "2024-10-27 02:20 CET"], 3),
    ],
)
def test_cell_that_contradicts_format_is_error(read_log_text, time_format, cells, line_number, order_by):
    with pytest.raises(wm.LogError, match=f"line {line_number}: the time .* does not match the format"):
        read_log_text(format_table(cells), order_by=order_by, time_format=time_format)


def test_format_applies_only_to_column_that_it_describes(read_log_text):
    text = "day,clock,rank,action\n01/02/2024,9:00,1,c\n02/01/2024,9:00,2,b\n02/01/2024,9:00,1,a\n"
    log = read_log_text(text, order_by=["day", "clock", "rank"], time_format="%d/%m/%Y")
    assert list(log.actions) == ["a", "b", "c"]


def test_format_applies_on_worker_threads(read_log_text):
    days = [date(2024, 1, 1) + timedelta(row // 1000) for row in reversed(range(100_000))]
    text = "time,action\n" + "".join(f"{day:%d/%m/%Y},{day.month}\n" for day in days)
    log = read_log_text(text, order_by="time", time_format="%d/%m/%Y", threads=3)
    assert list(log.actions) == sorted(str(day.month) for day in days)


@pytest.mark.parametrize("time_format", ["%Q", "%H:%M:%S%.f", "%d %d", "%V"])
def test_invalid_format_is_argument_error(sort_cells, time_format):
    with pytest.raises(wm.ArgumentError, match=r"time format .* is invalid"):
        sort_cells(["1"], time_format=time_format)


FAR_TIMES = np.array(["12000-01-01", "0500-01-01", "3000-01-01"], "M8[s]")


@pytest.mark.parametrize(
    "times",
    [
        *(FAR_TIMES.astype(f"M8[{unit}]") for unit in ("Y", "D", "h", "s", "us")),
        *(
            pa.array(FAR_TIMES).cast(data_type)
            for data_type in (pa.date32(), pa.date64(), pa.timestamp("ms"))
        ),
        [datetime.max.replace(tzinfo=timezone(timedelta(hours=-5))), datetime.min, datetime(3000, 1, 1)],
        np.array([10**12, 1, 10**11], "m8[s]"),
    ],
    ids=lambda times: str(getattr(times, "dtype", getattr(times, "type", "objects"))),
)
def test_sorts_times_outside_nanosecond_range(times):
    assert list(wm.Log.from_frame({"t": times, "action": list("cab")}, order_by="t").actions) == list("abc")


def test_sorts_far_int96_timestamps(tmp_path):
    times = [datetime(9999, 12, 31), datetime(1500, 1, 1), datetime(2020, 1, 1)]
    path = tmp_path / "log.parquet"
    pq.write_table(pa.table({"t": times, "action": list("cab")}), path, use_deprecated_int96_timestamps=True)
    assert list(wm.read_log(path, order_by="t").actions) == list("abc")


@pytest.mark.parametrize(
    ("cells", "time_format", "expected"),
    [
        (["23:58", "23:59", "00:01"], None, [0, 1, 2]),
        (["00:01", "23:59", "23:58"], None, [2, 1, 0]),
        (["12:10 AM", "10:00 PM", "1:30 AM", "11:00 PM"], None, [1, 3, 0, 2]),
        (["0001", "2359"], "%H%M", [1, 0]),
        (["Jan 01", "Dec 31", "Jan 02"], "%b %d", [1, 0, 2]),
        (["07:00", "12:00", "17:00", "21:00"], None, [0, 1, 2, 3]),
        (["19:00", "08:00"], None, [1, 0]),
    ],
)
def test_sorts_times_across_end_of_day_or_year(sort_cells, cells, time_format, expected):
    assert sort_cells(cells, time_format=time_format) == expected


@pytest.mark.parametrize(
    "cells", [["20:00", "23:00", "06:00"], ["06:00", "20:00"], ["12:00", "20:00", "04:00", "11:00"]]
)
def test_times_that_may_cross_midnight_are_error(sort_cells, cells):
    with pytest.raises(wm.LogError, match=r"line \d: .* may cross midnight"):
        sort_cells(cells)


def test_each_game_crosses_midnight_separately(read_log_text):
    text = "episode,time,action\n1,00:01,b\n1,23:59,a\n2,12:00,d\n2,00:30,c\n"
    assert list(read_log_text(text, order_by="time").actions) == list("abcd")


def test_date_column_settles_order_of_times(read_log_text):
    text = "date,time,action\n2026-01-01,23:59,b\n2026-01-01,00:01,a\n"
    assert list(read_log_text(text, order_by=["date", "time"]).actions) == list("ab")
