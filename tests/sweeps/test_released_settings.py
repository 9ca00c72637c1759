"""A study that an earlier release stored keeps that release's UCI timeout and order of boards."""

import shutil
from pathlib import Path
from runpy import run_path

import pytest

import wumpus_markov as wm

FIXTURE_DIRECTORY = Path(__file__).parent.parent / "compatibility" / "fixtures"
# The step count of each agent and seed, from the release that wrote the fixture.
RELEASED_STEP_COUNTS = [[1004, 1004, 1004], [80, 63, 430]]


@pytest.fixture
def study(tmp_path):
    return run_path(str(FIXTURE_DIRECTORY / "checkpoint_uci_study.py"))["build_uci_study"](tmp_path)


def test_resumes_with_the_released_games(study, tmp_path):
    path = shutil.copy(FIXTURE_DIRECTORY / "checkpoint2_uci.db", tmp_path)
    for _ in range(2):
        assert wm.replicate(seeds=3, checkpoint=path, **study).total.tolist() == RELEASED_STEP_COUNTS


def test_new_study_has_the_score_floor_and_the_natural_order(study, checkpoint):
    for _ in range(2):
        runs = wm.replicate(seeds=1, checkpoint=checkpoint, **study)
        assert runs.total[0].tolist() == [2 * 991 + 3]


def test_rejects_another_explicit_timeout(study, tmp_path):
    path = shutil.copy(FIXTURE_DIRECTORY / "checkpoint2_uci.db", tmp_path)
    with pytest.raises(wm.ArgumentError, match="max_steps in rules was 1000, not 1001"):
        wm.replicate(seeds=3, checkpoint=path, **study | {"rules": wm.Rules("uci", max_steps=1001)})
