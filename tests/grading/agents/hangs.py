"""An agent that never returns an action."""


def act(state):
    while True:
        pass
