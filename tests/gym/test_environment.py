"""Tests of `WumpusEnv`."""

import pickle
import subprocess
import sys
import warnings
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import wumpus_markov as wm
from tests.gym.support import BOARD, ENV_ID, RULE_NAMES, play_actions
from wumpus_markov.gym import WumpusEnv


def test_make_imports_the_package():
    script_path = Path(__file__).parent / "scripts" / "print_action_space.py"
    assert (
        subprocess.check_output([sys.executable, "-W", "error", script_path], text=True) == "Discrete(11)\n"
    )


@pytest.mark.parametrize(
    "options",
    [*({"rules": name} for name in RULE_NAMES), {"board": BOARD, "extra_features": ["position", "arrows"]}],
)
def test_passes_check_env_without_warnings(options):
    with warnings.catch_warnings(action="error"):
        check_env(gymnasium.make(ENV_ID, **options).unwrapped)


def test_terminates_on_death_and_truncates_on_timeout():
    env = gymnasium.make(ENV_ID, board=BOARD, rules=wm.Rules(max_steps=3))
    env.reset()
    *_, last_step = play_actions(env, "move_right", "move_right")
    assert last_step[1:] == (-1001, True, False, {"outcome": "died"})
    env.reset()
    *_, last_step = play_actions(env, "sit", "sit", "sit")
    assert last_step[1:] == (-1, False, True, {"outcome": "timeout"})


def generate_boards(env, board_count):
    boards = []
    for _ in range(board_count):
        env.reset()
        boards.append(env.game.board)
    return boards


def test_generates_boards_from_np_random():
    seeded_env = WumpusEnv()
    seeded_env.reset(seed=7)
    expected_boards = generate_boards(seeded_env, 5)
    assert len(set(expected_boards)) == 5

    env = WumpusEnv()
    env.np_random = np.random.default_rng(7)
    env.reset()
    assert generate_boards(env, 5) == expected_boards


def test_pickles_during_a_game():
    env = gymnasium.make(ENV_ID, render_mode="ansi")
    env.reset(seed=1)
    play_actions(env, "shoot_up", "move_left")
    restored_env = pickle.loads(pickle.dumps(env))
    assert restored_env.render() == env.render()
    np.testing.assert_equal(play_actions(restored_env, "move_up"), play_actions(env, "move_up"))
    np.testing.assert_equal(restored_env.reset(), env.reset())
    assert restored_env.render() == env.render()


def test_renders_only_discovered_cells_without_reveal():
    env = gymnasium.make(ENV_ID, board=BOARD, render_mode="ansi", reveal=False)
    env.reset()
    play_actions(env, "move_up", "move_right")
    assert env.render().splitlines() == [
        "    +-------+-------+-------+",
        "  2 |#######|   ?   |   ?   |",
        "    |#######|       |       |",
        "    +-------+-------+-------+",
        "  1 |       |   @   |   ?   |",
        "    |       |   $ b |       |",
        "    +-------+-------+-------+",
        "        1       2       3",
        f"score -2, arrows {wm.Rules().arrows}, gold 0",
    ]


def test_prints_the_current_board_in_human_mode(capsys):
    env = gymnasium.make(ENV_ID, board=BOARD, render_mode="human")
    env.reset()
    assert "| W ?   |" in capsys.readouterr().out
    play_actions(env, "move_right", "move_up", "shoot_right")
    last_frame = capsys.readouterr().out.split("\n\n")[-2]
    assert "W" not in last_frame


def test_renders_the_start_cell_in_the_lower_left_of_the_image():
    env = gymnasium.make(ENV_ID, board=BOARD, render_mode="rgb_array")
    env.reset()
    image = env.render()
    tile_pixels = len(image) // 2
    assert image.shape == (2 * tile_pixels, 3 * tile_pixels, 3)
    assert image.dtype == np.uint8
    for action, expected_tile in [("sit", [1, 0]), ("move_right", [1, 1]), ("move_up", [0, 1])]:
        play_actions(env, action)
        # Only the player is drawn in white.
        player_pixels = np.argwhere((env.render() == 255).all(axis=2))
        assert np.unique(player_pixels // tile_pixels, axis=0).tolist() == [expected_tile]


@pytest.mark.parametrize("action", [-1, 11, 1.0, "grab", None])
def test_rejects_an_invalid_action(action):
    with pytest.raises(wm.ArgumentError, match="from 0 to 10"):
        WumpusEnv().step(action)


@pytest.mark.parametrize(
    ("invalid_call", "expected_message"),
    [
        (lambda: WumpusEnv(world=wm.World(), board=BOARD), "pass one"),
        (lambda: WumpusEnv(world=BOARD), "board="),
        (lambda: WumpusEnv(render_mode="svg"), "choose from ansi"),
        (lambda: WumpusEnv(render_mode="ansi").render(), "call reset"),
        (lambda: WumpusEnv(world={"depth": 3}), "world is invalid .*depth"),
        (lambda: WumpusEnv().reset(options={"game": -1}), "game is -1"),
    ],
)
def test_rejects_invalid_arguments(invalid_call, expected_message):
    with pytest.raises(wm.ArgumentError, match=expected_message):
        invalid_call()
