"""An agent that needs its own `colorsys`, which shadows the standard library's, and a data file."""

import colorsys
from pathlib import Path


def act(state):
    return colorsys.ACTION_PREFIX + Path("action_suffix.txt").read_text()
