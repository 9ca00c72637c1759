"""Rendering of the result of `ablate`."""

from typing import TYPE_CHECKING, Any, Protocol

from .blocks import Block
from .table import Table
from .text import format_baselines

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .plots import AxesArgument

_MAX_BAR_GROUPS = 20


class _Ablation(Protocol):
    rows: list[dict[str, Any]]
    settings: str
    majority_baseline: float
    repeat_baseline: float


def build_table(ablation: _Ablation) -> Table:
    formats = dict.fromkeys(("accuracy", "visited_share", "exact", "backed_off"), ".2%")
    return Table.from_rows(ablation.rows, "Graph 1: accuracy and states visited, by features", **formats)


def build_blocks(ablation: _Ablation) -> list[Block]:
    baselines = format_baselines(ablation.majority_baseline, ablation.repeat_baseline)
    return [build_table(ablation), f"{ablation.settings}; {baselines}"]


def build_summary(ablation: _Ablation) -> list[Block]:
    best_row = max(ablation.rows, key=lambda row: row["accuracy"])
    baselines = format_baselines(ablation.majority_baseline, ablation.repeat_baseline)
    return [
        f"The most accurate features are {best_row['features']}: {best_row['accuracy']:.2%} in "
        f"{best_row['visited']:,} states; {baselines}."
    ]


def plot_ablation(ablation: _Ablation, ax: AxesArgument) -> Figure:
    from . import plots

    rows = ablation.rows
    title = "Graph 1: what each group of features adds"
    if len(rows) > _MAX_BAR_GROUPS:
        title += f" (the best {_MAX_BAR_GROUPS} of {len(rows):,})"
        rows = sorted(rows, key=lambda row: -row["accuracy"])[:_MAX_BAR_GROUPS]
    figure, [axes] = plots.create_figure(title, size=(8, 1.3 + len(rows) / 2.2), ax=ax)
    fractions_by_series = {
        "accuracy": [row["accuracy"] for row in rows],
        "states visited, of those possible": [row["visited_share"] for row in rows],
    }
    legend_entries = plots.draw_bars(axes, [row["features"] for row in rows], fractions_by_series)
    plots.add_legend([axes], legend_entries, ax)
    return figure
