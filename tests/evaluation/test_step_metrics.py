"""The confidence interval of an `Evaluation`, and its precision and recall for each action."""

import pickle

import numpy as np
import pytest

import wumpus_markov as wm
from tests.evaluation.synthetic_logs import generate_football_columns


def test_by_action_matches_counting_each_step():
    model = wm.MarkovModel(history=0, backoff=False)
    model.learn(wm.Log.from_frame({"state": list("abc"), "action": ["run", "pass", "punt"]}))
    test_columns = {"state": list("aaabcd"), "action": ["run", "run", "pass", "kneel", "run", "run"]}
    table = model.evaluate(wm.Log.from_frame(test_columns)).by_action()
    assert list(table.columns) == ["action", "total", "predicted", "correct", "precision", "recall", "f1"]
    assert {row["action"]: list(row.values())[1:] for row in table} == {
        "run": [4, 3, 2, 2 / 3, 0.5, 4 / 7],
        "pass": [1, 1, 0, 0, 0, 0],
        "kneel": [1, 0, 0, None, 0, 0],
        "punt": [0, 1, 0, 0, None, 0],
    }
    assert table["total"].tolist() == [4, 1, 1, 0]


def test_by_action_joins_integer_and_text_actions():
    model = wm.MarkovModel(history=0)
    model.learn(wm.Log.from_frame({"state": list("ab"), "action": [1, 2]}))
    table = model.evaluate(wm.Log.from_frame({"state": list("aab"), "action": ["1", "2", "2"]})).by_action()
    assert [(str(row["action"]), row["predicted"]) for row in table] == [("2", 1), ("1", 2)]


@pytest.mark.parametrize("episode_count", [1, 5, 40])
def test_interval_has_95_percent_coverage(episode_count):
    generator = np.random.default_rng(episode_count)
    model = wm.MarkovModel(history=0)
    model.learn(wm.Log.from_sequences([["a"]]))
    covered_count = 0
    for _ in range(300):
        # The interval of one episode holds for that episode alone, so its probability is fixed.
        probabilities = generator.uniform(0.6, 1, episode_count) if episode_count > 1 else [0.8]
        sequences = [np.where(generator.random(200) < probability, "a", "b") for probability in probabilities]
        low, high = model.evaluate(wm.Log.from_sequences(sequences)).interval()
        covered_count += low <= 0.8 <= high
    assert 0.91 <= covered_count / 300 <= 0.995


def test_players_of_one_game_are_one_cluster():
    frame = {"episode": np.arange(200) // 20, "player": ["x", "y"] * 100, "action": ["a", "b"] * 100}
    assert "across 10 episodes" in str(wm.IPAM().learn(wm.Log.from_frame(frame)))


def test_batches_and_pickles_give_same_metrics():
    columns = generate_football_columns()
    expected = wm.MarkovModel().learn(wm.Log.from_frame(columns, features=["down"]))
    batches = wm.read_batches(columns, batch_size=33, features=["down"])
    actual = pickle.loads(pickle.dumps(wm.MarkovModel().learn(batches, keep_steps=True)))
    assert actual.interval() == expected.interval()
    assert actual.by_action().rows() == expected.by_action().rows()
    assert actual.table()["action"].tolist() == columns["action"]


def test_metrics_require_kept_steps():
    evaluation = wm.MarkovModel().learn(wm.simulate(20), keep_steps=False)
    assert "interval" not in str(evaluation)
    for method in (evaluation.interval, evaluation.by_action):
        with pytest.raises(wm.ArgumentError, match="keep_steps=True"):
            method()
