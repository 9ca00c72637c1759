"""The effect size that each of the paper's claims asserts, measured for one agent and one seed.

The keys of each result are those of `claims.CLAIMS`. An effect is positive if it agrees with its claim.
"""

from typing import Any

import numpy as np

from ..evaluation.ablation import PAPER_GROUPS, ablate
from ..logs.log import Log
from ..models.markov import MarkovModel
from ..models.merge_policies import RareMerge
from ..sweeps.single_log import sweep
from ..wumpus.simulation import Simulation
from . import published

_THRESHOLD_AXIS = 0
_ALPHA_AXIS = 1
_SMALL_TRAINING_SIZES = (100, 200, 500)


def _compute_mean_difference(table: Any, axis: int) -> float:
    """Returns the mean difference between adjacent cells along `axis`."""
    return float(np.diff(table, axis=axis).mean())


def compute_merge_effects(state_reduction: Any, accuracy_loss: Any) -> dict[str, float]:
    """Returns the effects in Tables 2 and 3, given as [threshold, alpha] arrays of fractions."""
    return {
        "states_by_alpha": -_compute_mean_difference(state_reduction, _ALPHA_AXIS),
        "states_by_threshold": _compute_mean_difference(state_reduction, _THRESHOLD_AXIS),
        "loss": float(np.mean(accuracy_loss)),
        "loss_by_alpha": -_compute_mean_difference(accuracy_loss, _ALPHA_AXIS),
        "loss_by_threshold": _compute_mean_difference(accuracy_loss, _THRESHOLD_AXIS),
        "net_reduction": float(state_reduction[0][0] - accuracy_loss[0][0]),
    }


def _measure_feature_effects(log: Log) -> dict[str, float]:
    """Compares all features together with each group of Graph 1 alone."""
    group_rows = [ablate(log, [group]).rows[0] for group in PAPER_GROUPS.values()]
    combined_row = ablate(log, [log.features]).rows[0]
    return {
        "features": combined_row["accuracy"] - max(row["accuracy"] for row in group_rows),
        "coverage": min(row["visited_share"] for row in group_rows) - combined_row["visited_share"],
    }


def _measure_history_effects(log: Log, held_out_log: Log) -> dict[str, float]:
    """Compares the Augmented Model with the Initial Model."""
    initial = MarkovModel(history=0, backoff=False)
    augmented = MarkovModel(history=1, backoff=False)
    online_gain = augmented.learn(log).accuracy - initial.learn(log).accuracy
    held_out_gain = augmented.evaluate(held_out_log).accuracy - initial.evaluate(held_out_log).accuracy
    backoff_gain = MarkovModel(history=1).learn(log).accuracy - MarkovModel(history=0).learn(log).accuracy
    return {
        "history": online_gain,
        "history_held_out": held_out_gain,
        "history_backoff": backoff_gain,
        "growth": augmented.n_states / initial.n_states - 1,
    }


def _measure_small_sample_gain(log: Log) -> float:
    """Returns the mean gain in held-out accuracy from merging, after training on few games."""
    test_log = log.episodes[published.GAME_COUNT // 2 :]

    def measure_accuracy(training_log: Log, merge: RareMerge | None) -> float:
        model = MarkovModel(backoff=False, merge=merge)
        model.learn(training_log)
        return model.evaluate(test_log).accuracy

    gains = []
    for game_count in _SMALL_TRAINING_SIZES:
        training_log = log.episodes[:game_count]
        merged_accuracies = [
            measure_accuracy(training_log, RareMerge(alpha=100, threshold=threshold)) for threshold in (1, 5)
        ]
        gains.append(np.mean(merged_accuracies) - measure_accuracy(training_log, None))
    return float(np.mean(gains))


def measure_effects(agent: str, seed: int, slip: float) -> dict[str, float]:
    """Simulates one seed on one thread, and returns the effect for every claim."""
    simulation = Simulation(agent=agent, seed=seed, slip=slip, threads=1)
    log = simulation.play_games(0, published.GAME_COUNT)
    held_out_log = simulation.play_games(published.GAME_COUNT, published.GAME_COUNT)
    grid = sweep(log, backoff=False, threads=1)
    return {
        "accuracy": grid.baseline.accuracy,
        **_measure_feature_effects(log),
        **_measure_history_effects(log, held_out_log),
        **compute_merge_effects(grid.state_reduction, grid.accuracy_loss),
        "training_data": _measure_small_sample_gain(log),
    }
