"""The context-mixing model."""

from collections.abc import Iterable

from .._validation import validate_optional_int
from .base import Model


class MixtureModel(Model):
    """The most accurate model: many count tables, selected from the data and combined by learned weights.

    It has no parameters to tune, and adapts to a player whose strategy changes.

    max_bytes: the memory budget. The default is 64 MiB.
    features: the names of the features to use. The default is all of them.

    >>> log = wm.Log.from_sequences([["rock", "rock", "paper", "scissors"] * 50])
    >>> model = wm.MixtureModel()
    >>> model.learn(log).total
    200
    >>> model.evaluate(log).predictions[-4:].tolist()
    ['rock', 'rock', 'paper', 'scissors']
    """

    _kind = "Mixture"

    def __init__(self, *, max_bytes: int | None = None, features: Iterable[str] | None = None) -> None:
        super().__init__({"max_bytes": validate_optional_int("max_bytes", max_bytes)}, features)
