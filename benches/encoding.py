"""Conversion of a log to the integer arrays that the baselines take as input."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class EncodedLog:
    """Integer arrays with one element for each step of a log."""

    features: list[np.ndarray]
    states: np.ndarray
    actions: np.ndarray
    step_indices: np.ndarray
    """The index of each step within its episode."""

    def lag_values(self, values, lag):
        """Returns `values` from `lag` steps earlier plus 1, or 0 where that is before the episode's start."""
        return np.where(self.step_indices >= lag, np.roll(values, lag) + 1, 0)


def compute_step_indices(log):
    """Returns the index of each step of `log` within its episode."""
    episode_starts = np.cumsum(log.lengths) - log.lengths
    return np.arange(len(log)) - np.repeat(episode_starts, log.lengths)


def encode_log(log):
    codes = {name: column.codes.astype(np.int64) for name, column in log._core.columns.items()}
    # Code 0 is a missing value, which in the action column marks a final state.
    is_step = codes["action"] > 0
    features = [codes[name][is_step] for name in log.features]
    states = np.zeros(len(log), dtype=np.int64)
    for feature in features:
        _, states = np.unique(states * (feature.max() + 1) + feature, return_inverse=True)
    return EncodedLog(features, states, codes["action"][is_step] - 1, compute_step_indices(log))
