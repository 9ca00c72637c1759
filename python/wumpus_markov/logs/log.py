"""`Log`, the sequence of episodes that models learn from."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack, cast

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._abbreviation import format_value
from .._files import PathLike
from .._validation import check_type, validate_bool, validate_float, validate_names, validate_optional_int
from ..errors import ArgumentError
from ..reporting.blocks import Block
from ..reporting.result import Printable
from ..reporting.table import Table
from .actions import Action, convert_actions

if TYPE_CHECKING:
    from .options import Bins, ReadOptions
    from .schema import Schema

# The readers and writers are imported inside the methods, to keep importing this module fast.


def decode_labels(labels: Sequence[Any], ids: NDArray[np.uint32]) -> NDArray[np.object_]:
    """Returns `labels[id]` for each of `ids`, and None for the missing id, the maximum `uint32`."""
    # As a signed index, the maximum is -1, which selects the appended None.
    return np.fromiter([*labels, None], dtype=object)[ids.view(np.int32)]


def require_log(log: Any) -> Log:
    """Returns `log`, or raises `ArgumentError` if it is not a `Log`."""
    check_type("the log", log, Log, "a Log, from read_log, Log.from_frame or simulate")
    return cast(Log, log)


class Log(Printable):
    """An immutable sequence of episodes, each with (state, action) steps and an optional final state.

    Create a log with `read_log`, `simulate`, `Log.from_frame`, `Log.from_sequences` or `Log.from_episodes`.
    Per-step arrays, such as `actions`, list the steps episode by episode.

    >>> log = wm.Log.from_frame(
    ...     {"episode": [1, 1, 2], "room": ["hall", "vault", "hall"], "action": ["north", "take", "north"]}
    ... )
    >>> len(log), log.n_episodes, log.features
    (3, 2, ['room'])
    >>> log.action_counts
    {'north': 2, 'take': 1}
    >>> log.episodes[0].actions.tolist()
    ['north', 'take']
    """

    def __init__(self, core: _core.Log, errors: dict[int, str] | None = None) -> None:
        check_type("Log's argument", core, _core.Log, "your table to Log.from_frame instead")
        self._core = core
        self._has_typed_actions = core.has_typed_actions
        self.errors: dict[int, str] = errors or {}
        """For each game that a Python agent forfeited, the episode index and the text of the exception."""

    @staticmethod
    def from_frame(frame: Any, **options: Unpack[ReadOptions]) -> Log:
        """Reads a data frame that has one row per step.

        frame: a pandas, Polars or Arrow table, any Arrow stream, or a dict of columns.
        options: the same as for `read_log`.
        """
        from .sources import read_frame

        return Log(read_frame(frame, options))

    @staticmethod
    def from_sequences(sequences: Iterable[Iterable[Any]], *, players: Iterable[Any] | None = None) -> Log:
        """Creates a log without features.

        sequences: the list of actions of each episode. Missing values at the end of a list are dropped.
        players: the player of each episode.
        """
        from .episodes import read_sequences

        return Log(read_sequences(sequences, players))

    @staticmethod
    def from_episodes(
        episodes: Iterable[Any], *, features: Iterable[str] | None = None, bins: Bins | None = None
    ) -> Log:
        """Reads episodes in the layout of Gymnasium and Minari.

        episodes: dicts or objects with T `actions`, T + 1 (or T) `observations`, and optionally `rewards`.
        features: a name for each scalar component of an observation, in order.
        bins: the same as for `read_log`.
        """
        from .episodes import read_episodes

        return Log(read_episodes(episodes, features, bins))

    @staticmethod
    def concat(logs: Iterable[Log]) -> Log:
        """Concatenates logs, like `a + b`. Episodes of different logs are never joined.

        logs: logs with the same features.
        """
        check_type("logs", logs, Iterable, "a list of logs")
        logs = [require_log(log) for log in logs]
        errors: dict[int, str] = {}
        episode_offset = 0
        for log in logs:
            errors |= {episode_offset + index: error for index, error in log.errors.items()}
            episode_offset += log.n_episodes
        return Log(_core.Log.concat([log._core for log in logs]), errors)

    def __add__(self, other: Log) -> Log:
        return Log.concat([self, other]) if isinstance(other, Log) else NotImplemented

    def __len__(self) -> int:
        """Returns the number of steps, which excludes final states."""
        return self._core.step_count

    @property
    def n_episodes(self) -> int:
        """The number of episodes."""
        return self._core.episode_count

    @property
    def nbytes(self) -> int:
        """The size of the log in memory, in bytes."""
        return self._core.byte_count

    @property
    def features(self) -> list[str]:
        """The feature names, in the order of a state's values."""
        return list(self._core.label_counts)

    @property
    def n_values(self) -> dict[str, int]:
        """The number of distinct labels of each feature. It is 1 for a measurement."""
        return self._core.label_counts

    @property
    def measurements(self) -> list[str]:
        """The features that are stored as numbers. By default, only the tree and the mixture use them."""
        return self._core.measurements

    @property
    def left_out(self) -> dict[str, str]:
        """The columns that were excluded from the features, each with the reason."""
        return self._core.excluded_columns

    @property
    def schema(self) -> Schema:
        """The schema that the log's table was read with. Its roles are None if there was no table."""
        from .schema_reports import parse_stored_schema

        return parse_stored_schema(_core.format_log_schema(self._core), self.left_out)

    @property
    def action_counts(self) -> dict[Action, int]:
        """The number of steps with each action."""
        return dict(zip(self._list_distinct_actions(), self._core.action_counts, strict=True))

    @property
    def actions(self) -> NDArray[np.object_]:
        """The action of each step."""
        return decode_labels(self._list_distinct_actions(), self._core.action_ids)

    def _list_distinct_actions(self) -> list[Action]:
        return convert_actions(self._core.actions, self._has_typed_actions)

    def _match_action_type(self, has_typed_actions: bool | None) -> Log:
        """Returns this log, with its actions in the type of a model's, so that they compare equal."""
        if (
            None in (has_typed_actions, self._has_typed_actions)
            or has_typed_actions == self._has_typed_actions
        ):
            return self
        log = Log(self._core)
        log._has_typed_actions = has_typed_actions
        return log

    @property
    def source_rows(self) -> NDArray[np.int64]:
        """The 0-based index of each step's row in the source table, not counting the header."""
        return self._core.source_rows

    @property
    def lengths(self) -> NDArray[np.int64]:
        """The number of steps in each episode."""
        return self._core.episode_lengths

    @property
    def players(self) -> NDArray[np.object_]:
        """The player of each episode, or None if unknown."""
        return self._decode_episode_labels(self._core.players, self._core.player_ids)

    @cached_property
    def outcomes(self) -> NDArray[np.object_]:
        """The outcome of each episode, or None if unknown."""
        return self._decode_episode_labels(self._core.outcomes, self._core.outcome_ids)

    @cached_property
    def scores(self) -> NDArray[np.float64]:
        """The score of each episode, or NaN if unknown."""
        scores = self._core.scores
        return scores if len(scores) else np.full(self.n_episodes, np.nan)

    @property
    def episodes(self) -> Episodes:
        """A view that returns a log when indexed by an integer, slice, integer array or boolean mask."""
        return Episodes(self)

    def select(self, features: Iterable[str]) -> Log:
        """Returns a log of the same steps with fewer features.

        features: the names of the features to keep.
        """
        all_episodes = np.arange(self.n_episodes, dtype=np.uintp)
        return self._select_subset(all_episodes, validate_names("features", features))

    def split(
        self, fraction: float = 0.7, *, by: str = "episode", shuffle: bool = False, seed: int | None = None
    ) -> tuple[Log, Log]:
        """Returns a training log and a test log. Each keeps the order of this log.

        fraction: the share of the steps for training. The test log starts at the next game boundary.
        by: "episode" splits the sequence of games, each with the episodes of all its players. "player" puts
            each player into only one log, to test on unseen players. "each_player" splits each player's
            games, to test on their later play. With "time", every training step precedes every test step, so
            the games in progress are cut if no game boundary is near.
        shuffle: whether the games, or the players, are assigned in a random order.
        seed: the seed of that order. By default, 0.
        """
        shuffle_seed = validate_optional_int("seed", seed)
        if validate_bool("shuffle", shuffle):
            shuffle_seed = shuffle_seed or 0
        elif seed is not None:
            raise ArgumentError(f"seed is {seed}, but the split is not shuffled", "also pass shuffle=True")
        parts = self._core.split(validate_float("the fraction", fraction), by, shuffle_seed)
        training_log, test_log = (Log(core, self._select_errors(indices)) for core, indices in parts)
        return training_log, test_log

    def write(self, path: PathLike) -> None:
        """Writes the log as a table that `read_log` reads back as the same log.

        path: the file to write. Its suffix is .csv, .tsv or .jsonl (each also with .gz), or .parquet.
        """
        from .writing import write_logs

        write_logs([self._core], path)

    def to_frame(self, backend: str | None = None) -> Any:
        """Returns a data frame with one row per step and final state.

        backend: "pandas", "polars" or "pyarrow". By default, the first of those that is installed.
        """
        from .frame_export import export_frame

        return export_frame(self._core, backend)

    def __reduce__(self) -> tuple[Any, ...]:
        return Log, (self._core, self.errors), {"_has_typed_actions": self._has_typed_actions}

    def _sort_into_training_order(self, step_values: NDArray[Any]) -> NDArray[Any]:
        """Reorders a per-step array from episode-by-episode order to training order."""
        return step_values[self._core.step_order] if self._core.is_interleaved else step_values

    def _decode_episode_labels(self, labels: list[str], ids: NDArray[np.uint32]) -> NDArray[np.object_]:
        """Decodes one label per episode. If `ids` is empty, every label is None."""
        return decode_labels(labels, ids) if len(ids) else np.full(self.n_episodes, None)

    def _select_errors(self, episode_indices: NDArray[np.uintp]) -> dict[int, str]:
        """Returns `errors` for a log of the episodes at `episode_indices`."""
        old_indices = episode_indices.tolist() if self.errors else []
        return {index: self.errors[old] for index, old in enumerate(old_indices) if old in self.errors}

    def _select_subset(self, episode_indices: NDArray[np.uintp], features: Sequence[str]) -> Log:
        return Log(self._core.select_subset(episode_indices, features), self._select_errors(episode_indices))

    def _build_blocks(self) -> list[Block]:
        counts = {
            "steps": len(self),
            "episodes": self.n_episodes,
            "final states": self._core.row_count - len(self),
            "players": len(self._core.players),
            "actions": len(self._core.actions),
            "states": self._core.state_count,
        }
        blocks: list[Block] = ["Log: " + ", ".join(f"{count:,} {name}" for name, count in counts.items())]
        if roles := self._core.roles:
            blocks.append("columns: " + ", ".join(f"{role} from {column!r}" for role, column in roles))
        measurements = set(self.measurements)
        value_counts = ["numbers" if name in measurements else count for name, count in self.n_values.items()]
        blocks.append(
            Table({"feature": self.features, "values": value_counts}) if self.features else "no features"
        )
        blocks += [f"left out: {name or '(a column)'} ({reason})" for name, reason in self.left_out.items()]
        return blocks


