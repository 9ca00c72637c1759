"""A checkpoint identifies an agent by its name and by its behaviour."""

import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import wumpus_markov as wm

SMALL_STUDY = {"games": 30, "alphas": [5, 10], "thresholds": [1, 4], "rules": wm.Rules(max_steps=12)}
ACTIONS = ["climb", "sit", "move_up", "move_right", "grab"]
NAME_ONLY_WARNING = "is not deterministic, so .* identifies it by name alone"


@pytest.fixture
def run_study(checkpoint):
    return partial(wm.replicate, seeds=2, checkpoint=checkpoint, **SMALL_STUDY)


class ConstantAgent:
    def __init__(self, action):
        self.action = action

    def act(self, state):
        return self.action


def build_model_agent(action):
    model = wm.MarkovModel()
    model.learn(wm.Log.from_sequences([[action]]))
    return model


# Each factory builds an agent that always plays `action`, and whose name does not depend on `action`.
AGENT_FACTORIES = {
    "closure": lambda action: lambda state: action,
    "partial": lambda action: partial(lambda actions, state: actions[0], [action]),
    "object": ConstantAgent,
    "model": build_model_agent,
}


@pytest.mark.parametrize("build_agent", AGENT_FACTORIES.values(), ids=AGENT_FACTORIES)
def test_distinguishes_agents_with_same_name(build_agent, run_study, checkpoint):
    run_study(agent=build_agent("climb"))
    original_content = checkpoint.read_bytes()
    run_study(agent=build_agent("climb"))
    with pytest.raises(wm.ArgumentError, match=r"agent is also called .* a replay of a stored seed"):
        run_study(agent=build_agent("sit"))
    assert checkpoint.read_bytes() == original_content
    runs = run_study(agents={"sitting": build_agent("sit"), "climbing": build_agent("climb")})
    assert runs.total.tolist() == [[360, 360], [30, 30]]
    runs = run_study(agents={"sitting": build_agent("climb"), "climbing": build_agent("sit")})
    assert runs.total.tolist() == [[30, 30], [360, 360]]


def test_rejects_agent_whose_data_file_changed(run_study, tmp_path):
    action_file = tmp_path / "action.txt"

    def read_action(state):
        return action_file.read_text()

    action_file.write_text("climb")
    run_study(agent=read_action)
    action_file.write_text("sit")
    with pytest.raises(wm.ArgumentError, match="agent is also called"):
        run_study(agent=read_action)


def test_replays_2000_games_of_rewritten_agent(run_study, pop_started_seeds):
    run_study(agent=lambda state: "climb", seeds=5, games=700)
    assert pop_started_seeds() == [0, 1, 2, 3, 4]
    run_study(agent=lambda state: ACTIONS[0], seeds=range(3, 6), games=700)
    assert pop_started_seeds() == [0, 1, 2, 5]


def test_plays_each_seed_once_when_grid_grows(run_study, pop_started_seeds):
    larger_grid = {"agent": ConstantAgent("move_up"), "alphas": [3, 5, 10], "thresholds": [1, 2, 4]}
    run_study(agent=ConstantAgent("move_up"))
    pop_started_seeds()
    runs = run_study(**larger_grid)
    assert pop_started_seeds() == [0, 1, 0, 1]  # The replay, and then the new cells.
    assert runs.to_dict() == run_study(checkpoint=None, **larger_grid).to_dict()


class GeneratorAgent:
    def __init__(self, generator, actions=ACTIONS):
        self.generator = generator
        self.actions = actions

    def act(self, state):
        return str(self.generator.choice(self.actions))


class GeneratorPerGameAgent(GeneratorAgent):
    def __init__(self):
        super().__init__(random.Random())


RANDOM_AGENT_FACTORIES = {
    "class": lambda: GeneratorPerGameAgent,
    "Random": lambda: GeneratorAgent(random.Random()),
    "SystemRandom": lambda: GeneratorAgent(random.SystemRandom()),
    "Generator": lambda: GeneratorAgent(np.random.default_rng()),
    "RandomState": lambda: GeneratorAgent(np.random.RandomState()),
}


@pytest.mark.parametrize("uses_executor", [False, True])
@pytest.mark.parametrize("build_agent", RANDOM_AGENT_FACTORIES.values(), ids=RANDOM_AGENT_FACTORIES)
def test_resumes_nondeterministic_agent(build_agent, uses_executor, run_study):
    with ThreadPoolExecutor(1) as pool:
        stored = run_study(agent=build_agent(), executor=pool if uses_executor else None)
    with pytest.warns(wm.WumpusWarning, match=NAME_ONLY_WARNING):
        resumed = run_study(agent=build_agent(), seeds=3)
    assert np.array_equal(resumed.correct[:2], stored.correct)


