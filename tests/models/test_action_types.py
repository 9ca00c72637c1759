"""Tests that an action is returned in the type in which it was learned."""

import json
import pickle
from datetime import timedelta
from decimal import Decimal
from enum import Enum

import gymnasium
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import wumpus_markov as wm
from tests.samples import MODEL_FACTORIES, load_from_bytes, save_to_bytes
from wumpus_markov.cli import main
from wumpus_markov.gym import Policy, rollout

# In each pair, the first action is played twice as often as the second.
ACTION_PAIRS = [
    (0, -1),
    (2**70, 1000),
    (False, True),
    (0.5, -2.25),
    ((0, 1), (2, 3)),
    (((0, 1), (1, 2)), (7,)),
    (3, "pass"),
    ("2", "True"),
    ("(0, 1)", "007"),
]
INTEGER_COLUMNS = {
    "list": list,
    "NumPy scalars": lambda values: list(np.array(values)),
    "uint8": lambda values: np.array(values, np.uint8),
    "float": lambda values: np.array(values, float),
    "pandas": pd.Series,
    "nullable": lambda values: pd.Series(values, dtype="Int64"),
    "categorical": lambda values: pd.Series(values, dtype="category"),
    "polars": pl.Series,
    "arrow": lambda values: pa.chunked_array([values[:1], values[1:]]),
}


def assert_identical(actual, expected):
    """Unlike `==`, this distinguishes 1, 1.0 and True."""
    assert repr(actual) == repr(expected)


def build_log(actions):
    return wm.Log.from_frame({"room": ["hall"] * len(actions), "action": actions})


def read_text_log(directory, actions):
    (directory / "play.csv").write_text("room,action\n" + "".join(f"hall,{action}\n" for action in actions))
    return wm.read_log(directory / "play.csv")


@pytest.mark.parametrize("model_name", MODEL_FACTORIES)
@pytest.mark.parametrize(("frequent", "rare"), ACTION_PAIRS)
def test_live_calls_return_the_observed_type(model_name, frequent, rare):
    trained_model = MODEL_FACTORIES[model_name]()
    for action in (frequent, rare, frequent):
        with trained_model.episode() as episode:
            episode.observe(("hall",), action)
    for model in (trained_model, trained_model.copy(), load_from_bytes(save_to_bytes(trained_model))):
        assert_identical(model.actions, [frequent, rare])
        episode = model.episode()
        assert_identical(episode.predict(("hall",)), frequent)
        assert_identical(list(episode.predict_proba(("hall",))), [frequent, rare])
        assert_identical(episode.explain(("hall",)).action, frequent)
        assert episode.explain(("hall",)).counts.keys() <= {frequent, rare}
        assert episode.sample(("hall",)) in (frequent, rare)


