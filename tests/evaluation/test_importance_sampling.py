"""The steps on which importance is measured, and the permutation of each feature among them."""

import numpy as np
import pytest

import wumpus_markov as wm
from tests.samples import MODEL_FACTORIES, ignore_warnings

STEP_COUNT = 2000
STEPS = np.arange(STEP_COUNT)
EPISODE_LAYOUTS = {
    "one episode": np.zeros(STEP_COUNT, int),
    "two episodes": STEPS * 2 // STEP_COUNT,
    "two overlapping episodes": STEPS % 2,
    "short episode and overlapping episodes": np.where(STEPS < 2, 2, STEPS % 2),
    "short episode and long episode": (STEPS >= 2).astype(int),
    "many episodes": STEPS // 20,
}
IMPORTANCE_CALLS = {
    "importance": wm.importance,
    "compare": lambda model, log: wm.compare(log, [model]).importance,
    "compare without warm-up": lambda model, log: wm.compare(log, [model], warm_up=0).importance,
}


@pytest.mark.parametrize("call", IMPORTANCE_CALLS)
@pytest.mark.parametrize("layout", EPISODE_LAYOUTS)
def test_finds_leak_and_ignores_memorized_noise(layout, call):
    generator = np.random.default_rng(0)
    actions = generator.integers(0, 4, STEP_COUNT)
    columns = {
        "episode": EPISODE_LAYOUTS[layout],
        "noise": [f"n{value}" for value in generator.integers(0, 1000, STEP_COUNT)],
        "hint": np.array(list("wxyz"))[actions],
        "action": actions,
    }
    log = wm.Log.from_frame(columns, features=["noise", "hint"])
    noise = IMPORTANCE_CALLS[call](wm.MarkovModel(features=["noise"]), log)
    assert abs(noise.rows[0]["accuracy_drop"]) < 0.06
    leak = IMPORTANCE_CALLS[call](wm.MarkovModel(features=["hint"]), log)
    assert leak.total == 0.3 * STEP_COUNT
    assert "'hint' all but gives the action away" in str(leak)


@ignore_warnings
@pytest.mark.parametrize("has_measurement", [False, True])
@pytest.mark.parametrize("model_name", MODEL_FACTORIES)
def test_equals_evaluating_log_with_permuted_column(model_name, has_measurement):
    generator = np.random.default_rng(1)
    columns = {name: generator.integers(0, 3, 600) for name in ("left", "middle", "right")}
    if has_measurement:
        columns["distance"] = generator.random(600)
    features = list(columns)
    columns |= {"episode": np.arange(600) // 20, "action": (columns["left"] + columns["right"]) % 3}
    model = MODEL_FACTORIES[model_name]()
    model.learn(wm.Log.from_frame(columns, features=features))

    # Swapping the values of two steps is the only permutation of them other than the identity.
    drops_by_seed = set()
    expected_drops = set()
    for first_row in range(0, 40, 2):
        pair = {name: values[first_row : first_row + 2] for name, values in columns.items()}
        test_log = wm.Log.from_frame(pair, like=model)
        correct_count = model.evaluate(test_log).correct
        for feature in model.features:
            swapped_log = wm.Log.from_frame(pair | {feature: pair[feature][::-1]}, like=model)
            drop = (correct_count - model.evaluate(swapped_log).correct) / 2
            expected_drops |= {(first_row, feature, 0), (first_row, feature, drop)}
        for seed in range(8):
            rows = wm.importance(model, test_log, seed=seed).rows
            drops_by_seed |= {(first_row, row["feature"], row["accuracy_drop"]) for row in rows}
    assert drops_by_seed == expected_drops


@pytest.mark.parametrize("step_count", [2, 3, 4])
def test_holds_out_a_step_of_shortest_logs(step_count):
    log = wm.Log.from_frame({"state": ["a"] * step_count, "action": ["x"] * step_count})
    assert wm.importance(wm.MarkovModel(), log).total == 1


def test_one_step_is_too_few_for_importance_but_not_for_compare():
    log = wm.Log.from_frame({"state": ["a"], "action": ["x"]})
    with pytest.raises(wm.LogError, match="pass a longer log"):
        wm.importance(wm.MarkovModel(), log)
    assert wm.compare(log).importance.rows == []


def test_shortened_feature_lists_give_total():
    generator = np.random.default_rng(0)
    columns = {f"f{index}": generator.integers(0, 3, 200) for index in range(30)}
    log = wm.Log.from_frame(columns | {"action": columns["f0"]}, features=list(columns))
    comparison = wm.compare(log, [wm.TreeModel()])
    assert "top 8 of 30 features" in " ".join(str(comparison).split())
    assert "top 20 of 30 features" in " ".join(comparison.importance.plot().get_suptitle().split())
