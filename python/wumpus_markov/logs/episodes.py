"""Construction of logs from per-episode sequences: lists of actions, and Gymnasium or Minari episodes."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._abbreviation import format_value
from .._labels import format_label
from .._validation import validate_names
from ..errors import ArgumentError, LogError, Option
from .options import Bins
from .sources import read_frame, read_observations

_OBSERVATION_NAME = "observation"


def _validate_sequence(name: str, values: Any) -> list[Any]:
    """Returns `values` as a list. `name` describes the argument in the error message."""
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise ArgumentError(f"{name} is {format_value(values)}", 'pass a list, as in [["ls", "cd"], ["vi"]]')
    return list(values)


def _validate_actions(episode_index: int, sequence: Any) -> list[Any]:
    """Returns the actions of one episode, without the trailing missing values that pad an array."""
    actions = _validate_sequence(f"episode {episode_index}", sequence)
    while actions and not format_label(actions[-1]).strip():
        actions.pop()
    if not actions:
        raise LogError(f"episode {episode_index} is empty", "remove that episode")
    return actions


def read_sequences(sequences: Iterable[Iterable[Any]], players: Iterable[Any] | None) -> _core.Log:
    """Implements `Log.from_sequences`."""
    if hasattr(sequences, "columns"):
        raise ArgumentError(
            "sequences is a data frame", "pass frame.to_numpy() if its rows are episodes, or use from_frame"
        )
    episodes = [
        _validate_actions(index, sequence)
        for index, sequence in enumerate(_validate_sequence("sequences", sequences))
    ]
    lengths = [len(actions) for actions in episodes]
    # End flags are used instead of ids, because an episode with an id could be continued by the next log.
    end_flags = np.zeros(sum(lengths), dtype=bool)
    end_flags[np.cumsum(lengths, dtype=int) - 1] = True
    columns = {"_action": [action for actions in episodes for action in actions], "done": end_flags}
    if players is not None:
        player_names = _validate_sequence("players", players)
        if len(player_names) != len(episodes):
            raise ArgumentError(
                f"there are {len(player_names)} players for {len(episodes)} episodes",
                "pass one player per episode",
            )
        columns["player"] = [
            name for name, length in zip(player_names, lengths, strict=True) for _ in range(length)
        ]
    return read_frame(columns, {"action": "_action", "episode": "", "end": "done", "features": []})


def flatten_observation(value: Any, name: str = _OBSERVATION_NAME) -> Iterator[tuple[str, Any]]:
    """Yields the feature name and the value of each scalar component of an observation."""
    if isinstance(value, Mapping):
        for key, component in value.items():
            yield from flatten_observation(
                component, str(key) if name == _OBSERVATION_NAME else f"{name}_{key}"
            )
    elif isinstance(value, tuple | list) or getattr(value, "ndim", 0) > 0:
        for index, component in enumerate(value):
            yield from flatten_observation(component, f"{name}_{index}")
    else:
        yield name, value


def _flatten_action(action: Any) -> Any:
    """Returns the action's only scalar, or else a flat tuple. A dict's values are sorted by key."""
    if isinstance(action, Mapping):
        action = [action[key] for key in sorted(action, key=str)]
    elif not isinstance(action, tuple | list) and getattr(action, "ndim", 0) == 0:
        return action
    scalars: list[Any] = []
    for component in map(_flatten_action, action):
        scalars += component if isinstance(component, tuple) else [component]
    return scalars[0] if len(scalars) == 1 else tuple(scalars)


def _split_into_steps(values: Any) -> list[Any]:
    """Returns one value per step. Minari stores a dict or tuple space as one array per component."""
    if isinstance(values, Mapping):
        steps = _split_into_steps(tuple(values.values()))
        return [dict(zip(values, step, strict=True)) for step in steps]
    if isinstance(values, tuple):
        components = [_split_into_steps(component) for component in values]
        if len(set(map(len, components))) > 1:
            raise LogError(
                "the components of an episode's observations differ in length",
                "give each component one value per step",
            )
        return list(zip(*components, strict=True))
    return _validate_sequence("an episode's observations or actions", values)


class _EpisodeRows(NamedTuple):
    observations: list[Any]
    actions: list[Any]
    """The action for each observation. The action of a final state is None."""
    score: float


def _get_field(episode: Any, name: str) -> Any:
    return episode.get(name) if isinstance(episode, Mapping) else getattr(episode, name, None)


def _parse_episode(episode_index: int, episode: Any) -> _EpisodeRows:
    observations = _get_field(episode, "observations")
    actions = _get_field(episode, "actions")
    rewards = _get_field(episode, "rewards")
    if observations is None or actions is None:
        raise LogError(f"episode {episode_index} lacks observations or actions", "give every episode both")
    observations = _split_into_steps(observations)
    actions = [_flatten_action(action) for action in _split_into_steps(actions)]
    if not observations or len(observations) - len(actions) not in (0, 1):
        raise LogError(
            f"episode {episode_index} has {len(observations)} observations for {len(actions)} actions",
            "give each episode one more observation than actions",
        )
    if len(observations) > len(actions):
        actions.append(None)
    return _EpisodeRows(observations, actions, np.nan if rewards is None else float(np.sum(rewards)))


def _collect_components(episode_index: int, observation: Any) -> dict[str, Any]:
    """Returns the scalar components of `observation`, by feature name."""
    components: dict[str, Any] = {}
    for name, value in flatten_observation(observation):
        if name in components:
            raise LogError(
                f"episode {episode_index} has two observation components with the feature name {name!r}",
                "rename one of their keys",
            )
        components[name] = value
    return components


def read_episodes(episodes: Iterable[Any], features: Iterable[str] | None, bins: Bins | None) -> _core.Log:
    """Implements `Log.from_episodes`."""
    component_columns: dict[str, list[Any]] | None = None
    actions: list[Any] = []
    lengths: list[int] = []
    scores: list[float] = []
    for episode_index, episode in enumerate(_validate_sequence("episodes", episodes)):
        rows = _parse_episode(episode_index, episode)
        for observation in rows.observations:
            components = _collect_components(episode_index, observation)
            if component_columns is None:
                component_columns = {name: [] for name in components}
            if components.keys() != component_columns.keys():
                raise LogError(
                    f"episode {episode_index} has an observation whose shape differs from the first",
                    "give all observations the same shape",
                )
            for name, value in components.items():
                component_columns[name].append(value)
        actions += rows.actions
        lengths.append(len(rows.observations))
        scores.append(rows.score)
    component_columns = component_columns or {}
    feature_names = list(component_columns) if features is None else validate_names("features", features)
    if lengths and len(feature_names) != len(component_columns):
        raise ArgumentError(
            f"there are {len(feature_names)} feature names for the components {list(component_columns)}",
            t"pass one name per component in {Option('features')}",
        )
    columns: dict[str, Any] = dict(zip(feature_names, component_columns.values(), strict=False))
    columns["_episode"] = np.repeat(np.arange(len(lengths)), lengths)
    columns["_action"] = actions
    columns["_score"] = np.repeat(scores, lengths)
    return read_observations(
        columns, {"action": "_action", "episode": "_episode", "features": feature_names, "bins": bins}
    )
