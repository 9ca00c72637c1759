"""An agent whose exception message contains a terminal escape sequence."""


def act(state):
    raise ValueError("\x1b[2J")
