"""A command overwrites no input, prints no control character, and keeps its JSON output parseable."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import get_type_hints

import pytest

import wumpus_markov as wm
from wumpus_markov.cli import main
from wumpus_markov.cli.app import COMMANDS
from wumpus_markov.cli.command import get_option_groups

EXECUTABLE = [sys.executable, "-m", "wumpus_markov"]
OPTION_GROUPS = list(
    dict.fromkeys(group for function in COMMANDS.values() for group in get_option_groups(function))
)
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links, signals or any character in a name")


@pytest.fixture(autouse=True)
def input_files(working_directory):
    Path("results").mkdir()
    Path("boards").mkdir()
    log = wm.simulate(30)
    log.write("results/table.csv")
    model = wm.MarkovModel(arcs=True)
    model.learn(log)
    model.save("model.wm")
    Path("boards/one.txt").write_text("size 4 wumpus 1 3 gold 2 3")


def read_all_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command_line",
    [
        "learn results/table.csv --out results",
        "learn results --out results",
        "learn results/*.csv --save results/table.csv",
        "learn results/table.csv --save boards/../results/table.csv",
        "learn results/table.csv --save x.csv --out x.csv",
        "learn results/table.csv --save x --out x",
        "learn results/table.csv --save boards/plot.png --out boards",
        "predict model.wm results/table.csv --out results",
        "simulate --agent climbing.py:act --out climbing.py",
        "simulate --agent model.wm --out model.wm",
        "simulate --boards boards --out boards/one.txt",
        "imitate --teacher climbing.py:act --save climbing.py",
        "imitate --teacher results/table.csv --out results",
        "show model.wm --dot model.wm",
        "show model.wm --dot x --export-json x",
        "sweep --agents explorer,climbing.py:act --checkpoint climbing.py",
        "sweep --vary agent=explorer,climbing.py:act --checkpoint climbing.py",
        "sweep --vary boards=boards --checkpoint boards/one.txt",
        "sweep --checkpoint x.csv --out x.csv",
        "paper --checkpoint results/table.csv --out results",
        "compare results/table.csv --out results",
        "play --watch climbing.py:act --log climbing.py",
    ],
)
def test_rejects_output_that_overwrites_input_or_other_output(command_line, capsys):
    original_files = read_all_files()
    assert main(command_line.split()) == 2
    assert capsys.readouterr().err.endswith("; name another file\n")
    assert read_all_files() == original_files


@pytest.mark.parametrize("group_class", OPTION_GROUPS)
def test_every_path_option_is_declared_as_input_or_output(group_class):
    paths = {}
    arguments = {}
    for name, annotation in get_type_hints(group_class).items():
        path = Path(f"{name}.csv")
        if annotation in (Path, Path | None):
            paths[name] = arguments[name] = path
        elif annotation in (list[Path], list[Path] | None):
            paths[name] = path
            arguments[name] = [path]
    for path in paths.values():
        path.touch()
    group = group_class(**arguments)
    declared_files = {name: list(files) for name, files in group.list_inputs().items()}
    declared_files |= {output.option_name: output.paths for output in group.list_outputs()}
    for name, path in paths.items():
        assert path in declared_files[name]


@posix_only
def test_recognizes_input_through_links_and_stdin(capsys):
    os.link("results/table.csv", "hard_link.csv")
    os.symlink("results/table.csv", "symbolic_link.csv")
    for name in ("hard_link.csv", "symbolic_link.csv"):
        assert main(["learn", name, "--out", "results"]) == 2
        assert "also an input" in capsys.readouterr().err
    with open("hard_link.csv") as stdin:
        process = subprocess.run(
            [*EXECUTABLE, "learn", "-", "--out", "results"], stdin=stdin, capture_output=True
        )
    assert b"also an input" in process.stderr


@pytest.mark.parametrize(
    "command_line",
    [
        "simulate --boards boards --out boards/games.csv",
        "simulate --games 9 --agent explorer --out explorer.csv",
        "learn results/table.csv --save results/model.wm --out results/steps.csv",
        f"show model.wm --dot {os.devnull} --export-json {os.devnull}",
    ],
)
def test_command_may_overwrite_its_previous_output(command_line):
    assert main(command_line.split()) == 0
    assert main(command_line.split()) == 0


@posix_only
def test_escapes_control_characters_in_all_names(capsys):
    name = "\x1b[2J"
    Path("escapes.csv").write_text(f"episode,{name},action\n" + f"1,{name},{name}\n1,b,a\n2,b,a\n" * 30)
    shutil.copy("raising.py", f"{name}.py")
    expected_statuses = {
        f"learn escapes.csv --model tree --save {name}.wm --out {name}.csv --confusion": 0,
        f"show {name}.wm": 0,
        f"predict {name}.wm --state {name}={name}": 0,
        f"sweep escapes.csv --alphas 1 --feature-sets {name}": 0,
        f"simulate --games 1 --agent {name}.py:act --on-error forfeit": 0,
        f"simulate --games 1 --agent {name}.py:act": 1,
        f"learn {name}": 2,
    }
    for command_line, expected_status in expected_statuses.items():
        assert main(command_line.split()) == expected_status
        output = "".join(capsys.readouterr())
        assert "\x1b" not in output
        assert "[2J" in output


def test_redirects_agent_output_away_from_json():
    arguments = ["simulate", "--games", "2", "--agent", "printing.py:act", "--json"]
    process = subprocess.run([*EXECUTABLE, *arguments], capture_output=True, text=True, check=True)
    assert json.loads(process.stdout)["games"] == 2
    for marker in ("on_import", "at_exit", "from_print", "from_original_stdout", "from_child_process"):
        assert marker in process.stderr


@posix_only
def test_temporary_file_is_private_only_when_replacing_a_file():
    temporary_file_modes = set()

    def generate_batches():
        for log in wm.simulate_batches(20, batch_size=10):
            yield log
            temporary_file_modes.update(path.stat().st_mode & 0o777 for path in Path("results").glob(".*"))

    Path("results/table.csv").chmod(0o600)
    wm.write_batches(generate_batches(), "results/table.csv")
    assert temporary_file_modes == {0o600}
    assert Path("results/table.csv").stat().st_mode & 0o777 == 0o600
    wm.simulate(1).write("new.csv")
    assert Path("new.csv").stat().st_mode == Path("boards/one.txt").stat().st_mode


@posix_only
@pytest.mark.parametrize("signal_name", ["SIGTERM", "SIGHUP"])
def test_termination_removes_temporary_file(signal_name):
    original_files = read_all_files()
    signal_number = getattr(signal, signal_name)
    arguments = ["simulate", "--games", "900000000", "--agent", "cautious", "--out", "results/table.csv"]
    # The child would inherit an ignored signal if the tests ran under nohup.
    with subprocess.Popen(
        [*EXECUTABLE, *arguments], preexec_fn=lambda: signal.signal(signal_number, signal.SIG_DFL)
    ) as process:
        while process.poll() is None and not any(Path("results").glob(".*")):
            time.sleep(0.01)
        process.send_signal(signal_number)
    assert process.returncode == -signal_number
    assert read_all_files() == original_files
