"""The unit of work of a study: one simulation and its analyses, which can be run for any seeds."""

import copy
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..models.base import Model
from ..wumpus.seeding import get_agent_lock
from ..wumpus.simulation import Simulation
from .agent_pickling import PickledAgent, pickle_loaded_agent
from .analysis import Analysis, MetricCollector, MetricRecords

_MAX_BATCH_BYTES = 48 << 20
_UNLIMITED_SECONDS = 1e9


def _copy_agent(agent: Any) -> Any:
    """Returns a deep copy of `agent`, or `agent` itself if it holds an uncopyable object, such as a lock."""
    try:
        return copy.deepcopy(agent)
    except Exception:
        return agent


@dataclass(frozen=True)
class Job:
    """Everything that a worker needs in order to run seeds. Executors pickle it."""

    simulation: Simulation
    game_count: int
    test_game_count: int
    """The number of held-out games, which are numbered from `game_count`."""
    analyses: Sequence[Analysis]
    agent_label: str | None
    """The agent's label on the study's axis of agents, or None if the study has no such axis."""

    def __getstate__(self) -> dict[str, Any]:
        simulation = copy.copy(self.simulation)
        if self.has_python_agent:
            simulation.agent = pickle_loaded_agent(simulation.agent) or simulation.agent
        return vars(self) | {"simulation": simulation}

    @property
    def has_python_agent(self) -> bool:
        return not isinstance(self.simulation.agent, str | Model)

    @property
    def max_batch_size(self) -> int:
        """The number of seeds whose metrics fit in `_MAX_BATCH_BYTES`."""
        bytes_per_seed = len(self.analyses) * self.analyses[0].record_dtype.itemsize
        return max(1, _MAX_BATCH_BYTES // bytes_per_seed)

    def extend_study(self, collector: MetricCollector, seeds: Sequence[int], time_limit: float) -> None:
        """Runs `seeds` in order and adds them to `collector`, starting none after `time_limit` seconds."""
        agent = self.simulation.agent
        if not (self.has_python_agent or self.analyses[0].custom_models):
            core_agent = agent if isinstance(agent, str) else agent._core
            collector.core_study.measure_seeds(
                self.simulation, core_agent, self.game_count, seeds, time_limit, self.test_game_count
            )
            return
        if isinstance(agent, PickledAgent):
            with get_agent_lock():
                agent = agent.load_agent()
        deadline = time.monotonic() + time_limit
        for seed in seeds:
            simulation = copy.copy(self.simulation)
            simulation.seed = seed
            # The lock spans both logs, because copies of an agent share its globals and closures.
            with get_agent_lock():
                if self.has_python_agent:
                    # A fresh copy for each seed makes the metrics independent of how seeds are batched.
                    simulation.agent = _copy_agent(agent)
                log = simulation.play_games(0, self.game_count)
                test_log = None
                if self.test_game_count:
                    test_log = simulation.play_games(self.game_count, self.test_game_count)
            collector.measure_log(log, 1, test_log)
            if time.monotonic() > deadline:
                break

    def run_seeds(self, seeds: Sequence[int]) -> MetricRecords:
        """Runs all of `seeds`, and returns their metrics indexed [seed, analysis]."""
        collector = MetricCollector(self.analyses)
        self.extend_study(collector, seeds, _UNLIMITED_SECONDS)
        return collector.collect_records()


@dataclass(frozen=True)
class CompletedBatch:
    """Some completed seeds of one job."""

    job_index: int
    seeds: Sequence[int]
    metrics: MetricRecords
    """Indexed [seed, analysis]."""
