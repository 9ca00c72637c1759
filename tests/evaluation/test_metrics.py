"""The per-step probabilities, per-episode metrics and baselines of an `Evaluation`."""

import numpy as np
import pytest

import wumpus_markov as wm
from tests.evaluation.synthetic_logs import generate_football_columns
from tests.samples import MODEL_FACTORIES, ignore_warnings

EPISODE_LENGTH = 20


@ignore_warnings
@pytest.mark.parametrize("is_interleaved", [False, True])
@pytest.mark.parametrize("model_name", MODEL_FACTORIES)
def test_evaluating_long_log_matches_evaluating_each_episode(model_name, is_interleaved):
    log = wm.Log.from_frame(generate_football_columns(10_000, is_interleaved), features=["wind", "down"])
    model = MODEL_FACTORIES[model_name]()
    model.learn(log.episodes[:20])
    evaluation = model.evaluate(log, log_loss=True)
    assert -np.log(evaluation.probabilities).mean() == pytest.approx(evaluation.log_loss)
    episode_rows = evaluation.by_episode().rows()
    for index in (0, 251, 499):
        expected = model.evaluate(log.episodes[index], log_loss=True)
        steps = slice(EPISODE_LENGTH * index, EPISODE_LENGTH * (index + 1))
        assert list(evaluation.probabilities[steps]) == list(expected.probabilities)
        assert episode_rows[index]["correct"] == expected.correct
        assert episode_rows[index]["log_loss"] == pytest.approx(expected.log_loss)
    assert list(model.evaluate(log).predictions) == list(evaluation.predictions)


def test_batches_give_same_episode_metrics_and_baseline():
    columns = generate_football_columns()
    expected = wm.IPAM().learn(wm.Log.from_frame(columns, features=["down"]))
    for keep_steps in (False, True):
        batches = wm.read_batches(columns, batch_size=33, features=["down"])
        evaluation = wm.IPAM().learn(batches, keep_steps=keep_steps)
        assert evaluation.repeat_baseline == expected.repeat_baseline
    assert evaluation.by_episode().rows() == expected.by_episode().rows()


def test_probabilities_require_log_loss():
    evaluation = wm.IPAM().learn(wm.Log.from_frame(generate_football_columns(), features=["down"]))
    with pytest.raises(wm.ArgumentError, match="log_loss=True"):
        _ = evaluation.probabilities


def test_recommends_alternatives_only_below_baseline():
    log = wm.Log.from_sequences([["a"] * 5 + ["b"] * 5, ["b"] * 5 + ["c"] * 5])
    evaluation = wm.MarkovModel(history=0).learn(log)
    assert evaluation.repeat_baseline == 0.8
    assert "repeat-last-action baseline: 80.00%" in str(evaluation)
    assert "no better than a baseline. Try the mixture" in str(evaluation)
    assert wm.compare(log, [wm.IPAM()], warm_up=0).to_dict()["repeat_baseline"] == 0.8
    assert "no better" not in str(wm.MarkovModel().learn(wm.Log.from_sequences([["a", "b"] * 20])))
