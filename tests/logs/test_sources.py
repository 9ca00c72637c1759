"""Tests of the sources and destinations of logs: file formats, directories, pipes and data frames."""

import gzip
import io
import json
import os
import signal
import subprocess
import sys
import time
import zipfile
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import wumpus_markov as wm
from tests.samples import get_log_contents, ignore_warnings
from wumpus_markov._labels import format_label
from wumpus_markov.cli import main

ROWS = [{"episode": 1, "room": "café", "action": "sit"}, {"episode": 2, "room": "a b", "action": "go"}]
CSV = "episode,room,action\n1,café,sit\n2,a b,go\n"
JSON_LINES = "".join(json.dumps(row) + "\n" for row in ROWS)


def build_workbook(*sheets):
    """Returns an .xlsx file with an empty first sheet, followed by `sheets`, which are lists of rows."""
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def build_zip_archive(text):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("log.csv", text)
    return file.getvalue()


SHEET = [list(ROWS[0]), *(list(row.values()) for row in ROWS)]
# The content and the read options of files that hold `ROWS`, by file name.
EQUIVALENT_FILES = {
    "pipes.csv": (CSV.replace(",", "|"), {}),
    "spaces before quotes.csv": ('episode, room, action\n1, "café", "sit"\n2, "a b", go\n', {}),
    "comment.csv": ("# holds: episode,room,action\n" + CSV, {}),
    "numpy.txt": ('# episode room action\n1.0e+00 café sit\n2.0e+00 "a b" go\n', {}),
    "non-breaking spaces.csv": (CSV.replace(" ", "\xa0").replace("sit", "sit\xa0"), {}),
    "byte-order mark.csv": (CSV.encode("utf-8-sig"), {"encoding": "utf_8_sig"}),
    "dos.csv": (CSV.encode("cp850"), {"encoding": "cp850"}),
    "wide.csv.gz": (gzip.compress(CSV.encode("utf-32")), {"encoding": "utf-32"}),
    "mac.jsonl": (JSON_LINES.replace("\\u00e9", "é").encode("mac_roman"), {"encoding": "mac_roman"}),
    "lines.log": (JSON_LINES, {}),
    "array.json": (json.dumps(ROWS), {}),
    "indented.json.gz": (gzip.compress(json.dumps(ROWS, indent=2).encode()), {}),
    "book.xlsx": (build_workbook([["Notes"]], [["Export"], [], *SHEET]), {}),
}


@ignore_warnings
@pytest.mark.parametrize("name", EQUIVALENT_FILES)
def test_each_format_gives_same_log(read_log_text, name):
    content, options = EQUIVALENT_FILES[name]
    assert get_log_contents(read_log_text(content, name, **options)) == pl.DataFrame(ROWS).to_dict(
        as_series=False
    )


# The content of unreadable files and a pattern for the error message, by file name.
UNREADABLE_FILES = {
    "quotes.csv": ('action\n"ls\ncd\n"vi\n', "line 4: text follows the end of a quote"),
    "joined.csv": (CSV + "Episode,Room,Action\n", "line 4 repeats the header"),
    "log.csv.zip": (build_zip_archive(CSV), "is a zip file; unpack it"),
    "log.xes": ('<?xml version="1.0"?>\n<log xes.version="1.0"></log>', "XES file; .*from_frame"),
    "log.feather": (b"ARROW1\0\0", "Feather"),
    "words.txt": ("4 8 15\n16 23\n", "from_sequences"),
    "commas.txt": ("ls,cd\nls,vi,cd\n", "from_sequences"),
    "lists.jsonl": ('["ls", "cd"]\n', "from_sequences"),
    "episodes.jsonl": ('{"eps_id": 0, "actions": [1, 2]}\n{"eps_id": 1, "actions": [2, 2]}\n', "a list in"),
    "deep.jsonl": ('{"action": 1, "x": ' + "[" * 65 + "]" * 65 + "}\n", "line 1 is nested more than 64"),
    "deeper.jsonl": ('{"action": 1, "x": ' + "[" * 9999 + "]" * 9999 + "}\n", "line 1 is nested more than"),
    "columns.json": ('{"action": ["a", "b"], "x": [1, 2]}', r"from_frame\(json.load"),
    "pandas.json": (pd.DataFrame(ROWS).to_json(), "pandas.read_json"),
    "parts.jsonl": ('{"action": {"x": 1, "y": 2}}\n' * 2, r'action=\["action.x", "action.y"]'),
    "truncated.json": (json.dumps(ROWS)[:-1], "truncated"),
    "truncated.xlsx": (build_workbook(SHEET)[:-99], "not a valid .xlsx"),
    "two.xlsx": (build_workbook(SHEET, SHEET), "each hold a log"),
    "truncated.parquet": (b"PAR1", "not a valid Parquet"),
}


