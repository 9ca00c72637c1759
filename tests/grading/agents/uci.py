"""The strategy of native.py, in the interface of UCI's course."""

from Agent import Agent

PLAN = ["FORWARD", "GRAB", "TURN_LEFT", "TURN_RIGHT", "TURN_LEFT", "TURN_LEFT", "FORWARD"]


class MyAI(Agent):
    plan = None

    def getAction(self, stench, breeze, glitter, bump, scream):
        if self.plan is None:
            self.plan = [] if stench or breeze else list(PLAN)
        return Agent.Action[self.plan.pop(0)] if self.plan else Agent.Action.CLIMB
