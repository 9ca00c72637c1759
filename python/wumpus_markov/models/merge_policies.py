"""The policies by which a `MarkovModel` merges its nodes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._abbreviation import format_list, format_value
from .._validation import validate_choice, validate_int, validate_list
from ..errors import ArgumentError, Option, WumpusWarning, issue_warning

_MAX_LISTED_ALPHAS = 8
_SCHEDULE_EXAMPLE = "[(100, 5), (300, 3)]"


@dataclass(frozen=True, kw_only=True)
class RareMerge:
    """The paper's merging: remove the leaves, then merge each state's rarely visited nodes into one.

    alpha: the interval between merges.
    threshold: the paper's T. A node with at most this many visits is rare.
    unit: whether `alpha` counts "episodes" or "steps".

    >>> log = wm.simulate(games=200)
    >>> wm.MarkovModel().learn(log).n_states
    230
    >>> result = wm.MarkovModel(merge=wm.RareMerge(alpha=50, threshold=3)).learn(log)
    >>> result.n_states, result.n_merges
    (196, 4)
    """

    alpha: int
    threshold: int
    unit: str = "episodes"

    def __post_init__(self) -> None:
        object.__setattr__(self, "alpha", validate_int("alpha", self.alpha))
        object.__setattr__(self, "threshold", validate_int("threshold", self.threshold))
        validate_choice("unit", self.unit, _core.MERGE_UNITS)
        _core.validate_merge_policy(self)

    def count_merges(self, log_length: ArrayLike) -> Any:
        """Returns the number of merges in `log_length` episodes or steps. It may be an array."""
        return np.asarray(log_length, np.int64) // self.alpha


@dataclass(frozen=True, init=False)
class MergeSchedule:
    """The paper's merging at any times, each with its own threshold.

    merges: pairs of a count and a threshold T, such as [(100, 5), (300, 3)], or a dict of them. The model
        merges when it has learned that count since its creation. Nothing merges after the last pair.
    unit: whether the counts are of "episodes" or "steps".

    >>> schedule = wm.MergeSchedule([(50, 5), (150, 1)])
    >>> result = wm.MarkovModel(merge=schedule).learn(wm.simulate(games=200))
    >>> result.n_states, result.n_merges
    (211, 2)
    """

    merges: tuple[tuple[int, int], ...]
    unit: str

    def __init__(self, merges: Iterable[tuple[int, int]] | Mapping[int, int], unit: str = "episodes") -> None:
        pairs = merges.items() if isinstance(merges, Mapping) else merges
        pairs = validate_list("merges", pairs, _SCHEDULE_EXAMPLE)
        object.__setattr__(self, "merges", tuple(map(_validate_scheduled_merge, pairs)))
        object.__setattr__(self, "unit", validate_choice("unit", unit, _core.MERGE_UNITS))
        _core.validate_merge_policy(self)

    def count_merges(self, log_length: ArrayLike) -> Any:
        """Returns the number of merges in `log_length` episodes or steps. It may be an array."""
        return np.searchsorted([count for count, _ in self.merges], log_length, side="right")


def _validate_scheduled_merge(pair: Any) -> tuple[int, int]:
    try:
        count, threshold = pair
    except TypeError, ValueError:
        raise ArgumentError(
            f"one of merges is {format_value(pair)}",
            f"pass pairs of a count and a threshold, such as {_SCHEDULE_EXAMPLE}",
        ) from None
    return validate_int("the count of a merge", count), validate_int("threshold", threshold)


@dataclass(frozen=True, kw_only=True)
class BestFirstMerge:
    """Merging to a budget: at the end of each episode, and after a step that exceeds twice the budget.

    If the model has more than `max_states` nodes, it removes the leaves. It then merges the two nodes of one
    state whose union loses the least likelihood, until at most `max_states` nodes remain.

    max_states: the budget, in nodes. Nodes of different states never merge, so the model keeps at least one
        node for each state.

    >>> model = wm.MarkovModel(merge=wm.BestFirstMerge(max_states=200))
    >>> model.learn(wm.simulate(games=200)).n_states
    200
    """

    max_states: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "max_states", validate_int("max_states", self.max_states))
        _core.validate_merge_policy(self)


type RarePolicy = RareMerge | MergeSchedule
type MergePolicy = RarePolicy | BestFirstMerge


def build_merge_policy(fields: dict[str, Any]) -> MergePolicy:
    """Returns the policy that has `fields`, as the core reports them."""
    if "alpha" in fields:
        return RareMerge(**fields)
    return MergeSchedule(**fields) if "merges" in fields else BestFirstMerge(**fields)


def warn_of_unreached_merges(policy: RarePolicy, log_length: int, name: str = "the schedule") -> None:
    """Warns that the first merge of `policy`, which is called `name`, is later than `log_length`."""
    if isinstance(policy, RareMerge):
        warn_of_unreached_alphas([policy.alpha], log_length, policy.unit)
    else:
        message = (
            f"{name} never merged, since its first count is {policy.merges[0][0]:,} "
            f"and there were only {log_length:,} {policy.unit}"
        )
        issue_warning(WumpusWarning(message, "lower its counts"))


def warn_of_unreached_alphas(alphas: Sequence[int], log_length: int, unit: str) -> None:
    """Warns that `alphas` exceed `log_length`, which is counted in `unit`, so that they caused no merge."""
    listed_alphas = format_list(alphas, _MAX_LISTED_ALPHAS)
    hint = t"lower alpha"
    if unit == "episodes":
        hint += t", or count it in steps with {Option('unit', 'steps')}"
    issue_warning(
        WumpusWarning(
            f"alpha {listed_alphas} never merged, since there were only {log_length:,} {unit}", hint
        )
    )