@pytest.mark.parametrize("name", UNREADABLE_FILES)
def test_unreadable_file_error_names_cause(read_log_text, name):
    content, message = UNREADABLE_FILES[name]
    with pytest.raises(wm.LogError, match=message):
        read_log_text(content, name)


@pytest.mark.parametrize("encoding", ["utf-8", "ascii", "shift_jis"])
def test_rejects_malformed_bytes_in_any_encoding(read_log_text, encoding):
    with pytest.raises(wm.LogError, match=f"(?i)is not {encoding} text"):
        read_log_text(b"action\ncaf\xe9", encoding=encoding)


def test_rejects_oversized_line_and_cell(read_log_text, tmp_path):
    long_text = "x" * (17 << 20)
    with pytest.raises(wm.LogError, match="line 2 is longer than 16777216 bytes"):
        read_log_text('{"action": "a"}\n{"action": "' + long_text + '"}\n{"action": "a"}\n', "log.jsonl")
    pq.write_table(pa.table({"action": [long_text]}), tmp_path / "log.parquet")
    with pytest.raises(wm.LogError, match="a cell is longer than 16777216 bytes"):
        wm.read_log(tmp_path / "log.parquet")


def test_splits_long_json_into_blocks(read_log_text):
    rows = [{"note": "}],\n" * (row % 5), "action": row % 7} for row in range(40_000)]
    expected = get_log_contents(wm.Log.from_frame(pl.DataFrame(rows)))
    for text in (json.dumps(rows), json.dumps(rows, indent=1), "\n".join(map(json.dumps, rows))):
        assert get_log_contents(read_log_text(text, "log.json", threads=3)) == expected


def test_sorts_by_workbook_dates(read_log_text):
    rows = [["when", "action"], [datetime(2026, 2, 1, 9), "b"], [datetime(2026, 1, 2, 10), "a"]]
    assert list(read_log_text(build_workbook(rows), "log.xlsx", order_by="when").actions) == ["a", "b"]


# Python values, their Arrow type (None to infer it), and their labels.
LABEL_CASES = {
    "floats": ([[0.1, 2.0], [1e-7, 1e22]], None, ["(0.1, 2)", "(1e-07, 1e+22)"]),
    "float32 lists": ([[0.1], [0.5]], pa.list_(pa.float32()), ["(0.1)", "(0.5)"]),
    "float32 categories": ([0.1, 2.0], pa.dictionary(pa.int8(), pa.float32()), ["0.1", "2"]),
    "durations": ([timedelta(seconds=1.5), timedelta(days=1)], None, ["1.5", "86400"]),
    "dates": ([date(2026, 1, 2), date(1066, 10, 14)], None, ["2026-01-02", "1066-10-14"]),
    "zoned times": (
        [datetime(2026, month, 1, 12, tzinfo=ZoneInfo("Europe/Berlin")) for month in (1, 7)],
        None,
        ["2026-01-01 11:00:00+00:00", "2026-07-01 10:00:00+00:00"],
    ),
    "decimals": ([Decimal("1.00"), Decimal("2.50")], None, ["1", "2.5"]),
    "records": ([[{"b": 1, "a": True}], [{"b": 2, "a": None}]], None, ["({a: True, b: 1})", "({a: , b: 2})"]),
    "small integers": ([-1, 2], pa.int8(), ["-1", "2"]),
}


