"""Held-out metrics, cross-validation, and the recommendations that use them."""

from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wumpus_markov as wm
from tests.samples import ignore_warnings

GRID = {"alphas": [20, 50], "thresholds": [1, 4]}
STEPS = st.tuples(st.integers(0, 2), st.sampled_from("abc"), st.sampled_from(["a|b|c", "a|b", "b|c"]))
EPISODES = st.lists(st.lists(STEPS, min_size=1, max_size=8), min_size=3, max_size=10)


def build_log(episodes, has_legal_actions=False):
    rows = [
        (f"game {index}", f"state {state}", action, legal if action in legal else "a|b|c")
        for index, steps in enumerate(episodes)
        for state, action, legal in steps
    ]
    table = dict(
        zip(["episode", "state", "action", "moves"], map(list, zip(*rows, strict=True)), strict=True)
    )
    return wm.Log.from_frame(table, features=["state"], **({"legal": "moves"} if has_legal_actions else {}))


def assert_matches_model(held_out, model, training_log, test_log):
    model.learn(training_log)
    expected = model.evaluate(test_log, log_loss=True)
    assert (held_out.correct, held_out.total) == (expected.correct, expected.total)
    assert held_out.log_loss == pytest.approx(expected.log_loss, abs=1e-9)


def move_or_climb(state):
    return "climb" if state["breeze"] else "move_right"


@ignore_warnings
@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    training_episodes=EPISODES,
    test_episodes=EPISODES,
    merge=st.builds(
        wm.RareMerge,
        alpha=st.integers(1, 6),
        threshold=st.integers(1, 4),
        unit=st.sampled_from(["episodes", "steps"]),
    ),
    options=st.fixed_dictionaries({"history": st.integers(0, 3), "backoff": st.booleans()}),
    has_legal_actions=st.booleans(),
)
def test_held_out_metrics_match_model(training_episodes, test_episodes, merge, options, has_legal_actions):
    log = build_log(training_episodes, has_legal_actions)
    test_log = build_log(test_episodes, has_legal_actions)
    grid = wm.sweep(log, alphas=[9, merge.alpha], thresholds=[merge.threshold], unit=merge.unit, **options)
    cell = grid.sel(alpha=merge.alpha, threshold=merge.threshold)
    assert_matches_model(cell.evaluate(test_log), wm.MarkovModel(merge=merge, **options), log, test_log)
    folds = cell.cross_validate(n_folds=3)
    for fold, indices in enumerate(folds.test_episodes):
        training_log = log.episodes[np.setdiff1d(np.arange(log.n_episodes), indices)]
        assert_matches_model(
            folds.sel(fold=fold), wm.MarkovModel(merge=merge, **options), training_log, log.episodes[indices]
        )


def test_cross_validation_by_time_learns_only_earlier_episodes():
    log = wm.simulate(200)
    folds = wm.sweep(log, histories=[1, 2], **GRID).cross_validate(3, by="time")
    assert folds.log_loss.shape == (2, 3, 2, 2)
    model = wm.MarkovModel(history=2, merge=wm.RareMerge(alpha=50, threshold=4))
    selected = folds.sel(history=2, fold=1, alpha=50, threshold=4)
    assert_matches_model(selected, model, log.episodes[:100], log.episodes[100:150])


def test_cross_validation_by_player_keeps_each_player_in_one_fold():
    log = wm.Log.from_sequences([list("abab"), list("abba"), list("baab")] * 4, players=list("pqrp" * 3))
    grid = wm.sweep(log, alphas=[2])
    test_episodes = grid.cross_validate(2, by="player").test_episodes
    assert [set(log.players[indices]) for indices in test_episodes] == [{"p"}, {"q", "r"}]
    with pytest.raises(wm.ArgumentError, match="the log has 3"):
        grid.cross_validate(4, by="player")


@pytest.mark.parametrize("has_legal_actions", [False, True])
def test_few_episodes_are_split_into_blocks_of_steps(has_legal_actions):
    steps = [(index % 3, "abc"[index * index % 7 % 3], "a|b") for index in range(60)]
    grid = wm.sweep(build_log([steps], has_legal_actions), alphas=[10], thresholds=[2], unit="steps")
    folds = grid.cross_validate(3)
    assert folds.test_episodes == [None] * 3
    assert_matches_model(
        folds.sel(fold=1, alpha=10, threshold=2),
        wm.MarkovModel(merge=wm.RareMerge(alpha=10, threshold=2, unit="steps")),
        build_log([steps[:20], steps[40:]], has_legal_actions),
        build_log([steps[20:40]], has_legal_actions),
    )


