"""Data frames as inputs of the core's reader."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from .._core import HEAD_ROWS
from .._validation import import_extra
from ..errors import ArgumentError, LogError
from .columns import CoreColumn, convert_column, get_library_name, is_library_instance

ROWS_PER_SLICE = 1 << 17
"""The maximum number of rows that are passed to the core at a time."""


class _Frame(NamedTuple):
    """A table in a library-independent form."""

    names: list[str]
    columns: list[Any]
    """Columns of equal length, of the types that `convert_column` takes."""

    @property
    def row_count(self) -> int:
        return len(self.columns[0]) if self.columns else 0


def _validate_column(name: object, values: Any) -> Any:
    """Returns `values` as a type that `convert_column` takes."""
    if (
        isinstance(values, str | Mapping)
        or not isinstance(values, Iterable)
        or getattr(values, "ndim", 1) == 0
    ):
        raise LogError(f"the column {name!r} is not a list", "give the column one value per row")
    library_name = get_library_name(values)
    if library_name == "pandas" and isinstance(getattr(values, "dtype", None), np.dtype):
        return np.asarray(values)
    if isinstance(values, list | np.ndarray) or library_name:
        return values
    return list(values)


def _list_columns(table: Any) -> list[tuple[object, Any]]:
    """Returns the name and the values of each column, including the named levels of a pandas index."""
    if isinstance(table, Mapping):
        return list(table.items())
    if is_library_instance(table, "pyarrow", "Table", "RecordBatch"):
        return list(zip(table.column_names, table.columns, strict=True))
    if is_library_instance(table, "polars", "DataFrame"):
        return [(series.name, series) for series in table]
    if is_library_instance(table, "polars", "LazyFrame"):
        return _list_columns(table.collect())
    if is_library_instance(table, "pandas", "DataFrame"):
        level_names = [name for name in table.index.names if name is not None and name not in table.columns]
        index_columns = [(name, table.index.get_level_values(name).to_series()) for name in level_names]
        return [*index_columns, *table.items()]
    # A single column also exports an Arrow stream, but has a `dtype`.
    if hasattr(table, "__arrow_c_stream__") and not hasattr(table, "dtype"):
        return _list_columns(import_extra("pyarrow", "parquet").table(table))
    raise ArgumentError(
        f"the table is of type {type(table).__name__}",
        "pass a pandas, Polars or Arrow table, or a dict of columns",
    )


def _to_frame(table: Any) -> _Frame:
    named_columns = _list_columns(table)
    columns = [_validate_column(name, values) for name, values in named_columns]
    lengths = {len(column) for column in columns}
    if len(lengths) > 1:
        raise LogError(
            f"the columns have {min(lengths)} to {max(lengths)} values", "give each column one value per row"
        )
    return _Frame([str(name) for name, _ in named_columns], columns)


def _slice_frame(frame: _Frame, column_indices: list[int], row_count: int) -> Iterator[list[CoreColumn]]:
    """Yields the first `row_count` rows of the selected columns, in slices of `ROWS_PER_SLICE` rows."""
    # A pandas series is sliced by position only through `iloc`.
    columns = [getattr(frame.columns[index], "iloc", frame.columns[index]) for index in column_indices]
    for start in range(0, row_count, ROWS_PER_SLICE):
        end = min(start + ROWS_PER_SLICE, row_count)
        yield [convert_column(column[start:end]) for column in columns]


class FrameInput:
    """Data frames with the same columns, as one table. The iterable `tables` is consumed only once."""

    label = ""

    def __init__(self, tables: Iterable[Any]) -> None:
        self._remaining_frames = map(_to_frame, tables)
        # The frames that contain the first `HEAD_ROWS` rows are kept, because they are read twice.
        self._head_frames: list[_Frame] = []
        row_count = 0
        while row_count < HEAD_ROWS and (frame := next(self._remaining_frames, None)) is not None:
            self._head_frames.append(frame)
            row_count += frame.row_count
        if row_count == 0:
            raise LogError("the table has no rows", "pass a table with one row per step")
        self.names = self._head_frames[0].names

    def read_slices(self, column_indices: list[int], is_head: bool) -> Iterator[list[CoreColumn]]:
        """Yields slices of the selected columns. If `is_head`, it may stop after `HEAD_ROWS` rows."""
        for frame in self._head_frames if is_head else chain(self._head_frames, self._remaining_frames):
            if frame.names != self.names:
                raise LogError(
                    f"a batch has the columns {frame.names}, but the first had {self.names}",
                    "give all batches the same columns",
                )
            row_count = min(frame.row_count, HEAD_ROWS) if is_head else frame.row_count
            yield from _slice_frame(frame, column_indices, row_count)
