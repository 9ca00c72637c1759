"""The gradebook's logs and standard errors, and the replay of a graded game."""

import os
import pickle
import time
from pathlib import Path

import pytest

import wumpus_markov as wm
from wumpus_markov.cli import main
from wumpus_markov.cli.commands.play import _resolve_watched_agent
from wumpus_markov.play import replay as replay_module
from wumpus_markov.play.replay import Replay
from wumpus_markov.play.session import Session

OPTIONS = {"rules": "uci", "seed": 6, "tries": 2}
ACTIONS = ["forward", "turn_left", "climb"]
RANDOM_AGENTS = {
    "stdlib": f"import random\ndef act(state): return random.choice({ACTIONS})",
    "numpy_user": f"import numpy as np\ndef act(state): return {ACTIONS}[np.random.randint(3)]",
    "deferred_numpy": f"""
        def act(state):
            from numpy import random
            return {ACTIONS}[random.randint(3)]
    """,
    "draws_on_import": f"""
        import random
        import numpy as np
        PLAN = random.choices({ACTIONS}[:2], k=50) + np.random.choice({ACTIONS}[:2], 50).tolist()
        def act(state):
            return "climb" if state["x"] == state["y"] == 1 and state["bump"] else random.choice(PLAN)
    """,
    "learns_across_tries": f"""
        import random
        class Agent:
            def __init__(self): self.generator = random.Random(random.random())
            def act(self, state): return self.generator.choice({ACTIONS})
    """,
    "sometimes_raises": f"import random\ndef act(state): return {ACTIONS}[random.randrange(4)]",
}


def create_session(**options):
    return Session("my_games.csv", model=wm.MarkovModel(), **OPTIONS | options)


def test_graded_games_equal_simulated_and_watched_games(write_files):
    write_files({f"class/{name}.py": source for name, source in RANDOM_AGENTS.items()})
    gradebook = pickle.loads(pickle.dumps(wm.grade("class", games=10, **OPTIONS)))
    assert list(gradebook.logs) == sorted(RANDOM_AGENTS)
    for row, (name, log) in zip(gradebook.rows, gradebook.logs.items(), strict=True):
        agent = wm.load_agent(f"class/{name}.py")
        simulated_log = wm.simulate(10, agent=agent, on_error="forfeit", **OPTIONS)
        assert log.to_frame("polars").equals(simulated_log.to_frame("polars"))
        assert log.errors.keys() == simulated_log.errors.keys()
        assert row["mean_score"] == pytest.approx(log.scores.mean())
        board_means = log.scores.reshape(10, 2).mean(axis=1)
        assert row["standard_error"] == pytest.approx(board_means.std(ddof=1) / 10**0.5)
        for game_number in (0, 7):
            expected_actions = log.episodes[game_number].actions.tolist()
            for watched in (agent, log):
                assert Replay(create_session(), name, watched, game_number).actions == expected_actions
    assert "IndexError" in next(iter(gradebook.logs["sometimes_raises"].errors.values()))


def test_one_board_has_no_standard_error(write_files):
    write_files({"class/ann.py": RANDOM_AGENTS["stdlib"]})
    gradebook = wm.grade("class", games=1, **OPTIONS)
    assert gradebook.rows[0]["standard_error"] is None
    assert gradebook.plot().axes[0].get_xlabel() == "points a game"


def test_command_writes_logs_that_can_be_watched_and_cloned(write_files, capsys):
    # This agent's game depends on its earlier games, and a crash leaves a game without steps.
    source = f"""
        import os, random
        generator = random.Random(1)
        def act(state):
            if state["breeze"] and state["x"] == state["y"] == 1:
                os._exit(1)
            return generator.choice({ACTIONS})
    """
    write_files({"class/ann.py": source, "class/bo.py": ""})
    arguments = ["--rules", "uci", "--seed", "6", "--tries", "2", "--games", "6"]
    assert main(["grade", "class", *arguments, "--logs", "logs", "--by-game", "--out", "marks.csv"]) == 0
    log = _resolve_watched_agent("logs/ann.csv")
    graded_scores = [float(line.split(",")[4]) for line in Path("marks.csv").read_text().splitlines()[1:]]
    assert log.scores.tolist() == graded_scores[:12]
    assert 0 < log.outcomes.tolist().count("forfeit") < 12
    for game_number, outcome in enumerate(log.outcomes):
        replay = Replay(create_session(), "ann", log, game_number)
        replay.seek_step(len(replay.actions))
        if outcome == "forfeit":
            assert replay.describe_recorded_result() == "Final score -1,000 (forfeit)."
        else:
            assert replay.current_game.game.score == graded_scores[game_number]
            assert not replay.describe_recorded_result()
    assert main(["imitate", "--teacher", "logs/ann.csv", "--rules", "uci", "--games", "5"]) == 0


@pytest.mark.skipif(os.name != "posix", reason="needs SIGALRM")
def test_replay_interrupts_every_try_of_a_hanging_agent(write_files, monkeypatch):
    monkeypatch.setattr(replay_module, "_AGENT_TIMEOUT_SECONDS", 0.2)
    replay = Replay(create_session(), "hanging", lambda state: time.sleep(60), 1)
    assert "still playing" in replay.forfeit_reason


def test_replay_rejects_a_log_of_other_games(write_files):
    log = wm.simulate(20, agent="gambler", **OPTIONS)
    longest_game = int(log.lengths.argmax())
    for options in ({"seed": 7}, {"tries": 1}, {"rules": "paper"}):
        with pytest.raises(wm.ArgumentError, match="played on another board"):
            Replay(create_session(**options), "log", log, longest_game)
    with pytest.raises(wm.ArgumentError, match="choose a game from 0 to 39"):
        Replay(create_session(), "log", log, 40)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "class/ann/table.csv"], "also an input"),
        (["--out", "class/ann"], "also an input"),
        (["--out", "class/ann/data"], "also an input"),
        (["--logs", "class/logs"], "where each directory is a student"),
        (["--logs", "notes.txt"], "is a file"),
        (["--logs", ".", "--out", "ann.csv"], "both write"),
    ],
)
def test_command_overwrites_no_submitted_file(write_files, capsys, arguments, message):
    write_files({"class/ann/agent.py": RANDOM_AGENTS["stdlib"], "notes.txt": ""})
    write_files({"class/ann/table.csv": "", "class/ann/data/plot.png": ""})
    assert main(["grade", "class", "--rules", "uci", "--games", "1", *arguments]) == 2
    assert message in capsys.readouterr().err


def test_command_replaces_its_own_output_beside_the_submissions(write_files):
    write_files({"class/ann.py": RANDOM_AGENTS["stdlib"], "class/marks.csv": ""})
    assert main(["grade", "class", "--rules", "uci", "--games", "1", "--out", "class/marks.csv"]) == 0
    assert "standard_error" in Path("class/marks.csv").read_text()
