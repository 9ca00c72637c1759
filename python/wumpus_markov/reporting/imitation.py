"""Rendering of the result of `imitate`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from .blocks import Block
from .explanation import EvidenceLike, format_rule
from .table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .plots import AxesArgument

_MAX_PRINTED_RULES = 12


class PlayerSummary(NamedTuple):
    """The results of the teacher's or the clone's games. A value that the log does not record is None."""

    game_count: int
    mean_score: float | None
    mean_steps: float
    outcome_shares: Mapping[str, float | None]


class LengthGroup(NamedTuple):
    """The test games in which the teacher made `min_moves` to `max_moves` moves. None is no maximum."""

    min_moves: int
    max_moves: int | None
    game_count: int
    alike_count: int


class _Selection(Protocol):
    @property
    def tree_errors(self) -> int: ...
    @property
    def mixture_errors(self) -> int: ...
    @property
    def step_count(self) -> int: ...


class _TeacherLog(Protocol):
    errors: dict[int, str]


class _Imitation(Protocol):
    departures: NDArray[np.int64]
    settings: str

    @property
    def alike(self) -> float: ...
    @property
    def teacher_log(self) -> _TeacherLog: ...
    @property
    def _selection(self) -> _Selection | None: ...
    def _group_games_by_length(self) -> list[LengthGroup]: ...
    def _list_rules(self) -> Sequence[EvidenceLike]: ...
    def _summarize_players(self) -> dict[str, PlayerSummary]: ...
    def _count_departure_actions(self) -> list[tuple[Any, int]]: ...
    def _compute_median_departure(self) -> float | None: ...


def build_table(imitation: _Imitation) -> Table:
    players = imitation._summarize_players()
    rows = [
        {
            "player": name,
            "games": player.game_count,
            "mean_score": player.mean_score,
            "mean_steps": player.mean_steps,
            **player.outcome_shares,
        }
        for name, player in players.items()
    ]
    outcome_formats = dict.fromkeys(players["teacher"].outcome_shares, ".1%")
    return Table.from_rows(rows, mean_score=",.1f", mean_steps=",.1f", **outcome_formats)


def build_departure_table(imitation: _Imitation) -> Table:
    rows = [
        {"teacher's action": action, "games": game_count}
        for action, game_count in imitation._count_departure_actions()
    ]
    return Table.from_rows(rows, "Teacher's action at the first divergence")


def _format_move_range(group: LengthGroup) -> str:
    if group.max_moves is None:
        return f"{group.min_moves} or more"
    return (
        str(group.min_moves)
        if group.min_moves == group.max_moves
        else f"{group.min_moves} to {group.max_moves}"
    )


def build_length_table(imitation: _Imitation) -> Table:
    rows = [
        {
            "teacher's moves": _format_move_range(group),
            "games": group.game_count,
            "alike": group.alike_count / group.game_count,
        }
        for group in imitation._group_games_by_length()
    ]
    return Table.from_rows(rows, "Games played alike, by length", alike=".1%")


def _describe_agreement(imitation: _Imitation) -> str:
    sentence = f"{imitation.alike:.1%} of the games were played move for move alike"
    groups = imitation._group_games_by_length()
    longer_groups = [group for group in groups if group.min_moves > 1]
    if 0 < len(longer_groups) < len(groups):
        alike_count = sum(group.alike_count for group in longer_groups)
        game_count = sum(group.game_count for group in longer_groups)
        sentence += f", and {alike_count / game_count:.1%} of those with more than one move"
    return f"{sentence}."


def _describe_selection(imitation: _Imitation) -> list[Block]:
    selection = imitation._selection
    if selection is None or not selection.step_count:
        return []
    return [
        f"On {selection.step_count:,} held-out training steps, the errors were {selection.tree_errors:,} for "
        f"the tree and {selection.mixture_errors:,} for the mixture."
    ]


def build_summary(imitation: _Imitation) -> list[Block]:
    blocks: list[Block] = [_describe_agreement(imitation)]
    if (median := imitation._compute_median_departure()) is not None:
        blocks.append(f"The others parted after a median of {median:g} moves.")
    if errors := imitation.teacher_log.errors:
        blocks.append(
            f"The teacher forfeited {len(errors):,} of the test games, which are compared up to the forfeit. "
            f"The first error was {next(iter(errors.values()))}"
        )
    return blocks


def format_rules(imitation: _Imitation) -> list[str]:
    return [str(format_rule(rule)) for rule in imitation._list_rules()]


def _build_rule_blocks(imitation: _Imitation) -> list[Block]:
    """Returns a heading and the tree's most used rules, or nothing if there is no tree."""
    rules = imitation._list_rules()
    step_counts = [sum(rule.counts.values()) for rule in rules]
    if not any(step_counts):
        return []
    heading = "The teacher's strategy, as the rules of a tree"
    if len(rules) > _MAX_PRINTED_RULES:
        coverage = sum(step_counts[:_MAX_PRINTED_RULES]) / sum(step_counts)
        heading += f" (the {_MAX_PRINTED_RULES} most used of {len(rules):,}, for {coverage:.0%} of its steps)"
    return [f"{heading}:", *map(format_rule, rules[:_MAX_PRINTED_RULES])]


def _build_detail_blocks(imitation: _Imitation) -> list[Block]:
    tables = [build_length_table(imitation), build_departure_table(imitation)]
    return [*(table for table in tables if len(table)), *_build_rule_blocks(imitation)]


def build_report_tables(imitation: _Imitation) -> list[Block]:
    return [build_table(imitation), *_describe_selection(imitation), *_build_detail_blocks(imitation)]


def build_blocks(imitation: _Imitation) -> list[Block]:
    return [
        imitation.settings,
        *_describe_selection(imitation),
        build_table(imitation),
        *build_summary(imitation),
        *_build_detail_blocks(imitation),
    ]


def plot_imitation(imitation: _Imitation, ax: AxesArgument) -> Figure:
    from . import plots

    figure, (outcome_axes, survival_axes) = plots.create_figure("Teacher and clone", 2, ax=ax)
    players = imitation._summarize_players()
    outcomes = list(players["teacher"].outcome_shares)
    shares_by_player = {
        name: [share or 0 for share in player.outcome_shares.values()] for name, player in players.items()
    }
    plots.add_legend([outcome_axes], plots.draw_bars(outcome_axes, outcomes, shares_by_player), ax)
    outcome_axes.set(title="Outcomes")

    # The survival curve: the share of games that are still identical after each number of moves.
    departures = imitation.departures
    departure_counts = np.bincount(departures[departures >= 0] + 1, minlength=10)
    identical_shares = 1 - departure_counts.cumsum() / len(departures)
    survival_axes.step(range(len(identical_shares)), identical_shares, where="post", color=plots.BLUE)
    survival_axes.set(title="Games in which they have not parted", xlabel="moves", ylim=(0, 1.02))
    survival_axes.locator_params("x", integer=True)
    plots.format_percent_axis(survival_axes.yaxis)
    return figure
