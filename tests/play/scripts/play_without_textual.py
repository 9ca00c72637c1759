"""Calls `play` in a process in which importing textual fails."""

import sys
from pathlib import Path

import wumpus_markov as wm

sys.modules["textual"] = None

from wumpus_markov.play import play  # noqa: E402

play(Path("games.csv"), model=wm.MarkovModel())
