"""An agent's errors from this package reach the gradebook."""

import wumpus_markov as wm

AGENT_SOURCE = """
import wumpus_markov as wm

def act(state):
    wm.Log.from_frame({"pitch": ["curve", "slider"], "speed": [78, 85]})
"""


def test_reports_error_whose_hint_is_a_call(tmp_path):
    (tmp_path / "ann.py").write_text(AGENT_SOURCE)
    (row,) = wm.grade(tmp_path, games=1).rows
    assert "action=" in row["error"]
