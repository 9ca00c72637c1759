"""The checkpoints of every released version resume without recomputing."""

import shutil
from pathlib import Path
from runpy import run_path

import numpy as np
import pytest

import wumpus_markov as wm
from wumpus_markov.sweeps.checkpoints import agent_matching, checkpoint, migration

FIXTURE_DIRECTORY = Path(__file__).parent.parent / "compatibility" / "fixtures"
STUDIES = run_path(str(FIXTURE_DIRECTORY / "checkpoint_studies.py"))


@pytest.fixture
def copy_fixture(tmp_path):
    return lambda name: Path(shutil.copy(FIXTURE_DIRECTORY / f"{name}.db", tmp_path))


@pytest.fixture
def computed_seeds(monkeypatch):
    """A set that receives every seed that a study with a checkpoint computes, other than in a replay."""
    recorded_seeds = set()
    run_jobs = checkpoint.run_jobs

    def record_and_run(executor, jobs, pending_seeds, *arguments):
        recorded_seeds.update(*pending_seeds)
        run_jobs(executor, jobs, pending_seeds, *arguments)

    monkeypatch.setattr(checkpoint, "run_jobs", record_and_run)
    return recorded_seeds


def drop_repeat_baselines(fields):
    """Removes from a result's `to_dict()` the one metric that version 1 did not store."""
    for row in fields["baselines"]:
        del row["repeat_baseline"]
    return fields


@pytest.mark.parametrize(
    ("fixture_name", "study_name", "new_seeds", "has_repeats"),
    [
        ("checkpoint1", "axes", {2, 3}, False),
        ("checkpoint2", "axes", {2, 3}, True),
        ("checkpoint2_converted", "axes", {3}, False),
        ("checkpoint2_models", "models", {2, 3}, True),
    ],
)
def test_resumes_released_checkpoint(
    copy_fixture, computed_seeds, fixture_name, study_name, new_seeds, has_repeats
):
    path = copy_fixture(fixture_name)
    study = STUDIES[f"build_{study_name}_study"]()
    recomputed = wm.replicate(seeds=4, **study)
    expected = recomputed.to_dict() if has_repeats else drop_repeat_baselines(recomputed.to_dict())
    del expected["held_out"]
    for expected_seeds in (new_seeds, set()):
        computed_seeds.clear()
        resumed = wm.replicate(seeds=4, checkpoint=path, **study)
        assert computed_seeds == expected_seeds
        assert resumed.table(by_seed=True).rows() == recomputed.table(by_seed=True).rows()
        assert resumed.to_dict() == expected
    assert "checkpoint have no held-out metrics" in " ".join(str(resumed).split())


@pytest.mark.parametrize("fixture_name", ["checkpoint1", "checkpoint2"])
def test_released_checkpoint_gains_cells(copy_fixture, fixture_name):
    study = STUDIES["build_axes_study"]() | {"seeds": 2, "alphas": [10, 7, 5], "thresholds": [1, 2]}
    resumed = wm.replicate(checkpoint=copy_fixture(fixture_name), **study)
    assert resumed.to_dict() == wm.replicate(**study, test_games=0).to_dict()


def test_resumes_released_checkpoint_of_every_kind_of_agent(copy_fixture, computed_seeds):
    study = STUDIES["build_agents_study"]()
    with pytest.warns(wm.WumpusWarning, match="random_agent is not deterministic"):
        resumed = wm.replicate(seeds=3, checkpoint=copy_fixture("checkpoint2_agents"), **study)
    assert computed_seeds == {2}
    recomputed = wm.replicate(seeds=3, **study)
    for label in study["agents"].keys() - {"random_agent"}:
        assert np.array_equal(resumed.sel(agent=label).correct, recomputed.sel(agent=label).correct)


@pytest.mark.parametrize("fixture_name", ["checkpoint1", "checkpoint2"])
def test_rejects_changed_agent_and_preserves_released_file(copy_fixture, fixture_name):
    path = copy_fixture(fixture_name)
    study = STUDIES["build_axes_study"]() | {"agents": [STUDIES["build_constant_agent"]("move_up")]}
    with pytest.raises(wm.ArgumentError, match="agent is also called"):
        wm.replicate(seeds=2, checkpoint=path, **study)
    assert path.read_bytes() == (FIXTURE_DIRECTORY / path.name).read_bytes()


@pytest.mark.parametrize("fixture_name", ["checkpoint1", "checkpoint2_converted"])
@pytest.mark.parametrize(
    ("module", "function_name"), [(migration, "_convert_v2_agent"), (agent_matching, "_compare_agents")]
)
def test_interrupted_migration_preserves_file(copy_fixture, monkeypatch, fixture_name, module, function_name):
    path = copy_fixture(fixture_name)
    original_function = getattr(module, function_name)
    call_count = 0

    def interrupt_second_call(*arguments):
        nonlocal call_count
        call_count += 1
        if call_count == 2:
            raise KeyboardInterrupt
        return original_function(*arguments)

    monkeypatch.setattr(module, function_name, interrupt_second_call)
    with pytest.raises(KeyboardInterrupt):
        wm.replicate(seeds=2, checkpoint=path, **STUDIES["build_axes_study"]())
    assert path.read_bytes() == (FIXTURE_DIRECTORY / path.name).read_bytes()
    wm.replicate(seeds=2, checkpoint=path, **STUDIES["build_axes_study"]())
