"""Tests that `learn --resume` learns each row exactly once."""

import gzip
import io
import subprocess
import sys
import time
from pathlib import Path

import pytest

import wumpus_markov as wm
from tests.compatibility.resume_cases import CASES, FIXTURE_DIRECTORY, write_files
from wumpus_markov._files import lock_file
from wumpus_markov.cli import main

HEADER = "game_id,room,action\n"
RESUME_ARGUMENTS = ["--resume", "m.wm", "--save", "m.wm"]


def format_rows(first_game, end_game, step_count=10):
    steps = ((game, step) for game in range(first_game, end_game) for step in range(step_count))
    return "".join(f"{game},{'xyz'[(game + step) % 3]},{'abc'[game * step % 3]}\n" for game, step in steps)


def append_rows(path, rows):
    with Path(path).open("a") as file:
        file.write(rows)


def learn_log(*arguments):
    """Runs `learn`, resuming if there is a model, and returns the model's step count."""
    assert (
        main(["learn", *arguments, *(RESUME_ARGUMENTS if Path("m.wm").exists() else ["--save", "m.wm"])]) == 0
    )
    return wm.load("m.wm").n_steps


@pytest.fixture(autouse=True)
def log_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("logs").mkdir()
    Path("logs/ann.csv").write_text(HEADER + format_rows(0, 10))
    Path("logs/bo.csv").write_text(HEADER + format_rows(10, 20))


def test_any_file_of_directory_can_grow_or_be_added():
    assert learn_log("logs") == 200
    append_rows("logs/ann.csv", format_rows(9, 11))
    append_rows("logs/bo.csv", format_rows(20, 21))
    Path("logs/al.csv").write_text(HEADER + format_rows(30, 31))
    assert [learn_log("logs"), learn_log("logs")] == [240, 240]
    assert wm.load("m.wm").n_episodes == 23


def test_files_match_alone_and_in_directory():
    assert [learn_log(source) for source in ("logs/ann.csv", "logs/bo.csv", "logs")] == [100, 200, 200]
    append_rows("logs/ann.csv", format_rows(20, 21))
    assert [learn_log(source) for source in (str(Path("logs/ann.csv").absolute()), "logs")] == [210, 210]


@pytest.mark.parametrize(
    "edit_text", [lambda text: text.replace(",x,", ",y,", 1) + format_rows(20, 21), lambda text: text[:-6]]
)
def test_refuses_file_whose_learned_rows_changed(edit_text, capsys):
    learn_log("logs")
    saved_model = Path("m.wm").read_bytes()
    Path("logs/ann.csv").write_text(edit_text(Path("logs/ann.csv").read_text()))
    assert main(["learn", "logs", *RESUME_ARGUMENTS]) == 2
    assert '"logs/ann.csv" no longer starts with the 100 rows' in " ".join(capsys.readouterr().err.split())
    assert Path("m.wm").read_bytes() == saved_model


def test_recognizes_rotated_copied_and_converted_files(capsys):
    learn_log("logs")
    Path("logs/ann.csv").rename("logs/ann.1.csv")
    append_rows("logs/ann.1.csv", format_rows(20, 21))
    Path("logs/ann.csv").write_text(HEADER + format_rows(21, 22))
    assert learn_log("logs") == 220
    assert "starts with the rows learned from logs/ann.csv" in " ".join(capsys.readouterr().err.split())
    wm.read_log("logs/bo.csv").write("copy.parquet")
    assert learn_log("copy.parquet") == 220


def test_equal_short_games_in_other_files_are_learned():
    for index in range(3):
        Path(f"game{index}.csv").write_text("action\nleft\nclimb\n")
        assert learn_log(f"game{index}.csv") == 2 * (index + 1)
    Path("game0.csv").rename("renamed.csv")
    assert learn_log("renamed.csv") == 6


def test_files_with_one_name_in_two_directories_are_separate():
    Path("tuesday").mkdir()
    Path("tuesday/ann.csv").write_text(HEADER + format_rows(20, 25))
    assert [learn_log(source) for source in ("logs/ann.csv", "tuesday/ann.csv", "logs/ann.csv")] == [
        100,
        150,
        150,
    ]


def test_standard_input_may_grow_or_differ(monkeypatch):
    for rows, expected in [(format_rows(0, 1), 10), (format_rows(0, 3), 30), (format_rows(5, 6), 40)]:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO((HEADER + rows).encode())))
        assert learn_log("-") == expected


@pytest.mark.parametrize("model", [wm.MarkovModel(features=[]), wm.TreeModel(), wm.MarkovModel()], ids=str)
def test_resumes_model_that_learned_batches_in_python(model):
    rows = [f"{row // 10},{'xy'[row % 2]},{row * 37 % 301 / 7:.3f},{'abc'[row % 3]}\n" for row in range(300)]
    for index in range(2):
        Path(f"logs/{('ann', 'bo')[index]}.csv").write_text(
            "game_id,room,speed,action\n" + "".join(rows[index::2])
        )
    model.learn(list(wm.read_batches("logs", batch_size=35))[:6])
    model.save("m.wm")
    assert learn_log("logs") == 300


def test_newest_first_file_can_grow_at_top():
    rows = [f"1,2026-01-{day:02},{'abc'[day % 3]}\n" for day in range(28, 0, -1)]
    for row_count in (20, 28):
        Path("days.csv").write_text("game_id,date,action\n" + "".join(rows[-row_count:]))
        assert learn_log("days.csv", "--order-by", "date") == row_count


def test_concurrent_run_waits_for_lock():
    learn_log("logs/ann.csv")
    with lock_file(Path("m.wm")):
        command = [sys.executable, "-m", "wumpus_markov", "learn", "logs/bo.csv", *RESUME_ARGUMENTS]
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        time.sleep(1.5)
        assert child.poll() is None
        model = wm.load("m.wm")
        model.learn(wm.Log.from_frame({"room": ["x"], "action": ["a"]}))
        model.save("m.wm")
    assert child.wait(timeout=60) == 0
    assert wm.load("m.wm").n_steps == 201


@pytest.mark.parametrize("name", CASES)
def test_resumes_model_saved_before_manifests(name):
    case = CASES[name]
    Path("m.wm").write_bytes(
        gzip.decompress((FIXTURE_DIRECTORY / f"format2_resume_{name}.wm.gz").read_bytes())
    )
    learned_count = wm.load("m.wm").n_steps
    write_files(case.files)
    assert learn_log(case.source) == learned_count
    write_files(case.files | case.grown_files)
    expected = len(wm.read_log(case.source, like=wm.load("m.wm")))
    assert expected > learned_count
    assert [learn_log(case.source), learn_log(case.source)] == [expected] * 2


def test_model_saved_before_manifests_reports_another_log(capsys):
    Path("m.wm").write_bytes(
        gzip.decompress((FIXTURE_DIRECTORY / "format2_resume_directory.wm.gz").read_bytes())
    )
    Path("other.csv").write_text("episode,x,action\n1,2,a\n")
    learned_count = wm.load("m.wm").n_steps
    assert learn_log("other.csv") == learned_count + 1
    assert "earlier release" in " ".join(capsys.readouterr().err.split())
