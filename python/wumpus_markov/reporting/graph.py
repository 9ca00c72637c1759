"""Rendering of a Markov model's graph, as DOT and as a plot."""

from heapq import nlargest
from typing import TYPE_CHECKING, Protocol

from .text import escape_control_characters

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .plots import AxesArgument

# The layout cannot be interrupted, and takes about a second for this many arrows.
_MAX_ARROWS = 400
_MAX_ARROW_LINES = 4
_MAX_BOX_LINES = 12


class _Graph(Protocol):
    nodes: dict[int, list[str]]
    arcs: list[tuple[int, int, list[str]]]
    arc_probabilities: dict[tuple[int, int], float]
    n_hidden: int


def _format_dot_label(lines: list[str]) -> str:
    def escape_line(line: str) -> str:
        return escape_control_characters(line).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")

    return '[label="' + "\\n".join(map(escape_line, lines)) + '"];'


def format_dot(graph: _Graph) -> str:
    statements = ["node [shape=box, style=rounded];"]
    statements += [f"{node} {_format_dot_label(lines)}" for node, lines in graph.nodes.items()]
    statements += [f"{source} -> {target} {_format_dot_label(lines)}" for source, target, lines in graph.arcs]
    return "digraph {\n" + "".join(f"  {statement}\n" for statement in statements) + "}\n"


def _truncate_lines(lines: list[str], max_count: int) -> list[str]:
    if len(lines) <= max_count:
        return lines
    return [*lines[: max_count - 1], f"and {len(lines) - max_count + 1} more"]


def plot_graph(graph: _Graph, min_probability: float, title: str, ax: AxesArgument) -> Figure:
    from .diagram import Arrow, Box, plot_diagram

    probabilities = graph.arc_probabilities
    top_arcs = set(nlargest(_MAX_ARROWS, probabilities, key=probabilities.__getitem__))
    arrows = []
    for source, target, lines in graph.arcs:
        probability = probabilities[source, target]
        if probability >= min_probability and (source, target) in top_arcs:
            # A single action goes on one line, and its probability on a second.
            label = _truncate_lines(lines, _MAX_ARROW_LINES) if len(lines) > 1 else lines[0].rsplit(" ", 1)
            arrows.append(Arrow(source, target, label, probability))
    if graph.n_hidden:
        title += f": the {len(graph.nodes):,} busiest of {len(graph.nodes) + graph.n_hidden:,} nodes"
    if len(arrows) < len(graph.arcs):
        title += f", with the {len(arrows):,} likeliest of their {len(graph.arcs):,} arcs"
    boxes = {node: Box(_truncate_lines(lines, _MAX_BOX_LINES)) for node, lines in graph.nodes.items()}
    return plot_diagram(title, boxes, arrows, ax)
