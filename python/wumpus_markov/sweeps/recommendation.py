"""Selection of the recommended cell of a sweep: the smallest model whose accuracy loss is within a limit."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import ArgumentError
from ..models.merge_policies import RareMerge, RarePolicy
from ..reporting import recommendation as rendering
from ..reporting.blocks import Block
from ..reporting.result import Printable
from .analysis import ScheduleLabel
from .arrays import StudyArrays
from .held_out import HeldOut
from .labelled_metrics import LabelledMetrics

DEFAULT_MAX_LOSS = 0.005


@dataclass(frozen=True)
class Cell:
    """One combination of merge parameters, an unmerged model, or one of a study's models, with its metrics.

    `best` returns a cell. In a study, each metric is a mean over the seeds. Reductions and losses are
    fractions, relative to the unmerged model of the same `variant`.

    >>> cell = wm.sweep(wm.simulate(games=2000)).best(max_loss=0.005)
    >>> cell.merge
    RareMerge(alpha=100, threshold=2, unit='episodes')
    >>> round(cell.peak_reduction, 3), round(cell.accuracy_loss, 4)
    (0.122, 0.005)
    """

    alpha: int | None
    """The merge interval, or None if the cell is not a setting of `RareMerge`."""
    threshold: int | None
    """The paper's T, or None if the cell is not a setting of `RareMerge`."""
    accuracy: float
    """The online accuracy."""
    n_states: float
    """The final state count."""
    peak_states: float
    """The maximum state count during training."""
    state_reduction: float
    """The reduction in `n_states`."""
    accuracy_loss: float
    """The reduction in the number of correct online predictions."""
    unit: str = "episodes"
    """Whether `alpha` counts "episodes" or "steps"."""
    variant: dict[str, Any] = field(default_factory=dict)
    """The cell's label on each additional axis of the study."""
    model: str | None = None
    """In a study of models, the model's name, or None for the study's unmerged Markov model."""
    peak_reduction: float = 0.0
    """The reduction in `peak_states`."""
    byte_reduction: float | None = None
    """The reduction in the final model's bytes, or None if a checkpoint's records lack the sizes."""
    held_out_accuracy_loss: float | None = None
    """The mean held-out `accuracy_loss`, or None if the cell was selected by online loss alone."""
    held_out_standard_error: float | None = None
    """The standard error of `held_out_accuracy_loss` over the folds or seeds. It is 0 for one seed."""
    schedule: ScheduleLabel | None = None
    """In a result with schedules, the schedule's label. `alpha` and `threshold` are then None."""
    schedule_policy: RarePolicy | None = field(default=None, repr=False)
    """The merge policy that `schedule` names."""

    @property
    def merge(self) -> RarePolicy | None:
        """The merge policy of this cell, or None for an unmerged model."""
        if self.model:
            raise ArgumentError(
                f"this cell is the model {self.model!r}, not a setting of RareMerge", "use that model"
            )
        if self.alpha is None or self.threshold is None:
            return self.schedule_policy
        return RareMerge(alpha=self.alpha, threshold=self.threshold, unit=self.unit)


def _list_candidate_values(result: LabelledMetrics, name: str, baseline_name: str) -> NDArray[Any]:
    """Returns a stored metric indexed [candidate, sample].

    The candidates are the cells in the order of `result.table()`, and then the unmerged models.
    """
    arrays = result._data.arrays
    values = np.moveaxis(arrays[name], result._sample_dimension, -1).reshape(-1, result._sample_count)
    return np.concatenate([values, arrays[baseline_name].reshape(-1, result._sample_count)])


def _find_reference(result: StudyArrays | HeldOut) -> int:
    """Returns the index of the most accurate unmerged candidate. In a study of models, any counts."""
    accuracies = result.mean("accuracy").ravel()
    unmerged_accuracies = result.baselines()["accuracy"]
    if result.models:
        return int(np.r_[accuracies, unmerged_accuracies].argmax())
    return len(accuracies) + int(unmerged_accuracies.argmax())


def _compute_losses(result: StudyArrays | HeldOut) -> NDArray[np.float64]:
    """Returns the accuracy loss relative to the reference candidate, indexed [candidate, sample]."""
    correct = _list_candidate_values(result, "correct", "baseline_correct")
    reference_correct = correct[_find_reference(result)]
    return np.asarray((reference_correct - correct) / np.maximum(reference_correct, 1))


def _compute_standard_error(values: NDArray[Any]) -> Any:
    """Returns the standard error of the mean along the last axis, or 0 if that axis has one value."""
    count = values.shape[-1]
    return values.std(-1, ddof=min(count - 1, 1)) / np.sqrt(count)


