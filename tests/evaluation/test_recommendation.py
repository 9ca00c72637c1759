"""The model that `compare` recommends."""

import numpy as np
import pytest

import wumpus_markov as wm

MODELS = {"large": wm.MarkovModel(history=0), "small": wm.MarkovModel(history=0, features=["zone"])}


def generate_log(episode_count, episode_length, exception_probability, seed=0):
    """The action is `zone`, except where `alarm` is on. "small" is behind by `exception_probability`."""
    generator = np.random.default_rng(seed)
    step_count = episode_count * episode_length
    zones = generator.integers(0, 4, step_count)
    alarms = generator.random(step_count) < exception_probability
    columns = {
        "episode": np.arange(episode_count).repeat(episode_length),
        "zone": zones,
        "alarm": alarms.astype(int),
        "action": np.where(alarms, 4, zones),
    }
    return wm.Log.from_frame(columns, features=["zone", "alarm"])


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("game_count", [2, 5, 10])
def test_few_episodes_never_give_model_beyond_margin_or_below_baseline(game_count, seed):
    log = wm.simulate(game_count, seed=seed, agent="cautious", world=wm.World(12, 12, pits=0.02, wumpuses=1))
    result = wm.compare(log, [wm.MarkovModel(history=0), wm.MarkovModel(), wm.TreeModel(), wm.IPAM()])
    accuracies = {row["model"]: row["accuracy"] for row in result.rows}
    fields = result.to_dict()
    baseline = max(fields["majority_baseline"], fields["repeat_baseline"])
    if result.recommended is None:
        assert max(accuracies.values()) <= baseline
    else:
        assert accuracies[result.recommended] >= max(max(accuracies.values()) - result.margin, baseline)


def test_recommends_smaller_model_only_within_margin():
    log = generate_log(200, 100, 0.004)
    result = wm.compare(log, MODELS)
    assert (result.rows[0]["model"], result.recommended) == ("large", "small")
    assert "within the margin of 1.00%" in " ".join(str(result).split())
    assert wm.compare(log, MODELS, margin=0.001).recommended == "large"


@pytest.mark.parametrize(("episode_count", "episode_length"), [(1, 600), (2, 300), (6, 100), (60, 10)])
def test_rarely_accepts_model_that_is_beyond_margin(episode_count, episode_length):
    logs = (generate_log(episode_count, episode_length, 0.025, seed) for seed in range(100))
    results = [wm.compare(log, MODELS, margin=0.02) for log in logs]
    assert sum(result.recommended == "small" for result in results) <= 5


def test_recommends_nothing_if_no_model_beats_baselines():
    log = wm.Log.from_sequences([[f"a{index}"] * 10 for index in range(30)])
    result = wm.compare(log, [wm.MarkovModel(history=0), wm.MarkovModel()])
    assert result.recommended is None
    assert "none is recommended" in " ".join(str(result).split())
    assert "recommended" not in [text.get_text().strip() for text in result.plot().legends[0].texts]


def test_margin_never_admits_model_below_baseline():
    models = MODELS | {"tiny": wm.MarkovModel(history=0, features=[])}
    assert wm.compare(generate_log(50, 20, 0.1), models, margin=0.99).recommended == "small"


def test_recommends_perfect_model_beside_perfect_baseline():
    assert (
        wm.compare(wm.Log.from_sequences([["a"] * 5] * 10), {"only": wm.MarkovModel()}).recommended == "only"
    )


@pytest.mark.parametrize("margin", [-0.1, 1, "0.01"])
def test_rejects_invalid_margin(margin):
    with pytest.raises(wm.ArgumentError, match="margin is"):
        wm.compare(generate_log(2, 5, 0), margin=margin)
