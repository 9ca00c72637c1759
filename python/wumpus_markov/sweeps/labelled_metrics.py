"""The base class of a sweep's metrics: selection, statistics over samples, tables and export."""

import copy
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .._statistics import compute_mean_and_margin
from .._validation import check_type, import_extra, validate_bool, validate_choice
from ..errors import ArgumentError
from ..reporting.coordinates import AxisLabels, build_coordinate_columns
from ..reporting.sweep_tables import METRIC_FORMATS, PERCENT_FORMATS
from ..reporting.table import Table
from .analysis import ScheduleLabel
from .labelled_arrays import LabelledArrays

_CELL_AXIS_NAMES = ("threshold", "alpha", "schedule", "model")
_EXPORTED_BASELINES = ("baseline_correct", "baseline_states", "baseline_log_loss")
_SAMPLE_AXIS_NAMES = ("seed", "fold")


class PairedDifference(NamedTuple):
    """A mean difference, and the bounds of its 95% interval, which are NaN for a single seed or fold."""

    mean: float
    low: float
    high: float


class LabelledMetrics:
    """Metrics indexed by any additional axes, then by sample, and then by cell.

    A sample is a seed or a fold. The cell axes are threshold and alpha, or else schedule or model. A per-log
    metric, such as `total`, has no cell axes.
    """

    _table_metrics: ClassVar[tuple[str, ...]]
    """The per-cell metrics whose means `table` lists."""

    def __init__(self, data: LabelledArrays) -> None:
        self._data = data

    @property
    def axes(self) -> AxisLabels:
        """The labels of each additional axis, in the order of the arrays' indices."""
        return {
            name: labels
            for name, labels in self._data.visible_axes.items()
            if name not in _CELL_AXIS_NAMES + _SAMPLE_AXIS_NAMES
        }

    @property
    def seeds(self) -> list[int] | None:
        """The seeds, or None if the arrays have no seed axis."""
        return self._data.visible_axes.get("seed")

    @property
    def alphas(self) -> list[int]:
        """The labels of the alpha axis, or an empty list if there is no such axis."""
        return self._data.axes.get("alpha", [])

    @property
    def thresholds(self) -> list[int]:
        """The labels of the threshold axis, or an empty list if there is no such axis."""
        return self._data.axes.get("threshold", [])

    @property
    def models(self) -> list[str]:
        """The names of the models, in a study that has them instead of alphas and thresholds."""
        return self._data.axes.get("model", [])

    @property
    def schedules(self) -> list[ScheduleLabel]:
        """The labels of the schedules, in a result that has them instead of alphas and thresholds."""
        return self._data.axes.get("schedule", [])

    @property
    def _all_axes(self) -> AxisLabels:
        """Every axis, including those that `sel` has reduced to one label."""
        return self._data.axes

    @property
    def _cell_axes(self) -> AxisLabels:
        return {name: labels for name, labels in self._data.axes.items() if name in _CELL_AXIS_NAMES}

    @property
    def _sample_axis(self) -> str:
        return "fold" if "fold" in self._data.axes else "seed"

    @property
    def _sample_dimension(self) -> int:
        return list(self._data.axes).index(self._sample_axis)

    @property
    def _sample_count(self) -> int:
        return len(self._data.axes[self._sample_axis])

    @property
    def _mean_axes(self) -> AxisLabels:
        """The axes of the result of `mean`."""
        return {name: labels for name, labels in self._data.visible_axes.items() if name != self._sample_axis}

    @property
    def _metric_names(self) -> tuple[str, ...]:
        """The names that `mean` accepts."""
        return ("correct", *self._table_metrics)

    def sel(self, **labels: Any) -> Self:
        """Returns the same kind of result for some labels of some axes, as in `sel(alpha=[50, 100])`.

        labels: for each axis, one label, which removes the axis, or a list of labels, which keeps it.
        """
        result = copy.copy(self)
        for axis, selection in labels.items():
            result._data = result._data.select_labels(axis, selection)
        return result

    def _expand_to_cells(self, per_log_values: NDArray[Any]) -> NDArray[Any]:
        """Appends a dimension of length 1 for each cell axis, so that the result broadcasts over cells."""
        return per_log_values[(..., *[None] * len(self._cell_axes))]

    def _compute_metric(self, name: str) -> Any:
        """Returns a stored or derived metric, with the dimensions of the scalar axes too."""
        arrays = self._data.arrays
        match name:
            case "accuracy":
                return arrays["correct"] / self._expand_to_cells(arrays["total"])
            case "accuracy_loss":
                baseline_correct = self._expand_to_cells(arrays["baseline_correct"])
                return (baseline_correct - arrays["correct"]) / np.maximum(baseline_correct, 1)
            case _:
                return arrays[name]

    def _get_array(self, name: str) -> Any:
        return self._data.drop_scalar_axes(self._compute_metric(name))

    @property
    def total(self) -> Any:
        """The number of predicted steps."""
        return self._get_array("total")

    @property
    def baseline_correct(self) -> Any:
        """The number of steps that the unmerged model predicts correctly."""
        return self._get_array("baseline_correct")

    @property
    def correct(self) -> Any:
        """The number of steps that each cell predicts correctly."""
        return self._get_array("correct")

    @property
    def accuracy(self) -> Any:
        """`correct` as a fraction of `total`."""
        return self._get_array("accuracy")

    @property
    def accuracy_loss(self) -> Any:
        """The fraction of `baseline_correct` by which `correct` is lower."""
        return self._get_array("accuracy_loss")

    def _resolve_metric(self, name: str) -> tuple[LabelledMetrics, str]:
        """Validates a metric's name, and returns the result that holds the metric and its name there."""
        return self, validate_choice("the metric", name, self._metric_names)

    def _compute_mean_and_margin(self, name: str) -> tuple[Any, Any]:
        """Returns a metric's mean over the samples, and the half-width of the mean's 95% interval."""
        result, name = self._resolve_metric(name)
        mean, margin = compute_mean_and_margin(result._compute_metric(name), result._sample_dimension)
        shape = [len(labels) for labels in self._mean_axes.values()]
        return mean.reshape(shape), margin.reshape(shape)

    def _is_exact_count(self, name: str) -> bool:
        """Returns whether the metric `name` is an integer, and has only one sample to average over."""
        result, name = self._resolve_metric(name)
        return result._sample_count == 1 and result._compute_metric(name).dtype.kind == "i"

    def _compute_table_means(self, name: str) -> Any:
        """Returns `mean(name)`, as integers if the metric is an exact count."""
        means = self.mean(name)
        return means.astype(np.int64) if self._is_exact_count(name) else means

    def _get_metric_format(self, name: str) -> str:
        """Returns the format specification of a metric's mean."""
        return ",.0f" if self._is_exact_count(name) else METRIC_FORMATS.get(name, ",.1f")

    def mean(self, name: str = "accuracy") -> Any:
        """Returns each cell's mean over the seeds or folds.

        name: a per-cell metric, such as "accuracy" or "accuracy_loss".
        """
        return self._compute_mean_and_margin(name)[0]

    def interval(self, name: str = "accuracy") -> tuple[Any, Any]:
        """Returns the lower and upper bounds of the 95% Student's t interval of the mean of metric `name`."""
        mean, margin = self._compute_mean_and_margin(name)
        return mean - margin, mean + margin

    def compute_paired_difference(
        self, metric: str, *, first: dict[str, Any], second: dict[str, Any]
    ) -> PairedDifference:
        """Returns the mean of `first` minus `second` over the seeds or folds, with its Student's t interval.

        metric: any metric that `mean` accepts.
        first, second: the arguments of `sel` that select one cell each.
        """
        result, name = self._resolve_metric(metric)
        differences = result._select_samples("first", first, name) - result._select_samples(
            "second", second, name
        )
        mean, margin = compute_mean_and_margin(differences)
        return PairedDifference(float(mean), float(mean - margin), float(mean + margin))

    def _select_samples(self, parameter: str, labels: dict[str, Any], metric: str) -> Any:
        """Returns each sample's `metric` in the one cell that `labels`, the argument `parameter`, selects."""
        check_type(parameter, labels, dict, 'a dict, such as {"alpha": 100, "threshold": 1}')
        if self._sample_axis in labels:
            raise ArgumentError(
                f"{parameter} selects a {self._sample_axis}, so the values cannot be paired",
                f"call sel({self._sample_axis}=...) on the result instead",
            )
        selected = self.sel(**labels)
        if open_axes := [axis for axis, values in selected._mean_axes.items() if len(values) > 1]:
            raise ArgumentError(
                f"{parameter} selects several cells", f"add one label for {' and '.join(open_axes)}"
            )
        return selected._compute_metric(metric).ravel()

    def table(self, *, by_seed: bool = False) -> Table:
        """Returns a row for each cell on every axis, with its means and their 95% intervals.

        by_seed: return a row for each seed or fold too, instead of means.
        """
        if validate_bool("by_seed", by_seed):
            return self._build_sample_table()
        key_axes = self.axes | self._cell_axes
        columns = build_coordinate_columns(key_axes)
        formats = {}
        for name in self._table_metrics:
            mean, margin = self._compute_mean_and_margin(name)
            statistics = {name: mean.astype(np.int64) if self._is_exact_count(name) else mean}
            if self._sample_count > 1:
                statistics |= {f"{name}_low": mean - margin, f"{name}_high": mean + margin}
            for column_name, values in statistics.items():
                columns[column_name] = values.ravel()
                formats[column_name] = self._get_metric_format(name)
        return Table(columns, "Cells", formats, len(key_axes))

    def _build_sample_table(self) -> Table:
        key_axes = {
            name: labels
            for name, labels in self._data.axes.items()
            if name in _CELL_AXIS_NAMES or name not in self._data.scalar_labels
        }
        columns = build_coordinate_columns(key_axes)
        totals = self._expand_to_cells(self._data.arrays["total"])
        columns["total"] = np.broadcast_to(totals, self._data.arrays["correct"].shape).ravel()
        for name in ("correct", *self._table_metrics):
            columns[name] = self._compute_metric(name).ravel()
        return Table(columns, f"Cells, by {self._sample_axis}", PERCENT_FORMATS | {"seed": ""}, len(key_axes))

    def to_xarray(self) -> Any:
        """Returns an `xarray.Dataset` with a variable for each metric. It needs the extra `xarray`."""
        xarray = import_extra("xarray", "xarray")
        axes = self._data.visible_axes
        baseline_names = [name for name in _EXPORTED_BASELINES if name in self._data.arrays]
        variables = {}
        for name in ("total", *baseline_names, *self._metric_names):
            values = np.array(self._get_array(name))
            variables[name] = (list(axes)[: values.ndim], values)
        return xarray.Dataset(variables, coords=axes | self._selected_labels)

    @property
    def _selected_labels(self) -> dict[str, Any]:
        """The label of each axis that `sel` has removed."""
        return {name: label for name, label in self._data.scalar_labels.items() if label is not None}
