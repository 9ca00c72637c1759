"""Tests of `simulate`, with the built-in agents and with Python agents."""

import gzip
import json

import numpy as np
import pytest

import wumpus_markov as wm
from tests.samples import get_log_contents, ignore_warnings

PLANNING_AGENTS = ("explorer", "cautious", "gambler")
AGENTS = (*PLANNING_AGENTS, "random")


@pytest.mark.parametrize("rules", ["paper", "uci"])
@pytest.mark.parametrize("agent", AGENTS)
def test_games_depend_only_on_the_seed(agent, rules):
    options = {"agent": agent, "rules": rules, "seed": 4, "slip": 0.05}
    log = wm.simulate(3500, threads=1, **options)
    assert get_log_contents(log) == get_log_contents(wm.simulate(3500, threads=3, **options))
    batches = list(wm.simulate_batches(3500, batch_size=1111, **options))
    assert get_log_contents(batches[2]) == get_log_contents(log.episodes[2222:3333])
    for game_number in (0, 3000):
        game = wm.Game(rules=rules, seed=4, number=game_number)
        for action in log.episodes[game_number].actions:
            game.step(action)
        assert game.outcome == log.outcomes[game_number]
        assert game.score == log.scores[game_number]


@pytest.mark.parametrize(
    ("agent", "expected_step_count", "expected_total_score"),
    [
        ("explorer", 19978, -753921),
        ("cautious", 11749, 420251),
        ("gambler", 27508, 223109),
        ("random", 26887, -1030252),
    ],
)
def test_reproduces_the_released_default_games(agent, expected_step_count, expected_total_score):
    log = wm.simulate(agent=agent)
    assert len(log) == expected_step_count
    assert log.scores.sum() == expected_total_score


@pytest.mark.parametrize("rules", ["paper", "holder"])
def test_agents_have_the_documented_outcome_rates(rules):
    logs = {agent: wm.simulate(agent=agent, rules=rules) for agent in AGENTS}
    death_rates = {agent: np.mean(log.outcomes == "died") for agent, log in logs.items()}
    gold_rates = {agent: np.mean(log.outcomes == "gold") for agent, log in logs.items()}
    assert death_rates["cautious"] == 0 < death_rates["gambler"] < death_rates["explorer"]
    assert gold_rates["random"] < gold_rates["cautious"] < gold_rates["gambler"]
    assert all("timeout" not in logs[agent].outcomes for agent in PLANNING_AGENTS)


def test_default_world_matches_table_1():
    for row in wm.reproduce(seeds=20).table1().rows():
        assert row["steps"] == pytest.approx(row["paper's steps"], rel=0.1)
        assert row["accuracy"] == pytest.approx(row["paper's accuracy"], abs=0.02)
        assert row["states"] == pytest.approx(row["paper's states"], rel=0.2)


def test_stores_a_step_within_8_bytes():
    log = wm.simulate(50_000)
    assert log.nbytes <= 8 * len(log)


def test_records_extra_features_on_the_largest_board():
    world = wm.World(250, 250, pits=0, obstacles=0, wumpuses=0, gold=1)
    log = wm.simulate(1, world=world, rules=wm.Rules(max_steps=10**6), extra_features=["position", "arrows"])
    assert log.outcomes[0] == "gold"
    assert log.n_values["x"] == log.n_values["y"] == 250
    assert log.features[-1] == "arrows"


class BreezeFailingAgent:
    """Plays three fixed actions, but raises `ZeroDivisionError` if it perceives a breeze."""

    def __init__(self):
        self.remaining_actions = ["turn_left", "grab", "climb"]

    def act(self, state):
        return 1 / 0 if state["breeze"] else self.remaining_actions.pop(0)


def test_plays_a_python_agent_on_a_directory_of_boards(tmp_path):
    holder_path = tmp_path / "a.txt"
    holder_path.write_text("size 4\r\nWumpus 1 3\r\ngold 2 3\r\npit 2 1\r\n", encoding="utf-8-sig")
    uci_path = tmp_path / "b.txt"
    uci_path.write_text("4\t5\n0\t2\n1\t2\n2\n2\t0\n4\t1\n")

    with pytest.warns(wm.WumpusWarning, match="pits outside"):
        log = wm.simulate(agent=BreezeFailingAgent, boards=tmp_path, rules="uci", on_error="forfeit")
    assert list(log.outcomes) == ["forfeit", "left"]
    assert list(log.scores) == [-1000, -3]
    assert log.errors == {0: "ZeroDivisionError: division by zero"}

    with pytest.warns(wm.WumpusWarning):
        assert wm.read_board(uci_path) == wm.Board(4, 5, pits=[(3, 1)], wumpuses=[(1, 3)], gold=[(2, 3)])
    with pytest.raises(ZeroDivisionError):
        wm.simulate(agent=BreezeFailingAgent, boards=holder_path, rules="uci")


@ignore_warnings
def test_reads_the_course_board_files(data_directory):
    assert all(wm.read_board(path).wumpuses for path in (data_directory / "classic" / "worlds").iterdir())


def build_board(game_record):
    return wm.Board(
        game_record["width"],
        game_record["height"],
        pits=game_record["pits"],
        wumpuses=[game_record["wumpus"]],
        gold=[game_record["gold"]],
    )


@ignore_warnings
@pytest.mark.parametrize(("log_name", "rules"), [("holder_daymare", "holder"), ("uci_truong", "uci")])
def test_replays_the_games_of_the_course_simulators(data_directory, log_name, rules):
    recorded_log = wm.read_log(data_directory / "logs" / f"{log_name}.csv.gz")
    with gzip.open(data_directory / "classic" / f"{log_name}.games.jsonl.gz") as file:
        game_records = [json.loads(line) for line in file]
    assert len(game_records) == 2000

    recorded_actions = iter(recorded_log.actions)
    boards = [build_board(record) for record in game_records]
    log = wm.simulate(agent=lambda _: next(recorded_actions), boards=boards, rules=rules)
    step_frame = log.to_frame("polars").drop_nulls("action").drop("_outcome", "_score")
    assert step_frame.equals(recorded_log.to_frame("polars"))
    assert list(log.outcomes) == [record["end"] for record in game_records]
    assert list(log.scores) == [record["score"] for record in game_records]
