"""The result of learning or evaluating a log."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._statistics import ClusterCounts, compute_clustered_interval
from .._validation import validate_choice, validate_int
from ..errors import ArgumentError, Option
from ..logs.actions import Action, convert_actions
from ..logs.log import Log, decode_labels
from ..reporting import evaluation as rendering
from ..reporting.blocks import Block
from ..reporting.column import CodedColumn, ColumnValues
from ..reporting.result import NO_SEEDS, Result
from ..reporting.table import Table
from .step_metrics import build_action_table, count_correct_by_game, count_correct_by_segment, encode_actions

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..reporting.plots import AxesArgument

PREDICTION_SOURCES = (None, "exact", "merged", "backed_off")
"""The names of the variants of the Rust `PredictionSource`, by discriminant."""

_DICT_FIELDS = [
    "settings",
    "total",
    "correct",
    "accuracy",
    "majority_baseline",
    "repeat_baseline",
    "n_states",
    "n_merges",
    "source_shares",
    "unseen_share",
    "blamed",
    "numbers_left_out",
    "top_k",
    "top_k_accuracy",
    "mean_reciprocal_rank",
    "log_loss",
]


class _Model(Protocol):
    _kind: ClassVar[str]
    _core: _core.Model


class Metrics(NamedTuple):
    """Totals over all the steps of a training session."""

    step_count: int
    correct_count: int
    merged_count: int
    backed_off_count: int
    unpredicted_count: int
    unseen_count: int
    top_k_correct_count: int
    total_reciprocal_rank: float
    total_log_loss: float
    unseen_features: list[str]


class StepPredictions(NamedTuple):
    """Arrays with one entry per step, grouped by episode."""

    action_ids: NDArray[np.uint32]
    source_indices: NDArray[np.uint8]
    is_correct: NDArray[np.bool_]
    probabilities: NDArray[np.float64]


class _ModelDescription(NamedTuple):
    settings: str
    actions: list[Action]
    features: list[str]
    has_explicit_features: bool
    is_mixture: bool


def compute_learning_curve(is_correct: NDArray[np.bool_], point_count: int = 25) -> Table:
    """Returns the accuracy in each of `point_count` equal intervals of steps, and the cumulative accuracy."""
    step_count = len(is_correct)
    boundaries = np.unique(np.linspace(0, step_count, min(point_count, step_count) + 1).round().astype(int))
    correct_counts = np.add.reduceat(is_correct, boundaries[:-1], dtype=np.int64)
    columns = {
        "steps": boundaries[1:].tolist(),
        "accuracy": (correct_counts / np.diff(boundaries)).tolist(),
        "so_far": (correct_counts.cumsum() / boundaries[1:]).tolist(),
    }
    return Table(columns, "Learning curve", {"accuracy": ".2%", "so_far": ".2%"})


class Evaluation(Result):
    """The result of `Model.learn` or `Model.evaluate`. A step without a prediction counts as incorrect.

    The per-step arrays and tables are available only if the steps were kept; see `keep_steps`.

    >>> result = wm.MarkovModel().learn(wm.Log.from_sequences([["left", "right"] * 3]))
    >>> result.predictions.tolist()
    [None, 'left', 'left', 'right', 'left', 'right']
    >>> result.correct, result.total, result.majority_baseline
    (4, 6, 0.5)
    """

    _title = "Evaluation"

    def __init__(
        self,
        model: _Model,
        session: _core.TrainingSession,
        batches: list[Log],
        *,
        learned: bool,
        top_k: int | None,
        is_scored: bool,
        keeps_steps: bool,
    ) -> None:
        """If `keeps_steps` is false, `batches` need only hold the last batch."""
        self._model = model
        self._session = session
        has_typed_actions = model._core.has_typed_actions
        self._batches = [log._match_action_type(has_typed_actions) for log in batches] if keeps_steps else []
        self._measurement_names = batches[0].measurements
        self._is_scored = is_scored
        self.learned: bool = learned
        """Whether each step was learned after it was predicted."""
        self.top_k: int | None = top_k
        """The `top_k` argument of the call."""
        sizes = session.model_sizes
        self.n_states: int = sizes.state_count
        """The model's `n_states` after the last step."""
        self.n_merges: int = sizes.merge_count
        """The number of merges since the model was created."""

    # These five values come from the model or the session, and are computed on first use.

    @cached_property
    def _metrics(self) -> Metrics:
        return Metrics(**self._session.collect_metrics())

    @cached_property
    def _baseline_counts(self) -> tuple[int, int]:
        return self._session.count_baselines()

    @cached_property
    def _step_predictions(self) -> StepPredictions:
        self._require_batches()
        return StepPredictions(**self._session.collect_step_predictions())

    @cached_property
    def _ranked_action_ids(self) -> NDArray[np.uint32]:
        self._require_batches()
        if self.top_k is None:
            raise ArgumentError("the actions were not ranked", t"pass {Option('top_k')}")
        if self.top_k == 1:
            return self._step_predictions.action_ids[:, np.newaxis]
        return self._session.collect_rankings()

    @cached_property
    def _model_description(self) -> _ModelDescription:
        core_model = self._model._core
        return _ModelDescription(
            settings=repr(self._model),
            actions=convert_actions(core_model.actions, core_model.has_typed_actions),
            features=[feature.name for feature in core_model.features],
            has_explicit_features=core_model.has_explicit_features,
            is_mixture=self._model._kind == "Mixture",
        )

    def __getstate__(self) -> dict[str, Any]:
        """Replaces the model and the session, which are large or not picklable, with the values from them."""
        names = ["_metrics", "_baseline_counts", "_model_description"]
        if self._batches:
            names.append("_step_predictions")
            if self.top_k is not None:
                names.append("_ranked_action_ids")
        computed_values = {name: getattr(self, name) for name in names}
        return vars(self) | computed_values | {"_model": None, "_session": None}

    def _require_batches(self) -> list[Log]:
        if not self._batches:
            raise ArgumentError("the results for each step were not kept", "pass keep_steps=True")
        return self._batches

    @property
    def settings(self) -> str:
        """The `repr` of the model."""
        return self._model_description.settings

    @property
    def total(self) -> int:
        """The number of steps."""
        return self._metrics.step_count

    @property
    def correct(self) -> int:
        """The number of correctly predicted steps."""
        return self._metrics.correct_count

    @property
    def accuracy(self) -> float:
        """`correct` as a fraction of `total`."""
        return self.correct / self.total

    @cached_property
    def _game_counts(self) -> ClusterCounts:
        return count_correct_by_game(self._require_batches(), self.hits)

    def interval(self) -> tuple[float, float]:
        """Returns the lower and upper bounds of the 95% confidence interval of `accuracy`.

        The interval is across episodes, and the players of one game count as one episode. A single episode is
        divided into 10 consecutive segments instead, and its interval holds for that episode alone.
        """
        counts = self._game_counts
        if counts.cluster_count == 1:
            counts = count_correct_by_segment(self._sort_hits_into_training_order())
        return compute_clustered_interval(counts, counts)

    @property
    def source_shares(self) -> dict[str, float]:
        """The shares of the steps with an exact, merged or backed-off prediction, or with none."""
        metrics = self._metrics
        counts = {
            "merged": metrics.merged_count,
            "backed_off": metrics.backed_off_count,
            "none": metrics.unpredicted_count,
        }
        counts = {"exact": self.total - sum(counts.values()), **counts}
        return {source: count / self.total for source, count in counts.items()}

    @property
    def unseen_share(self) -> float:
        """The share of the steps in a state that the model had not learned."""
        return self._metrics.unseen_count / self.total

    @property
    def blamed(self) -> list[str]:
        """If `unseen_share` exceeds one half, the features whose removal would make most states recur."""
        return self._metrics.unseen_features

    @property
    def top_k_accuracy(self) -> float | None:
        """The share of the steps whose action was among the `top_k` most probable, if `top_k` was given."""
        return None if self.top_k is None else self._metrics.top_k_correct_count / self.total

    @property
    def mean_reciprocal_rank(self) -> float | None:
        """The mean of 1 / rank of the true action, if `top_k` was given. A rank past `top_k` gives 0."""
        return None if self.top_k is None else self._metrics.total_reciprocal_rank / self.total

    @property
    def log_loss(self) -> float | None:
        """The mean log loss in nats, if `log_loss` or `top_k` was given.

        1% of the probability is spread uniformly over the known actions plus one, so that the loss is finite.
        """
        return self._metrics.total_log_loss / self.total if self._is_scored else None

    @property
    def majority_baseline(self) -> float:
        """The accuracy of always predicting the most frequent action of these steps."""
        majority_count, _ = self._baseline_counts
        return majority_count / self.total

    @property
    def repeat_baseline(self) -> float:
        """The accuracy of always predicting the previous action, which fails at an episode's first step."""
        _, repeat_count = self._baseline_counts
        return repeat_count / self.total

    @property
    def numbers_left_out(self) -> list[str]:
        """The log's measurements that are not among the model's features."""
        return [name for name in self._measurement_names if name not in self._model_description.features]

    @cached_property
    def predictions(self) -> NDArray[np.object_]:
        """The predicted action of each step, or None."""
        return decode_labels(self._model_description.actions, self._step_predictions.action_ids)

    @cached_property
    def ranked_actions(self) -> NDArray[np.object_]:
        """The `top_k` most probable actions of each step, in descending order, so column 0 is `predictions`.

        There are no more columns than the model has actions. A row with fewer candidates ends with None.
        """
        return decode_labels(self._model_description.actions, self._ranked_action_ids)

    @property
    def hits(self) -> NDArray[np.bool_]:
        """Whether the prediction of each step was correct."""
        return self._step_predictions.is_correct

    @property
    def probabilities(self) -> NDArray[np.float64]:
        """The predicted probability of each step's action, smoothed as for `log_loss`."""
        if not self._is_scored:
            raise ArgumentError("the probabilities were not computed", "pass log_loss=True")
        return self._step_predictions.probabilities

    @property
    def source_rows(self) -> NDArray[np.int64]:
        """The row index of each step in the table that was read."""
        return np.concatenate([log.source_rows for log in self._require_batches()])

    def table(self) -> Table:
        """Returns a row for each step. With `top_k`, `prediction_2` and so on are the lower ranks."""
        columns: dict[str, ColumnValues] = {
            "row": self.source_rows,
            "action": encode_actions(self._batches),
            "prediction": self._encode_predictions(self._step_predictions.action_ids),
            "correct": self.hits,
            "source": CodedColumn(PREDICTION_SOURCES, self._step_predictions.source_indices),
        }
        if self._is_scored:
            columns["probability"] = self.probabilities
        if self.top_k is not None:
            for rank, action_ids in enumerate(self._ranked_action_ids.T[1:], 2):
                columns[f"prediction_{rank}"] = self._encode_predictions(action_ids)
        return Table(columns)

    def _encode_predictions(self, action_ids: NDArray[np.uint32]) -> CodedColumn:
        return CodedColumn.from_ids(self._model_description.actions, action_ids)

    def _sort_hits_into_training_order(self) -> NDArray[np.bool_]:
        """Returns `hits` in training order, which differs only if episodes are interleaved."""
        hits_by_batch = np.split(self.hits, np.cumsum([len(log) for log in self._batches[:-1]], dtype=int))
        return np.concatenate(
            [
                log._sort_into_training_order(hits)
                for log, hits in zip(self._batches, hits_by_batch, strict=True)
            ]
        )

    def learning_curve(self, points: int = 25) -> Table:
        """Returns the accuracy in each of `points` equal intervals of steps, and since the start."""
        return compute_learning_curve(
            self._sort_hits_into_training_order(), validate_int("points", points, 1)
        )

    def confusion(self) -> Table:
        """Returns the number of steps with each pair of action and prediction, in descending order."""
        actions = (action for log in self._require_batches() for action in log.actions.tolist())
        pair_counts = Counter(zip(actions, self.predictions.tolist(), strict=True))
        rows = [
            {"action": action, "prediction": prediction, "steps": step_count}
            for (action, prediction), step_count in pair_counts.most_common()
        ]
        return Table.from_rows(rows, "Confusion")

    def by_action(self) -> Table:
        """Returns a row for each action, with its precision, recall and F1 score, the most frequent first.

        `total` counts the steps with the action, and `predicted` the steps on which it was predicted.
        `precision` is None if the action was never predicted, and `recall` is None if it never occurred.
        """
        predictions = self._encode_predictions(self._step_predictions.action_ids)
        return build_action_table(encode_actions(self._require_batches()), predictions, self.hits)

    def by_player(self) -> Table:
        """Returns a row for each player, with their step count and accuracy."""
        players = [
            player for log in self._require_batches() for player in np.repeat(log.players, log.lengths)
        ]
        correct_counts = Counter(np.array(players, dtype=object)[self.hits])
        rows = [
            {
                "player": player,
                "total": total,
                "correct": correct_counts[player],
                "accuracy": correct_counts[player] / total,
            }
            for player, total in Counter(players).items()
        ]
        return Table.from_rows(rows, "Accuracy by player", accuracy=".2%")

    def by_episode(self) -> Table:
        """Returns a row for each episode that has steps, in the log's order.

        If the steps were scored, it has a `log_loss` column, which is highest for the most unusual episodes.
        """
        names, players, lengths = _join_episodes(self._require_batches())
        step_counts = np.array([length for length in lengths if length])
        first_steps = np.cumsum(step_counts) - step_counts
        correct_counts = np.add.reduceat(self.hits, first_steps, dtype=np.int64)
        columns: dict[str, list[Any]] = {"episode": list(compress(names, lengths))}
        if any(players):
            columns["player"] = list(compress(players, lengths))
        columns["total"] = step_counts.tolist()
        columns["correct"] = correct_counts.tolist()
        columns["accuracy"] = (correct_counts / step_counts).tolist()
        if self._is_scored:
            columns["log_loss"] = (
                np.add.reduceat(-np.log(self.probabilities), first_steps) / step_counts
            ).tolist()
        return Table(columns, "Accuracy by episode", {"accuracy": ".2%", "log_loss": ".3f"})

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _DICT_FIELDS}

    def plot(self, kind: str = "curve", *, ax: AxesArgument = None) -> Figure:
        """Plots the result.

        kind: "curve" for the learning curve, "confusion" for the confusion matrix, or "players" for the
            accuracy on each player.
        """
        return rendering.plot_evaluation(self, validate_choice("kind", kind, rendering.PLOT_KINDS), ax)

    def _build_recommendations(self) -> list[Block]:
        description = self._model_description
        return rendering.build_recommendations(
            self, is_mixture=description.is_mixture, has_explicit_features=description.has_explicit_features
        )

    def _build_blocks(self) -> list[Block]:
        return [rendering.format_heading(self), *self._build_summary()]

    def _build_summary(self) -> list[Block]:
        accuracy_line, *other_lines = rendering.format_metrics(self)
        interval_lines = (
            [rendering.format_interval(*self.interval(), self._game_counts.cluster_count)]
            if self._batches
            else []
        )
        return [accuracy_line, *interval_lines, *other_lines, *self._build_recommendations()]

    def _has_several_players(self) -> bool:
        return any(len(log._core.players) > 1 for log in self._batches)

    def _build_figures(self) -> Iterator[Figure]:
        yield self.plot("curve")
        yield self.plot("confusion")
        if self._has_several_players():
            yield self.plot("players")

    def _build_tables(self) -> list[Block]:
        return [
            self.learning_curve(),
            self.by_action(),
            self.confusion(),
            *([self.by_player()] if self._has_several_players() else []),
        ]

    def _get_provenance(self) -> dict[str, str]:
        input_description = rendering.describe_logs(*self._require_batches())
        return {"Input": input_description, "Settings": rendering.format_heading(self), "Seeds": NO_SEEDS}


def _join_episodes(batches: list[Log]) -> tuple[list[str], list[str | None], list[int]]:
    """Returns the name, player and step count of each episode, joining those that span batches."""
    names: list[str] = []
    players: list[str | None] = []
    lengths: list[int] = []
    previous_last_action = None
    for log in batches:
        first_action, last_action = log._core.boundary_actions
        continued_count = int(previous_last_action is not None and first_action is not None)
        if continued_count:
            lengths[-1] += int(log.lengths[0])
        names += log._core.episode_names[continued_count:]
        players += log.players[continued_count:].tolist()
        lengths += log.lengths[continued_count:].tolist()
        previous_last_action = last_action
    return names, players, lengths
