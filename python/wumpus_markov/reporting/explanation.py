"""Rendering of conditions, of the evidence for a prediction, and of a decision tree."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Protocol

from .._abbreviation import format_list
from .blocks import Block, UnwrappedLine

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .plots import AxesArgument

_MAX_LISTED_ACTIONS = 8
_LEAF_COLOUR = "#fdeedd"


class _Condition(Protocol):
    @property
    def subject(self) -> str: ...
    @property
    def equal(self) -> bool | None: ...
    @property
    def value(self) -> str | None: ...
    @property
    def below(self) -> bool | None: ...


class EvidenceLike(Protocol):
    @property
    def conditions(self) -> Sequence[_Condition]: ...
    @property
    def counts(self) -> Mapping[str, float]: ...


def _format_value(value: str | None) -> str:
    return "(none)" if value is None else value or "(empty)"


def format_condition(condition: _Condition) -> str:
    if condition.below is not None:
        if condition.value is None:
            return f"{condition.subject} is {'a' if condition.below else 'no'} number"
        return f"{condition.subject} {'<' if condition.below else '>='} {condition.value}"
    if condition.equal is None:
        return condition.subject
    return f"{condition.subject} {'=' if condition.equal else '!='} {_format_value(condition.value)}"


def format_evidence(evidence: EvidenceLike) -> str:
    counts = [f"{action} {round(count, 3):,}" for action, count in evidence.counts.items()]
    conditions = " and ".join(map(format_condition, evidence.conditions)) or "always"
    return f"{conditions}: {format_list(counts, _MAX_LISTED_ACTIONS)}"


def build_explanation_blocks(
    action: str | None, probability: float, source: str | None, evidence: Sequence[EvidenceLike]
) -> list[Block]:
    if source is None:
        return ["no prediction"]
    heading = f"{action} ({probability:.1%}, {source.replace('_', ' ')})"
    return [heading, *(f"  {format_evidence(item)}" for item in evidence)]


def _format_premise(conditions: Sequence[_Condition]) -> str:
    """Joins the conditions on the path to a leaf, without those that the others imply."""
    fixed_subjects = {condition.subject for condition in conditions if condition.equal}
    excluded_values: dict[str, list[str]] = {}
    for condition in conditions:
        if condition.equal is False and condition.subject not in fixed_subjects:
            excluded_values.setdefault(condition.subject, []).append(_format_value(condition.value))
    # Of two thresholds on the same side of one subject, the later is the tighter, and replaces the earlier.
    tests = {
        (condition.subject, condition.below): condition
        for condition in conditions
        if condition.equal is not False
    }
    clauses = [
        format_condition(test) for test in tests.values() if test.equal or test.subject not in fixed_subjects
    ]
    for subject, values in excluded_values.items():
        clauses.append(
            f"{subject} != {values[0]}" if len(values) == 1 else f"{subject} not in ({', '.join(values)})"
        )
    return " and ".join(clauses) or "anything"


def _summarize_leaves(leaves: Sequence[EvidenceLike]) -> tuple[str, str]:
    """Returns the most frequent action in `leaves`, and a description of its support."""
    counts = Counter[str]()
    for leaf in leaves:
        counts.update(leaf.counts)
    if not counts:
        return "(no prediction)", "0 steps"
    [(action, count)] = counts.most_common(1)
    return str(action), f"{count / counts.total():.0%} of {counts.total():,.0f} steps"


def format_rule(leaf: EvidenceLike) -> UnwrappedLine:
    action, support = _summarize_leaves([leaf])
    return UnwrappedLine(f"if {_format_premise(leaf.conditions)} then {action} ({support})")


def plot_tree(leaves: Sequence[EvidenceLike], max_depth: int, ax: AxesArgument) -> Figure:
    """Plots the tree whose root-to-leaf paths are the conditions of `leaves`, in depth-first order."""
    from .diagram import Arrow, Box, plot_diagram

    boxes: dict[int, Box] = {}
    arrows: list[Arrow] = []

    def add_subtree(subtree_leaves: Sequence[EvidenceLike], depth: int) -> int:
        """Adds the boxes and arrows of a subtree, and returns the id of its root's box."""
        box_id = len(boxes)
        if len(subtree_leaves) < 2 or depth == max_depth:
            rule_count = [f"({len(subtree_leaves)} rules)"] if len(subtree_leaves) > 1 else []
            boxes[box_id] = Box([*_summarize_leaves(subtree_leaves), *rule_count], _LEAF_COLOUR)
            return box_id
        test = subtree_leaves[0].conditions[depth]
        boxes[box_id] = Box([f"{format_condition(test)}?"])
        for label, is_satisfied in (("yes", True), ("no", False)):
            branch = [leaf for leaf in subtree_leaves if (leaf.conditions[depth] == test) == is_satisfied]
            arrows.append(Arrow(box_id, add_subtree(branch, depth + 1), [label]))
        return box_id

    add_subtree(leaves, 0)
    return plot_diagram("Decision tree", boxes, arrows, ax, is_tree=True)
