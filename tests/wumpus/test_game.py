"""Tests of the rules of play, through `Game`."""

import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

import wumpus_markov as wm

FLAG_FEATURES = ["stench", "breeze", "glitter", "bump", "scream", "has_gold"]


def play_script(game, script):
    """Plays the action of each (action, expected flags) pair, and checks the flags that are set after it."""
    for action, expected_flags in script:
        game.step(action)
        assert list(game.state)[:6] == FLAG_FEATURES
        assert [name for name in FLAG_FEATURES if game.state[name]] == expected_flags, game.history


def test_plays_and_pickles_a_game_under_the_paper_rules():
    board = wm.Board(4, 2, wumpuses=[(3, 1), (3, 1)], gold=[(3, 1)], pits=[(4, 1)], obstacles=[(2, 2)])
    game = wm.Game(board, rules=wm.Rules(arrows=3))
    script = [
        ("move_right", ["stench"]),
        ("move_up", ["stench", "bump"]),
        ("climb", ["stench"]),
        ("shoot_up", ["stench"]),
        ("shoot_right", ["stench", "scream"]),
        ("shoot_right", ["scream"]),
        ("shoot_right", []),
        ("move_right", ["breeze", "glitter"]),
        ("grab", ["breeze", "has_gold"]),
        ("move_left", ["has_gold"]),
    ]
    play_script(game, script)
    assert list(game.state.values())[6:] == ["obstacle", "unknown", "visited", "visited"]

    restored_game = pickle.loads(pickle.dumps(game))
    play_script(restored_game, [("move_left", ["has_gold"]), ("climb", ["has_gold"])])
    assert restored_game.outcome == "gold"
    assert restored_game.score == 1000 - 9 - 30


@pytest.mark.parametrize(("rules", "expected_score"), [("holder", -1013), ("uci", -1014)])
def test_plays_a_game_under_the_textbook_rules(rules, expected_score):
    game = wm.Game(wm.Board(2, 2, wumpuses=[(2, 1)], pits=[(2, 2)]), rules=rules)
    script = [
        ("shoot", ["stench", "scream"]),
        ("forward", ["stench", "breeze"]),
        ("turn_left", ["stench", "breeze"]),
        ("forward", ["stench"]),
    ]
    play_script(game, script)
    assert game.outcome == "died"
    assert game.score == expected_score


def assert_invariants(game, initial_board, previous_position):
    """Asserts that the position, percepts and outcome of `game` agree with its board."""
    board = game.board
    position = game.position
    x, y = position
    neighbours = {(x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)}
    assert previous_position in neighbours | {position}
    assert 1 <= x <= initial_board.width
    assert 1 <= y <= initial_board.height
    assert position not in board.obstacles
    assert (game.outcome == "died") == (position in board.pits + board.wumpuses)
    assert game.state["breeze"] == bool(neighbours & set(board.pits))
    assert game.state["glitter"] == (position in board.gold)
    if game.rules.name == "paper":
        stench_sources = neighbours & set(board.wumpuses)
    else:
        stench_sources = (neighbours | {position}) & set(initial_board.wumpuses)
    assert game.state["stench"] == bool(stench_sources)
    assert game.pots + len(board.gold) == len(initial_board.gold)


@pytest.mark.parametrize("rules", ["paper", "holder"])
@given(
    width=st.integers(2, 20),
    height=st.integers(2, 6),
    wumpus_count=st.integers(0, 2),
    seed=st.integers(0, 2**64 - 1),
    rng=st.randoms(use_true_random=True),
)
def test_keeps_the_invariants_in_random_games(rules, width, height, wumpus_count, seed, rng):
    world = wm.World(width, height, pits=0.05, obstacles=0.2, wumpuses=wumpus_count, gold=3)
    game = wm.Game(world, rules=wm.Rules(rules, max_steps=150), seed=seed)
    initial_board = game.board
    assert len(initial_board.wumpuses) == wumpus_count
    assert len(initial_board.gold) == 3
    # Climbing is rare, so that few games end at once.
    action_weights = [0.1 if action == "climb" else 1 for action in game.rules.actions]
    total_reward = 0
    while not game.outcome:
        previous_position = game.position
        [action] = rng.choices(game.rules.actions, action_weights)
        total_reward += game.step(action)
        assert_invariants(game, initial_board, previous_position)
    assert total_reward == game.score
    with pytest.raises(wm.ArgumentError, match="is over"):
        game.step("grab")
