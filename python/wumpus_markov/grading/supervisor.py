"""Runs each submission in a worker process, and restarts a worker that times out or crashes."""

import os
import pickle
import re
import signal
import subprocess
import sys
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from .._files import clean_up_on_termination
from .._progress import ProgressBar
from ..errors import Diagnostic
from . import worker
from .protocol import (
    LOAD_TIMEOUT_SECONDS,
    REPORTS_FILE,
    TASK_FILE,
    TRACEBACK_FILE,
    GameResult,
    GradingConfig,
    Report,
    WorkerTask,
    decode_reports,
)
from .source_locations import StackFrame, describe_location

MAX_RESTARTS = 10
"""An agent forfeits all remaining games if it has this many timeouts or crashes before it finishes a game."""

# A worker enforces `time_limit` itself. The supervisor waits this much longer, and then kills a worker
# that is slow to start or was stopped by a signal.
_GRACE_SECONDS = 20
_POLL_SECONDS = 0.004
_ESCAPE_SEQUENCE = re.compile(r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8})")
_TRACEBACK_FRAME = re.compile(r'File "(.*)", line (\d+)')


def _parse_frames(traceback_text: str) -> list[StackFrame]:
    """Returns the frames in `faulthandler`'s output, starting with the oldest thread's innermost frame."""
    frames = []
    # `faulthandler` lists the newest thread first, and escapes the non-ASCII characters of file names.
    for thread_text in reversed(traceback_text.split("\n\n")):
        for escaped_name, line_number in _TRACEBACK_FRAME.findall(thread_text):
            file_name = _ESCAPE_SEQUENCE.sub(lambda escape: chr(int(escape[0][2:], 16)), escaped_name)
            frames.append(StackFrame(file_name, int(line_number)))
    return frames


