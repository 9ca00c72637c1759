"""An agent that raises `MemoryError`."""


def act(state):
    return bytes(2**60)
