"""A benchmark of the Gymnasium environment against FrozenLake, with random actions and including resets."""

import gymnasium
import numpy as np

STEP_COUNT = 20_000


def build_random_rollout(environment_id):
    """Returns a function that takes `STEP_COUNT` random steps in an environment from `gymnasium.make`."""
    env = gymnasium.make(environment_id)
    actions = np.random.default_rng(0).integers(env.action_space.n, size=STEP_COUNT).tolist()

    def run_rollout():
        env.reset(seed=0)
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return run_rollout


def test_step_environment(baseline_benchmark):
    baseline_benchmark(
        "WumpusWorld-v0 step",
        build_random_rollout("wumpus_markov.gym:WumpusWorld-v0"),
        build_random_rollout("FrozenLake-v1"),
        baseline_name="FrozenLake",
        step_count=STEP_COUNT,
    )
