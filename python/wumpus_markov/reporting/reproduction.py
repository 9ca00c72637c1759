"""Rendering of the result of `reproduce`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from .._files import atomic_write_bytes
from .blocks import Block
from .sweep_tables import build_grid_table, format_with_margins
from .table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .plots import AxesArgument

_METRIC_TITLES = {
    "state_reduction": "Table 2: fewer states",
    "accuracy_loss": "Table 3: fewer correct predictions",
}
_INTERPRETATION_NOTE = (
    "The verdict on training data depends on our reading of merging, in which a merged node covers only the "
    "previous actions that it has met. If a lone rare node also stands for any previous action, merging "
    "can help with little data."
)

type FigureBuilders = Mapping[str, Callable[[], Figure]]
"""A function that draws each figure, keyed by the stem of the figure's file name."""


class MergeMetric(NamedTuple):
    """The measured and published values of the paper's Table 2 or Table 3, indexed [threshold, alpha]."""

    name: str
    alphas: Sequence[int]
    thresholds: Sequence[int]
    means: Any
    margins: Any
    """The half-widths of the 95% intervals, which are NaN for a single seed."""
    published_percents: Any


class _Claim(Protocol):
    @property
    def text(self) -> str: ...
    @property
    def measure(self) -> str: ...
    @property
    def published_effect(self) -> float | None: ...


def build_table1(rows: Sequence[Mapping[str, Any]]) -> Table:
    formats = {"accuracy": ".1%", "paper's accuracy": ".1%"}
    return Table.from_rows(rows, "Table 1: before merging", **formats)


def build_cell_table(metrics: Sequence[MergeMetric]) -> Table:
    alphas, thresholds = np.meshgrid(metrics[0].alphas, metrics[0].thresholds)
    metric_columns = {}
    for metric in metrics:
        metric_columns[metric.name] = metric.means
        metric_columns[f"paper_{metric.name}"] = (metric.published_percents / 100).round(6)
    columns = {"alpha": alphas, "threshold": thresholds} | metric_columns
    return Table(
        {name: values.ravel().tolist() for name, values in columns.items()},
        "Tables 2 and 3",
        dict.fromkeys(metric_columns, ".2%"),
        key_column_count=2,
    )


def build_fit_table(rows: Sequence[Mapping[str, Any]]) -> Table:
    formats = {
        "slip": "g",
        "accuracy": ".1%",
        "paper's text": ".1%",
        "Table 2 error": ".2f",
        "Table 3 error": ".2f",
    }
    return Table.from_rows(rows, "The Augmented Model, and mean errors from the paper in points", **formats)


def build_claims_table(
    results: Sequence[tuple[_Claim, str, Mapping[str, tuple[float, float]]]], seed_count: int
) -> Table:
    """Builds a row from each claim, its verdict, and each agent's mean effect and margin."""
    rows = []
    for claim, verdict, effects_by_agent in results:
        row = {
            "claim": claim.text,
            "verdict": verdict,
            "measure": claim.measure,
            "paper": claim.published_effect,
        }
        for agent, (mean, margin) in effects_by_agent.items():
            row[agent] = f"{mean:+.2%} ±{100 * margin:.2f}"
        rows.append(row)
    return Table.from_rows(rows, f"The paper's claims, over {seed_count} seeds", paper="+.2%")


def _build_metric_grid(metric: MergeMetric) -> Table:
    measured_texts = format_with_margins(metric.means, metric.margins)
    cells = [
        [f"{text} ({percent:.2f}%)" for text, percent in zip(texts, percents, strict=True)]
        for texts, percents in zip(measured_texts, metric.published_percents, strict=True)
    ]
    title = f"{_METRIC_TITLES[metric.name]}, ours (and the paper's)"
    return build_grid_table(title, metric.alphas, metric.thresholds, cells)


