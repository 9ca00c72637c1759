"""Tests of the learned Markov chain: `transitions` and `to_transition_matrix`."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings

import wumpus_markov as wm
from tests.compatibility.saved_cases import read_fixture
from tests.models.test_markov import MODEL_OPTIONS, generate_episode_lists
from tests.reference_model import ReferenceModel
from tests.samples import build_log, ignore_warnings, load_from_bytes


def compute_mean_length(model):
    """Returns the expected number of steps before the chain reaches its absorbing state."""
    matrix, start_probabilities = model.to_transition_matrix()
    assert matrix.sum(axis=1) == pytest.approx(1)
    assert matrix[-1, -1] == 1
    transient = matrix.toarray()[:-1, :-1]
    return start_probabilities[:-1] @ np.linalg.solve(
        np.eye(len(transient)) - transient, np.ones(len(transient))
    )


@ignore_warnings
@settings(max_examples=40)
@given(model_options=MODEL_OPTIONS, episodes=generate_episode_lists())
def test_chain_has_frequencies_of_the_log(model_options, episodes):
    reference = ReferenceModel(alpha=7, threshold=2, **model_options)
    reference.predict_episodes(episodes, learn=True)
    end_state = len(reference.nodes)
    counts = np.zeros((end_state + 1, end_state + 1))
    start_counts = np.zeros(end_state + 1)
    action_counts = Counter()
    for steps, _ in episodes:
        path = []
        history = (None,) * reference.history
        for state, action in steps:
            path.append(reference.nodes.index(reference.find_node((state, history))))
            history = (action, *history)[: reference.history]
        start_counts[[*path, end_state][0]] += 1
        for node, (_, action), next_node in zip(path, steps, [*path[1:], None], strict=False):
            counts[node, end_state if next_node is None else next_node] += 1
            action_counts[node, action, next_node] += 1
    counts[counts.sum(axis=1) == 0, end_state] = 1

    model = wm.MarkovModel(arcs=True, merge=wm.RareMerge(alpha=7, threshold=2), **model_options)
    model.learn(build_log(episodes))
    model = model.copy()
    matrix, start_probabilities = model.to_transition_matrix()
    assert matrix.toarray() == pytest.approx(counts / counts.sum(axis=1, keepdims=True))
    assert start_probabilities == pytest.approx(start_counts / len(episodes))
    listed_counts = Counter()
    for row in model.transitions().rows():
        listed_counts[row["node"], row["action"], row["next_node"]] += row["count"]
    assert listed_counts == action_counts


@pytest.mark.parametrize("options", [{}, {"history": 0}, {"merge": wm.BestFirstMerge(max_states=400)}])
def test_chain_has_mean_episode_length_of_the_log(options):
    log = wm.simulate(500)
    model = wm.MarkovModel(arcs=True, **options)
    model.learn(log)
    assert compute_mean_length(model) == pytest.approx(len(log) / log.n_episodes)


def test_chain_of_per_player_model_uses_shared_nodes():
    model = wm.MarkovModel(arcs=True, per_player=True)
    model.learn(wm.Log.from_sequences([list("abab"), list("ba")], players=["ann", "bob"]))
    assert compute_mean_length(model) == pytest.approx(3)


def test_open_episode_ends_at_its_last_step():
    model = wm.MarkovModel(arcs=True)
    episode = model.episode()
    for action in "abc":
        episode.observe((), action)
    assert compute_mean_length(model) == pytest.approx(3)


@pytest.mark.parametrize(("arcs", "message"), [(False, "counts no arcs"), (True, "learned no steps")])
def test_rejects_model_without_chain(arcs, message):
    with pytest.raises(wm.ArgumentError, match=message):
        wm.MarkovModel(arcs=arcs).to_transition_matrix()


@pytest.mark.parametrize("version", [1, 2])
def test_refuses_matrix_of_released_model_without_episode_ends(version):
    model = load_from_bytes(read_fixture(version, "maze_per_player")).copy()
    assert len(model.transitions())
    with pytest.raises(wm.ArgumentError, match="did not record where episodes end"):
        model.to_transition_matrix()
