"""`WumpusEnv`, `Recorder` and `Policy` follow Gymnasium's contract for seeds, options, specs and masks."""

import random

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

import wumpus_markov as wm
from tests.gym.support import BOARD, ENV_ID, RandomObservationEnv, get_rows, train_model
from wumpus_markov.gym import Policy, Recorder, WumpusEnv, rollout


def reset_to_board(env, **arguments):
    env.reset(**arguments)
    return env.unwrapped.game.board


def test_seed_selects_the_simulation_of_the_game_option():
    env = gymnasium.make(ENV_ID)
    assert reset_to_board(env, options={"game": 3}) == wm.Game(seed=0, number=3).board
    assert reset_to_board(env, seed=5, options={"game": 3}) == wm.Game(seed=5, number=3).board
    assert reset_to_board(env, options={"game": 4}) == wm.Game(seed=5, number=4).board
    assert reset_to_board(env, seed=5, options={"seed": 2}) == wm.Game(seed=2).board


@pytest.mark.parametrize("options", [{}, {"minari_autoseed": False}, {"reset_mask": None, "level": 1}])
def test_foreign_options_do_not_affect_the_boards(options):
    def list_boards(**arguments):
        env = gymnasium.make(ENV_ID)
        return [reset_to_board(env, seed=seed, **arguments) for seed in (7, None, None)]

    assert list_boards(options=options) == list_boards()
    assert len(set(list_boards(options=options))) == 3


@pytest.mark.parametrize(
    "options",
    [
        {"world": wm.World(6, 6, pits=0.1)},
        {"rules": wm.Rules("uci", arrows=2), "extra_features": ("arrows",)},
        {"rules": wm.Rules("holder", max_steps=5), "board": BOARD},
        {"board": "board.txt"},
    ],
)
def test_spec_survives_json(options, tmp_path):
    if options.get("board") == "board.txt":
        options = {"board": tmp_path / "board.txt"}
        options["board"].write_text("size 4 wumpus 1 3 gold 2 1")
    env = gymnasium.make(ENV_ID, **options)
    env = Recorder(env, actions=(name.upper() for name in env.unwrapped.actions))
    remade_env = gymnasium.make(EnvSpec.from_json(env.spec.to_json()))
    assert remade_env.unwrapped.game.rules == env.unwrapped.game.rules
    assert remade_env.observation_space == env.observation_space
    assert reset_to_board(remade_env, seed=1) == reset_to_board(env, seed=1)
    remade_env.step(0)
    assert remade_env.log.actions.tolist() == [env.unwrapped.actions[0].upper()]


def test_render_returns_none_without_a_mode():
    env = WumpusEnv()
    env.reset()
    with pytest.warns(UserWarning, match="render_mode="):
        assert env.render() is None


def test_uci_score_floor_truncates_the_episode():
    env = gymnasium.make(ENV_ID, rules="uci")
    log = rollout(env, lambda *_: env.unwrapped.actions.index("shoot"), episodes=1)
    assert (len(log), log.scores[0], log.outcomes[0]) == (991, -1001, "timeout")


def create_mask(*entries):
    return np.array(entries, np.int8)


@pytest.mark.parametrize("sample", [False, True])
@pytest.mark.parametrize(
    ("space", "mask"),
    [
        (spaces.Discrete(3, start=-1), create_mask(0, 0, 0)),
        (spaces.MultiDiscrete([2, 3], start=[4, 0]), (create_mask(0, 0), create_mask(0, 0, 1))),
        (spaces.Tuple([spaces.Discrete(2), spaces.Discrete(2)]), (create_mask(0, 1), create_mask(0, 0))),
        (spaces.MultiBinary(2), create_mask(0, 0)),
    ],
)
def test_policy_answers_an_all_zero_mask_as_the_space_does(space, mask, sample):
    env = RandomObservationEnv(space)
    policy = Policy(train_model(rollout(env, lambda observation, _: observation)), env, sample=sample)
    for _ in range(10):
        assert np.array_equal(policy(space.sample(), {"action_mask": mask}), space.sample(mask=mask))


def test_policy_rejects_an_invalid_bit_mask():
    env = RandomObservationEnv(spaces.MultiBinary(2))
    policy = Policy(train_model(rollout(env, lambda observation, _: observation)), env)
    with pytest.raises(wm.ArgumentError, match="use only 0, 1 and 2"):
        policy(env.observation_space.sample(), {"action_mask": [0, 3]})


def test_policy_reset_reseeds_only_if_given_a_seed():
    env = WumpusEnv()
    observation, _ = env.reset(seed=0)
    policy = Policy(train_model(wm.simulate(50, agent="random"), features=[]), env, sample=True)

    def sample_actions(**arguments):
        policy.reset(**arguments)
        return [policy(observation) for _ in range(20)]

    first_actions = sample_actions(seed=3)
    assert sample_actions() != first_actions
    assert sample_actions(seed=3) == first_actions


def test_rollout_seeds_a_function_and_restores_the_generators():
    def choose_action(observation, info):
        return random.randrange(2) + np.random.randint(2)

    env = RandomObservationEnv(spaces.Discrete(3))
    random_state = random.getstate()
    first_rows = get_rows(rollout(env, choose_action, episodes=10))
    assert random.getstate() == random_state
    assert get_rows(rollout(env, choose_action, episodes=10)) == first_rows
