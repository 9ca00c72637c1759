"""Tests of `Recorder`."""

import gymnasium
import pytest
from gymnasium import spaces
from gymnasium.wrappers import Autoreset

import wumpus_markov as wm
from tests.gym.support import BOARD, ENV_ID, RULE_NAMES, TAXI_ID, RandomObservationEnv, get_rows, play_actions
from wumpus_markov.gym import Recorder, WumpusEnv


@pytest.mark.parametrize("rules", RULE_NAMES)
def test_records_the_same_log_as_simulate(rules):
    options = {"rules": rules, "extra_features": ["position", "arrows"]}
    simulated_log = wm.simulate(30, agent="random", seed=4, **options)
    env = Recorder(gymnasium.make(ENV_ID, **options))
    for game_number, episode in enumerate(simulated_log.episodes):
        env.reset(options={"seed": 4, "game": game_number})
        for observation, *_ in play_actions(env, *episode.actions):
            assert observation in env.observation_space
    assert env.log.features == env.unwrapped.features == simulated_log.features
    assert get_rows(env.log) == get_rows(simulated_log)


@pytest.mark.parametrize("is_recorder_inside_autoreset", [False, True])
def test_skips_automatic_reset_steps(is_recorder_inside_autoreset):
    base_env = gymnasium.make(ENV_ID, board=BOARD)
    if is_recorder_inside_autoreset:
        recorder = Recorder(base_env)
        env = Autoreset(recorder)
    else:
        recorder = Recorder(Autoreset(base_env))
        env = recorder
    env.reset()
    with pytest.raises(wm.LogError, match="no step"):
        _ = recorder.log
    play_actions(env, "climb", "sit", "grab", "climb", "sit", "move_right")
    assert recorder.log.actions.tolist() == ["climb", "grab", "climb", "move_right"]
    assert recorder.log.outcomes.tolist() == ["left", "left", None]


def test_records_each_environment_of_a_vector():
    vector_env = gymnasium.make_vec(ENV_ID, 2, wrappers=[Recorder])
    vector_env.reset(seed=0)
    for action_name in ("climb", "sit", "climb"):
        vector_env.step([WumpusEnv().actions.index(action_name)] * 2)
    assert [log.actions.tolist() for log in vector_env.get_attr("log")] == [["climb", "climb"]] * 2


@pytest.mark.parametrize(
    ("invalid_call", "expected_message"),
    [
        (lambda: Recorder(gymnasium.make("Pendulum-v1")), "action space has a Box"),
        (lambda: Recorder(RandomObservationEnv(spaces.Tuple([spaces.Text(3)]))), "action space has a Text"),
        (lambda: Recorder(gymnasium.make_vec(TAXI_ID, 2)), "wrap each"),
        (lambda: Recorder(gymnasium.make(TAXI_ID), actions=["go"] * 6), "6 different names"),
    ],
)
def test_rejects_invalid_arguments(invalid_call, expected_message):
    with pytest.raises(wm.ArgumentError, match=expected_message):
        invalid_call()
