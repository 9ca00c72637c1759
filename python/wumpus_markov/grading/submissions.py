"""Discovery of the students' submissions in a directory."""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from ..errors import ArgumentError, Option
from ..wumpus.agent_discovery import detect_course_rules, find_agent_file, list_python_files
from ..wumpus.courses import COURSE_MODULES
from ..wumpus.world import Board, Rules


def _is_board_directory(path: Path, boards: list[Board]) -> bool:
    """Returns whether `path` contains the file of the first of `boards`, and no Python files."""
    return bool(boards) and (path / boards[0].name).is_file() and not list_python_files(path)


def _is_submission(path: Path, boards: list[Board]) -> bool:
    if path.name.startswith((".", "__")):
        return False
    if path.is_dir():
        return not _is_board_directory(path, boards)
    return path.suffix == ".py" and path.stem not in COURSE_MODULES


def list_submissions(directory: Path, boards: list[Board]) -> dict[str, Path]:
    """Returns the absolute path of each submission by student name, in sorted order.

    The name omits the suffix .py, unless a directory has the same name.
    """
    entries = sorted(directory.iterdir()) if directory.is_dir() else []
    paths = [path for path in entries if _is_submission(path, boards)]
    names = {path: path.name if path.is_dir() else path.stem for path in paths}
    name_counts = Counter(names.values())
    return {name if name_counts[name] == 1 else path.name: path.resolve() for path, name in names.items()}


def find_submissions(directory: Path, boards: list[Board]) -> dict[str, Path]:
    """Returns the result of `list_submissions`, and raises if it is empty."""
    if not directory.is_dir():
        raise ArgumentError(
            f"{directory} is not a directory",
            "pass a directory with one .py file or subdirectory per student",
        )
    submissions = list_submissions(directory, boards)
    if not submissions:
        raise ArgumentError(f"{directory} has no students", "add one .py file or subdirectory per student")
    return submissions


def check_course_rules(submissions: Collection[Path], rules: Rules) -> None:
    """Raises if most agents were written for a course and cannot play `rules`.

    A minority of such agents forfeit their games instead, so that they cannot prevent the others' grading.
    """
    if "forward" in rules.actions:
        return
    detected_rules: list[str | None] = []
    for submission in submissions:
        # The worker reports a submission that has no readable agent.
        with suppress(OSError, ArgumentError):
            detected_rules.append(detect_course_rules(find_agent_file(submission)))
    course_counts = Counter(filter(None, detected_rules))
    if 2 * course_counts.total() > len(detected_rules):
        [(course_rules, _)] = course_counts.most_common(1)
        raise ArgumentError(
            f"the agents in {course_counts.total():,} of {len(submissions):,} submissions were written for a "
            f"course, and cannot play the {rules.name} rules",
            t"pass {Option('rules', course_rules)}",
        )
