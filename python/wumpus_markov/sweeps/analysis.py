"""The measurements that a study makes on each log, and the records in which it returns them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._validation import validate_bool, validate_int, validate_int_list, validate_optional_int
from ..logs.log import Log
from ..models.base import Model
from ..models.markov import MarkovModel
from ..models.merge_policies import RarePolicy, warn_of_unreached_alphas, warn_of_unreached_merges
from .custom_learning import has_custom_learn, run_custom_learn

PAPER_ALPHAS = (100, 200, 250, 500, 1000)
PAPER_THRESHOLDS = (1, 2, 3, 4, 5)

type ScheduleLabel = str | int
"""A schedule's key in a dict, or its index in a list."""
type MetricRecords = NDArray[np.void]
"""A structured array with one record for each analysis of each log. Its dtype is `Analysis.record_dtype`."""


@dataclass(frozen=True)
class Analysis:
    """The models to run on a log: an unmerged Markov baseline, and a grid, `schedules` or `models`.

    The core reads `alphas`, `thresholds`, `history`, `backoff`, `unit`, `features`, `merge_policies` and
    `learners` by name.
    """

    alphas: list[int]
    thresholds: list[int]
    history: int
    backoff: bool
    unit: str
    features: list[str] | None = None
    models: Mapping[str, Model] | None = None
    schedules: Mapping[ScheduleLabel, RarePolicy] | None = None

    @classmethod
    def from_arguments(
        cls, alphas: Iterable[int], thresholds: Iterable[int], history: int, backoff: bool, unit: str
    ) -> Self:
        """Builds an analysis from a user's arguments, and validates them."""
        analysis = cls(
            validate_int_list("alphas", alphas),
            validate_int_list("thresholds", thresholds),
            history,
            backoff,
            unit,
        )
        return analysis.replace_settings()

    def replace_settings(self, **settings: Any) -> Self:
        """Returns a validated copy in which the given fields are replaced."""
        history = validate_int("history", settings.pop("history", self.history))
        backoff = validate_bool("backoff", settings.pop("backoff", self.backoff))
        analysis = replace(self, history=history, backoff=backoff, **settings)
        _core.check_grid(analysis)
        return analysis

    @property
    def settings(self) -> dict[str, Any]:
        """The settings as JSON-compatible values."""
        baseline = {"history": self.history, "backoff": self.backoff}
        if self.models:
            return {"models": {name: repr(model) for name, model in self.models.items()}, **baseline}
        if self.schedules:
            return {
                "schedules": {name: asdict(policy) for name, policy in self.schedules.items()},
                **baseline,
            }
        return {"alphas": self.alphas, "thresholds": self.thresholds, **baseline, "unit": self.unit}

    @property
    def cell_axes(self) -> dict[str, list[Any]]:
        """The labels along each axis of the per-cell metrics."""
        if self.models:
            return {"model": list(self.models)}
        if self.schedules:
            return {"schedule": list(self.schedules)}
        return {"threshold": self.thresholds, "alpha": self.alphas}

    @property
    def record_dtype(self) -> np.dtype[np.void]:
        """The metrics of one log. Checkpoints store fields by name, and load an absent one as -1 or NaN."""
        cell_shape = tuple(map(len, self.cell_axes.values()))
        return np.dtype(
            [
                ("total", "<i4"),
                ("baseline_correct", "<i4"),
                ("baseline_states", "<i4"),
                ("majority", "<i4"),
                ("baseline_backed_off", "<i4"),
                ("baseline_unpredicted", "<i4"),
                ("correct", "<i4", cell_shape),
                ("n_states", "<i4", cell_shape),
                ("peak_states", "<i4", cell_shape),
                ("repeats", "<i4"),
                ("test_total", "<i4"),
                ("baseline_test_correct", "<i4"),
                ("baseline_test_log_loss", "<f8"),
                ("baseline_nbytes", "<i8"),
                ("test_correct", "<i4", cell_shape),
                ("test_log_loss", "<f8", cell_shape),
                ("nbytes", "<i8", cell_shape),
            ]
        )

    @property
    def merge_policies(self) -> list[RarePolicy]:
        return list((self.schedules or {}).values())

    @property
    def has_default_grid(self) -> bool:
        """Whether `alphas`, `thresholds` and `unit` have their default values."""
        is_paper_grid = self.alphas == list(PAPER_ALPHAS) and self.thresholds == list(PAPER_THRESHOLDS)
        return is_paper_grid and self.unit == "episodes"

    @property
    def learners(self) -> list[_core.Model]:
        """The core's object for each of `models`. Each of `custom_models` has a trivial placeholder."""
        return [
            (MarkovModel(history=0, features=[]) if has_custom_learn(model) else model)._core
            for model in (self.models or {}).values()
        ]

    @property
    def custom_models(self) -> dict[int, Model]:
        """The models whose class overrides `learn`, by their index in `models`."""
        models = (self.models or {}).values()
        return {index: model for index, model in enumerate(models) if has_custom_learn(model)}

    def select_features(self, log: Log) -> Log:
        return log if self.features is None else log.select(self.features)

    def warn_of_unreached_merges(self, log_lengths: Mapping[str, int]) -> None:
        """Warns of cells that never merge. `log_lengths` has the length of the log in each known unit."""
        if self.schedules:
            for label, policy in self.schedules.items():
                if policy.unit in log_lengths and not policy.count_merges(log_lengths[policy.unit]):
                    warn_of_unreached_merges(policy, log_lengths[policy.unit], f"schedule {label!r}")
        elif not self.models and self.unit in log_lengths:
            log_length = log_lengths[self.unit]
            if unreached_alphas := [alpha for alpha in self.alphas if alpha > log_length]:
                warn_of_unreached_alphas(unreached_alphas, log_length, self.unit)


