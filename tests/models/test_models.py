"""The behaviour that all models share, and the distinguishing behaviour of each."""

import copy
import math
import pickle
import random

import pytest

import wumpus_markov as wm
from tests.samples import (
    MODEL_FACTORIES,
    build_columns,
    build_log,
    generate_episodes,
    ignore_warnings,
    predict_live,
    save_to_bytes,
)

EPISODES = generate_episodes(11, episodes=150)
LOG = build_log(EPISODES)
for_every_model = pytest.mark.parametrize("create_model", MODEL_FACTORIES.values(), ids=MODEL_FACTORIES)


@for_every_model
def test_untrained_model_predicts_nothing(create_model):
    model = create_model()
    episode = model.episode()
    assert (
        episode.predict({"size": 1}),
        episode.predict_proba((1, 2)),
        episode.sample(),
        episode.explain().source,
    ) == (None, {}, None, None)
    assert model.evaluate(LOG).correct == 0
    assert save_to_bytes(model) == save_to_bytes(create_model())


@for_every_model
def test_live_calls_batches_and_one_call_agree(create_model):
    single_call_model = create_model()
    expected = list(single_call_model.learn(LOG).predictions)
    live_model = create_model()
    assert predict_live(live_model, EPISODES) == expected
    for batch_size in (1, 7, 300):
        batched_model = create_model()
        result = batched_model.learn(
            wm.read_batches(build_columns(EPISODES), batch_size=batch_size), keep_steps=True
        )
        assert list(result.predictions) == expected
        assert (batched_model.n_states, batched_model.n_steps, batched_model.n_episodes) == (
            single_call_model.n_states,
            len(LOG),
            LOG.n_episodes,
        )
    # A model stores its table's schema, unless the action column has a reserved name.
    columns = build_columns(EPISODES)
    columns["_action"] = columns.pop("action")
    schemaless_model = create_model()
    schemaless_model.learn(wm.Log.from_frame(columns, action="_action", features=LOG.features))
    assert save_to_bytes(live_model) == save_to_bytes(schemaless_model)


@for_every_model
def test_continues_episodes_across_manually_sliced_logs(create_model):
    columns = build_columns(EPISODES)
    batches = [
        wm.Log.from_frame({name: values[start : start + 50] for name, values in columns.items()})
        for start in range(0, len(columns["action"]), 50)
    ]
    single_call_model = create_model()
    batched_model = create_model()
    assert batched_model.learn(batches).correct == single_call_model.learn(LOG).correct
    assert (batched_model.n_episodes, batched_model.n_states) == (
        single_call_model.n_episodes,
        single_call_model.n_states,
    )
    assert batched_model.evaluate(batches).correct == single_call_model.evaluate(LOG).correct


@for_every_model
def test_learning_after_loading_equals_uninterrupted_learning(create_model, tmp_path):
    model = create_model()
    predictions = []
    for batch in wm.read_batches(build_columns(EPISODES), batch_size=97):
        predictions += list(model.learn(batch).predictions)
        model.save(tmp_path / "model.wm")
        model = wm.load(tmp_path / "model.wm")
    uninterrupted_model = create_model()
    assert predictions == list(uninterrupted_model.learn(LOG).predictions)
    assert (type(model), model.settings, save_to_bytes(model)) == (
        type(uninterrupted_model),
        uninterrupted_model.settings,
        save_to_bytes(uninterrupted_model),
    )


@for_every_model
def test_predicting_does_not_change_the_model(create_model):
    model = create_model()
    unseen_episodes = generate_episodes(5)
    model.learn(LOG)
    initial_bytes = save_to_bytes(model)
    assert predict_live(model, unseen_episodes, learn=False) == list(
        model.evaluate(build_log(unseen_episodes)).predictions
    )
    model.episode(player="unseen").predict((9, "z"))
    assert save_to_bytes(model) == initial_bytes