class SubclassModel(wm.MarkovModel):
    def learn(self, log):
        return super().learn(log)


@pytest.mark.parametrize("agent", ["explorer", move_or_climb])
@pytest.mark.parametrize("model", [wm.TreeModel(), SubclassModel(history=2)], ids=["tree", "subclass"])
def test_study_scores_models_on_later_games(agent, model):
    runs = wm.replicate(seeds=[4], games=80, agent=agent, models={"model": model})
    log = wm.simulate(100, seed=4, agent=agent)
    selected = runs.held_out.sel(seed=4, model="model")
    assert_matches_model(selected, model.copy(), log.episodes[:80], log.episodes[80:])


def test_checkpoint_stores_held_out_metrics_for_each_test_game_count(checkpoint, pop_started_seeds):
    options = {"seeds": 2, "games": 100, **GRID}
    expected = wm.replicate(**options, checkpoint=checkpoint).held_out.log_loss
    pop_started_seeds()
    assert np.array_equal(wm.replicate(**options, checkpoint=checkpoint).held_out.log_loss, expected)
    assert pop_started_seeds() == []
    with pytest.raises(wm.ArgumentError, match="test_games was 25, not 10"):
        wm.replicate(**options, test_games=10, checkpoint=checkpoint)


def test_executor_gives_same_held_out_metrics():
    options = {"seeds": 2, "games": 100, **GRID}
    with ProcessPoolExecutor(1) as executor:
        runs = wm.replicate(**options, executor=executor)
    assert np.array_equal(runs.held_out.log_loss, wm.replicate(**options).held_out.log_loss)


def test_best_selects_lowest_peak_within_both_loss_limits():
    grid = wm.sweep(wm.simulate(), alphas=range(10, 400, 30), thresholds=range(1, 12))
    losses = grid.cross_validate().accuracy_loss
    is_within_limit = (grid.accuracy_loss <= 0.005) & (
        losses.mean(0) + losses.std(0, ddof=1) / 5**0.5 <= 0.005
    )
    assert grid.best().peak_states == grid.peak_states[is_within_limit].min() > grid.peak_states.min()
    assert grid.best(max_loss=-1).merge is None
    assert "No candidate" in str(grid._get_recommendations(-1))
    assert "5-fold cross-validation by episode" in " ".join(str(grid).split())
    assert len(str(grid)) < 3000


def test_best_never_selects_merge_after_last_prediction():
    runs = wm.replicate(seeds=2, games=100, test_games=0, alphas=[100], thresholds=[50])
    assert runs.best(max_loss=1).merge is None
    assert "do not merge" in str(runs)
    assert "online loss only" in str(runs)
    with pytest.raises(wm.ArgumentError, match="no test games"):
        _ = runs.held_out


def test_pareto_front_has_no_dominated_cell():
    grid = wm.sweep(wm.simulate(300), alphas=range(10, 200, 30), thresholds=range(1, 6))
    front = grid.find_pareto_front("held_out_log_loss")
    log_losses = grid.held_out.mean("log_loss")
    for row in front.rows():
        assert row["held_out_log_loss"] == log_losses[grid.peak_states <= row["peak_states"]].min()
    assert front["peak_states"][0] == grid.peak_states.min()
    assert front["held_out_log_loss"][-1] == log_losses.min()


def test_paired_difference_uses_difference_of_each_seed():
    runs = wm.replicate(seeds=4, games=100, **GRID)
    cells = {"first": {"alpha": 50, "threshold": 1}, "second": {"alpha": 20, "threshold": 4}}
    differences = runs.held_out.accuracy[:, 0, 1] - runs.held_out.accuracy[:, 1, 0]
    margin = 3.182 * differences.std(ddof=1) / 2
    assert runs.compute_paired_difference("held_out_accuracy", **cells) == pytest.approx(
        (differences.mean(), differences.mean() - margin, differences.mean() + margin)
    )
    with pytest.raises(wm.ArgumentError, match="add one label for threshold"):
        runs.compute_paired_difference("accuracy", first={"alpha": 50}, second={"alpha": 20})
