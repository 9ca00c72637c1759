"""A checkpoint restores the metrics that a study completed, and never those of another study."""

import sqlite3
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import wumpus_markov as wm
from wumpus_markov.sweeps.checkpoints import checkpoint as checkpoint_module
from wumpus_markov.sweeps.checkpoints.records import Field, RecordLayout, RecordMerger, create_missing_records

SMALL_STUDY = {"games": 30, "alphas": [5, 10], "thresholds": [1, 4], "rules": wm.Rules(max_steps=12)}


def assert_equal_runs(actual, expected):
    assert actual.table(by_seed=True).rows() == expected.table(by_seed=True).rows()
    assert actual.to_dict() == expected.to_dict()


def count_rows(checkpoint, table):
    with closing(sqlite3.connect(checkpoint)) as database:
        return database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def test_resumes_with_more_seeds_and_axis_values(checkpoint, pop_started_seeds):
    wm.replicate(seeds=3, checkpoint=checkpoint, **SMALL_STUDY)
    pop_started_seeds()
    larger_study = {"seeds": 4, "agents": ["gambler", "explorer"], "vary": {"slip": [0, 0.5]}, **SMALL_STUDY}
    runs = wm.replicate(checkpoint=checkpoint, **larger_study)
    assert pop_started_seeds() == [0, 1, 2, 3] * 2 + [3] + [0, 1, 2, 3]
    assert_equal_runs(runs, wm.replicate(**larger_study))


def generate_axis_values(shared_value, other_values):
    """Returns a strategy for lists, in any order, that include `shared_value`."""
    subsets = st.lists(st.sampled_from(other_values), unique=True)
    return subsets.flatmap(lambda values: st.permutations([shared_value, *values]))


STUDY_AXES = st.fixed_dictionaries(
    {
        "seeds": st.lists(st.sampled_from([0, 1, 2, 2**64 - 1]), min_size=1, unique=True),
        "histories": generate_axis_values(1, [2]),
        "alphas": generate_axis_values(5, [3, 10, 20]),
        "thresholds": generate_axis_values(1, [2, 4]),
    }
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(studies=st.lists(STUDY_AXES, min_size=2, max_size=4))
def test_computes_each_cell_once_as_axes_change(started_jobs, studies):
    stored_cells = set()
    with tempfile.TemporaryDirectory() as directory:
        for axes in studies:
            expected = wm.replicate(**SMALL_STUDY | axes)
            started_jobs.clear()
            assert_equal_runs(
                wm.replicate(checkpoint=Path(directory, "study.db"), **SMALL_STUDY | axes), expected
            )
            computed_cells = [
                (seed, analysis.history, alpha, threshold)
                for job, seed in started_jobs
                for analysis in job.analyses
                for alpha, threshold in product(analysis.alphas, analysis.thresholds)
            ]
            requested_cells = set(
                product(axes["seeds"], axes["histories"], axes["alphas"], axes["thresholds"])
            )
            assert sorted(computed_cells) == sorted(requested_cells - stored_cells)
            stored_cells |= requested_cells


def test_computes_only_added_models(checkpoint, started_jobs):
    study = {"seeds": 2, "games": 30}
    wm.replicate(models={"old label": wm.TreeModel(max_states=5)}, checkpoint=checkpoint, **study)
    started_jobs.clear()
    models = {"ipam": wm.IPAM(), "tree": wm.TreeModel(max_states=5)}
    runs = wm.replicate(models=models, checkpoint=checkpoint, **study)
    assert [list(job.analyses[0].models) for job, _ in started_jobs] == [["ipam"], ["ipam"]]
    assert_equal_runs(runs, wm.replicate(models=models, **study))
    with pytest.raises(wm.ArgumentError, match="models was"):
        wm.replicate(models=[wm.TreeModel(max_states=6)], checkpoint=checkpoint, **study)


def test_metrics_absent_from_stored_records_load_as_missing():
    stored_layout = RecordLayout({"model": ["a"]}, [Field("correct", "<i4", True)])
    new_fields = [Field("log_loss", "<f8", True), Field("test_total", "<i4", False)]
    layout = RecordLayout({"model": ["b", "a"]}, [*new_fields, *stored_layout.fields])
    records = create_missing_records((1,), layout)
    stored_records = np.array([([7],)], stored_layout.dtype)
    RecordMerger(stored_layout, layout).merge_records(stored_records, records, np.array([0]))
    assert records["correct"].tolist() == [[-1, 7]]
    assert records["test_total"].tolist() == [-1]
    assert np.isnan(records["log_loss"]).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"history": 2}, "history was 1, not 2"),
        ({"games": 40}, "games was 30, not 40"),
        ({"agent": "random"}, "agent was explorer, not random"),
        ({"world": wm.World(pits=0.3)}, "pits in world was 0.15, not 0.3"),
        ({"alphas": [6]}, r"alphas was \[5, 10\], not \[6\]"),
        ({"unit": "steps"}, "unit was episodes, not steps"),
    ],
)
def test_rejects_changed_setting_and_preserves_file(checkpoint, change, message):
    wm.replicate(seeds=2, checkpoint=checkpoint, **SMALL_STUDY)
    original_content = checkpoint.read_bytes()
    with pytest.raises(wm.ArgumentError, match=f"other settings: {message}"):
        wm.replicate(seeds=2, checkpoint=checkpoint, **SMALL_STUDY | change)
    assert checkpoint.read_bytes() == original_content


