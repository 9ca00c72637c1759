"""An invalid argument raises an error that states the cause and the remedy, and changes nothing."""

import pickle

import pytest

import wumpus_markov as wm
from tests.samples import get_log_contents

LOG = wm.simulate(50)

# Each key is a pattern that the error of its call must match.
INVALID_CALLS = {
    "alpha is 0": lambda: wm.RareMerge(alpha=0, threshold=1),
    "threshold is -1": lambda: wm.RareMerge(alpha=1, threshold=-1),
    "alpha is 0; pass an integer from 1": lambda: wm.sweep(LOG, alphas=[0]),
    "alphas needs 1 to": lambda: wm.sweep(LOG, alphas=[]),
    "the grid has 4000000 cells": lambda: wm.sweep(LOG, alphas=range(1, 2001), thresholds=range(2000)),
    "games is -5": lambda: wm.simulate(games=-5),
    "games is 1000000000000": lambda: wm.simulate(games=10**12),
    "games is 1.5": lambda: wm.simulate(games=1.5),
    "agent is 'wumpus'; choose from explorer": lambda: wm.simulate(agent="wumpus"),
    "the agent chose 'fly'": lambda: wm.simulate(agent=lambda state: "fly"),
    "has learned nothing": lambda: wm.simulate(agent=wm.MarkovModel()),
    "slip is 2": lambda: wm.simulate(slip=2),
    "threads is 0": lambda: wm.simulate(threads=0),
    'no feature "smell"': lambda: LOG.select(["smell"]),
    "gold is 30": lambda: wm.World(gold=30),
    "width is 100000": lambda: wm.World(100_000, 4),
    "pits is nan": lambda: wm.World(pits=float("nan")),
    "where the agent starts": lambda: wm.Board(4, 4, pits=[(1, 1)]),
    "outside the board": lambda: wm.Board(4, 4, gold=[(5, 1)]),
    "history is 65": lambda: wm.MarkovModel(history=65),
    "merge is 100": lambda: wm.MarkovModel(merge=100),
    "decay is 1": lambda: wm.IPAM(decay=1),
    "no steps": lambda: wm.MarkovModel().learn(LOG.episodes[:0]),
    "has no steps": lambda: wm.sweep(LOG.episodes[:0]),
    "of type str; pass a Log": lambda: wm.MarkovModel().learn("games.csv"),
    "leaves one part empty": lambda: LOG.episodes[0].split(0.7),
    "the fraction is 70": lambda: LOG.split(70),
    "episode 0 is 'ls'": lambda: wm.Log.from_sequences(["ls", "cd"]),
    "legal is the string": lambda: wm.MarkovModel().episode().predict((), legal="up"),
    "1001 features": lambda: wm.Log.from_frame({f"f{index}": [0] for index in range(1001)} | {"action": [0]}),
    "unit is 'days'; choose from episodes, steps": lambda: wm.RareMerge(alpha=1, threshold=1, unit="days"),
    "unit is None": lambda: wm.sweep(LOG, unit=None),
    "max_states is 0": lambda: wm.BestFirstMerge(max_states=0),
    "max_length is 0": lambda: wm.LongestMatch(max_length=0),
    "policy is 3; choose from unstuck": lambda: wm.simulate_batches(policy=3),
    "games is 0; pass 1": lambda: wm.simulate(0),
    "games is 0; pass an integer": lambda: wm.simulate_batches(0),
    "rules is 'chess'; choose from paper": lambda: wm.Game(rules="chess"),
    "rules is of type list": lambda: wm.Game(rules=[]),
    "by is 'day'; choose from episode": lambda: LOG.split(by="day"),
    "an x in pits is 9223372036854775808": lambda: wm.Board(4, 4, pits=[(2**63, 1)]),
    "is outside the board": lambda: wm.Board(4, 4, pits=[(0, 1)]),
    "bins for .* is 1": lambda: wm.Log.from_frame({"hp": [1], "action": [1]}, bins={"hp": 1}),
    "like is of type Log": lambda: wm.Log.from_frame({"action": [1]}, like=LOG),
    "already defines the features": lambda: wm.Log.from_frame(
        {"action": [1]}, like=wm.IPAM(features=[]), features=[]
    ),
    "not Unicode": lambda: wm.Log.from_frame({"action": [1]}, action="\udcff"),
    "a seed is repeated": lambda: wm.replicate(seeds=[1, 1]),
}


@pytest.mark.parametrize(("pattern", "call"), INVALID_CALLS.items(), ids=INVALID_CALLS)
def test_reports_the_cause_and_remedy_of_an_invalid_argument(pattern, call):
    with pytest.raises(wm.WumpusError, match=pattern) as caught:
        call()
    restored = pickle.loads(pickle.dumps(caught.value))
    assert (type(restored), str(restored)) == (caught.type, str(caught.value))
    assert restored.diagnostic.message
    assert restored.diagnostic.hint


def test_failed_write_keeps_the_existing_file(tmp_path):
    LOG.write(tmp_path / "log.csv")
    with pytest.raises(wm.LogError, match="other features"):
        wm.write_batches([LOG.episodes[:5], LOG.select("breeze")], tmp_path / "log.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["log.csv"]
    assert get_log_contents(wm.read_log(tmp_path / "log.csv")) == get_log_contents(LOG)
