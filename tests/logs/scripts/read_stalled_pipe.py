"""Prints an empty line, and then reads standard input through the entry point that the argument names."""

import signal
import sys

from wumpus_markov import read_batches, read_log
from wumpus_markov.cli import main

ENTRY_POINTS = {
    "read_log": lambda: read_log("-"),
    "read_batches": lambda: list(read_batches("/dev/stdin")),
    "command": lambda: main(["learn", "-"]),
}

# The parent process may have started this one with SIGINT ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
print(flush=True)
ENTRY_POINTS[sys.argv[1]]()
