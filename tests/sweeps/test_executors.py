"""A study gives the same metrics on any executor as in the calling process."""

import random
import shutil
import time
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest

import wumpus_markov as wm

SMALL_STUDY = {"games": 200, "alphas": [20, 50, 100], "thresholds": [1, 4]}
HOLDER_STUDY = {"seeds": 2, "games": 20, "alphas": [5], "rules": wm.Rules("holder", max_steps=12)}
SIBLING_AGENT_DIRECTORY = Path(__file__).parent / "agents" / "with_sibling"
FIXTURE_AGENT_DIRECTORY = Path(__file__).parent.parent / "compatibility" / "fixtures" / "checkpoint_agents"


@pytest.fixture(scope="module", params=["spawn", "forkserver", "dask"])
def executor(request):
    if request.param != "dask":
        with ProcessPoolExecutor(1, get_context(request.param)) as pool:
            yield pool
        return
    from dask.distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client.get_executor()


def test_executor_matches_local_run(executor):
    runs = wm.replicate(seeds=12, executor=executor, **SMALL_STUDY)
    expected = wm.replicate(seeds=12, threads=3, **SMALL_STUDY)
    assert np.array_equal(runs.correct, expected.correct)
    assert runs.to_dict() == expected.to_dict()


def test_executor_runs_loaded_agents(executor):
    names = ["function_agent", "class_agent", "uci_agent", "holder_module", "holder_class"]
    agents = {"sibling": wm.load_agent(SIBLING_AGENT_DIRECTORY / "agent.py")}
    agents |= {name: wm.load_agent(FIXTURE_AGENT_DIRECTORY / f"{name}.py") for name in names}
    agents["instance"] = agents["sibling"](turn="climb")
    agents["uci_instance"] = agents["uci_agent"]()
    agents["wrapper"] = lambda state, act=agents["function_agent"]: act(state)
    runs = wm.replicate(agents=agents, executor=executor, **HOLDER_STUDY)
    assert runs.to_dict() == wm.replicate(agents=agents, **HOLDER_STUDY).to_dict()


def test_worker_runs_file_content_from_time_of_loading(executor, tmp_path):
    agent_file = tmp_path / "edited.py"
    agents = {}
    for action in ("climb", "grab"):
        agent_file.write_text(f"act = lambda state: {action!r}")
        agents[action] = wm.load_agent(agent_file)
    agent_file.unlink()
    runs = wm.replicate(agents=agents, executor=executor, **HOLDER_STUDY)
    assert runs.total.tolist() == [[20, 20], [240, 240]]


def test_reports_sibling_module_that_worker_lacks(executor, tmp_path):
    directory = shutil.copytree(SIBLING_AGENT_DIRECTORY, tmp_path / "agent")
    (directory / "agent.py").write_text("from absent_walker import Walker as MyAI")
    (directory / "sibling_walker.py").rename(directory / "absent_walker.py")
    agent = wm.load_agent(directory / "agent.py")
    shutil.rmtree(directory)
    with pytest.raises(wm.ArgumentError, match=r"a worker cannot load the agent .*absent_walker"):
        wm.replicate(agent=agent, executor=executor, **HOLDER_STUDY)


class StatefulAgent:
    """An agent with per-game state, and a random generator whose state persists between games."""

    def __init__(self):
        self.generator = random.Random(0)

    def reset(self):
        self.plan = self.generator.choices(["move_up", "move_right", "grab"], k=6)

    def act(self, state):
        time.sleep(0)  # Yields the GIL to another thread.
        return self.plan.pop() if self.plan else "climb"


def test_threads_do_not_share_python_agent():
    rules = wm.Rules(max_steps=10)
    study = {"seeds": 8, "games": 20, "rules": rules, "alphas": [5]}
    with ThreadPoolExecutor(4) as pool:
        runs = wm.replicate(agent=StatefulAgent(), executor=pool, **study)
    assert runs.to_dict() == wm.replicate(agent=StatefulAgent(), **study).to_dict()
    assert runs.total[5] == len(wm.simulate(20, agent=StatefulAgent(), rules=rules, seed=5))


def test_cancelled_task_raises_error():
    class CancellingExecutor(ThreadPoolExecutor):
        def submit(self, *_):
            future = Future()
            future.cancel()
            return future

    with pytest.raises(wm.WumpusError, match="cancelled some seeds"):
        wm.replicate(seeds=3, executor=CancellingExecutor(), **SMALL_STUDY)
