"""The result type behind both `Grid` and `Runs`. It selects the best cell, and `reporting` renders it."""

import copy
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from .._validation import validate_choice, validate_float, validate_list
from ..errors import ArgumentError
from ..logs.log import Log, require_log
from ..reporting import sweep as rendering
from ..reporting.blocks import Block
from ..reporting.coordinates import build_coordinate_columns, list_coordinates
from ..reporting.pareto import find_pareto_indices
from ..reporting.result import Result
from ..reporting.table import Table
from .arrays import StudyArrays, StudyDescription
from .folds import DEFAULT_FOLD_COUNT
from .held_out import HeldOut
from .labelled_arrays import LabelledArrays
from .labelled_metrics import LabelledMetrics
from .log_sweep import LogSweep
from .recommendation import DEFAULT_MAX_LOSS, Cell, Recommendation, RecommendationSet, select_best_cell

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..reporting.plots import AxesArgument

_HELD_OUT_PREFIX = "held_out_"


class _Explanation(NamedTuple):
    message: str
    hint: str


class SweepResult(StudyArrays, Result):
    """The metrics of every cell of a sweep or study, along named axes.

    Wherever a method takes a metric's name, the prefix "held_out_" selects that metric of `held_out`.
    """

    max_loss: float = DEFAULT_MAX_LOSS
    """The loss limit of the recommendation in printed output, plots and the report. It may be assigned."""

    def __init__(
        self, data: LabelledArrays, description: StudyDescription, log_sweep: LogSweep | None = None
    ) -> None:
        super().__init__(data, description)
        self._log_sweep = log_sweep

    def _require_log_sweep(self) -> LogSweep:
        if self._log_sweep is None:
            raise ArgumentError("the result of replicate does not keep its logs", "use its held_out instead")
        return self._log_sweep

    def _match_selection(self, held_out: HeldOut) -> HeldOut:
        """Returns a copy of `held_out` with only the labels that `sel` has kept in this result."""
        selected = copy.copy(held_out)
        selected._data = held_out._data.match_selection(self._data)
        return selected

    def evaluate(self, test_log: Log) -> HeldOut:
        """Scores the final model of each cell on `test_log`, without learning it. Only for `sweep`."""
        return self._match_selection(self._require_log_sweep().evaluate(require_log(test_log)))

    def cross_validate(self, n_folds: int = DEFAULT_FOLD_COUNT, *, by: str = "episode") -> HeldOut:
        """Scores each cell on each fold of the log, after it learns the other folds. Only for `sweep`.

        n_folds: the number of folds, which is at least 2.
        by: "episode" assigns the episodes to the folds in rotation. "player" keeps each player in one fold.
            "time" divides the episodes into `n_folds + 1` consecutive blocks, and tests each block but the
            first after learning only the earlier blocks.

        With too few episodes for "episode" or "time", the folds are consecutive blocks of steps.
        """
        return self._match_selection(self._require_log_sweep().cross_validate(n_folds, by))

    def _explain_missing_held_out(self) -> _Explanation | None:
        """Returns why `held_out` is unavailable, or None if it is available."""
        if self._log_sweep is not None:
            if len(self._log_sweep.log) < DEFAULT_FOLD_COUNT:
                return _Explanation("the log has too few steps for cross-validation", "pass a longer log")
        elif (self._data.arrays["test_total"] == 0).any():
            return _Explanation("the study has no test games", "pass test_games to replicate")
        elif (self._data.arrays["test_correct"] < 0).any():
            return _Explanation(
                "some records of the checkpoint have no held-out metrics",
                "run the study with a new checkpoint",
            )
        return None

    @property
    def has_held_out(self) -> bool:
        """Whether `held_out` is available."""
        return self._explain_missing_held_out() is None

    @property
    def held_out(self) -> HeldOut:
        """The metrics on a study's test games. For a sweep, `cross_validate()`, computed on first use."""
        if reason := self._explain_missing_held_out():
            raise ArgumentError(*reason)
        if self._log_sweep is None:
            return HeldOut(self._data, "each seed's test games")
        return self._match_selection(self._log_sweep.default_folds)

    def _resolve_metric(self, name: str) -> tuple[LabelledMetrics, str]:
        if isinstance(name, str) and name.startswith(_HELD_OUT_PREFIX):
            return self.held_out._resolve_metric(name.removeprefix(_HELD_OUT_PREFIX))
        return super()._resolve_metric(name)

    def _get_recommendations(self, max_loss: float | None = None) -> RecommendationSet:
        """Returns the best cell for each combination of the settings that change the games."""
        max_loss = validate_float("max_loss", self.max_loss if max_loss is None else max_loss)
        reason = self._explain_missing_held_out()
        recommendations = []
        for game_settings in list_coordinates(self._game_axes):
            selected = self.sel(**game_settings)
            best_cell, is_within_limit = select_best_cell(
                selected, None if reason else selected.held_out, max_loss
            )
            recommendations.append(Recommendation(game_settings, best_cell, is_within_limit))
        if reason:
            evidence = f"online loss only, because {reason.message}"
        else:
            evidence = f"online loss, and held-out loss from {self.held_out.source}"
        return RecommendationSet(recommendations, max_loss, evidence, is_model_study=bool(self.models))

    def best(self, max_loss: float | None = None) -> Cell:
        """Returns the cell or unmerged model with the lowest mean `peak_states` within a loss of `max_loss`.

        max_loss: a fraction of the correct predictions. By default the attribute `max_loss`, which is 0.005.

        The limit applies to the online loss, and to the mean loss in `held_out` plus one standard error. Loss
        is relative to the most accurate unmerged model, or to one of `models` if that is more accurate. If no
        candidate qualifies, the result is that reference model, by held-out accuracy. A tie goes to less
        merging. For an unmerged model that is not among `models`, `Cell.merge` and `Cell.model` are None.
        """
        self._require_same_games("best")
        return self._get_recommendations(max_loss).recommendations[0].best_cell

    def find_pareto_front(self, metric: str = "accuracy", *, size: str = "peak_states") -> Table:
        """Returns the cells for which no other cell is as small and better, in ascending order of `size`.

        metric: any metric that `mean` accepts, such as "held_out_log_loss". A loss is better if it is lower.
        size: "peak_states", "n_states" or "nbytes".
        """
        self._require_same_games("find_pareto_front")
        sizes = self.mean(validate_choice("size", size, ("peak_states", "n_states", "nbytes"))).ravel()
        values = self.mean(metric).ravel()
        indices = find_pareto_indices(sizes, -values if metric.endswith("loss") else values)
        columns = build_coordinate_columns(self.axes | self._cell_axes)
        key_column_count = len(columns)
        for name in (size, metric, *rendering.list_default_metrics(self)):
            columns[name] = self._compute_table_means(name).ravel().tolist()
        formats = {name: self._get_metric_format(name) for name in list(columns)[key_column_count:]}
        front_columns = {name: [column[index] for index in indices] for name, column in columns.items()}
        return Table(front_columns, "Pareto front", formats, key_column_count)

    def _require_same_games(self, method_name: str) -> None:
        if self._game_axes:
            example = ", ".join(f"{name}={labels[0]!r}" for name, labels in self._game_axes.items())
            raise ArgumentError(
                f"the games differ by {' and '.join(self._game_axes)}, so sizes cannot be compared",
                f"select the games first, as in sel({example}).{method_name}()",
            )

    def plot(self, metrics: str | Iterable[str] | None = None, *, ax: AxesArgument = None) -> Figure:
        """Plots heat maps over alpha and T. With any other axes, calls `plot_trade_off`.

        metrics: one or more metrics that `mean` accepts. By default, the reduction in peak states, and the
            online and held-out accuracy losses.
        """
        from ..reporting import sweep_figures

        if self.alphas and not self.axes:
            names = (
                rendering.list_default_metrics(self)
                if metrics is None
                else validate_list(
                    "metrics", [metrics] if isinstance(metrics, str) else metrics, '["n_states"]'
                )
            )
            return sweep_figures.plot_heat_maps(self, names, ax)
        if metrics is not None:
            raise ArgumentError(
                "heat maps of metrics need a result whose only axes are alpha and T",
                "call sel first, or use plot_along",
            )
        return self.plot_trade_off(ax=ax)

    def plot_trade_off(self, *, ax: AxesArgument = None) -> Figure:
        """Plots accuracy against peak states, with a panel for each game setting, and marks the best cell."""
        from ..reporting import sweep_figures

        return sweep_figures.plot_trade_off(self, self._get_recommendations().recommendations, ax)

    def plot_along(self, axis: str, figure: str = "accuracy", *, ax: AxesArgument = None) -> Figure:
        """Plots the mean of a metric against one axis, as in `plot_along("slip")`.

        axis: the axis for x. Of the others, T or else the last sets the colours, and the rest the panels.
        figure: any metric that `mean` accepts.
        """
        from ..reporting import sweep_figures

        return sweep_figures.plot_along_axis(self, axis, figure, ax)

    def _build_blocks(self) -> list[Block]:
        return [
            rendering.format_heading(self),
            *rendering.build_printed_tables(self),
            *self._get_recommendations()._build_blocks(),
        ]

    def _build_summary(self) -> list[Block]:
        return [*self._get_recommendations()._build_blocks(), rendering.format_heading(self)]

    def _build_tables(self) -> list[Block]:
        return rendering.build_tables(self)

    def _build_figures(self) -> Iterator[Figure]:
        yield self.plot_trade_off()
        if not self.alphas:
            yield from (self.plot_along(axis) for axis, labels in self.axes.items() if len(labels) > 1)
        elif not self.axes:
            yield self.plot()
        if len(self.alphas) > 1 and (self.axes or self._sample_count > 1):
            yield from (self.plot_along("alpha", name) for name in rendering.list_default_metrics(self))

    def _get_provenance(self) -> dict[str, str]:
        return rendering.build_provenance(self)
