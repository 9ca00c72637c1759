"""Wumpus World as a Gymnasium environment."""

import operator
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, SupportsIndex

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Discrete, MultiDiscrete
from numpy.typing import NDArray

from .._abbreviation import format_value
from .._files import PathLike
from .._validation import validate_bool, validate_choice, validate_int
from ..errors import ArgumentError, Option
from ..wumpus.drawing import MapRenderer, format_status, get_transient_percepts
from ..wumpus.game import Game
from ..wumpus.world import Board, Rules, World, read_board, resolve_rules, resolve_world

type Observation = NDArray[np.int64]


def _restore_settings(name: str, value: Any, settings_class: type) -> Any:
    """Converts a dict, which is how the JSON of an `EnvSpec` stores a dataclass, to a `settings_class`."""
    if not isinstance(value, Mapping):
        return value
    try:
        return settings_class(**value)
    except TypeError as error:
        hint = f"pass a {settings_class.__name__}, or a dict of its fields"
        raise ArgumentError(f"{name} is invalid ({error})", hint) from None


class WumpusEnv(gymnasium.Env[Observation, SupportsIndex]):
    """Wumpus World. An observation has one integer for each of `features`, and an action indexes `actions`.

    `observation_space` is `MultiDiscrete`, and `action_space` is `Discrete`.

    world: the `World` from which each episode's board is generated.
    board: a `Board` or a board file to use in every episode, instead of `world`.
    rules, extra_features: as for `simulate`.
    render_mode: "ansi" returns the map as text, "human" prints it at each step, and "rgb_array" returns
        an image.
    reveal: whether rendering also shows the cells that the player has not discovered.

    A `World`, `Board` or `Rules` may also be given as a dict of its fields.

    >>> from wumpus_markov.gym import WumpusEnv
    >>> env = WumpusEnv(board=wm.Board(4, 4, gold=[(2, 1)]))
    >>> observation, info = env.reset(seed=0)
    >>> observation, reward, terminated, truncated, info = env.step(env.actions.index("move_right"))
    >>> env.state(observation)["glitter"], reward, terminated
    (1, -1.0, False)
    """

    metadata: dict[str, Any] = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 4}  # noqa: RUF012
    """The supported render modes, and the frame rate for videos."""

    def __init__(
        self,
        *,
        world: World | None = None,
        board: Board | PathLike | None = None,
        rules: str | Rules = "paper",
        extra_features: Iterable[str] = (),
        render_mode: str | None = None,
        reveal: bool = True,
    ) -> None:
        world = _restore_settings("world", world, World)
        board = _restore_settings("board", board, Board)
        rules = _restore_settings("rules", rules, Rules)
        if board is not None and world is not None:
            raise ArgumentError("both world and board were given", "pass one of them")
        if isinstance(world, Board):
            raise ArgumentError("world is a Board", t"pass it as {Option('board')}")
        if render_mode is not None:
            self.render_mode = validate_choice("render_mode", render_mode, self.metadata["render_modes"])
        rules = resolve_rules(rules)
        board_source: Board | World
        if board is None:
            board_source = resolve_world(world, rules)
        else:
            board_source = board if isinstance(board, Board) else read_board(board)
        self.game: Game = Game(board_source, rules=rules, extra_features=extra_features)
        """The game of the current episode."""
        self._reveal = validate_bool("reveal", reveal)
        self._renderer: MapRenderer | None = None
        self._latest_seed = 0
        """The latest `seed` argument of `reset`."""

        feature_labels = self.game._state_cache.feature_labels
        self.features: list[str] = list(feature_labels)
        """The name of each element of an observation."""
        # A numeric feature that is not listed here is a flag, whose maximum is 1.
        max_values = {"x": board_source.width, "y": board_source.height, "arrows": rules.arrows}
        self.observation_space = MultiDiscrete(
            [len(labels) or max_values.get(name, 1) + 1 for name, labels in feature_labels.items()]
        )
        self.actions: list[str] = rules.actions
        """The name of each action, by index."""
        # Unlike a list, a dict rejects a negative index.
        self._action_names = dict(enumerate(self.actions))
        self.action_space = Discrete(len(self.actions))

    @property
    def spec(self) -> EnvSpec | None:
        """The arguments with which `gymnasium.make` created the environment."""
        return vars(self).get("_spec")

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        # `EnvSpec.to_json` cannot encode a path.
        if spec is not None and isinstance(spec.kwargs.get("board"), os.PathLike):
            spec = replace(spec, kwargs=spec.kwargs | {"board": os.fspath(spec.kwargs["board"])})
        self._spec = spec

    def state(self, observation: Observation) -> dict[str, int | str]:
        """Returns `observation` as a dict with the feature names and labels of a simulated log."""
        return self.game._state_cache[tuple(map(int, observation))].copy()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Starts an episode, and returns its first observation and an empty info dict.

        seed: reseeds `np_random`, from which the board is generated by default.
        options: `{"game": i}` selects the board of game i of `simulate(seed=s)` instead. s is
            `options["seed"]`, or else the latest `seed`, or else 0. Other keys belong to wrappers, and are
            ignored.
        """
        super().reset(seed=seed)
        if seed is not None:
            self._latest_seed = seed
        if options and ("game" in options or "seed" in options):
            game_number = validate_int("game", options.get("game", 0))
            self.game.restart(seed=options.get("seed", self._latest_seed), number=game_number)
        else:
            # `random_raw` is much faster than `integers`, which matters because episodes are short.
            self.game.restart(seed=self.np_random.bit_generator.random_raw())
        if self.render_mode:
            self._renderer = MapRenderer(self.game, reveal=self._reveal)
            self._render_if_human_mode()
        return self.game._core.get_observation_array(), {}

    def step(self, action: SupportsIndex) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Plays one action. The reward is the change in score, and a timeout truncates the episode.

        action: an index into `actions`.
        """
        try:
            action_name = self._action_names[operator.index(action)]
        except KeyError, TypeError:
            hint = f"pass an integer from 0 to {len(self.actions) - 1}"
            raise ArgumentError(f"the action is {format_value(action)}", hint) from None
        reward = self.game.step(action_name)
        if self._renderer is not None:
            self._renderer.record_step()
            self._render_if_human_mode()
        core_game = self.game._core
        observation = core_game.get_observation_array()
        outcome = core_game.outcome
        if outcome is None:
            return observation, reward, False, False, {}
        is_truncated = outcome == "timeout"
        return observation, reward, not is_truncated, is_truncated, {"outcome": outcome}

    def _render_if_human_mode(self) -> None:
        if self.render_mode == "human":
            self.render()

    def render(self) -> Any:
        """Returns or prints the map, according to `render_mode`. Without a mode, it returns None."""
        if self.render_mode is None:
            gymnasium.logger.warn("render returns None, because gymnasium.make was given no render_mode=")
            return None
        if self._renderer is None:
            raise ArgumentError("there is no episode to render", "call reset first")
        if self.render_mode == "rgb_array":
            return self._renderer.render_image()
        events = [f"outcome {self.game.outcome}"] if self.game.outcome else get_transient_percepts(self.game)
        status_line = ", ".join([format_status(self.game), *events])
        text = f"{self._renderer.render_text()}\n{status_line}\n"
        if self.render_mode == "ansi":
            return text
        print(text)
        return None
