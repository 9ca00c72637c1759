"""The type in which actions are returned.

The core stores an action as its label. It also records whether the labels that spell a number, a boolean or
a tuple of those were supplied as such values, which is what `has_typed_actions` means.
"""

from collections.abc import Iterable
from typing import Any

from .._core import convert_action

type Action = Any
"""A string, a number, a boolean, or a tuple of numbers and booleans."""


def convert_actions(labels: Iterable[str], has_typed_actions: bool | None) -> list[Action]:
    """Returns the action of each of `labels`."""
    return [convert_action(label, True) for label in labels] if has_typed_actions else list(labels)
