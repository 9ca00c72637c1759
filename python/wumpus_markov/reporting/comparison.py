"""Rendering of the result of `compare`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Protocol

from . import importance as importance_rendering
from .blocks import Block
from .table import Table
from .text import format_baselines

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .plots import AxesArgument

_MAX_IMPORTANCE_ROWS = 8
# With fewer scored episodes, the text warns that the intervals are wide.
_MIN_RELIABLE_EPISODES = 10
_COLUMN_FORMATS = {
    "accuracy": ".2%",
    "low": ".2%",
    "high": ".2%",
    "max_deficit": ".2%",
    "log_loss": ".3f",
    "steps_a_second": ",.0f",
    "exact": ".0%",
    "merged": ".0%",
    "backed_off": ".0%",
}
SIZE_COLUMNS = {"bytes": "nbytes", "states": "n_states"}
"""The column to plot for each value of the `x` argument of `Comparison.plot`."""


class _ScoringSummary(Protocol):
    total: int
    scored: int
    scored_episodes: int
    majority_baseline: float
    repeat_baseline: float
    resampled: str


class _Comparison(Protocol):
    rows: list[dict[str, Any]]
    recommended: str | None
    margin: float
    _learning_curves: dict[str, Table]

    @property
    def importance(self) -> importance_rendering.ImportanceData: ...
    @property
    def _scoring(self) -> _ScoringSummary: ...


def build_table(comparison: _Comparison) -> Table:
    return Table.from_rows(comparison.rows, "Models, the most accurate first", **_COLUMN_FORMATS)


def _describe_recommendation(comparison: _Comparison) -> str:
    best_row = comparison.rows[0]
    if comparison.recommended is None:
        return (
            "No model beats the baselines, so none is recommended. "
            f"The most accurate is {best_row['model']}, at {best_row['accuracy']:.2%}. "
            "Try more steps, or features that say what the player saw."
        )
    [row] = [row for row in comparison.rows if row["model"] == comparison.recommended]
    if row is not best_row:
        return (
            f"Use {row['model']}: it is smaller than {best_row['model']}, and at most "
            f"{row['max_deficit']:.2%} less accurate with 95% confidence ({row['accuracy']:.2%} against "
            f"{best_row['accuracy']:.2%}), which is within the margin of {comparison.margin:.2%}."
        )
    text = f"Use {row['model']}: at {row['accuracy']:.2%}, none is more accurate"
    if any(other["nbytes"] < row["nbytes"] for other in comparison.rows):
        text += (
            ", and no smaller model both beats the baselines and is shown to be within the margin of "
            f"{comparison.margin:.2%}"
        )
    return f"{text}."


def _describe_scored_steps(scoring: _ScoringSummary) -> str:
    return (
        f"Learning online, scored on the last {scoring.scored:,} of {scoring.total:,} steps; "
        f"{format_baselines(scoring.majority_baseline, scoring.repeat_baseline)}."
    )


def _describe_intervals(scoring: _ScoringSummary) -> str:
    if scoring.resampled != "episodes":
        return "The log is one episode, so the 95% intervals, across its stretches, hold for it alone."
    if scoring.scored_episodes == 1:
        return "Only one episode was scored, so the order may be luck; lower the warm-up or add episodes."
    text = f"The 95% intervals are across episodes, of which {scoring.scored_episodes:,} were scored."
    if scoring.scored_episodes < _MIN_RELIABLE_EPISODES:
        text += " So few can show only large differences; add episodes to tell close models apart."
    return text


def build_blocks(comparison: _Comparison) -> list[Block]:
    scoring = comparison._scoring
    blocks: list[Block] = [
        _describe_scored_steps(scoring),
        build_table(comparison),
        _describe_intervals(scoring),
    ]
    if comparison.importance.rows:
        title = (
            f"Accuracy that {comparison.rows[0]['model']} loses when a feature is shuffled, "
            f"on {comparison.importance.total:,} held-out steps"
        )
        blocks.append(importance_rendering.build_table(comparison.importance, title, _MAX_IMPORTANCE_ROWS))
    warnings = importance_rendering.build_leakage_warning(comparison.importance)
    return [*blocks, *warnings, _describe_recommendation(comparison)]


def build_summary(comparison: _Comparison) -> list[Block]:
    return [
        _describe_recommendation(comparison),
        *importance_rendering.build_leakage_warning(comparison.importance),
        _describe_scored_steps(comparison._scoring),
        _describe_intervals(comparison._scoring),
    ]


def plot_accuracy_against_size(comparison: _Comparison, size_unit: str, ax: AxesArgument = None) -> Figure:
    """Plots one point for each model. `size_unit` is a key of `SIZE_COLUMNS`."""
    from . import plots, study_plots

    rows = comparison.rows
    sizes = [row[SIZE_COLUMNS[size_unit]] for row in rows]
    # An interval from 0 to 1 carries no information.
    has_intervals = rows[0]["high"] - rows[0]["low"] < 1
    title = "Accuracy against size" + (", with 95% intervals" if has_intervals else "")
    figure, [axes] = plots.create_figure(title, ax=ax)
    legend_entries: list[plots.LegendEntry] = []
    annotation_entries: list[plots.LegendEntry] = []
    for series_index, (row, size) in enumerate(zip(rows, sizes, strict=True)):
        style = plots.get_series_style(series_index)
        [marker] = axes.plot(size, row["accuracy"], linestyle="", **style)
        legend_entries.append((marker, row["model"]))
        if has_intervals:
            axes.plot([size, size], [row["low"], row["high"]], "_-", color=style["color"], linewidth=1)
        if row["model"] == comparison.recommended:
            ring = study_plots.draw_recommendation(axes, size, row["accuracy"])
            annotation_entries.append((ring, "recommended"))
    scoring = comparison._scoring
    baseline, baseline_name = max(
        (scoring.majority_baseline, "majority-action baseline"),
        (scoring.repeat_baseline, "repeat-last-action baseline"),
    )
    # A baseline far below every model would compress the differences between them.
    if baseline >= min(row["low"] for row in rows):
        line = axes.axhline(baseline, color=plots.GREY, linestyle="--", linewidth=1)
        annotation_entries.append((line, baseline_name))
    plots.add_legend([axes], legend_entries + annotation_entries, ax)
    study_plots.configure_size_axis(axes, sizes, size_unit)
    plots.configure_accuracy_axis(axes)
    return figure


def build_figures(comparison: _Comparison) -> Iterator[Figure]:
    from .plots import plot_learning_curves

    for size_unit in SIZE_COLUMNS:
        yield plot_accuracy_against_size(comparison, size_unit)
    yield plot_learning_curves(
        {row["model"]: comparison._learning_curves[row["model"]] for row in comparison.rows}
    )
    if comparison.importance.rows:
        yield importance_rendering.plot_importance(comparison.importance)
