"""File writes that lose no data on a failure, a termination signal or a concurrent writer."""

import errno
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from .errors import ArgumentError

type PathLike = str | os.PathLike[str]

_LOCK_POLL_SECONDS = 0.005


def to_path(path: Any) -> Path:
    """Converts a path argument to a `Path`, with `~` expanded."""
    if not isinstance(path, str | os.PathLike):
        raise ArgumentError(f"the path is of type {type(path).__name__}", "pass a string or a Path")
    return Path(path).expanduser()


def check_writable(path: PathLike) -> Path:
    """Returns `path` as a `Path`, provided that it is not a directory and that its parent exists."""
    target = to_path(path)
    if target.is_dir():
        raise IsADirectoryError(errno.EISDIR, "Is a directory; name a file", str(path))
    if not target.absolute().parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "No such directory; create it first", str(target.parent))
    return target


class _Terminated(BaseException):
    """Unwinds the stack on a signal. `SystemExit` would be caught as an agent's own call to `exit`."""


@contextmanager
def clean_up_on_termination() -> Iterator[None]:
    """Runs the block's cleanup code before SIGTERM or SIGHUP ends the process.

    A signal for which the program has installed a handler is left to that handler.
    """
    import signal

    received_signals: list[int] = []

    def raise_terminated(signal_number: int, _frame: object) -> None:
        received_signals.append(signal_number)
        raise _Terminated

    signal_numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    try:
        with ExitStack() as stack:
            for signal_number in signal_numbers:
                if signal.getsignal(signal_number) != signal.SIG_DFL:
                    continue
                with suppress(ValueError):  # Only the main thread may install signal handlers.
                    previous_handler = signal.signal(signal_number, raise_terminated)
                    stack.callback(signal.signal, signal_number, previous_handler)
            yield
    finally:
        if received_signals:
            signal.raise_signal(received_signals[0])


@contextmanager
def lock_file(path: Path) -> Iterator[None]:
    """Holds an exclusive inter-process lock for `path`, waiting for it if necessary.

    The lock is a hidden file in the same directory, which is removed on release. The operating system
    releases the lock if its holder dies.
    """
    from filelock import FileLock

    target = path.resolve()
    lock_path = target.with_name(f".{target.name}.lock")
    # The mode lets other users of a shared directory open the lock file.
    lock = FileLock(lock_path, mode=0o666, poll_interval=_LOCK_POLL_SECONDS)
    with clean_up_on_termination(), lock:
        try:
            yield
        finally:
            # On Unix, filelock keeps the file, and a waiter retries if the file that it locked was unlinked.
            # On Windows this call fails, and filelock removes the file itself.
            with suppress(OSError):
                lock_path.unlink()


@contextmanager
def atomic_write(path: PathLike) -> Iterator[Path]:
    """Yields a temporary path to write, which atomically replaces `path` if the block succeeds."""
    target = check_writable(path)
    if target.exists() and not target.is_file():
        yield target  # A device or a pipe must be written to, not replaced.
        return
    target = target.resolve()
    temporary_path = target.with_name(f".{os.urandom(6).hex()}{target.suffix}")
    with clean_up_on_termination():
        try:
            # An existing target may be private, so its replacement is private until the mode is copied.
            temporary_path.touch(0o600 if target.exists() else 0o666, exist_ok=False)
            yield temporary_path
            with temporary_path.open("rb+") as file:
                os.fsync(file.fileno())
            if target.exists():
                temporary_path.chmod(target.stat().st_mode)
            temporary_path.replace(target)
        finally:
            temporary_path.unlink(missing_ok=True)


def atomic_write_bytes(path: PathLike, content: bytes) -> None:
    with atomic_write(path) as temporary_path:
        temporary_path.write_bytes(content)
