"""A Markov model's nodes and arcs as arrays of ids. Only the requested rows are decoded to labels."""

from collections import Counter
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._validation import import_extra
from ..logs.actions import convert_actions
from ..reporting.column import CodedColumn, ColumnValues
from ..reporting.table import Table

type NodeIndices = NDArray[np.intp]
type History = tuple[str | None, ...]
"""Previous actions, latest first. An action before the start of the episode is None."""

_NONE_ID = 2**32 - 1
_HISTORY_SEPARATOR = " > "
_NO_ACTION_LABEL = "(none)"
_FORMATS = {"probability": ".1%"}


class Node(NamedTuple):
    player: str | None
    state: list[str]
    histories: list[History]


class Arc(NamedTuple):
    source: int
    action: str
    target: int
    probability: float


def format_history(history: History) -> str:
    """Joins the actions of `history` in chronological order."""
    return _HISTORY_SEPARATOR.join(
        _NO_ACTION_LABEL if action is None else action for action in reversed(history)
    )


def _decode_ids(labels: list[str], ids: NDArray[Any], none_label: str | None = None) -> list[Any]:
    """Returns the label of each of `ids`, and `none_label` for `_NONE_ID`."""
    decoded: list[Any] = np.array([*labels, none_label], object).take(ids, mode="clip").tolist()
    return decoded


def _split_into_groups[Item](items: list[Item], group_sizes: NDArray[Any]) -> list[list[Item]]:
    iterator = iter(items)
    return [list(islice(iterator, size)) for size in group_sizes.tolist()]


def _mask_with_none(values: NDArray[Any], is_missing: NDArray[np.bool_]) -> ColumnValues:
    if not is_missing.any():
        return values
    objects = values.astype(object)
    objects[is_missing] = None
    return list(objects.tolist())


