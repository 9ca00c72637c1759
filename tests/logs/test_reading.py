"""Tests of reading and writing logs: CSV variants, errors, labels, round trips and real logs."""

import gzip
import pickle
import random
import re
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wumpus_markov as wm
from tests.samples import build_columns, build_log, generate_episodes, get_log_contents, ignore_warnings

PLAIN_CSV = "episode,hp,room,action\n1,3,hall,go\n1,2,café,eat\n1,2,café,\n2,3,hall,wait\n"


CSV_VARIANTS = {
    "semicolons": PLAIN_CSV.replace(",", ";"),
    "tabs": PLAIN_CSV.replace(",", "\t"),
    "gzip": gzip.compress(PLAIN_CSV.encode()),
    "byte-order mark": PLAIN_CSV.encode("utf-8-sig"),
    "utf-16": PLAIN_CSV.encode("utf-16"),
    "crlf": PLAIN_CSV.replace("\n", "\r\n"),
    "cr": PLAIN_CSV.replace("\n", "\r"),
    "no last line end": PLAIN_CSV.rstrip(),
    "blank rows": "\n" + PLAIN_CSV.replace("eat\n", "eat\n\n,,,\n  \n"),
    "trailing separators": PLAIN_CSV.replace("\n", ",,\n"),
    "spaces": PLAIN_CSV.replace(",", " , "),
    "quotes": re.sub(r"[^,\n]+", r'"\g<0>"', PLAIN_CSV),
    "letter case": PLAIN_CSV.replace("episode", "Episode_ID").replace("action", "ACTION"),
    "decomposed accents": PLAIN_CSV.replace("é", "e\u0301", 1),
    "floats": PLAIN_CSV.replace("2,3,", "2.0,3.0,"),
}


@pytest.mark.parametrize("text", CSV_VARIANTS.values(), ids=CSV_VARIANTS)
def test_csv_variants_give_same_log(read_log_text, text):
    log = read_log_text(text)
    assert list(get_log_contents(log).values())[1:] == [
        [3, 2, 2, 3],
        ["hall", "café", "café", "hall"],
        ["go", "eat", None, "wait"],
    ]
    assert list(log.lengths) == [2, 1]


