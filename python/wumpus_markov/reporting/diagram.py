"""Node-link diagrams. graphlay computes a tree or layered (Sugiyama) layout, and matplotlib draws it.

Lengths are in points, before the diagram is scaled to fit its axes.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import graphlay
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path
from matplotlib.textpath import text_to_path
from numpy.typing import NDArray

from . import plots

type _Point = NDArray[np.float64]

_POINTS_PER_INCH = 72
_MAX_FIGURE_INCHES = 40
_TITLE_INCHES = 0.6
_BOX_FONT_SIZE = 9
_ARROW_FONT_SIZE = 8
_LINE_HEIGHT = 1.25
_BOX_PADDING = 6
_CORNER_RADIUS = 14
_MARGIN = 10

_TREE_LAYOUT = {"direction": "leftright", "sibling_gap": 8, "subtree_gap": 10, "row_gap": 60}
_LAYERED_LAYOUT = {
    "spacing": {
        "layer_gap": 20,
        "node_gap": 9,
        "dummy_gap": 8,
        "port_gap": 9,
        "port_stroke_clear": 6,
        "stub": 9,
        "isolated_gap": 14,
        "isolated_max_columns": 6,
    },
    "direction": "topbottom",
    "routing": {"style": "diagonal", "port_sides": "facing_only"},
    "cycles": {"strategy": "follow_flow"},
}
_FAST_LAYERED_LAYOUT = _LAYERED_LAYOUT | {"effort": "fast", "coords": {"placement": "brandes_koepf"}}
_MAX_ARROWS_FOR_FULL_LAYOUT = 120


class Box(NamedTuple):
    """A node, with its lines of text and its fill colour."""

    lines: Sequence[str]
    colour: str = "#e8f0f8"


class Arrow(NamedTuple):
    """A labelled edge. `source` and `target` are keys in the mapping of boxes."""

    source: int
    target: int
    lines: Sequence[str]
    weight: float = 0.2
    """From 0 to 1. An arrow with a larger weight is drawn thicker, and routed straighter."""


class _Route(NamedTuple):
    """The geometry of one arrow."""

    points: list[_Point]
    label_position: _Point


class _Layout(NamedTuple):
    graph_layout: graphlay.Layout
    routes: list[_Route]


@cache
def _measure_character_width(character: str) -> float:
    """Returns the width, at font size 1, of `character` between two bars, which give a space its width."""
    font = FontProperties(size=100)
    width, _, _ = text_to_path.get_text_width_height_descent(f"|{character}|", font, False)
    return float(width) / 100


def _format_lines(lines: Sequence[str]) -> str:
    return "\n".join(plots.format_label(line, 72, 36) for line in lines)


def _measure_text(lines: Sequence[str], font_size: float, padding: float) -> dict[str, float]:
    """Returns the padded width and height of a label, in graphlay's format."""
    wrapped_lines = _format_lines(lines).split("\n")
    bars_width = _measure_character_width("")
    width = max(
        sum(_measure_character_width(character) - bars_width for character in line) for line in wrapped_lines
    )
    return {
        "width": font_size * width + 2 * padding,
        "height": font_size * _LINE_HEIGHT * len(wrapped_lines) + 1.5 * padding,
    }


def _to_point(coordinates: Mapping[str, float]) -> _Point:
    return np.array([coordinates["x"], coordinates["y"]])


def _get_edge_points(edge: Mapping[str, Any]) -> list[_Point]:
    return [_to_point(coordinates) for coordinates in edge["points"]]


def _build_graph(boxes: Mapping[int, Box], arrows: Sequence[Arrow]) -> graphlay.Graph:
    graph = graphlay.Graph()
    for box_id, box in boxes.items():
        size = _measure_text(box.lines, _BOX_FONT_SIZE, _BOX_PADDING)
        graph.node(box_id, width=size["width"], height=size["height"])
    for arrow in arrows:
        graph.edge(arrow.source, arrow.target, weight=arrow.weight)
    return graph


