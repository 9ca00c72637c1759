"""Studies over many seeds: their axes, models, selections and recommendations."""

import pickle

import numpy as np
import pytest

import wumpus_markov as wm

GRID = {"alphas": [20, 50, 100], "thresholds": [1, 4]}
SMALL_STUDY = {"games": 200, **GRID}
MODELS = {
    "rare": wm.MarkovModel(merge=wm.RareMerge(alpha=20, threshold=4)),
    "best-first": wm.MarkovModel(merge=wm.BestFirstMerge(max_states=250)),
    "tree": wm.TreeModel(max_states=20),
    "ipam": wm.IPAM(),
}


@pytest.fixture(scope="module")
def model_study():
    """Runs indexed [slip, seed, model]."""
    return wm.replicate(seeds=[3, 8, 1], games=200, models=MODELS, vary={"slip": [0, 0.1]})


def test_replicate_matches_sweep_for_each_seed_and_axis():
    feature_sets = {"all": wm.simulate(1).features, "breeze": ["breeze"]}
    runs = wm.replicate(
        seeds=[7, 3],
        agents=["explorer", "gambler"],
        feature_sets=feature_sets,
        histories=[1, 2],
        **SMALL_STUDY,
    )
    grid = wm.sweep(wm.simulate(200, agent="gambler", seed=3), history=2, **GRID)
    for name in ("correct", "n_states", "peak_states", "accuracy_loss"):
        assert np.array_equal(getattr(runs, name)[1, 0, 1, 1], getattr(grid, name))

    row = runs.table().rows()[np.ravel_multi_index((1, 0, 1, 1, 2), runs.mean().shape)]
    expected_labels = {"agent": "gambler", "features": "all", "history": 2, "threshold": 4, "alpha": 100}
    assert {name: row[name] for name in expected_labels} == expected_labels
    assert row["accuracy"] == runs.accuracy[1, 0, 1, :, 1, 2].mean()
    assert row["accuracy_low"] < row["accuracy"] < row["accuracy_high"]
    assert runs.sel(agent="explorer").best(max_loss=0.05).variant["features"] == "all"
    assert runs.sel(agent="gambler").best(max_loss=1).variant["features"] == "breeze"


def test_axes_keep_argument_order():
    # Settings of the analysis and of the simulation alternate.
    vary = {
        "backoff": [True, False],
        "games": [100, 150],
        "history": [2, 1],
        "pits": [0.1, 0.3],
        "arrows": [0],
    }
    runs = wm.replicate(seeds=[4, 9, 2], agents=["random", "cautious"], vary=vary, **GRID)
    assert runs.axes == {"agent": ["random", "cautious"], **vary}
    log = wm.simulate(100, agent="cautious", seed=9, world=wm.World(pits=0.3), rules=wm.Rules(arrows=0))
    grid = wm.sweep(log, backoff=False, history=2, **GRID)
    assert np.array_equal(runs.correct[1, 1, 0, 0, 1, 0, 1], grid.correct)
    assert runs.baseline_correct[1, 1, 0, 0, 1, 0, 1] == grid.baseline.correct


def test_baselines_match_unmerged_model():
    [row] = wm.replicate(seeds=[5], **SMALL_STUDY).baselines().rows()
    evaluation = wm.MarkovModel().learn(wm.simulate(200, seed=5))
    assert row == pytest.approx(
        {
            "steps": evaluation.total,
            "n_states": evaluation.n_states,
            "accuracy": evaluation.accuracy,
            "majority_baseline": evaluation.majority_baseline,
            "repeat_baseline": evaluation.repeat_baseline,
            "exact": evaluation.source_shares["exact"],
            "backed_off": evaluation.source_shares["backed_off"],
        }
    )


def test_trains_copy_of_each_model_for_each_seed(model_study):
    assert model_study.correct.shape == (2, 3, 4)
    assert model_study.models == list(MODELS)
    log = wm.simulate(200, seed=8, slip=0.1)
    evaluations = [model.copy().learn(log) for model in MODELS.values()]
    assert list(model_study.correct[1, 1]) == [evaluation.correct for evaluation in evaluations]
    assert list(model_study.n_states[1, 1]) == [evaluation.n_states for evaluation in evaluations]
    grid = wm.sweep(log, alphas=[20], thresholds=[4])
    assert model_study.peak_states[1, 1, 0] == grid.peak_states[0, 0] > grid.n_states[0, 0]
    assert model_study.accuracy_loss[1, 1, 0] == grid.accuracy_loss[0, 0]
    assert [model.n_steps for model in MODELS.values()] == [0] * 4


