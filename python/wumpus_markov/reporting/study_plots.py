"""Plots of sweeps and studies, with a panel for each game setting and 95% confidence intervals."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter

from . import plots
from .pareto import find_pareto_indices
from .plots import AxesArgument

_MAX_PANELS = 12
_MAX_SERIES = 16
# Overlapping confidence bands become unreadable with fewer series than markers do.
_MAX_BAND_SERIES = 6
# Larger scatter plots are rasterized, to limit the size of SVG and PDF files.
_MAX_VECTOR_POINTS = 300
_BASELINE_MARKER: Any = {
    "marker": "*",
    "markersize": 14,
    "markeredgewidth": 0,
    "linestyle": "",
    "zorder": 1.9,
}
_RECOMMENDATION_MARKER: Any = {
    "marker": "o",
    "markersize": 14,
    "color": "black",
    "fillstyle": "none",
    "linestyle": "",
    "zorder": 5,
}


class Points(NamedTuple):
    """Means, and the half-widths of their confidence intervals, which are NaN for a single seed."""

    x: Any
    y: Any
    x_margin: Any = np.nan
    y_margin: Any = np.nan

    @property
    def has_intervals(self) -> bool:
        return not np.isnan(self.y_margin).all()


class TradeOffPanel(NamedTuple):
    """The data of one panel of `plot_trade_off`, in which x is peak states and y is accuracy."""

    series: Mapping[str, Points]
    baselines: Mapping[str, Points]
    """The unmerged models. A baseline with the name of a series is drawn in the colour of that series."""
    recommendation: tuple[float, float, str] | None
    """The x, y and label of the recommended cell."""


class HeatMap(NamedTuple):
    """One metric over alpha and T. `values` and `texts` are indexed [threshold, alpha]."""

    title: str
    values: Any
    texts: Any
    is_fraction: bool
    is_loss: bool


class _Selection(NamedTuple):
    """The series and panels that are drawn, when there are too many to distinguish."""

    series_names: list[str]
    panel_titles: list[str]
    title_suffix: str
    """Says how many were selected, or is empty if all were."""


def _select_series_and_panels(
    series_names: Sequence[str], panel_titles: Sequence[str], max_series: int
) -> _Selection:
    selected_names = plots.sample_evenly(series_names, max_series)
    selected_titles = plots.sample_evenly(panel_titles, _MAX_PANELS)
    notes = []
    if len(selected_names) < len(series_names):
        notes.append(f"{len(selected_names)} of {len(series_names):,} series")
    if len(selected_titles) < len(panel_titles):
        notes.append(f"{len(selected_titles)} of {len(panel_titles):,} panels")
    return _Selection(selected_names, selected_titles, f" ({', '.join(notes)})" if notes else "")


def _describe_intervals(points: Points) -> str:
    return ", with 95% intervals over the seeds" if points.has_intervals else ""


def draw_series(axes: Axes, points: Points, series_index: int, is_connected: bool = True) -> Line2D:
    """Draws a line with a confidence band, or unconnected markers with error bars."""
    x, y, x_margin, y_margin = np.broadcast_arrays(*map(np.atleast_1d, points))
    style = plots.get_series_style(series_index)
    if is_connected and len(x) > 1:
        if points.has_intervals:
            axes.fill_between(x, y - y_margin, y + y_margin, color=style["color"], alpha=0.2, linewidth=0)
        [line] = axes.plot(x, y, linestyle="-", markersize=4 if len(x) <= 25 else 2, **style)
        return line
    if points.has_intervals:
        x_error = None if np.isnan(x_margin).all() else x_margin
        axes.errorbar(x, y, y_margin, x_error, fmt="none", ecolor=style["color"], capsize=3, linewidth=1)
    [markers] = axes.plot(x, y, linestyle="", markersize=6, **style)
    return markers


def configure_size_axis(axes: Axes, sizes: Any, label: str) -> None:
    """Labels the x axis, and makes it logarithmic if `sizes` span more than a factor of 12."""
    if np.min(sizes) > 0 and (ratio := np.max(sizes) / np.min(sizes)) > 12:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if ratio < 300 else (1,), numticks=6))
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        axes.locator_params("x", nbins=6)
    plots.format_count_axis(axes.xaxis)
    axes.set_xlabel(label)


def draw_recommendation(axes: Axes, x: float, y: float, label: str = "") -> Line2D:
    """Circles the recommended point."""
    [marker] = axes.plot(x, y, **_RECOMMENDATION_MARKER)
    if label:
        background = {"facecolor": "white", "edgecolor": "none", "pad": 1, "alpha": 0.8}
        axes.annotate(
            plots.format_label(label),
            (x, y),
            (8, -15),
            textcoords="offset points",
            fontsize=8,
            bbox=background,
        )
    return marker


def _compute_pareto_frontier(points: Points) -> Points:
    """Returns the points that no other point beats on both low x and high y, in order of x."""
    frontier_indices = find_pareto_indices(points.x, points.y)
    return Points(*(values[frontier_indices] for values in np.broadcast_arrays(*points)))


def _draw_trade_off_markers(axes: Axes, panel: TradeOffPanel, series_names: list[str]) -> dict[str, Line2D]:
    """Draws all cells, the baselines and the recommendation of one panel. Returns their legend handles."""
    handles = {}
    for series_index, name in enumerate(series_names):
        points = panel.series[name]
        if len(points.x) > 1:
            colour = plots.get_series_style(series_index)["color"]
            is_rasterized = len(points.x) > _MAX_VECTOR_POINTS
            axes.plot(points.x, points.y, ".", color=colour, alpha=0.3, zorder=1, rasterized=is_rasterized)
            [handles["other cells"]] = axes.plot([], [], ".", color=plots.GREY)
    for name, baseline in panel.baselines.items():
        if name in series_names:
            colour = plots.get_series_style(series_names.index(name))["color"]
            axes.plot(baseline.x, baseline.y, color=colour, **_BASELINE_MARKER)
        elif name not in panel.series:
            axes.plot(baseline.x, baseline.y, color="black", **_BASELINE_MARKER)
    [handles["no merging"]] = axes.plot([], [], color="black", **_BASELINE_MARKER)
    if panel.recommendation:
        handles["recommended"] = draw_recommendation(axes, *panel.recommendation)
    return handles


def plot_trade_off(panels_by_title: Mapping[str, TradeOffPanel], ax: AxesArgument = None) -> Figure:
    """Plots accuracy against peak states, with a line along the Pareto frontier of each series."""
    first_panel = next(iter(panels_by_title.values()))
    selection = _select_series_and_panels(list(first_panel.series), list(panels_by_title), _MAX_SERIES)
    intervals = _describe_intervals(first_panel.series[selection.series_names[0]])
    figure, panel_axes = plots.create_figure(
        f"Accuracy against size{intervals}{selection.title_suffix}", len(selection.panel_titles), ax=ax
    )
    series_handles: dict[str, Line2D] = {}
    marker_handles: dict[str, Line2D] = {}
    for axes, title in zip(panel_axes, selection.panel_titles, strict=True):
        panel = panels_by_title[title]
        for series_index, name in enumerate(selection.series_names):
            frontier = _compute_pareto_frontier(panel.series[name])
            series_handles[name or "best for its size"] = draw_series(axes, frontier, series_index)
        marker_handles |= _draw_trade_off_markers(axes, panel, selection.series_names)
        sizes = np.hstack([points.x for points in (*panel.series.values(), *panel.baselines.values())])
        configure_size_axis(axes, sizes, "peak states")
        axes.set_title(plots.format_label(title, 80, 40), fontsize=10)
        plots.configure_accuracy_axis(axes)
    legend_entries = [(handle, name) for name, handle in (*series_handles.items(), *marker_handles.items())]
    plots.add_legend(panel_axes, legend_entries, ax)
    return figure


def plot_metric_along_axis(
    series_by_panel: Mapping[str, Mapping[str, Points]],
    x_label: str,
    y_label: str,
    is_fraction: bool,
    ax: AxesArgument = None,
) -> Figure:
    """Plots one metric against the values of one study axis, which are the `x` of every series.

    Non-numeric values are unordered categories, so no line connects them.
    """
    first_panel = next(iter(series_by_panel.values()))
    x_values = list(next(iter(first_panel.values())).x)
    is_numeric = all(type(value) in (int, float) for value in x_values)
    max_series = _MAX_BAND_SERIES if is_numeric else _MAX_SERIES
    series_names, panel_titles, title_suffix = _select_series_and_panels(
        list(first_panel), list(series_by_panel), max_series
    )
    order = np.argsort(x_values) if is_numeric else np.arange(len(x_values))
    intervals = _describe_intervals(first_panel[series_names[0]])
    figure, panel_axes = plots.create_figure(
        f"{y_label.capitalize()} by {x_label}{intervals}{title_suffix}", len(panel_titles), ax=ax
    )
    handles = {}
    for axes, title in zip(panel_axes, panel_titles, strict=True):
        for series_index, name in enumerate(series_names):
            points = series_by_panel[title][name]
            # Within a category, each series is offset so that the error bars do not overlap.
            category_offset = 0.5 * ((series_index + 0.5) / len(series_names) - 0.5)
            x = np.take(x_values, order) if is_numeric else order + category_offset
            sorted_points = Points(x, points.y[order], y_margin=points.y_margin[order])
            handles[name] = draw_series(axes, sorted_points, series_index, is_connected=is_numeric)
        if not is_numeric:
            axes.set_xticks(order, [plots.format_label(value, 42, 14) for value in x_values], fontsize=8)
            axes.set_xlim(-0.5, len(x_values) - 0.5)
            axes.tick_params("x", labelrotation=90 if len(x_values) > 4 else 0)
        elif all(type(value) is int for value in x_values):
            axes.locator_params("x", integer=True, nbins=6)
        axes.set_title(plots.format_label(title, 80, 40), fontsize=10)
        axes.set(xlabel=x_label, ylabel=y_label)
        if is_fraction:
            plots.format_percent_axis(axes.yaxis)
        else:
            plots.format_count_axis(axes.yaxis)
    if any(series_names):
        plots.add_legend(panel_axes, [(handle, name) for name, handle in handles.items()], ax)
    return figure


def plot_grid_heat_maps(
    heat_maps: Sequence[HeatMap], alphas: Sequence[int], thresholds: Sequence[int], ax: AxesArgument = None
) -> Figure:
    """Plots a panel for each of `heat_maps`, with a text in each cell if the grid is small."""
    size = (1 + 4.5 * min(len(heat_maps), 3), 4.2 if len(heat_maps) <= 3 else 8)
    figure, panel_axes = plots.create_figure("Merging, against the unmerged model", len(heat_maps), size, ax)
    is_annotated = len(alphas) <= 7 and len(thresholds) <= 10
    for axes, heat_map in zip(panel_axes, heat_maps, strict=True):
        annotations = None
        if is_annotated:
            annotations = [[text.replace(" ", "\n") for text in row] for row in heat_map.texts]
        colour_map = "Oranges" if heat_map.is_loss else "Blues"
        plots.draw_heat_map(axes, heat_map.values, alphas, thresholds, annotations, colour_map)
        if not heat_map.is_fraction and (colour_bar := axes.images[-1].colorbar):
            plots.format_count_axis(colour_bar.ax.yaxis)
        axes.set(title=heat_map.title, xlabel="α", ylabel="T")
    return figure


def plot_training_curves(
    curves: Mapping[str, Mapping[str, tuple[Any, Any]]], ax: AxesArgument = None
) -> Figure:
    """Plots a panel for each metric. `curves` holds step counts and values, by model name and by metric."""
    y_labels = {"accuracy": "online accuracy", "log_loss": "online log loss", "n_states": "states"}
    figure, panel_axes = plots.create_figure("Learning curves", len(y_labels), ax=ax)
    handles = {}
    for axes, (metric, y_label) in zip(panel_axes, y_labels.items(), strict=True):
        for series_index, (name, curve) in enumerate(curves.items()):
            handles[name] = draw_series(axes, Points(*curve[metric]), series_index)
        axes.set(xlabel="steps", ylabel=y_label)
        axes.locator_params("x", nbins=4)
        plots.format_count_axis(axes.xaxis)
    plots.format_percent_axis(panel_axes[0].yaxis)
    plots.add_legend(panel_axes, [(handle, name) for name, handle in handles.items()], ax)
    return figure
