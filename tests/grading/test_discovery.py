"""Which file and which definition are taken as a submission's agent, and the errors of Python 2 source."""

from pathlib import Path

import pytest

import wumpus_markov as wm
from wumpus_markov.wumpus.agent_discovery import find_agent_file

UCI_AGENT = """
from Agent import Agent
class MyAI(Agent):
    def getAction(self, *percepts): return Agent.Action.CLIMB
"""
HOLDER_CLASS = """
class Agent:
    def Process(self, percept): return 5
"""
HOLDER_MODULE = "def PyAgent_Process(*percepts): return 5\n"
NATIVE_FUNCTION = "def act(state): return 'climb'\n"
NATIVE_CLASS = "class Bot:\n    def act(self, state): return 'climb'\n"
HELPER_METHOD = "    def act(self, action): raise AssertionError\n"
DEFINITIONS_NAMED_ACT = [
    "import Action as act\n",
    "act = 3\n",
    "import enum\nact = enum.Enum('act', 'GO')\n",
    "def act(action): raise AssertionError\n",
    "class Planner:\n" + HELPER_METHOD,
]


def play_first_action(path, rules="uci"):
    return wm.simulate(1, agent=wm.load_agent(path), rules=rules).actions[0]


@pytest.mark.parametrize("definition", DEFINITIONS_NAMED_ACT)
@pytest.mark.parametrize("agent", [UCI_AGENT, HOLDER_CLASS, HOLDER_MODULE])
def test_definition_named_act_does_not_hide_a_course_agent(write_files, agent, definition):
    write_files({"one_file.py": definition + agent, "ann/helper.py": definition, "ann/src/bot.py": agent})
    assert play_first_action("one_file.py") == play_first_action("ann") == "climb"


@pytest.mark.parametrize("agent", [UCI_AGENT, HOLDER_CLASS])
def test_method_named_act_does_not_hide_a_course_agent(write_files, agent):
    write_files({"agent.py": agent + HELPER_METHOD})
    assert play_first_action("agent.py") == "climb"


@pytest.mark.parametrize(
    "source",
    [
        NATIVE_CLASS + "    def getAction(self, state): raise AssertionError\n",
        NATIVE_CLASS + "    def Process(self, state): raise AssertionError\n",
        NATIVE_CLASS.replace("Bot", "MyAI"),
        NATIVE_FUNCTION + "class Parser:\n    def Process(self, text): raise AssertionError\n",
        NATIVE_FUNCTION + "from course_agent import MyAI\n",
    ],
)
def test_course_name_does_not_hide_a_native_agent(write_files, source):
    write_files({"agent.py": source, "course_agent.py": UCI_AGENT})
    assert play_first_action("agent.py", rules="paper") == "climb"


@pytest.mark.parametrize(
    "sources",
    [
        {"MyAI.py": UCI_AGENT, "Backup/MyAI.py": UCI_AGENT},
        {"final.py": UCI_AGENT, "v1/MyAI.py": UCI_AGENT},
        {"src/MyAI.py": UCI_AGENT, "src/week1/MyAI.py": UCI_AGENT, "old/MyAI.py": UCI_AGENT},
        {"src/MyAI.py": UCI_AGENT, "MyAI_backup.py": UCI_AGENT, "MyAI - Copy.py": UCI_AGENT},
        {"Agent.py": HOLDER_CLASS, "hw1/PyAgent.py": HOLDER_MODULE},
        {"bot.py": NATIVE_CLASS, "old/agent.py": NATIVE_FUNCTION},
        {"gold.py": NATIVE_FUNCTION, "draft/agent.py": NATIVE_FUNCTION},
        {"agent.py": NATIVE_FUNCTION, "bot.py": NATIVE_FUNCTION},
        {"backup/MyAI.py": UCI_AGENT, "notes.py": ""},
    ],
)
def test_chooses_the_first_listed_file(write_files, sources):
    write_files({f"ann/{path}": source for path, source in sources.items()})
    assert find_agent_file(Path("ann")) == Path("ann", next(iter(sources)))


@pytest.mark.parametrize(
    ("paths", "hint"),
    [(["a.py", "b.py"], "keep one, or name it agent.py"), (["a/MyAI.py", "b/MyAI.py"], "keep one")],
)
def test_rejects_equally_ranked_files(write_files, paths, hint):
    write_files({f"ann/{path}": UCI_AGENT for path in paths})
    with pytest.raises(wm.ArgumentError, match=f"has an agent in both .*; {hint}$"):
        wm.load_agent("ann")


@pytest.mark.parametrize(
    "source",
    [
        'print "score", 1',
        'exec "x = 1"',
        "if 1 <> 2: pass",
        "text = `1`",
        'raise ValueError, "no move"',
        "mode = 0755",
        "limit = 10L",
        "def move(self, (x, y)): pass",
        "if 1:\n        x = 1\n\ty = 2",
        "import Queue",
        "import sys; sys.maxint",
        "cells = xrange(4)",
        "{}.has_key(1)",
    ],
)
def test_reports_python2_source(write_files, source):
    Path("agent.py").write_text(source + "\n")
    with pytest.raises(wm.ArgumentError, match="this is Python 2 code"):
        wm.load_agent("agent.py")


@pytest.mark.parametrize("source", ["def act(:", "import absent_module", "undefined_name", "{}.absent"])
def test_does_not_report_other_errors_as_python2(write_files, source):
    write_files({"agent.py": source})
    with pytest.raises(wm.ArgumentError, match="correct the file"):
        wm.load_agent("agent.py")


def test_grade_and_simulate_report_python2_source(write_files):
    write_files(
        {
            "class/ann/PyAgent.py": "import helper\n" + HOLDER_MODULE,
            "class/ann/helper.py": "\nprint 'ready'\n",
            "class/bo.py": "def PyAgent_Process(*percepts): return xrange(6)[5]",
        }
    )
    ann, bo = wm.grade("class", games=1, rules="holder").rows
    assert ann["error"].startswith("ann/helper.py, line 2: SyntaxError")
    assert "Python 2" in ann["error"]
    assert "Python 2" in bo["error"]
    options = {"games": 1, "agent": wm.load_agent("class/bo.py"), "rules": "holder"}
    assert "Python 2" in wm.simulate(on_error="forfeit", **options).errors[0]
    with pytest.raises(NameError, match="Python 2"):
        wm.simulate(**options)
