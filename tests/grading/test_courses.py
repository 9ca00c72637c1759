"""`grade` and `simulate` give the scores and callbacks of the courses' own simulators."""

from pathlib import Path

import pytest

import wumpus_markov as wm
from wumpus_markov.cli import main

GOLD_BOARD = wm.Board(4, 4, wumpuses=[(4, 1)], gold=[(2, 1)])
FETCH_GOLD = ["FORWARD", "GRAB", "TURN_LEFT", "TURN_LEFT", "FORWARD", "CLIMB"]
UCI_AGENT = """
    from Agent import Agent

    class MyAI(Agent):
        def __init__(self):
            self.answers = iter({answers!r})

        def getAction(self, stench, breeze, glitter, bump, scream):
            answer = next(self.answers)
            return Agent.Action.__members__.get(answer, answer)
"""
# The answers, and the score and outcome in the course's World.py. The step count excludes skipped turns.
UCI_GAMES = {
    "turning": (["TURN_LEFT"] * 1001, -1001, "timeout", 1001),
    "shooting": (["SHOOT"] * 991, -1001, "timeout", 991),
    "late_shot": (["GRAB"] * 1000 + ["SHOOT"], -1011, "timeout", 1001),
    "late_gold": (["SHOOT"] * 990 + FETCH_GOLD, -1001, "timeout", 991),
    "last_turn_gold": (["GRAB"] * 995 + FETCH_GOLD, -1, "gold", 1001),
    "skips": ([None, *FETCH_GOLD[:2], None, *FETCH_GOLD[2:]], 992, "gold", 6),
    "skips_to_floor": ([None] * 996 + FETCH_GOLD, -1001, "timeout", 5),
    "only_skips": ([None] * 1001, -1001, "timeout", 0),
    "skips_then_raises": ([None, "GRAB"], -1002, "forfeit", 1),
}


def summarize_game(log):
    return log.scores[0], log.outcomes[0], len(log)


def test_uci_games_have_the_results_of_the_course(write_files):
    write_files({f"class/{name}.py": UCI_AGENT.format(answers=game[0]) for name, game in UCI_GAMES.items()})
    gradebook = wm.grade("class", boards=[GOLD_BOARD], rules="uci")
    rows = {row["student"]: row for row in gradebook.rows}
    for name, (_, score, outcome, step_count) in UCI_GAMES.items():
        agent = wm.load_agent(f"class/{name}.py")
        log = wm.simulate(agent=agent, boards=[GOLD_BOARD], rules="uci", on_error="forfeit")
        assert summarize_game(log) == summarize_game(gradebook.logs[name]) == (score, outcome, step_count)
        assert rows[name]["mean_score"] == score
    assert rows["skips"]["error"] is None
    assert "line 8: the agent returned no action in 1,001 turns" in rows["only_skips"]["error"]


@pytest.mark.parametrize("max_steps", [5, 1000, 1200])
def test_max_steps_replaces_the_uci_score_floor(max_steps):
    log = wm.simulate(1, agent=lambda state: "shoot", rules=wm.Rules("uci", max_steps=max_steps))
    assert summarize_game(log) == (-max_steps - 10, "timeout", max_steps)


@pytest.mark.parametrize("answer", ["forward", 3])
def test_other_invalid_uci_answer_skips_a_turn_with_a_warning(write_files, answer):
    write_files({"agent.py": UCI_AGENT.format(answers=[answer, "CLIMB"])})
    with pytest.warns(wm.WumpusWarning, match=f"of type {type(answer).__name__}, which skips a turn"):
        log = wm.simulate(1, agent=wm.load_agent("agent.py"), rules="uci")
    assert summarize_game(log) == (-2, "left", 1)


@pytest.mark.parametrize("answer", [None, "skip"])
def test_only_a_uci_agent_may_skip_a_turn(answer):
    with pytest.raises(wm.ArgumentError, match="the agent chose"):
        wm.simulate(1, agent=lambda state: answer, rules="uci")


def test_skipped_turn_clears_bump_and_scream_but_not_in_the_log(write_files):
    write_files(
        {"agent.py": UCI_AGENT.format(answers=["SHOOT", None, "TURN_RIGHT", "FORWARD", None, "CLIMB"])}
    )
    percepts = []

    class RecordingAgent(wm.load_agent("agent.py")):
        def getAction(self, *arguments):
            percepts.append(arguments[3:])
            return super().getAction(*arguments)

    log = wm.simulate(agent=RecordingAgent, boards=[GOLD_BOARD], rules="uci")
    assert percepts == [(0, 0), (0, 1), (0, 0), (0, 0), (1, 0), (0, 0)]
    actions = iter(log.actions)
    replayed_log = wm.simulate(agent=lambda state: next(actions), boards=[GOLD_BOARD], rules="uci")
    assert log.to_frame("polars").drop("_score").equals(replayed_log.to_frame("polars").drop("_score"))


TRACING_HEADER = """
    def trace(event):
        with open({trace_path!r}, "a") as file:
            file.write(event + " ")
"""
TRACING_AGENTS = {
    "holder_class": """
    class Agent:
        def __init__(self): trace("new")
        def __del__(self): trace("del")
        def Initialize(self): trace("init")
        def Process(self, percept): return {action_code}
        def GameOver(self, score): trace("over")
    """,
    "holder_module": """
    def PyAgent_Constructor(): trace("new")
    def PyAgent_Destructor(): trace("del")
    def PyAgent_Initialize(): trace("init")
    def PyAgent_Process(*percepts): return {action_code}
    def PyAgent_GameOver(score): trace("over")
    """,
    "native": """
    class Agent:
        def __init__(self): trace("new")
        def __del__(self): trace("del")
        def reset(self): trace("init")
        def act(self, state): return ["climb"][{action_code} - 5]
        def took(self, action): trace("over")
    """,
}


