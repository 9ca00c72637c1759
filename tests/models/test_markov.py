"""Tests of the Markov model against the paper's example, the reference model, and results on real logs."""

import json
from functools import cache
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wumpus_markov as wm
from tests.reference_model import ReferenceModel
from tests.samples import build_log, ignore_warnings

PAPER_EXAMPLE = {
    "state": ["s1", "s2", "s3", "s1", "s2", "s3", "s1", "s4", "s3", "s1"],
    "action": ["a1", "a2", "a1", "a1", "a2", "a2", "a2", "a2", "a2", None],
}

MODEL_OPTIONS = st.fixed_dictionaries({"history": st.integers(0, 3), "backoff": st.booleans()})
MERGE_UNITS = st.sampled_from(["episodes", "steps"])
RARE_MERGE_OPTIONS = st.fixed_dictionaries(
    {"alpha": st.integers(1, 12), "threshold": st.integers(0, 6), "unit": MERGE_UNITS}
)
SCHEDULED_MERGES = st.dictionaries(st.integers(1, 60), st.integers(0, 9), min_size=1, max_size=12)
SCHEDULE_OPTIONS = st.fixed_dictionaries(
    {"merges": SCHEDULED_MERGES.map(lambda merges: sorted(merges.items())), "unit": MERGE_UNITS}
)
BEST_FIRST_OPTIONS = st.fixed_dictionaries({"max_states": st.integers(2, 6) | st.integers(7, 30)})


@st.composite
def generate_episode_lists(draw):
    """Generates episodes in the format of the reference model, with states of two features."""
    states = list(product(range(draw(st.integers(1, 3))), "xy"))
    actions = [f"a{index}" for index in range(draw(st.sampled_from([2, 3, 5, 14])))]
    steps = st.sampled_from(list(product(states, actions)))
    final_states = st.sampled_from(states)
    episode = st.tuples(st.lists(steps, min_size=1, max_size=9), st.none() | final_states)
    episodes = draw(st.lists(episode, min_size=15, max_size=30))
    # One episode has only a final state.
    episodes.insert(draw(st.integers(0, len(episodes) - 1)), ([], draw(final_states)))
    return episodes


def train_example_model(history):
    model = wm.MarkovModel(history=history, arcs=True)
    model.learn(wm.Log.from_frame(PAPER_EXAMPLE))
    return model


def assert_result_matches(result, log, expected_predictions):
    """Checks the predictions of `result`, and that its totals are consistent with its per-step table."""
    assert list(result.predictions) == expected_predictions
    assert result.correct == sum(log.actions == expected_predictions)
    sources = list(result.table()["source"])
    assert result.source_shares == {
        name: sources.count(None if name == "none" else name) / len(log) for name in result.source_shares
    }


def test_reproduces_initial_model_of_paper():
    model = train_example_model(history=0)
    assert model.n_states == 4
    assert model.episode().predict_proba(("s1",)) == pytest.approx({"a1": 2 / 3, "a2": 1 / 3})
    arc_counts = {
        (row["node"], row["action"], row["next_node"]): row["count"] for row in model.transitions().rows()
    }
    assert arc_counts == {
        (0, "a1", 1): 2,
        (0, "a2", 3): 1,
        (1, "a2", 2): 2,
        (2, "a1", 0): 1,
        (2, "a2", 0): 1,
        (2, "a2", None): 1,
        (3, "a2", 2): 1,
    }
    assert '0 -> 1 [label="a1 0.67"];' in model.graph().to_dot()
    assert '2 -> 0 [label="a1 0.33\\na2 0.67"];' in model.graph().to_dot()


def test_reproduces_augmented_model_of_paper():
    model = train_example_model(history=1)
    assert model.n_states == 6
    episode = model.episode(learn=False)
    episode.observe(("s3",), "a2")
    assert episode.predict_proba(("s1",)) == {"a2": 1}


def test_redirects_arcs_to_merged_node():
    model = train_example_model(history=1)
    model.merge_now(threshold=1)
    assert model.table()["history"][0] == "a1 | a2 | (none)"
    assert model.transitions().rows() == train_example_model(history=0).transitions().rows()


@ignore_warnings
@pytest.mark.parametrize(
    ("merge_class", "merge_strategy"),
    [
        (None, st.just({})),
        (wm.RareMerge, RARE_MERGE_OPTIONS),
        (wm.MergeSchedule, SCHEDULE_OPTIONS),
        (wm.BestFirstMerge, BEST_FIRST_OPTIONS),
    ],
    ids=["unmerged", "rare", "schedule", "best_first"],
)
@settings(max_examples=50)
@given(model_options=MODEL_OPTIONS, data=st.data())
def test_learn_and_evaluate_match_reference_model(merge_class, merge_strategy, model_options, data):
    merge_options = data.draw(merge_strategy, label="merge_options")
    reference = ReferenceModel(**model_options, **merge_options)
    model = wm.MarkovModel(**model_options, merge=merge_class(**merge_options) if merge_class else None)
    for batch_index in range(3):
        episodes = data.draw(generate_episode_lists(), label="episodes")
        log = build_log(episodes)
        assert_result_matches(model.evaluate(log), log, reference.predict_episodes(episodes, learn=False))
        assert_result_matches(model.learn(log), log, reference.predict_episodes(episodes, learn=True))
        assert model.n_states == len(reference.nodes)
        if data.draw(st.booleans(), label="reload"):
            model = model.copy()
        if data.draw(st.booleans(), label="merge_now"):
            model.merge_now(threshold=batch_index)
            reference.merge_rare_nodes(threshold=batch_index)


