"""Rendering of the result of `grade`."""

from collections.abc import Container
from statistics import median
from typing import TYPE_CHECKING, Any, Protocol

from .._abbreviation import format_list
from ..errors import Diagnostic
from .blocks import Block
from .table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .plots import AxesArgument

_STUDENT_FORMATS = {
    "mean_score": ",.1f",
    "standard_error": ",.1f",
    "gold": ".1%",
    "left": ".1%",
    "died": ".1%",
    "timeout": ".1%",
}
_MAX_LISTED_BOARDS = 200
_MAX_FIGURE_HEIGHT_INCHES = 150


class GradebookData(Protocol):
    rows: list[dict[str, Any]]
    _directory: str
    _config: Any
    """A `GradingConfig`."""
    _results: dict[str, list[Any]]
    """The `GameResult` of each game, by student."""


def format_settings(gradebook: GradebookData) -> str:
    config = gradebook._config
    boards = f"{len(config.boards):,} given boards" if config.boards else f"seed {config.seed}"
    tries = f", {config.tries:,} tries on each board" if config.tries > 1 else ""
    return (
        f"{len(gradebook.rows):,} students in {gradebook._directory}, {config.game_count:,} games each: "
        f"{boards}{tries}, {config.rules.name} rules, at most {config.time_limit:g} s a game"
    )


def format_summary(gradebook: GradebookData) -> str:
    scores = [row["mean_score"] for row in gradebook.rows]
    forfeiting_count = sum(row["forfeits"] > 0 for row in gradebook.rows)
    return (
        f"Mean scores run from {min(scores):,.1f} to {max(scores):,.1f}, with a median of "
        f"{median(scores):,.1f}. Students with forfeits: {forfeiting_count:,} of {len(scores):,}."
    )


def describe_provenance(gradebook: GradebookData) -> dict[str, str]:
    config = gradebook._config
    boards = format_list([board.name or "(unnamed)" for board in config.boards], _MAX_LISTED_BOARDS)
    return {
        "Input": format_settings(gradebook),
        "Games": f"{boards or repr(config.world)}; {config.rules!r}",
        "Seeds": str(config.seed),
    }


def build_student_table(gradebook: GradebookData, omitted_columns: Container[str] = ()) -> Table:
    names = [name for name in gradebook.rows[0] if name not in omitted_columns]
    columns = {name: [row[name] for row in gradebook.rows] for name in names}
    return Table(columns, "Students", _STUDENT_FORMATS, max_display_rows=None)


def build_game_table(gradebook: GradebookData) -> Table:
    boards = gradebook._config.boards
    tries = gradebook._config.tries
    rows = [
        {
            "student": student,
            "game": game_index,
            **({"try": game_index % tries + 1} if tries > 1 else {}),
            "board": boards[game_index // tries % len(boards)].name if boards else None,
            "score": result.score,
            "outcome": result.outcome,
            "error": None if result.error is None else str(result.error),
        }
        for student, results in gradebook._results.items()
        for game_index, result in enumerate(results)
    ]
    return Table.from_rows(rows, score=",.0f")


def build_details(gradebook: GradebookData) -> list[Block]:
    """Returns the table of students, followed by the first error of each student who has one."""
    blocks: list[Block] = [build_student_table(gradebook, omitted_columns=("games", "error"))]
    for student, results in gradebook._results.items():
        failed_games = [game_index for game_index, result in enumerate(results) if result.error]
        if failed_games:
            error = results[failed_games[0]].error
            others = f" and {len(failed_games) - 1:,} more" if len(failed_games) > 1 else ""
            blocks.append(
                Diagnostic(f"{student}, game {failed_games[0]}{others}: {error.message}", error.hint)
            )
    return blocks


def plot_mean_scores(gradebook: GradebookData, ax: AxesArgument = None) -> Figure:
    from . import plots

    rows = sorted(gradebook.rows, key=lambda row: row["mean_score"])
    height = min(1.5 + 0.22 * len(rows), _MAX_FIGURE_HEIGHT_INCHES)
    figure, [axes] = plots.create_figure("Mean score", size=(7, height), ax=ax)
    colours = [plots.ORANGE if row["forfeits"] else plots.BLUE for row in rows]
    has_errors = rows[0]["standard_error"] is not None
    bars = axes.barh(
        range(len(rows)),
        [row["mean_score"] for row in rows],
        xerr=[row["standard_error"] for row in rows] if has_errors else None,
        color=colours,
        error_kw={"linewidth": 1},
    )
    axes.set_yticks(range(len(rows)), [plots.format_label(row["student"]) for row in rows])
    score_label = "points a game, ± one standard error" if has_errors else "points a game"
    axes.set(xlabel=score_label, ylim=(-0.7, len(rows) - 0.3))
    if plots.ORANGE in colours:
        plots.add_legend([axes], [(bars[colours.index(plots.ORANGE)], "forfeited some games")], ax)
    return figure