class _WorkerProcess:
    """One worker process, and the temporary directory of its files."""

    def __init__(self, task: WorkerTask) -> None:
        self._temporary_directory = TemporaryDirectory(ignore_cleanup_errors=True)
        self._directory = Path(self._temporary_directory.name)
        (self._directory / TASK_FILE).write_bytes(pickle.dumps(task))
        (self._directory / REPORTS_FILE).touch()
        (self._directory / TRACEBACK_FILE).touch()
        empty_directory = self._directory / "home"
        empty_directory.mkdir()
        self._reports_offset = 0
        self.last_report_time = time.monotonic()
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
            "PYTHONHASHSEED": "0",
            "PYTHONIOENCODING": "utf-8",
            "OPENBLAS_NUM_THREADS": "1",
        }
        # -B writes no bytecode into the submission, and -P keeps the working directory off `sys.path`.
        self.process = subprocess.Popen(
            [sys.executable, "-B", "-P", "-m", worker.__name__, self._directory],
            cwd=task.submission if task.submission.is_dir() else empty_directory,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    @property
    def has_reported(self) -> bool:
        """Whether a report has been read, which shows that the worker has finished loading the agent."""
        return self._reports_offset > 0

    def read_new_reports(self) -> list[Report]:
        with (self._directory / REPORTS_FILE).open("rb") as file:
            file.seek(self._reports_offset)
            complete_lines = [line for line in file if line.endswith(b"\n")]
        if complete_lines:
            self._reports_offset += sum(map(len, complete_lines))
            self.last_report_time = time.monotonic()
        return decode_reports(complete_lines)

    def read_traceback(self) -> str:
        return (self._directory / TRACEBACK_FILE).read_text(errors="replace")

    def kill(self) -> None:
        """Kills the worker (on POSIX, its entire process group), and deletes the temporary directory."""
        with suppress(ProcessLookupError, PermissionError):
            if os.name == "posix":
                os.killpg(self.process.pid, signal.SIGKILL)
            else:
                self.process.kill()
        self.process.wait()
        self._temporary_directory.cleanup()


class WorkerSupervisor:
    """Collects the results of one submission's games, from as many successive workers as that takes."""

    def __init__(self, submission: Path, config: GradingConfig) -> None:
        self.results: list[GameResult] = []
        self._submission = submission
        self._config = config
        self._restart_count = 0
        self._worker: _WorkerProcess | None = None

    @property
    def is_finished(self) -> bool:
        return len(self.results) >= self._config.game_count

    def poll_worker(self) -> None:
        """Starts a worker, or reads the current worker's reports and stops it if it is done or has failed."""
        if self._worker is None:
            self._worker = _WorkerProcess(WorkerTask(self._submission, self._config, len(self.results)))
            return
        # The status is read first, so that the reports of a worker that has exited are complete.
        exit_status = self._worker.process.poll()
        for report in self._worker.read_new_reports():
            if isinstance(report, GameResult):
                self.results.append(report)
            elif report is not None:
                self._forfeit_remaining_games(report)
        if not self.is_finished:
            idle_seconds = time.monotonic() - self._worker.last_report_time
            if exit_status is None and idle_seconds <= self._config.time_limit + _GRACE_SECONDS:
                return
            self._record_failure(self._describe_failure(self._worker, exit_status), self._worker.has_reported)
        self.stop_worker()

    def stop_worker(self) -> None:
        if self._worker is not None:
            self._worker.kill()
            self._worker = None

    def _create_forfeit(self, error: Diagnostic) -> GameResult:
        return GameResult(-self._config.rules.death_cost, "forfeit", error)

    def _forfeit_remaining_games(self, error: Diagnostic) -> None:
        self.results += [self._create_forfeit(error)] * (self._config.game_count - len(self.results))

    def _record_failure(self, description: str, was_loaded: bool) -> None:
        """Forfeits the game in which the worker failed, or all remaining games if a restart is pointless."""
        if not was_loaded:
            self._forfeit_remaining_games(Diagnostic(description))
            return
        self.results.append(self._create_forfeit(Diagnostic(description)))
        self._restart_count += 1
        if self._restart_count == MAX_RESTARTS and all(
            result.outcome == "forfeit" for result in self.results
        ):
            self._forfeit_remaining_games(
                Diagnostic(f"{description} in earlier games, so this one was not played")
            )

    def _describe_failure(self, failed_worker: _WorkerProcess, exit_status: int | None) -> str:
        """Returns where and why the worker failed. `exit_status` is None if it is still running."""
        traceback_text = failed_worker.read_traceback()
        time_limit = self._config.time_limit
        if exit_status is None or traceback_text.startswith("Timeout"):
            if failed_worker.has_reported:
                cause = f"still playing at the time limit of {time_limit:g} s"
            else:
                cause = f"still loading at the time limit of {time_limit + LOAD_TIMEOUT_SECONDS:g} s"
        elif exit_status < 0:
            cause = f"crashed ({signal.strsignal(-exit_status)})"
        else:
            cause = f"ended its process with status {exit_status}"
        return f"{describe_location(self._submission, _parse_frames(traceback_text))}: {cause}"


def run_submissions(
    submissions: list[Path], config: GradingConfig, max_workers: int
) -> list[list[GameResult]]:
    """Returns the game results of each submission. At most `max_workers` processes run at a time."""
    supervisors = [WorkerSupervisor(submission, config) for submission in submissions]
    pending = deque(supervisors)
    running: list[WorkerSupervisor] = []
    with (
        clean_up_on_termination(),
        ProgressBar("grading", len(submissions) * config.game_count) as progress_bar,
    ):
        try:
            while pending or running:
                while pending and len(running) < max_workers:
                    running.append(pending.popleft())
                for supervisor in running:
                    supervisor.poll_worker()
                running = [supervisor for supervisor in running if not supervisor.is_finished]
                progress_bar.update(sum(len(supervisor.results) for supervisor in supervisors))
                time.sleep(_POLL_SECONDS)
        finally:
            for supervisor in running:
                supervisor.stop_worker()
    return [supervisor.results for supervisor in supervisors]