@ignore_warnings
@settings(max_examples=60)
@given(
    model_options=MODEL_OPTIONS,
    unit=MERGE_UNITS,
    alphas=st.tuples(st.just(1), st.integers(2, 9), st.integers(10, 50)),
    thresholds=st.tuples(st.integers(3, 9), st.just(0), st.integers(1, 2), st.sampled_from([30, 1000])),
    episodes=generate_episode_lists(),
)
def test_sweep_matches_reference_model(model_options, unit, alphas, thresholds, episodes):
    log = build_log(episodes)
    grid = wm.sweep(log, alphas=alphas, thresholds=thresholds, unit=unit, **model_options)
    for row in grid.table().rows():
        reference = ReferenceModel(alpha=row["alpha"], threshold=row["threshold"], unit=unit, **model_options)
        assert row["correct"] == sum(log.actions == reference.predict_episodes(episodes, learn=True))
        assert row["n_states"] == len(reference.nodes)
        assert row["peak_states"] == reference.peak_node_count


@pytest.mark.parametrize(
    ("agent", "slip", "history"), [("explorer", 0, 1), ("gambler", 0.1, 2), ("random", 0, 1)]
)
def test_sweep_of_long_log_matches_learning_each_cell(agent, slip, history):
    log = wm.simulate(5000, agent=agent, slip=slip)
    options = {"alphas": range(3, 900, 70), "thresholds": [1, 2, 5, 20, 150], "history": history}
    grid = wm.sweep(log, threads=3, **options)
    assert grid.table().rows() == wm.sweep(log, threads=1, **options).table().rows()
    for row in grid.table().rows():
        merge = wm.RareMerge(alpha=row["alpha"], threshold=row["threshold"])
        result = wm.MarkovModel(history=history, merge=merge).learn(log)
        assert row["correct"] == result.correct
        assert row["n_states"] == result.n_states
        assert row["n_merges"] == result.n_merges


@ignore_warnings
def test_reproduces_recorded_results_on_real_logs(data_directory):
    read_cached_log = cache(lambda name: wm.read_log(data_directory / "logs" / name))
    cases = json.loads((data_directory / "expected" / "markov.json").read_text())
    assert cases
    for case in cases:
        log = read_cached_log(case["log"])
        options = {"history": case["history"], "backoff": case["backoff"]}
        merge = wm.RareMerge(alpha=case["alpha"], threshold=case["threshold"]) if case["alpha"] else None
        result = wm.MarkovModel(merge=merge, **options).learn(log)
        # A sweep represents an unmerged model by an alpha that the log never reaches.
        grid = wm.sweep(log, alphas=[case["alpha"] or 10**9], thresholds=[case["threshold"] or 1], **options)
        expected = (case["total"], case["correct"], case["n_states"])
        assert (result.total, result.correct, result.n_states) == expected, case
        assert (grid.total, grid.correct[0, 0], grid.n_states[0, 0]) == expected, case


def test_merge_reduces_nbytes():
    model = wm.MarkovModel()
    model.learn(wm.simulate())
    unmerged_bytes = model.nbytes
    model.merge_now(threshold=5)
    assert model.nbytes < unmerged_bytes


def test_warns_if_alpha_is_never_reached():
    model = wm.MarkovModel(merge=wm.RareMerge(alpha=100, threshold=1))
    with pytest.warns(wm.WumpusWarning, match="alpha 100 never merged"):
        assert model.learn(wm.simulate(5)).n_merges == 0


def test_warns_once_if_budget_is_below_state_count():
    model = wm.MarkovModel(merge=wm.BestFirstMerge(max_states=5))
    log = wm.simulate(100)
    with pytest.warns(wm.WumpusWarning, match="the states alone"):
        model.learn(log)
    # The test configuration turns a second warning into an error.
    model.learn(log)
    distinct_states = log.to_frame("polars").drop_nulls("action").select(log.features).unique()
    assert model.n_states == len(distinct_states)


def test_best_first_merge_reduces_loss_tenfold():
    log = wm.simulate()
    grid = wm.sweep(log, backoff=False)
    best_first_loss = 0
    for max_states in grid.n_states.flat:
        model = wm.MarkovModel(backoff=False, merge=wm.BestFirstMerge(max_states=max_states))
        best_first_loss += grid.baseline.correct - model.learn(log).correct
    rare_merge_loss = (grid.baseline.correct - grid.correct).sum()
    assert best_first_loss <= rare_merge_loss / 10


def test_predicts_per_player_and_backs_off_for_unseen_player():
    model = wm.MarkovModel(history=0, per_player=True)
    model.learn(wm.Log.from_sequences([["vi"] * 5, ["emacs"] * 2], players=["ann", "bob"]))
    expected_predictions = {"ann": ("vi", "exact"), "bob": ("emacs", "exact"), "cy": ("vi", "backed_off")}
    for player, expected in expected_predictions.items():
        explanation = model.episode(player=player, learn=False).explain()
        assert (explanation.action, explanation.source) == expected


def test_exports_nodes_to_json(tmp_path):
    train_example_model(history=1).export_json(tmp_path / "table.json")
    exported = json.loads((tmp_path / "table.json").read_text())
    assert exported["nodes"][1] == {
        "player": None,
        "state": ["s2"],
        "histories": [["a1"]],
        "counts": [["a2", 2]],
    }
    assert exported["history"] == 1
    assert exported["actions"] == ["a1", "a2"]


def test_top_selects_nodes_by_visit_count():
    model = wm.MarkovModel(history=2)
    model.learn(wm.simulate(100))
    rows_by_visits = sorted(model.table().rows(), key=lambda row: -row["visits"])
    for top in (0, 40, 10**6):
        assert model.table(top=top).rows() == rows_by_visits[:top]
