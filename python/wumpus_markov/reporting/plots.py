"""Shared plotting code: figures, legends, axis formats, and the basic plot types."""

import io
import math
import textwrap
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib import get_backend, pyplot, rc_context
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from ..errors import ArgumentError
from .table import Table
from .text import escape_control_characters

BLUE = "#2a6fb0"
ORANGE = "#d9730d"
GREY = "#8a94a0"
_COLOURS = (BLUE, ORANGE, "#1b9e77", "#b5487f", "#6a51a3", "#8c6d31", "#56b4e9", "#4d4d4d")
# With 7 markers and 8 colours, a combination repeats only after 56 series.
_MARKERS = ("o", "s", "^", "D", "v", "P", "X")
_EXPORT_PARAMETERS: Any = {
    "svg.fonttype": "none",  # Store text as text, not as outlines.
    "svg.hashsalt": "wumpus",  # Generate the same element ids on every run.
    "pdf.fonttype": 42,  # Embed TrueType fonts, because publishers reject Type 3 fonts.
}
_MAX_UNANNOTATED_TICKS = 7

type AxesArgument = Axes | Sequence[Axes] | None
"""The type of a plot's `ax=`: one `Axes` for each panel, or a single `Axes` to subdivide."""

type LegendEntry = tuple[Any, object]
"""A matplotlib artist, and its label."""


def format_label(value: object, max_length: int = 60, line_width: int | None = None) -> str:
    """Returns `value` as a label that matplotlib shows literally, without parsing it as math text.

    A label over `max_length` characters is elided. With `line_width`, it is also wrapped.
    """
    label = escape_control_characters(str(value))
    if len(label) > max_length:
        # Elide the middle, because long names usually differ in their prefix or suffix.
        label = f"{label[: max_length // 2]}…{label[-((max_length - 1) // 2) :]}"
    if line_width:
        label = textwrap.fill(label, line_width)
    return label.replace("$", r"\$")


def sample_evenly[Item](items: Sequence[Item], max_count: int) -> list[Item]:
    """Returns at most `max_count` evenly spaced items, including the first and the last."""
    indices = np.linspace(0, len(items) - 1, min(max_count, len(items))).round().astype(int)
    return [items[index] for index in indices]


def get_series_style(series_index: int) -> dict[str, Any]:
    """Returns a series' colour and marker. The marker distinguishes series in greyscale print."""
    return {
        "color": _COLOURS[series_index % len(_COLOURS)],
        "marker": _MARKERS[series_index % len(_MARKERS)],
    }


def _resolve_panels(ax: Any, panel_count: int, grid_shape: tuple[int, int]) -> list[Axes]:
    """Returns `panel_count` axes from the caller's `ax`. A single `Axes` is subdivided into `grid_shape`."""
    panels = list(np.ravel(ax))
    if not all(isinstance(axes, Axes) for axes in panels):
        raise ArgumentError(f"ax is of type {type(ax).__name__}", "pass axes, as from pyplot.subplots()")
    if len(panels) == panel_count:
        return panels
    if len(panels) != 1 or (subplot_spec := panels[0].get_subplotspec()) is None:
        raise ArgumentError(
            f"this plot has {panel_count} panels, and ax has {len(panels)}", "pass one Axes for each panel"
        )
    grid = subplot_spec.subgridspec(*grid_shape)
    panels[0].set_subplotspec(grid[0])
    return panels + [panels[0].figure.add_subplot(grid[index]) for index in range(1, panel_count)]


def _close_displayed_figure(figure: Figure, **_display_options: object) -> None:
    """Is called by IPython when it displays `figure`. It supplies no data, so the default formats apply."""
    pyplot.close(figure)


def _prevent_duplicate_display(figure: Figure) -> None:
    """Makes Jupyter's inline backend show `figure` once.

    A notebook displays a cell's value, and then every figure that is open in pyplot. So the figure stays open
    only until it is displayed, and is shown whether or not it is the cell's value.
    """
    if (get_backend(auto_select=False) or "").endswith("inline"):
        vars(figure)["_repr_mimebundle_"] = partial(_close_displayed_figure, figure)


def create_figure(
    title: str, panel_count: int = 1, size: tuple[float, float] | None = None, ax: AxesArgument = None
) -> tuple[Figure, list[Axes]]:
    """Returns a figure and its panels. `size` is (width, height) in inches.

    If `ax` is given, its figure is returned, and `title` and `size` are ignored.
    """
    column_count = 2 if panel_count == 4 else min(panel_count, 3)
    row_count = math.ceil(panel_count / column_count)
    if ax is None:
        size = size or (max(7, 1.6 + 3.4 * column_count), 1.4 + 3 * row_count)
        figure = pyplot.figure(figsize=size, layout="constrained")
        figure.suptitle(format_label(title, 160, int(9 * size[0])), fontweight="bold")
        grid = figure.add_gridspec(row_count, column_count)
        panels = [figure.add_subplot(grid[index]) for index in range(panel_count)]
    else:
        panels = _resolve_panels(ax, panel_count, (row_count, column_count))
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    # The first `.figure` may be a subfigure. The second is always the top-level figure.
    figure = panels[0].figure.figure
    _prevent_duplicate_display(figure)
    return figure, panels


