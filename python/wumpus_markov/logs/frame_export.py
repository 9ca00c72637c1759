"""Conversion of a log to a pandas, Polars or Arrow table that reads back as the same log."""

from collections.abc import Container
from importlib import import_module
from typing import Any

import numpy as np

from .. import _core
from .._validation import resolve_thread_count
from ..reporting.frames import (
    COLUMN_CONVERTERS,
    ColumnConverter,
    TypedColumn,
    assemble_frame,
    select_frame_backend,
    to_arrow_array,
)

_MIN_PARALLEL_ROWS = 100_000


def _infer_column_type(name: str, column: _core.ExportedColumn, forces_text: bool) -> TypedColumn:
    """Returns `column` as floats or integers if that is lossless, and otherwise as text."""
    if (numbers := column.numbers) is not None:
        return TypedColumn(numbers, float, column.codes)
    if name == "_score":
        return TypedColumn(np.array([float(text or "nan") for text in column.texts]), float, column.codes)
    if not forces_text and (integers := column.integers) is not None:
        return TypedColumn(integers, int, column.codes)
    return TypedColumn([text or None for text in column.texts], str, column.codes)


def to_arrow_dictionary_array(pyarrow: Any, column: TypedColumn) -> Any:
    """Converts a column to Arrow, and keeps text dictionary-encoded, which is how Parquet stores it."""
    if column.value_type is not str:
        return to_arrow_array(pyarrow, column)
    is_missing = np.isin(column.codes, [code for code, entry in enumerate(column.entries) if entry is None])
    keys = pyarrow.array(column.codes.view(np.int32), mask=is_missing if is_missing.any() else None)
    texts = pyarrow.array([entry or "" for entry in column.entries], pyarrow.string())
    return pyarrow.DictionaryArray.from_arrays(keys, texts, safe=False)


def convert_columns(
    log: _core.Log, converter: ColumnConverter, library: Any, text_columns: Container[str] = ()
) -> dict[str, Any]:
    """Returns the columns of `log` by name, as arrays of `library`. `text_columns` never become integers."""

    def convert_column(name: str, column: _core.ExportedColumn) -> Any:
        return converter(library, _infer_column_type(name, column, name in text_columns))

    columns = log.columns
    if log.row_count < _MIN_PARALLEL_ROWS:
        return {name: convert_column(name, column) for name, column in columns.items()}
    from concurrent.futures import ThreadPoolExecutor

    # All three libraries release the GIL while they gather.
    with ThreadPoolExecutor(resolve_thread_count(None)) as pool:
        return dict(zip(columns, pool.map(convert_column, columns, columns.values()), strict=True))


def export_frame(log: _core.Log, backend: str | None) -> Any:
    """Implements `Log.to_frame`."""
    library_name = select_frame_backend(backend)
    library = import_module(library_name)
    return assemble_frame(library, convert_columns(log, COLUMN_CONVERTERS[library_name], library))
