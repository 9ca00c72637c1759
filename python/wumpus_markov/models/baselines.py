"""The two earlier predictors that the paper discusses."""

from collections.abc import Iterable

from .._validation import validate_float, validate_int
from .base import Model


class IPAM(Model):
    """Davison and Hirsh's model: exponentially decaying probabilities for each player and previous action.

    decay: the factor, between 0 and 1, by which each step multiplies the earlier probabilities.
    features: the names of the features that a state must have. They do not affect the predictions.

    >>> model = wm.IPAM(decay=0.8)
    >>> result = model.learn(wm.Log.from_sequences([["edit", "make", "edit", "make", "edit", "make"]]))
    >>> result.predictions.tolist()
    [None, 'edit', 'make', 'make', 'edit', 'make']
    """

    _kind = "Ipam"

    def __init__(self, *, decay: float = 0.8, features: Iterable[str] | None = None) -> None:
        super().__init__({"decay": validate_float("decay", decay)}, features)


class LongestMatch(Model):
    """Gorniak and Poole's model: it predicts the actions that followed the longest matching histories.

    max_length: the maximum number of steps in a match.
    features: the names of the features to use. The default is all of them.

    >>> model = wm.LongestMatch(max_length=2)
    >>> result = model.learn(wm.Log.from_sequences([["a", "a", "b"] * 4]))
    >>> result.predictions[-3:].tolist()
    ['a', 'a', 'b']
    """

    _kind = "LongestMatch"

    def __init__(self, *, max_length: int = 5, features: Iterable[str] | None = None) -> None:
        super().__init__({"max_length": validate_int("max_length", max_length)}, features)
