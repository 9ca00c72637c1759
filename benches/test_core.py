"""Benchmarks of `learn`, `sweep`, `simulate` and `replicate`, on one thread unless stated otherwise."""

from functools import partial

import pytest
from baselines import build_dict_baseline, build_numba_baseline

import wumpus_markov as wm

pytestmark = pytest.mark.filterwarnings("ignore::wumpus_markov.WumpusWarning")

THOUSAND_CELL_GRID = {"alphas": range(20, 1001, 20), "thresholds": range(1, 21)}
# The intervals between merges grow by half, and the thresholds rise or fall.
HUNDRED_SCHEDULES = [
    wm.MergeSchedule([(int(first_count * 1.5**index), max(1, 10 + slope * index)) for index in range(12)])
    for first_count in range(50, 1001, 50)
    for slope in range(-2, 3)
]
REAL_LOG_NAMES = ["maze_search", "prisoners_dilemma", "rock_paper_scissors", "overcooked", "unix_greenberg"]
# Each case has the options of `simulate`, and then the options of `MarkovModel`.
LEARN_CASES = {
    "2 million steps": ({}, {}),
    "20 thousand steps": ({"games": 2000}, {}),
    "merging": ({}, {"merge": wm.RareMerge(alpha=100, threshold=3)}),
    "history 2": ({}, {"history": 2}),
    "arcs": ({}, {"arcs": True}),
    "random agent": ({"games": 100_000, "agent": "random"}, {}),
    "best-first": ({"games": 50_000}, {"merge": wm.BestFirstMerge(max_states=900)}),
}
# Each case has the options of `simulate`, and then the options of `sweep`.
SWEEP_CASES = {
    "25 cells": ({}, {}),
    "1,000 cells": ({}, THOUSAND_CELL_GRID),
    "1,000 cells, 5% slips": ({"slip": 0.05}, THOUSAND_CELL_GRID),
    "1,000 cells, random agent": ({"games": 100_000, "agent": "random"}, THOUSAND_CELL_GRID),
    "1,000 cells, 20 thousand steps": ({"games": 2000}, THOUSAND_CELL_GRID),
    "100 schedules": ({}, {"schedules": HUNDRED_SCHEDULES}),
}
SIMULATE_CASES = {
    "the explorer": {},
    "5% slips": {"slip": 0.05},
    "random agent, holder rules": {"agent": "random", "rules": "holder"},
    "cautious": {"agent": "cautious"},
    "gambler": {"agent": "gambler"},
    "8 x 8": {"world": wm.World(8, 8)},
    "16 x 16": {"world": wm.World(16, 16, pits=0.03), "games": 20_000},
    "16 x 16, gambler": {"world": wm.World(16, 16, pits=0.03), "games": 4000, "agent": "gambler"},
    "64 x 64": {"world": wm.World(64, 64), "games": 5000},
}
REPLICATE_CASES = {
    "25 cells": {},
    "25 cells, no test games": {"test_games": 0},
    "25 cells, history 2": {"history": 2, "slip": 0.01},
    "1,000 cells": THOUSAND_CELL_GRID,
}


@pytest.fixture
def numba_benchmark(baseline_benchmark, large_log):
    """A function that benchmarks a job against one pass of the numba loop over `large_log`, per step."""
    return partial(
        baseline_benchmark,
        baseline=build_numba_baseline(large_log),
        baseline_name="the numba loop",
        baseline_step_count=len(large_log),
    )


def simulate_log(**options):
    """Simulates a log, which by default has about 2 million steps."""
    return wm.simulate(**{"games": 205_000, "seed": 102} | options)


@pytest.mark.parametrize("case", LEARN_CASES)
def test_learn_simulated_log(numba_benchmark, case):
    simulation_options, model_options = LEARN_CASES[case]
    log = simulate_log(**simulation_options)
    numba_benchmark(f"learn, {case}", lambda: wm.MarkovModel(**model_options).learn(log), step_count=len(log))


@pytest.mark.parametrize("method_name", ["learn", "evaluate"])
def test_measure_log_loss(numba_benchmark, large_log, method_name):
    model = wm.MarkovModel()
    model.learn(simulate_log(games=2000, seed=103))
    numba_benchmark(
        f"{method_name}, log loss",
        lambda: getattr(model.copy(), method_name)(large_log, log_loss=True).log_loss,
        step_count=len(large_log),
    )


def test_export_transition_matrix(numba_benchmark, large_log):
    def learn_and_export():
        model = wm.MarkovModel(arcs=True)
        model.learn(large_log)
        return model.to_transition_matrix()

    numba_benchmark("learn and to_transition_matrix", learn_and_export, step_count=len(large_log))


@pytest.mark.parametrize("log_name", REAL_LOG_NAMES)
def test_learn_real_log(baseline_benchmark, data_directory, log_name):
    log = wm.read_log(data_directory / "logs" / f"{log_name}.csv.gz")
    baseline_benchmark(
        f"learn, {log_name}",
        lambda: wm.MarkovModel().learn(log),
        build_dict_baseline(log),
        baseline_name="a Python dict loop",
        step_count=len(log),
        seconds=0.3,
    )


@pytest.mark.parametrize("case", SWEEP_CASES)
def test_sweep_grid(numba_benchmark, case):
    simulation_options, grid = SWEEP_CASES[case]
    log = simulate_log(**simulation_options)
    numba_benchmark(
        f"sweep, {case}", lambda: wm.sweep(log, threads=1, **grid).peak_states, step_count=len(log)
    )


@pytest.mark.parametrize("method_name", ["evaluate", "cross_validate"])
def test_measure_held_out_metrics(numba_benchmark, large_log, method_name):
    grid = wm.sweep(large_log, threads=1, **THOUSAND_CELL_GRID)
    arguments = [simulate_log(games=50_000)] if method_name == "evaluate" else []
    numba_benchmark(
        f"sweep, 1,000 cells, {method_name}",
        lambda: getattr(grid, method_name)(*arguments).log_loss,
        step_count=len(large_log),
    )


@pytest.mark.parametrize("case", SIMULATE_CASES)
def test_simulate_games(numba_benchmark, case):
    run_simulation = partial(simulate_log, **{"games": 100_000, "threads": 1} | SIMULATE_CASES[case])
    numba_benchmark(f"simulate, {case}", run_simulation, step_count=len(run_simulation()))


def test_simulate_model_agent(numba_benchmark):
    model = wm.MarkovModel()
    model.learn(simulate_log(games=2000, seed=103))
    run_simulation = partial(simulate_log, games=100_000, threads=1, agent=model)
    numba_benchmark("simulate, a Markov clone", run_simulation, step_count=len(run_simulation()))


@pytest.mark.parametrize("case", REPLICATE_CASES)
def test_replicate_seeds(numba_benchmark, case):
    run_study = partial(wm.replicate, seeds=100, threads=1, **REPLICATE_CASES[case])
    numba_benchmark(f"replicate, {case}", run_study, step_count=int(run_study().total.sum()))


def test_simulate_on_two_threads(baseline_benchmark, large_log):
    baseline_benchmark(
        "simulate, two threads",
        partial(simulate_log, seed=101, threads=2),
        partial(simulate_log, seed=101, threads=1),
        baseline_name="one thread",
        step_count=len(large_log),
    )


def test_replicate_on_two_threads(baseline_benchmark):
    run_study = partial(wm.replicate, seeds=500)
    baseline_benchmark(
        "replicate, two threads",
        partial(run_study, threads=2),
        partial(run_study, threads=1),
        baseline_name="one thread",
        step_count=int(run_study(threads=2).total.sum()),
        seconds=2,
    )
