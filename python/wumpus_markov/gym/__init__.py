"""Gymnasium: Wumpus World as an environment, any environment as a log, and a model as a policy."""

from .._validation import import_extra

import_extra("gymnasium", "gym").register("WumpusWorld-v0", entry_point=f"{__name__}:WumpusEnv")

from .environment import WumpusEnv  # noqa: E402
from .policy import Policy, rollout  # noqa: E402
from .recorder import Recorder  # noqa: E402

__all__ = ["Policy", "Recorder", "WumpusEnv", "rollout"]
