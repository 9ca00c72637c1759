"""Tests of `Model.predict_proba` and of ranked actions, against live calls."""

import pickle
import random

import numpy as np
import pytest

import wumpus_markov as wm
from tests.samples import MODEL_FACTORIES, ignore_warnings, save_to_bytes

ACTIONS = [f"a{index}" for index in range(100)]


def generate_rows(seed, step_count, action_count, is_interleaved):
    """Returns the steps of games of two players, each step with three legal actions."""
    rng = random.Random(seed)
    rows = []
    for index in range(step_count):
        legal = rng.sample(ACTIONS[:action_count], 3)
        player = f"p{index % 2 if is_interleaved else index // 10 % 2}"
        row = {"episode": index // 20, "player": player, "room": rng.choice("xxxyz"), "moves": legal}
        rows.append(row | {"action": min(legal) if rng.random() < 0.5 else legal[0]})
    return rows


def build_log(rows, has_legal_actions):
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    return wm.Log.from_frame(columns, features=["room"], legal="moves" if has_legal_actions else None)


def predict_live(model, rows, log, *, learn, has_legal_actions):
    """Returns the live probabilities of `rows`, in the order of the steps of `log`."""
    episodes = {}
    probabilities = []
    last_indices = {(row["episode"], row["player"]): index for index, row in enumerate(rows)}
    for index, row in enumerate(rows):
        key = (row["episode"], row["player"])
        if key not in episodes:
            episodes[key] = model.episode(player=row["player"], learn=learn)
        state = {"room": row["room"]}
        probabilities.append(episodes[key].predict_proba(state, row["moves"] if has_legal_actions else None))
        episodes[key].observe(state, row["action"])
        if index == last_indices[key]:
            episodes[key].end()
    return [probabilities[index] for index in log.source_rows]


def assert_rankings_match(evaluation, log, live_probabilities, top_k):
    expected = [list(probabilities)[:top_k] for probabilities in live_probabilities]
    assert [[action for action in row if action] for row in evaluation.ranked_actions] == expected
    assert evaluation.ranked_actions[:, 0].tolist() == evaluation.predictions.tolist()
    reciprocal_ranks = [
        1 / (ranking.index(action) + 1) if action in ranking else 0
        for ranking, action in zip(expected, log.actions, strict=True)
    ]
    assert evaluation.mean_reciprocal_rank == pytest.approx(np.mean(reciprocal_ranks))
    assert evaluation.top_k_accuracy == np.count_nonzero(reciprocal_ranks) / len(log)


@ignore_warnings
@pytest.mark.parametrize("model_name", MODEL_FACTORIES)
@pytest.mark.parametrize(
    ("action_count", "top_k", "is_interleaved", "has_legal_actions"),
    [(5, 1, False, False), (5, 3, True, False), (5, 99, False, True), (90, 4, False, False)],
)
def test_bulk_predictions_match_live_calls(
    model_name, action_count, top_k, is_interleaved, has_legal_actions
):
    model = MODEL_FACTORIES[model_name]()
    live_model = model.copy()
    rows = generate_rows(0, 500, action_count, is_interleaved)
    log = build_log(rows, has_legal_actions)
    live = predict_live(live_model, rows, log, learn=True, has_legal_actions=has_legal_actions)
    assert_rankings_match(model.learn(log, top_k=top_k), log, live, top_k)

    rows = generate_rows(1, 200, action_count + 2, is_interleaved)
    log = build_log(rows, has_legal_actions)
    live = predict_live(model, rows, log, learn=False, has_legal_actions=has_legal_actions)
    saved_bytes = save_to_bytes(model)
    assert_rankings_match(model.evaluate(log, top_k=top_k), log, live, top_k)
    expected = [[probabilities.get(action, 0) for action in model.actions] for probabilities in live]
    assert model.predict_proba(log).tolist() == expected
    assert save_to_bytes(model) == saved_bytes


@pytest.mark.parametrize("create_model", [wm.MarkovModel, wm.IPAM])
def test_large_log_with_final_states_gives_one_row_per_step(create_model):
    """The log is long enough to be divided among threads."""
    model = create_model()
    model.learn(wm.simulate(200, seed=1))
    log = wm.simulate(1500, seed=2)
    probabilities = model.predict_proba(log)
    evaluation = model.evaluate(log, top_k=3)
    assert probabilities.shape == (len(log), len(model.actions))
    assert np.allclose(probabilities.sum(1), 1)
    columns = np.argsort(-probabilities, axis=1, kind="stable")[:, :3]
    is_candidate = np.take_along_axis(probabilities, columns, 1) > 0
    expected = np.where(is_candidate, np.array(model.actions, object)[columns], None)
    assert (evaluation.ranked_actions == expected).all()


def test_batches_and_pickles_keep_the_rankings():
    log = wm.simulate(60, seed=3)
    expected = wm.MarkovModel().learn(log, top_k=20)
    batches = [log.episodes[:1], log.episodes[1:]]
    actual = pickle.loads(pickle.dumps(wm.MarkovModel().learn(batches, top_k=20, keep_steps=True)))
    assert actual.ranked_actions.shape == (len(log), len(log.action_counts))
    assert actual.ranked_actions.tolist() == expected.ranked_actions.tolist()
    assert actual.table()["prediction_2"].tolist() == expected.ranked_actions[:, 1].tolist()
    streamed = wm.MarkovModel().learn(batches, top_k=20)
    assert streamed.mean_reciprocal_rank == expected.mean_reciprocal_rank
    with pytest.raises(wm.ArgumentError, match="keep_steps"):
        _ = streamed.ranked_actions


def test_rankings_require_top_k():
    evaluation = wm.MarkovModel().learn(wm.Log.from_sequences([["a", "b"]]), log_loss=True)
    assert evaluation.mean_reciprocal_rank is None
    with pytest.raises(wm.ArgumentError, match="top_k="):
        _ = evaluation.ranked_actions


def test_step_without_a_prediction_has_no_probabilities():
    log = wm.Log.from_sequences([["a", "b", "a"]])
    model = wm.MarkovModel(backoff=False)
    assert model.predict_proba(log).shape == (3, 0)
    assert model.evaluate(log, top_k=2).ranked_actions.shape == (3, 0)
    model.learn(wm.Log.from_sequences([["a", "b"]]))
    assert model.predict_proba(log).tolist() == [[1, 0], [0, 1], [0, 0]]


def test_predict_proba_requires_a_log():
    with pytest.raises(wm.ArgumentError, match="a Log"):
        wm.MarkovModel().predict_proba({"room": "hall"})
