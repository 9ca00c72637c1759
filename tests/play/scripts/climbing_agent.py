"""An agent that climbs out of the board at its first step."""


def act(state):
    return "climb"
