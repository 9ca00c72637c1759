"""Tests of sweeps and studies over merge schedules."""

import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wumpus_markov as wm
from tests.models.test_markov import MODEL_OPTIONS, SCHEDULE_OPTIONS, generate_episode_lists
from tests.reference_model import ReferenceModel
from tests.samples import build_log, ignore_warnings

SCHEDULES = {
    "decay": wm.MergeSchedule([(20, 5), (60, 3), (140, 1)]),
    "rise": wm.MergeSchedule([(300, 1), (900, 4), (1500, 30)], unit="steps"),
    "fixed": wm.RareMerge(alpha=30, threshold=2),
}


@ignore_warnings
@settings(max_examples=60)
@given(
    model_options=MODEL_OPTIONS,
    schedule_options=st.lists(SCHEDULE_OPTIONS, min_size=1, max_size=4),
    episodes=generate_episode_lists(),
    test_episodes=generate_episode_lists(),
)
def test_sweep_matches_reference_model(model_options, schedule_options, episodes, test_episodes):
    log = build_log(episodes)
    test_log = build_log(test_episodes)
    grid = wm.sweep(
        log, schedules=[wm.MergeSchedule(**options) for options in schedule_options], **model_options
    )
    test_correct = grid.evaluate(test_log).correct
    for index, options in enumerate(schedule_options):
        reference = ReferenceModel(**options, **model_options)
        assert grid.correct[index] == sum(log.actions == reference.predict_episodes(episodes, learn=True))
        assert grid.n_states[index] == len(reference.nodes)
        assert grid.peak_states[index] == reference.peak_node_count
        test_predictions = reference.predict_episodes(test_episodes, learn=False)
        assert test_correct[index] == sum(test_log.actions == test_predictions)


def test_study_of_schedules_equals_study_of_their_models():
    options = {"seeds": 3, "games": 200, "slip": 0.05}
    runs = wm.replicate(schedules=SCHEDULES, **options)
    expected = wm.replicate(models=[wm.MarkovModel(merge=merge) for merge in SCHEDULES.values()], **options)
    assert runs.schedules == list(SCHEDULES)
    for name in ("correct", "n_states", "peak_states", "nbytes"):
        assert np.array_equal(getattr(runs, name), getattr(expected, name))
    assert runs.held_out.log_loss == pytest.approx(expected.held_out.log_loss)
    assert runs.n_merges.tolist() == [[3, 3, 6]] * 3


@pytest.mark.parametrize("schedules", [SCHEDULES, list(SCHEDULES.values())], ids=["dict", "list"])
def test_best_cell_has_its_schedule(schedules, tmp_path):
    log = wm.simulate(200)
    grid = wm.sweep(log, schedules=schedules)
    grid.max_loss = 1
    best = grid.best()
    assert best.merge == schedules[best.schedule]
    assert best.peak_states == grid.peak_states.min() == grid.sel(schedule=best.schedule).peak_states
    assert best.accuracy == wm.MarkovModel(merge=best.merge).learn(log).accuracy
    assert f"schedule {best.schedule}" in " ".join(str(grid).split())
    assert grid.cross_validate(3).log_loss.shape == (3, 3)
    grid.report(tmp_path / "report.html")
    assert "20:5,60:3,140:1 in episodes" in (tmp_path / "report.html").read_text()


def test_checkpoint_identifies_schedules_by_their_merges(tmp_path):
    options = {"seeds": 2, "games": 200}
    wm.replicate(schedules={"rise": SCHEDULES["decay"]}, checkpoint=tmp_path / "study.db", **options)
    resumed = wm.replicate(schedules=SCHEDULES, checkpoint=tmp_path / "study.db", **options)
    assert (
        resumed.table(by_seed=True).rows()
        == wm.replicate(schedules=SCHEDULES, **options).table(by_seed=True).rows()
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"schedules": SCHEDULES, "alphas": [5]}, "schedules replace the grid"),
        ({"schedules": SCHEDULES, "models": [wm.IPAM()]}, "no schedules"),
        ({"schedules": [wm.BestFirstMerge(max_states=5)]}, "schedule 0 is BestFirstMerge"),
        ({"schedules": SCHEDULES["decay"]}, "pass a list"),
        ({"schedules": []}, "schedules needs 1 to"),
    ],
)
def test_rejects_invalid_schedules(options, message):
    with pytest.raises(wm.ArgumentError, match=message):
        wm.replicate(seeds=1, **options)


def test_warns_of_schedule_that_never_merges():
    with pytest.warns(wm.WumpusWarning, match="schedule 'late' never merged"):
        wm.sweep(wm.simulate(50), schedules={"late": wm.MergeSchedule([(51, 1)])})


def test_command_line_sweeps_and_learns_schedules(tmp_path):
    def run_command(*arguments):
        command = [sys.executable, "-m", "wumpus_markov", *arguments, "--unit", "steps", "--json"]
        return json.loads(subprocess.check_output(command, cwd=tmp_path))

    log = wm.simulate(200)
    log.write(tmp_path / "games.csv")
    expected = wm.MarkovModel(merge=SCHEDULES["rise"]).learn(log).correct
    pairs = "300:1,900:4,1500:30"
    result = run_command("sweep", "games.csv", "--schedule", f"rise={pairs}", "--schedule", "100:2")
    assert list(result["schedules"]) == ["rise", "100:2"]
    assert result["correct"][0] == expected
    assert run_command("learn", "games.csv", "--schedule", pairs)["correct"] == expected
