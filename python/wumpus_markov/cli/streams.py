"""Handling of a standard stream that fails, such as a pipe whose reader has exited."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO


def discard_output(stream: TextIO) -> None:
    """Redirects the descriptor of `stream` to the null device, so that later writes and flushes succeed."""
    null_descriptor = os.open(os.devnull, os.O_WRONLY)
    os.dup2(null_descriptor, stream.fileno())
    os.close(null_descriptor)


class _DeferringStream:
    """A proxy for `stream` that stores a failed write's exception in `error`, and discards later output."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.error: OSError | None = None

    def _call_stream(self, method: Callable[..., object], *arguments: object) -> None:
        try:
            method(*arguments)
        except OSError as error:
            self.error = error
            discard_output(self._stream)

    def write(self, text: str) -> int:
        self._call_stream(self._stream.write, text)
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self._call_stream(self._stream.writelines, lines)

    def flush(self) -> None:
        self._call_stream(self._stream.flush)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def defer_stream_errors() -> Iterator[None]:
    """Lets the block run to its end, and so write its files, although stdout or stderr fails.

    That includes the `print` calls of an agent. A failure of stdout is raised after the block, unless it is
    a closed pipe, whose reader needs no further output.
    """
    stdout = _DeferringStream(sys.stdout)
    with redirect_stdout(stdout), redirect_stderr(_DeferringStream(sys.stderr)):
        try:
            yield
        finally:
            stdout.flush()
    if stdout.error and not isinstance(stdout.error, BrokenPipeError):
        raise stdout.error
