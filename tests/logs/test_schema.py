"""Tests of `Schema`, `infer_schema`, the errors for ambiguous tables, and the command `inspect`."""

import copy
import pickle
import random
import shlex

import polars as pl
import pytest

import wumpus_markov as wm
from tests.logs.test_inference import ORDERED_TABLES, format_cases, format_csv
from tests.samples import get_log_contents, ignore_warnings
from wumpus_markov.cli.app import main

pytestmark = ignore_warnings


def format_pitches():
    """Returns a table from another field: newest first, with a recoded action and a measurement."""
    rng = random.Random(0)
    rows = []
    for game in range(1, 7):
        for number in range(1, 21):
            code, name = rng.choice([("FF", "fastball"), ("SL", "slider"), ("CU", "curve")])
            rows.append((f"2026-04-0{game}", game, number, rng.randrange(3), rng.random(), code, name))
    return format_csv("game_date,game_id,pitch_number,outs,wind,pitch_type,label", reversed(rows))


@pytest.fixture
def pitches_path(tmp_path):
    path = tmp_path / "pitches 2026.csv"
    path.write_text(format_pitches())
    return path


def check_pitches(log):
    assert (log.features, log.measurements, log.n_episodes) == (["outs", "wind"], ["wind"], 6)
    assert list(log.source_rows) == list(reversed(range(120)))


def get_error_text(path, **options):
    with pytest.raises(wm.LogError) as error:
        wm.read_log(path, **options)
    return str(error.value)


def test_one_error_names_every_open_option_and_ends_with_call(pitches_path):
    text = get_error_text(pitches_path, action="pitch_type")
    for expected in ('episode="game_id"', 'order_by=["game_date", "pitch_number"]', "player=", "after="):
        assert expected in text
    assert 'a function of the action: "label"' in text
    assert "from_sequences" in text
    check_pitches(eval(text.splitlines()[-1]))


def test_error_for_frame_ends_with_call(pitches_path):
    frame = pl.read_csv(pitches_path)
    with pytest.raises(wm.LogError) as error:
        wm.Log.from_frame(frame, action="pitch_type")
    assert str(pickle.loads(pickle.dumps(error.value))) == str(error.value)
    check_pitches(eval(str(error.value).splitlines()[-1]))


def test_call_has_placeholder_where_nothing_is_proposed(pitches_path):
    call = get_error_text(pitches_path).splitlines()[-1]
    assert "action=..." in call
    with pytest.raises(wm.ArgumentError, match="action is still the placeholder"):
        eval(call)


def test_command_error_ends_with_command(pitches_path, tmp_path, capsys):
    assert main(["learn", str(pitches_path), "--action", "pitch_type", "--save", str(tmp_path / "m.wm")]) == 2
    program, *arguments = shlex.split(capsys.readouterr().err.splitlines()[-1])
    assert (program, main(arguments)) == ("wumpus-markov", 0)
    check_pitches(wm.read_log(pitches_path, schema=wm.infer_schema(pitches_path, action="pitch_type")))
    assert wm.load(tmp_path / "m.wm").schema.order_by == ["game_date", "pitch_number"]


def test_proposal_explains_each_column(pitches_path):
    schema = wm.infer_schema(pitches_path, action="pitch_type")
    assert set(schema.questions) == {"episode", "features", "order_by"}
    assert schema.columns == {
        "game_date": ("order_by", "proposed"),
        "game_id": ("episode", "proposed"),
        "pitch_number": ("order_by", "proposed"),
        "outs": ("feature", "proposed"),
        "wind": ("measurement", "proposed"),
        "pitch_type": ("action", "given"),
        "label": ("left out", "a function of the action"),
    }
    check_pitches(eval(str(schema).splitlines()[-1]))
    assert set(copy.replace(schema, features=["outs"]).questions) == {"episode", "order_by"}
    assert wm.infer_schema(pl.read_csv(pitches_path), action="pitch_type") == schema


@pytest.mark.parametrize("text", ORDERED_TABLES.values(), ids=ORDERED_TABLES)
def test_schema_gives_same_log_as_inference(read_log_text, tmp_path, text):
    log = read_log_text(text)
    schema = wm.infer_schema(tmp_path / "log.csv")
    assert (schema.questions, log.schema) == ({}, schema)
    assert wm.Schema.from_json(schema.to_json()) == schema == pickle.loads(pickle.dumps(schema))
    for reread_log in (read_log_text(text, schema=schema), eval(str(schema).splitlines()[-1])):
        assert get_log_contents(reread_log) == get_log_contents(log)


def test_schema_turns_off_inference(read_log_text):
    text = format_cases(
        "player,x,action,done", lambda case, step, action: (case % 2, step, action, step == 3)
    )
    log = read_log_text(text, schema=wm.Schema(action="action", episode="", features=["done"]))
    assert (log.n_episodes, log.features, list(log.players)) == (1, ["done"], [None])
    with pytest.raises(wm.LogError, match=r"(?s)episode=.*does not set it.*features=.*schema=schema"):
        read_log_text(text, schema=wm.Schema(action="action"))


