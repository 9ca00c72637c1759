"""`HeldOut`: the metrics of each cell's final model on steps that the model has not learned."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ..reporting import sweep as rendering
from ..reporting.blocks import Block
from ..reporting.coordinates import build_coordinate_columns
from ..reporting.result import Printable
from ..reporting.table import Table
from .labelled_arrays import LabelledArrays
from .labelled_metrics import LabelledMetrics

_RECORD_FIELDS = {
    "total": "test_total",
    "baseline_correct": "baseline_test_correct",
    "baseline_log_loss": "baseline_test_log_loss",
    "correct": "test_correct",
    "log_loss": "test_log_loss",
    "majority_baseline": "test_majority_baseline",
    "repeat_baseline": "test_repeat_baseline",
}
# Only the function `cross_validate` measures these.
_TRIVIAL_BASELINES = ("majority_baseline", "repeat_baseline")


class HeldOut(LabelledMetrics, Printable):
    """The result of `cross_validate`, of a sweep's `evaluate` or `cross_validate`, or a study's `held_out`.

    Each value equals that of the cell's model after `learn`, on `evaluate` of the test steps. Arrays are
    indexed by any additional `axes`, then by fold or seed if there are any, and then by cell or model.

    >>> grid = wm.sweep(wm.simulate(games=200), alphas=[50, 100], thresholds=[1, 3, 5])
    >>> folds = grid.cross_validate(n_folds=4)
    >>> folds.correct.shape
    (4, 3, 2)
    >>> folds.mean("accuracy").round(3).tolist()
    [[0.913, 0.916], [0.903, 0.911], [0.902, 0.903]]
    """

    _table_metrics: ClassVar[tuple[str, ...]] = ("accuracy", "accuracy_loss", "log_loss")

    def __init__(
        self, data: LabelledArrays, source: str, test_episodes: list[NDArray[np.intp] | None] | None = None
    ) -> None:
        arrays = {name: data.arrays[field] for name, field in _RECORD_FIELDS.items() if field in data.arrays}
        super().__init__(replace(data, arrays=arrays))
        self.source: str = source
        """A description of the test steps, such as "5-fold cross-validation by episode"."""
        self._test_episodes = test_episodes

    @property
    def test_episodes(self) -> list[NDArray[np.intp] | None] | None:
        """The indices of each fold's test episodes, or None for a block of steps. None without folds."""
        if self._test_episodes is None:
            return None
        return [self._test_episodes[fold] for fold in self._data.axes["fold"]]

    @property
    def log_loss(self) -> Any:
        """The mean log loss of each cell, in nats per step, smoothed as in `Evaluation.log_loss`."""
        return self._get_array("log_loss")

    @property
    def baseline_log_loss(self) -> Any:
        """The mean log loss of the unmerged model."""
        return self._get_array("baseline_log_loss")

    def baselines(self) -> Table:
        """Returns a row for each unmerged model on the additional axes, with its means over the samples."""
        arrays = self._data.arrays
        metrics = {
            "steps": arrays["total"],
            "accuracy": arrays["baseline_correct"] / arrays["total"],
            "log_loss": arrays["baseline_log_loss"],
        }
        metrics |= {name: arrays[name] for name in _TRIVIAL_BASELINES if name in arrays}
        columns = build_coordinate_columns(self.axes)
        columns |= {name: values.mean(-1).ravel().tolist() for name, values in metrics.items()}
        formats = dict.fromkeys(metrics, ".2%") | {"steps": ",.0f", "log_loss": ".4f"}
        title = "The unmerged Markov model, held out" if self.models else "With no merging, held out"
        return Table(columns, title, formats, len(self.axes))

    def to_frame(self, backend: str | None = None) -> Any:
        """Returns `table()` as a data frame.

        backend: "pandas", "polars" or "pyarrow". By default, the first of those that is installed.
        """
        return self.table().to_frame(backend)

    def to_dict(self) -> dict[str, Any]:
        """Returns the source, and the rows of `baselines()` and `table()`, as JSON-compatible values."""
        return {"source": self.source, "baselines": self.baselines().rows(), "cells": self.table().rows()}

    def _build_blocks(self) -> list[Block]:
        return rendering.build_held_out_blocks(self, self.source)
