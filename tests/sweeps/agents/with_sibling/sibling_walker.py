"""The class that agent.py imports."""


class Walker:
    def __init__(self, turn="turn_left"):
        self.turn = turn

    def act(self, state):
        return self.turn if state["bump"] else "forward"
