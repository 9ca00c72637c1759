"""Records the episodes of any environment with discrete actions into a log."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, SupportsFloat

import gymnasium
from gymnasium.utils import RecordConstructorArgs

from .._validation import validate_names
from ..errors import LogError
from ..logs.log import Log
from ..logs.options import ReadOptions
from ..logs.sources import read_observations
from .labels import Env, LabelCodec, StateFunction


@dataclass
class _RecordedEpisode:
    states: list[dict[str, Any]]
    """The state before each action, followed by the state after the last action."""
    actions: list[Any] = field(default_factory=list)
    score: float = 0
    outcome: str | None = None


class Recorder(gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """A wrapper that records each step for `log`, without changing any result of the environment.

    env: an environment with a discrete action space.
    state: a function from an observation to a dict of features. By default, each number is one feature.
    actions: names for the actions of a `Discrete` space. By default, the labels are the actions' integers.

    >>> import gymnasium
    >>> from wumpus_markov.gym import Recorder
    >>> env = gymnasium.make("FrozenLake-v1", is_slippery=False)
    >>> recorder = Recorder(env, actions=["left", "down", "right", "up"])
    >>> observation, info = recorder.reset(seed=0)
    >>> [recorder.step(action)[0] for action in (2, 2, 1)]
    [1, 2, 6]
    >>> recorder.log.actions.tolist()
    ['right', 'right', 'down']
    """

    def __init__(
        self, env: Env, *, state: StateFunction | None = None, actions: Iterable[str] | None = None
    ) -> None:
        # The wrapper's spec stores the names, and needs a list in order to be reused or encoded as JSON.
        actions = None if actions is None else validate_names("actions", actions)
        self._codec = LabelCodec(env, state, actions)
        RecordConstructorArgs.__init__(self, state=state, actions=actions, _disable_deepcopy=True)
        gymnasium.Wrapper.__init__(self, env)
        self._episodes: list[_RecordedEpisode] = []
        """The episodes that have at least one step, which may include `_current_episode`."""
        self._current_episode: _RecordedEpisode | None = None

    def _start_episode(self, observation: Any) -> None:
        self._current_episode = _RecordedEpisode([self._codec.encode_state(observation)])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Resets the environment with `seed` and `options`, and starts recording a new episode."""
        observation, info = self.env.reset(seed=seed, options=options)
        self._start_episode(observation)
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        """Passes `action` to the environment, and records the step."""
        step_result = self.env.step(action)
        observation, reward, terminated, truncated, info = step_result
        episode = self._current_episode
        if episode is None:
            # This step is not recorded: either it is an automatic reset, which ignores `action`, or the
            # recorder did not receive the state before it.
            if not (terminated or truncated):
                self._start_episode(observation)
            return step_result
        state = self._codec.encode_state(observation)
        action_label = self._codec.encode_action(action)
        if not episode.actions:
            self._episodes.append(episode)
        episode.states.append(state)
        episode.actions.append(action_label)
        episode.score += float(reward)
        if terminated or truncated:
            episode.outcome = str(info.get("outcome", "terminated" if terminated else "truncated"))
            self._current_episode = None
        return step_result

    @property
    def log(self) -> Log:
        """The recorded episodes. An episode's score is its return. An unfinished episode has no outcome."""
        if not self._episodes:
            raise LogError("no step has been recorded", "call reset and step on the recorder first")
        feature_names = self._episodes[0].states[0].keys()
        columns: dict[str, list[Any]] = {}
        for episode_index, episode in enumerate(self._episodes):
            episode_values = {"_episode": episode_index, "_outcome": episode.outcome, "_score": episode.score}
            for state, action in zip(episode.states, [*episode.actions, None], strict=True):
                if state.keys() != feature_names:
                    raise LogError(
                        f"episode {episode_index} has the features {list(state)}, but the first state had"
                        f" {list(feature_names)}",
                        "give every state the same features",
                    )
                for name, value in {**state, **episode_values, "_action": action}.items():
                    columns.setdefault(name, []).append(value)
        options = ReadOptions(action="_action", episode="_episode", player="", features=feature_names)
        return Log(read_observations(columns, options))
