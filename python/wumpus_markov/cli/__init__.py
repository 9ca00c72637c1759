"""The `wumpus-markov` command. Results go to standard output, and all other messages to standard error.

A command is a function in `commands/`, and each of its parameters is an option group: a dataclass that
declares options, and the files that those options read and write. `options/` has the shared groups.
"""

from .app import main

__all__ = ["main"]
