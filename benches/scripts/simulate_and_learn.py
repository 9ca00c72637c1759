"""The smallest useful program, whose duration includes the imports that the package defers."""

import wumpus_markov as wm

wm.MarkovModel().learn(wm.simulate())
