"""An agent that writes to standard output, and climbs out immediately."""


def act(state):
    print("hello")
    return "climb"
