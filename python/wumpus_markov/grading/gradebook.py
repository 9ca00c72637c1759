"""`grade`, which runs every student's agent on the same boards, and its result."""

import math
from collections import Counter
from collections.abc import Mapping
from itertools import batched
from statistics import fmean
from typing import TYPE_CHECKING, Any

from .._files import PathLike, to_path
from .._validation import resolve_thread_count, validate_float, validate_int
from ..errors import ArgumentError, Option
from ..logs.log import Log
from ..reporting import gradebook as rendering
from ..reporting.blocks import Block
from ..reporting.result import Result
from ..reporting.table import Table
from ..wumpus.simulation import Simulation
from ..wumpus.world import BoardSource, Rules, World
from .protocol import GameResult, GradingConfig
from .student_logs import StudentLogs
from .submissions import check_course_rules, find_submissions
from .supervisor import run_submissions

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..reporting.plots import AxesArgument

_OUTCOMES = ("gold", "left", "died", "timeout")
_MAX_TIME_LIMIT_SECONDS = 86_400
_GAME_COUNT_BITS = 20


def _compute_standard_error(scores: list[float], tries: int) -> float | None:
    """Returns the standard error of the mean score, or None for a single trial.

    The tries on one board are correlated, so each trial's mean counts as one sample.
    """
    samples = [sum(trial_scores) / tries for trial_scores in batched(scores, tries, strict=True)]
    if len(samples) < 2:
        return None
    mean = fmean(samples)
    return math.sqrt(fmean([(sample - mean) ** 2 for sample in samples]) / (len(samples) - 1))


def _summarize_results(student: str, results: list[GameResult], tries: int) -> dict[str, Any]:
    outcome_counts = Counter(result.outcome for result in results)
    scores = [result.score for result in results]
    return {
        "student": student,
        "games": len(results),
        "mean_score": fmean(scores),
        "standard_error": _compute_standard_error(scores, tries),
        **{outcome: outcome_counts[outcome] / len(results) for outcome in _OUTCOMES},
        "forfeits": outcome_counts["forfeit"],
        "error": next((str(result.error) for result in results if result.error), None),
    }


class Gradebook(Result):
    """The result of `grade`.

    rows: one dict per student, sorted by name. It has the `student`, the number of `games`, the `mean_score`
        and its `standard_error`, the share of games with each outcome, the number of `forfeits`, and the
        first `error`.
    logs: each student's games as a `Log`, by name. Episode i is game i.
    settings: a one-line description of the input and the options.

    >>> from pathlib import Path
    >>> Path("submissions").mkdir()
    >>> with open("submissions/ann.py", "w") as file:
    ...     print("def act(state): return 'climb'", file=file)
    >>> gradebook = wm.grade("submissions", games=10)
    >>> [(row["student"], row["mean_score"], row["forfeits"]) for row in gradebook.rows]
    [('ann', -1.0, 0)]
    """

    _title = "Gradebook"

    def __init__(self, directory: str, config: GradingConfig, results: dict[str, list[GameResult]]) -> None:
        self._directory = directory
        self._config = config
        self._results = results
        self.rows = [_summarize_results(student, games, config.tries) for student, games in results.items()]
        self.logs: Mapping[str, Log] = StudentLogs(results, config)

    @property
    def settings(self) -> str:
        return rendering.format_settings(self)

    def table(self) -> Table:
        """Returns a table with one row per student."""
        return rendering.build_student_table(self)

    def games(self) -> Table:
        """Returns a table with one row per student and game: the board's name, score, outcome and error."""
        return rendering.build_game_table(self)

    def to_dict(self) -> dict[str, Any]:
        return {"settings": self.settings, "rows": self.rows}

    def plot(self, *, ax: AxesArgument = None) -> Figure:
        """Plots each student's mean score and its standard error, with the highest at the top.

        ax: the matplotlib axes to draw on. By default, a new figure is created.
        """
        return rendering.plot_mean_scores(self, ax)

    def _build_blocks(self) -> list[Block]:
        return [self.settings, *rendering.build_details(self)]

    def _build_summary(self) -> list[Block]:
        return [rendering.format_summary(self)]

    def _build_tables(self) -> list[Block]:
        return rendering.build_details(self)

    def _get_provenance(self) -> dict[str, str]:
        return rendering.describe_provenance(self)


def grade(
    folder: PathLike,
    *,
    games: int | None = None,
    tries: int = 1,
    boards: BoardSource | None = None,
    rules: str | Rules = "paper",
    world: World | None = None,
    seed: int = 0,
    time_limit: float = 2,
    threads: int | None = None,
) -> Gradebook:
    """Runs each student's agent on the same games, in a separate process. The process is not a sandbox.

    folder: a directory with one .py file or subdirectory per student.
    games, tries, boards, rules, world, seed: the same as for `simulate`.
    time_limit: the timeout of one game, in seconds. An agent that times out, raises, crashes or exits
        forfeits that game.
    threads: the number of agents that run concurrently. By default, one per core.
    """
    simulation = Simulation(tries=tries, boards=boards, rules=rules, world=world, seed=seed)
    time_limit = validate_float("time_limit", time_limit)
    if not 0 < time_limit <= _MAX_TIME_LIMIT_SECONDS:
        raise ArgumentError(
            f"the time limit of {time_limit:g} s is out of range",
            t"set {Option('time_limit')} to more than 0 and at most {_MAX_TIME_LIMIT_SECONDS:,} seconds",
        )
    game_count = validate_int("games", simulation.resolve_game_count(games), 1, bits=_GAME_COUNT_BITS)
    max_workers = resolve_thread_count(threads)
    submissions = find_submissions(to_path(folder), simulation.boards)
    check_course_rules(submissions.values(), simulation.rules)
    config = GradingConfig(
        world=simulation.world,
        boards=simulation.boards,
        rules=simulation.rules,
        seed=simulation.seed,
        game_count=game_count,
        tries=simulation.tries,
        time_limit=time_limit,
    )
    results = run_submissions(list(submissions.values()), config, max_workers)
    return Gradebook(str(folder), config, dict(zip(submissions, results, strict=True)))
