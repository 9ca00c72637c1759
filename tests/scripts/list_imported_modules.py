"""Prints the modules that a simulation and a sweep import."""

import sys

import wumpus_markov as wm

wm.sweep(wm.simulate())
print(*sys.modules)
