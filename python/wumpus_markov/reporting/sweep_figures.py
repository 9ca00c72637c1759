"""The figures of a sweep or study. This module arranges its metrics into the panels of `study_plots`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from .._validation import validate_choice
from . import study_plots
from .coordinates import list_coordinates
from .headers import get_column_header
from .plots import AxesArgument
from .study_plots import HeatMap, Points, TradeOffPanel
from .sweep import format_metric
from .sweep_protocols import Recommendation, Study
from .sweep_tables import PERCENT_FORMATS, get_metric_title
from .text import format_settings


def _format_coordinates(coordinates: dict[str, Any]) -> str:
    """Returns text such as "tree, slip 0.1". A model's name is not prefixed by the name of its axis."""
    settings = {axis: label for axis, label in coordinates.items() if axis != "model"}
    return ", ".join(filter(None, [coordinates.get("model"), format_settings(settings)]))


def plot_heat_maps(result: Study, metric_names: Sequence[str], ax: AxesArgument) -> Figure:
    """Plots each metric over alpha and T. `result` has no additional axes."""
    shape = (len(result.thresholds), len(result.alphas))
    heat_maps = []
    for name in metric_names:
        means, _ = result._compute_mean_and_margin(name)
        heat_map = HeatMap(
            title=get_metric_title(name),
            values=means.reshape(shape),
            texts=format_metric(result, name).reshape(shape),
            is_fraction=name in PERCENT_FORMATS,
            is_loss=name.endswith("loss"),
        )
        heat_maps.append(heat_map)
    return study_plots.plot_grid_heat_maps(heat_maps, result.alphas, result.thresholds, ax)


def _compute_trade_off_points(result: Study) -> Points:
    peaks, peak_margins = result._compute_mean_and_margin("peak_states")
    accuracies, accuracy_margins = result._compute_mean_and_margin("accuracy")
    return Points(peaks.ravel(), accuracies.ravel(), peak_margins.ravel(), accuracy_margins.ravel())


def _build_trade_off_panel(result: Study, recommendation: Recommendation) -> TradeOffPanel:
    """Builds a series for each model or variant of `result`, whose cells all learned the same games."""
    series_axes = result.axes
    if "model" in result._mean_axes:
        series_axes |= {"model": result.models}
    series = {}
    for coordinates in list_coordinates(series_axes):
        selected = result.sel(**coordinates)
        name = _format_coordinates(coordinates | ({"model": selected.models[0]} if selected.models else {}))
        series[name] = _compute_trade_off_points(selected)
    baselines = {
        _format_coordinates(coordinates) or "no merging": Points(row["n_states"], row["accuracy"])
        for coordinates, row in zip(list_coordinates(result.axes), result.baselines().rows(), strict=True)
    }
    cell = recommendation.best_cell
    # A model or an unmerged model needs no label, because the legend names it.
    label = "" if cell.alpha is None else f"α {cell.alpha}, T {cell.threshold}"
    if cell.schedule is not None:
        label = f"schedule {cell.schedule}"
    return TradeOffPanel(series, baselines, (cell.peak_states, cell.accuracy, label))


def plot_trade_off(result: Study, recommendations: Sequence[Recommendation], ax: AxesArgument) -> Figure:
    """Plots accuracy against peak states, with a panel for the games of each recommendation."""
    panels_by_title = {
        _format_coordinates(recommendation.game_settings): _build_trade_off_panel(
            result.sel(**recommendation.game_settings), recommendation
        )
        for recommendation in recommendations
    }
    return study_plots.plot_trade_off(panels_by_title, ax)


def plot_along_axis(result: Study, axis: str, metric: str, ax: AxesArgument) -> Figure:
    """Plots the mean of `metric` against `axis`, with a series or panel for each label of the other axes."""
    other_axes = result._mean_axes
    dimension = list(other_axes).index(validate_choice("the axis", axis, other_axes))
    x_values = other_axes.pop(axis)
    means, margins = (
        np.moveaxis(values, dimension, -1) for values in result._compute_mean_and_margin(metric)
    )
    varied_axis_names = [name for name, labels in other_axes.items() if len(labels) > 1]
    series_axis_names = ["threshold"] if "threshold" in varied_axis_names else varied_axis_names[-1:]

    series_by_panel: dict[str, dict[str, Points]] = {}
    for coordinates, index in zip(list_coordinates(other_axes), np.ndindex(means.shape[:-1]), strict=True):
        series_name = _format_coordinates({name: coordinates.pop(name) for name in series_axis_names})
        panel = series_by_panel.setdefault(_format_coordinates(coordinates), {})
        panel[series_name] = Points(x_values, means[index], y_margin=margins[index])
    return study_plots.plot_metric_along_axis(
        series_by_panel, get_column_header(axis), get_column_header(metric), metric in PERCENT_FORMATS, ax
    )
