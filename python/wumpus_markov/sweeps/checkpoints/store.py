"""The agents, variants and records of a checkpoint, read and written in terms of a study's jobs."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from ..analysis import MetricRecords
from ..jobs import Job
from .agent_identity import AgentIdentity
from .database import CheckpointDatabase, RecordChunk
from .records import Mask, RecordLayout, RecordMerger
from .variants import TEST_GAMES_KEY, Variant, VariantSettings


@dataclass(frozen=True)
class KeyedJob:
    """A job, with the keys under which its records are stored."""

    job: Job
    settings: Sequence[VariantSettings]
    """The settings of each of the job's analyses."""
    layout: RecordLayout


class Coverage(NamedTuple):
    """The part of a job's metrics that one stored variant has supplied."""

    analysis_index: int
    seed_mask: Mask
    cell_mask: Mask


def _to_hashable(value: Any) -> Hashable:
    """Converts a JSON value. Unlike JSON text, the result does not distinguish 0 from 0.0."""
    if isinstance(value, dict):
        return frozenset((key, _to_hashable(item)) for key, item in value.items())
    return tuple(map(_to_hashable, value)) if isinstance(value, list) else value


class RecordStore:
    """The content of a checkpoint during one transaction."""

    def __init__(self, database: CheckpointDatabase) -> None:
        self._database = database
        self.agents = {
            agent_id: AgentIdentity(**document)
            for agent_id, document in database.read_documents("agents").items()
        }
        self.variants: list[Variant] = []
        self._layouts_by_key: defaultdict[Hashable, dict[int, RecordLayout]] = defaultdict(dict)
        for variant_id, document in database.read_documents("variants").items():
            variant = Variant.from_document(document)
            self.variants.append(variant)
            self._get_layouts(variant.agent_id, variant.settings)[variant_id] = variant.layout

    def _get_layouts(self, agent_id: int, settings: VariantSettings) -> dict[int, RecordLayout]:
        """Returns the layout of each variant with that agent and those settings, by variant id."""
        return self._layouts_by_key[agent_id, _to_hashable(settings)]

    def _get_readable_layouts(self, agent_id: int, settings: VariantSettings) -> dict[int, RecordLayout]:
        """Extends `_get_layouts` to the older variants that have no number of test games."""
        older_settings = {name: value for name, value in settings.items() if name != TEST_GAMES_KEY}
        return self._get_layouts(agent_id, older_settings) | self._get_layouts(agent_id, settings)

    def add_agent(self, identity: AgentIdentity) -> int:
        """Stores a new agent, and returns its id."""
        agent_id = self._database.add_document("agents", asdict(identity))
        self.agents[agent_id] = identity
        return agent_id

    def update_agent(self, agent_id: int, identity: AgentIdentity) -> None:
        if identity != self.agents[agent_id]:
            self._database.write_document("agents", agent_id, asdict(identity))
            self.agents[agent_id] = identity

    def save_records(self, variant: Variant, chunk: RecordChunk) -> None:
        layouts = self._get_layouts(variant.agent_id, variant.settings)
        variant_id = next((key for key, layout in layouts.items() if layout == variant.layout), None)
        if variant_id is None:
            variant_id = self._database.add_document("variants", variant.to_document())
            layouts[variant_id] = variant.layout
            self.variants.append(variant)
        self._database.write_records(variant_id, chunk)

    def list_first_seeds(self, agent_id: int, job: KeyedJob, count: int) -> list[int]:
        """Returns up to `count` seeds for which the agent has a record of any analysis of `job`."""
        seeds: set[int] = set()
        for settings in job.settings:
            for variant_id in self._get_readable_layouts(agent_id, settings):
                seeds.update(self._database.read_first_seeds(variant_id, count))
        return sorted(seeds)[:count]

    def load_records(
        self, agent_id: int, job: KeyedJob, seed_indices: dict[int, int], metrics: MetricRecords
    ) -> list[Coverage]:
        """Merges the agent's records of `job` into `metrics`, which is indexed [seed, analysis].

        `seed_indices` maps each requested seed to its index in `metrics`.
        """
        only_seed = next(iter(seed_indices)) if len(seed_indices) == 1 else None
        coverages = []
        for analysis_index, settings in enumerate(job.settings):
            layouts = self._get_readable_layouts(agent_id, settings)
            mergers = {key: RecordMerger(layout, job.layout) for key, layout in layouts.items()}
            # If two records of a seed come from different games, the one that is merged first is kept. The
            # order prefers the variant with the most requested cells, and then the newest.
            for variant_id in sorted(
                mergers, key=lambda key: (mergers[key].cell_mask.sum(), key), reverse=True
            ):
                merger = mergers[variant_id]
                seed_mask = np.zeros(len(metrics), dtype=bool)
                for chunk in self._database.read_records(variant_id, layouts[variant_id].dtype, only_seed):
                    row_indices = np.array([seed_indices.get(seed, -1) for seed in chunk.seeds], np.intp)
                    is_requested = row_indices >= 0
                    records = chunk.records if is_requested.all() else chunk.records[is_requested]
                    row_indices = row_indices[is_requested]
                    seed_mask[row_indices] = merger.merge_records(
                        records, metrics[:, analysis_index], row_indices
                    )
                coverages.append(Coverage(analysis_index, seed_mask, merger.cell_mask))
        return coverages
