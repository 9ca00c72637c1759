"""The belief features of recorded games."""

from .. import _core
from .._validation import validate_optional_int
from ..logs.log import Log, require_log
from .world import Rules, resolve_rules

BELIEF = "belief"
"""The name in `extra_features` that selects all the belief features."""


def add_belief_features(log: Log, rules: str | Rules = "paper", *, threads: int | None = None) -> Log:
    """Returns `log` with the values that `simulate(extra_features=["belief"])` records for the same games.

    log: whole games of Wumpus World, with the features stench, breeze, glitter, bump and scream. A feature
        that `log` already has is kept, and not added again.
    rules: the rules of the games. They determine the actions and the number of arrows.
    threads: the number of threads. By default, one per core.

    Raises `LogError` if a percept is missing, or if an episode is not a possible game under `rules`.
    """
    core_log = _core.add_belief_features(
        require_log(log)._core, resolve_rules(rules), validate_optional_int("threads", threads)
    )
    return Log(core_log, dict(log.errors))