def add_legend(panels: Sequence[Axes], entries: Sequence[LegendEntry], ax: AxesArgument) -> None:
    """Adds a legend below the panels, and enlarges the figure to fit it.

    If the caller supplied `ax`, the figure keeps its size and the legend goes inside the last panel.
    """
    handles = [handle for handle, _ in entries]
    # The leading space prevents matplotlib from skipping a label that starts with an underscore.
    labels = [f" {format_label(label, 130, 70)}" for _, label in entries]
    if ax is not None:
        panels[-1].legend(handles, labels, fontsize=8)
        return
    figure = panels[0].figure.figure
    width, height = figure.get_size_inches()
    lines = [line for label in labels for line in label.split("\n")]
    entry_width = 0.75 + 0.075 * max(map(len, lines))
    column_count = max(1, min(len(labels), int(width / entry_width)))
    figure.legend(handles, labels, loc="outside lower center", ncols=column_count, fontsize=9, frameon=False)
    figure.set_size_inches(width, height + 0.2 * len(lines) / column_count)


def render_figure(figure: Figure, image_format: str) -> bytes:
    """Returns the bytes of a "png", "svg" or "pdf" file of `figure`, and closes the figure."""
    buffer = io.BytesIO()
    metadata = {"Date": None} if image_format == "svg" else None
    with rc_context(_EXPORT_PARAMETERS):
        figure.savefig(buffer, format=image_format, dpi=130, metadata=metadata)
    pyplot.close(figure)
    return buffer.getvalue()


def format_percent_axis(axis: Axis) -> None:
    axis.set_major_formatter(PercentFormatter(1))


def format_count_axis(axis: Axis) -> None:
    axis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))


def configure_accuracy_axis(axes: Axes) -> None:
    """Labels the y axis, and clamps its limits to about 0 to 100%. Call this after drawing all the data."""
    axes.margins(0.1)
    low, high = axes.get_ylim()
    axes.set(ylabel="accuracy", ylim=(max(low, -0.02), min(high, 1 + 0.05 * (1 - low))))
    format_percent_axis(axes.yaxis)


def draw_heat_map(
    axes: Axes,
    fractions: Any,
    column_labels: Sequence[object],
    row_labels: Sequence[object],
    annotations: Any,
    colour_map: str = "Blues",
) -> None:
    """Draws a [row, column] array with a text in each cell, or with a colour bar if `annotations` is None."""
    image = axes.imshow(fractions, cmap=colour_map, aspect="auto", interpolation="nearest")
    for axis, labels in ((axes.xaxis, column_labels), (axes.yaxis, row_labels)):
        stride = math.ceil(len(labels) / _MAX_UNANNOTATED_TICKS) if annotations is None else 1
        tick_indices = range(0, len(labels), stride)
        axis.set_ticks(tick_indices, [format_label(labels[index], 24) for index in tick_indices])
    if annotations is None:
        axes.figure.colorbar(image, ax=axes, format=PercentFormatter(1))
        return
    for (row, column), fraction in np.ndenumerate(fractions):
        is_dark = float(np.asarray(image.norm(fraction))) > 0.6
        colour = "white" if is_dark else "black"
        axes.text(column, row, annotations[row][column], ha="center", va="center", color=colour, fontsize=8)


def draw_bars(
    axes: Axes, group_labels: Sequence[object], fractions_by_series: Mapping[str, Sequence[float]]
) -> list[LegendEntry]:
    """Draws a group of horizontal bars for each label, with one bar for each series."""
    bar_height = 0.8 / len(fractions_by_series)
    legend_entries: list[LegendEntry] = []
    for series_index, (series_name, fractions) in enumerate(fractions_by_series.items()):
        positions = np.arange(len(group_labels)) + (series_index + 0.5) * bar_height - 0.4
        bars = axes.barh(positions, fractions, bar_height, color=_COLOURS[series_index])
        axes.bar_label(bars, [f"{fraction:.1%}" for fraction in fractions], padding=2, fontsize=8)
        legend_entries.append((bars, series_name))
    axes.set_yticks(range(len(group_labels)), [format_label(label, 120, 46) for label in group_labels])
    axes.set(xlim=(0, 1.12), xticks=np.linspace(0, 1, 5), ylim=(len(group_labels) - 0.4, -0.6))
    format_percent_axis(axes.xaxis)
    return legend_entries


def plot_learning_curves(curves: Mapping[str, Table], ax: AxesArgument = None) -> Figure:
    """Plots one line for each named table, from its `steps` and `accuracy` columns."""
    figure, [axes] = create_figure("Learning curve", ax=ax)
    legend_entries: list[LegendEntry] = []
    for series_index, (name, curve) in enumerate(curves.items()):
        [line] = axes.plot(
            curve["steps"], curve["accuracy"], markersize=3.5, **get_series_style(series_index)
        )
        legend_entries.append((line, name))
    add_legend([axes], legend_entries, ax)
    axes.set(xlabel="steps", ylabel="accuracy since the point before")
    format_count_axis(axes.xaxis)
    format_percent_axis(axes.yaxis)
    return figure