@for_every_model
def test_probabilities_samples_and_explanations_agree(create_model):
    model = create_model()
    model.learn(LOG)
    episode, same_seed_episode = (model.episode(player="p1", learn=False, seed=3) for _ in range(2))
    for state, action in EPISODES[0][0] + EPISODES[1][0]:
        probabilities = episode.predict_proba(state)
        explanation = episode.explain(state)
        assert sum(probabilities.values()) == pytest.approx(1)
        assert episode.predict(state) == next(iter(probabilities)) == explanation.action
        assert explanation.counts
        assert episode.sample(state) == same_seed_episode.sample(state)
        for legal_action in model.actions:
            assert (
                episode.predict(state, legal=[legal_action, "fly"])
                == episode.sample(state, legal=[legal_action])
                == same_seed_episode.sample(state, legal=[legal_action])
                == legal_action
            )
        assert episode.predict(state, legal=["fly"]) is None
        episode.observe(state, action)
        same_seed_episode.observe(state, action)


@for_every_model
def test_pickles_models_episodes_and_results(create_model):
    model = create_model()
    result = model.learn(LOG)
    episode = model.episode(player="p0")
    episode.observe((0, "x"), "a1")
    restored_model, restored_episode, restored_result = pickle.loads(pickle.dumps((model, episode, result)))
    for open_episode in (episode, restored_episode):
        open_episode.observe((0, "y"), "a0")
        open_episode.end()
    assert save_to_bytes(restored_model) == save_to_bytes(model) == save_to_bytes(copy.deepcopy(model))
    assert (str(restored_result), list(restored_result.predictions)) == (
        str(result),
        list(result.predictions),
    )


@for_every_model
def test_scores_random_actions_at_chance(create_model):
    rng = random.Random(0)
    log = build_log(
        [([((rng.randrange(3), "x"), rng.choice("abcd")) for _ in range(20)], None) for _ in range(300)]
    )
    assert create_model().learn(log).accuracy == pytest.approx(0.25, abs=0.025)


@for_every_model
def test_invalid_log_or_state_does_not_change_the_model(create_model):
    model = create_model()
    model.learn(LOG)
    initial_bytes = save_to_bytes(model)
    with pytest.raises(wm.LogError, match='needs the feature "size"'):
        model.learn(wm.Log.from_frame({"colour": ["new"], "action": ["new"]}))
    for state, action in (((1,), "new"), ({"size": 7}, "new"), ((7, "new"), None)):
        with pytest.raises(wm.ArgumentError):
            model.episode(player="new").observe(state, action)
    assert save_to_bytes(model) == initial_bytes


@ignore_warnings
@for_every_model
def test_plays_the_same_games_at_any_thread_count(create_model):
    model = create_model()
    model.learn(wm.simulate(100))
    initial_bytes = save_to_bytes(model)
    rules = wm.Rules(max_steps=40)
    single_thread_log, threaded_log = (
        wm.simulate(2100, agent=model, rules=rules, policy="sample", threads=threads) for threads in (1, 3)
    )
    assert list(single_thread_log.actions) == list(threaded_log.actions)
    assert save_to_bytes(model) == initial_bytes


def test_metrics_follow_their_definitions():
    log = wm.Log.from_sequences([["a", "a", "b", "b"], ["a"]], players=["ann", "bob"])
    result = wm.MarkovModel(history=0).learn(log, top_k=2)
    probabilities = [1, 0.99 + 0.01 / 2, 0.01 / 2, 0.99 / 3 + 0.01 / 3, 0.99 / 2 + 0.01 / 3]
    assert result.log_loss == pytest.approx(-sum(map(math.log, probabilities)) / 5)
    assert (result.accuracy, result.top_k_accuracy, result.majority_baseline) == (0.4, 0.6, 0.6)
    assert result.confusion().rows()[0] == {"action": "a", "prediction": "a", "steps": 2}
    assert list(result.by_player()["accuracy"]) == [0.25, 1]
    assert list(result.learning_curve(5)["so_far"]) == [0, 1 / 2, 1 / 3, 1 / 4, 2 / 5]
    with pytest.raises(wm.ArgumentError, match="keep_steps=True"):
        wm.MarkovModel().learn([log]).confusion()


