"""Steps are learned in row order, and the open episodes of concurrent streams stay separate."""

import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, zip_longest

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wumpus_markov as wm
from tests.samples import (
    MODEL_FACTORIES,
    build_columns,
    build_log,
    generate_episodes,
    get_log_contents,
    ignore_warnings,
)

for_every_model = pytest.mark.parametrize("create_model", MODEL_FACTORIES.values(), ids=MODEL_FACTORIES)


def generate_interleaved_rows(seed):
    """Returns the rows of random episodes, of which up to four are open at a time."""
    rng = random.Random(seed)
    rows = convert_to_rows(build_columns(generate_episodes(seed, episodes=90)))
    episodes = [[row for row in rows if row["episode"] == index] for index in range(91)]
    interleaved_rows = []
    while episodes:
        interleaved_rows.append(rng.choice(episodes[:4]).pop(0))
        episodes = [episode for episode in episodes if episode]
    return interleaved_rows


def convert_to_rows(columns):
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def generate_copying_game_rows(games=150, turns=10):
    """Ann copies Bob's previous action, and Bob's actions are uniformly random."""
    rng = random.Random(0)
    rows = []
    for game in range(games):
        bob_action = "1"
        for _ in range(turns):
            rows.append({"episode": game, "player": "ann", "action": bob_action})
            rows.append({"episode": game, "player": "bob", "action": (bob_action := rng.choice("123"))})
    return rows


def build_log_from_rows(rows, **options):
    return wm.Log.from_frame({name: [row[name] for row in rows] for name in rows[0]}, **options)


def predict_rows_live(model, rows):
    """Returns the live prediction for each row index. An episode is ended at its last row."""
    keys = [(row.get("stream"), row["episode"], row["player"]) for row in rows]
    last_row_indices = set(dict(zip(keys, range(len(rows)), strict=True)).values())
    episodes = {}
    predictions = {}
    for index, (key, row) in enumerate(zip(keys, rows, strict=True)):
        episode = episodes.setdefault(key, model.episode(player=row["player"]))
        state = {name: row[name] for name in ("size", "colour") if name in row}
        if row["action"] is not None:
            predictions[index] = episode.predict(state)
            episode.observe(state, row["action"])
        if index in last_row_indices:
            episode.end(state if row["action"] is None else None)
    return predictions


def get_predictions_by_row(result):
    return dict(zip(result.source_rows.tolist(), result.predictions, strict=True))


@ignore_warnings
@for_every_model
@settings(max_examples=3)
@given(seed=st.integers(0, 2**32))
def test_bulk_learning_equals_live_calls_in_row_order(create_model, seed):
    rows = generate_interleaved_rows(seed)
    bulk_model = create_model()
    live_model = create_model()
    assert get_predictions_by_row(bulk_model.learn(build_log_from_rows(rows))) == predict_rows_live(
        live_model, rows
    )
    # A model stores its table's schema, unless the action column has a reserved name.
    renamed_rows = [
        {"_action" if name == "action" else name: cell for name, cell in row.items()} for row in rows
    ]
    schemaless_model = create_model()
    schemaless_model.learn(build_log_from_rows(renamed_rows, action="_action", features=bulk_model.features))
    assert schemaless_model._core.to_bytes() == live_model._core.to_bytes()


@ignore_warnings
@settings(max_examples=12)
@given(seed=st.integers(0, 2**32), history=st.integers(1, 3), unit=st.sampled_from(["episodes", "steps"]))
def test_sweep_follows_row_order(seed, history, unit):
    rows = generate_interleaved_rows(seed)
    options = {"history": history, "unit": unit}
    for cell in (
        wm.sweep(build_log_from_rows(rows), alphas=[1, 4, 15], thresholds=[1, 6], **options).table().rows()
    ):
        merge = wm.RareMerge(alpha=cell["alpha"], threshold=cell["threshold"], unit=options["unit"])
        model = wm.MarkovModel(history=options["history"], merge=merge)
        correct = sum(
            rows[index]["action"] == prediction
            for index, prediction in predict_rows_live(model, rows).items()
        )
        assert (cell["correct"], cell["n_states"]) == (correct, model.n_states)


def test_no_model_predicts_random_actions_from_later_rows():
    log = build_log_from_rows(generate_copying_game_rows(games=40, turns=80))
    [bob_row] = [row for row in wm.MixtureModel().learn(log).by_player().rows() if row["player"] == "bob"]
    assert bob_row["accuracy"] < 0.38
    assert max(row["accuracy"] for row in wm.compare(log).rows) < 0.7


def test_compare_and_learning_curve_follow_row_order():
    rows = generate_copying_game_rows(games=100)
    hits = [
        rows[index]["action"] == prediction
        for index, prediction in predict_rows_live(wm.IPAM(), rows).items()
    ]
    result = wm.compare(build_log_from_rows(rows), [wm.IPAM()])
    assert (result.to_dict()["scored"], result.rows[0]["accuracy"]) == (600, np.mean(hits[1400:]))
    curve = wm.IPAM().learn(build_log_from_rows(rows)).learning_curve(len(rows))
    assert list(curve["accuracy"]) == hits


