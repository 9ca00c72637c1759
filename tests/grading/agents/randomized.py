"""An agent that draws its actions from the global generator of `random`."""

import random


def act(state):
    return random.choice(["sit", "sit", "climb"])
