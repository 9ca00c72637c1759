"""`cross_validate` of any models, against `learn` and `evaluate` on each fold."""

import pickle

import numpy as np
import pytest

import wumpus_markov as wm
from tests.samples import MODEL_FACTORIES, ignore_warnings
from wumpus_markov.evaluation import cross_validation


@pytest.fixture(scope="module")
def log():
    generator = np.random.default_rng(0)
    zones = generator.integers(0, 4, 720)
    columns = {
        "episode": np.arange(720) // 20,
        "player": [f"p{step // 20 % 6}" for step in range(720)],
        "zone": zones,
        "action": np.array(list("abcd"))[np.where(generator.random(720) < 0.7, zones, 0)],
    }
    return wm.Log.from_frame(columns, features=["zone"])


class FirstEpisodeModel(wm.MarkovModel):
    def learn(self, log):
        return super().learn(log.episodes[0])


@ignore_warnings
@pytest.mark.parametrize("by", ["episode", "player", "time"])
def test_equals_learning_and_evaluating_each_fold(log, by):
    factories = {"custom": FirstEpisodeModel, **MODEL_FACTORIES}
    result = wm.cross_validate({name: create() for name, create in factories.items()}, log, 3, by=by)
    assert result.models == list(factories)
    assert result.correct.shape == (3, len(factories))
    for fold, test_episodes in enumerate(result.test_episodes):
        episodes = np.arange(test_episodes[0] if by == "time" else log.n_episodes)
        for index, create_model in enumerate(factories.values()):
            model = create_model()
            model.learn(log.episodes[np.setdiff1d(episodes, test_episodes)])
            expected = model.evaluate(log.episodes[test_episodes], log_loss=True)
            assert result.correct[fold, index] == expected.correct
            assert result.log_loss[fold, index] == pytest.approx(expected.log_loss)
        [baselines] = result.sel(fold=fold).baselines().rows()
        assert baselines["steps"] == expected.total
        assert baselines["majority_baseline"] == expected.majority_baseline
        assert baselines["repeat_baseline"] == expected.repeat_baseline


@pytest.mark.parametrize("by", ["episode", "time"])
@pytest.mark.parametrize("episode_count", [1, 36])
def test_shares_folds_and_baseline_with_sweep(log, by, episode_count):
    log = log.episodes[:episode_count]
    expected = wm.sweep(log, alphas=[5], thresholds=[2], unit="steps").cross_validate(by=by)
    model = wm.MarkovModel(merge=wm.RareMerge(alpha=5, threshold=2, unit="steps"))
    result = wm.cross_validate(model, log, by=by)
    assert result.source == expected.source
    assert result.correct[:, 0].tolist() == expected.correct[:, 0, 0].tolist()
    assert result.baseline_correct.tolist() == expected.baseline_correct.tolist()


def test_result_is_independent_of_threads_and_fold_batches(log, monkeypatch):
    models = [wm.TreeModel(), wm.MixtureModel(), FirstEpisodeModel()]
    expected = wm.cross_validate(models, log, threads=3).to_dict()
    monkeypatch.setattr(cross_validation, "_MAX_BATCH_STEPS", 2 * len(log))
    assert wm.cross_validate(models, log, threads=1).to_dict() == expected


@ignore_warnings
@pytest.mark.parametrize("model_name", MODEL_FACTORIES)
def test_ignores_and_keeps_what_a_model_has_learned(log, model_name):
    trained = MODEL_FACTORIES[model_name]()
    trained.learn(log)
    result = wm.cross_validate({"trained": trained, "new": MODEL_FACTORIES[model_name]()}, log)
    assert result.log_loss[:, 0].tolist() == result.log_loss[:, 1].tolist()
    assert trained.n_steps == len(log)


def test_supports_selection_paired_differences_and_printing(log):
    result = wm.cross_validate({"zone": wm.MarkovModel(), "none": wm.MarkovModel(features=[])}, log)
    difference = result.compute_paired_difference(
        "accuracy", first={"model": "zone"}, second={"model": "none"}
    )
    assert 0 < difference.low < difference.mean < difference.high
    assert result.sel(model="zone").accuracy_loss.tolist() == [0] * 5
    assert result.to_frame("polars")["accuracy"].to_list() == result.mean().tolist()
    assert "5-fold cross-validation by episode" in str(pickle.loads(pickle.dumps(result)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_folds": 1}, "n_folds is 1"),
        ({"by": "game"}, "by is 'game'"),
        ({"by": "player", "n_folds": 7}, "a player for each of 7 folds"),
        ({"threads": 0}, "threads is 0"),
        ({"models": []}, "models needs"),
        ({"models": [wm.TreeModel]}, "call it"),
    ],
)
def test_rejects_invalid_arguments(log, arguments, message):
    with pytest.raises(wm.ArgumentError, match=message):
        wm.cross_validate(**{"models": [wm.IPAM()], "log": log} | arguments)
