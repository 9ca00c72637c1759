"""Arrays that share named axes, and selection from them by label."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._abbreviation import format_list, format_value
from .._validation import validate_choice
from ..errors import ArgumentError
from ..reporting.coordinates import AxisLabels
from .axes import get_default_label

_MAX_LABELS_IN_HINT = 25


@dataclass(frozen=True)
class LabelledArrays:
    """Arrays whose dimensions are `axes`. An array with fewer dimensions has only the leading axes."""

    axes: AxisLabels
    arrays: Mapping[str, NDArray[Any]]
    scalar_labels: dict[str, Any] = field(default_factory=dict)
    """The label of each axis that was reduced to one label. `axes` and `arrays` keep it with length 1."""

    @property
    def visible_axes(self) -> AxisLabels:
        """The axes that are not in `scalar_labels`."""
        return {name: labels for name, labels in self.axes.items() if name not in self.scalar_labels}

    def drop_scalar_axes(self, values: NDArray[Any]) -> Any:
        """Returns `values`, which has the leading `axes`, without the dimensions in `scalar_labels`."""
        index = tuple(0 if name in self.scalar_labels else slice(None) for name in self.axes)
        return values[index[: values.ndim]]

    def select_labels(self, axis: str, selection: Any) -> Self:
        """Reduces `axis` to a list of labels, or makes it a scalar axis if `selection` is one label."""
        labels = self.axes[validate_choice("the axis", axis, self.visible_axes)]
        is_list = _is_label_list(axis, selection, labels)
        indices = [_find_label(axis, labels, value) for value in (selection if is_list else [selection])]
        if not indices or len(set(indices)) < len(indices):
            raise ArgumentError(
                f"{axis} is {format_value(selection)}", "pass at least one label, and each label once"
            )
        return self._take_indices(axis, indices, is_scalar=not is_list)

    def match_selection(self, other: LabelledArrays) -> Self:
        """Returns these arrays with only the labels that `other` has kept on the axes that both have."""
        result = self
        for axis, labels in self.visible_axes.items():
            is_scalar = axis in other.scalar_labels
            if is_scalar or other.axes.get(axis, labels) != labels:
                indices = [labels.index(label) for label in other.axes[axis]]
                result = result._take_indices(axis, indices, is_scalar=is_scalar)
        return result

    def _take_indices(self, axis: str, indices: list[int], *, is_scalar: bool) -> Self:
        labels = self.axes[axis]
        dimension = list(self.axes).index(axis)
        return replace(
            self,
            axes=self.axes | {axis: [labels[index] for index in indices]},
            arrays={
                name: values.take(indices, dimension) if dimension < values.ndim else values
                for name, values in self.arrays.items()
            },
            scalar_labels=self.scalar_labels | ({axis: labels[indices[0]]} if is_scalar else {}),
        )


def _is_label_list(axis: str, selection: Any, labels: list[Any]) -> bool:
    """Returns whether `selection` lists labels. A feature set that is a value on `axis` is one label."""
    if isinstance(selection, list | tuple):
        return not (axis in ("features", "extra_features") and get_default_label(selection) in labels)
    return isinstance(selection, range) or (isinstance(selection, np.ndarray) and selection.ndim > 0)


def _find_label(axis: str, labels: list[Any], value: Any) -> int:
    """Returns the index in `labels` of `value`, which is a label or the value that a label names."""
    label = get_default_label(value)
    if label not in labels:
        choices = format_list(list(map(repr, labels)), _MAX_LABELS_IN_HINT)
        raise ArgumentError(f"{axis} is {label!r}", f"choose from {choices}")
    return labels.index(label)
