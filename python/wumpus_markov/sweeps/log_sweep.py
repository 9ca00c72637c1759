"""The sweep of one log, which can be repeated on folds or with a test log."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._progress import ProgressBar
from ..logs.log import Log
from .analysis import Analysis, MetricRecords, measure_log
from .arrays import label_records
from .axes import StudyAxes, expand_analyses, get_axis_labels, reshape_to_axes
from .folds import DEFAULT_FOLD_COUNT, describe_folds, iterate_folds
from .held_out import HeldOut
from .labelled_arrays import LabelledArrays


@dataclass(frozen=True)
class LogSweep:
    """The validated arguments of `sweep`."""

    log: Log
    analysis: Analysis
    axes: StudyAxes
    threads: int | None

    def _measure_records(self, training_log: Log, test_log: Log | None) -> MetricRecords:
        """Returns records indexed by each of `axes`, and then by a sample axis of length 1."""
        analyses = expand_analyses(self.axes, self.analysis) if self.axes else [self.analysis]
        return reshape_to_axes(measure_log(training_log, analyses, self.threads, test_log)[None], self.axes)

    def _label_records(self, records: MetricRecords) -> LabelledArrays:
        episode_counts = np.full(records.shape, self.log.n_episodes)
        return label_records(records, episode_counts, get_axis_labels(self.axes), None, self.analysis)

    def measure_online(self) -> LabelledArrays:
        return self._label_records(self._measure_records(self.log, None))

    def evaluate(self, test_log: Log) -> HeldOut:
        data = self._label_records(self._measure_records(self.log, test_log))
        return HeldOut(data, f"a test log of {len(test_log):,} steps")

    def cross_validate(self, n_folds: int, by: str) -> HeldOut:
        records = []
        test_episodes = []
        with ProgressBar("folds") as progress_bar:
            for fold in iterate_folds(self.log, n_folds, by):
                records.append(self._measure_records(fold.training_log, fold.test_log))
                test_episodes.append(fold.test_episodes)
                progress_bar.update(len(records))
        data = self._label_records(np.concatenate(records, axis=-1))
        axes = get_axis_labels(self.axes) | {"fold": list(range(n_folds))} | self.analysis.cell_axes
        source = describe_folds(test_episodes, by)
        return HeldOut(replace(data, axes=axes, scalar_labels={}), source, test_episodes)

    @cached_property
    def default_folds(self) -> HeldOut:
        """The default cross-validation. The results of `sel` share it."""
        return self.cross_validate(DEFAULT_FOLD_COUNT, "episode")