def _compute_tree_layout(boxes: Mapping[int, Box], arrows: Sequence[Arrow]) -> _Layout:
    layout = graphlay.layout_tree(_build_graph(boxes, arrows), options=_TREE_LAYOUT)
    routes = []
    for edge in layout.edges:
        points = _get_edge_points(edge)
        routes.append(_Route(points, label_position=0.55 * points[-2] + 0.45 * points[-1]))
    return _Layout(layout, routes)


def _compute_loop_label_position(arrow: Arrow, points: Sequence[_Point]) -> _Point:
    """Returns the centre of a label beyond the tip of a self-loop, which may be on either side of its box."""
    # graphlay reserves the label's width beside a self-loop, but its own anchor is offset by the height.
    tip = (points[1] + points[2]) / 2
    direction = np.sign(tip[0] - points[0][0])
    half_width = _measure_text(arrow.lines, _ARROW_FONT_SIZE, 3)["width"] / 2
    return np.array([tip[0] + direction * half_width, tip[1]])


def _compute_layered_layout(boxes: Mapping[int, Box], arrows: Sequence[Arrow]) -> _Layout:
    """Lays out each label as a node in the middle of its arrow, as Graphviz does, so that none overlap."""
    # A first pass finds the arrows to reverse, so that both halves of an arrow point the same way.
    first_pass = graphlay.layout(_build_graph(boxes, arrows), options=_FAST_LAYERED_LAYOUT)
    reversed_indices = set(first_pass.raw["reversed"])

    graph = _build_graph(boxes, [])
    first_edge_indices = []
    for index, arrow in enumerate(arrows):
        label_size = _measure_text(arrow.lines, _ARROW_FONT_SIZE, 1)
        first_edge_indices.append(len(graph.edges))
        if arrow.source == arrow.target:
            graph.edge(arrow.source, arrow.target, label_size=label_size)
            continue
        start, end = (
            (arrow.target, arrow.source) if index in reversed_indices else (arrow.source, arrow.target)
        )
        label_id = f"label {index}"
        graph.node(label_id, width=label_size["width"], height=label_size["height"])
        graph.edge(start, label_id, weight=arrow.weight)
        graph.edge(label_id, end, weight=arrow.weight)

    options = _FAST_LAYERED_LAYOUT if len(arrows) > _MAX_ARROWS_FOR_FULL_LAYOUT else _LAYERED_LAYOUT
    layout = graphlay.layout(graph, options=options)
    node_positions = layout.positions()
    routes = []
    for index, (arrow, edge_index) in enumerate(zip(arrows, first_edge_indices, strict=True)):
        points = _get_edge_points(layout.edges[edge_index])
        if arrow.source == arrow.target:
            routes.append(_Route(points, _compute_loop_label_position(arrow, points)))
            continue
        points += _get_edge_points(layout.edges[edge_index + 1])
        if index in reversed_indices:
            points.reverse()
        routes.append(_Route(points, np.array(node_positions[f"label {index}"])))
    return _Layout(layout, routes)


def _compute_curve_endpoint(corner: _Point, neighbour: _Point) -> _Point:
    """Returns the point at `_CORNER_RADIUS` from `corner` towards `neighbour`, but at most halfway."""
    direction = neighbour - corner
    distance = max(float(np.hypot(*direction)), 1e-9)
    return corner + direction * min(0.5, _CORNER_RADIUS / distance)


def _build_rounded_path(points: Sequence[_Point]) -> Path:
    """Returns a polyline through `points`, with a quadratic curve at each corner."""
    vertices = [points[0]]
    codes = [Path.MOVETO]
    for (previous, corner), (_, following) in pairwise(pairwise(points)):
        vertices += [
            _compute_curve_endpoint(corner, previous),
            corner,
            _compute_curve_endpoint(corner, following),
        ]
        codes += [Path.LINETO, Path.CURVE3, Path.CURVE3]
    return Path([*vertices, points[-1]], [*codes, Path.LINETO])


