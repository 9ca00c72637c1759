"""Metrics that an `Evaluation` derives from the prediction of each step."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._statistics import ClusterCounts, assign_segments
from ..logs.log import Log
from ..reporting.column import CodedColumn
from ..reporting.table import Table


def encode_actions(batches: list[Log]) -> CodedColumn:
    """Returns the action of each step of `batches`."""
    codes_by_action: dict[Any, int] = {}
    batch_codes = []
    for log in batches:
        codes = [codes_by_action.setdefault(action, len(codes_by_action)) for action in log.action_counts]
        batch_codes.append(np.array(codes, np.uint32)[log._core.action_ids])
    return CodedColumn(codes_by_action, np.concatenate(batch_codes))


def count_correct_by_game(batches: list[Log], is_correct: NDArray[np.bool_]) -> ClusterCounts:
    """Counts the correct and total predictions of each game that has steps. A game may span batches."""
    batch_game_ids: list[NDArray[np.int64]] = []
    episode_count = 0
    previous_last_action = None
    for log in batches:
        game_ids = log._core.game_ids.astype(np.int64) + episode_count
        first_action, last_action = log._core.boundary_actions
        if previous_last_action is not None and first_action is not None:
            game_ids[game_ids == game_ids[0]] = batch_game_ids[-1][-1]
        batch_game_ids.append(game_ids)
        episode_count += log.n_episodes
        previous_last_action = last_action
    lengths = np.concatenate([log.lengths for log in batches])
    game_ids = np.concatenate(batch_game_ids)[lengths > 0]
    lengths = lengths[lengths > 0]
    episode_successes = np.add.reduceat(is_correct, np.cumsum(lengths) - lengths, dtype=np.int64)
    trials = np.bincount(game_ids, lengths).astype(np.int64)
    successes = np.bincount(game_ids, episode_successes).astype(np.int64)
    return ClusterCounts(successes[trials > 0], trials[trials > 0])


def count_correct_by_segment(is_correct: NDArray[np.bool_]) -> ClusterCounts:
    """Counts the correct and total predictions of each segment. `is_correct` is in training order."""
    segments = assign_segments(len(is_correct))
    trials = np.bincount(segments)
    return ClusterCounts(np.bincount(segments[is_correct], minlength=len(trials)), trials)


def _count_labels(column: CodedColumn, mask: NDArray[np.bool_]) -> Counter[Any]:
    counts = np.bincount(column.codes[mask], minlength=len(column.labels)).tolist()
    return +Counter(dict(zip(column.labels, counts, strict=True)))


def build_action_table(
    actions: CodedColumn, predictions: CodedColumn, is_correct: NDArray[np.bool_]
) -> Table:
    """Implements `Evaluation.by_action`."""
    true_positives = _count_labels(actions, is_correct)
    totals = true_positives + _count_labels(actions, ~is_correct)
    predicted_counts = true_positives + _count_labels(predictions, ~is_correct)
    del predicted_counts[None]

    rows = []
    for action in sorted(totals | predicted_counts, key=lambda action: -totals[action]):
        total = totals[action]
        predicted = predicted_counts[action]
        correct = true_positives[action]
        rows.append(
            {
                "action": action,
                "total": total,
                "predicted": predicted,
                "correct": correct,
                "precision": correct / predicted if predicted else None,
                "recall": correct / total if total else None,
                "f1": 2 * correct / (total + predicted),
            }
        )
    return Table.from_rows(rows, "Precision and recall by action", precision=".2%", recall=".2%", f1=".2%")
