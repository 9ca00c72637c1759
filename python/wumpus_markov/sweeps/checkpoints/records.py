"""The layout of stored records, and the merging of records that have different cells or metrics."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..analysis import MetricRecords

type IndexArray = NDArray[np.intp]
type Mask = NDArray[np.bool_]

# These metrics may vary between platforms or releases, so a difference in them does not imply other games.
_INEXACT_FIELDS = ("baseline_test_log_loss", "baseline_nbytes", "test_log_loss", "nbytes")


class Field(NamedTuple):
    """One metric of a record. Checkpoints store this tuple as a JSON array."""

    name: str
    dtype: str
    is_per_cell: bool


@dataclass(frozen=True)
class RecordLayout:
    cell_axes: dict[str, list[Any]]
    """The values along each axis of the per-cell fields, in the order of the array's dimensions."""
    fields: list[Field]

    @property
    def cell_shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.cell_axes.values()))

    @cached_property
    def dtype(self) -> np.dtype[np.void]:
        return np.dtype(
            [(field.name, field.dtype, self.cell_shape if field.is_per_cell else ()) for field in self.fields]
        )


def _get_missing_value(dtype: np.dtype[Any]) -> float:
    return np.nan if dtype.kind == "f" else -1


def _is_missing(values: NDArray[Any]) -> Mask:
    is_missing: Mask = np.isnan(values) if values.dtype.kind == "f" else values == -1
    return is_missing


def create_missing_records(shape: tuple[int, ...], layout: RecordLayout) -> MetricRecords:
    """Returns records in which every count is -1 and every float is NaN, which mean "not measured"."""
    record = np.empty((), layout.dtype)
    for field in layout.fields:
        record[field.name] = _get_missing_value(np.dtype(field.dtype))
    return np.full(shape, record)


def _is_consistent(first: NDArray[Any], second: NDArray[Any]) -> Mask:
    """Returns, for each element, whether the two values are equal or either is missing."""
    is_consistent: Mask = (first == second) | _is_missing(first) | _is_missing(second)
    return is_consistent


def are_records_consistent(
    first: MetricRecords, second: MetricRecords, *, includes_cells: bool = True
) -> bool:
    """Returns whether two arrays of one dtype are equal in every exact value that both have.

    Unless `includes_cells` is true, only the per-log metrics are compared.
    """
    names = [name for name in first.dtype.names or () if name not in _INEXACT_FIELDS]
    names = [name for name in names if includes_cells or not first.dtype[name].shape]
    return all(_is_consistent(first[name], second[name]).all() for name in names)


class RecordMerger:
    """Copies the cells and metrics that two layouts share, from `source` records to `target` records."""

    def __init__(self, source: RecordLayout, target: RecordLayout) -> None:
        self._fields = [field for field in target.fields if field in source.fields]
        self._has_equal_cells = source.cell_axes == target.cell_axes
        self._source_indices: list[IndexArray] = []
        self._target_indices: list[IndexArray] = []
        for axis, target_values in target.cell_axes.items():
            indices_by_value = {value: index for index, value in enumerate(source.cell_axes[axis])}
            indices = np.array([indices_by_value.get(value, -1) for value in target_values], np.intp)
            self._source_indices.append(indices[indices >= 0])
            self._target_indices.append(np.flatnonzero(indices >= 0))
        self.cell_mask: Mask = np.zeros(target.cell_shape, dtype=bool)
        """The cells of the target layout that the source layout has."""
        self.cell_mask[np.ix_(*self._target_indices)] = True

    def merge_records(self, source: MetricRecords, target: MetricRecords, row_indices: IndexArray) -> Mask:
        """Copies `source[i]` into `target[row_indices[i]]`, and returns which records were copied.

        A record is skipped if its per-log metrics differ from those already in its row. It was then measured
        on other games, as happens with a nondeterministic agent, and its cells are not comparable.
        """
        is_merged = np.ones(len(source), dtype=bool)
        for field in self._fields:
            if not field.is_per_cell and field.name not in _INEXACT_FIELDS:
                is_merged &= _is_consistent(source[field.name], target[field.name][row_indices])
        if not is_merged.all():
            source = source[is_merged]
            row_indices = row_indices[is_merged]
        for field in self._fields:
            if field.is_per_cell and not self._has_equal_cells:
                values = source[field.name][np.ix_(np.arange(len(source)), *self._source_indices)]
                target[field.name][np.ix_(row_indices, *self._target_indices)] = values
            else:
                target[field.name][row_indices] = source[field.name]
        return is_merged
