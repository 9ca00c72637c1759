"""The columns of a table, as they are stored and as they are formatted for display."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from .headers import get_column_header
from .text import escape_control_characters

# NumPy is imported on first use, because the command line imports this module at start-up.
if TYPE_CHECKING:
    from numpy.typing import NDArray

# Matches preformatted numbers, such as "12.50% ±0.31 (15.56%)".
_NUMERIC_TEXT = re.compile(r"[-+]?[0-9][-+0-9.,%±() ]{0,30}")


def convert_to_array(values: ColumnValues) -> NDArray[Any]:
    """Returns a one-dimensional copy of `values`. Tuples, and numbers among strings, stay Python objects."""
    import numpy as np

    value_types = set() if isinstance(values, np.ndarray) else set(map(type, values))
    if tuple in value_types or (str in value_types and value_types & {bool, int, float}):
        return np.fromiter(values, object)
    return np.array(values)


class CodedColumn(Sequence[Any]):
    """A dictionary-encoded column, whose value in row `row` is `labels[codes[row]]`."""

    def __init__(self, labels: Iterable[Any], codes: NDArray[Any]) -> None:
        self.labels = list(labels)
        self.codes = codes

    @staticmethod
    def from_ids(labels: Iterable[Any], ids: NDArray[Any]) -> CodedColumn:
        """Builds a column from the core's ids, in which an id without a label stands for None."""
        entries = [None, *labels]
        codes = ids.astype("uint32") + 1
        codes[codes >= len(entries)] = 0
        return CodedColumn(entries, codes)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, key: int | slice) -> Any:
        if isinstance(key, slice):
            return CodedColumn(self.labels, self.codes[key])
        return self.labels[self.codes[key]]

    def __iter__(self) -> Iterator[Any]:
        return map(self.labels.__getitem__, self.codes.tolist())

    def to_array(self) -> NDArray[Any]:
        """Returns the values, with the dtype that NumPy infers from the labels that occur."""
        import numpy as np

        is_used = np.bincount(self.codes, minlength=len(self.labels)) > 0
        used_labels = convert_to_array([self.labels[code] for code in np.flatnonzero(is_used)])
        return np.asarray(used_labels[(np.cumsum(is_used) - 1)[self.codes]])


type ColumnValues = Sequence[Any] | NDArray[Any]


def list_values(values: ColumnValues) -> list[Any]:
    """Returns a column as a list of Python objects."""
    return list(values if isinstance(values, Sequence) else values.tolist())


class FormattedColumn(NamedTuple):
    header: str
    cells: list[str]
    is_text: bool
    """A text column is left-aligned and may be wrapped. A numeric column is right-aligned."""


def _get_default_format(value: Any) -> str:
    if isinstance(value, float):
        return ",.4g"
    return "" if isinstance(value, bool) else ","


def format_column(name: str, values: Sequence[Any], format_spec: str | None) -> FormattedColumn:
    """Formats numbers with `format_spec` or their type's default, None as empty, and strings escaped."""

    # The cache is typed because 1, 1.0 and True are equal, but are formatted differently.
    @lru_cache(maxsize=4096, typed=True)
    def format_cell(value: Any) -> str:
        if value is None or isinstance(value, str):
            return escape_control_characters(value or "")
        if isinstance(value, tuple):
            return str(value)
        return format(value, _get_default_format(value) if format_spec is None else format_spec)

    header = escape_control_characters(get_column_header(name))
    is_text = any(isinstance(value, str) and value and not _NUMERIC_TEXT.fullmatch(value) for value in values)
    return FormattedColumn(header, list(map(format_cell, values)), is_text)
