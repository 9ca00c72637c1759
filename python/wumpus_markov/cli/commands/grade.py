"""The command `grade`."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import wumpus_markov as wm

from ...errors import ArgumentError
from ...grading.submissions import list_submissions
from ...wumpus.agent_discovery import list_python_files
from ..boards import expand_board_paths, read_boards
from ..options.group import HelpSection, InputsByOption, OptionGroup, Output
from ..options.output import OutputFormat, ResultDestination
from ..options.types import BoardPaths, GameCount, Seed, TryCount
from ..options.world import WorldOptions
from ..output import print_status


def _list_submitted_files(directory: Path) -> Iterator[Path]:
    """Yields `directory`, and each submission with all its files, any of which an agent may read."""
    yield directory
    for submission in list_submissions(directory, []).values():
        # A directory without Python files may be the output of an earlier run.
        if list_python_files(submission):
            yield submission
            yield from submission.rglob("*")


def _get_log_path(log_directory: Path, student: str) -> Path:
    return log_directory.expanduser() / f"{student}.csv"


@dataclass(frozen=True, kw_only=True)
class GradeOptions(OptionGroup):
    directory: Annotated[
        Path, Argument(help="A directory with a .py file or a subdirectory for each student.")
    ]
    games: GameCount = None
    tries: TryCount = 1
    boards: BoardPaths = None
    seed: Seed = 0
    time_limit: Annotated[float, Option(help="Seconds for each game, after which it is forfeited.")] = 2
    by_game: Annotated[
        bool,
        Option(
            "--by-game",
            help="Give a row for each game, instead of means.",
            rich_help_panel=HelpSection.OUTPUT,
        ),
    ] = False
    logs: Annotated[
        Path | None,
        Option(
            help="Save each student's games in this directory, as STUDENT.csv.",
            rich_help_panel=HelpSection.OUTPUT,
        ),
    ] = None
    threads: Annotated[
        int | None,
        Option(
            help="Students who play at once; by default one for each core.", rich_help_panel=HelpSection.OTHER
        ),
    ] = None

    def list_inputs(self) -> InputsByOption:
        return {
            "directory": _list_submitted_files(self.directory.expanduser()),
            "boards": expand_board_paths(self.boards),
        }

    def list_outputs(self) -> list[Output]:
        if self.logs is None:
            return []
        students = list_submissions(self.directory.expanduser(), [])
        log_paths = [_get_log_path(self.logs, student) for student in students]
        return [Output("logs", [self.logs.expanduser(), *log_paths])]


def _check_log_directory(log_directory: Path, class_directory: Path) -> None:
    resolved_directory = log_directory.expanduser().resolve()
    if any(path.is_file() for path in (resolved_directory, *resolved_directory.parents)):
        raise ArgumentError(
            f"--logs is {log_directory}, which is a file or is inside one", "name a directory"
        )
    if class_directory.expanduser().resolve() in resolved_directory.parents:
        raise ArgumentError(
            f"--logs is inside {class_directory}, where each directory is a student",
            "name a directory outside it",
        )


def run_grade(
    options: GradeOptions, world: WorldOptions, destination: ResultDestination, output_format: OutputFormat
) -> None:
    """Have every student's agent play the same boards, each in a process of its own."""
    if options.logs:
        _check_log_directory(options.logs, options.directory)
    gradebook = wm.grade(
        options.directory,
        games=options.games,
        tries=options.tries,
        boards=read_boards(options.boards),
        seed=options.seed,
        time_limit=options.time_limit,
        threads=options.threads,
        **world.to_arguments(),
    )
    if options.by_game:
        game_table = gradebook.games()
        output_format.print_result(lambda: gradebook.to_dict() | {"by_game": game_table.rows()}, game_table)
        destination.save_result(gradebook, game_table)
    else:
        output_format.print_result(gradebook.to_dict, gradebook)
        destination.save_result(gradebook)
    if options.logs:
        options.logs.expanduser().mkdir(parents=True, exist_ok=True)
        for student, log in gradebook.logs.items():
            log.write(_get_log_path(options.logs, student))
        print_status(f"wrote {len(gradebook.logs):,} logs to {options.logs}")
