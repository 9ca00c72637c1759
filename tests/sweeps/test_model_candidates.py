"""The unmerged Markov model as a candidate of `best` in a study of models, and counts of a single sample."""

import re

import pytest

import wumpus_markov as wm

WEAK_MODELS = {"ipam": wm.IPAM(), "no features": wm.MarkovModel(features=[])}


def test_unmerged_model_wins_if_every_listed_model_loses_too_much():
    runs = wm.replicate(seeds=3, games=300, models=WEAK_MODELS)
    best = runs.best()
    assert (best.model, best.merge, best.accuracy_loss) == (None, None, 0)
    assert "the unmerged Markov model" in " ".join(str(runs).split())
    assert runs.best(max_loss=0.9).model in WEAK_MODELS
    assert runs.plot().axes


def test_listed_model_wins_tie_with_unmerged_model():
    runs = wm.replicate(seeds=3, games=300, models=WEAK_MODELS | {"plain": wm.MarkovModel()})
    assert runs.best().model == "plain"


@pytest.mark.parametrize("options", [{"alphas": range(10, 200, 10)}, {"alphas": [50], "histories": [1, 2]}])
def test_counts_of_one_log_have_no_decimals(options, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    result = wm.sweep(wm.simulate(300), **options)
    front = result.find_pareto_front()
    assert front["peak_states"].dtype.kind == "i"
    for printable in (result, front, result.table(), result.baselines()):
        assert not re.search(r"\d\.0\b(?!%)", str(printable))


def test_mean_counts_of_several_seeds_keep_decimals():
    front = wm.replicate(seeds=3, games=100, alphas=[20]).find_pareto_front()
    assert f"{front['peak_states'][0]:,.1f}" in str(front)
