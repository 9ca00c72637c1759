"""`compare`: prequential evaluation of several models on one log, with a recommendation."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._progress import ProgressBar
from .._statistics import ClusterCounts, compute_clustered_interval, compute_difference_bound
from .._validation import validate_choice, validate_float
from ..errors import ArgumentError
from ..logs.log import Log, require_log
from ..models.base import Model
from ..models.baselines import IPAM, LongestMatch
from ..models.evaluation import PREDICTION_SOURCES, Evaluation, compute_learning_curve
from ..models.markov import MarkovModel
from ..models.mixture import MixtureModel
from ..models.tree import TreeModel
from ..reporting import comparison as rendering
from ..reporting.blocks import Block
from ..reporting.evaluation import describe_logs
from ..reporting.result import NO_SEEDS, Result
from ..reporting.table import Table
from ..sweeps.axes import label_models
from ..sweeps.custom_learning import has_custom_learn, run_custom_learn
from .importance import MIN_SPLIT_STEPS, Importance, compute_permutation_importance, split_for_importance
from .scoring_window import ClusteredSteps, ScoringWindow

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..reporting.plots import AxesArgument

# Importance takes one evaluation for each feature, so its row count is the budget divided by the feature
# count, clamped to these limits.
_IMPORTANCE_ROW_BUDGET = 100_000
_MIN_IMPORTANCE_ROWS = 200
_MAX_IMPORTANCE_ROWS = 10_000


@dataclass
class _ScoringSummary:
    """The steps on which the models were scored. The field names are keys of `Comparison.to_dict`."""

    total: int
    scored: int
    scored_episodes: int
    majority_baseline: float
    repeat_baseline: float
    resampled: str
    """The unit that the confidence intervals treat as independent."""


@dataclass(eq=False, repr=False)
class Comparison(Result):
    """The result of `compare`.

    >>> log = wm.simulate(games=200)
    >>> result = wm.compare(log, {"markov": wm.MarkovModel(), "ipam": wm.IPAM()})
    >>> [(row["model"], round(row["accuracy"], 3)) for row in result.rows]
    [('markov', 0.921), ('ipam', 0.434)]
    >>> result.recommended
    'markov'
    """

    rows: list[dict[str, Any]]
    """A dict for each model, in descending order of accuracy. `low` and `high` are its 95% interval, and
    `max_deficit` is the upper end of the 95% interval of its paired difference from the first model."""
    recommended: str | None
    """The name of the smallest model whose `max_deficit` is at most `margin`, among those that beat the
    baselines. It is None if no model beats them."""
    margin: float
    """The accuracy that a smaller model may lose, as a fraction of the steps."""
    importance: Importance
    """The importance of each feature for the most accurate model, on steps that it has not learned."""
    _scoring: _ScoringSummary
    _learning_curves: dict[str, Table]
    _provenance: dict[str, str]

    _title = "Comparison of models"

    def table(self) -> Table:
        """Returns `rows` as a table."""
        return rendering.build_table(self)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self._scoring) | {
            "recommended": self.recommended,
            "margin": self.margin,
            "models": self.rows,
            "importance": self.importance.rows,
        }

    def plot(self, x: str = "bytes", *, ax: AxesArgument = None) -> Figure:
        """Plots accuracy against model size. `x` is the unit of size: "bytes" or "states"."""
        return rendering.plot_accuracy_against_size(self, validate_choice("x", x, rendering.SIZE_COLUMNS), ax)

    def _build_blocks(self) -> list[Block]:
        return rendering.build_blocks(self)

    def _build_summary(self) -> list[Block]:
        return rendering.build_summary(self)

    def _build_figures(self) -> Iterator[Figure]:
        return rendering.build_figures(self)

    def _get_provenance(self) -> dict[str, str]:
        return self._provenance


def _build_default_models(log: Log) -> dict[str, Model]:
    models: dict[str, Model] = {
        f"MarkovModel(history={history})": MarkovModel(history=history) for history in (0, 1, 3)
    }
    if len(log._core.players) > 1:
        models["MarkovModel(per_player=True)"] = MarkovModel(per_player=True)
    for model_class in (TreeModel, MixtureModel, IPAM, LongestMatch):
        models[f"{model_class.__name__}()"] = model_class()
    return models


def _learn_parts(model: Model, log_parts: list[Log]) -> tuple[list[Evaluation], float]:
    """Trains `model`. Returns each part's evaluation, and the steps per second of the longest part.

    Only the last part has probabilities, which take longer to compute.
    """
    evaluations = []
    speeds_by_length = {}
    for part in log_parts:
        start_time = time.perf_counter()
        # `learn` would warn after the first part if the merge interval alpha had not been reached yet.
        evaluations.append(
            model._run_session(part, learns=True, log_loss=part is log_parts[-1], keep_steps=True)
        )
        speeds_by_length[len(part)] = len(part) / (time.perf_counter() - start_time)
    model._issue_training_warnings()
    return evaluations, speeds_by_length[max(speeds_by_length)]


def _learn_with_custom_method(model: Model, log: Log) -> tuple[list[Evaluation], float]:
    """Replaces `_learn_parts` for a model that overrides `learn`, which is called once, on the entire log."""
    start_time = time.perf_counter()
    evaluations = run_custom_learn(model, log, scores_steps=True)
    return evaluations, len(log) / (time.perf_counter() - start_time)


def _collect_step_values(
    evaluations: list[Evaluation], get_values: Callable[[Evaluation], NDArray[Any]]
) -> NDArray[Any]:
    """Concatenates a per-step array of each of `evaluations`, in training order."""
    arrays: list[NDArray[Any]] = []
    for evaluation in evaluations:
        logs = evaluation._batches
        values_by_log = np.split(get_values(evaluation), np.cumsum([len(log) for log in logs])[:-1])
        arrays += map(Log._sort_into_training_order, logs, values_by_log, strict=True)
    return np.concatenate(arrays)


def _measure_model(
    model: Model, log: Log, log_parts: list[Log], scored_count: int
) -> tuple[NDArray[np.bool_], dict[str, Any]]:
    """Trains a copy of `model`. Returns whether each step in training order was predicted correctly, and the
    metrics. The log loss and the prediction sources are those of the last `scored_count` steps.
    """
    model = model.copy()
    if has_custom_learn(model):
        evaluations, speed = _learn_with_custom_method(model, log)
    else:
        evaluations, speed = _learn_parts(model, log_parts)
    scored_evaluations = [evaluation for evaluation in evaluations if evaluation.log_loss is not None]
    probabilities = _collect_step_values(scored_evaluations, attrgetter("probabilities"))
    source_indices = _collect_step_values(scored_evaluations, attrgetter("_step_predictions.source_indices"))
    source_counts = np.bincount(source_indices[-scored_count:], minlength=len(PREDICTION_SOURCES)).tolist()
    metrics = {
        "log_loss": float(-np.log(probabilities[-scored_count:]).mean()),
        "n_states": model.n_states,
        "nbytes": model.nbytes,
        "steps_a_second": speed,
        **{
            source: count / scored_count
            for source, count in zip(PREDICTION_SOURCES, source_counts, strict=True)
            if source
        },
    }
    return _collect_step_values(evaluations, attrgetter("hits")), metrics


def _measure_importance(model: Model, log: Log) -> Importance:
    """Trains a copy of `model` on the start of `log`, and measures its feature importance on later steps."""
    model = model.copy()
    test_log = log
    if len(log) >= MIN_SPLIT_STEPS:
        training_log, test_log = split_for_importance(log)
        if has_custom_learn(model):
            model.learn(training_log)
        else:
            model._run_session(training_log, learns=True, keep_steps=False)
    row_count = _IMPORTANCE_ROW_BUDGET // max(len(model.features), 1)
    row_count = min(_MAX_IMPORTANCE_ROWS, max(_MIN_IMPORTANCE_ROWS, row_count))
    return compute_permutation_importance(model, Log(_core.select_prefix(test_log._core, row_count)), seed=0)


def _summarize_scoring(log: Log, window: ScoringWindow) -> _ScoringSummary:
    action_ids = log._core.action_ids
    is_repeat = action_ids == np.roll(action_ids, 1)
    episode_starts = (np.cumsum(log.lengths) - log.lengths)[log.lengths > 0]
    is_repeat[episode_starts] = False
    scored_action_ids = log._sort_into_training_order(action_ids)[window.first_step :]
    return _ScoringSummary(
        total=len(log),
        scored=len(scored_action_ids),
        scored_episodes=window.episode_count,
        majority_baseline=int(np.bincount(scored_action_ids).max()) / len(scored_action_ids),
        repeat_baseline=float(log._sort_into_training_order(is_repeat)[window.first_step :].mean()),
        resampled="stretches of steps" if window.is_single_episode_log else "episodes",
    )


def _compute_max_deficit(
    window: ScoringWindow, is_correct: NDArray[np.bool_], is_best_correct: NDArray[np.bool_]
) -> float:
    """Returns the upper end of the 95% interval of the accuracy by which a model is behind the best."""

    def count_differences(steps: ClusteredSteps) -> ClusterCounts:
        counts = steps.count_correct(is_correct)
        return ClusterCounts(steps.count_correct(is_best_correct).successes - counts.successes, counts.trials)

    discordant_count = int(np.count_nonzero((is_correct != is_best_correct)[window.first_step :]))
    return compute_difference_bound(
        count_differences(window.scored_steps), count_differences(window.reference_steps), discordant_count
    )


def _select_recommended_model(
    rows: list[dict[str, Any]], scoring: _ScoringSummary, margin: float
) -> str | None:
    baseline = max(scoring.majority_baseline, scoring.repeat_baseline)
    # A perfect baseline can only be equalled.
    candidates = [
        row
        for row in rows
        if row["max_deficit"] <= margin and (row["accuracy"] > baseline or row["accuracy"] == 1)
    ]
    return min(candidates, key=lambda row: row["nbytes"])["model"] if candidates else None


def compare(
    log: Log,
    models: Mapping[str, Model] | Iterable[Model] | None = None,
    *,
    warm_up: float = 0.7,
    margin: float = 0.01,
) -> Comparison:
    """Trains a copy of each model on `log` online, and scores its predictions after a warm-up.

    models: a list, or a dict by name. By default: Markov models with histories of 0, 1 and 3, a per-player
        Markov model if the log has several players, and the four other model classes with default settings.
        If a model's class overrides `learn`, that method is called once, on the entire log.
    warm_up: the fraction of the log that is learned before scoring starts.
    margin: the accuracy that a smaller model may lose. The most accurate model is recommended, unless the 95%
        interval of the paired difference shows that a smaller one is within this margin of it. A model that
        does not beat the majority-action and repeat-last-action baselines is never recommended.
    """
    require_log(log)
    warm_up = validate_float("warm_up", warm_up)
    margin = validate_float("margin", margin)
    for name, fraction in (("warm_up", warm_up), ("margin", margin)):
        if not 0 <= fraction < 1:
            raise ArgumentError(f"{name} is {fraction}", "pass a fraction of at least 0 and below 1")
    models_by_name = _build_default_models(log) if models is None else label_models(models)
    MarkovModel(features=[]).evaluate(log)  # Raises the standard error if the log has no steps.
    window = ScoringWindow(log, warm_up)
    log_parts = window.split_log()

    rows: list[dict[str, Any]] = []
    is_correct_by_name = {}
    with ProgressBar("models", len(models_by_name)) as progress_bar:
        for name, model in models_by_name.items():
            is_correct, metrics = _measure_model(model, log, log_parts, len(log) - window.first_step)
            is_correct_by_name[name] = is_correct
            counts = window.scored_steps.count_correct(is_correct)
            low, high = compute_clustered_interval(counts, window.reference_steps.count_correct(is_correct))
            scores = {"accuracy": counts.proportion, "low": low, "high": high, "max_deficit": 0.0}
            rows.append({"model": name, **scores, **metrics})
            progress_bar.update(len(rows))
    rows.sort(key=lambda row: (-row["accuracy"], row["nbytes"]))

    best_name = rows[0]["model"]
    for row in rows[1:]:
        is_correct = is_correct_by_name[row["model"]]
        row["max_deficit"] = _compute_max_deficit(window, is_correct, is_correct_by_name[best_name])
    scoring = _summarize_scoring(log, window)
    settings = "; ".join([f"warm-up {warm_up:g}", f"margin {margin:g}", *map(repr, models_by_name.values())])
    return Comparison(
        rows=rows,
        recommended=_select_recommended_model(rows, scoring, margin),
        margin=margin,
        importance=_measure_importance(models_by_name[best_name], log),
        _scoring=scoring,
        _learning_curves={name: compute_learning_curve(hits) for name, hits in is_correct_by_name.items()},
        _provenance={"Input": describe_logs(log), "Settings": settings, "Seeds": NO_SEEDS},
    )
