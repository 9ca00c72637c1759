"""`cross_validate`: the held-out accuracy and log loss of any models, on the folds that sweeps use."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._validation import resolve_thread_count
from ..logs.log import Log, require_log
from ..models.base import Model
from ..models.markov import MarkovModel
from ..sweeps.axes import label_models
from ..sweeps.custom_learning import has_custom_learn
from ..sweeps.folds import DEFAULT_FOLD_COUNT, Fold, describe_folds, iterate_folds
from ..sweeps.held_out import HeldOut
from ..sweeps.labelled_arrays import LabelledArrays

# Each fold copies the log, so the folds in memory at one time have about this many steps in total.
_MAX_BATCH_STEPS = 50_000_000


class _FoldSummary(NamedTuple):
    """What the result needs of a fold once its logs are released."""

    test_episodes: NDArray[np.intp] | None
    step_count: int
    majority_baseline: float
    repeat_baseline: float


def _summarize_fold(fold: Fold) -> _FoldSummary:
    evaluation = MarkovModel(features=[]).evaluate(fold.test_log)
    return _FoldSummary(
        fold.test_episodes, evaluation.total, evaluation.majority_baseline, evaluation.repeat_baseline
    )


def _copy_untrained(model: Model) -> Model:
    """Returns a copy of `model` with its class, settings and attributes, and nothing that it has learned."""
    duplicate = model.copy()
    config = model._core.config | model._get_options()
    duplicate._core = _core.Model.from_config(model._kind, config, model.settings.get("features"))
    return duplicate


def _evaluate_custom_model(model: Model, fold: Fold) -> tuple[int, float]:
    """Returns the correct count and the total log loss of a copy of `model` that runs its own `learn`."""
    model = model.copy()
    model.learn(fold.training_log)
    metrics = model._run_session(fold.test_log, learns=False, log_loss=True, keep_steps=False)._metrics
    return metrics.correct_count, metrics.total_log_loss


def _evaluate_models(models: Sequence[Model], folds: Sequence[Fold], thread_count: int) -> NDArray[Any]:
    """Returns the correct count and the total log loss, indexed [fold, model, metric]."""
    metrics = np.empty((len(folds), len(models), 2))
    core_indices = []
    for index, model in enumerate(models):
        if has_custom_learn(model):
            metrics[:, index] = [_evaluate_custom_model(model, fold) for fold in folds]
        else:
            core_indices.append(index)
    core_metrics = _core.evaluate_folds(
        [models[index]._core for index in core_indices],
        [(fold.training_log._core, fold.test_log._core) for fold in folds],
        thread_count,
    )
    metrics[:, core_indices] = np.reshape(core_metrics, (len(folds), len(core_indices), 2))
    return metrics


def cross_validate(
    models: Model | Mapping[str, Model] | Iterable[Model],
    log: Log,
    n_folds: int = DEFAULT_FOLD_COUNT,
    *,
    by: str = "episode",
    threads: int | None = None,
) -> HeldOut:
    """Evaluates each model on each fold of `log`, after an untrained copy of it learns the other folds.

    models: a model, a list, or a dict by name. Only their settings are used, and they are not changed. If a
        model's class overrides `learn`, that method is called once for each fold, in the calling thread.
    log: the log to divide into folds.
    n_folds: the number of folds, which is at least 2.
    by: "episode" assigns the episodes to the folds in rotation. "player" keeps each player in one fold.
        "time" divides the episodes into `n_folds + 1` consecutive blocks, and tests each block but the first
        after learning only the earlier blocks. With too few episodes, the folds are blocks of steps.
    threads: the number of models that are trained at one time. By default, one for each core.

    The result's arrays are indexed [fold, model]. Its baseline, for `accuracy_loss`, is `MarkovModel()`.
    """
    models_by_name = label_models([models] if isinstance(models, Model) else models)
    require_log(log)
    thread_count = resolve_thread_count(threads)
    baseline_and_models = [MarkovModel(), *map(_copy_untrained, models_by_name.values())]

    batch_size = max(_MAX_BATCH_STEPS // max(len(log), 1), 1)
    metric_batches = []
    summaries: list[_FoldSummary] = []
    for folds in batched(iterate_folds(log, n_folds, by), batch_size, strict=False):
        metric_batches.append(_evaluate_models(baseline_and_models, folds, thread_count))
        summaries += map(_summarize_fold, folds)

    metrics = np.concatenate(metric_batches)
    totals = np.array([summary.step_count for summary in summaries])
    correct_counts = metrics[..., 0].astype(np.int64)
    log_losses = metrics[..., 1] / totals[:, None]
    arrays = {
        "test_total": totals,
        "baseline_test_correct": correct_counts[:, 0],
        "baseline_test_log_loss": log_losses[:, 0],
        "test_correct": correct_counts[:, 1:],
        "test_log_loss": log_losses[:, 1:],
        "test_majority_baseline": np.array([summary.majority_baseline for summary in summaries]),
        "test_repeat_baseline": np.array([summary.repeat_baseline for summary in summaries]),
    }
    axes: dict[str, list[Any]] = {"fold": list(range(len(summaries))), "model": list(models_by_name)}
    test_episodes = [summary.test_episodes for summary in summaries]
    return HeldOut(LabelledArrays(axes, arrays), describe_folds(test_episodes, by), test_episodes)
