"""The strategy of native.py, in the class interface of Holder's course. It prints each game's score."""

# The star import, which students use, checks that the supplied module exports its constants.
# ruff: noqa: F403, F405
from Action import *

PLAN = [GOFORWARD, GRAB, TURNLEFT, TURNRIGHT, TURNLEFT, TURNLEFT, GOFORWARD]


class Agent:
    def Initialize(self):
        self.plan = None

    def Process(self, percept):
        if self.plan is None:
            self.plan = [] if percept.stench or percept.breeze else list(PLAN)
        return self.plan.pop(0) if self.plan else CLIMB

    def GameOver(self, score):
        print("score", score)
