"""`importance`: Breiman's permutation importance of each feature for a model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .. import _core
from .._validation import validate_int
from ..errors import LogError
from ..logs.log import Log, require_log
from ..models.base import Model, require_model
from ..reporting import importance as rendering
from ..reporting.blocks import Block
from ..reporting.evaluation import describe_logs
from ..reporting.result import Result
from ..reporting.table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..reporting.plots import AxesArgument

_TRAINING_FRACTION = 0.7
MIN_SPLIT_STEPS = 2
# A feature is reported as target leakage if the model makes almost no errors, and the feature's accuracy
# drop is large both in absolute terms and relative to the second largest drop.
_MAX_LEAKAGE_ERROR_RATE = 0.02
_MIN_LEAKAGE_DROP = 0.2
_MIN_LEAKAGE_DROP_RATIO = 4


@dataclass(eq=False, repr=False)
class Importance(Result):
    """The result of `importance`.

    >>> training_log, test_log = wm.simulate(games=200).split(0.7)
    >>> model = wm.MarkovModel(features=["stench", "glitter"])
    >>> model.learn(training_log).total
    1337
    >>> [(row["feature"], round(row["accuracy_drop"], 3)) for row in wm.importance(model, test_log).rows]
    [('stench', 0.121), ('glitter', 0.046)]
    """

    rows: list[dict[str, Any]]
    """A dict for each feature, in descending order of `accuracy_drop`."""
    settings: str
    """A description of the model."""
    total: int
    """The number of evaluated steps."""
    accuracy: float
    """The accuracy with no feature shuffled."""
    _majority_baseline: float
    _repeat_baseline: float
    _provenance: dict[str, str]

    _title = "Importance of features"

    def table(self) -> Table:
        """Returns `rows` as a table."""
        return rendering.build_table(self)

    def to_dict(self) -> dict[str, Any]:
        return {"settings": self.settings, "total": self.total, "accuracy": self.accuracy, "rows": self.rows}

    def plot(self, *, ax: AxesArgument = None) -> Figure:
        """Plots a bar for each of the 20 most important features."""
        return rendering.plot_importance(self, ax)

    def _find_leaking_feature(self) -> str | None:
        if not self.rows or 1 - self.accuracy > _MAX_LEAKAGE_ERROR_RATE:
            return None
        second_drop = self.rows[1]["accuracy_drop"] if len(self.rows) > 1 else 0
        if self.rows[0]["accuracy_drop"] < max(_MIN_LEAKAGE_DROP, _MIN_LEAKAGE_DROP_RATIO * second_drop):
            return None
        return str(self.rows[0]["feature"])

    def _build_blocks(self) -> list[Block]:
        return rendering.build_blocks(self)

    def _get_provenance(self) -> dict[str, str]:
        return self._provenance


def split_for_importance(log: Log) -> tuple[Log, Log]:
    """Returns about the first 70% of the steps in training order, and the rest. It may cut episodes."""
    if len(log) < MIN_SPLIT_STEPS:
        raise LogError(
            f"an untrained model needs a step to learn and a step to predict, and the log has {len(log)}",
            "pass a longer log, or a trained model",
        )
    fraction = min(_TRAINING_FRACTION, (len(log) - 1) / len(log))
    training_core, test_core = _core.split_in_training_order(log._core, fraction)
    return Log(training_core), Log(test_core)


def compute_permutation_importance(model: Model, log: Log, seed: int) -> Importance:
    """Evaluates a trained model on `log`, with each feature in turn shuffled."""
    unshuffled = model.evaluate(log, keep_steps=False)
    correct_counts = _core.evaluate_permuted_features(model._core, log._core, seed)
    rows: list[dict[str, Any]] = [
        {"feature": feature, "accuracy_drop": (unshuffled.correct - correct_count) / unshuffled.total}
        for feature, correct_count in zip(model.features, correct_counts, strict=True)
    ]
    return Importance(
        rows=sorted(rows, key=lambda row: row["accuracy_drop"], reverse=True),
        settings=unshuffled.settings,
        total=unshuffled.total,
        accuracy=unshuffled.accuracy,
        _majority_baseline=unshuffled.majority_baseline,
        _repeat_baseline=unshuffled.repeat_baseline,
        _provenance={"Input": describe_logs(log), "Settings": repr(model), "Seeds": str(seed)},
    )


def importance(model: Model, log: Log, *, seed: int = 0) -> Importance:
    """Measures the accuracy that `model` loses when each feature in turn is shuffled across the steps.

    model: any model, which is not changed. If it is untrained, a copy learns about the first 70% of the steps
        of `log`, and is evaluated on the rest.
    log: for a trained model, held-out steps, because the model may have memorized its training steps.
    seed: the seed of the shuffles.
    """
    require_model(model)
    require_log(log)
    seed = validate_int("seed", seed)
    if not model.n_steps:
        training_log, log = split_for_importance(log)
        model = model.copy()
        model.learn(training_log)
    return compute_permutation_importance(model, log, seed)
