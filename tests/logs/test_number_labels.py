"""Tests that a number has one label whatever its source, and of decimal marks and thousands separators."""

import json
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import wumpus_markov as wm
from tests.samples import get_log_contents, ignore_warnings

NUMBERS = [0.5, 1.1, 2.0]
ACTIONS = ["a", "b", "c"]
MODEL_CLASSES = [wm.MarkovModel, wm.TreeModel, wm.MixtureModel]


def format_table(cells, delimiter=","):
    rows = [("x", "action"), *zip(cells, ACTIONS * len(cells), strict=False)]
    return "".join(delimiter.join(row) + "\n" for row in rows)


def list_cells(log, name="x"):
    return get_log_contents(log)[name]


@pytest.fixture
def logs_by_source(read_log_text, tmp_path):
    """Logs in which the feature `x` has `NUMBERS`."""
    texts = [f"{number:.2f}" for number in NUMBERS]
    decimals = [Decimal(text) for text in texts]
    halves = np.array(NUMBERS, np.float16)
    columns = {
        "floats": NUMBERS,
        "decimals": decimals,
        "Arrow decimals": pa.array(decimals),
        "float16": halves,
        "Arrow float16": pa.array(halves),
        "float32": np.array(NUMBERS, np.float32),
    }
    logs = {name: wm.Log.from_frame({"x": column, "action": ACTIONS}) for name, column in columns.items()}
    pq.write_table(pa.table({"x": halves, "action": ACTIONS}), tmp_path / "halves.parquet")
    json_rows = [
        f'{{"x": {text}, "action": "{action}"}}\n' for text, action in zip(texts, ACTIONS, strict=True)
    ]
    return logs | {
        "Parquet float16": wm.read_log(tmp_path / "halves.parquet"),
        "padded CSV": read_log_text(format_table(texts)),
        "17 digits": read_log_text(format_table([f"{number:.17g}" for number in NUMBERS])),
        "no leading zero": read_log_text(format_table([".5", "1.1", "2."])),
        "decimal commas": read_log_text(format_table([text.replace(".", ",") for text in texts], ";")),
        "JSON": read_log_text("".join(json_rows), "log.jsonl"),
    }


def test_every_source_gives_shortest_labels(logs_by_source):
    for name, log in logs_by_source.items():
        assert list_cells(log) == ["0.5", "1.1", "2"], name
    assert wm.Log.concat(logs_by_source.values()).n_values == {"x": 3}


def test_model_matches_every_source_and_live_value(logs_by_source):
    for name, training_log in logs_by_source.items():
        model = wm.MarkovModel(history=0, backoff=False)
        model.learn(training_log)
        model = pickle.loads(pickle.dumps(model))
        assert all(model.evaluate(log).accuracy == 1 for log in logs_by_source.values()), name
        with model.episode(learn=False) as episode:
            for value in (1.1, "1.1", Decimal("1.10"), np.float16(1.1), np.float32(1.1), np.float64(1.1)):
                assert episode.predict({"x": value}) == "b", (name, value)


@pytest.mark.parametrize("model_class", MODEL_CLASSES)
def test_learning_other_spellings_adds_no_labels(read_log_text, model_class):
    text = "action\n0.50\n1.10\n0.50\n"
    model = model_class()
    model.learn(read_log_text(text))
    model.learn(wm.Log.from_frame({"action": [0.5, 1.1]}))
    with model.episode() as episode:
        for action in ("0.50", "0.5", 0.5):
            episode.observe({}, action)
    assert model.actions == ["0.5", "1.1"]


def test_legal_actions_match_in_any_spelling(read_log_text):
    log = read_log_text("action,moves\n0.50,0.5|2\n1.10,1.100\n1.10,1.1\n0.50,0.500\n", legal="moves")
    assert list(wm.MarkovModel().learn(log).predictions[2:]) == ["1.1", "0.5"]


def test_column_stays_text_if_spellings_would_merge(read_log_text, tmp_path):
    cells = ["1.1"] * 6000 + ["1.10", "1.20"]
    log = read_log_text(format_table(cells))
    assert list_cells(log) == cells
    for model_input in (log, wm.read_batches(tmp_path / "log.csv", batch_size=1000)):
        model = wm.MarkovModel(history=0)
        model.learn(model_input)
        assert model.n_states == 3
    assert list_cells(read_log_text(format_table(["1.10", "beta"]))) == ["1.10", "beta"]


def test_subset_and_later_file_keep_text_labels(read_log_text):
    log = read_log_text("episode,x,action\n1,1.1,a\n2,1.10,b\n")
    assert list_cells(pickle.loads(pickle.dumps(log.episodes[1]))) == ["1.10"]
    model = wm.MarkovModel(history=0)
    model.learn(log)
    assert list(model.evaluate(read_log_text("x,action\n1.10,b\n")).predictions) == ["b"]


def test_episode_ids_have_shortest_labels(read_log_text):
    assert list_cells(read_log_text("episode,action\n1.0,a\n2.0,b\n"), "episode") == [1, 2]