@pytest.mark.parametrize(("frequent", "rare"), ACTION_PAIRS)
def test_logs_evaluations_and_tables_keep_the_type(frequent, rare, tmp_path, capsys):
    actions = [frequent, frequent, rare] * 2
    log = wm.Log.from_sequences([actions[:3], actions[3:]])
    for derived_log in (log, log.episodes[:1] + log.episodes[1:], pickle.loads(pickle.dumps(log))):
        assert_identical(derived_log.actions.tolist(), actions)
    assert_identical(log.action_counts, {frequent: 4, rare: 2})

    model = wm.MarkovModel(history=0, arcs=True)
    model.learn(log)
    evaluation = pickle.loads(pickle.dumps(model.evaluate(log, top_k=2)))
    assert_identical(evaluation.predictions.tolist(), [frequent] * 6)
    assert_identical(evaluation.ranked_actions.tolist(), [[frequent, rare]] * 6)
    assert (evaluation.predictions == log.actions).tolist() == evaluation.hits.tolist()
    assert_identical(evaluation.table()["action"].tolist(), actions)
    assert_identical(evaluation.confusion().rows()[1], {"action": rare, "prediction": frequent, "steps": 2})
    assert_identical(model.table()["prediction"].tolist(), [frequent])
    assert set(model.transitions()["action"].tolist()) == {frequent, rare}
    for table in (evaluation.table(), evaluation.confusion(), model.table(), model.transitions()):
        assert len(table.to_frame("polars")) == len(table)
        assert str(frequent).replace(",", "") in table.to_markdown().replace(",", "")

    tree = wm.TreeModel()
    tree.learn(log)
    assert "then" in str(tree.rules())
    model.save(tmp_path / "model.wm")
    assert main(["predict", str(tmp_path / "model.wm"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["action"] == json.loads(json.dumps(frequent))


@pytest.mark.parametrize(
    ("action", "expected"),
    [
        (np.int8(3), 3),
        (np.True_, True),
        (np.float32(0.1), 0.1),
        (np.array([1, 2]), (1, 2)),
        (Enum("Move", ["UP"]).UP, 1),
        (Enum("Move", {"UP": "1"}).UP, "1"),
        (("7", 1), "(7, 1)"),
        (Decimal("2.5"), "2.5"),
        (timedelta(seconds=2), "2"),
    ],
)
def test_other_values_have_one_type_live_and_in_a_log(action, expected):
    model = wm.MarkovModel()
    model.episode().observe((), action)
    assert_identical(model.actions, [expected])
    assert_identical(build_log([action] * 2).actions.tolist(), [expected] * 2)


def test_plots_show_actions_that_are_not_strings(tmp_path):
    log = wm.Log.from_sequences([[0, (1, 2), 0, "pass"]] * 20)
    tree = wm.TreeModel()
    figure = tree.learn(log).plot("confusion")
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == ["0", "(1, 2)", "pass"]
    assert any("(1, 2)" in text.get_text() for text in tree.plot().axes[0].texts)


@pytest.mark.parametrize("column_type", INTEGER_COLUMNS)
def test_integer_columns_give_integers(column_type):
    log = build_log(INTEGER_COLUMNS[column_type]([2, 0, 2]))
    for model in (wm.MarkovModel(), wm.TreeModel()):
        model.learn(log)
        assert_identical(model.actions, [2, 0])


@pytest.mark.parametrize("convert_column", [list, np.array, pd.Series, pl.Series])
def test_string_columns_give_strings(convert_column):
    assert build_log(convert_column(["2", "0"])).actions.tolist() == ["2", "0"]


def test_file_format_decides_the_type(tmp_path):
    log = build_log([2, 0, 2])
    for suffix, expected in [("csv", "2"), ("jsonl", "2"), ("parquet", 2)]:
        path = tmp_path / f"play.{suffix}"
        log.write(path)
        assert_identical(wm.read_log(path).actions[0], expected)
        assert_identical([batch.actions[0] for batch in wm.read_batches(path, batch_size=2)], [expected] * 2)


def test_several_columns_give_a_tuple_if_none_is_text():
    frame = {"row": [1], "column": [2], "piece": ["pawn"]}
    options = {"episode": "", "features": []}
    assert wm.Log.from_frame(frame, action=["row", "column"], **options).actions.tolist() == [(1, 2)]
    assert wm.Log.from_frame(frame, action=["piece", "row"], **options).actions.tolist() == ["(pawn, 1)"]


def test_first_number_decides_the_type_of_later_numbers(tmp_path):
    text_log = read_text_log(tmp_path, [1, 1, 2])
    integer_log = build_log([1, 1, 3])
    for first_log, second_log, expected in [
        (text_log, integer_log, ["1", "2", "3", "4"]),
        (integer_log, text_log, [1, 3, 2, 4]),
    ]:
        model = wm.MarkovModel(history=0)
        model.learn(first_log)
        # The table has the model's type in both columns.
        rows = model.evaluate(second_log).table().rows()
        assert [row["action"] == row["prediction"] for row in rows] == [True, True, False]
        model.learn(second_log)
        model.episode().observe(("hall",), 4)
        assert_identical(model.actions, expected)
        assert_identical(model.episode().sample(("hall",), legal_mask=[1]), type(expected[0])(0))


def test_number_after_words_keeps_its_type(tmp_path):
    model = wm.MarkovModel()
    model.learn(read_text_log(tmp_path, ["pass"]))
    model.episode().observe(("hall",), 1)
    assert_identical(model.actions, ["pass", 1])


def test_gymnasium_gives_integers():
    env = gymnasium.make("FrozenLake-v1", is_slippery=False, max_episode_steps=3)
    log = rollout(env, lambda observation, info: np.int64(0), episodes=2)
    model = wm.MarkovModel()
    model.learn(log)
    assert_identical(model.actions, [0])
    assert_identical(Policy(model, env, sample=True)(env.reset(seed=0)[0]), 0)
