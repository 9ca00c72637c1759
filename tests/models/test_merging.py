"""Tests of merge schedules, of merge rules written by the user, and of peak sizes."""

import json
import pickle
from collections import defaultdict

import numpy as np
import pytest

import wumpus_markov as wm
from tests.samples import ignore_warnings

DECAY = wm.MergeSchedule([(20, 5), (60, 3), (140, 1)])


def train_model(**options):
    model = wm.MarkovModel(**options)
    model.learn(wm.simulate(200, slip=0.1))
    return model


def group_rare_nodes(model, threshold):
    groups = defaultdict(list)
    for row in model.table().rows():
        if row["visits"] <= threshold:
            groups[*(row[name] for name in model.features)].append(row["node"])
    return groups.values()


def test_schedule_stops_after_its_last_merge():
    assert train_model(merge=DECAY).n_merges == 3


def test_saved_model_resumes_its_schedule(tmp_path):
    log = wm.simulate(200, slip=0.1)
    model = wm.MarkovModel(merge=DECAY)
    model.learn(log.episodes[:50])
    model.save(tmp_path / "model.wm")
    loaded = wm.load(tmp_path / "model.wm")
    loaded.learn(log.episodes[50:])
    assert loaded.settings["merge"] == DECAY
    assert loaded.table().rows() == train_model(merge=DECAY).table().rows()
    loaded.export_json(tmp_path / "model.json")
    exported = json.loads((tmp_path / "model.json").read_text())
    assert exported["merge"] == {"Schedule": {"merges": [[20, 5], [60, 3], [140, 1]], "unit": "episodes"}}


def test_schedule_accepts_dicts_arrays_and_its_repr():
    assert wm.MergeSchedule({20: 5, 60: 3, 140: 1}) == DECAY
    assert wm.MergeSchedule(np.array(DECAY.merges)) == DECAY
    assert eval(repr(DECAY), {"MergeSchedule": wm.MergeSchedule}) == DECAY
    assert pickle.loads(pickle.dumps(DECAY)) == DECAY


@pytest.mark.parametrize(
    ("merges", "message"),
    [
        ([], "merges needs 1 to"),
        ([100, 5], "one of merges is 100"),
        ([(100, 5), (100, 3)], "the count 100 after 100"),
        ([(0, 5)], "the count of a merge"),
        ([(10, -1)], "threshold is -1"),
    ],
)
def test_rejects_invalid_schedule(merges, message):
    with pytest.raises(wm.ArgumentError, match=message):
        wm.MergeSchedule(merges)


def test_warns_if_schedule_is_never_reached():
    with pytest.warns(wm.WumpusWarning, match="first count is 20 and there were only 5 episodes"):
        wm.MarkovModel(merge=DECAY).learn(wm.simulate(5))


@pytest.mark.parametrize(
    "merge", [None, wm.RareMerge(alpha=30, threshold=2), wm.BestFirstMerge(max_states=450)]
)
@ignore_warnings
def test_merge_nodes_can_reproduce_merge_now(merge):
    expected = train_model(history=2, merge=merge)
    model = expected.copy()
    expected.merge_now(threshold=4)
    model.merge_nodes(group_rare_nodes(model, 4))
    assert model.table().rows() == expected.table().rows()
    assert model.n_merges == expected.n_merges
    log = wm.simulate(100, seed=1, slip=0.1)
    assert list(model.learn(log).predictions) == list(expected.learn(log).predictions)
    assert model.table().rows() == expected.table().rows()


@pytest.mark.parametrize(
    ("invalid_group", "message"),
    [
        ([0, 10**6], "out of range"),
        ([0, 0], "listed twice"),
        ([0, 1, 2, 3], "different states"),
        (3, "one of groups is of type int"),
        ([-1], "a node number is -1"),
    ],
)
def test_invalid_group_leaves_model_unchanged(invalid_group, message):
    model = train_model()
    expected_rows = model.table().rows()
    valid_group = next(group for group in group_rare_nodes(model, 2) if len(group) > 1 and min(group) > 3)
    with pytest.raises(wm.ArgumentError, match=message):
        model.merge_nodes([valid_group, invalid_group])
    assert model.table().rows() == expected_rows
    assert model.n_merges == 0


def test_best_first_merge_bounds_nodes_inside_an_episode():
    actions = np.random.default_rng(0).integers(40, size=3000).tolist()
    model = wm.MarkovModel(history=2, merge=wm.BestFirstMerge(max_states=25))
    episode = model.episode()
    sizes = []
    for action in actions:
        episode.observe((), action)
        sizes.append(model.n_states)
    episode.end()
    assert max(sizes) == 50
    bulk_model = wm.MarkovModel(**model.settings)
    bulk_model.learn(wm.Log.from_sequences([actions]))
    assert bulk_model.table().rows() == model.table().rows()


@pytest.mark.parametrize(
    "model", [wm.TreeModel(), wm.MixtureModel(max_bytes=1 << 20)], ids=["tree", "mixture"]
)
def test_study_reports_peak_of_model_that_shrinks(model):
    runs = wm.replicate(seeds=[1], games=2000, test_games=0, slip=0.05, models=[model])
    model = model.copy()
    sizes = [
        model.learn([batch]).n_states for batch in wm.simulate_batches(2000, batch_size=5, seed=1, slip=0.05)
    ]
    assert runs.peak_states.item() >= max(sizes) > runs.n_states.item()


def test_copy_has_attributes_of_subclass():
    class CountingModel(wm.MarkovModel):
        pass

    model = CountingModel()
    model.sizes = [1]
    duplicate = model.copy()
    duplicate.sizes.append(2)
    assert (model.sizes, duplicate.sizes) == ([1], [1, 2])
