"""`reproduce`: the paper's Experimental Results, with the measured values beside the published ones."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from .._files import PathLike, to_path
from .._validation import validate_float, validate_int
from ..evaluation.ablation import Ablation, ablate
from ..logs.log import Log
from ..models.evaluation import Evaluation
from ..models.markov import MarkovModel
from ..reporting import reproduction as rendering
from ..reporting.blocks import Block
from ..reporting.evaluation import format_source_shares
from ..reporting.reproduction import FigureBuilders, MergeMetric
from ..reporting.result import Result
from ..reporting.sweep import format_analysis_settings
from ..reporting.table import Table
from ..reporting.text import format_int_sequence
from ..sweeps.analysis import PAPER_ALPHAS, PAPER_THRESHOLDS
from ..sweeps.grid import Grid
from ..sweeps.replication import replicate
from ..sweeps.runs import Runs
from ..sweeps.single_log import sweep
from ..wumpus.belief import add_belief_features
from ..wumpus.simulation import simulate
from ..wumpus.world import Rules, World
from . import published
from .claims import MAX_EFFECT_RATIO, evaluate_claims

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..reporting.plots import AxesArgument

_PUBLISHED_MODELS = {"Initial": published.INITIAL_MODEL, "Augmented": published.AUGMENTED_MODEL}
_PUBLISHED_PERCENTS = {
    "state_reduction": published.STATE_REDUCTION_PERCENT,
    "accuracy_loss": published.ACCURACY_LOSS_PERCENT,
}
_MIN_CLAIM_SEEDS = 10
_MAX_CLAIM_SEEDS = 200
# This slip rate was chosen because it fits the published Table 2.
_FITTED_SLIP = 0.01


@dataclass(eq=False, repr=False)
class Reproduction(Result):
    """The result of `reproduce`.

    `log`, `initial`, `augmented`, `grid` and `ablation` are those of the first seed. The tables show means
    over all of `seeds`.

    >>> result = wm.reproduce(seed=0)
    >>> round(result.augmented.accuracy, 3), result.augmented.n_states
    (0.93, 517)
    >>> result.grid.n_states.shape
    (5, 5)
    """

    seeds: range
    slip: float
    """The `slip` argument of `reproduce`."""
    log: Log
    initial: Evaluation
    """The online evaluation of the Initial Model."""
    augmented: Evaluation
    """The online evaluation of the Augmented Model, without merging."""
    grid: Grid
    ablation: Ablation
    _study: Runs
    """Every seed, along the axes `history` and `slip`."""
    _threads: int | None

    _title = "Sandanayake and Cook's experiments, reproduced"

    @cached_property
    def runs(self) -> Runs | None:
        """The sweeps of all seeds for histories 0 and 1, or None if there is only one seed."""
        return self._study.sel(slip=self.slip) if len(self.seeds) > 1 else None

    @cached_property
    def claims(self) -> Table:
        """A verdict on each of the paper's claims, from three agents and 10 to 200 seeds."""
        results = evaluate_claims(self._claim_seeds, self.slip, self._threads)
        return rendering.build_claims_table(results, len(self._claim_seeds))

    @property
    def _claim_seeds(self) -> list[int]:
        seed_count = min(max(len(self.seeds), _MIN_CLAIM_SEEDS), _MAX_CLAIM_SEEDS)
        return [(self.seeds.start + offset) % (1 << 64) for offset in range(seed_count)]

    def table1(self) -> Table:
        """Returns Table 1: the Initial Model and the Augmented Model, without merging."""
        baselines = self._study.sel(slip=self.slip).baselines().rows()
        rows = [
            {
                "model": name,
                "steps": round(baseline["steps"]),
                "paper's steps": published.STEP_COUNT,
                "accuracy": baseline["accuracy"],
                "paper's accuracy": published_model.correct_count / published.STEP_COUNT,
                "states": round(baseline["n_states"]),
                "paper's states": published_model.state_count,
            }
            for (name, published_model), baseline in zip(_PUBLISHED_MODELS.items(), baselines, strict=True)
        ]
        return rendering.build_table1(rows)

    def table(self) -> Table:
        """Returns Tables 2 and 3, with a row for each alpha and threshold."""
        return rendering.build_cell_table(self._compute_merge_metrics(self.slip))

    def fit(self) -> Table:
        """Returns the mean absolute errors from Tables 2 and 3, for slip rates of 0, 1% and `slip`."""
        rows = []
        for slip in self._study.axes["slip"]:
            [baseline] = self._study.sel(slip=slip, history=1).baselines().rows()
            table2_error, table3_error = (
                float(np.abs(100 * metric.means - metric.published_percents).mean())
                for metric in self._compute_merge_metrics(slip)
            )
            rows.append(
                {
                    "slip": slip,
                    "accuracy": baseline["accuracy"],
                    "paper's text": published.STATED_ACCURACY,
                    "Table 2 error": table2_error,
                    "Table 3 error": table3_error,
                }
            )
        return rendering.build_fit_table(rows)

    def to_dict(self) -> dict[str, Any]:
        return {
            "seed": self.seeds.start,
            "seeds": len(self.seeds),
            "slip": self.slip,
            "table1": self.table1().rows(),
            "cells": self.table().rows(),
            "graph1": self.ablation.table().rows(),
            "fit": self.fit().rows(),
            "claims": self.claims.rows(),
        }

    def plot(self, *, ax: AxesArgument = None) -> Figure:
        """Plots Tables 2 and 3 as two panels, with solid measured lines and dashed published lines."""
        return rendering.plot_merge_metrics(self._compute_merge_metrics(self.slip), ax)

    def write(self, folder: PathLike) -> None:
        """Writes report.html, the tables as CSV, Markdown and LaTeX, and the plots as PNG.

        folder: the output directory, which is created if necessary.
        """
        output_directory = to_path(folder)
        output_directory.mkdir(parents=True, exist_ok=True)
        tables = {
            "table1": self.table1(),
            "tables_2_and_3": self.table(),
            "fit": self.fit(),
            "graph1": self.ablation.table(),
            "claims": self.claims,
        }
        figures = {**self._general_figures, **self._first_seed_figures}
        rendering.write_tables_and_figures(output_directory, tables, figures)
        self.report(output_directory / "report.html")

    def _compute_merge_metrics(self, slip: float) -> list[MergeMetric]:
        """Returns the data of Tables 2 and 3, which concern the Augmented Model."""
        runs = self._study.sel(slip=slip, history=1)
        metrics = []
        for name, percents in _PUBLISHED_PERCENTS.items():
            means, margins = runs._compute_mean_and_margin(name)
            metrics.append(
                MergeMetric(name, PAPER_ALPHAS, PAPER_THRESHOLDS, means, margins, np.array(percents))
            )
        return metrics

    @property
    def _general_figures(self) -> FigureBuilders:
        return {
            "tables_2_and_3": self.plot,
            "figure1": partial(_plot_worked_example, 0, "Figure 1: the Initial Model of the paper's example"),
            "figure2": partial(
                _plot_worked_example, 1, "Figure 2: its Augmented Model, with the opening s1 too"
            ),
        }

    @property
    def _first_seed_figures(self) -> FigureBuilders:
        return {
            "graph1": self.ablation.plot,
            "heat_maps": partial(self.grid.plot, list(_PUBLISHED_PERCENTS)),
            "trade_off": self.grid.plot_trade_off,
            "learning_curves": self.grid.plot_learning_curves,
        }

    def _build_introduction(self) -> list[Block]:
        return rendering.build_introduction(published.GAME_COUNT, self.seeds, self.slip)

    def _build_measurements(self) -> list[Block]:
        return rendering.build_measurements(
            table1=self.table1(),
            prediction_sources=format_source_shares(self.augmented.source_shares),
            metrics=self._compute_merge_metrics(self.slip),
            fit_table=self.fit(),
            fitted_slip=_FITTED_SLIP,
            ablation_blocks=self.ablation._build_blocks(),
            first_seed=self.seeds.start,
        )

    def _build_blocks(self) -> list[Block]:
        return [
            *self._build_introduction(),
            *self._build_measurements(),
            *rendering.build_verdicts(self.claims),
        ]

    def _build_summary(self) -> list[Block]:
        return [*self._build_introduction(), *rendering.build_verdicts(self.claims)]

    def _build_figures(self) -> Iterator[Block | Figure]:
        return rendering.build_figures(self._general_figures, self._first_seed_figures, self.seeds.start)

    def _build_tables(self) -> list[Block]:
        return [*self._build_measurements(), self.claims, rendering.describe_verdict_method(MAX_EFFECT_RATIO)]

    def _get_provenance(self) -> dict[str, str]:
        claim_seeds = format_int_sequence(self._claim_seeds)
        return {
            "Input": f"{published.GAME_COUNT:,} simulated games for each seed",
            "Games": f"{World()!r}, {Rules()!r}, slip {self.slip:g}",
            "Settings": format_analysis_settings(self.grid),
            "Seeds": f"{format_int_sequence(self.seeds)}; for the verdicts, {claim_seeds}",
        }


