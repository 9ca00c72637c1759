"""The most visited nodes of a Markov model, and the arcs between them."""

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np

from .._validation import validate_float
from ..reporting import graph as rendering
from .listing import Listing, Node, format_history

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..reporting.plots import AxesArgument

_MAX_LISTED_HISTORIES = 3


def _build_node_label(node: Node, features: list[str]) -> list[str]:
    if len(node.state) == 1:
        lines = list(node.state)
    else:
        # With several features, those that are off or unknown are omitted to keep the label short.
        lines = [
            name if value == "1" else f"{name}={value}"
            for name, value in zip(features, node.state, strict=True)
            if value not in ("0", "unknown")
        ]
    lines += [
        f"after {format_history(history)}" for history in node.histories[:_MAX_LISTED_HISTORIES] if history
    ]
    if len(node.histories) > _MAX_LISTED_HISTORIES:
        lines.append(f"and {len(node.histories) - _MAX_LISTED_HISTORIES:,} more")
    return lines or ["-"]


class Graph:
    """The result of `MarkovModel.graph`. `str(graph)` is its DOT source, and a notebook shows its plot.

    >>> model = wm.MarkovModel(history=0, arcs=True)
    >>> log = wm.Log.from_frame({"room": ["hall", "vault", "hall"], "action": ["north", "south", None]})
    >>> model.learn(log).n_states
    2
    >>> model.graph().arcs
    [(0, 1, ['north 1.00']), (1, 0, ['south 1.00'])]
    """

    def __init__(self, listing: Listing, max_nodes: int) -> None:
        shared_nodes = listing.find_shared_nodes()
        shown_nodes = np.sort(listing.select_top_nodes(shared_nodes, max_nodes))
        self.n_hidden: int = len(shared_nodes) - len(shown_nodes)
        """The number of nodes that `max_nodes` excluded."""
        self.nodes: dict[int, list[str]] = {
            index: _build_node_label(node, listing.features)
            for index, node in zip(shown_nodes.tolist(), listing.decode_nodes(shown_nodes), strict=True)
        }
        """The lines of each node's label, by node number."""
        self.arc_probabilities: dict[tuple[int, int], float] = defaultdict(float)
        """The probability of each (source, target) pair, summed over the actions."""
        arc_labels = defaultdict(list)
        for arc in listing.decode_arcs(shown_nodes):
            arc_labels[arc.source, arc.target].append(f"{arc.action} {arc.probability:.2f}")
            self.arc_probabilities[arc.source, arc.target] += arc.probability
        self.arcs: list[tuple[int, int, list[str]]] = [
            (source, target, lines) for (source, target), lines in arc_labels.items()
        ]
        """The source, target and label lines of each arc."""

    def to_dot(self) -> str:
        """Returns the graph in Graphviz's DOT language."""
        return rendering.format_dot(self)

    __str__ = to_dot

    def __repr__(self) -> str:
        return f"<Graph of {len(self.nodes):,} nodes and {len(self.arcs):,} arcs>"

    def _repr_svg_(self) -> str:
        from ..reporting.plots import render_figure

        return render_figure(self.plot(), "svg").decode()

    def plot(
        self, *, min_probability: float = 0.05, title: str = "Decision process", ax: AxesArgument = None
    ) -> Figure:
        """Plots the graph in layers. A more probable arc is thicker.

        min_probability: less probable arcs are omitted. So are all but the 400 most probable.
        title: the figure's title.
        """
        return rendering.plot_graph(self, validate_float("min_probability", min_probability), title, ax)
