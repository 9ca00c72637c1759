"""Validates Gymnasium spaces, and converts a value of a discrete space to and from a flat list of integers.

Each integer of that list is called a component.
"""

from collections.abc import Iterator, Sequence
from itertools import compress, islice
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Space, Tuple

from .._abbreviation import format_value
from ..errors import ArgumentError, Hint, Option
from ..logs.episodes import flatten_observation

# In the mask of a `MultiBinary` space, the entry 0 or 1 fixes a bit, and 2 allows both values.
_BIT_VALUES_BY_MASK_ENTRY = {0: [0], 1: [1], 2: [0, 1]}
_MAX_FEATURES = 1000


def _list_subspaces(space: Tuple[Any] | Dict) -> list[tuple[Any, Space[Any]]]:
    """Returns the keys and subspaces of `space`, in the order in which an action's label lists them."""
    if isinstance(space, Dict):
        return sorted(space.spaces.items(), key=lambda item: str(item[0]))
    return list(enumerate(space.spaces))


def require_discrete_space(space: Space[Any], role: str, hint: Hint) -> None:
    """Raises unless `space` is discrete. `role` ("action" or "observation") and `hint` go into the error."""
    if isinstance(space, Tuple | Dict):
        for _, subspace in _list_subspaces(space):
            require_discrete_space(subspace, role, hint)
    elif not isinstance(space, Discrete | MultiDiscrete | MultiBinary):
        raise ArgumentError(
            f"the {role} space has a {type(space).__name__}, but only Discrete, MultiDiscrete, MultiBinary,"
            " Tuple and Dict are discrete",
            hint,
        )


def require_feature_space(space: Space[Any]) -> None:
    """Raises unless each value in an observation of `space` can be used as a feature."""
    hint = t"pass {Option('state')}, a function that returns a dict of labels or numbers"
    if isinstance(space, Tuple | Dict):
        for _, subspace in _list_subspaces(space):
            require_feature_space(subspace)
    elif space.dtype is not None and space.dtype.kind == "U":
        return  # A string, such as MiniGrid's mission, is used as a label.
    elif not isinstance(space, Box):
        require_discrete_space(space, "observation", hint)
    elif space.low.size > _MAX_FEATURES:
        message = (
            f"an observation has {space.low.size:,} numbers, which exceeds the limit of {_MAX_FEATURES:,}"
        )
        raise ArgumentError(message, hint)


def to_components(space: Space[Any], value: Any) -> list[int]:
    """Flattens a `value` of the discrete `space`."""
    if isinstance(space, Tuple | Dict):
        components = []
        for key, subspace in _list_subspaces(space):
            components += to_components(subspace, value[key])
        return components
    return [int(component) for component in np.ravel(value)]


def from_components(space: Space[Any], components: Iterator[int]) -> Any:
    """The inverse of `to_components`. It consumes as many `components` as a value of `space` has."""
    if isinstance(space, Tuple | Dict):
        values = {key: from_components(subspace, components) for key, subspace in _list_subspaces(space)}
        return values if isinstance(space, Dict) else tuple(values.values())
    if isinstance(space, Discrete):
        return next(components)
    shape = space.shape or ()
    return np.fromiter(components, space.dtype, count=int(np.prod(shape))).reshape(shape)


def _list_component_ranges(space: Any) -> list[Sequence[int]]:
    """Returns the range of each component of a `Discrete`, `MultiDiscrete` or `MultiBinary` space."""
    if isinstance(space, MultiBinary):
        return [range(2)] * int(np.prod(space.shape))
    sizes = space.n if isinstance(space, Discrete) else space.nvec
    bounds = zip(np.ravel(space.start), np.ravel(space.start + sizes), strict=True)
    return [range(start, stop) for start, stop in bounds]


def list_allowed_values(space: Space[Any], mask: Any = None) -> list[Sequence[int]]:
    """Returns the allowed values of each component of `space`. `mask` is as for `Space.sample`.

    As in that method, a component whose mask is all zeros takes its first value.
    """
    allowed_values: list[Sequence[int]] = []
    if isinstance(space, Tuple | Dict):
        for key, subspace in _list_subspaces(space):
            allowed_values += list_allowed_values(subspace, None if mask is None else mask[key])
        return allowed_values
    ranges = _list_component_ranges(space)
    if mask is None:
        return ranges
    mask_entries = [
        entry for _, entry in flatten_observation(mask.tolist() if isinstance(mask, np.ndarray) else mask)
    ]
    expected_count = len(ranges) if isinstance(space, MultiBinary) else sum(map(len, ranges))
    if len(mask_entries) != expected_count:
        message = f"action_mask has {len(mask_entries)} entries for the space {space}"
        raise ArgumentError(message, f"return a mask with {expected_count} entries")
    if isinstance(space, MultiBinary):
        if not set(mask_entries) <= _BIT_VALUES_BY_MASK_ENTRY.keys():
            raise ArgumentError(
                f"action_mask is {format_value(mask)} for the space {space}", "use only 0, 1 and 2"
            )
        return [_BIT_VALUES_BY_MASK_ENTRY[entry] for entry in mask_entries]
    remaining_entries = iter(mask_entries)
    for values in ranges:
        entries = list(islice(remaining_entries, len(values)))
        allowed_values.append(list(compress(values, entries)) or values[:1])
    return allowed_values


def is_action_allowed(components: list[int], allowed_values: list[Sequence[int]]) -> bool:
    """Returns whether each of an action's `components` is among its `allowed_values`."""
    return all(component in values for component, values in zip(components, allowed_values, strict=True))
