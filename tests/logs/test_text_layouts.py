"""Tests of titles in delimited text, and of valid but unusual JSON."""

import json

import pytest

import wumpus_markov as wm
from tests.samples import get_log_contents, ignore_warnings

ROWS = [("episode", "room", "action"), ("1", "hall", "go"), ("1", "vault", "take"), ("2", "hall", "go")]
EXPECTED = {"episode": [1, 1, 2], "room": ["hall", "vault", "hall"], "action": ["go", "take", "go"]}


@ignore_warnings
@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize("action_name", ["action", "activity"])
@pytest.mark.parametrize(
    "title",
    [
        "Action",
        "Event{0}Spring Open",
        "Action{0}{0}",
        "Activity{0}tennis{0}\nCourt{0}7{0}\n",
        "Report | action | May | all",
    ],
)
def test_title_with_conventional_name_is_not_header(read_log_text, title, action_name, delimiter):
    table = "".join(delimiter.join(row) + "\n" for row in ROWS).replace("action", action_name)
    options = (
        {} if action_name == "action" else {"episode": "episode", "features": ["room"], "action": action_name}
    )
    assert get_log_contents(read_log_text(f"{title.format(delimiter)}\n{table}", **options)) == EXPECTED


def test_single_column_keeps_cells_with_other_delimiters(read_log_text):
    commands = ["ls | action | wc", "cd", "vi"]
    assert list(read_log_text("\n".join(["action", *commands])).actions) == commands


def test_error_names_tabs_that_align_columns(read_log_text):
    with pytest.raises(wm.LogError, match="repeated tabs align the columns"):
        read_log_text("room      \taction\nhall\t\tgo\n")


@pytest.mark.parametrize("position", [0, 6000])
def test_null_object_has_missing_fields(read_log_text, position):
    rows = [{"state": {"x": 1}, "action": "a"}] * 6000
    rows.insert(position, {"state": None, "action": "b"})
    log = read_log_text("\n".join(map(json.dumps, rows)), "log.jsonl")
    assert (log.features, log.left_out) == (["state.x"], {})
    assert get_log_contents(log)["state.x"][position] is None


def test_lone_surrogate_becomes_replacement_character(read_log_text):
    rows = [{"action": "hi \ud83d"}, {"action": "\U0001f600"}]
    for text in (json.dumps(rows), "\n".join(map(json.dumps, rows))):
        assert list(read_log_text(text, "log.json").actions) == ["hi \ufffd", "\U0001f600"]


@pytest.mark.parametrize("indent", [None, 2])
def test_error_names_key_of_nested_rows(read_log_text, indent):
    text = json.dumps({"match": "m1", "turns": [{"action": "lob"}, {"action": "drop"}]}, indent=indent)
    with pytest.raises(wm.LogError, match=r'under the key "turns".*from_frame'):
        read_log_text(text, "log.json")


def test_row_may_hold_list_of_objects(read_log_text):
    text = json.dumps({"items": [{"name": "key"}], "action": "go"})
    assert list(read_log_text(text, "log.jsonl").actions) == ["go"]
