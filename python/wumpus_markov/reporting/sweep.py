"""The text and tables of a sweep or study."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .blocks import Block
from .coordinates import build_coordinate_columns
from .headers import get_column_header
from .result import NO_SEEDS
from .sweep_protocols import Metrics, Study
from .sweep_tables import build_grid_table, format_with_margins, get_metric_title
from .table import Table
from .text import format_int_sequence, format_settings

_MAX_PRINTED_CELLS = 60
_MAX_SUMMARY_ROWS = 12


def list_default_metrics(result: Study) -> list[str]:
    """Returns the metrics that are shown over alpha and T."""
    return ["peak_reduction", "accuracy_loss", *(["held_out_accuracy_loss"] if result.has_held_out else [])]


def format_metric(result: Metrics, name: str) -> Any:
    """Returns an array of strings: each cell's mean of the metric `name`, with the margin of its interval."""
    return format_with_margins(*result._compute_mean_and_margin(name), result._get_metric_format(name))


def format_heading(result: Study) -> str:
    """Returns a sentence with the input, the settings that are not axes, and the number of seeds."""
    settings = {name: result._settings.get(name) for name in ("history", "backoff", "unit")}
    fixed_settings = {
        name: value
        for name, value in (settings | result._selected_labels).items()
        if value is not None and name not in result.axes
    }
    heading = f"Sweeps of {result._description.source}"
    if fixed_settings:
        heading += f", with {format_settings(fixed_settings)}"
    if result._sample_count > 1:
        heading += f"; means and 95% intervals over {result._sample_count:,} seeds"
    return f"{heading}."


def format_grid_heading(result: Study) -> str:
    """Returns the line that precedes the unmerged model's evaluation in the printed sweep of one log."""
    if not result.alphas:
        return "Sweep of merge schedules. With no merging:"
    return f"Sweep with alpha in {result._settings['unit']}. With no merging:"


def format_baseline(state_count: int, accuracy: float) -> str:
    return f"With no merging: {state_count:,} states and {accuracy:.2%} accuracy."


def _build_grid_tables(result: Study) -> list[Block]:
    """Returns a table over alpha and T for each default metric. `result` has no additional axes."""
    shape = (len(result.thresholds), len(result.alphas))
    return [
        build_grid_table(
            get_metric_title(name),
            result.alphas,
            result.thresholds,
            format_metric(result, name).reshape(shape),
        )
        for name in list_default_metrics(result)
    ]


def _build_row_table(result: Metrics, metric_names: Sequence[str], title: str) -> Table:
    coordinates = build_coordinate_columns(result.axes | result._cell_axes)
    metrics = {name: format_metric(result, name).ravel().tolist() for name in metric_names}
    return Table(coordinates | metrics, title, key_column_count=len(coordinates))


def build_cell_tables(result: Study) -> list[Block]:
    """Returns every cell: as grids if the only axes are alpha and T, and otherwise as rows."""
    if result.alphas and not result.axes:
        return _build_grid_tables(result)
    metric_names = ["accuracy", "n_states", "peak_states", *list_default_metrics(result)]
    return [
        _build_row_table(result, metric_names, "Models, against no merging" if result.models else "Cells")
    ]


def build_tables(result: Study) -> list[Block]:
    """Returns the baselines and every cell, for a report."""
    return [result.baselines(), *build_cell_tables(result)]


def _count_cells(result: Metrics) -> int:
    return math.prod(map(len, result._mean_axes.values()))


def _describe_omitted_cells(result: Metrics) -> str:
    return f"There are {_count_cells(result):,} cells, which table() lists."


def build_printed_cells(result: Study) -> list[Block]:
    """Returns every cell, or a sample of the Pareto front if there are more than `_MAX_PRINTED_CELLS`."""
    if _count_cells(result) <= _MAX_PRINTED_CELLS:
        return build_cell_tables(result)
    if result._game_axes:  # Sizes on different games are not comparable, so they have no common front.
        return [_describe_omitted_cells(result)]
    front = result.find_pareto_front("held_out_accuracy" if result.has_held_out else "accuracy")
    indices = np.unique(np.linspace(0, len(front) - 1, _MAX_SUMMARY_ROWS).round().astype(int))
    title = f"The most accurate cells for their size ({len(indices)} of {len(front)} on the Pareto front)"
    columns = {name: [values[index] for index in indices] for name, values in front.columns.items()}
    return [Table(columns, title, front._formats), _describe_omitted_cells(result)]


def build_printed_tables(result: Study) -> list[Block]:
    return [result.baselines(), *build_printed_cells(result)]


def build_held_out_blocks(result: Metrics, source: str) -> list[Block]:
    """Returns the printed form of held-out metrics, whose test steps `source` describes."""
    heading = f"Held-out metrics from {source}"
    heading += ", as means with 95% intervals." if result._sample_count > 1 else "."
    if _count_cells(result) > _MAX_PRINTED_CELLS:
        return [heading, result.baselines(), _describe_omitted_cells(result)]
    title = "Models, against the unmerged Markov model" if result.models else "Cells, held out"
    return [heading, result.baselines(), _build_row_table(result, result._table_metrics, title)]


def _format_schedule(fields: dict[str, Any]) -> str:
    """Returns text such as "100:5,300:3 in episodes", for the fields of a merge policy."""
    if "merges" not in fields:
        return format_settings(fields)
    return f"{','.join(f'{count}:{threshold}' for count, threshold in fields['merges'])} in {fields['unit']}"


def format_analysis_settings(result: Study) -> str:
    """Returns one line with the models or the grid, and the settings of the analysis that are not varied."""
    settings = {name: value for name, value in result._settings.items() if name not in result._all_axes}
    parts = [
        name if name == model_repr else f"{name}: {model_repr}"
        for name, model_repr in settings.pop("models", {}).items()
    ]
    for label, fields in settings.pop("schedules", {}).items():
        parts.append(f"schedule {label}: {_format_schedule(fields)}")
    for name in ("alphas", "thresholds"):
        if name in settings:
            parts.append(f"{name} {format_int_sequence(settings.pop(name))}")
    if settings:
        parts.append(format_settings(settings))
    return "; ".join(parts)


def build_provenance(result: Study) -> dict[str, str]:
    """Returns descriptions of the input, settings, varied axes and seeds, by heading."""
    varied_axes = [
        f"{get_column_header(name)}: {', '.join(map(str, labels))}"
        for name, labels in result._all_axes.items()
        if name != "seed" and name not in result._cell_axes
    ]
    game_settings = result._description.game_settings
    provenance = {"Input": result._description.source, "Settings": format_analysis_settings(result)}
    if game_settings:
        provenance["Games"] = format_settings(game_settings) + (", except as varied" if varied_axes else "")
    if varied_axes:
        provenance["Varied"] = "; ".join(varied_axes)
    provenance["Seeds"] = format_int_sequence(result._all_axes["seed"]) if game_settings else NO_SEEDS
    return provenance
