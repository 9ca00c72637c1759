"""`ablate`: the paper's Graph 1, which measures what each group of features contributes."""

from dataclasses import dataclass
from itertools import combinations
from math import prod
from typing import TYPE_CHECKING, Any

from ..errors import ArgumentError, Option
from ..logs.log import Log, require_log
from ..models.evaluation import Evaluation
from ..models.markov import MarkovModel
from ..reporting import ablation as rendering
from ..reporting.blocks import Block
from ..reporting.evaluation import describe_logs
from ..reporting.result import NO_SEEDS, Result
from ..reporting.table import Table
from ..sweeps.axes import FeatureSets, label_feature_sets

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..reporting.plots import AxesArgument

PAPER_GROUPS = {
    "percepts": ["stench", "breeze", "glitter", "bump", "scream"],
    "gold": ["has_gold"],
    "neighbours": ["adj_up", "adj_down", "adj_right", "adj_left"],
}
_MAX_GROUPS = 10


@dataclass(eq=False, repr=False)
class Ablation(Result):
    """The result of `ablate`.

    >>> result = wm.ablate(wm.simulate(games=200), {"stench": ["stench"], "glitter": ["glitter"]})
    >>> result.table()["accuracy"].round(3).tolist()
    [0.35, 0.383, 0.382]
    """

    rows: list[dict[str, Any]]
    """A dict for each combination of groups."""
    settings: str
    """A description of the model's parameters."""
    majority_baseline: float
    """The accuracy of always predicting the most frequent action."""
    repeat_baseline: float
    """The accuracy of always predicting the previous action."""
    _input_description: str

    _title = "Ablation"

    def table(self) -> Table:
        """Returns `rows` as a table."""
        return rendering.build_table(self)

    def to_dict(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "settings": self.settings,
            "majority_baseline": self.majority_baseline,
            "repeat_baseline": self.repeat_baseline,
        }

    def plot(self, *, ax: AxesArgument = None) -> Figure:
        """Plots the accuracy and the share of states visited, for the 20 most accurate combinations."""
        return rendering.plot_ablation(self, ax)

    def _build_blocks(self) -> list[Block]:
        return rendering.build_blocks(self)

    def _build_summary(self) -> list[Block]:
        return rendering.build_summary(self)

    def _get_provenance(self) -> dict[str, str]:
        return {"Input": self._input_description, "Settings": self.settings, "Seeds": NO_SEEDS}


def _get_default_groups(log: Log) -> FeatureSets:
    if all(name in log.features for group in PAPER_GROUPS.values() for name in group):
        return PAPER_GROUPS
    return [[name] for name in log.features if name not in log.measurements] or [[]]


def _validate_groups(log: Log, groups: FeatureSets) -> dict[str, list[str]]:
    groups_by_name = label_feature_sets("groups", groups)
    for group in groups_by_name.values():
        for feature in group:
            if feature in log.measurements:
                raise ArgumentError(
                    f"{feature!r} is a measurement, and ablation needs categorical features",
                    t"read the log with {Option('bins')} for that feature",
                )
    if len(groups_by_name) > _MAX_GROUPS:
        raise ArgumentError(
            f"{len(groups_by_name)} groups have too many combinations", f"pass at most {_MAX_GROUPS} groups"
        )
    return groups_by_name


def _build_row(label: str, log: Log, evaluation: Evaluation) -> dict[str, Any]:
    visited_count = log._core.state_count
    possible_count = prod(log.n_values.values())
    return {
        "features": label,
        "accuracy": evaluation.accuracy,
        "visited": visited_count,
        # Data frames cannot hold an integer beyond int64, so a larger count becomes a finite float.
        "possible": possible_count if possible_count < 1 << 63 else float(min(possible_count, 10**308)),
        "visited_share": visited_count / possible_count,
        "exact": evaluation.source_shares["exact"],
        "backed_off": evaluation.source_shares["backed_off"],
    }


def ablate(
    log: Log, groups: FeatureSets | None = None, *, history: int = 0, backoff: bool = False
) -> Ablation:
    """Learns `log` once with each non-empty combination of the groups of features.

    groups: at most 10 lists of features, as a list or as a dict by name. By default, the paper's three groups
        if the log has their features, and otherwise one group for each categorical feature.
    history, backoff: as for `MarkovModel`. The defaults give the paper's Initial Model.

    The number of possible states is the product of the features' numbers of values.
    """
    require_log(log)
    groups_by_name = _validate_groups(log, _get_default_groups(log) if groups is None else groups)
    rows = []
    for group_count in range(1, len(groups_by_name) + 1):
        for names in combinations(groups_by_name, group_count):
            features = list(dict.fromkeys(feature for name in names for feature in groups_by_name[name]))
            selected_log = log if features == list(log.features) else log.select(features)
            evaluation = MarkovModel(history=history, backoff=backoff).learn(selected_log)
            rows.append(_build_row(" + ".join(names), selected_log, evaluation))
    # The settings and the baselines are the same for every combination.
    return Ablation(
        rows,
        evaluation.settings,
        evaluation.majority_baseline,
        evaluation.repeat_baseline,
        describe_logs(log),
    )
