"""Tests of `Policy` and `rollout`."""

import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import wumpus_markov as wm
from tests.gym.support import (
    BOARD,
    ENV_ID,
    RULE_NAMES,
    TAXI_ID,
    RandomObservationEnv,
    get_rows,
    play_actions,
    train_model,
)
from wumpus_markov.gym import Policy, Recorder, WumpusEnv, rollout


class SpacesOnlyEnv(gymnasium.Env):
    """An environment that cannot be played, for a `Policy` that is called directly."""

    def __init__(self, observation_space, action_space):
        self.observation_space = observation_space
        self.action_space = action_space


def echo_observation(observation, info):
    """An agent whose action is its observation."""
    return observation


def test_pickles_a_recorder_and_a_policy():
    env = Recorder(gymnasium.make(ENV_ID, board=BOARD))
    policy = Policy(train_model(wm.simulate(50)), env, sample=True)
    env.reset()
    [(observation, *_)] = play_actions(env, "sit")
    restored_env, restored_policy = pickle.loads(pickle.dumps((env, policy)))
    assert get_rows(restored_env.log) == get_rows(env.log)
    assert [restored_policy(observation) for _ in range(20)] == [policy(observation) for _ in range(20)]


@pytest.mark.parametrize(
    ("invalid_call", "expected_message"),
    [
        (lambda: Policy(wm.MarkovModel(), WumpusEnv()), "learn first"),
        (lambda: Policy(train_model(wm.simulate(5)), gymnasium.make(TAXI_ID)), "actions="),
        (lambda: rollout(WumpusEnv(), "explorer"), "pass a model"),
    ],
)
def test_rejects_invalid_arguments(invalid_call, expected_message):
    with pytest.raises(wm.ArgumentError, match=expected_message):
        invalid_call()


@pytest.mark.parametrize("rules_name", RULE_NAMES)
def test_plays_the_same_games_as_the_greedy_policy_of_simulate(rules_name):
    model = train_model(wm.simulate(300, rules=rules_name))
    learned_step_count = model.n_steps
    rules = wm.Rules(rules_name, max_steps=40)
    env = Recorder(gymnasium.make(ENV_ID, rules=rules))
    policy = Policy(model, env)
    for game_number in range(20):
        observation, info = env.reset(options={"seed": 1, "game": game_number})
        policy.reset()
        is_over = False
        while not is_over:
            observation, _, terminated, truncated, info = env.step(policy(observation, info))
            is_over = terminated or truncated
    assert get_rows(env.log) == get_rows(wm.simulate(20, agent=model, rules=rules, seed=1, policy="greedy"))
    assert model.n_steps == learned_step_count


@pytest.mark.parametrize(
    "space",
    [
        spaces.Discrete(3, start=-1),
        spaces.MultiDiscrete([[2], [3]], start=[[5], [-1]]),
        spaces.MultiDiscrete([3]),
        spaces.MultiBinary(3),
        spaces.Tuple([spaces.Discrete(2), spaces.MultiBinary(2)]),
        spaces.Dict(player=spaces.Discrete(2), done=spaces.Discrete(2), action=spaces.MultiBinary(1)),
    ],
    ids=str,
)
def test_records_and_clones_any_discrete_space(space):
    env = RandomObservationEnv(space)
    teacher_log = rollout(env, echo_observation, episodes=60)
    assert len(teacher_log) == 180
    assert teacher_log.n_episodes == 60
    assert set(teacher_log.scores) == {3}
    clone_log = rollout(env, train_model(teacher_log, history=0), episodes=60)
    assert get_rows(clone_log) == get_rows(teacher_log)


@pytest.mark.parametrize("sample", [False, True])
@pytest.mark.parametrize(
    ("space", "action_mask", "allowed_actions"),
    [
        (spaces.Discrete(4, start=1), np.array([0, 1, 1, 0]), {2, 3}),
        (spaces.MultiDiscrete([2, 3]), (np.array([0, 1]), np.array([1, 0, 1])), {(1, 0), (1, 2)}),
        (
            spaces.Dict(a=spaces.Discrete(2), b=spaces.MultiBinary(2)),
            {"a": np.array([1, 0]), "b": np.array([1, 2])},
            {(0, 1, 0), (0, 1, 1)},
        ),
    ],
)
def test_respects_the_action_mask(space, action_mask, allowed_actions, sample):
    teacher_log = rollout(RandomObservationEnv(space), echo_observation, episodes=50)
    env = RandomObservationEnv(space, action_mask)
    clone_log = rollout(env, Policy(train_model(teacher_log), env, sample=sample), episodes=30)
    assert set(clone_log.actions) == allowed_actions


