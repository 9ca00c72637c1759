"""The CSV log to which the player's finished games are appended."""

import csv
import errno
import os
from dataclasses import dataclass
from typing import Any

from .._abbreviation import format_value
from .._files import PathLike, check_writable, lock_file
from ..errors import ArgumentError, LogError, Option
from ..logs.formats import select_output_format
from ..logs.log import Log
from ..logs.reading import read_log
from ..wumpus.game import Game
from ..wumpus.world import Rules

MAX_GAME_NUMBER_DIGITS = 18
"""A game number with at most this many digits fits in 64 bits."""

_MAX_HEADER_LENGTH = 4096
_OTHER_FILE_HINT = "choose another file for the log"


@dataclass(frozen=True)
class FinishedGame:
    """A game that is ready to be saved."""

    game_number: int
    player: str | None
    game: Game
    states: list[dict[str, int | str]]
    """The state before each action, followed by the final state."""


class GameFile:
    """A CSV log of games under one set of rules, in which each episode's id is its game number.

    A save replaces the file atomically, because a crash during an append could leave a partial game.

    path: an uncompressed CSV file, which need not exist.
    rules: the rules that determine the file's features and actions.
    """

    def __init__(self, path: PathLike, rules: Rules) -> None:
        self.path = check_writable(path)
        self._rules = rules
        is_special_file = self.path.exists() and not self.path.is_file()
        if select_output_format(self.path) != ("csv", False) or is_special_file:
            raise ArgumentError(f"{self.path.name} is not a plain CSV file", "pass a name such as games.csv")
        self.features = list(Game(rules=rules).state)
        self._column_names = ["episode", "player", *self.features, "action", "_outcome", "_score"]
        self.pending_games: list[FinishedGame] = []
        """The games that the next `save_pending_games` appends."""

    def check_write_permission(self) -> None:
        """Raises `PermissionError` unless both the file and its directory are writable."""
        for path in (self.path.resolve().parent, self.path):
            if path.exists() and not os.access(path, os.W_OK):
                raise PermissionError(
                    errno.EACCES, f"Games cannot be saved here; {_OTHER_FILE_HINT}", str(path)
                )

    def read_games(self) -> Log | None:
        """Returns the games in the file, or None if the file is missing or has no rows.

        Raises `LogError` if the file is not a log of games under the rules.
        """
        if not self.path.exists():
            return None
        with self.path.open(encoding="utf-8-sig", errors="replace") as file:
            header = file.readline(_MAX_HEADER_LENGTH)
            has_rows = bool(file.read(1))
        if not header.strip() and not has_rows:
            return None
        self._check_column_names(next(csv.reader([header.replace("\0", "")]), []))
        if not has_rows:
            return None
        try:
            log = read_log(self.path, features=self.features)
        except LogError as error:
            raise LogError(f"{self.path.name}: {error.diagnostic.message}", error.diagnostic.hint) from None
        for action in log.action_counts:
            if action not in self._rules.actions:
                raise LogError(
                    f"{self.path.name} has the action {format_value(action)},"
                    f" which the {self._rules.name} rules lack",
                    _OTHER_FILE_HINT,
                )
        return log

    def _check_column_names(self, column_names: list[str]) -> None:
        """Raises `LogError` for a missing column, or for an unknown column, which a save would discard."""
        if not {"episode", "action"} <= set(column_names):
            raise LogError(
                f"{self.path.name} is not a log of games: its header lacks the comma-separated columns"
                " episode and action",
                _OTHER_FILE_HINT,
            )
        missing_features = [name for name in self.features if name not in column_names]
        unknown_columns = [name for name in column_names if name not in (*self._column_names, "_format")]
        if missing_features:
            mismatch = f"lacks the feature {missing_features[0]!r}"
        elif unknown_columns:
            mismatch = f"has the column {format_value(unknown_columns[0])}"
        else:
            return
        raise LogError(
            f"{self.path.name} {mismatch}, unlike games under the {self._rules.name} rules",
            t"set {Option('rules')} to the rules of the file's games, or {_OTHER_FILE_HINT}",
        )

    def save_pending_games(self) -> None:
        """Appends `pending_games` to the file. The list is cleared only if the save succeeds."""
        if not self.pending_games:
            return
        # The file is reread under the lock, because another process may have added games to it.
        with lock_file(self.path):
            saved_games = self.read_games()
            columns = self._extract_columns(saved_games)
            next_episode_id = find_next_game_number(saved_games)
            for finished_game in self.pending_games:
                episode_id = max(next_episode_id, finished_game.game_number)
                _append_game_rows(columns, episode_id, finished_game)
                next_episode_id = episode_id + 1
            if not any(columns["player"]):
                del columns["player"]
            Log.from_frame(columns, features=self.features).write(self.path)
            self.pending_games.clear()

    def _extract_columns(self, log: Log | None) -> dict[str, list[Any]]:
        """Returns the cells of `log` as text, by column name. A column that `log` lacks has empty cells."""
        log_columns: dict[str, list[str]] = {}
        if log is not None:
            for name, column in log._core.columns.items():
                labels = column.texts
                log_columns[name] = [labels[code] for code in column.codes.tolist()]
        row_count = len(log_columns.get("action", []))
        return {name: log_columns.get(name, [""] * row_count) for name in self._column_names}


def _append_game_rows(columns: dict[str, list[Any]], episode_id: int, finished_game: FinishedGame) -> None:
    """Appends to `columns` one row for each action of `finished_game`, and one row for its final state."""
    game = finished_game.game
    episode_values = {
        "episode": episode_id,
        "player": finished_game.player,
        "_outcome": game.outcome,
        "_score": game.score,
    }
    for state, action in zip(finished_game.states, [*game.history, None], strict=True):
        row = {**episode_values, **state, "action": action}
        for name, column in columns.items():
            column.append(row[name])


def find_next_game_number(log: Log | None) -> int:
    """Returns one more than the highest episode id in `log` that is a game number, or 0 if there is none."""
    if log is None:
        return 0
    # An id with more digits, such as a timestamp, is not a game number.
    game_numbers = [
        int(episode_id)
        for episode_id in log._core.columns["episode"].texts
        if episode_id.isdecimal() and len(episode_id) <= MAX_GAME_NUMBER_DIGITS
    ]
    return max(game_numbers, default=-1) + 1
