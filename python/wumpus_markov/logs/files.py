"""Expansion of paths, directories and glob patterns to the list of files that form one table."""

import errno
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from .._core import PIPE_NAME_PREFIX
from .._files import to_path
from ..errors import ArgumentError, LogError, WumpusWarning, issue_warning
from .formats import FORMATS_BY_SUFFIX, get_suffix

STANDARD_INPUT = Path("-")
SPOOL_DIRECTORY_PREFIX = "wumpus-markov-pipe-"
"""The start of the name of a temporary directory that holds a copy of a pipe's content."""

# Files with these suffixes are never logs, so skipping them in a directory needs no warning.
_NON_LOG_SUFFIXES = ("wm", "md", "html", "png", "py", "ipynb")
# Hidden files, metadata such as Spark's `_SUCCESS`, and Microsoft Office's lock files.
_IGNORED_PREFIXES = (".", "_", "~$")
_SORT_KEY_DIGITS = 30
_PARTITION_NAME = re.compile(r"([^=]+)=(.*)")
_NULL_PARTITION_VALUE = "__HIVE_DEFAULT_PARTITION__"


class LabeledPath(NamedTuple):
    label: str
    """The file's unique name in episode ids and error messages, or "" for a single file given by name."""
    path: Path


def _escape_surrogates(file_name: str) -> str:
    """A file name may contain surrogates, which the core cannot receive."""
    return file_name.encode(errors="backslashreplace").decode()


def format_manifest_name(file: LabeledPath) -> str:
    """Returns the name by which a model records the rows that it learned from `file`.

    Under the working directory the path is relative, so that a project can be moved.
    """
    path = file.path
    if path == STANDARD_INPUT or not path.is_file() or path.parent.name.startswith(SPOOL_DIRECTORY_PREFIX):
        return PIPE_NAME_PREFIX + file.label
    path = path.resolve()
    with suppress(ValueError, OSError):
        path = path.relative_to(Path.cwd())
    return _escape_surrogates(path.as_posix())


def _sort_naturally(paths: Iterable[Path]) -> list[Path]:
    """Sorts `paths` by name, comparing runs of digits as numbers: match9 precedes match10."""

    def compute_sort_key(path: Path) -> tuple[str, Path]:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(_SORT_KEY_DIGITS), str(path)), path

    return sorted(paths, key=compute_sort_key)


def parse_partitions(path: Path) -> dict[str, str]:
    """Returns the columns that Hive-style directories, as in `player=ann/0.parquet`, give the file `path`."""
    partitions: dict[str, str] = {}
    for directory in path.parents:
        if not (match := _PARTITION_NAME.fullmatch(directory.name)):
            break
        value = "" if match[2] == _NULL_PARTITION_VALUE else unquote(match[2])
        partitions = {unquote(match[1]): value} | partitions
    return partitions


def _list_entries(directory: Path) -> Iterator[Path]:
    """Yields the entries of `directory`, with each Parquet partition replaced by its entries."""
    for path in directory.iterdir():
        if path.name.startswith(_IGNORED_PREFIXES):
            continue
        if _PARTITION_NAME.fullmatch(path.name) and path.is_dir() and any(path.rglob("*.parquet")):
            yield from _list_entries(path)
        else:
            yield path


def _list_log_files(directory: Path, is_quiet: bool) -> list[Path]:
    entries = list(_list_entries(directory))
    log_files = {path for path in entries if get_suffix(path.name) in FORMATS_BY_SUFFIX and not path.is_dir()}
    skipped_names = sorted(
        path.name
        for path in entries
        if path not in log_files and get_suffix(path.name) not in _NON_LOG_SUFFIXES
    )
    hint = f"pass a pattern, such as {str(directory / '**' / '*.txt')!r}"
    if not log_files and not is_quiet:
        message = f"the directory {str(directory)!r} has no .csv, .tsv, .jsonl, .parquet or .xlsx files"
        raise LogError(message, hint)
    if skipped_names and not is_quiet:
        message = f"skipped {len(skipped_names):,} of the directory's entries, such as {skipped_names[0]!r}"
        issue_warning(WumpusWarning(message, f"to read them, {hint}"))
    return _sort_naturally(log_files)


def expand_path(path: Path, is_quiet: bool = False) -> list[Path]:
    """Returns the files that a file name, a directory or a glob pattern denotes.

    If `is_quiet`, finding no files is not an error, and skipped directory entries cause no warning.
    """
    if path == STANDARD_INPUT:
        return [path]
    if path.is_dir():
        return _list_log_files(path, is_quiet)
    if path.exists() or not re.search(r"[*?[]", str(path)):
        return [path]
    from glob import iglob

    matches = [match for match in map(Path, iglob(str(path), recursive=True)) if not match.is_dir()]
    if not matches and not is_quiet:
        raise FileNotFoundError(errno.ENOENT, "No file matches this pattern", str(path))
    return _sort_naturally(matches)


def list_input_files(source: Any) -> list[LabeledPath]:
    """Returns the files of `source`, which is the `path` argument of `read_log`."""
    if hasattr(source, "columns") or isinstance(source, dict):
        raise ArgumentError("read_log reads only files", "pass a data frame to Log.from_frame")
    is_single_path = isinstance(source, str | bytes | os.PathLike) or not isinstance(source, Iterable)
    paths = [to_path(path) for path in ([source] if is_single_path else source)]
    files = [file for path in paths for file in expand_path(path)]
    if is_single_path and files == paths:
        return [LabeledPath("", files[0])]
    if not files:
        raise ArgumentError("the list of files is empty", "pass at least one file")
    if duplicates := [file for file, count in Counter(files).items() if count > 1]:
        message = f"{str(duplicates[0])!r} is named twice, so its steps would count twice"
        raise ArgumentError(message, "name each file once")
    has_unique_names = len({file.name for file in files}) == len(files)
    labeled_paths = []
    for file in files:
        label = file.name if has_unique_names else file.as_posix()
        labeled_paths.append(LabeledPath(_escape_surrogates(label), file))
    return labeled_paths