def _plot_worked_example(history: int, title: str) -> Figure:
    model = MarkovModel(history=history, arcs=True)
    model.learn(Log.from_frame(published.WORKED_EXAMPLE))
    return model.graph().plot(title=title)


def _ablate_with_belief_row(log: Log, threads: int | None) -> Ablation:
    """Returns the paper's Graph 1, with one more row for all its features and the belief features."""
    ablation = ablate(log)
    belief_log = add_belief_features(log, threads=threads)
    belief_rows = ablate(belief_log, {"all three + belief": belief_log.features}).rows
    return replace(ablation, rows=ablation.rows + belief_rows)


def reproduce(
    seed: int = 0,
    *,
    seeds: int = 1,
    slip: float = 0,
    threads: int | None = None,
    checkpoint: PathLike | None = None,
) -> Reproduction:
    """Runs the experiments of the paper's Tables 1 to 3 and Graph 1.

    seed: the first seed.
    seeds: the number of consecutive seeds to average over.
    slip: the probability that an agent's action is replaced by a random one.
    threads, checkpoint: as for `replicate`.
    """
    seed = validate_int("seed", seed)
    seed_range = range(seed, seed + validate_int("seeds", seeds, 1))
    slip = validate_float("slip", slip)
    log = simulate(published.GAME_COUNT, seed=seed, slip=slip, threads=threads)
    grid = sweep(log, backoff=False, threads=threads)
    study = replicate(
        seeds=seed_range,
        games=published.GAME_COUNT,
        test_games=0,
        backoff=False,
        histories=[0, 1],
        vary={"slip": sorted({0.0, _FITTED_SLIP, slip})},
        threads=threads,
        checkpoint=checkpoint,
    )
    return Reproduction(
        seeds=seed_range,
        slip=slip,
        log=log,
        initial=MarkovModel(history=0, backoff=False).learn(log),
        augmented=grid.baseline,
        grid=grid,
        ablation=_ablate_with_belief_row(log, threads),
        _study=study,
        _threads=threads,
    )
