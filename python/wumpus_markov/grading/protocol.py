"""The files through which a supervisor and its worker process communicate.

The files are in a temporary directory. A pipe is not used, because any process that the agent started would
keep it open.

The reports file has one line of JSON per report. The first report is null if the agent was loaded, and
otherwise the error. Each later report is the result of one game.
"""

import json
import string
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import Diagnostic, Option
from ..wumpus.courses import SKIP
from ..wumpus.game import Game, create_numbered_game
from ..wumpus.world import Board, Rules, World

TASK_FILE = "task"
"""The name of the file that holds a pickled `WorkerTask`."""
REPORTS_FILE = "reports"
TRACEBACK_FILE = "traceback"
"""The name of the file for `faulthandler` output, if the worker times out, crashes or calls `os._exit`."""

LOAD_TIMEOUT_SECONDS = 5
"""The time for loading an agent in addition to `time_limit`, because large libraries import slowly."""


class GradingConfig(NamedTuple):
    """The games that every student plays."""

    world: World
    boards: list[Board]
    rules: Rules
    seed: int
    game_count: int
    """The number of games, counting each try."""
    tries: int
    time_limit: float
    """The timeout of one game, in seconds."""

    def create_game(self, game_index: int) -> Game:
        return create_numbered_game(self.world, self.boards, self.rules, self.seed, game_index // self.tries)


class WorkerTask(NamedTuple):
    submission: Path
    """The student's .py file or directory."""
    config: GradingConfig
    first_game: int
    """The index of the first game to play. It is positive after a restart."""


class GameResult(NamedTuple):
    score: float
    outcome: str
    error: Diagnostic | None = None
    turn_codes: str = ""
    """One character of `map_turn_codes` for each turn."""


type Report = GameResult | Diagnostic | None


def map_turn_codes(rules: Rules) -> dict[str, str]:
    """Returns a letter for each action of `rules`, and for a skipped turn."""
    return dict(zip([*rules.actions, SKIP], string.ascii_lowercase, strict=False))


def encode_report(report: Report) -> str:
    """Returns one line of JSON: an array for a `GameResult`, and an object for a `Diagnostic`."""
    return json.dumps(report, default=lambda error: {"message": error.message, "hint": error.hint})


def _decode_diagnostic(fields: dict[str, Any]) -> Diagnostic:
    hint = [part if isinstance(part, str) else Option(*part) for part in fields["hint"]]
    return Diagnostic(fields["message"], hint)


def decode_reports(lines: list[bytes]) -> list[Report]:
    """Decodes lines that `encode_report` returned. Parsing them as one array is faster than one at a time."""
    values = json.loads(b"[%b]" % b",".join(lines), object_hook=_decode_diagnostic)
    return [GameResult(*value) if isinstance(value, list) else value for value in values]