def test_order_by_sorts_the_players_of_a_game_together():
    rows = [row | {"turn": index} for index, row in enumerate(generate_copying_game_rows(games=20))]
    by_player = sorted(rows, key=lambda row: (row["episode"], row["player"], -row["turn"]))
    expected = build_log_from_rows(rows, features=[])
    assert get_log_contents(build_log_from_rows(by_player, order_by="turn")) == get_log_contents(expected)


def test_split_keeps_the_players_of_a_game_together():
    train, test = build_log_from_rows(generate_copying_game_rows(games=10)).split(0.75)
    assert (list(train.players), list(test.players)) == (["ann", "bob"] * 8, ["ann", "bob"] * 2)


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl", "log.parquet"])
def test_order_survives_writing_pickling_and_selecting(name, tmp_path):
    rows = generate_interleaved_rows(1)
    log = build_log_from_rows(rows)
    log.write(tmp_path / name)
    expected = predict_rows_live(wm.IPAM(), rows)
    for equivalent_log in (
        wm.read_log(tmp_path / name),
        pickle.loads(pickle.dumps(log)),
        log.select(["size"]),
    ):
        assert get_predictions_by_row(wm.IPAM().learn(equivalent_log)) == expected
    selected_rows = [row for row in rows if row["player"] != "p1"]
    assert get_log_contents(log.episodes[log.players != "p1"]) == get_log_contents(
        build_log_from_rows(selected_rows)
    )


@ignore_warnings
@for_every_model
@pytest.mark.parametrize("size", [20, 33])
def test_continues_a_two_player_game_across_manually_sliced_logs(create_model, size):
    rows = generate_copying_game_rows(games=20)
    single_call_model = create_model()
    sliced_model = create_model()
    logs = [build_log_from_rows(rows[start : start + size]) for start in range(0, len(rows), size)]
    assert sliced_model.learn(logs).correct == single_call_model.learn(build_log_from_rows(rows)).correct
    assert sliced_model._core.to_bytes() == single_call_model._core.to_bytes()


def generate_stream_rows(name, seed):
    columns = build_columns(generate_episodes(seed, episodes=30, longest=30))
    return [row | {"stream": name} for row in convert_to_rows(columns)]


def read_row_batches(rows, size=25):
    return wm.read_batches(
        {name: [row[name] for row in rows] for name in rows[0] if name != "stream"}, batch_size=size
    )


def interleave_streams(*streams):
    return [item for item in chain(*zip_longest(*streams)) if item is not None]


@ignore_warnings
@for_every_model
@pytest.mark.parametrize("seeds", [(1, 2), (3, 3)], ids=["different", "identical"])
def test_separates_two_streams_with_equal_episode_ids(create_model, seeds, tmp_path):
    streams = [generate_stream_rows(name, seed) for name, seed in enumerate(seeds)]
    rows = list(
        chain(
            *interleave_streams(
                *([rows[index : index + 25] for index in range(0, len(rows), 25)] for rows in streams)
            )
        )
    )
    live_model = create_model()
    single_call_model = create_model()
    reloaded_model = create_model()
    predictions = []
    expected = list(predict_rows_live(live_model, rows).values())
    assert (
        list(
            single_call_model.learn(
                interleave_streams(*map(read_row_batches, streams)), keep_steps=True
            ).predictions
        )
        == expected
    )
    for batch in interleave_streams(*map(read_row_batches, streams)):
        predictions += list(reloaded_model.learn(batch).predictions)
        reloaded_model.save(tmp_path / "model.wm")
        reloaded_model = wm.load(tmp_path / "model.wm")
    assert predictions == expected
    assert single_call_model.n_episodes == reloaded_model.n_episodes == live_model.n_episodes


@pytest.mark.parametrize("is_sliced_manually", [False, True])
def test_separates_streams_from_different_threads(is_sliced_manually):
    def create_stream(action):
        rows = [{"episode": 1, "action": action}] * 400
        return (
            (build_log_from_rows(rows[:4]) for _ in range(100))
            if is_sliced_manually
            else read_row_batches(rows, 4)
        )

    model = wm.MarkovModel()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(model.learn, map(create_stream, "abcd")))
    table = model.table()
    assert model.n_episodes == 4
    assert sorted(zip(table["history"], table["visits"], strict=True)) == [
        ("(none)", 4),
        *((action, 399) for action in "abcd"),
    ]
    assert list(table["probability"][table["history"] != "(none)"]) == [1] * 4


def test_resumes_a_saved_episode_with_another_reader(tmp_path):
    episodes = generate_episodes(4, episodes=2, longest=200)
    model = wm.LongestMatch()
    (first, *_) = wm.read_batches(build_columns(episodes), batch_size=10)
    model.learn(first)
    model.save(tmp_path / "model.wm")
    model = wm.load(tmp_path / "model.wm")
    single_call_model = wm.LongestMatch()
    model.learn(list(wm.read_batches(build_columns(episodes), batch_size=5))[2:])
    single_call_model.learn(build_log(episodes))
    assert model._core.to_bytes() == single_call_model._core.to_bytes()