def test_schema_still_checks_order(pitches_path):
    schema = wm.Schema(action="pitch_type", episode="game_id", features=[])
    assert "order_by=" in get_error_text(pitches_path, schema=schema)


def test_options_override_schema(pitches_path):
    schema = wm.infer_schema(pitches_path, action="pitch_type")
    for options, expected_features in [
        ({"after": ["outs"]}, ["wind", "prev_outs"]),
        ({"ignore": ["wind"]}, ["outs"]),
        ({"features": ["label"]}, ["label"]),
    ]:
        assert wm.read_log(pitches_path, schema=schema, **options).features == expected_features
    assert wm.read_log(pitches_path, schema=copy.replace(schema, features=["outs"])).measurements == []


def test_schema_of_log_and_model_reads_same_log(pitches_path, tmp_path):
    schema = wm.infer_schema(pitches_path, action="pitch_type", after=["label"], bins={"wind": 3})
    log = wm.read_log(pitches_path, schema=schema)
    model = wm.MarkovModel()
    model.learn(log)
    model.save(tmp_path / "m.wm")
    model = wm.load(tmp_path / "m.wm")
    assert (model.schema, len(log.schema.bins["wind"])) == (log.schema, 2)
    log.write(tmp_path / "written.csv")
    written_schema = wm.read_log(tmp_path / "written.csv").schema
    for path, options in [
        (pitches_path, {"schema": model.schema}),
        (pitches_path, {"like": model}),
        (pitches_path, {"like": model, "schema": schema}),
        (tmp_path / "written.csv", {"schema": written_schema}),
    ]:
        assert get_log_contents(wm.read_log(path, **options)) == get_log_contents(log)


def test_model_infers_again_the_roles_that_were_inferred(read_log_text):
    model = wm.MarkovModel()
    model.learn(read_log_text(ORDERED_TABLES["event log"]))
    assert (model.schema.action, model.schema.episode) == ("Activity", "Case ID")
    assert read_log_text(ORDERED_TABLES["is_done"], like=model).n_episodes == 30


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "not valid JSON"),
        ("[]", "an object"),
        ('{"acton": "x"}', "'acton'"),
        ('{"missing_action": "drop"}', "error, skip"),
        ('{"bins": [1]}', "a dict"),
    ],
)
def test_invalid_schema_names_cause(text, message):
    with pytest.raises(wm.ArgumentError, match=message):
        wm.Schema.from_json(text)


def test_inspect_shows_roles_and_first_episode_and_saves_schema(pitches_path, tmp_path, capsys):
    schema_path = str(tmp_path / "schema.json")
    assert main(["inspect", str(pitches_path), "--action", "pitch_type", "--save", schema_path]) == 0
    output = capsys.readouterr().out
    assert "a function of the action" in output
    assert "--order-by game_date,pitch_number" in output
    assert "120 steps. Its first episode begins" in output
    check_pitches(wm.read_log(pitches_path, schema=wm.Schema.load(schema_path)))
    assert main(["inspect", str(pitches_path), "--schema", schema_path, "--json"]) == 0
    assert wm.Schema.from_json(capsys.readouterr().out) == wm.Schema.load(schema_path)


def test_inspect_shows_table_without_action(pitches_path, capsys):
    assert main(["inspect", str(pitches_path)]) == 0
    assert "--action ..." in capsys.readouterr().out


def test_commands_take_schema(pitches_path, tmp_path):
    schema_path = str(tmp_path / "schema.json")
    model_path = str(tmp_path / "m.wm")
    wm.infer_schema(pitches_path, action="pitch_type").save(schema_path)
    log_arguments = [str(pitches_path), "--schema", schema_path]
    assert main(["learn", *log_arguments, "--save", schema_path]) == 2
    for command in (
        ["learn", "--save", model_path],
        ["predict", model_path],
        ["compare", "--model", "markov"],
        ["sweep", "--alphas", "2", "--thresholds", "1"],
    ):
        assert main([*command, *log_arguments]) == 0


def test_imitate_takes_schema(tmp_path):
    frame = wm.simulate(games=30).to_frame("polars").rename({"action": "move", "episode": "attempt"})
    frame.write_csv(tmp_path / "log.csv")
    features = wm.simulate(games=1).features
    wm.Schema(action="move", episode="attempt", features=features).save(tmp_path / "schema.json")
    arguments = ["imitate", "--teacher", str(tmp_path / "log.csv"), "--model", "markov", "--test-games", "5"]
    assert main(arguments) == 2
    assert main([*arguments, "--schema", str(tmp_path / "schema.json")]) == 0
    assert main(["imitate", "--schema", str(tmp_path / "schema.json")]) == 2
