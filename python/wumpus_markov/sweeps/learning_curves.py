"""The accuracy, log loss and size of a model during training."""

from itertools import pairwise
from typing import Any

import numpy as np

from ..logs.log import Log
from ..models.base import Model
from ..models.evaluation import compute_learning_curve

_MAX_STATE_SAMPLES = 100


def measure_learning_curve(model: Model, log: Log) -> dict[str, tuple[Any, Any]]:
    """Trains `model`, and returns the step counts and the values of "accuracy", "log_loss" and "n_states".

    The state count is sampled between episodes, or only at the end if the episodes are interleaved.
    """
    parts = [log]
    if not log._core.is_interleaved:
        part_starts = np.unique(np.linspace(0, log.n_episodes, _MAX_STATE_SAMPLES + 1).astype(int))
        parts = [log.episodes[start:end] for start, end in pairwise(part_starts)]
    evaluations = [model.learn(part, log_loss=True) for part in parts if len(part)]
    is_correct = log._sort_into_training_order(
        np.concatenate([evaluation.hits for evaluation in evaluations])
    )
    probabilities = np.concatenate([evaluation.probabilities for evaluation in evaluations])
    step_losses = -np.log(log._sort_into_training_order(probabilities))
    curve = compute_learning_curve(is_correct)
    boundaries = np.r_[0, curve["steps"]]
    return {
        "accuracy": (curve["steps"], curve["accuracy"]),
        "log_loss": (curve["steps"], np.add.reduceat(step_losses, boundaries[:-1]) / np.diff(boundaries)),
        "n_states": (
            np.cumsum([0, *(evaluation.total for evaluation in evaluations)]),
            [0, *(evaluation.n_states for evaluation in evaluations)],
        ),
    }
