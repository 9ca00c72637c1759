"""Division of a log into the training and test logs of cross-validation."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._validation import validate_choice, validate_int
from ..errors import ArgumentError
from ..logs.log import Log

DEFAULT_FOLD_COUNT = 5


class Fold(NamedTuple):
    training_log: Log
    test_log: Log
    test_episodes: NDArray[np.intp] | None
    """The indices of the test episodes in the entire log, or None if `test_log` is a block of steps."""


def iterate_folds(log: Log, n_folds: int, by: str) -> Iterator[Fold]:
    """Yields the folds one at a time, because each copies the log. See `SweepResult.cross_validate`."""
    validate_int("n_folds", n_folds, 2)
    validate_choice("by", by, ("episode", "player", "time"))
    # With by="time", block 0 is never tested, because no data precedes it.
    first_test_block = int(by == "time")
    block_count = n_folds + first_test_block
    if by == "player":
        blocks = _assign_players(log, n_folds)
    else:
        # A game's id is the index of its first episode, and all its episodes get the same block.
        game_ids = log._core.game_ids.astype(np.intp)
        has_steps = np.zeros(log.n_episodes, np.bool_)
        has_steps[game_ids[log.lengths > 0]] = True
        game_count = np.count_nonzero(has_steps)
        if game_count < block_count:
            yield from _iterate_step_folds(log, block_count, first_test_block)
            return
        # The rank of a game without steps is that of the previous game.
        ranks = np.maximum(np.cumsum(has_steps) - 1, 0)[game_ids]
        blocks = ranks * block_count // game_count if by == "time" else ranks % block_count
    for block in range(first_test_block, block_count):
        training_episodes = np.flatnonzero(blocks < block if by == "time" else blocks != block)
        test_episodes = np.flatnonzero(blocks == block)
        yield Fold(_select_steps(log, training_episodes), _select_steps(log, test_episodes), test_episodes)


def describe_folds(test_episodes: Sequence[NDArray[np.intp] | None], by: str) -> str:
    """Returns text such as "5-fold cross-validation by episode", from each fold's `test_episodes`."""
    division = f"by {by}"
    if test_episodes[0] is None:
        division = f"{'by time, ' if by == 'time' else ''}on blocks of steps"
    return f"{len(test_episodes)}-fold cross-validation {division}"


def _select_steps(log: Log, episode_indices: NDArray[np.intp]) -> Log:
    return Log(log._core.select_subset(episode_indices.view(np.uintp), log.features, keeps_metadata=False))


def _assign_players(log: Log, fold_count: int) -> NDArray[np.intp]:
    """Returns each episode's fold. Players, from the most steps to the fewest, join the smallest fold."""
    player_ids = log._core.player_ids if log._core.players else np.zeros(log.n_episodes)
    player_indices = np.unique(player_ids, return_inverse=True)[1]
    step_counts = np.bincount(player_indices, log.lengths)
    if (player_count := np.count_nonzero(step_counts)) < fold_count:
        raise ArgumentError(
            f'by="player" needs a player for each of {fold_count} folds, and the log has {player_count}',
            'reduce n_folds, or pass by="episode"',
        )
    fold_sizes = np.zeros(fold_count)
    folds_by_player = np.empty(len(step_counts), np.intp)
    for player_index in np.argsort(-step_counts, kind="stable"):
        fold = fold_sizes.argmin()
        folds_by_player[player_index] = fold
        fold_sizes[fold] += step_counts[player_index]
    return folds_by_player[player_indices]


def _export_columns(log: Log) -> dict[str, NDArray[Any]]:
    """Returns the table that `Log.write` writes. Its first column is the episode id."""
    columns: dict[str, NDArray[Any]] = {}
    for name, column in log._core.columns.items():
        entries = column.numbers
        if entries is None:
            columns[name] = np.array([text or None for text in column.texts], dtype=object)[column.codes]
        else:
            columns[name] = entries[column.codes]
    return columns


def _iterate_step_folds(log: Log, block_count: int, first_test_block: int) -> Iterator[Fold]:
    """Yields folds whose test logs are consecutive blocks of steps. A cut starts a new episode."""
    if len(log) < block_count:
        raise ArgumentError(
            f"the log has {len(log)} steps, and the folds need at least {block_count}",
            "reduce n_folds, or pass a longer log",
        )
    columns = _export_columns(log)
    column_names = list(columns)
    episode_column = column_names[0]
    actions = columns[column_names[1 + bool(log._core.players) + len(log.features)]]
    # A row without an action is a final state, which belongs to the block of the previous step.
    step_indices = np.maximum(np.cumsum(actions.astype(bool)) - 1, 0)
    blocks = step_indices * block_count // len(log)
    for block in range(first_test_block, block_count):
        episode_ids = columns[episode_column] + np.where(blocks > block, " after", " before").astype(object)
        table = columns | {episode_column: episode_ids}
        is_training = blocks < block if first_test_block else blocks != block
        yield Fold(_read_rows(table, is_training), _read_rows(table, blocks == block), None)


def _read_rows(table: dict[str, NDArray[Any]], row_mask: NDArray[np.bool_]) -> Log:
    columns = {name: values[row_mask].tolist() for name, values in table.items()}
    if "_format" in table:
        # The first row of the table holds the roles of the columns.
        columns["_format"][0] = table["_format"][0]
    return Log.from_frame(columns)