@pytest.fixture
def constant_model():
    """A model that knows only the action 0 of `Discrete(3)`."""
    env = RandomObservationEnv(spaces.Discrete(3))
    return train_model(rollout(env, lambda observation, info: 0, episodes=5))


def test_chooses_a_random_allowed_action_without_a_prediction(constant_model):
    env = RandomObservationEnv(spaces.Discrete(3), [0, 1, 1])
    assert set(rollout(env, constant_model, episodes=10).actions) == {1, 2}


def test_rejects_an_invalid_action_mask(constant_model):
    with pytest.raises(wm.ArgumentError, match="with 3 entries"):
        rollout(RandomObservationEnv(spaces.Discrete(3), [1, 1]), constant_model)


def test_clones_a_continuous_environment_through_a_state_function():
    def compute_state(observation):
        _, _, pole_angle, pole_velocity = observation
        return {"falling_right": pole_angle + pole_velocity > 0}

    def balance_pole(observation, info):
        return int(compute_state(observation)["falling_right"])

    env = gymnasium.make("CartPole-v1", max_episode_steps=60)
    options = {"state": compute_state, "actions": ["left", "right"]}
    teacher_log = rollout(env, balance_pole, episodes=2, **options)
    clone_log = rollout(env, train_model(teacher_log), episodes=2, seed=9, **options)
    assert clone_log.features == ["falling_right"]
    assert clone_log.outcomes.tolist() == ["truncated"] * 2


def compute_action_values(taxi_env):
    """Returns the value of each state and action of the deterministic Taxi, by value iteration."""
    transition_table = [
        [outcomes[0][1:] for outcomes in outcomes_by_action.values()]
        for outcomes_by_action in taxi_env.unwrapped.P.values()
    ]
    next_states, rewards, is_terminal = np.array(transition_table, dtype=int).transpose(2, 0, 1)
    action_values = np.zeros(rewards.shape)
    for _ in range(30):
        action_values = rewards + (1 - is_terminal) * action_values.max(axis=1)[next_states]
    return action_values


def test_clone_matches_the_return_of_a_taxi_planner():
    env = gymnasium.make(TAXI_ID)
    action_values = compute_action_values(env)

    def choose_best_action(observation, info):
        return action_values[observation].argmax()

    model = train_model(rollout(env, choose_best_action, episodes=1000), history=0)
    teacher_log = rollout(env, choose_best_action, episodes=50, seed=5000)
    clone_log = rollout(env, model, episodes=50, seed=5000)
    assert set(clone_log.outcomes) == {"terminated"}
    assert teacher_log.scores.mean() > 7
    assert clone_log.scores.mean() == pytest.approx(teacher_log.scores.mean(), abs=0.5)


def stack_action(action, step_count):
    """Repeats `action` in Minari's layout, which stacks each leaf over time and sorts a dict by key."""
    if isinstance(action, dict):
        return {key: stack_action(action[key], step_count) for key in sorted(action)}
    if isinstance(action, tuple):
        return tuple(stack_action(element, step_count) for element in action)
    return np.stack([action] * step_count)


@pytest.mark.parametrize(
    "space",
    [
        spaces.Discrete(3),
        spaces.MultiDiscrete([3]),
        spaces.MultiDiscrete([[2, 3], [3, 2]]),
        spaces.Dict(turn=spaces.Discrete(3), fire=spaces.Tuple([spaces.Discrete(2), spaces.MultiBinary(2)])),
    ],
    ids=str,
)
def test_plays_the_actions_of_stored_episodes(space):
    space.seed(1)
    expected_action = space.sample()
    episode = {"observations": np.zeros(6, int), "actions": stack_action(expected_action, 5)}
    model = train_model(wm.Log.from_episodes([episode]))
    actual_action = Policy(model, SpacesOnlyEnv(spaces.Discrete(1), space))(0)
    assert list(spaces.flatten(space, actual_action)) == list(spaces.flatten(space, expected_action))


def test_uses_text_observations_as_labels():
    env = SpacesOnlyEnv(spaces.Dict(mission=spaces.Text(9)), spaces.Discrete(2))
    episode = {"observations": {"mission": ["go", "stay"]}, "actions": [1, 0]}
    model = train_model(wm.Log.from_episodes([episode]), history=0)
    assert [Policy(model, env)({"mission": mission}) for mission in ("go", "stay")] == [1, 0]
