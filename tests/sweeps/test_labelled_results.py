"""The interface that `Grid` and `Runs` share: selection, statistics and export."""

import numpy as np
import pytest

import wumpus_markov as wm

GRID = {"alphas": [20, 50, 100], "thresholds": [1, 4]}


@pytest.fixture(scope="module")
def grid():
    return wm.sweep(wm.simulate(200, seed=3), **GRID)


@pytest.fixture(scope="module")
def runs():
    return wm.replicate(seeds=[5, 3, 9], vary={"games": [100, 200]}, **GRID)


def test_grid_has_documented_types(grid):
    assert type(grid.total) is int
    for name in ("correct", "n_states", "peak_states", "n_merges"):
        assert (getattr(grid, name).dtype, getattr(grid, name).shape) == (np.int64, (2, 3))


def test_grid_equals_one_seed_of_runs(grid, runs):
    selected = runs.sel(games=200, seed=3)
    for name in ("correct", "n_merges", "state_reduction", "accuracy_loss"):
        assert np.array_equal(getattr(selected, name), getattr(grid, name))
        assert np.array_equal(selected.mean(name), grid.mean(name))
    assert selected.baselines().rows() == grid.baselines().rows()
    assert runs.n_merges[:, 0, 0].tolist() == [[5, 2, 1], [10, 4, 2]]


def test_sel_keeps_axis_for_list_of_labels(grid, runs):
    assert np.array_equal(grid.sel(alpha=[100, 20], threshold=4).correct, grid.correct[1, [2, 0]])
    assert grid.sel(alpha=[100, 20]).to_dict()["alphas"] == [100, 20]
    assert "alpha 50" in str(grid.sel(alpha=50, threshold=1))
    selected = runs.sel(games=[200], seed=np.array([9, 5]), alpha=range(50, 101, 50))
    assert (selected.axes, selected.seeds) == ({"games": [200]}, [9, 5])
    assert np.array_equal(selected.correct, runs.correct[1:, [2, 0], :, 1:])


def test_sel_treats_feature_set_as_one_label():
    runs = wm.sweep(wm.simulate(100), feature_sets=[["breeze"], ["breeze", "stench"], []], **GRID)
    assert np.array_equal(runs.sel(features=["breeze", "stench"]).correct, runs.correct[1])
    assert np.array_equal(runs.sel(features=[["breeze"], []]).correct, runs.correct[[0, 2]])


@pytest.mark.parametrize(
    ("alphas", "message"),
    [([], "at least one label"), ([20, 20], "each label once"), ([20, 7], "alpha is 7")],
)
def test_sel_rejects_invalid_list(grid, alphas, message):
    with pytest.raises(wm.ArgumentError, match=message):
        grid.sel(alpha=alphas)


def test_to_xarray_labels_every_dimension(grid, runs):
    dataset = runs.to_xarray()
    assert dataset.correct.dims == ("games", "seed", "threshold", "alpha")
    assert dataset.total.dims == ("games", "seed")
    assert np.array_equal(dataset.accuracy.sel(games=200, seed=3), grid.accuracy)
    selected = grid.sel(alpha=50).to_xarray()
    assert (selected.n_states.dims, selected.alpha.item()) == (("threshold",), 50)
