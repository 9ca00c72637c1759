"""Test functions that lower the address-space limit. Usage: memory_cases.py FUNCTION [ARGUMENT ...]"""

import gzip
import resource
import sys
from pathlib import Path

import numpy as np
import pytest

import wumpus_markov as wm
from wumpus_markov.cli import main

# The factory of each model, and a step count at which it exceeds 150 MB.
GROWING_MODELS = {
    "longest_match": (lambda: wm.LongestMatch(max_length=64), 400_000),
    "markov": (lambda: wm.MarkovModel(history=64), 600_000),
    "markov_with_arcs": (lambda: wm.MarkovModel(history=30, arcs=True, per_player=True), 600_000),
    "markov_with_merging": (
        lambda: wm.MarkovModel(history=64, merge=wm.RareMerge(alpha=900, threshold=2, unit="steps")),
        900_000,
    ),
}


def limit_additional_memory(megabytes):
    """Limits the address space to its current size plus `megabytes`, so that a case fails early."""
    used_bytes = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used_bytes + (megabytes << 20), resource.RLIM_INFINITY))


def expect_memory_error():
    return pytest.raises(MemoryError, match="not enough memory; use")


def generate_random_log(step_count):
    rng = np.random.default_rng(0)
    return wm.Log.from_frame(
        {"cell": rng.integers(40, size=step_count), "action": rng.integers(50, size=step_count)}
    )


def learn_until_out_of_memory(model_name):
    create_model, step_count = GROWING_MODELS[model_name]
    large_log = generate_random_log(step_count)
    small_log = generate_random_log(100)
    model = create_model()
    limit_additional_memory(150)
    with expect_memory_error() as caught:
        model.learn(large_log)
    assert 0 < model.n_steps < len(large_log)
    assert f"learned {model.n_steps:,} steps" in caught.value.__notes__[0]
    assert model.evaluate(small_log).total == 100
    limit_additional_memory(2000)
    assert model.copy().learn(small_log).correct == model.learn(small_log).correct


def observe_until_out_of_memory():
    episode = wm.LongestMatch(max_length=64).episode()
    actions = np.random.default_rng(0).integers(50, size=400_000).tolist()
    limit_additional_memory(150)
    with expect_memory_error():
        for action in actions:
            episode.observe((), action)
    assert episode.predict(())


def process_log_that_barely_fits():
    log = wm.simulate(2_000_000)
    model = wm.MarkovModel()
    limit_additional_memory(40)
    evaluation = model.learn(log)
    for call in (
        lambda: evaluation.predictions,
        lambda: wm.sweep(log),
        lambda: wm.sweep(log, history=3),
        lambda: wm.IPAM().learn(log),
        lambda: wm.MarkovModel(per_player=True).learn(log),
        lambda: wm.simulate(10**8),
        lambda: wm.replicate(seeds=2, games=10**8),
    ):
        with expect_memory_error():
            call()
    assert model.n_steps == len(log)


def list_and_copy_large_model():
    model = wm.MarkovModel(history=8)
    model.learn(generate_random_log(1_000_000))
    limit_additional_memory(20)
    for call in (model.table, model.transitions, model.copy):
        with expect_memory_error():
            call()


def simulate_unbounded_states(threads):
    world = wm.World(250, 250, pits=0, wumpuses=0, gold=0)
    rules = wm.Rules(max_steps=10**6)
    limit_additional_memory(100)
    with expect_memory_error():
        wm.simulate(100, world=world, rules=rules, extra_features="position", threads=int(threads))


def run_failing_command(megabytes, *arguments):
    limit_additional_memory(int(megabytes))
    assert main(list(arguments)) == 2


def read_large_table(shape, path):
    """`shape` is "steps" for one long episode, or "episodes" for one episode per row."""
    with Path(path).open("wb") as file:
        file.write(gzip.compress(b"action\n" if shape == "steps" else b"episode,time,action\n"))
        for block_index in range(50):
            if shape == "steps":
                rows = b"a\n" * 2**20
            else:
                rows = b"".join(b"%d,%d,a\n" % (block_index << 20 | row, row) for row in range(2**16))
            file.write(gzip.compress(rows, 1))
    limit_additional_memory(200)
    with pytest.raises(MemoryError):
        wm.read_log(path)
    assert main(["sweep", path]) == 2


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
