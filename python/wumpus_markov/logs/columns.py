"""Conversion of one column of a data frame to a form that the core reads: NumPy, Arrow or Python objects."""

import sys
from contextlib import suppress
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._labels import get_tick_nanoseconds

# Values of `dtype.kind`: bool, signed and unsigned integer, float, Unicode string, datetime and timedelta.
_CORE_DTYPE_KINDS = "biufUMm"


class NumpyColumn(NamedTuple):
    """A contiguous array of little-endian items."""

    dtype_kind: str
    item_size: int
    nanoseconds_per_tick: int
    """The unit of a datetime or timedelta, and otherwise 0."""
    buffer: NDArray[np.uint8]


class GenericColumn(NamedTuple):
    arrow_table: Any
    """The column as a one-column Arrow stream, or None."""
    values: Any
    """The core reads these as Python objects if `arrow_table` is None or has an unsupported type."""


type CoreColumn = NumpyColumn | GenericColumn


def is_library_instance(value: object, library_name: str, *class_names: str) -> bool:
    """Returns whether `value` is an instance of one of a library's classes, without importing the library."""
    library = sys.modules.get(library_name)
    return library is not None and any(isinstance(value, getattr(library, name)) for name in class_names)


def get_library_name(value: object) -> str:
    """Returns "pandas", "polars" or "pyarrow" if that defines the type of `value` or a base, and else ""."""
    package_names = (base.__module__.partition(".")[0] for base in type(value).__mro__)
    return next((name for name in package_names if name in ("pandas", "polars", "pyarrow")), "")


def _convert_numpy_array(array: NDArray[Any]) -> CoreColumn:
    kind = array.dtype.kind
    if np.ma.isMaskedArray(array) or kind not in _CORE_DTYPE_KINDS or array.itemsize == 0:
        return GenericColumn(None, array.tolist())
    # `list` keeps NumPy scalars. `tolist` would widen a float32, and turn some datetimes into integers.
    if array.ndim > 1:
        return GenericColumn(None, list(array) if kind in "fMm" else array.tolist())
    if kind == "f" and array.itemsize not in (2, 4, 8):
        return GenericColumn(None, list(array))
    tick_nanoseconds = get_tick_nanoseconds(array.dtype) if kind in "Mm" else 0
    # The label of a date has no time of day, so dates are not converted to timestamps.
    if tick_nanoseconds is None or (kind == "M" and np.datetime_data(array.dtype)[0] == "D"):
        return GenericColumn(None, list(array))
    buffer = np.ascontiguousarray(array, array.dtype.newbyteorder("<")).view(np.uint8)
    return NumpyColumn(kind, array.itemsize, tick_nanoseconds, buffer)


def _to_arrow_table(column: Any) -> Any:
    """Returns a pandas, Polars or Arrow column as a one-column Arrow stream, or None if that fails."""
    library_name = get_library_name(column)
    if library_name == "polars":
        return None if str(column.dtype) == "Object" else column.to_frame()
    # pyarrow is optional, and rejects some pandas columns.
    with suppress(ImportError, ValueError, TypeError, NotImplementedError):
        pyarrow = import_module("pyarrow")
        array = pyarrow.array(column) if library_name == "pandas" else column
        # Arrow's C interface drops the extension type of a dictionary's values, such as pandas intervals.
        if not isinstance(getattr(array.type, "value_type", None), pyarrow.BaseExtensionType):
            return pyarrow.table([array], [""])
    return None


def convert_column(column: Any) -> CoreColumn:
    """Converts a list, a NumPy array, or a pandas, Polars or Arrow column."""
    if isinstance(column, np.ndarray):
        return _convert_numpy_array(column)
    return GenericColumn(None if isinstance(column, list) else _to_arrow_table(column), column)