@pytest.mark.parametrize("uses_executor", [False, True])
def test_interrupt_saves_every_completed_seed(checkpoint, pop_started_seeds, uses_executor):
    observed_states = []

    def interrupt_third_seed(state):
        observed_states.append(state)
        if len(observed_states) == 2 * (SMALL_STUDY["games"] + SMALL_STUDY["games"] // 4) + 1:
            raise KeyboardInterrupt
        return "climb"

    study = {"seeds": 3, "agent": interrupt_third_seed, "checkpoint": checkpoint, **SMALL_STUDY}
    with ThreadPoolExecutor(1) as pool, pytest.raises(KeyboardInterrupt):
        wm.replicate(executor=pool if uses_executor else None, **study)
    assert count_rows(checkpoint, "figures") == 2
    pop_started_seeds()
    assert list(wm.replicate(**study).total) == [30] * 3
    assert pop_started_seeds() == [0, 1, 2]  # Seeds 0 and 1 are replays.


@pytest.mark.parametrize("begin_statement", ["BEGIN", "BEGIN IMMEDIATE", "BEGIN EXCLUSIVE"])
def test_waits_for_lock_of_another_connection(checkpoint, begin_statement):
    wm.replicate(seeds=2, checkpoint=checkpoint, **SMALL_STUDY)
    with closing(sqlite3.connect(checkpoint, check_same_thread=False)) as other_connection:
        other_connection.execute(begin_statement)
        other_connection.execute("SELECT * FROM figures").fetchall()
        threading.Timer(0.4, other_connection.commit).start()
        wm.replicate(seeds=4, checkpoint=checkpoint, **SMALL_STUDY)
    assert count_rows(checkpoint, "figures") == 4


def choose_climb(state):
    return "climb"


def build_idle_agent():
    def choose_sit(state):
        return "sit"

    choose_sit.__qualname__ = choose_climb.__qualname__
    return choose_sit


@pytest.mark.parametrize(
    ("first_agent", "second_agent", "agent_count", "record_count"),
    [
        ("explorer", "explorer", 1, 6),
        (choose_climb, choose_climb, 1, 6),
        (choose_climb, build_idle_agent(), 2, 8),
    ],
    ids=["builtin", "python", "same_name"],
)
def test_concurrent_studies_store_each_record_once(
    checkpoint, monkeypatch, first_agent, second_agent, agent_count, record_count
):
    studies = [{"seeds": range(4), "agent": first_agent}, {"seeds": range(2, 6), "agent": second_agent}]
    barrier = threading.Barrier(len(studies), timeout=60)
    run_jobs = checkpoint_module.run_jobs

    def run_after_both_have_loaded(*arguments):
        barrier.wait()
        run_jobs(*arguments)

    with monkeypatch.context() as patch, ThreadPoolExecutor(len(studies)) as pool:
        patch.setattr(checkpoint_module, "run_jobs", run_after_both_have_loaded)
        list(pool.map(lambda study: wm.replicate(checkpoint=checkpoint, **study, **SMALL_STUDY), studies))
    for study in studies:
        resumed = wm.replicate(checkpoint=checkpoint, **study, **SMALL_STUDY)
        assert_equal_runs(resumed, wm.replicate(**study, **SMALL_STUDY))
    assert count_rows(checkpoint, "agents") == agent_count
    assert count_rows(checkpoint, "figures") == record_count


def test_detects_flipped_bit(checkpoint):
    run_study = partial(wm.replicate, seeds=3, checkpoint=checkpoint, **SMALL_STUDY)
    expected = run_study().to_dict()
    with closing(sqlite3.connect(checkpoint)) as database:
        [record] = database.execute("SELECT record FROM figures").fetchone()
        documents = database.execute(
            "SELECT settings FROM variants UNION SELECT settings FROM agents"
        ).fetchall()
    valid_content = checkpoint.read_bytes()

    def flip_bit(byte_offset):
        content = bytearray(valid_content)
        content[byte_offset] ^= 1
        checkpoint.write_bytes(content)

    for offset in range(0, len(record), 9):
        flip_bit(valid_content.index(record) + offset)
        with pytest.raises(wm.ModelFileError, match="corrupt records for 1 of its seeds"):
            run_study()
        assert run_study().to_dict() == expected
    for [document] in documents:
        flip_bit(valid_content.index(document.encode()) + 30)
        with pytest.raises(wm.ModelFileError, match="settings are corrupt"):
            run_study()


def test_rejects_and_preserves_unrelated_file(checkpoint):
    with closing(sqlite3.connect(checkpoint)) as database:
        database.execute("CREATE TABLE grades (name TEXT)")
    for content in (checkpoint.read_bytes(), b"episode,action\n" * 20):
        checkpoint.write_bytes(content)
        with pytest.raises(wm.ModelFileError, match="not a usable checkpoint"):
            wm.replicate(seeds=1, checkpoint=checkpoint, **SMALL_STUDY)
        assert checkpoint.read_bytes() == content


def test_rejects_checkpoint_of_newer_release(checkpoint):
    with closing(sqlite3.connect(checkpoint)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(wm.ModelFileError, match="version 99, from a newer release"):
        wm.replicate(seeds=1, checkpoint=checkpoint, **SMALL_STUDY)
