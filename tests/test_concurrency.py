"""Threads can share a model, and a process can fork at any time."""

import multiprocessing
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import wumpus_markov as wm
from tests.samples import build_log, generate_episodes, predict_live
from tests.subprocesses import run_script


def test_threads_share_a_model():
    episodes = generate_episodes(1, episodes=300)
    log = build_log(episodes)
    model = wm.MarkovModel(merge=wm.RareMerge(alpha=2, threshold=2))
    tasks = [
        lambda: model.learn(log),
        lambda: predict_live(model, episodes),
        lambda: model.evaluate(log),
        model.copy,
    ]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda task: task(), tasks * 8))
    assert model.n_steps == model.table()["visits"].sum() == 16 * len(log)
    assert model.n_merges == 8 * log.n_episodes


def run_threaded_sweep():
    return int(wm.sweep(wm.simulate(5000, threads=2), alphas=range(10, 900, 10), threads=2).correct.sum())


@pytest.mark.skipif(os.name != "posix", reason="needs fork")
def test_forks_after_threaded_calls():
    expected = run_threaded_sweep()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(run_threaded_sweep).get(60) == expected


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork and a thread's CPU clock")
@pytest.mark.parametrize("method_name", ["learn", "evaluate"])
def test_child_forked_during_a_call_of_another_thread_does_not_deadlock(method_name):
    evaluate_result, learn_result = run_script("fork_during_call", method_name).stdout.splitlines()
    assert "when this process was forked; fork between calls" in learn_result
    assert evaluate_result == (learn_result if method_name == "learn" else "ok")
