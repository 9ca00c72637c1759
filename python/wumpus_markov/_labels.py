"""Conversion of Python values to labels and lists, for the Rust core.

The core defines the labels of numbers, booleans and timestamps. This module unwraps Python, NumPy and pandas
types into those, and joins the labels of the items of containers. Other values are labeled by `str`.
"""

from collections.abc import Mapping
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any

import numpy as np

from ._core import format_float_label, format_number_label, format_timestamp_label, shorten_number_label
from .errors import LogError

_UNIX_EPOCH_ORDINAL = date(1970, 1, 1).toordinal()
_NANOSECONDS_BY_UNIT = {
    "ns": 1,
    "us": 10**3,
    "ms": 10**6,
    "s": 10**9,
    "m": 60 * 10**9,
    "h": 3600 * 10**9,
    "D": 86_400 * 10**9,
    "W": 7 * 86_400 * 10**9,
}


def format_label(value: Any) -> str:
    """Returns the label of `value`: the text of its cell in a CSV file. A missing value gives ""."""
    if type(value) in (int, bool):
        return format_number_label(value)
    if isinstance(value, Enum):
        return format_label(value.value)
    if isinstance(value, np.ndarray) and value.ndim == 0:
        return format_label(value[()])
    if isinstance(value, np.ndarray | list | tuple):
        return f"({', '.join(map(format_label, value))})"
    if isinstance(value, Mapping):
        field_labels = sorted(f"{key}: {format_label(item)}" for key, item in value.items())
        return f"{{{', '.join(field_labels)}}}"
    # `pandas.NA` is recognized by name, to avoid importing pandas. NaN and NaT differ from themselves.
    if value is None or type(value).__name__ == "NAType" or value != value:
        return ""
    return _format_scalar(value)


def _format_scalar(value: Any) -> str:
    """Returns the label of a value that is neither missing nor a container."""
    match value:
        case np.floating():
            return format_float_label(float(value), value.itemsize)
        case float():
            return format_number_label(float(value))
        case Decimal():
            return shorten_number_label(str(value))
        case datetime():
            return format_timestamp_label(_to_nanoseconds(value), value.tzinfo is not None)
        case np.datetime64():
            return _format_numpy_time(value)
        case timedelta() | np.timedelta64():
            return format_number_label(_to_seconds(value))
        case np.bool_() | np.integer():
            return format_number_label(value.item())
    try:
        return value.decode() if isinstance(value, bytes) else str(value).encode().decode()
    except UnicodeError:
        raise LogError(f"the label {value!a} is not valid Unicode text", "decode it first") from None


def _to_nanoseconds(time: datetime) -> int:
    """Returns the time since the Unix epoch. A naive `time` is interpreted as UTC."""
    hours = (time.toordinal() - _UNIX_EPOCH_ORDINAL) * 24 + time.hour
    seconds = (hours * 60 + time.minute) * 60 + time.second
    # `astimezone` would overflow near the years 1 and 9999.
    offset_microseconds = (time.utcoffset() or timedelta()) // timedelta(microseconds=1)
    # Only `pandas.Timestamp` has the attribute `nanosecond`.
    return (seconds * 1_000_000 + time.microsecond - offset_microseconds) * 1000 + getattr(
        time, "nanosecond", 0
    )


def _to_seconds(duration: Any) -> float:
    if type(duration) is timedelta:
        return duration.total_seconds()
    # Unlike `total_seconds`, the division keeps the nanoseconds of a `pandas.Timedelta`.
    return float(duration / np.timedelta64(1, "s"))


def get_tick_nanoseconds(dtype: np.dtype[Any]) -> int | None:
    """Returns the unit of a `datetime64` or `timedelta64` type, if that is a fixed number of nanoseconds."""
    unit, count = np.datetime_data(dtype)
    return count * _NANOSECONDS_BY_UNIT[unit] if unit in _NANOSECONDS_BY_UNIT else None


def _format_numpy_time(time: np.datetime64) -> str:
    """Returns the label of `time`, which has no time of day if its unit is days."""
    unit, _ = np.datetime_data(time.dtype)
    if unit in ("Y", "M"):
        time = time.astype("datetime64[D]")
    if (tick_nanoseconds := get_tick_nanoseconds(time.dtype)) is None:
        return str(time)
    label = format_timestamp_label(int(time.astype(np.int64)) * tick_nanoseconds, False)
    return label.partition(" ")[0] if unit == "D" else label


def convert_to_list(column: Any) -> list[Any]:
    """Returns the values of a data frame's column whose type the core cannot read directly."""
    if isinstance(column, list):
        return column
    if hasattr(column, "to_pylist"):
        return list(column.to_pylist())
    # Narrow floats stay NumPy scalars, because as a Python float, 0.1 would become 0.10000000149011612.
    type_name = str(getattr(column.dtype, "categories", column).dtype).lower()
    if type_name in ("float16", "float32"):
        return list(np.asarray(column.to_numpy(), type_name))
    return list(column.to_list())
