"""The entry point of the `wumpus-markov` command, which configures the process before importing the CLI."""

import gc
import os
import sys

_STDOUT_DESCRIPTOR = 1
_STDERR_DESCRIPTOR = 2


def _open_closed_streams() -> None:
    """Connects stdout and stderr to the null device if they are closed, as after `>&-` in a shell.

    Otherwise the next file to be opened would receive their descriptor, and so the output of an agent.
    """
    for name, descriptor in (("stdout", _STDOUT_DESCRIPTOR), ("stderr", _STDERR_DESCRIPTOR)):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
            stream = os.fdopen(descriptor, "w", encoding="utf-8", errors="replace")
            setattr(sys, name, stream)
            setattr(sys, f"__{name}__", stream)


def run_cli() -> int:
    """Runs the command in `sys.argv`, and returns its exit status."""
    _open_closed_streams()
    # No command uses BLAS, whose idle threads busy-wait.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports allocate many objects but little garbage, so frequent collections only slow start-up.
    gc.set_threshold(200_000)
    from .cli import main

    exit_status = main()
    if "--json" in sys.argv:
        # An agent's threads and exit handlers may still print, which would corrupt the JSON on stdout.
        os.dup2(_STDERR_DESCRIPTOR, _STDOUT_DESCRIPTOR)
    # Exclude all live objects from the collection that runs at interpreter shutdown.
    gc.freeze()
    return exit_status


if __name__ == "__main__":
    raise SystemExit(run_cli())