def _compute_bounds(layout: _Layout, arrows: Sequence[Arrow]) -> tuple[_Point, _Point]:
    """Returns the corners of the diagram. graphlay's own bounds omit part of a self-loop's label."""
    corners = [_to_point(layout.graph_layout.bounds[name]) for name in ("min", "max")]
    for arrow, route in zip(arrows, layout.routes, strict=True):
        size = _measure_text(arrow.lines, _ARROW_FONT_SIZE, 1)
        half_size = np.array([size["width"], size["height"]]) / 2
        corners += [route.label_position - half_size, route.label_position + half_size]
    return np.min(corners, 0) - _MARGIN, np.max(corners, 0) + _MARGIN


def _fit_axes(axes: Axes, min_corner: _Point, max_corner: _Point) -> float:
    """Sets the limits of `axes` at an equal aspect ratio. Returns the scale factor for fonts and lines."""
    available_size = np.array(axes.get_window_extent().size) * _POINTS_PER_INCH / axes.figure.dpi
    axes.set(xlim=(min_corner[0], max_corner[0]), ylim=(max_corner[1], min_corner[1]), aspect="equal")
    axes.set_axis_off()
    return float(min(available_size / (max_corner - min_corner)))


def _draw_text(axes: Axes, position: _Point, lines: Sequence[str], font_size: float, **style: Any) -> None:
    x, y = position
    axes.text(x, y, _format_lines(lines), fontsize=font_size, ha="center", va="center", **style)


def _draw_box(axes: Axes, box: Box, node: Mapping[str, Any], scale: float) -> None:
    centre = _to_point(node["center"])
    width = node["size"]["width"]
    height = node["size"]["height"]
    corner = (centre[0] - width / 2, centre[1] - height / 2)
    patch = FancyBboxPatch(corner, width, height, boxstyle="round,pad=0,rounding_size=4")
    patch.set(facecolor=box.colour, edgecolor=plots.GREY, linewidth=scale, zorder=2)
    axes.add_artist(patch)
    _draw_text(axes, centre, box.lines, _BOX_FONT_SIZE * scale)


def _draw_arrow(axes: Axes, arrow: Arrow, route: _Route, scale: float) -> None:
    patch = FancyArrowPatch(
        path=_build_rounded_path(route.points), arrowstyle="-|>", mutation_scale=9 * scale
    )
    patch.set(color=plots.BLUE, linewidth=(0.5 + 2 * arrow.weight) * scale, joinstyle="miter")
    axes.add_artist(patch)
    background = {"facecolor": "white", "edgecolor": "none", "pad": 0.5 * scale, "alpha": 0.9}
    _draw_text(axes, route.label_position, arrow.lines, _ARROW_FONT_SIZE * scale, bbox=background)


def plot_diagram(
    title: str,
    boxes: Mapping[int, Box],
    arrows: Sequence[Arrow],
    ax: plots.AxesArgument,
    is_tree: bool = False,
) -> Figure:
    """Draws boxes and arrows from left to right if `is_tree`, and otherwise in layers from the top down."""
    compute_layout = _compute_tree_layout if is_tree else _compute_layered_layout
    layout = compute_layout(boxes, arrows)
    min_corner, max_corner = _compute_bounds(layout, arrows)
    extent = max_corner - min_corner
    width, height = extent / _POINTS_PER_INCH * min(1, _MAX_FIGURE_INCHES * _POINTS_PER_INCH / max(extent))
    figure_height = height + _TITLE_INCHES
    figure, [axes] = plots.create_figure(title, size=(max(width, 7), figure_height), ax=ax)
    if ax is None:
        # The font scale depends on the size of the axes, so no layout engine may resize them later.
        figure.set_layout_engine("none")
        axes.set_position((0, 0, 1, height / figure_height))
        figure.texts[0].set_y(1 - 0.1 / figure_height)
    scale = _fit_axes(axes, min_corner, max_corner)
    for box, node in zip(boxes.values(), layout.graph_layout.nodes[: len(boxes)], strict=True):
        _draw_box(axes, box, node, scale)
    for arrow, route in zip(arrows, layout.routes, strict=True):
        _draw_arrow(axes, arrow, route, scale)
    return figure