def write_batches(logs: Iterable[Log], path: PathLike) -> None:
    """Writes a series of logs to one file, without holding them all in memory.

    logs: the batches of one log, such as those of `read_batches` or `simulate_batches`, or separate logs.
        An episode with the player and the id of an earlier one gets a suffix, as in `7#2`.
    path: the same as for `Log.write`.
    """
    from .writing import write_batch_logs

    write_batch_logs((require_log(log)._core for log in logs), path)


class Episodes:
    """The episodes of a log. Indexing or iterating returns logs."""

    def __init__(self, log: Log) -> None:
        self._log = log

    def __len__(self) -> int:
        return self._log.n_episodes

    def __getitem__(self, key: int | slice | Sequence[int] | NDArray[Any]) -> Log:
        return self._log._select_subset(self._resolve_indices(key), self._log.features)

    def __iter__(self) -> Iterator[Log]:
        return (self[index] for index in range(len(self)))

    def _resolve_indices(self, key: int | slice | Sequence[int] | NDArray[Any]) -> NDArray[np.uintp]:
        episode_count = len(self)
        if isinstance(key, int | np.integer):
            if not -episode_count <= key < episode_count:
                raise IndexError(
                    f"episode index {key} is out of range for a log of {episode_count:,} episodes"
                )
            return np.array([key % episode_count], dtype=np.uintp)
        if isinstance(key, slice):
            return np.arange(*key.indices(episode_count)).astype(np.uintp)
        try:
            return np.arange(episode_count, dtype=np.uintp)[
                key if isinstance(key, np.ndarray) else list(key)
            ].ravel()
        except (IndexError, TypeError) as error:
            raise ArgumentError(
                f"invalid episode index {format_value(key)} ({error})",
                "pass an integer, slice, integer array or boolean mask",
            ) from None
