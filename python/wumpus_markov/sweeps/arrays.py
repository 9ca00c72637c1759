"""The data of a sweep or study: its metrics as labelled arrays, and the settings that produced them."""

from dataclasses import dataclass
from typing import Any, ClassVar, cast

import numpy as np
from numpy.typing import NDArray

from ..errors import ArgumentError
from ..models.merge_policies import RarePolicy, build_merge_policy
from ..reporting.coordinates import AxisLabels, build_coordinate_columns
from ..reporting.table import Table
from .analysis import Analysis, MetricRecords, ScheduleLabel
from .axes import GAME_INDEPENDENT_SETTINGS
from .labelled_arrays import LabelledArrays
from .labelled_metrics import LabelledMetrics


@dataclass(frozen=True)
class StudyDescription:
    """What was measured. Unlike an `Analysis`, it holds no models, so it is small and picklable."""

    settings: dict[str, Any]
    """`Analysis.settings`."""
    source: str
    """A description of the input, such as "2,000 games of explorer"."""
    game_settings: dict[str, Any] | None = None
    """The settings of the simulation, or None if the input is a log."""


def label_records(
    records: MetricRecords,
    episode_counts: NDArray[np.int64],
    axes: AxisLabels,
    seeds: list[int] | None,
    analysis: Analysis,
) -> LabelledArrays:
    """Labels `records` and `episode_counts`, which are indexed by each of `axes` and then by seed.

    If `seeds` is None, the input is one log, and the seed axis is a scalar axis.
    """
    arrays = {name: records[name] for name in records.dtype.names or ()} | {"episode_count": episode_counts}
    all_axes = {**axes, "seed": seeds or [0], **analysis.cell_axes}
    return LabelledArrays(all_axes, arrays, {} if seeds else {"seed": None})


class StudyArrays(LabelledMetrics):
    """The online metrics and model sizes of every cell, and of the unmerged baseline."""

    _table_metrics: ClassVar[tuple[str, ...]] = (
        "accuracy",
        "n_states",
        "peak_states",
        "state_reduction",
        "accuracy_loss",
    )

    def __init__(self, data: LabelledArrays, description: StudyDescription) -> None:
        super().__init__(data)
        self._description = description

    @property
    def _settings(self) -> dict[str, Any]:
        """The settings of the analysis, with only the cells that `sel` has kept."""
        settings = self._description.settings
        if self.models:
            return settings | {"models": {name: settings["models"][name] for name in self.models}}
        if self.schedules:
            return settings | {"schedules": {label: settings["schedules"][label] for label in self.schedules}}
        return settings | {"alphas": self.alphas, "thresholds": self.thresholds}

    def _get_merge_policy(self, label: ScheduleLabel) -> RarePolicy:
        """Returns the policy that has `label` on the axis "schedule"."""
        return cast(RarePolicy, build_merge_policy(self._description.settings["schedules"][label]))

    @property
    def _game_axes(self) -> AxisLabels:
        """The additional axes along which the games differ."""
        return {
            name: labels
            for name, labels in self.axes.items()
            if name not in GAME_INDEPENDENT_SETTINGS and len(labels) > 1
        }

    @property
    def _metric_names(self) -> tuple[str, ...]:
        return (
            super()._metric_names
            + ("peak_reduction", "nbytes", "byte_reduction")
            + (() if self.models else ("n_merges",))
        )

    def _compute_metric(self, name: str) -> Any:
        arrays = self._data.arrays
        match name:
            case "state_reduction":
                return 1 - arrays["n_states"] / self._expand_to_cells(arrays["baseline_states"])
            case "peak_reduction":
                return 1 - arrays["peak_states"] / self._expand_to_cells(arrays["baseline_states"])
            case "nbytes" if (arrays["nbytes"] < 0).any():  # Older checkpoints did not store sizes.
                return np.where(arrays["nbytes"] < 0, np.nan, arrays["nbytes"])
            case "byte_reduction":
                return 1 - self._compute_metric("nbytes") / self._expand_to_cells(arrays["baseline_nbytes"])
            case "n_merges":
                return self._compute_merge_counts()
            case _:
                return super()._compute_metric(name)

    def _compute_merge_counts(self) -> NDArray[np.int64]:
        if self.models:
            raise ArgumentError(
                "a study of models does not record n_merges", "read n_merges from a model that has learned"
            )
        arrays = self._data.arrays
        log_lengths = {"steps": arrays["total"], "episodes": arrays["episode_count"]}
        if self.schedules:
            policies = map(self._get_merge_policy, self.schedules)
            return np.stack([policy.count_merges(log_lengths[policy.unit]) for policy in policies], -1)
        merge_counts = self._expand_to_cells(log_lengths[self._settings["unit"]]) // np.array(
            self.alphas, dtype=np.int64
        )
        return np.broadcast_to(merge_counts, arrays["correct"].shape)

    @property
    def baseline_states(self) -> Any:
        """The state count of the unmerged model."""
        return self._get_array("baseline_states")

    @property
    def n_states(self) -> Any:
        """The final state count. It understates the size of a cell whose last merge is near the end."""
        return self._get_array("n_states")

    @property
    def peak_states(self) -> Any:
        """The maximum state count during training."""
        return self._get_array("peak_states")

    @property
    def n_merges(self) -> Any:
        """The number of merges. A study of models does not record it."""
        return self._get_array("n_merges")

    @property
    def state_reduction(self) -> Any:
        """The fraction of `baseline_states` by which `n_states` is lower."""
        return self._get_array("state_reduction")

    @property
    def peak_reduction(self) -> Any:
        """The fraction of `baseline_states` by which `peak_states` is lower."""
        return self._get_array("peak_reduction")

    @property
    def nbytes(self) -> Any:
        """An estimate of the final model's size in bytes, or NaN for a record from an older checkpoint."""
        return self._get_array("nbytes")

    @property
    def byte_reduction(self) -> Any:
        """The fraction of the unmerged model's bytes by which `nbytes` is lower."""
        return self._get_array("byte_reduction")

    def baselines(self) -> Table:
        """Returns a row for each unmerged model on the additional axes, with its means over the seeds."""
        arrays = self._data.arrays
        step_counts = {
            "accuracy": arrays["baseline_correct"],
            "majority_baseline": arrays["majority"],
            "repeat_baseline": arrays["repeats"],
            "exact": arrays["total"] - arrays["baseline_backed_off"] - arrays["baseline_unpredicted"],
            "backed_off": arrays["baseline_backed_off"],
        }
        if (arrays["repeats"] < 0).any():  # Version 1 checkpoints did not store this count.
            del step_counts["repeat_baseline"]
        metrics = {"steps": arrays["total"], "n_states": arrays["baseline_states"]}
        metrics |= {name: counts / arrays["total"] for name, counts in step_counts.items()}
        columns = build_coordinate_columns(self.axes)
        columns |= {name: values.mean(-1).ravel().tolist() for name, values in metrics.items()}
        count_formats = {"steps": ",.0f", "n_states": self._get_metric_format("n_states")}
        formats = dict.fromkeys(step_counts, ".2%") | count_formats
        return Table(columns, "With no merging", formats, len(self.axes))
