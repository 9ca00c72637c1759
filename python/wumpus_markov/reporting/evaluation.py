"""Rendering of the result of `Model.learn` and `Model.evaluate`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import TYPE_CHECKING, Protocol

import numpy as np

from ..errors import Diagnostic, Option
from .blocks import Block
from .table import Table
from .text import format_baselines

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .plots import AxesArgument

PLOT_KINDS = ("curve", "confusion", "players")
_MAX_PLOTTED_PLAYERS = 30
_MAX_PLOTTED_ACTIONS = 12


class _Log(Protocol):
    def __len__(self) -> int: ...
    @property
    def n_episodes(self) -> int: ...
    @property
    def features(self) -> Sequence[str]: ...


class _Evaluation(Protocol):
    learned: bool
    top_k: int | None
    n_states: int
    n_merges: int

    @property
    def settings(self) -> str: ...
    @property
    def total(self) -> int: ...
    @property
    def correct(self) -> int: ...
    @property
    def accuracy(self) -> float: ...
    @property
    def majority_baseline(self) -> float: ...
    @property
    def repeat_baseline(self) -> float: ...
    @property
    def source_shares(self) -> dict[str, float]: ...
    @property
    def unseen_share(self) -> float: ...
    @property
    def blamed(self) -> list[str]: ...
    @property
    def numbers_left_out(self) -> list[str]: ...
    @property
    def top_k_accuracy(self) -> float | None: ...
    @property
    def mean_reciprocal_rank(self) -> float | None: ...
    @property
    def log_loss(self) -> float | None: ...
    def learning_curve(self) -> Table: ...
    def confusion(self) -> Table: ...
    def by_player(self) -> Table: ...


def describe_logs(*logs: _Log) -> str:
    """Returns the description of a log, or of its batches, for the provenance of a report."""
    step_count = sum(map(len, logs))
    size = f"{logs[0].n_episodes:,} episodes" if len(logs) == 1 else f"{len(logs):,} batches"
    return f"a log of {step_count:,} steps in {size}; features: {', '.join(logs[0].features) or 'none'}"


def format_heading(evaluation: _Evaluation) -> str:
    return f"{evaluation.settings}, {'learning online' if evaluation.learned else 'predicting only'}"


def format_source_shares(shares: Mapping[str, float]) -> str:
    return "predictions: " + ", ".join(
        f"{share:.1%} {name.replace('_', ' ')}" for name, share in shares.items()
    )


def format_interval(low: float, high: float, episode_count: int) -> str:
    scope = f"across {episode_count:,} episodes" if episode_count > 1 else "for this episode alone"
    return f"95% interval: {low:.2%} to {high:.2%}, {scope}"


def format_metrics(evaluation: _Evaluation) -> list[str]:
    merges = f" after {evaluation.n_merges:,} merges" if evaluation.n_merges else ""
    lines = [
        f"accuracy: {evaluation.accuracy:.2%} ({evaluation.correct:,} of {evaluation.total:,})",
        format_baselines(evaluation.majority_baseline, evaluation.repeat_baseline),
        format_source_shares(evaluation.source_shares),
        f"states: {evaluation.n_states:,}{merges}",
    ]
    if evaluation.top_k is not None:
        lines.append(f"top-{evaluation.top_k} accuracy: {evaluation.top_k_accuracy:.2%}")
        lines.append(
            f"mean reciprocal rank in the top {evaluation.top_k}: {evaluation.mean_reciprocal_rank:.4f}"
        )
    if evaluation.log_loss is not None:
        lines.append(f"log loss: {evaluation.log_loss:.4f} nats a step")
    return lines


def build_recommendations(
    evaluation: _Evaluation, *, is_mixture: bool, has_explicit_features: bool
) -> list[Block]:
    """Returns a diagnostic for unseen states, for unused measurements, and for accuracy at a baseline."""
    recommendations: list[Block] = []
    if evaluation.blamed:
        names = ", ".join(map(repr, evaluation.blamed))
        message = f"{evaluation.unseen_share:.0%} of the steps were in unseen states, because of {names}"
        recommendations.append(Diagnostic(message, t"try {Option('ignore', evaluation.blamed)}"))
    if evaluation.numbers_left_out and not has_explicit_features:
        names = ", ".join(map(repr, evaluation.numbers_left_out))
        hint = t"" if is_mixture else t"a new tree or mixture reads them, and {Option('bins')} makes labels"
        recommendations.append(Diagnostic(f"numbers left out: {names}", hint))
    if evaluation.accuracy <= max(evaluation.majority_baseline, evaluation.repeat_baseline) < 1:
        remedies = [] if is_mixture else ["the mixture model"]
        remedies += ["more steps to learn from", "features that say what the player saw"]
        if not evaluation.learned:
            remedies.append("learning online, if these players or levels are new")
        recommendations.append(f"This is no better than a baseline. Try {', or '.join(remedies)}.")
    return recommendations


def plot_evaluation(evaluation: _Evaluation, kind: str, ax: AxesArgument) -> Figure:
    """`kind` is one of `PLOT_KINDS`."""
    from . import plots

    match kind:
        case "curve":
            return plots.plot_learning_curves({evaluation.settings: evaluation.learning_curve()}, ax)
        case "confusion":
            return _plot_confusion(evaluation.confusion(), ax)
        case _:
            return _plot_player_accuracy(evaluation.by_player(), ax)


def _plot_player_accuracy(table: Table, ax: AxesArgument) -> Figure:
    from . import plots

    rows = sorted(table.rows(), key=lambda row: -row["total"])[:_MAX_PLOTTED_PLAYERS]
    title = "Accuracy by player"
    if len(rows) < len(table):
        title += f" (the {len(rows)} of {len(table):,} with the most steps)"
    figure, [axes] = plots.create_figure(title, 1, (7, 1.5 + len(rows) / 3.5), ax)
    names = [row["player"] or "(everyone)" for row in rows]
    plots.draw_bars(axes, names, {"accuracy": [row["accuracy"] for row in rows]})
    return figure


def _plot_confusion(table: Table, ax: AxesArgument) -> Figure:
    from . import plots

    pairs = table.rows()
    step_counts = Counter[str]()
    for pair in pairs:
        step_counts[pair["action"]] += pair["steps"]
    actions = [action for action, _ in step_counts.most_common(_MAX_PLOTTED_ACTIONS)]
    indices = {action: index for index, action in enumerate(actions)}
    # Two extra columns make each row sum to the step count of its action. They are shown only if non-zero.
    column_labels = [*actions, "(other)", "(no prediction)"]
    counts = np.zeros((len(actions), len(column_labels)), dtype=np.int64)
    for pair in pairs:
        if pair["action"] in indices:
            column = -1 if pair["prediction"] is None else indices.get(pair["prediction"], -2)
            counts[indices[pair["action"]], column] += pair["steps"]
    is_shown = counts.any(0) | (np.arange(len(column_labels)) < len(actions))
    counts = counts[:, is_shown]
    column_labels = list(compress(column_labels, is_shown))

    scope = f" of the {len(actions)} most frequent actions" if len(step_counts) > len(actions) else ""
    size = (max(6, 2 + 0.6 * len(column_labels)), 2.8 + 0.35 * len(actions))
    figure, [axes] = plots.create_figure(f"Confusion: steps{scope}, shaded by share of the row", 1, size, ax)
    cell_texts = [[f"{count:,}" for count in row] for row in counts]
    plots.draw_heat_map(axes, counts / counts.sum(1, keepdims=True), column_labels, actions, cell_texts)
    axes.set(xlabel="prediction", ylabel="action")
    for label in axes.get_xticklabels():
        label.set(rotation=40, horizontalalignment="right", rotation_mode="anchor")
    return figure
