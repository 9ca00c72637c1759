"""The result of `imitate`: a comparison of a teacher's games with its clone's."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..logs.log import Log
from ..models.base import Model
from ..models.tree import TreeModel
from ..reporting import imitation as rendering
from ..reporting.blocks import Block
from ..reporting.imitation import LengthGroup, PlayerSummary
from ..reporting.result import Result
from ..reporting.table import Table
from .clone_selection import CloneSelection

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..models.explanation import Evidence
    from ..reporting.plots import AxesArgument

_STANDARD_OUTCOMES = ("gold", "left", "died", "timeout")
# The fewest moves of each group of games in `Imitation.by_length`.
_LENGTH_GROUP_STARTS = (1, 2, 11, 21, 41, 81)


def _compute_episode_starts(lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.cumsum(lengths) - lengths


def find_first_mismatches(lengths: NDArray[np.int64], is_match: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Returns, for each episode, the index within it of the first step that is not a match, or -1."""
    starts = _compute_episode_starts(lengths)
    # The sentinel gives `searchsorted` a result for the episodes after the last mismatch.
    mismatch_indices = np.append(np.flatnonzero(~is_match), len(is_match))
    offsets = mismatch_indices[np.searchsorted(mismatch_indices, starts)] - starts
    return np.where(offsets < lengths, offsets, -1)


def find_departures(teacher_log: Log, clone_log: Log) -> NDArray[np.int64]:
    """Returns, for each board, the first step at which the two logs' actions differ, or -1."""
    # Two games on one board are identical until their actions differ, so the common prefix is sufficient.
    lengths = np.minimum(teacher_log.lengths, clone_log.lengths)
    offsets = np.arange(lengths.sum()) - np.repeat(_compute_episode_starts(lengths), lengths)

    def get_prefix_actions(log: Log) -> Any:
        return log.actions[np.repeat(_compute_episode_starts(log.lengths), lengths) + offsets]

    return find_first_mismatches(lengths, get_prefix_actions(teacher_log) == get_prefix_actions(clone_log))


def _summarize_games(log: Log, outcomes: Iterable[str]) -> PlayerSummary:
    outcome_counts = Counter(log.outcomes)
    has_all_outcomes = not outcome_counts[None]
    mean_score = float(log.scores.mean())
    return PlayerSummary(
        game_count=log.n_episodes,
        mean_score=None if np.isnan(mean_score) else mean_score,
        mean_steps=len(log) / log.n_episodes,
        outcome_shares={
            outcome: outcome_counts[outcome] / log.n_episodes if has_all_outcomes else None
            for outcome in outcomes
        },
    )


@dataclass(eq=False, repr=False)
class Imitation(Result):
    """The result of `imitate`.

    >>> result = wm.imitate("explorer", wm.MarkovModel(), games=200, test_games=50)
    >>> result.alike
    0.56
    >>> result.teacher_log.n_episodes, result.clone_log.n_episodes
    (50, 50)
    """

    model: Model
    """The trained clone."""
    teacher_log: Log
    """The teacher's test games."""
    clone_log: Log
    """The clone's test games."""
    departures: NDArray[np.int64]
    """For each of the teacher's test games, the first step (from 0) at which the clone differs, or -1."""
    settings: str
    """A description of the teacher, the model and the games."""
    tree: TreeModel | None
    """A tree of the teacher's strategy: `model` if that is a tree, or else the candidate that `imitate` did
    not select. It is None if another model was given."""
    _selection: CloneSelection | None
    _provenance: dict[str, str]

    _title = "Imitation"

    @property
    def alike(self) -> float:
        """The share of test games in which the clone chose the teacher's action at every step.

        Games in which the teacher made no move are not counted. If those are all, the share is 0.
        """
        groups = self._group_games_by_length()
        alike_count = sum(group.alike_count for group in groups)
        return alike_count / max(sum(group.game_count for group in groups), 1)

    def by_length(self) -> Table:
        """Returns the share of games that were played alike, by the number of the teacher's moves."""
        return rendering.build_length_table(self)

    def table(self) -> Table:
        """Returns the mean score and the share of each outcome, for the teacher and for the clone."""
        return rendering.build_table(self)

    def partings(self) -> Table:
        """Returns the count of each teacher action at the clone's first divergence, in descending order."""
        return rendering.build_departure_table(self)

    def to_dict(self) -> dict[str, Any]:
        return {
            "settings": self.settings,
            "alike": self.alike,
            "median_departure": self._compute_median_departure(),
            "players": self.table().rows(),
            "by_length": self.by_length().rows(),
            "partings": self.partings().rows(),
            "selection": self._selection and self._selection._asdict(),
            "rules": rendering.format_rules(self),
        }

    def plot(self, *, ax: AxesArgument = None) -> Figure:
        """Plots two panels: the outcomes, and the share of games that are still identical after each move."""
        return rendering.plot_imitation(self, ax)

    def _summarize_players(self) -> dict[str, PlayerSummary]:
        logs = {"teacher": self.teacher_log, "clone": self.clone_log}
        observed_outcomes = {outcome for log in logs.values() for outcome in log.outcomes if outcome}
        outcomes = dict.fromkeys([*_STANDARD_OUTCOMES, *sorted(observed_outcomes)])
        return {name: _summarize_games(log, outcomes) for name, log in logs.items()}

    def _group_games_by_length(self) -> list[LengthGroup]:
        """Returns the non-empty groups of the teacher's test games that have a move."""
        lengths = self.teacher_log.lengths
        groups = []
        for start, end in zip(_LENGTH_GROUP_STARTS, [*_LENGTH_GROUP_STARTS[1:], None], strict=True):
            departures = self.departures[(lengths >= start) & (lengths < (end or np.inf))]
            if len(departures):
                max_moves = None if end is None else end - 1
                groups.append(LengthGroup(start, max_moves, len(departures), int((departures < 0).sum())))
        return groups

    def _list_rules(self) -> list[Evidence]:
        return list(self.tree.rules()) if self.tree else []

    def _count_departure_actions(self) -> list[tuple[Any, int]]:
        step_indices = _compute_episode_starts(self.teacher_log.lengths) + self.departures
        return Counter(self.teacher_log.actions[step_indices[self.departures >= 0]]).most_common()

    def _compute_median_departure(self) -> float | None:
        departures = self.departures[self.departures >= 0]
        return float(np.median(departures)) if len(departures) else None

    def _build_blocks(self) -> list[Block]:
        return rendering.build_blocks(self)

    def _build_summary(self) -> list[Block]:
        return rendering.build_summary(self)

    def _build_tables(self) -> list[Block]:
        return rendering.build_report_tables(self)

    def _get_provenance(self) -> dict[str, str]:
        return self._provenance | {"Settings": self.settings}