def test_model_matches_widened_float16_labels_of_earlier_release():
    halves = np.array([0.1, 0.2, 0.7], np.float16)
    model = wm.MarkovModel(history=0, backoff=False)
    model.learn(wm.Log.from_frame({"x": halves.astype(float), "action": ACTIONS}))
    assert model.evaluate(wm.Log.from_frame({"x": halves, "action": ACTIONS})).accuracy == 1


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_scalars_and_arrays_of_floats_have_same_labels(dtype):
    # Multiples of a power of two include ties in the last digit.
    values = np.unique((1 + np.arange(1, 400) / 256).astype(dtype))
    labels = list(wm.Log.from_frame({"action": values}).actions)
    assert list(wm.Log.from_sequences([list(values)]).actions) == labels
    assert np.array_equal(np.array(labels).astype(dtype), values)


def test_interval_categories_match_live_intervals():
    intervals = pd.cut(pd.Series([1, 5]), [0, 3, 10])
    assert list(wm.Log.from_frame({"action": intervals}).actions) == ["(0, 3]", "(3, 10]"]


@pytest.mark.parametrize(
    ("cells", "other_cell", "expected"),
    [
        (["2.000", "1.500"], "0,5", [2000, 1500]),
        (["2.000", "none"], "0,5", ["2000", "none"]),
        (["2.000", "750"], "a", [2000, 750]),
        (["2.000", "1.234.567"], "a", [2000, 1234567]),
        (["2.000", "1.500"], "0.5", ["2", "1.5"]),
        (["2.000", "0.125"], "a", ["2", "0.125"]),
        (["1,250", "3"], "a", ["1.25", "3"]),
        (["1,5", "north"], "0,5", ["1,5", "north"]),
    ],
)
def test_decimal_mark_follows_from_any_column(read_log_text, cells, other_cell, expected):
    text = "x;other;action\n" + "".join(f"{cell};{other_cell};a\n" for cell in cells)
    assert list_cells(read_log_text(text, features=["x"])) == expected


def test_ambiguous_decimal_mark_is_error_only_in_used_column(read_log_text):
    text = format_table(["2.000", "1.500"], ";")
    with pytest.raises(wm.LogError, match=r'line 2: "2\.000" in the column "x" may have a decimal mark'):
        read_log_text(text)
    assert len(read_log_text(text, ignore=["x"])) == 2


def test_grouped_integer_beside_possible_decimal_commas_is_never_a_fraction(read_log_text):
    text = "x\todds\taction\n2.000\t0,5\ta\n750\t1,25\tb\n"
    assert list_cells(read_log_text(text)) == [2000, 750]
    with pytest.raises(wm.LogError, match="may have a decimal mark"):
        read_log_text(text.replace("750", "1.500"))
    assert list_cells(read_log_text(text.replace("750", "0.125"))) == ["2", "0.125"]


def test_decimal_mark_can_first_appear_after_sample(read_log_text):
    for late_cells in (["1,5", "2.000"], ["1.5", "2000"]):
        log = read_log_text(format_table(["0"] * 6000 + late_cells, ";"))
        assert list_cells(log)[-2:] == ["1.5", "2000"]


def test_each_file_has_own_decimal_mark(tmp_path):
    (tmp_path / "a.csv").write_text(format_table(["0,5", "2.125"], ";"))
    (tmp_path / "b.csv").write_text(format_table(["0.5", "2.125"]))
    assert list_cells(wm.read_log(tmp_path)) == ["0.5", "2125", "0.5", "2.125"]


def test_legal_lists_are_not_decimal_numbers(read_log_text):
    log = read_log_text("action;moves\n0;0,2\n2;2,3\n", legal="moves")
    assert list(map(json.loads, list_cells(log, "_legal"))) == [["0", "2"], ["2", "3"]]


MEASUREMENTS = np.random.default_rng(0).uniform(0, 2500, 400).round(2).tolist()
SWAPPED_MARKS = str.maketrans(",.", ".,")


@pytest.mark.parametrize(
    ("delimiter", "format_number"),
    [
        (",", lambda number: f'"{number:,.2f}"'),
        (";", lambda number: f"{number:,.2f}"),
        (",", lambda number: f"{number:,.2f}".replace(",", "'")),
        (";", lambda number: f"{number:,.2f}".translate(SWAPPED_MARKS)),
        ("\t", lambda number: f"{number:,.2f}".translate(SWAPPED_MARKS)),
        (",", lambda number: f'"{number:.3f}"'.replace(".", ",")),
    ],
)
@pytest.mark.parametrize("placeholder", ["#DIV/0!", "-", "None"])
def test_measurement_survives_separators_and_placeholder(
    read_log_text, delimiter, format_number, placeholder
):
    with pytest.warns(wm.WumpusWarning, match="counts as missing"):
        log = read_log_text(format_table([*map(format_number, MEASUREMENTS), placeholder], delimiter))
    assert log.measurements == ["x"]
    assert list_cells(log) == [*MEASUREMENTS, None]


@ignore_warnings
def test_thousands_separators_in_labels_and_bins(read_log_text):
    text = format_table(['"1,200"', "950"])
    assert list_cells(read_log_text(text)) == [1200, 950]
    assert list_cells(read_log_text(text, bins={"x": [1000]})) == [">= 1000", "< 1000"]