def _build_merged_cell(
    result: StudyArrays, held_out: HeldOut | None, row: dict[str, Any], index: int
) -> Cell:
    """`row` is the row of `result.table()` at `index`."""
    optional_metrics: dict[str, Any] = {}
    if (result._data.arrays["nbytes"] >= 0).all():
        optional_metrics["byte_reduction"] = float(result.mean("byte_reduction").ravel()[index])
    if held_out is not None:
        losses = np.moveaxis(held_out._compute_metric("accuracy_loss"), held_out._sample_dimension, -1)
        cell_losses = losses.reshape(-1, held_out._sample_count)[index]
        optional_metrics["held_out_accuracy_loss"] = float(cell_losses.mean())
        optional_metrics["held_out_standard_error"] = float(_compute_standard_error(cell_losses))
    policy = result._get_merge_policy(row["schedule"]) if result.schedules else None
    return Cell(
        alpha=row.get("alpha"),
        threshold=row.get("threshold"),
        accuracy=row["accuracy"],
        n_states=row["n_states"],
        peak_states=row["peak_states"],
        state_reduction=row["state_reduction"],
        accuracy_loss=row["accuracy_loss"],
        unit=policy.unit if policy else result._settings.get("unit", ""),
        variant={name: row[name] for name in result.axes},
        model=row.get("model"),
        schedule=row.get("schedule"),
        schedule_policy=policy,
        peak_reduction=float(result.mean("peak_reduction").ravel()[index]),
        **optional_metrics,
    )


def _build_unmerged_cell(result: StudyArrays, held_out: HeldOut | None, row: dict[str, Any]) -> Cell:
    """`row` is a row of `result.baselines()`."""
    return Cell(
        alpha=None,
        threshold=None,
        accuracy=row["accuracy"],
        n_states=row["n_states"],
        peak_states=row["n_states"],
        state_reduction=0.0,
        accuracy_loss=0.0,
        unit=result._settings.get("unit", ""),
        variant={name: row[name] for name in result.axes},
        byte_reduction=0.0,
        held_out_accuracy_loss=None if held_out is None else 0.0,
        held_out_standard_error=None if held_out is None else 0.0,
    )


def select_best_cell(result: StudyArrays, held_out: HeldOut | None, max_loss: float) -> tuple[Cell, bool]:
    """Applies the rule of `SweepResult.best` to cells that all learned the same games.

    Returns the selected cell, and whether its losses are within `max_loss`.
    """
    online_losses = _compute_losses(result).mean(-1)
    is_within_limit = online_losses <= max_loss
    if held_out is not None:
        held_out_losses = _compute_losses(held_out)
        is_within_limit &= held_out_losses.mean(-1) + _compute_standard_error(held_out_losses) <= max_loss

    cells = result.table()
    peaks = _list_candidate_values(result, "peak_states", "baseline_states").mean(-1)
    state_counts = _list_candidate_values(result, "n_states", "baseline_states").mean(-1)
    is_cell = np.arange(len(peaks)) < len(cells)
    # `lexsort` takes its primary key last.
    if result.models:
        # A listed model wins a tie, because it may be the unmerged model under the user's name for it.
        ranking = np.lexsort([~is_cell, online_losses, state_counts, peaks])
    else:
        # A cell whose only merge follows the last prediction has the peak of its unmerged model. That model
        # wins the tie, so a merge that no online prediction has tested is never selected.
        ranking = np.lexsort([online_losses, -state_counts, is_cell, peaks])
    qualified_indices = ranking[is_within_limit[ranking]]
    best_index = int(qualified_indices[0]) if len(qualified_indices) else _find_reference(held_out or result)
    if not is_cell[best_index]:
        cell = _build_unmerged_cell(result, held_out, result.baselines().rows()[best_index - len(cells)])
    else:
        row = {name: values[best_index] for name, values in cells.columns.items()}
        cell = _build_merged_cell(result, held_out, row, best_index)
    return cell, bool(is_within_limit[best_index])


class Recommendation(NamedTuple):
    """The best cell among those that learned the same games."""

    game_settings: dict[str, Any]
    """The label on each axis that changes the games."""
    best_cell: Cell
    is_within_limit: bool
    """False if no candidate is within the loss limit, so that `best_cell` is the most accurate one."""


@dataclass(frozen=True, repr=False)
class RecommendationSet(Printable):
    """One recommendation for each game setting, because model sizes on different games are not comparable."""

    recommendations: list[Recommendation]
    max_loss: float
    evidence: str
    """A description of the losses that `max_loss` was applied to."""
    is_model_study: bool

    def to_dict(self) -> dict[str, Any]:
        if len(self.recommendations) == 1:
            return {"best": self.recommendations[0].best_cell, "evidence": self.evidence}
        best_by_games = [
            recommendation.game_settings | {"best": recommendation.best_cell}
            for recommendation in self.recommendations
        ]
        return {"best": None, "best_by_games": best_by_games, "evidence": self.evidence}

    def _build_blocks(self) -> list[Block]:
        return rendering.build_blocks(
            self.recommendations, self.max_loss, self.evidence, is_model_study=self.is_model_study
        )
