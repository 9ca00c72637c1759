"""Tests that live calls encode every form of a state as the bulk calls encode its row."""

import pickle
from collections import namedtuple
from enum import Enum

import numpy as np
import pytest

import wumpus_markov as wm
from tests.samples import ignore_warnings, save_to_bytes

Point = namedtuple("Point", ["x", "y"])
STATE_FORMS = {
    "tuple": tuple,
    "list": list,
    "dict": lambda row: {"y": row[1], "unused": object(), "x": row[0]},
    "named tuple": lambda row: Point(*row),
    "array": np.array,
    "float32 array": lambda row: np.array(row, np.float32),
    "NumPy scalars": lambda row: (np.float32(row[0]), np.float64(row[1])),
    "text": lambda row: tuple(str(number).replace("nan", "") for number in row),
}


class Colour(Enum):
    RED = "red"


@ignore_warnings
@pytest.mark.parametrize("form", STATE_FORMS)
@pytest.mark.parametrize(
    ("create_model", "options"),
    [
        (wm.MarkovModel, {"bins": {"x": [-0.5, 0, 0.5], "y": [0.25]}}),
        (lambda: wm.MarkovModel(features=["x", "y"]), {}),
        (wm.TreeModel, {}),
        (wm.MixtureModel, {}),
    ],
)
def test_float_states_match_bulk_learning(form, create_model, options):
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(600, 2)).round(3)
    # These values repeat, lie on bin edges, or are missing.
    rows[::7] = rng.choice([-0.5, 0, 0.25, 0.5, 2, np.nan], size=rows[::7].shape)
    actions = np.where(rows[:, 0] > rows[:, 1], "left", "right").tolist()
    columns = {"episode": np.arange(600) // 300, "x": rows[:, 0], "y": rows[:, 1], "action": actions}
    log = wm.Log.from_frame(columns, **options)
    bulk_model = create_model()
    bulk_model.learn(log.episodes[:1])
    live_model = bulk_model.copy()

    for learn, run_bulk in [(False, bulk_model.evaluate), (True, bulk_model.learn)]:
        predictions = []
        with live_model.episode(learn=learn) as episode:
            for row, action in zip(rows[300:].tolist(), actions[300:], strict=True):
                state = STATE_FORMS[form](row)
                predictions.append(episode.predict(state))
                episode.observe(state, action)
        assert predictions == run_bulk(log.episodes[1:]).predictions.tolist()
    assert live_model.n_states == bulk_model.n_states


def test_distinct_values_are_distinct_states():
    values = [0, -1, 2**55, 2**63, -(2**70), 0.5, float("inf"), None, Colour.RED, (1, 2), [2, 1], b"bytes"]
    values += ["a" * length for length in range(1, 18)] + ["a\0", "é", "aaaaaaab", "aaaaaaaab"]
    model = wm.MarkovModel(history=0, backoff=False)
    episode = model.episode()
    for index, value in enumerate(values):
        assert episode.predict((value, "x")) is None
        episode.observe((value, "x"), f"a{index}")
    # The second pass reads the cache that the first has filled.
    for _ in range(2):
        assert [episode.predict((value, "x")) for value in values] == model.actions


def test_spellings_of_one_value_are_one_state():
    episode = wm.MarkovModel(history=0, backoff=False).episode()
    episode.observe((1,), "go")
    for value in [1, 1.0, True, "1", " 1.0", np.int8(1), np.True_, np.float32(1)]:
        assert episode.predict((value,)) == episode.predict(value) == "go"


@pytest.mark.parametrize("wrap", [lambda cells: cells, lambda cells: (cells,)])
def test_state_that_is_modified_between_calls_is_read_again(wrap):
    episode = wm.MarkovModel(history=0).episode()
    cells = [0]
    state = wrap(cells)
    for cells[0], action in enumerate(["stay", "go"]):
        episode.observe(state, action)
    for _ in range(2):
        for cells[0], action in enumerate(["stay", "go"]):
            assert episode.predict(state) == action


def test_failed_call_leaves_no_stale_state():
    model = wm.MarkovModel(history=0)
    episode = model.episode()
    state = ("hall", 1)
    episode.observe(state, "go")
    episode.observe(("vault", 1), "stay")
    saved_bytes = save_to_bytes(model)
    assert episode.predict(state) == "go"
    with pytest.raises(wm.LogError, match="Unicode"):
        episode.predict(("vault", "\ud800"))
    with pytest.raises(wm.ArgumentError, match="has 1 values"):
        episode.observe(("cellar",), "jump")
    with pytest.raises(wm.ArgumentError, match="action is empty"):
        episode.observe(("cellar", 1), "jump", played="")
    assert save_to_bytes(model) == saved_bytes
    assert episode.predict(state) == pickle.loads(pickle.dumps(episode)).predict(state) == "go"
