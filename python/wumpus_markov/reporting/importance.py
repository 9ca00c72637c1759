"""Rendering of the result of `importance`."""

from typing import TYPE_CHECKING, Any, Protocol

from .blocks import Block
from .table import Table
from .text import format_baselines

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .plots import AxesArgument

_TITLE = "Accuracy lost when a feature is shuffled"
_MAX_BARS = 20


class ImportanceData(Protocol):
    rows: list[dict[str, Any]]
    settings: str
    total: int
    accuracy: float
    _majority_baseline: float
    _repeat_baseline: float

    def _find_leaking_feature(self) -> str | None: ...


def _add_row_count(title: str, shown_count: int, feature_count: int) -> str:
    return (
        title
        if shown_count == feature_count
        else f"{title} (top {shown_count} of {feature_count:,} features)"
    )


def build_table(importance: ImportanceData, title: str = _TITLE, max_rows: int | None = None) -> Table:
    rows = importance.rows[:max_rows]
    columns = {name: [row[name] for row in rows] for name in ("feature", "accuracy_drop")}
    return Table(columns, _add_row_count(title, len(rows), len(importance.rows)), {"accuracy_drop": ".2%"})


def build_leakage_warning(importance: ImportanceData) -> list[Block]:
    """Returns one block if a feature appears to leak the action, and otherwise none."""
    feature = importance._find_leaking_feature()
    if feature is None:
        return []
    return [f"{feature!r} all but gives the action away. Check that it was known before the action."]


def build_blocks(importance: ImportanceData) -> list[Block]:
    return [
        f"{importance.settings}, predicting only: {importance.accuracy:.2%} of {importance.total:,} steps",
        format_baselines(importance._majority_baseline, importance._repeat_baseline),
        build_table(importance) if importance.rows else "It has no features.",
        *build_leakage_warning(importance),
    ]


def plot_importance(importance: ImportanceData, ax: AxesArgument = None) -> Figure:
    from matplotlib.ticker import MaxNLocator

    from . import plots

    rows = importance.rows[:_MAX_BARS]
    title = _add_row_count(_TITLE, len(rows), len(importance.rows))
    figure, [axes] = plots.create_figure(title, size=(7, 1.6 + len(rows) / 3.5), ax=ax)
    drops = [row["accuracy_drop"] for row in rows]
    plots.draw_bars(axes, [row["feature"] for row in rows], {"accuracy drop": drops})
    # A drop can be negative, and is usually far below 100%, so the limits of `draw_bars` are replaced.
    low = min([0, *drops])
    high = max([0.01, *drops])
    margin = 0.12 * (high - low)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.set(xlim=(low - margin if low < 0 else 0, high + margin))
    return figure
