"""The main module of the process in which one student's agent plays.

Its argument is the directory of the files that `protocol` describes. It has few imports, so that it starts
quickly.
"""

import faulthandler
import math
import os
import pickle
import sys
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import NoReturn, TextIO

from .._abbreviation import shorten_text
from ..errors import Call, Diagnostic, WumpusError
from ..wumpus.agent_discovery import find_agent, find_agent_file, list_python_files
from ..wumpus.agent_files import AgentSource, execute_source
from ..wumpus.agents import AgentDriver, adapt_agent
from ..wumpus.courses import SKIP, UCI_ACTION_HINT
from ..wumpus.game import Game
from ..wumpus.python2 import PYTHON2_HINT, is_python2_error
from ..wumpus.states import get_state_cache
from .protocol import (
    LOAD_TIMEOUT_SECONDS,
    REPORTS_FILE,
    TASK_FILE,
    TRACEBACK_FILE,
    GameResult,
    Report,
    WorkerTask,
    encode_report,
    map_turn_codes,
)
from .source_locations import StackFrame, describe_location

# Restarting the watchdog takes longer than a fast game, so games within this interval share one deadline.
_WATCHDOG_INTERVAL_SECONDS = 0.01
_MAX_MEMORY_BYTES = 4 << 30
_MAX_MESSAGE_LENGTH = 300


def _describe_exception(submission: Path, error: BaseException) -> Diagnostic:
    """Returns the text of `error`, prefixed with the innermost location in `submission`."""
    if isinstance(error.__cause__, SystemExit):
        error = error.__cause__
    frames = [
        StackFrame(frame.f_code.co_filename, line_number)
        for frame, line_number in traceback.walk_tb(error.__traceback__)
    ]
    if isinstance(error, SyntaxError):
        frames.append(StackFrame(error.filename or "", error.lineno or 1))
    location = describe_location(submission, reversed(frames))
    if isinstance(error, WumpusError):
        # A call to paste belongs in the student's Python code, whichever front end shows it.
        hint_parts = [
            part.render("python") if isinstance(part, Call) else part for part in error.diagnostic.hint
        ]
        return Diagnostic(f"{location}: {error.diagnostic.message}", hint_parts)
    message = shorten_text(str(error.msg if isinstance(error, SyntaxError) else error), _MAX_MESSAGE_LENGTH)
    hint = PYTHON2_HINT if is_python2_error(error) else ""
    return Diagnostic(f"{location}: {type(error).__name__}: {message}".removesuffix(": "), hint)


def _load_driver(task: WorkerTask) -> AgentDriver:
    config = task.config
    agent_file = find_agent_file(task.submission)
    # NumPy is seeded only if it is imported, and an agent may defer that import until a game has started.
    # Importing it for every agent would triple the start-up time.
    if any(b"numpy" in file.read_bytes() for file in list_python_files(task.submission)):
        import numpy  # noqa: F401
    # The directory of a single-file submission holds other students' files, which must not shadow a library.
    if task.submission.is_dir():
        sys.path.insert(0, str(agent_file.parent))
    module = execute_source(AgentSource.read_file(agent_file))
    return AgentDriver(
        adapt_agent(find_agent(module, agent_file), config.rules),
        actions=config.rules.actions,
        state_cache=get_state_cache(config.rules),
        create_game=config.create_game,
        seed=config.seed,
        tries=config.tries,
    )


def _play_turns(driver: AgentDriver, game: Game, game_index: int, turns: list[str]) -> None:
    """Plays `game` until it ends or the agent raises, and appends each action or `SKIP` to `turns`."""
    observes_actions = driver.start(game_index)
    while not game.outcome:
        turn = driver(game._core.get_feature_codes())
        turns.append(turn)
        if turn == SKIP:
            game._core.skip_turn()
            continue
        game.step(turn)
        if observes_actions:
            driver.took(turn)


def _play_game(driver: AgentDriver, task: WorkerTask, game_index: int) -> GameResult:
    config = task.config
    game = config.create_game(game_index)
    turns: list[str] = []
    description = None
    try:
        _play_turns(driver, game, game_index, turns)
    except BaseException as error:
        description = _describe_exception(task.submission, error)
    # The trial ends before its last report, after which the supervisor may kill this process.
    if (game_index + 1) % config.tries == 0:
        try:
            driver.end_trial()
        except BaseException as error:
            description = description or _describe_exception(task.submission, error)
    if description is None and game.outcome == "timeout" and SKIP in turns:
        location = describe_location(task.submission, [])
        message = f"{location}: the agent returned no action in {turns.count(SKIP):,} turns, and timed out"
        description = Diagnostic(message, UCI_ACTION_HINT)
    turn_codes = "".join(map(map_turn_codes(config.rules).__getitem__, turns))
    # An exception after the last step, as in a course agent's `GameOver`, does not forfeit the game.
    if game.outcome:
        return GameResult(game.score, game.outcome, description, turn_codes)
    return GameResult(game.score - config.rules.death_cost, "forfeit", description, turn_codes)


def _run_task(task: WorkerTask, reports_file: TextIO, traceback_file: TextIO) -> None:
    """Loads the agent and plays its games, and writes a report after each of those steps."""
    worker_pid = os.getpid()
    time_limit = task.config.time_limit
    watchdog_start_time = -math.inf

    def start_watchdog(timeout: float) -> None:
        # The watchdog is a C thread, so it stops even an agent that holds the GIL or catches every error.
        faulthandler.dump_traceback_later(timeout, file=traceback_file, exit=True)

    def write_report(report: Report) -> None:
        nonlocal watchdog_start_time
        # If the agent forked, its child process also returns here.
        if os.getpid() != worker_pid:
            raise SystemExit
        print(encode_report(report), file=reports_file, flush=True)
        if time.monotonic() - watchdog_start_time > _WATCHDOG_INTERVAL_SECONDS:
            watchdog_start_time = time.monotonic()
            start_watchdog(time_limit + _WATCHDOG_INTERVAL_SECONDS)

    start_watchdog(time_limit + LOAD_TIMEOUT_SECONDS)
    try:
        driver = _load_driver(task)
    except BaseException as error:
        write_report(_describe_exception(task.submission, error))
        return
    write_report(None)
    for game_index in range(task.first_game, task.config.game_count):
        write_report(_play_game(driver, task, game_index))


def _limit_resources() -> None:
    """Disables core dumps and limits memory, if the platform allows that."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))


def _run_worker(directory: Path) -> None:
    _limit_resources()
    task = pickle.loads((directory / TASK_FILE).read_bytes())
    with (
        (directory / REPORTS_FILE).open("a") as reports_file,
        (directory / TRACEBACK_FILE).open("w") as traceback_file,
    ):
        faulthandler.enable(traceback_file)
        exit_process = os._exit

        def exit_with_traceback(status: int) -> NoReturn:
            faulthandler.dump_traceback(traceback_file)
            exit_process(status)

        # If the agent calls `os._exit`, the supervisor can then report the location of the call.
        os._exit = exit_with_traceback
        try:
            _run_task(task, reports_file, traceback_file)
        finally:
            # A normal exit would wait for threads that the agent started.
            exit_process(0)


if __name__ == "__main__":
    # The argument is removed from `sys.argv`, which the agent may parse.
    _run_worker(Path(sys.argv.pop()))