class Listing:
    """A snapshot of a Markov model. Nodes are indexed in order of creation."""

    def __init__(self, model: _core.Model, *, includes_arcs: bool = False) -> None:
        listing = model.list_nodes(includes_arcs)
        self._config = model.config
        self._player_labels, self._action_labels, *self._value_labels = listing.labels
        self._actions = convert_actions(self._action_labels, model.has_typed_actions)
        self.features = [feature.name for feature in model.features]
        node_rows = listing.nodes.reshape(-1, 2 + len(self._value_labels))
        self._player_ids = node_rows[:, 0]
        self._history_counts = node_rows[:, 1].astype(np.intp)
        self._state_values = node_rows[:, 2:]
        self._histories = listing.histories.reshape(self._history_counts.sum(), self._config["history"])
        # The columns are (node, action, count) and (node, action, ends episode, target node, count).
        self._count_rows = listing.counts.view(np.int64).reshape(-1, 3)
        self._arc_rows = listing.arcs.view(np.int64).reshape(-1, 5)
        self.counts_endings = listing.counts_endings
        self.all_nodes = np.arange(len(node_rows))
        # `bincount` sums in float64, which is exact because a model learns fewer than 2**53 steps.
        self._visit_counts = np.bincount(
            self._count_rows[:, 0], self._count_rows[:, 2], len(node_rows)
        ).astype(np.int64)

    def find_shared_nodes(self) -> NodeIndices:
        """Returns the nodes that do not belong to one player."""
        return np.flatnonzero(self._player_ids == _NONE_ID)

    def select_top_nodes(self, nodes: NodeIndices, max_count: int) -> NodeIndices:
        """Returns at most `max_count` of `nodes`, in descending order of visits."""
        return nodes[np.argsort(-self._visit_counts[nodes], kind="stable")[:max_count]]

    def _decode_history_columns(self, nodes: NodeIndices, none_label: str | None) -> list[list[Any]]:
        """Returns one column per lag, with one entry for each history of each of `nodes`."""
        history_counts = self._history_counts[nodes]
        offsets = self._history_counts.cumsum()[nodes] - history_counts.cumsum()
        histories = self._histories[offsets.repeat(history_counts) + np.arange(history_counts.sum())]
        return [_decode_ids(self._action_labels, column, none_label) for column in histories.T]

    def _decode_state_columns(self, nodes: NodeIndices) -> list[list[str]]:
        """Returns one column per feature, with one entry for each of `nodes`."""
        id_columns = self._state_values[nodes].T
        return [_decode_ids(labels, ids) for labels, ids in zip(self._value_labels, id_columns, strict=True)]

    def decode_nodes(self, nodes: NodeIndices) -> list[Node]:
        history_counts = self._history_counts[nodes]
        history_columns = self._decode_history_columns(nodes, None)
        histories = [
            tuple(column[index] for column in history_columns) for index in range(history_counts.sum())
        ]
        histories_by_node = _split_into_groups(histories, history_counts)
        state_columns = self._decode_state_columns(nodes)
        players = _decode_ids(self._player_labels, self._player_ids[nodes])
        return [
            Node(players[index], [column[index] for column in state_columns], histories_by_node[index])
            for index in range(len(nodes))
        ]

    def decode_counts(self) -> list[list[tuple[str, int]]]:
        """Returns each node's actions with their counts, in order of action id."""
        nodes, actions, counts = self._count_rows.T
        pairs = list(zip(_decode_ids(self._action_labels, actions), counts.tolist(), strict=True))
        return _split_into_groups(pairs, np.bincount(nodes, minlength=len(self.all_nodes)))

    def decode_arcs(self, nodes: NodeIndices) -> list[Arc]:
        """Returns the arcs whose source and target are both among `nodes`. A final state is a target too."""
        is_selected = np.isin(self._arc_rows[:, 0], nodes) & np.isin(self._arc_rows[:, 3], nodes)
        counts: Counter[tuple[int, int, int]] = Counter()
        for source, action, _, target, count in self._arc_rows[is_selected].tolist():
            counts[source, action, target] += count
        return [
            Arc(source, self._action_labels[action], target, count / int(self._visit_counts[source]))
            for (source, action, target), count in sorted(counts.items())
        ]

    def _format_histories(self, nodes: NodeIndices) -> list[str]:
        """Returns the histories of each of `nodes` as one string."""
        history_counts = self._history_counts[nodes]
        columns = self._decode_history_columns(nodes, _NO_ACTION_LABEL)
        texts = [_HISTORY_SEPARATOR.join(actions) for actions in zip(*reversed(columns), strict=True)]
        texts = texts or [""] * history_counts.sum()
        if len(texts) == len(nodes):
            return texts
        return [" | ".join(node_texts) for node_texts in _split_into_groups(texts, history_counts)]

    def _find_argmax_actions(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Returns each node's most frequent action, with ties to the lowest id, and that action's count."""
        nodes, actions, counts = self._count_rows.T
        argmax_actions = np.full_like(self._visit_counts, _NONE_ID)
        max_counts = np.zeros_like(self._visit_counts)
        # The rows are sorted by node. Of a node's keys, the maximum has the highest count and lowest action.
        first_rows = np.flatnonzero(np.diff(nodes, prepend=-1))
        action_count = max(len(self._action_labels), 1)
        max_keys = np.maximum.reduceat(counts * action_count + (action_count - 1 - actions), first_rows)
        max_counts[nodes[first_rows]] = max_keys // action_count
        argmax_actions[nodes[first_rows]] = action_count - 1 - max_keys % action_count
        return argmax_actions, max_counts

    def build_node_table(self, nodes: NodeIndices, title: str = "") -> Table:
        argmax_actions, max_counts = self._find_argmax_actions()
        visit_counts = self._visit_counts[nodes]
        key_columns: dict[str, Any] = {"node": nodes}
        if self._config["per_player"]:
            key_columns["player"] = CodedColumn.from_ids(self._player_labels, self._player_ids[nodes])
        statistic_columns: dict[str, Any] = {
            "history": self._format_histories(nodes),
            "visits": visit_counts,
            "prediction": CodedColumn.from_ids(self._actions, argmax_actions[nodes]),
            "probability": _mask_with_none(max_counts[nodes] / visit_counts.clip(1), visit_counts == 0),
        }
        reserved_names = key_columns.keys() | statistic_columns.keys()
        feature_names = [f"feature_{name}" if name in reserved_names else name for name in self.features]
        state_columns = map(
            CodedColumn.from_ids, self._value_labels, self._state_values[nodes].T, strict=True
        )
        feature_columns = dict(zip(feature_names, state_columns, strict=True))
        return Table(key_columns | feature_columns | statistic_columns, title, _FORMATS)

    def build_transition_table(self) -> Table:
        rows = self._arc_rows if self._config["arcs"] else self._count_rows
        nodes = rows[:, 0]
        counts = rows[:, -1]
        columns: dict[str, ColumnValues] = {
            "node": nodes,
            "action": CodedColumn.from_ids(self._actions, rows[:, 1]),
        }
        if self._config["arcs"]:
            ends_episode = rows[:, 2] == 1
            targets = rows[:, 3]
            columns["next_node"] = _mask_with_none(targets, ends_episode)
            if self.counts_endings:
                columns["final_node"] = _mask_with_none(targets, ~ends_episode | (targets == _NONE_ID))
        columns["count"] = counts
        # A node has more arcs than visits if a live episode continued from it without learning the step.
        node_totals = np.maximum(self._visit_counts[nodes], np.bincount(nodes, counts)[nodes])
        columns["probability"] = counts / node_totals
        return Table(columns, formats=_FORMATS)

    def build_transition_matrix(self, episode_count: int) -> tuple[Any, NDArray[np.float64]]:
        """Implements `MarkovModel.to_transition_matrix` for a model of `episode_count` episodes."""
        sparse = import_extra("scipy.sparse", "scipy")
        end_state = len(self.all_nodes)
        sources, _, ends_episode, targets, counts = self._arc_rows.T
        targets = np.where(ends_episode, end_state, targets)
        row_totals = np.bincount(sources, counts, end_state + 1)
        # Each visit of a node either follows an arc or starts an episode.
        start_counts = (row_totals - np.bincount(targets, counts, end_state + 1)).clip(0)
        start_counts[end_state] = max(episode_count - start_counts.sum(), 0)
        empty_rows = np.flatnonzero(row_totals == 0)
        probabilities = np.r_[counts / row_totals[sources], np.ones(len(empty_rows))]
        coordinates = (np.r_[sources, empty_rows], np.r_[targets, np.full_like(empty_rows, end_state)])
        matrix = sparse.csr_array((probabilities, coordinates), shape=(end_state + 1, end_state + 1))
        return matrix, start_counts / start_counts.sum()
