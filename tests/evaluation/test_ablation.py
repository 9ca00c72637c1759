"""`ablate`, on a log that is small enough to check by hand."""

import wumpus_markov as wm


def test_counts_visited_and_possible_states():
    log = wm.Log.from_frame({"a": [0, 1, 1, 0], "b": [0, 1, 2, 0], "action": list("xyyx")})
    rows = [
        (row["features"], row["visited"], row["possible"], row["accuracy"]) for row in wm.ablate(log).rows
    ]
    assert rows == [("a", 2, 2, 0.5), ("b", 3, 3, 0.25), ("a + b", 3, 6, 0.25)]
