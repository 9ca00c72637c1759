"""Benchmarks of live calls with other forms of state and legal actions, and of predictions in bulk."""

from functools import partial

import numpy as np
import pytest

import wumpus_markov as wm

STEP_COUNT = 20_000


def run_live(model, states, actions, **legal_arguments):
    episode = model.episode()
    for state, action in zip(states, actions, strict=True):
        episode.predict(state, **legal_arguments)
        episode.observe(state, action)


@pytest.mark.parametrize("form", ["dicts", "binned floats", "float32 arrays", "legal", "legal_mask"])
def test_live_arguments(baseline_benchmark, form):
    rng = np.random.default_rng(0)
    names = ["a", "b", "c", "d"]
    numbers = rng.uniform(0, 4, (STEP_COUNT, len(names)))
    actions = rng.integers(0, 8, STEP_COUNT).tolist()
    columns = dict(zip(names, numbers.T, strict=True)) | {"action": actions}
    model = wm.MarkovModel()
    model.learn(wm.Log.from_frame(columns, bins={name: [1, 2, 3] for name in names}))
    integer_states = list(map(tuple, numbers.astype(int).tolist()))
    states = {
        "dicts": [dict(zip(names, state, strict=True)) for state in integer_states],
        "binned floats": list(map(tuple, numbers.tolist())),
        "float32 arrays": list(numbers.astype(np.float32)),
    }.get(form, integer_states)
    legal_arguments = {"legal": [1, 3, 5, 7], "legal_mask": np.array([0, 1] * 4, np.int8)}
    arguments = {form: legal_arguments[form]} if form in legal_arguments else {}
    baseline_benchmark(
        f"live, {form}",
        partial(run_live, model, states, actions, **arguments),
        partial(run_live, model, integer_states, actions),
        baseline_name="tuples of integers",
        step_count=STEP_COUNT,
    )


def test_two_legal_actions_among_many(baseline_benchmark):
    def create_job(action_count):
        actions, alternatives = np.random.default_rng(0).integers(0, action_count, (2, STEP_COUNT))
        columns = {"action": actions, "moves": np.column_stack([actions, alternatives])}
        log = wm.Log.from_frame(columns, legal="moves")
        return lambda: wm.MarkovModel().learn(log)

    baseline_benchmark(
        "learn, 2 legal of 50,000 actions",
        create_job(50_000),
        create_job(500),
        baseline_name="2 of 500",
        step_count=STEP_COUNT,
    )


@pytest.mark.parametrize("call", ["predict_proba", "ranked_actions"])
def test_predict_in_bulk(baseline_benchmark, call):
    log = wm.simulate(10_000, seed=107)
    model = wm.MarkovModel()
    model.learn(log)
    frame = log.to_frame("polars").drop_nulls("action")
    steps = list(zip(frame.select(log.features).rows(), frame["action"], strict=True))

    def predict_live():
        episode = model.episode(learn=False)
        for state, action in steps:
            episode.predict_proba(state)
            episode.observe(state, action)

    jobs = {
        "predict_proba": partial(model.predict_proba, log),
        "ranked_actions": lambda: model.evaluate(log, top_k=3).ranked_actions,
    }
    baseline_benchmark(
        f"in bulk, {call}", jobs[call], predict_live, baseline_name="a live loop", step_count=len(log)
    )
