"""The counts that explain a prediction or a rule."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from .. import _core
from ..logs.actions import Action
from ..reporting import explanation as rendering
from ..reporting.blocks import Block
from ..reporting.result import Printable
from .evaluation import PREDICTION_SOURCES


class Condition(NamedTuple):
    """A test of one input: an equality, a threshold, or a free-text condition."""

    subject: str
    """The input, such as "action[-1]" for the previous action; or the full text of a free-text condition."""
    equal: bool | None
    """For an equality test, whether the subject equals `value`. Otherwise None."""
    value: str | None
    """None if the subject refers to a step before the start of the episode."""
    below: bool | None = None
    """For a threshold, whether the subject is a number below `value`; or, with no `value`, any number."""

    def __str__(self) -> str:
        return rendering.format_condition(self)


@dataclass(frozen=True)
class Evidence:
    """The action counts of the steps that satisfied all of `conditions`, in descending order."""

    conditions: tuple[Condition, ...]
    counts: dict[Action, float]

    @classmethod
    def from_core(cls, evidence: _core.Evidence, has_typed_actions: bool | None) -> Self:
        conditions = tuple(
            Condition(condition.subject, condition.is_equal, condition.value, condition.is_below)
            for condition in evidence.conditions
        )
        counts = {
            _core.convert_action(label, has_typed_actions): int(count) if count.is_integer() else count
            for label, count in evidence.counts
        }
        return cls(conditions, counts)

    def __str__(self) -> str:
        return rendering.format_evidence(self)


@dataclass(frozen=True, repr=False)
class Explanation(Printable):
    """The result of `Episode.explain`: a prediction, and the counts that it is based on.

    >>> model = wm.MarkovModel(history=0)
    >>> log = wm.Log.from_frame({"room": ["hall"] * 4, "action": ["north", "north", "north", "wait"]})
    >>> model.learn(log).total
    4
    >>> explanation = model.episode(learn=False).explain({"room": "hall"})
    >>> explanation.action, explanation.probability, explanation.source, explanation.counts
    ('north', 0.75, 'exact', {'north': 3, 'wait': 1})
    """

    action: Action | None
    """The predicted action, or None if there is no prediction."""
    probability: float
    """The probability of `action`."""
    source: str | None
    """One of "exact", "merged" and "backed_off"; or None if there is no prediction."""
    evidence: list[Evidence]
    """The groups of steps behind the prediction, in descending order of influence. Each has action `counts`,
    and `conditions` with the fields `subject`, `equal`, `value` and `below`."""

    @property
    def counts(self) -> dict[Action, float]:
        """The counts of the first item of `evidence`."""
        return self.evidence[0].counts if self.evidence else {}

    def _build_blocks(self) -> list[Block]:
        return rendering.build_explanation_blocks(self.action, self.probability, self.source, self.evidence)


def convert_explanation(explanation: _core.Explanation, has_typed_actions: bool | None) -> Explanation:
    evidence = [Evidence.from_core(item, has_typed_actions) for item in explanation.evidence]
    source = PREDICTION_SOURCES[explanation.source_index]
    action = (
        None if explanation.action is None else _core.convert_action(explanation.action, has_typed_actions)
    )
    return Explanation(action, explanation.probability, source, evidence)
