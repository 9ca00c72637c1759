"""Tests of the ranked actions and the legal actions of the command `predict`."""

import csv
import json
from pathlib import Path

import pytest

import wumpus_markov as wm
from wumpus_markov.cli import main


@pytest.fixture(autouse=True)
def saved_model(working_directory):
    Path("play.csv").write_text("room,action\n" + "".join(f"hall,{action}\n" for action in "0000221"))
    model = wm.MarkovModel(history=0)
    model.learn(wm.read_log("play.csv"))
    model.save("model.wm")


def test_top_k_ranks_the_actions_of_a_log(capsys):
    assert main(["predict", "model.wm", "play.csv", "--top-k", "2", "--out", "steps.csv"]) == 0
    assert "mean reciprocal rank in the top 2: 0.7143" in capsys.readouterr().out
    rows = csv.DictReader(Path("steps.csv").read_text().splitlines())
    assert [(row["prediction"], row["prediction_2"]) for row in rows] == [("0", "2")] * 7
    assert main(["predict", "model.wm", "play.csv", "--top-k", "3", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["mean_reciprocal_rank"] == pytest.approx(
        (4 + 2 / 2 + 1 / 3) / 7
    )


def test_top_k_ranks_the_legal_actions_of_a_state(capsys):
    arguments = ["predict", "model.wm", "--state", "room=hall", "--top-k", "2", "--json"]
    assert main([*arguments, "--legal-mask", "0,1,1"]) == 0
    assert json.loads(capsys.readouterr().out)["ranked_actions"] == [
        {"rank": 1, "action": "2", "probability": 2 / 3},
        {"rank": 2, "action": "1", "probability": 1 / 3},
    ]
    assert main([*arguments, "--legal", "0,1,1"]) == 2
    assert "--legal-mask" in capsys.readouterr().err
