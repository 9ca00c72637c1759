"""Chooses between the tree and the mixture, by their errors on held-out games."""

from typing import NamedTuple

import numpy as np

from ..logs.log import Log
from ..models.base import Model
from ..models.mixture import MixtureModel
from ..models.tree import TreeModel

_FOLD_COUNT = 5
# No further fold is evaluated once this many games have been held out.
_SUFFICIENT_GAME_COUNT = 400


class CloneSelection(NamedTuple):
    """The errors of the two candidates on the held-out steps of a cross-validation."""

    tree_errors: int
    mixture_errors: int
    step_count: int

    def create_model(self) -> Model:
        """Returns an untrained model of the better class. A tie goes to the tree, whose rules are legible."""
        return MixtureModel() if self.mixture_errors < self.tree_errors else TreeModel()


def _count_errors(model: Model, training_log: Log, held_out_log: Log) -> int:
    model.learn(training_log, keep_steps=False)
    evaluation = model.evaluate(held_out_log, keep_steps=False)
    return evaluation.total - evaluation.correct


def cross_validate_candidates(log: Log) -> CloneSelection:
    """Evaluates both candidates on consecutive folds of the games of `log`, starting with the last fold."""
    game_indices = np.flatnonzero(log.lengths)
    tree_errors = mixture_errors = step_count = game_count = 0
    if len(game_indices) > 1:
        for fold in reversed(np.array_split(game_indices, min(_FOLD_COUNT, len(game_indices)))):
            training_log = log.episodes[np.setdiff1d(game_indices, fold, assume_unique=True)]
            held_out_log = log.episodes[fold]
            tree_errors += _count_errors(TreeModel(), training_log, held_out_log)
            mixture_errors += _count_errors(MixtureModel(), training_log, held_out_log)
            step_count += len(held_out_log)
            game_count += len(fold)
            if game_count >= _SUFFICIENT_GAME_COUNT:
                break
    return CloneSelection(tree_errors, mixture_errors, step_count)
