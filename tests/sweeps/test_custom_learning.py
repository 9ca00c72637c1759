"""Models whose class overrides `learn`, in `replicate` and `compare`."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import wumpus_markov as wm


class PeriodicMergeModel(wm.MarkovModel):
    """Equals a model with `RareMerge(alpha=50)`, but returns only the evaluation of the last 50 episodes."""

    def __init__(self, threshold):
        super().__init__()
        self.threshold = threshold

    def learn(self, log):
        for start in range(0, log.n_episodes, 50):
            evaluation = super().learn(log.episodes[start : start + 50])
            self.merge_now(self.threshold)
        return evaluation


class TruncatingModel(wm.MarkovModel):
    def learn(self, log):
        return super().learn(log.episodes[:10])


MODELS = {"custom": PeriodicMergeModel(4), "rare": wm.MarkovModel(merge=wm.RareMerge(alpha=50, threshold=4))}


def test_replicate_runs_custom_learn():
    options = {
        "seeds": 3,
        "games": 200,
        "models": MODELS,
        "feature_sets": [["breeze", "stench"], ["glitter"]],
    }
    with ThreadPoolExecutor(2) as executor:
        results = [wm.replicate(**options), wm.replicate(**options, executor=executor)]
    for runs in results:
        assert runs.sel(model="custom").table()["accuracy"].tolist() == runs.mean()[:, 1].tolist()
        for values in (runs.correct, runs.n_states, runs.peak_states):
            assert (values[..., 0] == values[..., 1]).all()
    assert MODELS["custom"].n_steps == 0


def test_compare_runs_custom_learn():
    rows = {row["model"]: row for row in wm.compare(wm.simulate(200), MODELS).rows}
    assert list(rows["custom"]) == list(rows["rare"])
    for name in ("accuracy", "log_loss", "n_states", "exact", "merged", "backed_off"):
        assert rows["custom"][name] == pytest.approx(rows["rare"][name])


def test_checkpoint_distinguishes_attributes_of_custom_models(checkpoint):
    options = {"seeds": 2, "games": 200}
    models = {"low": PeriodicMergeModel(1), "high": PeriodicMergeModel(9)}
    wm.replicate(**options, models={"low": models["low"]}, checkpoint=checkpoint)
    resumed = wm.replicate(**options, models=models, checkpoint=checkpoint)
    assert (resumed.n_states == wm.replicate(**options, models=models).n_states).all()


def test_rejects_custom_learn_that_skips_steps():
    with pytest.raises(wm.ArgumentError, match="exactly once"):
        wm.replicate(seeds=1, games=50, models=[TruncatingModel()])
