"""A command writes its output files although standard output or standard error fails."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import wumpus_markov as wm
from wumpus_markov.cli import main

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs pipes and a shell")

EXECUTABLE = [sys.executable, "-m", "wumpus_markov"]
# The last argument of each is its output file.
COMMAND_LINES = [
    "simulate --games 5 --agent verbose.py --out out.csv",
    "learn log.csv --save copy.wm --out out.csv",
    "predict model.wm log.csv --out out.csv",
    "show model.wm --dot out.dot",
    "sweep log.csv --alphas 5 --thresholds 1 --out out.csv",
    "compare log.csv --model markov,ipam --out out.csv",
    "grade class --games 3 --by-game --out out.csv",
    "grade class --games 3 --json --logs logs",
    "imitate --teacher verbose.py --games 5 --model markov --out out.csv",
]


@pytest.fixture(autouse=True)
def input_files(working_directory):
    log = wm.simulate(30)
    log.write("log.csv")
    model = wm.MarkovModel(arcs=True)
    model.learn(log)
    model.save("model.wm")
    Path("class").mkdir()
    for path in ("verbose.py", "class/ann.py"):
        Path(path).write_text("def act(state):\n    print('thinking')\n    return 'climb'\n")


def open_closed_pipe():
    """Returns a line-buffered file, whose first line raises `BrokenPipeError`."""
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    return os.fdopen(write_descriptor, "w", buffering=1)


@pytest.mark.parametrize("command_line", COMMAND_LINES)
def test_writes_files_although_both_pipes_are_closed(command_line, monkeypatch):
    arguments = command_line.split()
    with open_closed_pipe() as stdout, open_closed_pipe() as stderr, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stdout)
        patch.setattr(sys, "stderr", stderr)
        assert main(arguments) == 0
    assert Path(arguments[-1]).exists()


def test_exits_silently_after_a_closed_pipe():
    with open_closed_pipe() as stdout:
        command = [*EXECUTABLE, "grade", "class", "--games", "500", "--by-game", "--out", "out.csv"]
        process = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True)
    assert (process.returncode, process.stderr) == (0, "wrote out.csv\n")
    assert len(Path("out.csv").read_text().splitlines()) == 501


def test_writes_file_although_the_descriptors_are_closed():
    command = [*EXECUTABLE, "simulate", "--games", "5", "--agent", "printing.py", "--out", "out.csv"]
    assert subprocess.run(f"{shlex.join(command)} >&- 2>&-", shell=True).returncode == 0
    assert wm.read_log("out.csv").actions.tolist() == ["climb"] * 5


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_reports_a_full_device_after_writing_the_file(monkeypatch, capsys):
    with open("/dev/full", "w", buffering=1) as stdout, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stdout)
        assert main(["grade", "class", "--games", "3", "--out", "out.csv"]) == 2
    assert "No space left" in capsys.readouterr().err
    assert Path("out.csv").exists()
