"""The steps of a log that `compare` scores, and their grouping into independent clusters.

Step indices are in training order, in which the episodes of an interleaved log overlap. A *boundary* is a
step before which no episode is in progress. A *cluster* is an episode, or all the players' episodes of
one game.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._statistics import ClusterCounts, assign_segments
from ..logs.log import Log

_MIN_REFERENCE_CLUSTERS = 20


class ClusteredSteps(NamedTuple):
    """A subset of a log's steps, with the cluster of each."""

    selection: slice | NDArray[np.bool_]
    cluster_ids: NDArray[np.int64]
    """One id for each selected step. The ids are consecutive from 0."""

    @property
    def cluster_count(self) -> int:
        return int(self.cluster_ids.max()) + 1

    def count_correct(self, is_correct: NDArray[np.bool_]) -> ClusterCounts:
        """Counts the correct and total predictions of each cluster. `is_correct` covers the entire log."""
        trials = np.bincount(self.cluster_ids)
        successes = np.bincount(self.cluster_ids[is_correct[self.selection]], minlength=len(trials))
        return ClusterCounts(successes, trials)


class ScoringWindow:
    """The steps of `log` after a warm-up of about `warm_up` of its length."""

    def __init__(self, log: Log, warm_up: float) -> None:
        self._log = log
        self._episode_starts, episode_ends = _compute_episode_spans(log)
        self._boundaries = _find_boundaries(self._episode_starts, episode_ends)
        self.first_step = self._find_first_step(warm_up)

        cluster_ids = self._assign_clusters(self.first_step)
        self.episode_count = int(cluster_ids.max()) + 1
        self.is_single_episode_log = self.episode_count == 1 and not self._assign_clusters(0).any()
        if self.is_single_episode_log:
            cluster_ids = assign_segments(len(cluster_ids))
        self.scored_steps = ClusteredSteps(slice(self.first_step, None), cluster_ids)
        self.reference_steps = self._select_reference_steps()
        """The steps from which the variance between clusters is estimated."""

    def split_log(self) -> list[Log]:
        """Splits the log at the last boundary at or before `first_step`. An empty part is omitted."""
        log = self._log
        split_step = self._boundaries[self._boundaries <= self.first_step][-1]
        is_after_split = np.zeros(log.n_episodes, dtype=bool)
        is_after_split[log.lengths > 0] = self._episode_starts >= split_step
        # An episode with no steps is after the split if any earlier episode is.
        is_after_split |= (log.lengths == 0) & np.maximum.accumulate(is_after_split)
        return [part for part in (log.episodes[~is_after_split], log.episodes[is_after_split]) if len(part)]

    def _find_first_step(self, warm_up: float) -> int:
        """Returns the first boundary after the warm-up, or the warm-up's end if fewer than two remain."""
        step_count = len(self._log)
        remaining_boundaries = self._boundaries[self._boundaries / step_count >= warm_up]
        if len(remaining_boundaries) > 1:
            return int(remaining_boundaries[0])
        return min(int(warm_up * step_count), step_count - 1)

    def _assign_clusters(self, first_step: int) -> NDArray[np.int64]:
        """Returns the cluster id of each step from `first_step` to the end of the log."""
        keys = np.searchsorted(self._boundaries, np.arange(first_step, len(self._log)), side="right")
        if self._log._core.is_interleaved:
            # Episodes belong to one game if they have the same episode id and no boundary separates them.
            game_indices, game_count = _index_episode_ids(self._log)
            keys = keys * game_count + game_indices[first_step:]
        return np.unique(keys, return_inverse=True)[1]

    def _select_reference_steps(self) -> ClusteredSteps:
        """Returns the scored steps, or the last `_MIN_REFERENCE_CLUSTERS` clusters if too few are scored."""
        scored_count = self.scored_steps.cluster_count
        if scored_count < _MIN_REFERENCE_CLUSTERS:
            cluster_ids = self._assign_clusters(0)
            # The first cluster is always skipped, because the untrained model makes it an outlier.
            skipped_count = max(int(cluster_ids.max()) + 1 - _MIN_REFERENCE_CLUSTERS, 1)
            is_selected = cluster_ids >= skipped_count
            if cluster_ids.max() - skipped_count >= scored_count:
                return ClusteredSteps(is_selected, cluster_ids[is_selected] - skipped_count)
        return self.scored_steps


def _compute_episode_spans(log: Log) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Returns the start and the exclusive end, in training order, of each episode that has steps."""
    training_indices = np.empty(len(log), dtype=np.int64)
    training_indices[log._sort_into_training_order(np.arange(len(log)))] = np.arange(len(log))
    lengths = log.lengths[log.lengths > 0]
    ends = np.cumsum(lengths)
    return training_indices[ends - lengths], training_indices[ends - 1] + 1


def _find_boundaries(episode_starts: NDArray[np.int64], episode_ends: NDArray[np.int64]) -> NDArray[np.int64]:
    """Returns, in ascending order, the episode starts that precede no earlier episode's end."""
    order = np.argsort(episode_starts)
    sorted_starts = episode_starts[order]
    latest_previous_ends = np.maximum.accumulate(np.r_[0, episode_ends[order]])[:-1]
    return sorted_starts[sorted_starts >= latest_previous_ends]


def _index_episode_ids(log: Log) -> tuple[NDArray[np.int64], int]:
    """Returns the index of each step's episode id, in training order, and the number of distinct ids."""
    # The core exports the episode id, the player if there is one, the features, and then the action.
    columns = list(log._core.columns.values())
    id_column = columns[0]
    action_column = columns[1 + bool(log._core.players) + len(log.features)]
    # A row with an empty action is a final state, not a step.
    is_step = np.array([bool(action) for action in action_column.texts])[action_column.codes]
    indices_by_id: dict[str, int] = {}
    indices_by_code = np.array(
        [indices_by_id.setdefault(text, len(indices_by_id)) for text in id_column.texts]
    )
    return indices_by_code[id_column.codes[is_step]], len(indices_by_id)