def test_rejects_changed_agent_with_seeded_generator(run_study):
    for _ in range(2):
        run_study(agent=GeneratorAgent(random.Random(1)))
    with pytest.raises(wm.ArgumentError, match="agent is also called"):
        run_study(agent=GeneratorAgent(random.Random(1), ACTIONS[1:]))


@pytest.mark.parametrize("generator", [random, np.random], ids=["random", "numpy.random"])
def test_verifies_agent_that_uses_a_global_generator(generator, run_study):
    def build_agent(actions):
        return lambda state: str(generator.choice(actions))

    run_study(agent=build_agent(ACTIONS))
    resumed = run_study(agent=build_agent(ACTIONS), seeds=3)
    assert resumed.to_dict() == run_study(agent=build_agent(ACTIONS), seeds=3, checkpoint=None).to_dict()
    with pytest.raises(wm.ArgumentError, match="agent is also called"):
        run_study(agent=build_agent(ACTIONS[1:]))


def test_rejects_deterministic_agent_that_became_random(run_study):
    run_study(agent=lambda state: "climb")
    with pytest.raises(wm.ArgumentError, match="agent is also called"):
        run_study(agent=lambda state: random.choice(ACTIONS))


def test_accepts_course_agent_that_declares_nondeterminism(run_study):
    class Student:
        is_deterministic = False
        action_code = 5

        def Process(self, percept):
            return self.action_code

    study = {"agent": Student, "rules": wm.Rules("holder", max_steps=12)}
    stored = run_study(**study)
    Student.action_code = 0
    with pytest.warns(wm.WumpusWarning, match=NAME_ONLY_WARNING):
        assert run_study(**study).to_dict() == stored.to_dict()


def choose_randomly(actions, state):
    return random.SystemRandom().choice(actions)


@pytest.mark.filterwarnings(f"ignore:.*{NAME_ONLY_WARNING}")
def test_matches_nondeterministic_agents_by_label(run_study):
    short_games = partial(choose_randomly, ["climb", "sit"])
    long_games = partial(choose_randomly, ["grab", "sit"])
    stored = run_study(agent=short_games)
    agents = {"long": long_games, "short": short_games}
    with pytest.raises(wm.ArgumentError, match="several nondeterministic agents are called partial"):
        run_study(agents=agents)
    run_study(vary={"agent": {"short": short_games}})
    with pytest.raises(wm.ArgumentError, match="its label is not 'long'"):
        run_study(agents={"long": long_games})
    assert run_study(agents=agents).total.tolist() == [[360, 360], stored.total.tolist()]


@pytest.mark.filterwarnings(f"ignore:.*{NAME_ONLY_WARNING}")
@pytest.mark.parametrize("is_replay_equal", [False, True])
def test_never_combines_cells_from_different_games(run_study, is_replay_equal):
    # With `is_replay_equal`, the agent repeats its games for the replay, and changes them afterwards.
    # The first run and the replay each play 2 seeds of 30 games and 7 test games.
    repeated_game_count = 2 * 2 * (30 + 7)
    game_count = 0

    class Agent:
        def __init__(self):
            nonlocal game_count
            game_count += 1

        def act(self, state):
            return (
                "climb"
                if is_replay_equal and game_count <= repeated_game_count
                else choose_randomly(ACTIONS, state)
            )

    run_study(agent=Agent)
    # The threshold 0 merges nothing, so its cells equal the baseline of the same games.
    runs = run_study(agent=Agent, thresholds=[0, 1, 4])
    assert np.array_equal(runs.correct[:, 0, 0], runs.baseline_correct)
    assert run_study(agent=Agent, thresholds=[0, 1, 4]).to_dict() == runs.to_dict()


def test_command_resumes_and_rejects_agent_file(tmp_path, checkpoint):
    agent_file = tmp_path / "student.py"

    def run_sweep(action, alphas, *options):
        agent_file.write_text(f"def act(state):\n    return {action!r}\n")
        arguments = ["--agent", agent_file, "--seeds", "2", "--games", "10", "--alphas", alphas, *options]
        command = [sys.executable, "-m", "wumpus_markov", "sweep", "--json", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    assert run_sweep("climb", "5", "--checkpoint", checkpoint).returncode == 0
    assert run_sweep("climb", "2,5", "--checkpoint", checkpoint).stdout == run_sweep("climb", "2,5").stdout
    rejected = run_sweep("sit", "5", "--checkpoint", checkpoint)
    assert rejected.returncode == 2
    assert "the stored agent is also called act" in " ".join(rejected.stderr.split())
