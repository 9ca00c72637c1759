"""The scores of `compare`, and the coverage of its intervals on simulated logs of known accuracy."""

import numpy as np
import pytest

import wumpus_markov as wm

TRUE_ACCURACY = 0.8


def generate_clustered_log(generator, episode_count, episode_length, probabilities=None):
    """Each episode has its own probability of "a": one of `probabilities`, or uniform from 0.6 to 1."""
    if probabilities:
        episode_probabilities = generator.choice(probabilities, episode_count)
    else:
        episode_probabilities = generator.uniform(0.6, 1, episode_count)
    step_probabilities = episode_probabilities.repeat(episode_length)
    actions = np.where(generator.random(len(step_probabilities)) < step_probabilities, "a", "b")
    return wm.Log.from_frame({"episode": np.arange(episode_count).repeat(episode_length), "action": actions})


def compute_interval(log):
    [row] = wm.compare(log, [wm.MarkovModel(history=0)]).rows
    return row["low"], row["high"]


def compute_coverage(intervals):
    return np.mean([low <= TRUE_ACCURACY <= high for low, high in intervals])


def test_scores_model_copies_after_warm_up():
    log = wm.simulate(600)
    model = wm.MarkovModel()
    comparison = wm.compare(log, {"no features": wm.MarkovModel(features=[]), "paper": model})
    assert model.n_steps == 0
    training_log, test_log = log.split(0.7)
    model.learn(training_log)
    expected = model.learn(test_log, log_loss=True)
    best_row = comparison.rows[0]
    assert comparison.recommended == "paper"
    assert best_row["accuracy"] == expected.accuracy
    assert best_row["log_loss"] == pytest.approx(expected.log_loss)
    assert best_row["low"] < best_row["accuracy"] < best_row["high"]


@pytest.mark.parametrize("episode_count", [10, 20, 100])
@pytest.mark.parametrize("probabilities", [None, [0.62, 0.98]])
def test_interval_has_95_percent_coverage(episode_count, probabilities):
    generator = np.random.default_rng(episode_count)
    logs = (generate_clustered_log(generator, episode_count, 100, probabilities) for _ in range(300))
    assert 0.91 <= compute_coverage(map(compute_interval, logs)) <= 0.99


def test_single_episode_log_gets_interval_from_segments():
    generator = np.random.default_rng(0)
    logs = [
        wm.Log.from_frame({"action": np.where(generator.random(2000) < TRUE_ACCURACY, "a", "b")})
        for _ in range(200)
    ]
    intervals = [compute_interval(log) for log in logs]
    assert compute_coverage(intervals) >= 0.91
    assert np.mean([high - low for low, high in intervals]) < 0.1
    assert "The log is one episode" in str(wm.compare(logs[0], [wm.IPAM()]))


def test_one_scored_episode_of_two_gives_uninformative_interval():
    log = generate_clustered_log(np.random.default_rng(0), 2, 100)
    assert compute_interval(log) == (0, 1)
    assert "Only one episode was scored" in str(wm.compare(log, [wm.IPAM()]))


def test_counts_players_of_one_game_as_one_episode():
    frame = {"episode": np.arange(200) // 20, "player": ["x", "y"] * 100, "action": ["a", "b"] * 100}
    assert wm.compare(wm.Log.from_frame(frame), [wm.IPAM()]).to_dict()["scored_episodes"] == 3


@pytest.mark.parametrize("episode_count", [1, 2])
def test_log_loss_excludes_warm_up_inside_episodes(episode_count):
    actions = np.random.default_rng(0).choice(list("aab"), 200)
    log = wm.Log.from_frame({"episode": np.arange(200) % episode_count, "action": actions})
    [row] = wm.compare(log, [wm.MarkovModel()]).rows
    steps = wm.MarkovModel().learn(log, log_loss=True).table()
    is_scored = steps["row"] >= 140
    assert row["log_loss"] == pytest.approx(-np.log(steps["probability"][is_scored]).mean())
    assert row["exact"] == (steps["source"][is_scored] == "exact").mean()
