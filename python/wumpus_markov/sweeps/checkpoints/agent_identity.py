"""What a checkpoint stores about an agent. For a Python agent, the records are the rest of its identity."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from ...models.base import Model
from ...wumpus.agents import get_agent_name
from ..randomness import compute_generator_digest
from .variants import compute_digest


@dataclass(frozen=True)
class AgentIdentity:
    """Checkpoints store these fields as a JSON object."""

    kind: Literal["builtin", "model", "python"]
    name: str
    label: str | None = None
    """The agent's label on the study's axis of agents, if the study has that axis."""
    digest: str | None = None
    """A digest of a model's saved bytes, or of the states of a Python agent's own random generators."""
    uses_global_random: bool | None = None
    """Whether a stored seed used an unseeded global generator, or None if unknown.

    Only earlier releases left those generators unseeded.
    """

    @classmethod
    def from_agent(cls, agent: Any, label: str | None) -> Self:
        if isinstance(agent, str):
            return cls("builtin", agent)
        if isinstance(agent, Model):
            return cls("model", "model", label, compute_digest(agent._core.to_bytes()))
        return cls("python", get_agent_name(agent), label, compute_generator_digest(agent), False)

    def has_same_name(self, other: Self) -> bool:
        return self.kind == other.kind and self.name == other.name
