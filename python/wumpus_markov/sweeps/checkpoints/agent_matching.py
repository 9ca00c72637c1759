"""Matching of a study's agents to the agents in a checkpoint, by name and by replaying stored seeds."""

import copy
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import product, zip_longest

from ..analysis import MetricRecords
from .agent_identity import AgentIdentity
from .records import are_records_consistent, create_missing_records
from .store import KeyedJob, RecordStore

REPLAY_GAME_COUNT = 2000
# The limits on how often a seed that differs from its record is repeated, to test for nondeterminism.
_MIN_REPEAT_COUNT = 2
_MAX_REPEAT_COUNT = 50


class Comparison(Enum):
    """The result of comparing a study's agent with a stored agent of the same name."""

    EQUAL = auto()
    DIFFERENT = auto()
    NONDETERMINISTIC = auto()
    """A replay differs from its record, but randomness explains the difference."""
    NO_COMMON_RECORDS = auto()


@dataclass(eq=False)
class StudyAgent:
    """One agent of a study, and the outcome of matching it."""

    identity: AgentIdentity
    jobs: list[KeyedJob]
    stored_id: int | None = None
    is_matched_by_name: bool = False
    """Whether the agent is nondeterministic, so that no replay has confirmed `stored_id`."""


type Comparisons = dict[tuple[StudyAgent, int], Comparison]
"""Keyed by a study's agent and the id of a stored agent."""


def _iterate_stored_seeds(
    store: RecordStore, agent: StudyAgent, stored_id: int
) -> Iterator[tuple[KeyedJob, int]]:
    """Yields the agent's jobs in round-robin order, each with its next stored seed."""
    seeds_by_job = [
        store.list_first_seeds(stored_id, job, math.ceil(REPLAY_GAME_COUNT / max(job.job.game_count, 1)))
        for job in agent.jobs
    ]
    for seeds in zip_longest(*seeds_by_job):
        yield from ((job, seed) for job, seed in zip(agent.jobs, seeds, strict=True) if seed is not None)


def _is_nondeterministic(
    identity: AgentIdentity, stored_identity: AgentIdentity, job: KeyedJob, seed: int, replayed: MetricRecords
) -> bool:
    """Returns whether randomness explains why `replayed`, the metrics of `seed`, differ from their record."""
    if identity.kind != "python":
        return False
    if not getattr(job.job.simulation.agent, "is_deterministic", True):
        return True
    # The agent holds a generator that is unseeded. A converted checkpoint lacks the evidence to exclude that.
    is_converted = stored_identity.uses_global_random is None
    if identity.digest not in (None, stored_identity.digest) and (stored_identity.digest or is_converted):
        return True
    repeat_count = math.ceil(REPLAY_GAME_COUNT / job.job.game_count)
    simulation = copy.copy(job.job.simulation)
    for repeat_index in range(min(max(repeat_count, _MIN_REPEAT_COUNT), _MAX_REPEAT_COUNT)):
        # If the record may come from unseeded global generators, any use of them explains a difference.
        if stored_identity.uses_global_random is not False:
            simulation.agent_seed = seed + 1 + repeat_index
        if not are_records_consistent(replayed, replace(job.job, simulation=simulation).run_seeds([seed])):
            return True
    return False


def _compare_agents(store: RecordStore, agent: StudyAgent, stored_id: int) -> Comparison:
    """Replays stored seeds until one differs, or `REPLAY_GAME_COUNT` games or all seeds have matched."""
    matched_game_count = 0
    for job, seed in _iterate_stored_seeds(store, agent, stored_id):
        stored = create_missing_records((1, len(job.settings)), job.layout)
        coverages = store.load_records(stored_id, job, {seed: 0}, stored)
        if not any(coverage.seed_mask[0] for coverage in coverages):
            continue  # The seed's records are corrupt.
        replayed = job.job.run_seeds([seed])
        # A later release may improve a model or its peak, which says nothing about the agent.
        if not are_records_consistent(stored, replayed, includes_cells=not job.job.analyses[0].models):
            if _is_nondeterministic(agent.identity, store.agents[stored_id], job, seed, replayed):
                return Comparison.NONDETERMINISTIC
            return Comparison.DIFFERENT
        matched_game_count += job.job.game_count
        if matched_game_count >= REPLAY_GAME_COUNT:
            break
    return Comparison.EQUAL if matched_game_count else Comparison.NO_COMMON_RECORDS


def _list_unmatched_pairs(
    store: RecordStore, agents: Sequence[StudyAgent], stored_ids: Collection[int]
) -> list[tuple[StudyAgent, int]]:
    """Returns the pairs of an unmatched agent and an unmatched stored agent that have the same name."""
    matched_ids = {agent.stored_id for agent in agents}
    return [
        (agent, stored_id)
        for agent, stored_id in product(agents, stored_ids)
        if agent.stored_id is None
        and stored_id not in matched_ids
        and agent.identity.has_same_name(store.agents[stored_id])
    ]


def _match_by_replay(
    store: RecordStore, agents: Sequence[StudyAgent], stored_ids: Collection[int]
) -> Comparisons:
    pairs = _list_unmatched_pairs(store, agents, stored_ids)
    pairs.sort(key=lambda pair: pair[0].identity.label != store.agents[pair[1]].label)
    comparisons = {}
    for agent, stored_id in pairs:
        if agent.stored_id is None and all(other.stored_id != stored_id for other in agents):
            comparisons[agent, stored_id] = _compare_agents(store, agent, stored_id)
            if comparisons[agent, stored_id] is Comparison.EQUAL:
                agent.stored_id = stored_id
    return comparisons


def list_ambiguous_pairs(
    store: RecordStore, agents: Sequence[StudyAgent], comparisons: Comparisons
) -> list[tuple[StudyAgent, int]]:
    """Returns the unmatched pairs that neither a replay nor two different labels have excluded."""
    return [
        (agent, stored_id)
        for agent, stored_id in _list_unmatched_pairs(store, agents, store.agents)
        if comparisons.get((agent, stored_id)) is Comparison.NONDETERMINISTIC
        and (agent.identity.label is None or store.agents[stored_id].label in (None, agent.identity.label))
    ]


def _match_by_name(store: RecordStore, agents: Sequence[StudyAgent], comparisons: Comparisons) -> None:
    """Matches nondeterministic agents by label, or else in order if both sides have equally many."""
    for agent in agents:
        pairs = list_ambiguous_pairs(store, agents, comparisons)
        candidate_ids = [stored_id for other, stored_id in pairs if other is agent]
        competing_agents = {other for other, stored_id in pairs if stored_id in candidate_ids}
        label = agent.identity.label
        labelled_ids = [
            key for key in candidate_ids if label is not None and store.agents[key].label == label
        ]
        if labelled_ids or len(candidate_ids) == len(competing_agents) > 0:
            agent.stored_id = (labelled_ids or candidate_ids)[0]
            agent.is_matched_by_name = True


def match_agents(
    store: RecordStore, agents: Sequence[StudyAgent], stored_ids: Collection[int]
) -> Comparisons:
    """Sets `stored_id` of each unmatched agent that is one of `stored_ids`. Returns the replays' results."""
    for agent, stored_id in _list_unmatched_pairs(store, agents, stored_ids):
        # A name determines a built-in agent, and saved bytes determine a model.
        if agent.identity.kind != "python" and agent.identity.digest == store.agents[stored_id].digest:
            agent.stored_id = agent.stored_id or stored_id
    comparisons = _match_by_replay(store, agents, stored_ids)
    _match_by_name(store, agents, comparisons)
    return comparisons
