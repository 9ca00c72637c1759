"""Runs a study with a checkpoint: loads the stored metrics, computes the missing ones, and saves those."""

import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from itertools import compress

import numpy as np

from ..._files import PathLike, check_writable
from ...errors import ArgumentError, ModelFileError, Option, WumpusWarning, issue_warning
from ..analysis import MetricRecords
from ..executors import run_jobs
from ..jobs import CompletedBatch, Job
from .agent_identity import AgentIdentity
from .agent_matching import Comparison, Comparisons, StudyAgent, list_ambiguous_pairs, match_agents
from .database import RecordChunk, open_transaction
from .migration import upgrade_schema
from .planning import PartialJob, plan_full_job, plan_missing_metrics
from .records import RecordMerger, create_missing_records
from .released_settings import adopt_released_settings
from .store import KeyedJob, RecordStore
from .variants import TEST_GAMES_KEY, Variant, build_layout, build_settings, find_disjoint_setting

_SAVE_INTERVAL_SECONDS = 0.9


class CheckpointedStudy:
    """A study whose metrics are stored in the file at `path`.

    A resumed study may add seeds, or values on any axis. It is rejected if, for some setting, none of its
    values occurs in the file.
    """

    def __init__(self, path: PathLike, jobs: Sequence[Job], seeds: list[int]) -> None:
        self._path = check_writable(path)
        self._seeds = seeds
        self._seed_indices = {seed: index for index, seed in enumerate(seeds)}
        self._layout = build_layout(jobs[0].analyses[0])
        self._metrics = create_missing_records((len(jobs), len(seeds), len(jobs[0].analyses)), self._layout)
        self._jobs: list[KeyedJob] = []
        self._agents_by_label: dict[str | None, StudyAgent] = {}
        for job in jobs:
            if job.agent_label not in self._agents_by_label:
                identity = AgentIdentity.from_agent(job.simulation.agent, job.agent_label)
                self._agents_by_label[job.agent_label] = StudyAgent(identity, [])
            settings = [
                build_settings(job.simulation, job.game_count, analysis)
                | {TEST_GAMES_KEY: job.test_game_count}
                for analysis in job.analyses
            ]
            self._jobs.append(KeyedJob(job, settings, self._layout))
            self._agents_by_label[job.agent_label].jobs.append(self._jobs[-1])
        self._agents = list(self._agents_by_label.values())
        self._compared_agent_ids: set[int] = set()

    def compute_metrics(self, executor: Executor | None) -> MetricRecords:
        """Returns the metrics of the entire study, indexed [job, seed, analysis]."""
        partial_jobs = self._load_metrics()
        while partial_jobs:
            partial_jobs = self._run_partial_jobs(partial_jobs, executor)
        return self._metrics

    def _load_metrics(self) -> list[PartialJob]:
        """Copies the stored records into the study's metrics, and returns the jobs that compute the rest."""
        partial_jobs: list[PartialJob] = []
        # A single transaction rolls the migration back if the study is rejected.
        with open_transaction(self._path) as database:
            upgrade_schema(database)
            store = RecordStore(database)
            if store.variants:
                for job in self._jobs:
                    adopt_released_settings(job, store.variants)
                self._check_settings(store)
                self._check_agents(store, match_agents(store, self._agents, store.agents))
                self._update_stored_agents(store)
            self._compared_agent_ids = set(store.agents)
            for job_index, job in enumerate(self._jobs):
                agent = self._agents_by_label[job.job.agent_label]
                coverages = []
                if agent.stored_id is not None:
                    metrics = self._metrics[job_index]
                    coverages = store.load_records(agent.stored_id, job, self._seed_indices, metrics)
                partial_jobs += plan_missing_metrics(
                    job_index, job, len(self._seeds), coverages, not agent.is_matched_by_name
                )
            database.delete_corrupt_records()
        if database.corrupt_row_ids:
            raise ModelFileError(
                f"{self._path} had corrupt records for {len(database.corrupt_row_ids):,} of its seeds, "
                "which have been deleted",
                "run the study again to recompute them",
            )
        self._warn_of_unverified_agents()
        return partial_jobs

    def _build_mismatch_error(
        self, difference: str, hint: str = "pass the stored settings, or another file"
    ) -> ArgumentError:
        return ArgumentError(
            f"{self._path} is the checkpoint of a study with other settings: {difference}", hint
        )

    def _check_settings(self, store: RecordStore) -> None:
        requested_settings = [settings for job in self._jobs for settings in job.settings]
        if difference := find_disjoint_setting(store.variants, requested_settings, self._layout):
            raise self._build_mismatch_error(difference)

    def _check_agents(self, store: RecordStore, comparisons: Comparisons) -> None:
        """Raises if a match is ambiguous, or if none of the study's agents can be a stored agent."""
        if ambiguous_pairs := list_ambiguous_pairs(store, self._agents, comparisons):
            name = ambiguous_pairs[0][0].identity.name
            raise ArgumentError(
                f"several nondeterministic agents are called {name}, so they cannot be matched "
                f"to the records in {self._path}",
                t"first resume with only the stored agents, in their original order, as the values of agent "
                t"in {Option('vary')}, which stores their labels",
            )
        if any(agent.stored_id is not None for agent in self._agents):
            return
        if not comparisons:
            stored_name = next(iter(store.agents.values())).name
            raise self._build_mismatch_error(f"agent was {stored_name}, not {self._agents[0].identity.name}")
        if Comparison.NO_COMMON_RECORDS not in comparisons.values():
            (agent, _), comparison = next(iter(comparisons.items()))
            difference = f"the stored agent is also called {agent.identity.name}, but "
            if comparison is Comparison.NONDETERMINISTIC:
                raise self._build_mismatch_error(f"{difference}its label is not {agent.identity.label!r}")
            hint = "pass the stored agent, or another file"
            if agent.identity.kind == "python":
                hint += "; if the agent is unchanged but random, set its attribute is_deterministic to False"
            raise self._build_mismatch_error(
                f"{difference}a replay of a stored seed gives other metrics", hint
            )

    def _update_stored_agents(self, store: RecordStore) -> None:
        """Stores each matched agent's current label, and the digest that spares a model the next replay."""
        for agent in self._agents:
            if agent.stored_id is not None:
                stored = store.agents[agent.stored_id]
                digest = stored.digest if agent.is_matched_by_name else agent.identity.digest
                label = agent.identity.label or stored.label
                store.update_agent(agent.stored_id, replace(stored, label=label, digest=digest))

    def _warn_of_unverified_agents(self) -> None:
        for agent in self._agents:
            if agent.is_matched_by_name:
                message = (
                    f"the agent {agent.identity.label or agent.identity.name} is not deterministic, "
                    f"so {self._path} identifies it by name alone"
                )
                issue_warning(WumpusWarning(message, "pass another file if the agent has changed"))

    def _run_partial_jobs(
        self, partial_jobs: list[PartialJob], executor: Executor | None
    ) -> list[PartialJob]:
        """Runs and saves `partial_jobs`. Returns full jobs for the seeds whose games have changed."""
        mergers = [RecordMerger(partial_job.layout, self._layout) for partial_job in partial_jobs]
        pending_seeds = []
        incomplete_mask = np.zeros(self._metrics.shape[:2], dtype=bool)
        for partial_job in partial_jobs:
            pending_seeds.append([self._seeds[index] for index in partial_job.seed_indices.tolist()])
            incomplete_mask[partial_job.job_index, partial_job.seed_indices] = True
        conflicting_seeds: defaultdict[int, set[int]] = defaultdict(set)
        unsaved_batches: list[CompletedBatch] = []
        last_save_time = time.monotonic()

        def record_batch(batch: CompletedBatch) -> None:
            nonlocal last_save_time
            partial_job = partial_jobs[batch.job_index]
            unsaved_batches.append(batch)
            row_indices = np.array([self._seed_indices[seed] for seed in batch.seeds], np.intp)
            metrics = self._metrics[partial_job.job_index]
            if partial_job.job.analyses == self._jobs[partial_job.job_index].job.analyses:
                metrics[row_indices] = batch.metrics
            else:
                merger = mergers[batch.job_index]
                for analysis_index, records in zip(
                    partial_job.analysis_indices, batch.metrics.T, strict=True
                ):
                    is_merged = merger.merge_records(records, metrics[:, analysis_index], row_indices)
                    conflicting_seeds[partial_job.job_index].update(compress(row_indices, ~is_merged))
            if time.monotonic() > last_save_time + _SAVE_INTERVAL_SECONDS:
                self._save_batches(partial_jobs, unsaved_batches)
                unsaved_batches.clear()
                last_save_time = time.monotonic()

        try:
            jobs = [partial_job.job for partial_job in partial_jobs]
            run_jobs(executor, jobs, pending_seeds, record_batch, int((~incomplete_mask).sum()))
        finally:
            if unsaved_batches:
                self._save_batches(partial_jobs, unsaved_batches)
        return [
            plan_full_job(job_index, self._jobs[job_index], np.array(sorted(seed_indices)))
            for job_index, seed_indices in conflicting_seeds.items()
            if seed_indices
        ]

    def _save_batches(self, partial_jobs: list[PartialJob], batches: Sequence[CompletedBatch]) -> None:
        with open_transaction(self._path) as database:
            store = RecordStore(database)
            # Another process may have stored one of this study's agents since the last transaction.
            match_agents(store, self._agents, sorted(store.agents.keys() - self._compared_agent_ids))
            agent_ids = {agent: agent.stored_id for agent in self._agents}
            for batch in batches:
                partial_job = partial_jobs[batch.job_index]
                agent = self._agents_by_label[partial_job.job.agent_label]
                agent_id = agent_ids[agent] = agent_ids[agent] or store.add_agent(agent.identity)
                for analysis_index, records in zip(
                    partial_job.analysis_indices, batch.metrics.T, strict=True
                ):
                    settings = self._jobs[partial_job.job_index].settings[analysis_index]
                    variant = Variant(agent_id, settings, partial_job.layout)
                    store.save_records(variant, RecordChunk(batch.seeds, records))
        # The new ids are valid only if the transaction has committed.
        for agent, stored_id in agent_ids.items():
            agent.stored_id = stored_id
        self._compared_agent_ids = set(store.agents)
