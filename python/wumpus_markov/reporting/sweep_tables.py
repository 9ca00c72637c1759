"""Formatting of a sweep's metrics as text tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .headers import get_column_header
from .table import Table

PERCENT_FORMATS = dict.fromkeys(
    [
        "accuracy",
        "state_reduction",
        "peak_reduction",
        "byte_reduction",
        "accuracy_loss",
        "held_out_accuracy",
        "held_out_accuracy_loss",
    ],
    ".2%",
)
METRIC_FORMATS = {
    **PERCENT_FORMATS,
    **dict.fromkeys(["correct", "held_out_correct", "n_states", "peak_states", "n_merges"], ",.1f"),
    **dict.fromkeys(["log_loss", "held_out_log_loss"], ".4f"),
    "nbytes": ",.0f",
}
METRIC_TITLES = {
    "state_reduction": "Fewer states than with no merging",
    "peak_reduction": "Fewer peak states than with no merging",
    "accuracy_loss": "Fewer correct predictions",
    "held_out_accuracy_loss": "Fewer correct predictions, held out",
}
_MAX_ALPHA_COLUMNS = 12


def get_metric_title(name: str) -> str:
    return METRIC_TITLES.get(name) or get_column_header(name).capitalize()


def format_with_margins(means: Any, margins: Any, format_spec: str = ".2%") -> Any:
    """Returns an array of strings such as "12.50% ±0.31". A margin that is NaN is omitted."""

    def format_mean(mean: float, margin: float) -> str:
        margin_text = "" if np.isnan(margin) else f" ±{margin:{format_spec}}".removesuffix("%")
        return f"{mean:z{format_spec}}{margin_text}"

    return np.vectorize(format_mean, [object])(means, margins)


def build_grid_table(title: str, alphas: Sequence[int], thresholds: Sequence[int], cells: Any) -> Table:
    """Lays out [threshold, alpha] strings like the paper's tables, with at most 12 evenly spaced alphas."""
    alpha_indices = np.unique(np.linspace(0, len(alphas) - 1, _MAX_ALPHA_COLUMNS).round().astype(int))
    columns = {f"alpha {alphas[index]}": [row[index] for row in cells] for index in alpha_indices}
    if len(alpha_indices) < len(alphas):
        title += f" ({len(alpha_indices)} of {len(alphas)} alphas)"
    return Table({"T": list(thresholds), **columns}, title)
