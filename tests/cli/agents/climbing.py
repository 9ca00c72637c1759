"""An agent that leaves the cave on its first step."""


def act(state):
    return "climb"
