"""Constants, environments and helpers that the Gymnasium tests share."""

import gymnasium

import wumpus_markov as wm

ENV_ID = "wumpus_markov.gym:WumpusWorld-v0"
TAXI_ID = next(env_id for env_id in gymnasium.registry if env_id.startswith("Taxi-"))
RULE_NAMES = ["paper", "holder", "uci"]
BOARD = wm.Board(3, 2, pits=[(3, 1)], wumpuses=[(3, 2)], gold=[(2, 1)], obstacles=[(1, 2)])


def play_actions(env, *action_names):
    """Plays named actions in a wrapped `WumpusEnv`, and returns the result of each step."""
    return [env.step(env.unwrapped.actions.index(name)) for name in action_names]


def get_rows(log):
    return log.to_frame("polars").to_dicts()


def train_model(log, **settings):
    model = wm.MarkovModel(**settings)
    model.learn(log)
    return model


class RandomObservationEnv(gymnasium.Env):
    """Episodes of three steps, with random observations. `space` is both the observation and action space."""

    def __init__(self, space, action_mask=None):
        self.observation_space = space
        self.action_space = space
        self.info = {} if action_mask is None else {"action_mask": action_mask}

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        self.step_count = 0
        return self.observation_space.sample(), self.info

    def step(self, action):
        assert self.action_space.contains(action)
        self.step_count += 1
        return self.observation_space.sample(), 1, self.step_count == 3, False, self.info
