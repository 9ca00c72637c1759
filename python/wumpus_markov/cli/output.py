"""Printing of results and status messages, and saving of plots."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from .._files import atomic_write_bytes
from ..errors import ArgumentError
from ..reporting.result import Printable
from ..reporting.text import escape_control_characters

if TYPE_CHECKING:
    from matplotlib.figure import Figure

IMAGE_SUFFIXES = (".png", ".svg", ".pdf")
_STDOUT_DESCRIPTOR = 1
_STDERR_DESCRIPTOR = 2

# The destination of `print_json` while `reserve_stdout_for_json` is active.
_json_buffer: ContextVar[TextIO | None] = ContextVar("json_buffer", default=None)


@contextmanager
def reserve_stdout_for_json() -> Iterator[None]:
    """Redirects stdout to stderr, even for child processes. On exit, prints the output of `print_json`."""
    saved_descriptor = os.dup(_STDOUT_DESCRIPTOR)
    buffer = StringIO()
    os.dup2(_STDERR_DESCRIPTOR, _STDOUT_DESCRIPTOR)
    try:
        with _json_buffer.set(buffer), redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved_descriptor, _STDOUT_DESCRIPTOR)
        os.close(saved_descriptor)
        sys.stdout.write(buffer.getvalue())


def print_json(fields: dict[str, Any]) -> None:
    print(json.dumps(fields, default=vars, allow_nan=False), file=_json_buffer.get())


def print_text(*sections: object) -> None:
    """Prints each section, separated by blank lines. Control characters and unencodable ones are escaped."""
    text = "\n\n".join(
        section._format_text("command_line") if isinstance(section, Printable) else str(section)
        for section in sections
    )
    text = "\n".join(map(escape_control_characters, text.split("\n")))
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def print_status(message: str) -> None:
    """Prints one line to stderr, with its control characters escaped."""
    print(escape_control_characters(message), file=sys.stderr)


def save_plot(figure: Figure, path: Path) -> None:
    """Writes `figure` in the image format that the suffix of `path` names."""
    from ..reporting.plots import render_figure

    suffix = path.suffix.lower()
    if suffix not in IMAGE_SUFFIXES:
        raise ArgumentError(
            f"a plot cannot be saved as {path.name}", f"end the name in {', '.join(IMAGE_SUFFIXES)}"
        )
    atomic_write_bytes(path, render_figure(figure, suffix.removeprefix(".")))
