"""An agent that exits in its first step."""

import sys


def act(state):
    sys.exit(0)