def test_matches_and_selects_features_by_name():
    model = wm.MarkovModel()
    model.learn(LOG)
    assert model.evaluate(LOG.select(["colour", "size"])).correct == model.evaluate(LOG).correct
    assert (
        wm.MarkovModel(features=["size"]).learn(LOG).correct
        == wm.MarkovModel().learn(LOG.select("size")).correct
    )


def test_tree_outperforms_the_augmented_model_with_a_quarter_of_its_states():
    train, test = wm.simulate().split(0.7)
    markov = wm.MarkovModel()
    markov.learn(train)
    markov_evaluation = markov.learn(test)
    tree = wm.TreeModel(max_states=markov_evaluation.n_states // 4)
    tree.learn(train)
    assert tree.learn(test).correct > markov_evaluation.correct
    assert len(tree.rules()) == tree.n_states <= markov_evaluation.n_states // 4
    assert "glitter" in next(line for line in str(tree.rules()).splitlines() if "then grab" in line)


def test_mixture_adapts_to_a_changed_strategy():
    rng = random.Random(0)
    states = [rng.randrange(4) for _ in range(6000)]
    log = wm.Log.from_frame(
        {"state": states, "action": [(state + step // 3000) % 4 for step, state in enumerate(states)]}
    )
    assert (
        wm.MixtureModel().learn(log).hits[3300:].mean()
        > 0.95
        > 0.5
        > wm.MarkovModel(history=0).learn(log).hits[3300:].mean()
    )


def train_model_with_lagged_feature():
    """Returns a model that predicts "a" after a reward, and "b" otherwise."""
    table = {"hp": [1] * 36, "reward": [0, 5, 5, 0] * 9, "action": ["b", "b", "a", "a"] * 9}
    model = wm.MarkovModel(history=0)
    model.learn(wm.Log.from_frame(table, after="reward"))
    return model


@pytest.mark.parametrize("learn", [True, False])
def test_live_state_takes_lagged_features_from_the_previous_step(learn):
    model = train_model_with_lagged_feature()
    episode = model.episode(learn=learn)
    initial_step_count = model.n_steps
    with pytest.raises(wm.ArgumentError, match='each step\'s "reward"; pass after='):
        episode.observe({"hp": 1}, "a")
    for reward, expected in [(5, "a"), (0, "b"), (5, "a")]:
        episode.observe({"hp": 1}, episode.predict({"hp": 1}), after={"reward": reward})
        assert episode.predict({"hp": 1}) == expected
    assert episode.predict({"hp": 1, "prev_reward": 0}) == "b"
    restored_model, restored_episode = pickle.loads(pickle.dumps((model, episode)))
    assert restored_episode.predict({"hp": 1}) == "a"
    restored_episode.observe({"hp": 1, "reward": 0}, "a")
    assert restored_episode.predict({"hp": 1}) == "b"
    assert restored_model.n_steps == initial_step_count + (4 if learn else 0)
    restored_episode.end()
    with pytest.raises(wm.ArgumentError, match="has ended"):
        pickle.loads(pickle.dumps(restored_episode)).predict({"hp": 1})


def test_matches_a_live_state_by_name_and_ignores_other_values():
    class Unformattable:
        def __str__(self):
            raise AssertionError("a value that is not a feature was formatted")

    model = wm.MarkovModel(history=0)
    with model.episode() as episode:
        episode.observe({"3": "x", "hp": 1}, "a")
        episode.observe({"hp": 2, "screen": Unformattable(), 3: "x"}, "b")
        assert [episode.predict({"hp": hp, 3: "x"}) for hp in (1, 2)] == ["a", "b"]
        with pytest.raises(wm.ArgumentError, match='needs the feature "hp", but the state has "3"'):
            episode.predict({"3": "x"})
    assert (model.features, model.n_episodes) == (["3", "hp"], 1)
