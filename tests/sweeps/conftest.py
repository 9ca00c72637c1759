"""Fixtures for the tests of checkpoints."""

import pytest

from wumpus_markov.sweeps.jobs import Job


@pytest.fixture
def checkpoint(tmp_path):
    return tmp_path / "study.db"


@pytest.fixture
def started_jobs(monkeypatch):
    """A list that receives a pair of a job and a seed for every seed that a job is asked to run."""
    recorded_pairs = []
    extend_study = Job.extend_study

    def record_and_extend(job, study, seeds, time_limit):
        recorded_pairs.extend((job, seed) for seed in seeds)
        # Without a time limit, no seed is submitted twice on a slow machine.
        extend_study(job, study, seeds, 1e9)

    monkeypatch.setattr(Job, "extend_study", record_and_extend)
    return recorded_pairs


@pytest.fixture
def pop_started_seeds(started_jobs):
    """A function that returns the seeds that have been run since its last call, replays included."""

    def pop_seeds():
        seeds = [seed for _, seed in started_jobs]
        started_jobs.clear()
        return seeds

    return pop_seeds
