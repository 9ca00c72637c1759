"""Decodes the feature codes of the core's observations into state dicts."""

from functools import lru_cache

from .. import _core
from .world import Rules

type State = dict[str, int | str]

_MAX_CACHED_STATES = 4096


class StateCache(dict[tuple[int, ...], State]):
    """Maps a tuple of feature codes to its state, which is decoded at the first lookup.

    Copying a cached dict is faster than building one. Callers must copy a state before they expose it.
    """

    def __init__(self, feature_labels: dict[str, list[str]]) -> None:
        self.feature_labels = feature_labels
        """For each feature, the label of each code. The list is empty for a numeric feature."""

    def __missing__(self, codes: tuple[int, ...]) -> State:
        if len(self) >= _MAX_CACHED_STATES:
            self.clear()
        features = zip(self.feature_labels.items(), codes, strict=True)
        state: State = {name: labels[code] if labels else code for (name, labels), code in features}
        self[codes] = state
        return state


@lru_cache(maxsize=16)
def get_state_cache(rules: Rules, *extra_features: str) -> StateCache:
    """Returns the cache that all games with these `rules` and `extra_features` share."""
    return StateCache(dict(_core.get_feature_labels(rules, extra_features)))