@pytest.mark.parametrize(("tries", "forfeits"), [(1, False), (3, False), (2, True)])
@pytest.mark.parametrize("interface", TRACING_AGENTS)
def test_calls_the_agent_in_the_order_of_holders_simulator(write_files, interface, tries, forfeits):
    trace_path = Path("trace").resolve()
    source = TRACING_HEADER + TRACING_AGENTS[interface]
    write_files({"class/ann.py": source.format(trace_path=str(trace_path), action_code=9 if forfeits else 5)})
    options = {"games": 2, "tries": tries, "rules": "holder"}
    agent = wm.load_agent("class/ann.py")
    try_events = ["init"] if forfeits else ["init", "over"]
    for play_games in (
        lambda: wm.grade("class", **options),
        lambda: wm.simulate(agent=agent, on_error="forfeit", **options),
        lambda: list(wm.simulate_batches(agent=agent, on_error="forfeit", batch_size=1, **options)),
    ):
        play_games()
        assert trace_path.read_text().split() == ["new", *try_events * tries, "del"] * 2
        trace_path.unlink()


LEARNING_AGENT = """
    import Action

    class Agent:
        has_died = False

        def Process(self, percept):
            return Action.CLIMB if self.has_died else Action.GOFORWARD

        def GameOver(self, score):
            self.has_died |= score < -1000
"""


def test_agent_learns_across_the_tries_of_one_board(write_files, capsys):
    write_files(
        {
            "class/ann.py": LEARNING_AGENT,
            "boards/near.txt": "size 4 wumpus 2 1 gold 4 4",
            "boards/remote.txt": "size 4 wumpus 4 1 gold 4 4",
        }
    )
    options = {"boards": "boards", "rules": "holder", "tries": 3}
    expected_scores = [-1001, -1, -1, -1003, -1, -1]
    assert wm.simulate(agent=wm.load_agent("class/ann.py"), **options).scores.tolist() == expected_scores
    gradebook = wm.grade("class", **options)
    games = gradebook.games()
    assert games["score"].tolist() == gradebook.logs["ann"].scores.tolist() == expected_scores
    assert games["try"].tolist() == [1, 2, 3] * 2
    assert games["board"].tolist() == ["near.txt"] * 3 + ["remote.txt"] * 3
    # The two boards' mean scores differ by 2/3.
    assert gradebook.rows[0]["standard_error"] == pytest.approx(1 / 3)
    arguments = ["--boards", "boards", "--rules", "holder", "--tries", "3"]
    assert main(["grade", "class", *arguments]) == 0
    assert "3 tries on each board" in " ".join(capsys.readouterr().out.split())
    assert main(["simulate", "--agent", "class/ann.py", *arguments]) == 0
    assert capsys.readouterr().out.count("remote.txt") == 3


def test_uci_agent_is_constructed_for_each_try(write_files):
    write_files({"agent.py": UCI_AGENT.format(answers=FETCH_GOLD)})
    log = wm.simulate(agent=wm.load_agent("agent.py"), boards=[GOLD_BOARD], rules="uci", tries=2)
    assert log.scores.tolist() == [994, 994]


def test_tries_repeat_the_random_boards_of_a_seed():
    scores = wm.simulate(30, agent="gambler", seed=2).scores
    assert wm.simulate(30, agent="gambler", seed=2, tries=2).scores.tolist() == scores.repeat(2).tolist()


@pytest.mark.parametrize("tries", [0, 1.5, 2**20])
def test_rejects_invalid_tries(tries):
    with pytest.raises(wm.ArgumentError, match="tries is"):
        wm.simulate(1, tries=tries)


def test_rejects_a_course_under_the_paper_rules_before_any_agent_runs(write_files, capsys):
    marking_agent = UCI_AGENT.format(answers=[]) + f"\n    open({str(Path('ran').resolve())!r}, 'w')"
    write_files({"class/ann.py": marking_agent, "class/bo/src/MyAI.py": marking_agent, "class/cy/notes": ""})
    write_files({"class/di.py": "def act(state): return 'climb'"})
    with pytest.raises(wm.ArgumentError, match=r'2 of 4 submissions .* the paper rules; pass rules="uci"'):
        wm.grade("class")
    assert main(["grade", "class"]) == 2
    assert '--rules "uci"' in capsys.readouterr().err
    assert not Path("ran").exists()


def test_one_course_agent_does_not_prevent_grading_the_others(write_files):
    write_files({"class/ann.py": LEARNING_AGENT, "class/bo.py": "def act(state): return 'climb'"})
    ann, bo = wm.grade("class", games=2).rows
    assert 'cannot play the paper rules; pass rules="holder"' in ann["error"]
    assert bo["mean_score"] == -1


def test_board_files_are_in_natural_order(write_files):
    names = ["a.txt", "a1.txt", "w4x4_2.txt", "w4x4_010.txt", "w4x4_10.txt", "w4x4_11.txt", "w10x4_1.txt"]
    write_files({f"boards/{name}": "size 4 wumpus 1 3 gold 2 1" for name in names})
    write_files({"class/ann.py": "def act(state): return 'climb'"})
    assert wm.grade("class", boards="boards").games()["board"].tolist() == names
