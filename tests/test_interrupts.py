"""Long calls run signal handlers, stop at Ctrl-C, and show progress.

Latency is measured in the calling thread's CPU time, which does not depend on the load of the machine.
"""

import os
import signal
import subprocess
import time
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import pytest

import wumpus_markov as wm
from tests.subprocesses import build_script_command
from wumpus_markov.cli import main

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs interval timers and a pseudo-terminal")

SMALL_LOG = wm.simulate(50)
MAX_LATENCY_SECONDS = 1


@contextmanager
def schedule_signal(handler, delay, interval=0):
    """Calls `handler` after the process has used `delay` seconds of CPU time, and then every `interval`."""
    previous_handler = signal.signal(signal.SIGPROF, handler)
    signal.setitimer(signal.ITIMER_PROF, delay, interval)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous_handler)


def interrupt_call(call):
    """Runs Python's Ctrl-C handler during `call`, checks the latency, and returns the `KeyboardInterrupt`."""
    delay = 0.1
    start_time = time.thread_time()
    with pytest.raises(KeyboardInterrupt) as caught, schedule_signal(signal.default_int_handler, delay):
        call()
    assert time.thread_time() - start_time < delay + MAX_LATENCY_SECONDS
    return caught.value


def measure_signal_latency(call):
    """Returns the longest CPU time that `call` spends without running signal handlers."""
    handler_times = [time.thread_time()]
    with schedule_signal(lambda *_: handler_times.append(time.thread_time()), 0.02, 0.02):
        call()
    return max(later - earlier for earlier, later in pairwise([*handler_times, time.thread_time()]))


@pytest.mark.parametrize(
    "create_model", [wm.MixtureModel, lambda: wm.MarkovModel(history=5)], ids=["stepwise", "bulk"]
)
def test_interrupted_learning_leaves_a_usable_model_and_reports_its_step_count(create_model):
    log = wm.simulate(100_000, agent="random")
    model = create_model()
    interrupt = interrupt_call(lambda: model.learn(log))
    assert model.n_steps < len(log)
    assert f"learned {model.n_steps:,} steps" in interrupt.__notes__[0]
    assert model.copy().learn(SMALL_LOG).correct == model.learn(SMALL_LOG).correct


def test_interrupts_cross_validation_and_importance():
    log = wm.simulate(20_000, agent="random")
    interrupt_call(lambda: wm.cross_validate(wm.MixtureModel(), log, 2))
    model = wm.MixtureModel()
    model.learn(SMALL_LOG)
    interrupt_call(lambda: wm._core.evaluate_permuted_features(model._core, log._core, 0))


def test_interrupts_best_first_merging():
    log = wm.Log.from_frame({"action": np.random.default_rng(0).integers(100, size=400_000)})
    model = wm.MarkovModel(history=2, merge=wm.BestFirstMerge(max_states=5200))
    interrupt_call(lambda: model.learn(log))
    assert model.n_states > 5200
    assert model.copy().n_states == model.n_states


@pytest.mark.parametrize("threads", [None, 1])
def test_interrupts_long_games(threads):
    world = wm.World(250, 250, pits=0, obstacles=0, wumpuses=0)
    rules = wm.Rules(max_steps=10**6)
    interrupt_call(lambda: wm.simulate(10**5, agent="cautious", world=world, rules=rules, threads=threads))


@pytest.mark.parametrize(
    "options",
    [{"seeds": 4, "games": 10**8}, {"seeds": 10**6, "games": 10, "alphas": [5]}],
    ids=["large_seeds", "many_seeds"],
)
def test_interrupts_studies(options):
    interrupt_call(lambda: wm.replicate(**options))


def test_handles_signals_while_labelling_millions_of_states():
    world = wm.World(250, 250, pits=0, wumpuses=0, gold=0)
    options = {"world": world, "rules": wm.Rules(max_steps=10**6), "extra_features": "position", "threads": 1}
    assert measure_signal_latency(lambda: wm.simulate(200, **options)) < MAX_LATENCY_SECONDS


def test_handles_signals_while_listing_and_loading_a_million_nodes(tmp_path):
    model = wm.MarkovModel(history=6, arcs=True)
    model.learn(wm.simulate(100_000, agent="random"))
    assert model.n_states > 1_000_000
    model.save(path := tmp_path / "large.wm")
    for call in (model.table, model.transitions, model.graph, lambda: main(["show", str(path)])):
        assert measure_signal_latency(call) < MAX_LATENCY_SECONDS
    assert measure_signal_latency(lambda: wm.load(path)) < 0.2


@pytest.mark.parametrize("method_name", ["learn", "evaluate"])
def test_signal_handler_cannot_deadlock_on_the_interrupted_model(method_name):
    log = wm.simulate(100_000, agent="random")
    model = wm.MixtureModel()
    model.learn(SMALL_LOG)
    with (
        pytest.raises(wm.ArgumentError, match=r"signal handler interrupted; raise"),
        schedule_signal(lambda *_: model.learn(SMALL_LOG), 0.1),
    ):
        getattr(model, method_name)(log)
    assert model.learn(SMALL_LOG).total == len(SMALL_LOG)


def test_shows_progress_of_a_long_call_on_a_terminal():
    import pty

    reader_descriptor, terminal_descriptor = pty.openpty()
    command = build_script_command("long_simulation")
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stderr=terminal_descriptor, env=environment) as process:
        os.close(terminal_descriptor)
        output = b""
        try:
            while b"playing" not in output:
                output += os.read(reader_descriptor, 4096)
        finally:
            process.kill()
            os.close(reader_descriptor)
    assert b"%" in output
