"""Conversion of the states that callers pass to a live episode."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..errors import ArgumentError


def normalize_state(state: Any) -> dict[Any, Any] | tuple[Any, ...]:
    """Converts a mapping or named tuple to a dict, another sequence to a tuple, and a scalar to `(x,)`."""
    if isinstance(state, Mapping) or hasattr(state, "keys"):
        return dict(state)
    if hasattr(state, "_asdict"):
        return dict(state._asdict())
    if isinstance(state, set | frozenset):
        raise ArgumentError("the state is a set, which has no order", "pass a dict or a tuple")
    if isinstance(state, str | bytes) or not isinstance(state, Iterable) or getattr(state, "ndim", 1) == 0:
        return (state,)
    return tuple(state)
