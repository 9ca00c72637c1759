"""Simulates for long enough that a progress bar appears."""

import wumpus_markov as wm

wm.simulate(10**8, agent="cautious", threads=1)
