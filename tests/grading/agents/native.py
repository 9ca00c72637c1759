"""The reference strategy, in this package's interface. The course agents in this directory play the same.

If the first cell has no stench or breeze, the agent steps forward, grabs and returns. Then it climbs out.
"""

PLAN = ["forward", "grab", "turn_left", "turn_right", "turn_left", "turn_left", "forward"]


class Bot:
    plan = None

    def act(self, state):
        if self.plan is None:
            self.plan = [] if state["stench"] or state["breeze"] else list(PLAN)
        return self.plan.pop(0) if self.plan else "climb"