def test_skips_title_with_warning(read_log_text):
    with pytest.warns(wm.WumpusWarning, match="header is on line 3"):
        assert get_log_contents(read_log_text("Export, May\n\n" + PLAIN_CSV)) == get_log_contents(
            read_log_text(PLAIN_CSV)
        )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN_CSV + PLAIN_CSV, "line 6 repeats the header"),
        (PLAIN_CSV.replace("\n", "\r\n") + "\r\n2,3\r\n", "line 7 has 2 cells"),
        (PLAIN_CSV + "2,3,hall,go,far\n", 'line 6 has "far" past'),
        (PLAIN_CSV.replace("eat", ""), "line 3 has no action"),
        (PLAIN_CSV.replace("eat", '"eat'), "line 3: a quote is opened"),
        (PLAIN_CSV + ",3,hall,go\n", "line 6: the episode id is empty"),
        (PLAIN_CSV.encode("cp1252"), "line 3 is not UTF-8"),
        (PLAIN_CSV.replace("room", "hp"), 'two columns are named "hp"'),
        (
            PLAIN_CSV.replace("action", "move"),
            'action="move"',
        ),
        (gzip.compress(PLAIN_CSV.encode())[:-9], "corrupt or truncated"),
        ("", "empty"),
        ("episode,action\n", "no rows"),
        ("round_id,action\n" + "1,a\n" * 3 + "2,b\n" * 3, 'episode="round_id"'),
        (
            "ticket_id,action\n" + "".join(f"{row // 4 + row % 2},a\n" for row in range(400)),
            'episode="ticket_id"',
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_malformed_file_error_names_cause(read_log_text, text, message):
    with pytest.raises(wm.LogError, match=re.escape(message)):
        read_log_text(text)


def test_equivalent_values_share_label(read_log_text):
    log = read_log_text("x,action\n1,007\n1.0,7\nTRUE,None\n true ,NA\n1.10,7.0\n1.1,7\n,7\n")
    assert (log.n_values, log.action_counts) == ({"x": 4}, {"007": 1, "7": 4, "None": 1, "NA": 1})
    values = [1, 1.0, True, "1", np.int8(1), None, float("nan"), "", pd.NA]
    assert wm.Log.from_frame({"x": values, "action": ["a"] * 9}).n_values == {"x": 2}
    with pytest.warns(wm.WumpusWarning, match='"Up" and "up"'):
        assert len(read_log_text("action\nUp\nup\n").action_counts) == 2


def test_parses_quoted_newlines_across_blocks(read_log_text):
    text = "note,action\n" + "".join(f'"a\n""{row % 7}"",\n",{row % 3}" disk\n' for row in range(80_000))
    assert read_log_text(text, threads=3).n_values == {"note": 7}
    assert get_log_contents(read_log_text(text, threads=3)) == get_log_contents(
        read_log_text(text, threads=1)
    )
    with pytest.raises(wm.LogError, match="line 240002 has 1 cells"):
        read_log_text(text + "short\n")


def test_interleaved_steps_keep_source_rows(read_log_text, tmp_path):
    log = read_log_text("player,game,t,action\nann,1,10,b\nbob,1,1,x\nann,1,9,a\n", order_by="t")
    assert (list(log.actions), list(log.source_rows), list(log.players), log.features) == (
        ["a", "b", "x"],
        [2, 0, 1],
        ["ann", "bob"],
        [],
    )
    assert list(wm.MarkovModel().learn(log.episodes[[1, 0]]).source_rows) == [1, 2, 0]
    for batch_size in (1, 2, 9):
        with pytest.raises(wm.NotStreamableError, match="line 4 returns to an earlier episode"):
            list(wm.read_batches(tmp_path / "log.csv", batch_size=batch_size))


def test_rejects_ambiguous_date_order(read_log_text):
    with pytest.raises(wm.LogError, match="the day or the month"):
        read_log_text("t,action\n01/02/2024,a\n02/01/2024,b\n", order_by="t")


def generate_random_agent_frame():
    """Returns the transitions of an agent with uniformly random actions, in a typical RL export layout."""
    rng = random.Random(0)
    rows = []
    state = 0
    for step in range(4000):
        action = rng.randrange(4)
        next_state = (state + action) % 5
        rows.append((state, action, int(action == 2), next_state, step % 20 == 19))
        state = next_state
    return pd.DataFrame(rows, columns=["state", "action", "reward", "next_state", "done"])


def test_excludes_leaking_columns_of_random_agent():
    with pytest.warns(
        wm.WumpusWarning, match='after the action: "reward", "next_state", "done"; pass after='
    ):
        log = wm.Log.from_frame(generate_random_agent_frame())
    assert (log.features, log.n_episodes) == (["state"], 200)
    assert wm.MarkovModel().learn(log).accuracy == pytest.approx(0.25, abs=0.03)
    assert "left out: reward" in str(log)
    assert wm.Log.from_frame(generate_random_agent_frame(), ignore=list(log.left_out)).n_episodes == 200
    assert "episode's end from 'done'" in str(log)


def test_reads_process_log_given_only_action(read_log_text):
    rows = (
        f"{case},{step},2020-01-01 {case // 60:02}:{case % 60:02}:0{step}\n"
        for case in range(100)
        for step in range(4)
    )
    with pytest.warns(wm.WumpusWarning, match='a time: "CompleteTimestamp"'):
        log = read_log_text("CaseID,ActivityID,CompleteTimestamp\n" + "".join(rows), action="ActivityID")
    assert (log.features, log.n_episodes, wm.MarkovModel().learn(log).correct) == ([], 100, 396)


def test_reports_features_that_cause_unseen_states(data_directory):
    frame = pl.read_csv(data_directory / "logs" / "maze_search.csv.gz", infer_schema_length=0)
    is_test_row = pl.col("maze").is_in(sorted(frame["maze"].unique())[::3])
    results = []
    for ignore in ([], ["maze", "cell"]):
        model = wm.MarkovModel()
        model.learn(wm.Log.from_frame(frame.filter(~is_test_row), ignore=ignore))
        results.append(model.evaluate(wm.Log.from_frame(frame.filter(is_test_row), ignore=ignore)))
    assert "100% of the steps were in unseen states, because of 'maze', 'cell'" in str(results[0])
    assert not results[1].blamed
    assert results[1].accuracy > 2 * results[0].accuracy


@ignore_warnings
def test_model_stores_bins_and_lags(tmp_path):
    frame = generate_random_agent_frame().assign(hp=np.random.default_rng(0).random(4000))
    options = {"after": ["reward"], "bins": {"hp": 3}}
    log = wm.Log.from_frame(frame, **options)
    assert log.n_values == {"state": 5, "hp": 3, "prev_reward": 3}
    assert get_log_contents(log)["prev_reward"][:21] == [None, *frame.reward[:19], None]
    model = wm.MarkovModel()
    full_result = model.learn(log)
    assert (
        wm.MarkovModel().learn(wm.read_batches(frame, batch_size=33, **options)).correct
        == full_result.correct
    )
    model = pickle.loads(pickle.dumps(model))
    second_half = frame[2000:]
    predictions = []
    episode = model.episode(learn=False)
    for row in second_half.to_dict("records"):
        predictions.append(episode.predict(row))
        episode.observe({"state": row["state"], "hp": row["hp"]}, row["action"], after=row)
        episode = model.episode(learn=False) if row["done"] else episode
    assert (
        predictions
        == list(model.evaluate(wm.Log.from_frame(second_half, like=model)).predictions)
        == list(model.evaluate(log).predictions[2000:])
    )
    with pytest.raises(wm.LogError, match="different bins"):
        model.evaluate(wm.Log.from_frame(second_half, **options))


SPECIAL_CHARACTER_COLUMNS = {
    "a": ["=1+1", "'q", 'say "hi",\nthen; go', None],
    "action": ["007", "x", "-3", "y"],
    "reward": [1.5, 2, 1.5, 0],
    "who": ["@ann", None, "@ann", None],
}


@ignore_warnings
@pytest.mark.parametrize(
    "output_format", ["csv", "tsv", "csv.gz", "jsonl", "jsonl.gz", "parquet", "pandas", "polars", "pyarrow"]
)
def test_exported_log_reads_back_unchanged(output_format, tmp_path):
    special_character_log = wm.Log.from_frame(
        SPECIAL_CHARACTER_COLUMNS,
        action="a",
        player="who",
        features=["action", "reward"],
        bins={"reward": [1]},
    )
    for log in (
        wm.simulate(50),
        build_log(generate_episodes(1)),
        special_character_log,
        wm.Log.from_frame(generate_random_agent_frame(), after="reward"),
    ):
        if output_format in ("pandas", "polars", "pyarrow"):
            reread_log = wm.Log.from_frame(log.to_frame(output_format))
        else:
            log.write(tmp_path / f"log.{output_format}")
            reread_log = wm.read_log(tmp_path / f"log.{output_format}")
        assert (
            get_log_contents(reread_log)
            == get_log_contents(log)
            == get_log_contents(pickle.loads(pickle.dumps(log)))
        )


def test_escapes_written_formula(tmp_path):
    wm.Log.from_sequences([["=1+1", "-2"]]).write(tmp_path / "log.csv")
    assert list(pd.read_csv(tmp_path / "log.csv").action) == ["'=1+1", "-2"]


def test_frame_types_give_same_labels():
    values = {
        "i": [1, None, 2],
        "f": [0.1, None, 2.0],
        "b": [True, None, False],
        "s": ["x", None, "y"],
        "t": [datetime(2024, 1, 31, 9), None, datetime(2024, 2, 1)],
        "action": ["a", "b", "c"],
    }
    frames = [
        pd.DataFrame(values),
        pd.DataFrame(values).convert_dtypes().astype({"s": "category", "f": "Float32"}),
        pl.DataFrame(values).cast({"f": pl.Float32, "s": pl.Categorical}).lazy(),
        pa.table(values),
        {name: np.asfortranarray([column, column], dtype=object)[0] for name, column in values.items()},
    ]
    logs = [get_log_contents(wm.Log.from_frame(frame, features=list("ifbst"))) for frame in [values, *frames]]
    assert logs[1:] == [logs[0]] * 5


def test_reads_json_lines(read_log_text):
    assert read_log_text(
        '{"state": {"x": 1.10}, "action": "a"}\n\n{"state": {"x": 1.1}, "action": "b"}\n', "log.jsonl"
    ).n_values == {"state.x": 2}
    with pytest.raises(wm.LogError, match="line 2 is not a JSON object"):
        read_log_text('{"action": "a"}\n{"action"\n', "log.jsonl")


def test_reads_gymnasium_and_minari_episodes():
    per_step_episode = {
        "observations": [{"x": 0, "y": (1, 2)}, {"x": 1, "y": (1, 3)}],
        "actions": [2],
        "rewards": [0.5],
    }
    per_component_episode = {
        **per_step_episode,
        "observations": {"x": np.array([0, 1]), "y": np.array([[1, 2], [1, 3]])},
    }
    log = wm.Log.from_episodes([per_step_episode, per_component_episode])
    assert (log.features, list(log.lengths), list(log.scores), get_log_contents(log)["y_1"]) == (
        ["x", "y_0", "y_1"],
        [1, 1],
        [0.5, 0.5],
        [2, 3, 2, 3],
    )


def test_splits_by_episode_and_player():
    log = wm.Log.from_sequences(
        [["a"] * length for length in (4, 3, 1, 2)], players=["ann", "bob", "ann", "bob"]
    )
    lengths = {
        by: [list(part.lengths) for part in log.split(0.7 if by == "episode" else 0.5, by=by)]
        for by in ("episode", "player", "each_player")
    }
    assert lengths == {
        "episode": [[4, 3], [1, 2]],
        "player": [[4, 1], [3, 2]],
        "each_player": [[4, 3], [1, 2]],
    }


@ignore_warnings
def test_all_sources_give_same_predictions_on_real_logs(data_directory, tmp_path):
    paths = sorted((data_directory / "logs").glob("*.csv.gz"))
    assert paths
    for path in paths:
        log = wm.read_log(path)
        frame = pl.read_csv(path, infer_schema_length=None)
        expected = list(wm.MarkovModel().learn(log).predictions)
        frame.write_parquet(tmp_path / "log.parquet")
        sources = [
            wm.read_log(tmp_path / "log.parquet"),
            wm.Log.from_frame(frame),
            wm.Log.from_frame(pd.read_csv(path, keep_default_na=False, low_memory=False)),
            wm.read_batches(path, batch_size=7001),
            wm.read_batches(tmp_path / "log.parquet", batch_size=9001),
        ]
        for source in sources:
            assert list(wm.MarkovModel().learn(source, keep_steps=True).predictions) == expected, path
        assert predict_frame_live(frame, log.features) == expected, path


def predict_frame_live(frame, features):
    """Learns the rows of a Polars frame through live calls, and returns the prediction for each step."""
    model = wm.MarkovModel()
    predictions = []
    current_episode_id = None
    for episode_id, state, action in zip(
        frame["episode"], frame.select(features).rows(), frame["action"], strict=True
    ):
        if episode_id != current_episode_id:
            episode = model.episode()
            current_episode_id = episode_id
        if action is not None:
            predictions.append(episode.predict(state))
            episode.observe(state, action)
    return predictions


REPLACEMENT_BYTES = [
    b'"',
    b",",
    b";",
    b"\n",
    b"\r",
    b"\xff",
    b"\0",
    b"",
    b"9999",
    b"_format",
    b"\xef\xbb\xbf",
]
BOARD_FILES = [b"size 4\nwumpus 1 3\ngold 2 3\npit 3 1\n", b"4 4\n1 3\n1 1\n1\n0 1\n"]


@st.composite
def mutate_bytes(draw, original):
    """Replaces one or two short ranges of `original`."""
    content = bytearray(original)
    for _ in range(draw(st.integers(1, 2))):
        start = draw(st.integers(0, len(content)))
        content[start : start + draw(st.integers(0, 8))] = draw(st.sampled_from(REPLACEMENT_BYTES))
    return bytes(content)


def check_mutated_files(originals, path, check_file):
    """Asserts that `check_file` raises `LogError` for some mutations of `originals`, and passes the rest."""
    outcomes = set()

    @settings(max_examples=1000)
    @given(st.sampled_from(originals).flatmap(mutate_bytes))
    def check_mutation(content):
        path.write_bytes(content)
        try:
            check_file(path)
            outcomes.add("accepted")
        except wm.LogError:
            outcomes.add("rejected")

    check_mutation()
    assert outcomes == {"accepted", "rejected"}


@ignore_warnings
def test_mutated_log_is_read_or_rejected(tmp_path):
    def check_batches_match_full_read(path):
        step_count = len(wm.read_log(path))
        assert sum(map(len, wm.read_batches(path, batch_size=2))) == step_count

    wm.Log.from_frame(build_columns(generate_episodes(2, episodes=4))).write(tmp_path / "seed.csv")
    originals = [(tmp_path / "seed.csv").read_bytes(), PLAIN_CSV.encode()]
    check_mutated_files(originals, tmp_path / "file", check_batches_match_full_read)


@ignore_warnings
def test_mutated_board_is_read_or_rejected(tmp_path):
    def check_board_is_playable(path):
        assert wm.simulate(boards=path).n_episodes == 1

    check_mutated_files(BOARD_FILES, tmp_path / "file", check_board_is_playable)