@pytest.mark.parametrize("name", LABEL_CASES)
def test_value_has_same_label_from_every_source(name, tmp_path):
    values, arrow_type, labels = LABEL_CASES[name]
    is_dictionary = arrow_type and pa.types.is_dictionary(arrow_type)
    array = (
        pa.array(values, arrow_type.value_type).dictionary_encode()
        if is_dictionary
        else pa.array(values, arrow_type)
    )
    table = pa.table({"episode": [0, 0], "action": array})
    pq.write_table(table, tmp_path / "log.parquet")
    # Older Polars takes only text in a dictionary.
    polars_frame = pl.from_arrow(
        table.set_column(1, "action", array.dictionary_decode()) if is_dictionary else table
    )
    frames = [table, table.to_pandas(), polars_frame, table.to_reader(), {"action": values}]
    logs = [*map(wm.Log.from_frame, frames), wm.read_log(tmp_path / "log.parquet")]
    if name in ("floats", "records"):
        (tmp_path / "log.jsonl").write_text("".join(json.dumps({"action": value}) + "\n" for value in values))
        logs.append(wm.read_log(tmp_path / "log.jsonl"))
    assert [list(map(format_label, log.actions)) for log in logs] == [labels] * len(logs)
    model = wm.MarkovModel()
    with model.episode() as episode:
        for value in values:
            episode.observe({}, value)
    assert list(map(format_label, model.actions)) == labels


@pytest.mark.parametrize(
    ("value", "label"),
    [
        (np.True_, "True"),
        (np.float32(1.00390625), "1.0039063"),
        (np.uint64(2**64 - 1), "18446744073709551615"),
        (10**30, "1" + "0" * 30),
        ((np.float64(-0.0), np.float32(1e-5), np.float16(0.1), np.float16(65504)), "(0, 1e-05, 0.1, 65504)"),
        (datetime(1969, 12, 31, 23, 59, 59, 500), "1969-12-31 23:59:59.000500"),
        (np.datetime64("2026-01-02T03:04"), "2026-01-02 03:04:00"),
        (
            pd.Timestamp("2026-07-01 12:00:00.000000001", tz="Europe/Berlin"),
            "2026-07-01 10:00:00.000000001+00:00",
        ),
        (pd.Timedelta(nanoseconds=1500), "1.5e-06"),
    ],
    ids=repr,
)
def test_formats_scalar_label(value, label):
    assert list(map(format_label, wm.Log.from_sequences([[value]]).actions)) == [label]


def test_reads_frame_subclass():
    class FrameSubclass(pd.DataFrame):
        pass

    assert list(wm.Log.from_frame(FrameSubclass(ROWS)).actions) == ["sit", "go"]


@pytest.mark.parametrize("dtype", ["U3", ">i2", "u1", "f2", "f4", "S1", "m8[s]", object])
def test_reads_numpy_columns(dtype):
    column = np.array([[2, 0], [0, 0], [2, 0]]).astype(dtype)[:, 0]
    expected_actions = ["2", "0"] if dtype in ("U3", "S1", "m8[s]") else [2, 0]
    assert wm.Log.from_frame({"action": column}).action_counts == dict(
        zip(expected_actions, [2, 1], strict=True)
    )


def test_reads_uuid_episode_ids(tmp_path):
    ids = pa.array([UUID(int=first_byte << 120).bytes for first_byte in (255, 255, 254)], pa.uuid())
    pq.write_table(pa.table({"episode": ids, "action": list("abc")}), tmp_path / "log.parquet")
    assert list(wm.read_log(tmp_path / "log.parquet").lengths) == [2, 1]


def test_drops_sequence_padding():
    padded_frame = pd.DataFrame([["a", "b", "c"], ["a", None, None]])
    assert list(wm.Log.from_sequences(padded_frame.values).lengths) == [3, 1]
    with pytest.raises(wm.ArgumentError, match="is a data frame"):
        wm.Log.from_sequences(pl.from_pandas(padded_frame))