def test_pretrained_model_continues_training():
    model = wm.MarkovModel()
    model.learn(wm.simulate(300, seed=77))
    runs = wm.replicate(seeds=[2], games=50, models=[model])
    assert runs.correct[0, 0] == model.learn(wm.simulate(50, seed=2)).correct


def test_sel_removes_axis(model_study):
    selected = model_study.sel(slip=0.1)
    assert type(selected) is wm.Runs
    assert selected.axes == {}
    assert model_study.axes == {"slip": [0, 0.1]}
    assert np.array_equal(selected.accuracy, model_study.accuracy[1])
    assert np.array_equal(selected.interval("n_states"), np.array(model_study.interval("n_states"))[:, 1])
    assert np.array_equal(model_study.sel(model="tree").correct, model_study.correct[..., 2])
    assert np.array_equal(model_study.sel(seed=8, model="ipam").mean("correct"), model_study.correct[:, 1, 3])
    assert str(pickle.loads(pickle.dumps(selected))) == str(selected)


@pytest.mark.parametrize(
    ("labels", "message"),
    [({"slip": 0.2}, "choose from 0, 0.1"), ({"pits": 0}, "choose from slip, seed, model")],
)
def test_sel_rejects_unknown_label_or_axis(model_study, labels, message):
    with pytest.raises(wm.ArgumentError, match=message):
        model_study.sel(**labels)


def test_sel_accepts_value_as_label():
    runs = wm.replicate(seeds=2, worlds=[wm.World(), wm.World(6, 6)], **SMALL_STUDY)
    selected = runs.sel(world=wm.World(6, 6), alpha=50)
    assert np.array_equal(selected.n_states, runs.n_states[1, :, :, 1])
    assert "alpha 50" in str(selected)


def test_table_by_seed_has_row_for_each_seed(model_study):
    rows = model_study.table(by_seed=True).rows()
    assert len(rows) == 2 * 3 * 4
    row = rows[np.ravel_multi_index((1, 1, 2), model_study.correct.shape)]
    assert (row["slip"], row["seed"], row["model"]) == (0.1, 8, "tree")
    assert (row["correct"], row["total"]) == (model_study.correct[1, 1, 2], model_study.total[1, 1])
    mean_row = model_study.table().rows()[np.ravel_multi_index((1, 2), model_study.mean().shape)]
    seed_accuracies = [row["accuracy"] for row in rows if (row["slip"], row["model"]) == (0.1, "tree")]
    assert mean_row["accuracy"] == pytest.approx(np.mean(seed_accuracies))


def test_prints_intervals_only_for_several_seeds(model_study):
    mean = model_study.mean()[1, 2]
    margin = mean - model_study.interval()[0][1, 2]
    assert f"{mean:.2%} ±{100 * margin:.2f}" in str(model_study)
    assert "±" in str(wm.replicate(seeds=3, histories=[1, 2], **SMALL_STUDY))
    assert "interval" not in str(wm.replicate(seeds=1, histories=[1, 2], **SMALL_STUDY))


def test_best_compares_only_cells_with_same_games(model_study):
    with pytest.raises(wm.ArgumentError, match=r"differ by slip.*sel\(slip=0\)"):
        model_study.best()
    selected = model_study.sel(slip=0)
    assert selected.best(max_loss=0).model == selected.models[selected.held_out.mean().argmax()]
    assert selected.best(max_loss=1).model == selected.models[selected.mean("peak_states").argmin()]
    runs = wm.replicate(
        seeds=2, agents=["explorer", "random"], worlds=[wm.World(), wm.World(4, 4)], **SMALL_STUDY
    )
    with pytest.raises(wm.ArgumentError, match="differ by agent and world"):
        runs.best()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"vary": {"slop": [0]}}, "a setting in vary is 'slop'; choose from games"),
        ({"vary": {"slip": 0.1}}, "the values of slip is 0.1; pass a list"),
        ({"vary": {"slip": [0, 2]}}, "slip is 2"),
        ({"vary": {"slip": [0, 0]}}, "the same name"),
        ({"vary": {"history": [1]}, "histories": [2]}, "history is varied twice"),
        ({"models": [wm.IPAM()], "alphas": [5]}, "has no grid of alphas"),
        ({"models": [wm.IPAM()], "vary": {"history": [1, 2]}}, "its own history"),
        ({"models": [wm.IPAM]}, r"IPAM\(\)"),
        ({"feature_sets": [["smell"]]}, 'no feature "smell"'),
    ],
)
def test_rejects_invalid_study(arguments, message):
    with pytest.raises(wm.ArgumentError, match=message):
        wm.replicate(seeds=2, **arguments)
