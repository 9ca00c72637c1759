"""The paper's model."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._files import PathLike, atomic_write_bytes
from .._validation import check_type, validate_bool, validate_int
from ..errors import ArgumentError, WumpusWarning, issue_warning
from ..reporting.table import Table
from .base import Model
from .graph import Graph
from .listing import Listing
from .merge_policies import (
    BestFirstMerge,
    MergePolicy,
    MergeSchedule,
    RareMerge,
    build_merge_policy,
    warn_of_unreached_merges,
)

_EXPORTED_POLICY_NAMES = {RareMerge: "Rare", MergeSchedule: "Schedule", BestFirstMerge: "BestFirst"}


class MarkovModel(Model):
    """Sandanayake and Cook's model: action counts for each state and its previous actions.

    history: the number of previous actions in a node. 0 is the paper's Initial Model, and 1 its Augmented
        Model.
    merge: a `RareMerge`, a `MergeSchedule`, a `BestFirstMerge`, or None for no merging.
    backoff: whether a context without counts is predicted from its state's counts, or else from all counts.
    arcs: whether to also count the state that followed each action, for `transitions`, `graph` and
        `to_transition_matrix`.
    per_player: whether each player also has separate nodes, which back off to the shared nodes.
    features: the names of the features to use. The default is all of them.

    >>> model = wm.MarkovModel(history=1)
    >>> result = model.learn(wm.simulate(games=200))
    >>> round(result.accuracy, 3), model.n_states
    (0.865, 230)
    """

    _kind = "Markov"
    # False lets `learn` skip the check for merge warnings, which would slow down small logs.
    _checks_merges = True
    _has_warned_of_budget = False

    def __init__(
        self,
        *,
        history: int = 1,
        merge: MergePolicy | None = None,
        backoff: bool = True,
        arcs: bool = False,
        per_player: bool = False,
        features: Iterable[str] | None = None,
    ) -> None:
        if merge is not None and not isinstance(merge, RareMerge | MergeSchedule | BestFirstMerge):
            hint = (
                "pass RareMerge(alpha=..., threshold=...), MergeSchedule([...]), "
                "BestFirstMerge(max_states=...) or None"
            )
            raise ArgumentError(f"merge is {merge!r}", hint)
        config = {
            "history": validate_int("history", history),
            "merge": merge,
            "backoff": validate_bool("backoff", backoff),
            "arcs": validate_bool("arcs", arcs),
            "per_player": validate_bool("per_player", per_player),
        }
        super().__init__(config, features)
        self._checks_merges = merge is not None

    def _get_merge_policy(self) -> MergePolicy | None:
        fields = self._core.config["merge"]
        return None if fields is None else build_merge_policy(fields)

    def _get_options(self) -> dict[str, Any]:
        options = super()._get_options() | {"merge": self._get_merge_policy()}
        return {name: value for name, value in options.items() if value or name not in ("arcs", "per_player")}

    @property
    def n_merges(self) -> int:
        """The number of merges since the model was created."""
        return self._core.sizes.merge_count

    def _issue_training_warnings(self) -> None:
        if not self._checks_merges:
            return
        sizes = self._core.sizes
        if sizes.is_over_budget and not self._has_warned_of_budget:
            self._has_warned_of_budget = True
            message = f"the states alone need {sizes.state_count:,} nodes, more than max_states"
            issue_warning(WumpusWarning(message, "raise max_states, use fewer features, or try TreeModel"))
        if not sizes.merge_count and isinstance(
            policy := self._get_merge_policy(), RareMerge | MergeSchedule
        ):
            learned_length = sizes.step_count if policy.unit == "steps" else sizes.episode_count
            warn_of_unreached_merges(policy, learned_length)

    def merge_now(self, threshold: int) -> None:
        """Merges once, as `RareMerge` does with this `threshold`."""
        self._core.merge_now(validate_int("threshold", threshold))

    def merge_nodes(self, groups: Iterable[Iterable[int]]) -> None:
        """Merges each of `groups` into one node, for a merge rule of one's own. On an error, nothing changes.

        groups: lists of the node numbers of `table()`. The nodes of one list must have the same state and
            player. A listed leaf has no counts, and is removed. The remaining nodes are renumbered.
        """
        check_type("groups", groups, Iterable, "lists of node numbers, such as [[3, 7], [4, 9, 12]]")
        selections = []
        for group in groups:
            check_type("one of groups", group, Iterable, "a list of lists, such as [[3, 7]]")
            selections.append([validate_int("a node number", node) for node in group])
        self._core.merge_nodes(selections)

    def table(self, *, top: int | None = None) -> Table:
        """Returns a row for each node: its state, histories, visits, prediction and probability.

        top: list only this many nodes, in descending order of visits.
        """
        listing = Listing(self._core)
        if top is None:
            return listing.build_node_table(listing.all_nodes)
        top_nodes = listing.select_top_nodes(listing.all_nodes, validate_int("top", top))
        return listing.build_node_table(top_nodes, "The busiest nodes")

    def transitions(self) -> Table:
        """Returns a row for each node and action, with its count and probability.

        With `arcs=True`, there is a row for each `next_node` too. It is None where the episode ended, and
        `final_node` is then the node of its final state, if there is one. A node's probabilities sum to 1.
        """
        return Listing(self._core, includes_arcs=self._core.config["arcs"]).build_transition_table()

    def _list_arcs(self) -> Listing:
        if not self._core.config["arcs"]:
            raise ArgumentError("this model counts no arcs", "learn with MarkovModel(arcs=True)")
        return Listing(self._core, includes_arcs=True)

    def to_transition_matrix(self) -> tuple[Any, NDArray[np.float64]]:
        """Returns the learned chain as a `scipy.sparse.csr_array`, and the probabilities of its first state.

        State i is node i of `table()`, and the last state is the absorbing end of an episode. Every row sums
        to 1. It needs `arcs=True` and the extra `scipy`.
        """
        listing = self._list_arcs()
        if not listing.counts_endings:
            raise ArgumentError(
                "this model was saved by a release that did not record where episodes end",
                "learn its logs again with a new MarkovModel(arcs=True)",
            )
        if not self.n_steps:
            raise ArgumentError("this model has learned no steps", "call learn first")
        return listing.build_transition_matrix(self.n_episodes)

    def graph(self, max_nodes: int = 25) -> Graph:
        """Returns the graph of the paper's Figures 1 and 2, for the `max_nodes` most visited nodes."""
        return Graph(self._list_arcs(), validate_int("max_nodes", max_nodes, 1))

    def export_json(self, path: PathLike) -> None:
        """Writes the settings and nodes as JSON, for game engines without Python. See docs/formats.md.

        path: the file to write.
        """
        import json

        options = super()._get_options()
        if policy := self._get_merge_policy():
            options["merge"] = {_EXPORTED_POLICY_NAMES[type(policy)]: asdict(policy)}
        features = [
            {"after": feature.after, "bins": feature.bin_edges, "name": feature.name}
            for feature in self._core.features
        ]
        header = json.dumps({"format": 1, **options, "features": features, "actions": self._core.actions})
        listing = Listing(self._core)
        # Each node is encoded separately, because Ctrl-C cannot interrupt one long call of `dumps`.
        nodes = ", ".join(
            json.dumps(
                {"counts": counts, "histories": node.histories, "player": node.player, "state": node.state}
            )
            for node, counts in zip(
                listing.decode_nodes(listing.all_nodes), listing.decode_counts(), strict=True
            )
        )
        atomic_write_bytes(path, f'{header.removesuffix("}")}, "nodes": [{nodes}]}}'.encode())