@pytest.fixture
def match_files(tmp_path, monkeypatch):
    """The paths of three logs in different formats, in "matches" under a temporary working directory."""
    monkeypatch.chdir(tmp_path)
    Path("matches").mkdir()
    Path("matches/m9.csv").write_text("episode,hp,action\n1,5,a\n1,4,b\n")
    Path("matches/m10.jsonl").write_text('{"action": "c", "hp": 5, "Episode": 1}\n')
    pl.DataFrame({"hp": [4], "episode": [1], "action": ["d"]}).write_parquet("matches/m11.parquet")
    Path("matches/README.md").write_text("Three matches")
    return [f"matches/{name}" for name in ("m9.csv", "m10.jsonl", "m11.parquet")]


def test_keeps_episodes_of_different_files_separate(match_files):
    for source in ("matches", "matches/m*", match_files):
        log = wm.read_log(source)
        assert (list(log.actions), list(log.lengths), log.n_values) == (list("abcd"), [2, 1, 1], {"hp": 2})
        assert get_log_contents(wm.Log.concat(wm.read_batches(source, batch_size=1))) == get_log_contents(log)
    assert get_log_contents(log)["episode"][1:3] == ["m9.csv:1", "m10.jsonl:1"]
    assert list(wm.read_log(match_files, episode="", ignore="episode").lengths) == [2, 1, 1]
    assert list(wm.Log.concat(map(wm.read_log, match_files)).lengths) == [2, 1, 1]


def test_multi_file_error_names_file(match_files):
    for text, message in [
        ("episode,hp,action\n,1,a\n", '"m12.csv", line 2'),
        ("episode,action\n1,a\n", "lacks"),
    ]:
        Path("matches/m12.csv").write_text(text)
        with pytest.raises(wm.LogError, match=message):
            wm.read_log("matches")
    with pytest.raises(FileNotFoundError, match="No file matches"):
        wm.read_log("matches/*.tsv")
    with pytest.raises(wm.ArgumentError, match="named twice"):
        wm.read_log([*match_files, match_files[0]])


@pytest.fixture
def run_command(capsys, monkeypatch):
    """A function that runs a command line, returns its JSON output, and sets its own attribute `stderr`."""

    def run_command_line(command_line, stdin_bytes=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin_bytes)))
        assert main([*command_line.split(), "--json"]) == 0
        stdout, run_command_line.stderr = capsys.readouterr()
        return json.loads(stdout)

    return run_command_line


def test_commands_accept_every_source(match_files, run_command):
    assert run_command("learn matches --save m.wm")["total"] == 4
    assert run_command(f"predict m.wm {' '.join(match_files)}")["total"] == 4
    wm.simulate(40).write("games.csv.gz")
    games = Path("games.csv.gz").read_bytes()
    for name in ("learn", "sweep", "compare --model ipam"):
        piped_output = run_command(f"{name} -", games)
        file_output = run_command(f"{name} games.csv.gz")
        assert piped_output.keys() == file_output.keys()
        # The output of `compare` includes timings, which vary.
        assert name.startswith("compare") or piped_output == file_output
    # Rows that cannot be streamed are read a second time.
    assert run_command("learn -", b"episode,action\n1,a\n2,b\n1,a\n")["total"] == 3


def test_model_stores_column_name_with_comma(match_files, run_command):
    Path("u.csv").write_text('who,"key, pressed"\n' + "".join(f"{row % 9},{row // 9}\n" for row in range(90)))
    assert main(["learn", "u.csv", "--episode", "who", "--action", "key, pressed", "--save", "m.wm"]) == 0
    assert wm.load("m.wm").evaluate(wm.read_log("u.csv", like=wm.load("m.wm"))).accuracy == 1


