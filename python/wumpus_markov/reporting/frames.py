"""Conversion of columns to the arrays and frames of pandas, Polars and pyarrow."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._validation import validate_choice
from ..errors import MissingExtraError
from .column import CodedColumn, ColumnValues
from .text import escape_surrogates

FRAME_BACKENDS = ("pandas", "polars", "pyarrow")


def select_frame_backend(backend: str | None, defaults: tuple[str, ...] = FRAME_BACKENDS) -> str:
    """Returns the name of the requested library, or for None the first of `defaults` that is installed."""
    from importlib.util import find_spec

    candidates = defaults if backend is None else [validate_choice("backend", backend, FRAME_BACKENDS)]
    for name in candidates:
        if find_spec(name):
            return name
    raise MissingExtraError(
        f"a data frame needs {' or '.join(candidates)}", f"run: pip install {candidates[0]}"
    )


class TypedColumn(NamedTuple):
    """A dictionary-encoded column, whose cell in row `row` is `entries[codes[row]]`."""

    entries: Any
    """A list in which a missing value is None, or a float array in which it is NaN."""
    value_type: type
    codes: NDArray[Any]


type ColumnConverter = Callable[[Any, TypedColumn], Any]
"""Takes a frame library's module and a column, and returns that library's array."""


def _replace_unused_null(column: TypedColumn) -> Any:
    """Returns the entries, with a default value instead of a leading None that no row uses.

    A null entry slows the gather operation, and makes pandas convert integers to floats.
    """
    entries = column.entries
    if len(entries) > 0 and entries[0] is None and column.codes.all():
        return [column.value_type(), *entries[1:]]
    return entries


def _to_pandas_series(pandas: Any, column: TypedColumn) -> Any:
    entries = pandas.Series(_replace_unused_null(column))
    return pandas.Series(entries.array.take(column.codes), copy=False)


def _to_polars_series(polars: Any, column: TypedColumn) -> Any:
    dtypes = {
        bool: polars.Boolean,
        int: polars.Int64,
        np.uint64: polars.UInt64,
        float: polars.Float64,
        str: polars.String,
    }
    entries = polars.Series(_replace_unused_null(column), dtype=dtypes[column.value_type], nan_to_null=True)
    return entries.gather(polars.Series(column.codes))


def to_arrow_array(pyarrow: Any, column: TypedColumn) -> Any:
    data_types = {
        bool: pyarrow.bool_(),
        int: pyarrow.int64(),
        np.uint64: pyarrow.uint64(),
        float: pyarrow.float64(),
        str: pyarrow.string(),
    }
    # `from_pandas` converts NaN to null.
    entries = pyarrow.array(
        _replace_unused_null(column), data_types[column.value_type], from_pandas=column.value_type is float
    )
    return entries.take(column.codes)


COLUMN_CONVERTERS: dict[str, ColumnConverter] = {
    "pandas": _to_pandas_series,
    "polars": _to_polars_series,
    "pyarrow": to_arrow_array,
}


def assemble_frame(library: Any, arrays: dict[str, Any]) -> Any:
    """Returns a frame of the module `library` that takes ownership of `arrays`."""
    match library.__name__:
        case "pandas":
            return library.DataFrame(arrays, copy=False)
        case "polars":
            return library.DataFrame(arrays)
        case _:
            return library.table(arrays)


def _unify_types(values: list[Any]) -> tuple[Any, type]:
    """Returns `values` converted to one type, and that type. A missing value stays None.

    Integers among floats become floats. Any other mixture, and an integer beyond 64 bits, becomes text.
    """
    value_types = set(map(type, values)) - {type(None)}
    if any(issubclass(value_type, np.generic) for value_type in value_types):
        return _unify_types([value.item() if isinstance(value, np.generic) else value for value in values])
    if value_types in ({bool}, {float}):
        return values, value_types.pop()
    if value_types == {int, float}:
        return [None if value is None else float(value) for value in values], float
    if value_types == {int}:
        if max(map(abs, filter(None, values)), default=0) < 1 << 63:
            return values, int
        # A seed may need all 64 bits.
        if None not in values and min(values) >= 0 and max(values) < 1 << 64:
            return np.array(values, np.uint64), np.uint64
    if value_types <= {str} and all(map(str.isascii, filter(None, values))):
        return values, str
    return [None if value is None else escape_surrogates(str(value)) for value in values], str


def _convert_column(library: Any, values: ColumnValues) -> Any:
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        # The frame gets a copy, so that editing it cannot change the table or the result behind it.
        return values.astype(np.int64 if values.dtype.kind in "iu" else values.dtype)
    if not isinstance(values, CodedColumn):
        values = CodedColumn(values, np.arange(len(values)))
    return COLUMN_CONVERTERS[library.__name__](
        library, TypedColumn(*_unify_types(values.labels), values.codes)
    )


def build_frame(columns: Mapping[str, ColumnValues], library_name: str) -> Any:
    """Returns the columns of a `Table` as a frame of one of `FRAME_BACKENDS`."""
    library = import_module(library_name)
    return assemble_frame(
        library, {name: _convert_column(library, values) for name, values in columns.items()}
    )
