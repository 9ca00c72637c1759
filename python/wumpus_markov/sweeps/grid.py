"""`Grid`: the result of sweeping one log, in the layout of the paper's Tables 2 and 3."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .._validation import check_type, validate_bool
from ..logs.log import Log
from ..models.evaluation import Evaluation
from ..models.markov import MarkovModel
from ..models.merge_policies import MergeSchedule, RareMerge, RarePolicy
from ..reporting import sweep as rendering
from ..reporting.blocks import Block
from ..reporting.coordinates import build_coordinate_columns
from ..reporting.evaluation import describe_logs
from ..reporting.sweep_tables import PERCENT_FORMATS
from ..reporting.table import Table
from .learning_curves import measure_learning_curve
from .recommendation import Cell
from .result import SweepResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..reporting.plots import AxesArgument

_CELL_FIELDS = (
    "correct",
    "accuracy",
    "n_states",
    "peak_states",
    "n_merges",
    "state_reduction",
    "accuracy_loss",
)


class Grid(SweepResult):
    """The result of `sweep`. Its arrays are indexed [threshold, alpha], or else [schedule].

    >>> grid = wm.sweep(wm.simulate(games=200), alphas=[50, 100], thresholds=[1, 3, 5])
    >>> grid.n_states.tolist()
    [[210, 212], [196, 198], [190, 191]]
    >>> int(grid.sel(alpha=50, threshold=3).n_states), grid.baseline.n_states
    (196, 230)
    """

    _title = "Sweep"

    @property
    def _log(self) -> Log:
        return self._require_log_sweep().log

    def _compute_metric(self, name: str) -> Any:
        # Records store 32-bit counts, and the arrays of a `Grid` have 64 bits.
        values = super()._compute_metric(name)
        return values.astype(np.int64) if values.dtype == np.int32 else values

    @property
    def total(self) -> int:
        """The number of steps in the log."""
        return len(self._log)

    @cached_property
    def baseline(self) -> Evaluation:
        """The online evaluation of the unmerged model."""
        return self._create_model(None).learn(self._log)

    def _create_model(self, merge: RarePolicy | None) -> MarkovModel:
        model = MarkovModel(history=self._settings["history"], backoff=self._settings["backoff"], merge=merge)
        model._checks_merges = False  # `sweep` has already warned of alphas that never merge.
        return model

    def table(self, *, by_seed: bool = False) -> Table:
        """Returns a row for each cell. `by_seed` has no effect, because a `Grid` has no seeds."""
        validate_bool("by_seed", by_seed)
        coordinates = build_coordinate_columns(self._cell_axes)
        columns = {name: coordinates[name] for name in reversed(coordinates)}
        columns |= {name: self._compute_metric(name).ravel() for name in _CELL_FIELDS}
        return Table(columns, "Cells", PERCENT_FORMATS, key_column_count=len(coordinates))

    def to_dict(self) -> dict[str, Any]:
        cell_fields = {name: self._get_array(name).tolist() for name in _CELL_FIELDS}
        fields = {**self._settings, "total": self.total, "baseline": self.baseline.to_dict(), **cell_fields}
        if self.has_held_out:
            fields["held_out"] = self.held_out.to_dict()
        return fields

    def plot_learning_curves(
        self, cell: Cell | RarePolicy | None = None, *, ax: AxesArgument = None
    ) -> Figure:
        """Plots online accuracy, log loss and state count during training, with and without merging.

        cell: a `Cell`, a `RareMerge` or a `MergeSchedule`. By default, the result of `best()`.
        """
        from ..reporting import study_plots

        cell = self.best() if cell is None else cell
        merge = cell.merge if isinstance(cell, Cell) else cell
        policies: dict[str, RarePolicy | None] = {"no merging": None}
        if isinstance(merge, RareMerge):
            policies[f"α {merge.alpha}, T {merge.threshold}"] = merge
        elif merge is not None:
            check_type("cell", merge, MergeSchedule, "a Cell, a RareMerge or a MergeSchedule")
            policies[f"schedule {cell.schedule}" if isinstance(cell, Cell) else "schedule"] = merge
        curves = {
            name: measure_learning_curve(self._create_model(policy), self._log)
            for name, policy in policies.items()
        }
        return study_plots.plot_training_curves(curves, ax)

    def _build_blocks(self) -> list[Block]:
        return [
            rendering.format_grid_heading(self),
            *self.baseline._build_blocks(),
            *rendering.build_printed_cells(self),
            *self._get_recommendations()._build_blocks(),
        ]

    def _build_summary(self) -> list[Block]:
        return [
            *self._get_recommendations()._build_blocks(),
            rendering.format_baseline(self.baseline.n_states, self.baseline.accuracy),
            *self.baseline._build_recommendations(),
        ]

    def _build_figures(self) -> Iterator[Figure]:
        yield from super()._build_figures()
        yield self.plot_learning_curves()

    def _build_tables(self) -> list[Block]:
        return [*rendering.build_cell_tables(self), self.table()]

    def _get_provenance(self) -> dict[str, str]:
        return super()._get_provenance() | {"Input": describe_logs(self._log)}
