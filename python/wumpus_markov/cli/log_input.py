"""Reading of a command's log files: in batches if they can be streamed, and otherwise in full."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import wumpus_markov as wm

from .._files import clean_up_on_termination
from ..errors import NotStreamableError
from ..logs.files import SPOOL_DIRECTORY_PREFIX, STANDARD_INPUT, expand_path
from .options.group import InputFile

_STDIN_DESCRIPTOR = 0

type LogSource = Path | list[Path]


def to_log_source(paths: list[Path]) -> LogSource:
    """Returns the argument for `read_log`: a single path by itself, or several as a list."""
    return paths[0] if len(paths) == 1 else paths


def list_log_files(paths: list[Path] | None) -> Iterator[InputFile]:
    """Yields the files that are read for `paths`, with directories and patterns expanded."""
    for path in paths or ():
        if path == STANDARD_INPUT:
            yield _STDIN_DESCRIPTOR
        else:
            yield from expand_path(path.expanduser(), is_quiet=True)


@contextmanager
def _spool_pipe(path: Path) -> Iterator[Path]:
    """Copies standard input or a named pipe to a temporary file, and yields that file's path."""
    from shutil import copyfileobj
    from tempfile import TemporaryDirectory

    is_standard_input = path == STANDARD_INPUT
    with clean_up_on_termination(), TemporaryDirectory(prefix=SPOOL_DIRECTORY_PREFIX) as directory:
        # Error messages show this file name.
        spooled_path = Path(directory) / ("standard input" if is_standard_input else path.name)
        with ExitStack() as stack:
            pipe = sys.stdin.buffer if is_standard_input else stack.enter_context(path.open("rb"))
            copyfileobj(pipe, stack.enter_context(spooled_path.open("wb")))
        yield spooled_path


@contextmanager
def open_rereadable_source(paths: list[Path]) -> Iterator[LogSource]:
    """Yields `paths` as a source that can be read twice, with each pipe replaced by a temporary copy."""
    with ExitStack() as stack:
        regular_paths = [
            stack.enter_context(_spool_pipe(path)) if path == STANDARD_INPUT or path.is_fifo() else path
            for path in paths
        ]
        yield to_log_source(regular_paths)


def process_log[Result](
    source: LogSource, read_options: dict[str, Any], process: Callable[[wm.Log | Iterable[wm.Log]], Result]
) -> Result:
    """Calls `process` with the log's batches. If streaming fails, calls it again with the full log."""
    with suppress(NotStreamableError):
        return process(wm.read_batches(source, **read_options))
    return process(wm.read_log(source, **read_options))