@pytest.mark.parametrize("model", ["markov --history 3", "longest-match", "ipam"])
@pytest.mark.parametrize("player_count", [1, 3])
def test_resume_learns_only_new_rows(match_files, run_command, model, player_count):
    draws = np.random.default_rng(0).integers(3, size=(600, 2))
    rows = [f"{row // 60},p{row % player_count},{hp},{action}\n" for row, (hp, action) in enumerate(draws)]

    def learn_prefix(row_count, options):
        Path("log.csv").write_text("episode,player,hp,action\n" + "".join(rows[:row_count]))
        return run_command(f"learn log.csv {options} --save m.wm")

    expected = learn_prefix(600, f"--model {model}")["correct"], wm.load("m.wm").n_episodes
    first_run = learn_prefix(250, f"--model {model}")
    assert learn_prefix(250, "--resume m.wm")["total"] == 0
    assert "nothing new" in run_command.stderr
    resumed_run = learn_prefix(600, "--resume m.wm")
    assert "learned 250 rows of the log, so only the other 350 steps" in " ".join(run_command.stderr.split())
    assert (first_run["correct"] + resumed_run["correct"], wm.load("m.wm").n_episodes) == expected


def test_resume_rejects_row_that_sorts_before_learned_rows(match_files, run_command, capsys):
    rows = [f"e{row // 10},{row // 10 * 20 + row % 10},{row % 3},{row % 4}\n" for row in range(60)]
    Path("log.csv").write_text("episode,tick,hp,action\n" + "".join(rows[:50]))
    run_command("learn log.csv --order-by tick --save m.wm")
    with Path("log.csv").open("a") as file:
        file.writelines(rows[50:])
    assert run_command("learn log.csv --resume m.wm --save m.wm")["total"] == 10
    with Path("log.csv").open("a") as file:
        file.write("e2,35,0,1\n")
    assert main(["learn", "log.csv", "--resume", "m.wm", "--save", "m.wm"]) != 0
    assert "omit --resume" in " ".join(capsys.readouterr().err.split())
    assert wm.load("m.wm").n_steps == 60


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("entry_point", ["read_log", "read_batches", "command"])
@pytest.mark.parametrize("row_count", [1, 900_000])
def test_ctrl_c_interrupts_read_from_stalled_pipe(entry_point, row_count):
    script = Path(__file__).parent / "scripts" / "read_stalled_pipe.py"
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, script, entry_point], **pipes) as child:
        child.stdout.readline()
        child.stdin.write(b"action\n" + b"go\n" * row_count)
        child.stdin.flush()
        time.sleep(0.4)
        assert child.poll() is None
        child.send_signal(signal.SIGINT)
        # The pipe stays open, so a child that ignored the signal would never exit.
        child.wait(timeout=30)


@pytest.mark.parametrize(
    "name", ["x.zip", "x.csv.zst", "x.feather", "x.tex", "x.md", "x.xlsx", "x.json", "x.pq.gz"]
)
def test_rejects_unsupported_output_suffix(name, tmp_path):
    with pytest.raises(wm.ArgumentError, match="cannot be written as"):
        wm.simulate(1).write(tmp_path / name)
    assert not any(tmp_path.iterdir())


def test_parquet_batches_keep_text_that_follows_integers(tmp_path):
    batches = [["1", "2"], ["007", "7"], ["3"], ["x"]]
    logs = [
        wm.Log.from_frame({"episode": [index] * len(actions), "action": actions})
        for index, actions in enumerate(batches)
    ]
    wm.write_batches(logs, tmp_path / "log.parquet")
    assert pq.read_table(tmp_path / "log.parquet").to_pydict() == {
        "episode": [0, 0, 1, 1, 2, 3],
        "action": ["1", "2", "007", "7", "3", "x"],
    }


def test_polars_reads_written_files(tmp_path):
    log = wm.simulate(900)
    for suffix, read_frame in [("csv", pl.read_csv), ("jsonl", pl.read_ndjson), ("parquet", pl.read_parquet)]:
        log.write(tmp_path / f"log.{suffix}")
        assert read_frame(tmp_path / f"log.{suffix}").to_dict(as_series=False) == get_log_contents(log)