def build_introduction(game_count: int, seeds: range, slip: float) -> list[Block]:
    seed_text = f"means over {len(seeds):,} seeds from" if len(seeds) > 1 else "seed"
    slip_text = f"{100 * slip:g}% slips and " if slip else ""
    return [
        f"{game_count:,} games of the explorer, {seed_text} {seeds.start}, with {slip_text}no back-off.",
        "The paper publishes neither its agent nor its worlds. Ours are calibrated to Table 1, and to "
        "no other.",
    ]


def build_measurements(
    *,
    table1: Table,
    prediction_sources: str,
    metrics: Sequence[MergeMetric],
    fit_table: Table,
    fitted_slip: float,
    ablation_blocks: Sequence[Block],
    first_seed: int,
) -> list[Block]:
    """Returns the paper's Tables 1 to 3 and Graph 1, each followed by its caveats."""
    return [
        table1,
        f"Augmented Model, seed {first_seed}: {prediction_sources}",
        *map(_build_metric_grid, metrics),
        fit_table,
        f"A slip is a random action. The rate of {fitted_slip:.0%} was chosen after seeing Table 2, so "
        "its fit is no evidence. No reading that we tried reproduces Table 3.",
        *ablation_blocks,
        f"Graph 1 is of seed {first_seed}. We have no published values for it. Its last row adds the belief "
        "features, which the paper leaves to future work and which no other experiment here uses.",
    ]


def build_verdicts(claims_table: Table) -> list[Block]:
    """Returns the claims and their verdicts, without the measured effects."""
    columns = {name: claims_table.columns[name] for name in ("claim", "verdict")}
    return [Table(columns, claims_table.title), _INTERPRETATION_NOTE]


def describe_verdict_method(max_effect_ratio: float) -> str:
    return (
        "A claim holds if its effect is above zero for every agent, with 95% confidence across the seeds, "
        f"and within a factor of {max_effect_ratio} of the paper's figure where there is one. It holds in "
        "direction only if some agent shows it and none shows the opposite. Otherwise it does not hold. The "
        "explorer was tuned to Table 1, so it is no evidence on claims about that table."
    )


def plot_merge_metrics(metrics: Sequence[MergeMetric], ax: AxesArgument) -> Figure:
    """Plots a panel for each metric, with a solid measured line and a dashed published line for each T."""
    from . import plots
    from .study_plots import Points, draw_series

    bands = "" if np.isnan(metrics[0].margins).all() else ", with 95% bands"
    title = f"Merging: ours (solid{bands}) and the paper's (dashed)"
    figure, panels = plots.create_figure(title, len(metrics), (10, 4.4), ax)
    lines_by_threshold = {}
    for axes, metric in zip(panels, metrics, strict=True):
        for index, threshold in enumerate(metric.thresholds):
            line = draw_series(
                axes, Points(metric.alphas, metric.means[index], y_margin=metric.margins[index]), index
            )
            axes.plot(
                metric.alphas,
                metric.published_percents[index] / 100,
                "--",
                color=line.get_color(),
                linewidth=1,
            )
            lines_by_threshold[threshold] = line
        axes.set(title=_METRIC_TITLES[metric.name], xlabel="α")
        plots.format_percent_axis(axes.yaxis)
    plots.add_legend(
        panels, [(line, f"T = {threshold}") for threshold, line in lines_by_threshold.items()], ax
    )
    return figure


def build_figures(
    general_figures: FigureBuilders, first_seed_figures: FigureBuilders, first_seed: int
) -> Iterator[Block | Figure]:
    for draw_figure in general_figures.values():
        yield draw_figure()
    yield f"The remaining figures are of seed {first_seed} alone."
    for draw_figure in first_seed_figures.values():
        yield draw_figure()


def write_tables_and_figures(directory: Path, tables: Mapping[str, Table], figures: FigureBuilders) -> None:
    """Writes each table as CSV, Markdown and LaTeX, and each figure as PNG. The keys are the files' stems."""
    from .plots import render_figure

    for stem, table in tables.items():
        for suffix in (".csv", ".md", ".tex"):
            table.write(directory / f"{stem}{suffix}")
    for stem, draw_figure in figures.items():
        atomic_write_bytes(directory / f"{stem}.png", render_figure(draw_figure(), "png"))
