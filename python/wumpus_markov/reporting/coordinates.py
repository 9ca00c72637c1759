"""The combinations of the labels of named axes, for the rows of tables and the panels of plots."""

from itertools import product
from math import prod
from typing import Any

import numpy as np

from .column import CodedColumn, ColumnValues

type AxisLabels = dict[str, list[Any]]
"""The labels along each axis, by axis name, in the order of an array's dimensions."""


def list_coordinates(axes: AxisLabels) -> list[dict[str, Any]]:
    """Returns every combination of one label from each axis, with the last axis varying fastest."""
    return [dict(zip(axes, labels, strict=True)) for labels in product(*axes.values())]


def build_coordinate_columns(axes: AxisLabels) -> dict[str, ColumnValues]:
    """Returns the combinations of `list_coordinates` as a table column for each axis."""
    shape = [len(labels) for labels in axes.values()]
    codes = np.indices(shape, np.uint32).reshape(len(shape), prod(shape))
    return {name: CodedColumn(labels, codes[index]) for index, (name, labels) in enumerate(axes.items())}