def _measure_custom_model(model: Model, log: Log, test_log: Log | None) -> dict[str, float]:
    """Trains a copy of `model` with its own `learn`, and returns the per-cell fields of a record."""
    model = model.copy()
    evaluations = run_custom_learn(model, log)
    metrics: dict[str, Any] = {
        "correct": sum(evaluation.correct for evaluation in evaluations),
        "n_states": model.n_states,
        "peak_states": model._core.sizes.peak_state_count,
        "nbytes": model.nbytes,
    }
    if test_log is not None:
        evaluation = model.evaluate(test_log, log_loss=True)
        metrics |= {"test_correct": evaluation.correct, "test_log_loss": evaluation.log_loss}
    return metrics


class MetricCollector:
    """Runs `analyses` on a series of logs, and accumulates their records."""

    def __init__(self, analyses: Sequence[Analysis]) -> None:
        self._analyses = analyses
        self.core_study = _core.Study(analyses)
        self._log_count = 0
        self._custom_metrics: dict[tuple[int, int, int], dict[str, float]] = {}
        """The metrics of the models with a custom `learn`, by the indices of the log, analysis and model."""

    def measure_log(
        self, log: Log, threads: int | None, test_log: Log | None, *, measures_training: bool = True
    ) -> None:
        """Unless `measures_training` is true, only the metrics on `test_log` are valid."""
        # The core runs last, so that an interruption cannot leave a log with only some of its metrics.
        for analysis_index, analysis in enumerate(self._analyses):
            for model_index, model in analysis.custom_models.items():
                selected_test_log = None if test_log is None else analysis.select_features(test_log)
                metrics = _measure_custom_model(model, analysis.select_features(log), selected_test_log)
                self._custom_metrics[self._log_count, analysis_index, model_index] = metrics
        core_test_log = None if test_log is None else test_log._core
        self.core_study.measure_log(
            log._core, validate_optional_int("threads", threads), core_test_log, measures_training
        )
        self._log_count += 1

    def collect_records(self) -> MetricRecords:
        """Returns the metrics of the completed logs, indexed [log, analysis]."""
        log_count = len(self.core_study.total) // len(self._analyses)
        records = np.zeros((log_count, len(self._analyses)), self._analyses[0].record_dtype)
        for name in records.dtype.names or ():
            records[name] = getattr(self.core_study, name).reshape(records[name].shape)
        for index, metrics in self._custom_metrics.items():
            if index[0] < log_count:
                for name, value in metrics.items():
                    records[name][index] = value
        return records


def measure_log(
    log: Log, analyses: Sequence[Analysis], threads: int | None, test_log: Log | None
) -> MetricRecords:
    """Runs each analysis on one log. The result has the shape (1, len(analyses)).

    With a `test_log`, only the metrics on that log are valid.
    """
    collector = MetricCollector(analyses)
    collector.measure_log(log, threads, test_log, measures_training=test_log is None)
    return collector.collect_records()
