"""Tests of `grade`, and of agents that were written for Holder's and UCI's courses."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import wumpus_markov as wm
from wumpus_markov.cli import main
from wumpus_markov.grading.supervisor import MAX_RESTARTS

requires_posix = pytest.mark.skipif(os.name != "posix", reason="needs signals")

AGENT_DIRECTORY = Path(__file__).resolve().parent / "agents"
HOLDER_OPTIONS = {"rules": "holder", "games": 40, "seed": 3}
COURSE_INTERFACES = ["holder_class", "holder_module", "uci"]
ALL_INTERFACES = sorted(["native", *COURSE_INTERFACES])


@pytest.fixture(autouse=True)
def _temporary_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_agent(file_name):
    return (AGENT_DIRECTORY / file_name).read_text("utf-8")


def find_line_number(file_name, text):
    """Returns the 1-based number of the first line of an agent's file that contains `text`."""
    lines = read_agent(file_name).splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def write_class_files(texts_by_path):
    """Writes files under the directory "class"."""
    for relative_path, text in texts_by_path.items():
        path = Path("class", relative_path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")


def submit_agents(*file_names):
    write_class_files({file_name: read_agent(file_name) for file_name in file_names})


def grade_by_student(**options):
    return {row["student"]: row for row in wm.grade("class", **options).rows}


def test_every_interface_gets_scores_of_simulate():
    submit_agents(*(f"{interface}.py" for interface in ALL_INTERFACES))
    expected = wm.simulate(agent=wm.load_agent("class/native.py"), **HOLDER_OPTIONS).scores
    assert len(set(expected)) == 3
    gradebook = wm.grade("class", **HOLDER_OPTIONS)
    assert [(row["student"], row["mean_score"], row["forfeits"]) for row in gradebook.rows] == [
        (interface, pytest.approx(expected.mean()), 0) for interface in ALL_INTERFACES
    ]
    assert list(gradebook.games()["score"]) == list(expected) * len(ALL_INTERFACES)


@pytest.mark.parametrize("interface", COURSE_INTERFACES)
def test_accepts_course_agent_in_every_function(interface, capsys):
    submit_agents(f"{interface}.py", "native.py")
    agent_path = f"class/{interface}.py"
    course_agent = wm.load_agent(agent_path)
    native_agent = wm.load_agent("class/native.py")
    log = wm.simulate(agent=course_agent, **HOLDER_OPTIONS)
    assert list(log.actions) == list(wm.simulate(agent=native_agent, **HOLDER_OPTIONS).actions)
    printed_scores = [int(line.split()[1]) for line in capsys.readouterr().out.splitlines()]
    assert printed_scores == ([] if interface == "uci" else list(log.scores))
    study_options = {"seeds": 2, "games": 30, "alphas": [10], "rules": "holder"}
    expected_correct = wm.replicate(agent=native_agent, **study_options).correct
    assert (wm.replicate(agent=course_agent, **study_options).correct == expected_correct).all()
    assert wm.imitate(course_agent, games=100, rules="holder").alike > 0.9
    with pytest.raises(wm.ArgumentError, match=r"written for a course.*rounds=0"):
        wm.imitate(course_agent, rounds=1, rules="holder")
    assert main(["imitate", "--teacher", agent_path, "--rules", "uci", "--games", "20"]) == 0
    with pytest.raises(wm.ArgumentError, match="written for a course"):
        wm.simulate(1, agent=course_agent)


@pytest.mark.parametrize(
    ("failure_mode", "cause"),
    [
        ("loop", "still playing at the time limit of 0.5 s"),
        ("hold_gil", "still playing"),
        ("sleep", "still playing"),
        ("raise", "ZeroDivisionError"),
        ("sys_exit", "SystemExit"),
        ("interrupt", "KeyboardInterrupt"),
        ("os_exit", "ended its process with status 0"),
        ("read_input", "EOFError"),
        pytest.param("abort", "crashed", marks=requires_posix),
    ],
)
def test_failure_forfeits_one_game_and_reports_line(failure_mode, cause, capfd, monkeypatch):
    monkeypatch.setenv("FAILURE_MODE", failure_mode)
    submit_agents("fails_on_breeze.py", "prints.py")
    boards = [wm.Board(3, 3), wm.Board(3, 3, pits=[(1, 2)]), wm.Board(3, 3)]
    gradebook = wm.grade("class", boards=boards, time_limit=0.5)
    assert list(gradebook.games()["score"]) == [-1, -1000, -1, -1, -1, -1]
    assert [row["forfeits"] for row in gradebook.rows] == [1, 0]
    line_number = find_line_number("fails_on_breeze.py", f'case "{failure_mode}"') + 1
    assert gradebook.rows[0]["error"].startswith(f"fails_on_breeze.py, line {line_number}: {cause}")
    assert capfd.readouterr() == ("", "")


def test_unusable_submission_forfeits_every_game():
    submit_agents("exits_on_import.py", "no_agent.py", "invalid_action.py")
    write_class_files({"syntax_error.py": read_agent("syntax_error.txt"), "empty/notes.txt": ""})
    rows = grade_by_student(games=3)
    assert {(row["forfeits"], row["mean_score"]) for row in rows.values()} == {(3, -1000)}
    assert rows["syntax_error"]["error"].startswith("syntax_error.py, line 2: SyntaxError")
    assert rows["exits_on_import"]["error"].startswith("exits_on_import.py, line 5: SystemExit")
    assert rows["invalid_action"]["error"].startswith("invalid_action.py, line 4: the agent chose 'dance'")
    assert "has no agent" in rows["no_agent"]["error"]
    assert "has no agent" in rows["empty"]["error"]


def test_stops_restarting_agent_that_always_hangs():
    submit_agents("hangs.py")
    errors = wm.grade("class", games=2000, time_limit=0.02).games()["error"]
    assert sum("was not played" in error for error in errors) == 2000 - MAX_RESTARTS


def test_directory_submission_uses_its_own_modules_and_data():
    source = read_agent("uses_local_files.py")
    write_class_files(
        {
            "ann/src/bot.py": source,
            "ann/src/colorsys.py": "ACTION_PREFIX = 'cl'",
            "ann/action_suffix.txt": "imb",
            "bo/bot.py": source.replace("\n", "\r"),
            "bo/colorsys.py": "ACTION_PREFIX = 's'",
            "bo/action_suffix.txt": "it",
            "__MACOSX/._ann.py": "",
            ".git/hook.py": "",
            "marks.txt": "",
        }
    )
    mean_scores = {student: row["mean_score"] for student, row in grade_by_student(games=2).items()}
    assert mean_scores == {"ann": -1, "bo": -1000}
    assert not list(Path("class").rglob("__pycache__"))


def test_randomized_agent_gets_repeatable_scores():
    submit_agents("randomized.py")
    first_scores = list(wm.grade("class", games=20).games()["score"])
    assert list(wm.grade("class", games=20).games()["score"]) == first_scores
    assert len(set(first_scores)) > 2


def test_command_prints_every_student_and_writes_gradebook(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    write_class_files(
        {"ann.py": read_agent("uci.py"), "=bo.py": "", "boards/one.txt": "size 4 wumpus 1 3 gold 2 1"}
    )
    arguments = ["grade", "class", "--boards", "class/boards", "--rules", "uci"]
    assert main([*arguments, "--out", "marks", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)["rows"]
    assert [(row["student"], row["mean_score"]) for row in rows] == [("=bo", -1000), ("ann", 992)]
    assert "\n'=bo,1,-1000" in Path("marks/table.csv").read_text()
    assert "one.txt" in Path("marks/report.html").read_text("utf-8")
    assert main(arguments) == 0
    assert max(map(len, capsys.readouterr().out.splitlines())) <= 80
    assert main([*arguments, "--by-game"]) == 0
    assert "one.txt" in capsys.readouterr().out


def test_simulate_reports_exit_as_error(capsys):
    submit_agents("exits_in_act.py")
    assert main(["simulate", "--agent", "class/exits_in_act.py"]) == 2
    assert "called exit in game 0" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [({"time_limit": 0}, "out of range"), ({"games": 0}, "games"), ({}, "not a directory")],
)
def test_rejects_invalid_options(options, message):
    with pytest.raises(wm.ArgumentError, match=message):
        wm.grade("class", **options)


@requires_posix
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_terminating_command_kills_workers(signal_number, monkeypatch):
    pid_link = Path("pid").resolve()
    monkeypatch.setenv("PID_LINK", str(pid_link))
    submit_agents("hangs_on_import.py")
    command = [sys.executable, "-m", "wumpus_markov", "grade", "class", "--time-limit", "60"]
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(signal_number, signal.SIG_DFL)
    ) as process:
        while process.poll() is None and not pid_link.is_symlink():
            time.sleep(0.01)
        process.send_signal(signal_number)
    with pytest.raises(ProcessLookupError):
        os.kill(int(os.readlink(pid_link)), 0)
