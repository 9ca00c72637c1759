"""A Python agent's games are repeatable in every function, on threads and on process pools."""

import random
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest

import wumpus_markov as wm

ACTIONS = ["move_up", "move_right", "climb", "sit"]
RULES = wm.Rules(max_steps=8)
TEST_DIRECTORY = Path(__file__).parent.parent


def choose_randomly(state):
    time.sleep(0)  # Yields the GIL to another thread.
    return ACTIONS[random.randrange(2) + np.random.randint(3)]


def play_actions(seed=0):
    return wm.simulate(20, agent=choose_randomly, rules=RULES, seed=seed).actions.tolist()


def seed_generators(seed):
    random.seed(seed)
    np.random.seed(seed)


def draw_numbers():
    return random.random(), np.random.random()


CALLS = {
    "simulate": play_actions,
    "replicate": lambda: wm.replicate(
        seeds=2, games=20, alphas=[5], agent=choose_randomly, rules=RULES
    ).to_dict(),
    "imitate": lambda: wm.imitate(choose_randomly, wm.MarkovModel(), games=20, rules=RULES).to_dict(),
    "dagger": lambda: wm.imitate(choose_randomly, games=20, rounds=1, rules=RULES).to_dict(),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_result_is_independent_of_the_generators_and_restores_them(call):
    results = []
    for seed in (1, 2):
        seed_generators(seed)
        expected_numbers = draw_numbers()
        seed_generators(seed)
        results.append(call())
        assert draw_numbers() == expected_numbers
    assert results[0] == results[1]


def test_restores_the_generators_after_an_error_and_after_loading(tmp_path):
    (tmp_path / "agent.py").write_text("import random\nrandom.seed(1)\ndef act(state): return 1 / 0")
    state = random.getstate()
    with pytest.raises(ZeroDivisionError):
        wm.simulate(1, agent=wm.load_agent(tmp_path / "agent.py"))
    assert random.getstate() == state


def test_games_depend_on_the_seed_but_not_on_the_batch_size():
    batches = wm.simulate_batches(20, batch_size=3, agent=choose_randomly, rules=RULES)
    assert wm.Log.concat(batches).actions.tolist() == play_actions()
    boards = [wm.Board(9, 9)]
    first, second = (
        wm.simulate(9, agent=choose_randomly, boards=boards, rules=RULES, seed=seed) for seed in (0, 1)
    )
    assert first.actions.tolist() != second.actions.tolist()


def test_threads_play_the_same_games():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(play_actions, range(8))) == list(map(play_actions, range(8)))


@pytest.mark.parametrize("start_method", ["spawn", "forkserver"])
def test_process_pool_runs_loaded_agents(start_method, tmp_path):
    options = {"games": 10, "rules": wm.Rules("holder", max_steps=12)}
    with ProcessPoolExecutor(1, get_context(start_method)) as pool:
        pool.submit(int).result()  # The worker starts before any agent's directory is in `sys.path`.
        paths = sorted((TEST_DIRECTORY / "compatibility" / "fixtures" / "checkpoint_agents").glob("*.py"))
        agents = [
            wm.load_agent(path)
            for path in (*paths, TEST_DIRECTORY / "sweeps" / "agents" / "with_sibling" / "agent.py")
        ]
        agents.append(agents[-1](turn="climb"))
        edited_file = tmp_path / "é 1.5%:a.py"
        for source in ("act = lambda state: 'climb'", "def act(state): return 'grab'"):
            edited_file.write_text(source)
            agents += [wm.load_agent(edited_file), wm.load_agent(edited_file)]
            for agent in agents:
                log = pool.submit(wm.simulate, agent=agent, **options).result()
                assert log.actions.tolist() == wm.simulate(agent=agent, **options).actions.tolist()
