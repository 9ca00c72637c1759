"""The online decision tree, which splits states rather than merging them."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from .._validation import validate_int
from ..reporting import explanation as rendering
from ..reporting.blocks import Block
from ..reporting.result import Printable
from .base import Model
from .explanation import Evidence

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..reporting.plots import AxesArgument

_MAX_PLOT_DEPTH = 12


class Rules(Printable):
    """The leaves of a tree, in descending order of step count. Exactly one applies at any step."""

    def __init__(self, leaves: list[Evidence]) -> None:
        self._leaves = sorted(leaves, key=lambda leaf: -sum(leaf.counts.values()))

    def __len__(self) -> int:
        return len(self._leaves)

    def __iter__(self) -> Iterator[Evidence]:
        return iter(self._leaves)

    def _build_blocks(self) -> list[Block]:
        return [rendering.format_rule(leaf) for leaf in self]


class TreeModel(Model):
    """An online decision tree. It splits a leaf on a significant test, and prunes to its budget.

    max_states: the maximum number of leaves.
    history: the number of previous actions that it can test, besides the current features and the player.
    state_history: the number of previous states that it can test.
    features: the names of the features to use. The default is all of them.

    >>> log = wm.Log.from_frame({"health": [90, 15, 70, 30] * 20, "action": ["attack", "flee"] * 40})
    >>> model = wm.TreeModel(history=0, state_history=0)
    >>> model.learn(log).n_states
    2
    >>> model.rules()
    if health < 50 then flee (100% of 40 steps)
    if health >= 50 then attack (100% of 40 steps)
    """

    _kind = "Tree"

    def __init__(
        self,
        *,
        max_states: int = 1000,
        history: int = 8,
        state_history: int = 2,
        features: Iterable[str] | None = None,
    ) -> None:
        config = {"max_states": max_states, "history": history, "state_history": state_history}
        super().__init__({name: validate_int(name, value) for name, value in config.items()}, features)

    def _list_leaves(self) -> list[Evidence]:
        return [Evidence.from_core(rule, self._core.has_typed_actions) for rule in self._core.list_rules()]

    def rules(self) -> Rules:
        """Returns the player's strategy as an iterable of if-then rules, one for each leaf.

        A rule has the `conditions` and `counts` of an item of `Explanation.evidence`.
        """
        return Rules(self._list_leaves())

    def plot(self, depth: int = 5, *, ax: AxesArgument = None) -> Figure:
        """Plots the first `depth` levels of tests. The upper branch of a test satisfies it."""
        return rendering.plot_tree(
            self._list_leaves(), min(validate_int("depth", depth, 1), _MAX_PLOT_DEPTH), ax
        )
