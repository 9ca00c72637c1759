"""Uses a model as the policy of any environment with discrete actions."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from random import Random
from typing import Any

from .._abbreviation import format_value
from .._labels import format_label
from .._validation import validate_bool, validate_int, validate_names
from ..errors import ArgumentError
from ..logs.log import Log
from ..models.base import Model, require_model
from ..wumpus.seeding import compute_game_seed, isolate_global_generators, seed_global_generators
from .labels import Env, LabelCodec, StateFunction
from .recorder import Recorder
from .spaces import from_components, is_action_allowed, list_allowed_values


class Policy:
    """A callable that maps an observation and its info dict to an action. Call `reset` after each episode.

    It chooses among the actions that `info["action_mask"]` allows, uniformly at random if the model makes no
    prediction. Like `Space.sample`, it answers an all-zero mask with the space's first action. It never
    modifies the model.

    model: a model that has learned at least one step.
    env: the environment, whose spaces define the conversion of observations and actions.
    state, actions: the same arguments as for the `Recorder` whose log the model learned.
    sample: whether to sample from the predicted distribution instead of choosing the most probable action.
    player: the player to imitate, for a model that distinguishes players.
    seed: the seed of the policy's random choices.

    >>> from wumpus_markov.gym import Policy, WumpusEnv
    >>> model = wm.MarkovModel()
    >>> model.learn(wm.simulate(games=200)).total
    1897
    >>> env = WumpusEnv(board=wm.Board(4, 4, gold=[(2, 1)]))
    >>> policy = Policy(model, env)
    >>> observation, info = env.reset(seed=0)
    >>> env.actions[policy(observation, info)]
    'move_up'
    """

    def __init__(
        self,
        model: Model,
        env: Env,
        *,
        state: StateFunction | None = None,
        actions: Iterable[str] | None = None,
        sample: bool = False,
        player: Any = None,
        seed: int = 0,
    ) -> None:
        require_model(model)
        if not model.n_steps:
            raise ArgumentError("the model has learned nothing, so it cannot play", "call learn first")
        self._model = model
        self._player = player
        self._should_sample = validate_bool("sample", sample)
        self._codec = LabelCodec(env, state, actions)
        self._rng = Random(validate_int("seed", seed))
        self._components_by_label: dict[str, list[int]] = {}
        """The components of each of the model's actions, in the order of `model.actions`."""
        self.reset()

    def reset(self, *, seed: int | None = None) -> None:
        """Clears the history of the current episode.

        seed: reseeds the policy's random choices. As for `Env.reset`, None continues their sequence.
        """
        if seed is not None:
            self._rng.seed(validate_int("seed", seed))
        # The model may have learned new actions since the last episode.
        for label in self._model._core.actions[len(self._components_by_label) :]:
            self._components_by_label[label] = self._codec.decode_action(label)
        self._episode = self._model.episode(player=self._player, learn=False, seed=self._rng.getrandbits(64))

    def __call__(self, observation: Any, info: Mapping[str, Any] | None = None) -> Any:
        action_space = self._codec.action_space
        action_mask = (info or {}).get("action_mask")
        state = self._codec.encode_state(observation)
        allowed_values = list_allowed_values(action_space, action_mask)
        legal_labels = None
        if action_mask is not None:
            legal_labels = [
                label
                for label, components in self._components_by_label.items()
                if is_action_allowed(components, allowed_values)
            ]
        choice = self._episode.predict(state, legal_labels)
        if self._should_sample:
            # Without a prediction, `sample` would choose among only those legal actions that were learned.
            choice = self._episode.sample(state, [] if choice is None else legal_labels)
        if choice is None:
            components = [self._rng.choice(values) for values in allowed_values]
        else:
            label = choice if isinstance(choice, str) else format_label(choice)
            components = self._components_by_label.get(label) or self._codec.decode_action(label)
        action = from_components(action_space, iter(components))
        self._episode.observe(state, self._codec.encode_action(action))
        return action


def rollout(
    env: Env,
    agent: Model | Callable[[Any, dict[str, Any]], Any],
    *,
    episodes: int = 100,
    seed: int = 0,
    state: StateFunction | None = None,
    actions: Iterable[str] | None = None,
) -> Log:
    """Plays episodes to their end, and returns their log.

    env: an environment with a discrete action space.
    agent: a model, a `Policy`, or a function from an observation and its info dict to an action. If it has a
        `reset()` method, that is called before each episode.
    episodes: the number of episodes.
    seed: episode i is reset with `seed + i`, for every agent. For a function, `random` and `numpy.random`
        are also seeded for each episode, as in `simulate`, and their states are restored.
    state, actions: as for `Recorder`.
    """
    episode_count = validate_int("episodes", episodes, 1)
    seed = validate_int("seed", seed)
    # The names are stored in a list, because both the recorder and the policy iterate over them.
    actions = None if actions is None else validate_names("actions", actions)
    recorder = Recorder(env, state=state, actions=actions)
    if isinstance(agent, Model):
        agent = Policy(agent, env, state=state, actions=actions, seed=seed)
    elif isinstance(agent, type) or not callable(agent):
        raise ArgumentError(
            f"the agent is {format_value(agent)}", "pass a model, or a function of (observation, info)"
        )
    # A `Policy` has its own generator.
    seeds_generators = not isinstance(agent, Policy)
    with isolate_global_generators() if seeds_generators else nullcontext():
        for episode_index in range(episode_count):
            if seeds_generators:
                seed_global_generators(compute_game_seed(seed, episode_index))
            observation, info = recorder.reset(seed=seed + episode_index)
            if hasattr(agent, "reset"):
                agent.reset()
            is_over = False
            while not is_over:
                observation, _, terminated, truncated, info = recorder.step(agent(observation, info))
                is_over = terminated or truncated
    return recorder.log
