"""Creates the environment by its id without importing the package first, and prints its action space."""

import gymnasium

print(gymnasium.make("wumpus_markov.gym:WumpusWorld-v0").action_space)
