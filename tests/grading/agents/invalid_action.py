"""An agent that returns an action which the rules do not have."""


def act(state):
    return "dance"
