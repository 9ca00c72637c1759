"""Permutation importance, from `importance` and from `compare`."""

from functools import partial

import pytest

import wumpus_markov as wm
from tests.evaluation.synthetic_logs import generate_football_columns


@pytest.mark.parametrize(
    "create_model", [wm.MarkovModel, wm.TreeModel, wm.MixtureModel, partial(wm.LongestMatch, max_length=1)]
)
def test_ranks_features_without_changing_model(create_model):
    training_log, test_log = wm.Log.from_frame(generate_football_columns(), features=["wind", "down"]).split(
        0.7
    )
    model = create_model()
    model.learn(training_log)
    table = wm.importance(model, test_log).table()
    assert list(table["feature"]) == ["down", "wind"]
    assert table["accuracy_drop"][0] > 0.2
    assert abs(table["accuracy_drop"][1]) < 0.05
    assert model.n_steps == len(training_log)
    # An untrained model learns part of the log, so it is evaluated on fewer steps.
    assert wm.importance(create_model(), test_log).total < len(test_log)


def test_compare_warns_of_target_leakage():
    log = wm.Log.from_frame(generate_football_columns(), features=["wind", "down", "note"])
    comparison = wm.compare(log, [wm.TreeModel()])
    assert comparison.importance.rows[0]["feature"] == "note"
    assert "'note' all but gives the action away" in str(comparison)
    assert len(comparison.importance.plot().axes[0].patches) == 3
