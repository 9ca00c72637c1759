"""The strategy of native.py, in the module interface of Holder's course. It prints each game's score."""

import Action
import Orientation  # noqa: F401 - The import checks that the package supplies this course module.


def PyAgent_Constructor():
    global plan
    plan = "constructed"


def PyAgent_Initialize():
    global plan
    assert plan == "constructed"
    plan = None


def PyAgent_Process(stench, breeze, glitter, bump, scream):
    global plan
    if plan is None:
        plan = [Action.GOFORWARD, 3, 1, 2, 1, 1, 0] if stench == breeze == 0 else []
    return plan.pop(0) if plan else Action.CLIMB


def PyAgent_GameOver(score):
    print("score", score)
