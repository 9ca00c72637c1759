"""Converts an environment's observations and actions to and from the states and labels of a log."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete

from .._abbreviation import format_value
from .._validation import check_type, validate_names
from ..errors import ArgumentError, Option
from ..logs.episodes import flatten_observation
from .environment import WumpusEnv
from .spaces import (
    is_action_allowed,
    list_allowed_values,
    require_discrete_space,
    require_feature_space,
    to_components,
)

type Env = gymnasium.Env[Any, Any]
type StateFunction = Callable[[Any], Any]
"""Maps an observation to a dict of features."""

# Integers separated by commas, in any nesting of parentheses: a stored episode may hold an action as a list
# of one integer, or as nested lists.
_INTEGER_LIST_PATTERN = re.compile(r"\(*-?\d+\)*(, \(*-?\d+\)*)*")


class LabelCodec:
    """The conversion that `Recorder` and `Policy` share, so that a model receives the labels it learned.

    The parameters are those of `Recorder`.
    """

    def __init__(self, env: Env, state: StateFunction | None, actions: Iterable[str] | None) -> None:
        check_type("env", env, gymnasium.Env, "one gymnasium.Env; in a vector, wrap each of them")
        self.action_space = env.action_space
        require_discrete_space(
            self.action_space, "action", "wrap the environment to make its actions discrete"
        )
        base_env = env.unwrapped
        if isinstance(base_env, WumpusEnv):
            # The names of `WumpusEnv` apply only to a space that no wrapper has replaced.
            if state is None and env.observation_space is base_env.observation_space:
                state = base_env.state
            if actions is None and self.action_space is base_env.action_space:
                actions = base_env.actions
        if state is None:
            require_feature_space(env.observation_space)
        elif not callable(state):
            raise ArgumentError(
                f"state is {format_value(state)}", "pass a function from an observation to a dict"
            )
        self._state_function = state
        self._component_ranges = list_allowed_values(self.action_space)
        self._action_names = (
            {} if actions is None else self._map_action_names(validate_names("actions", actions))
        )
        self._components_by_name = {name: [action] for action, name in self._action_names.items()}

    def _map_action_names(self, names: list[str]) -> dict[int, str]:
        """Validates the `actions` argument, and returns the name of each value of the action space."""
        if not isinstance(self.action_space, Discrete):
            message = f"action names require a Discrete space, but the action space is {self.action_space}"
            raise ArgumentError(message, t"omit {Option('actions')}")
        stripped_names = [name.strip() for name in names]
        if not len(names) == len(set(stripped_names) - {""}) == self.action_space.n:
            raise ArgumentError(
                f"actions is {format_value(names)}", f"pass {self.action_space.n} different names"
            )
        return dict(zip(self._component_ranges[0], stripped_names, strict=True))

    def encode_state(self, observation: Any) -> dict[str, Any]:
        """Returns the features of `observation` as a copy, because an environment may reuse its buffer."""
        if self._state_function is not None:
            observation = self._state_function(observation)
        features = list(flatten_observation(observation))
        state = {name: value.item() if isinstance(value, np.ndarray) else value for name, value in features}
        if len(state) < len(features):
            message = "two values of the observation have the same feature name"
            raise ArgumentError(message, t"name them with {Option('state')}")
        return state

    def encode_action(self, action: Any) -> str | int | tuple[int, ...]:
        """Returns the name of a value of the action space, or else its integer or flat tuple of integers."""
        components = to_components(self.action_space, action)
        if len(components) > 1:
            return tuple(components)
        return self._action_names.get(components[0], components[0])

    def decode_action(self, label: str) -> list[int]:
        """Returns the components of the action with `label`, or raises if the action space lacks it."""
        components = self._components_by_name.get(label, [])
        if not self._action_names and _INTEGER_LIST_PATTERN.fullmatch(label):
            components = [int(digits) for digits in re.findall(r"-?\d+", label)]
        has_valid_length = len(components) == len(self._component_ranges)
        if not (has_valid_length and is_action_allowed(components, self._component_ranges)):
            known_actions = ", ".join(self._components_by_name) or self.action_space
            raise ArgumentError(
                f"the model's action {label!r} is not among the environment's ({known_actions})",
                t"pass the {Option('actions')} that the model's log was recorded with",
            )
        return components
