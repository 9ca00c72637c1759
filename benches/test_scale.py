"""Measurements of how time and memory grow with the input. Run them with `pytest --benchmark --scale`."""

import json
import subprocess
import sys
from collections import defaultdict
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from timing import measure_min_seconds, time_call

import wumpus_markov as wm

pytestmark = pytest.mark.filterwarnings("ignore")

MODEL_FACTORIES = {
    "Markov": wm.MarkovModel,
    "rare": lambda: wm.MarkovModel(merge=wm.RareMerge(alpha=100, threshold=2)),
    "best-first": lambda: wm.MarkovModel(merge=wm.BestFirstMerge(max_states=450)),
    "tree": wm.TreeModel,
    "mixture": wm.MixtureModel,
    "IPAM": wm.IPAM,
    "longest": wm.LongestMatch,
}
# An episode length that exceeds the number of steps of every table.
UNLIMITED_LENGTH = 10**9
# Storing even one byte per step would raise the peak memory of 200 million steps by more than this factor.
MAX_PEAK_MEMORY_GROWTH = 1.5


def generate_columns(step_count, feature_count=5, action_count=10, episode_length=50):
    """Returns a table in which half of the actions copy the first feature, and the others are long-tailed."""
    rng = np.random.default_rng(108)
    features = {
        f"f{index}": rng.integers(3, size=step_count, dtype=np.int8) for index in range(feature_count)
    }
    long_tailed_actions = (action_count * rng.random(step_count) ** 3).astype(int)
    return features | {
        "episode": np.arange(step_count) // episode_length,
        "action": np.where(rng.random(step_count) < 0.5, features["f0"], long_tailed_actions),
    }


def generate_single_episode(step_count, action_count):
    return generate_columns(
        step_count, feature_count=1, action_count=action_count, episode_length=UNLIMITED_LENGTH
    )


def generate_growing_action_set(step_count):
    return generate_columns(step_count, feature_count=1, action_count=step_count // 10)


# Each case maps a scale factor to a table.
TENFOLD_CASES = {
    "steps": lambda scale: generate_columns(50_000 * scale),
    "features, to 200": lambda scale: generate_columns(20_000, feature_count=20 * scale),
    "actions, to 50,000, with the steps": lambda scale: generate_growing_action_set(50_000 * scale),
    "one long episode": lambda scale: generate_columns(50_000 * scale, episode_length=UNLIMITED_LENGTH),
}


@pytest.mark.parametrize("case", TENFOLD_CASES)
def test_report_growth_at_tenfold_size(summary_lines, case):
    small_seconds, small_log = time_call(wm.Log.from_frame, TENFOLD_CASES[case](1))
    large_seconds, large_log = time_call(wm.Log.from_frame, TENFOLD_CASES[case](10))
    ratios = [f"reading {large_seconds / small_seconds:.0f}/{large_log.nbytes / small_log.nbytes:.0f}"]
    for name, create_model in MODEL_FACTORIES.items():
        small_model = create_model()
        large_model = create_model()
        small_seconds = measure_min_seconds(small_model.learn, small_log)
        large_seconds = measure_min_seconds(large_model.learn, large_log)
        ratios.append(
            f"{name} {large_seconds / small_seconds:.0f}/{large_model.nbytes / small_model.nbytes:.0f}"
        )
    sweep_ratio = measure_min_seconds(wm.sweep, large_log) / measure_min_seconds(wm.sweep, small_log)
    ratios.append(f"sweep {sweep_ratio:.0f}")
    summary_lines.append(f"10 x the {case}; growth in time/bytes: {', '.join(ratios)}")


def learn_with_scores(create_model, log):
    return create_model().learn(log, top_k=3, log_loss=True)


def learn_best_first(log, history):
    return wm.MarkovModel(history=history, merge=wm.BestFirstMerge(max_states=300)).learn(log)


# Each case has a function of a log, and a function that maps a step count to a table.
FOURFOLD_CASES = {
    "tree, one-step episodes": (
        lambda log: wm.TreeModel().learn(log),
        partial(generate_columns, episode_length=1),
    ),
    "tree, history 64": (lambda log: wm.TreeModel(history=64).learn(log), generate_columns),
    "best-first, one episode, 5 actions, history 8": (
        partial(learn_best_first, history=8),
        partial(generate_single_episode, action_count=5),
    ),
    "best-first, one episode, 100 actions, history 2": (
        partial(learn_best_first, history=2),
        partial(generate_single_episode, action_count=100),
    ),
    "best-first, one episode, 10,000 actions, history 1": (
        partial(learn_best_first, history=1),
        partial(generate_single_episode, action_count=10_000),
    ),
    **{
        f"{name}, log loss with a growing action set": (
            partial(learn_with_scores, MODEL_FACTORIES[name]),
            generate_growing_action_set,
        )
        for name in ("Markov", "tree", "mixture", "IPAM", "longest")
    },
}


@pytest.mark.parametrize("case", FOURFOLD_CASES)
def test_report_growth_at_fourfold_steps(summary_lines, case):
    learn_log, generate_table = FOURFOLD_CASES[case]
    logs = [wm.Log.from_frame(generate_table(step_count)) for step_count in (10_000, 40_000, 160_000)]
    durations = [measure_min_seconds(learn_log, log, repeat_count=3) for log in logs]
    ratios = ", ".join(f"{larger / smaller:.1f}" for smaller, larger in pairwise(durations))
    summary_lines.append(f"4 x the steps; {case}: {ratios} x the time, to {durations[-1]:.2f} s")


@pytest.mark.skipif(sys.platform != "linux", reason="the script reads its peak memory from /proc")
def test_batched_learning_uses_bounded_memory(summary_lines):
    script_path = Path(__file__).parent / "scripts" / "learn_in_batches.py"
    reports = []
    for game_count in (2_000_000, 20_100_000):
        seconds, output = time_call(subprocess.check_output, [sys.executable, script_path, str(game_count)])
        report = json.loads(output)
        reports.append(report)
        summary_lines.append(
            f"simulate and learn {report['step_count']:,} steps in batches: {seconds:.1f} s, "
            f"at most {report['peak_mebibytes']:.0f} MiB"
        )
    small_report, large_report = reports
    assert large_report["step_count"] > 9 * small_report["step_count"]
    assert large_report["peak_mebibytes"] < MAX_PEAK_MEMORY_GROWTH * small_report["peak_mebibytes"]


def build_api_calls(game_count, directory):
    """Returns the API calls by name. They must run in order, and they write files to `directory`."""
    log = wm.simulate(game_count, seed=110)
    frame = log.to_frame()
    model = wm.MarkovModel()

    def save_and_load_model():
        model.save(directory / "model.wm")
        return wm.load(directory / "model.wm")

    calls = {"simulate": lambda: wm.simulate(game_count, seed=110)}
    for file_format in ("csv", "csv.gz", "parquet", "jsonl"):
        path = directory / f"log.{file_format}"
        calls[f"write, {file_format}"] = partial(log.write, path)
        calls[f"read_log, {file_format}"] = partial(wm.read_log, path)
    return calls | {
        "to_frame": log.to_frame,
        "from_frame": lambda: wm.Log.from_frame(frame),
        "split": log.split,
        "learn": lambda: model.learn(log),
        "learn, top_k": lambda: wm.MarkovModel().learn(log, top_k=3),
        "evaluate": lambda: model.evaluate(log),
        "predictions": lambda: model.evaluate(log).predictions,
        "confusion": lambda: model.evaluate(log).confusion(),
        "by_action": lambda: model.evaluate(log).by_action(),
        "interval": lambda: model.evaluate(log).interval(),
        "evaluation to_frame": lambda: model.evaluate(log).to_frame(),
        "table": model.table,
        "save and load": save_and_load_model,
        "sweep and best": lambda: wm.sweep(log).best(1),
        "ablate": lambda: wm.ablate(log),
        "importance": lambda: wm.importance(model, log),
        "compare": lambda: wm.compare(log),
        "cross_validate": lambda: wm.cross_validate([wm.MarkovModel(), wm.TreeModel()], log),
        "imitate": lambda: wm.imitate(games=game_count, seed=110),
        "replicate, 10 seeds": lambda: wm.replicate(seeds=10, games=game_count),
    }


def build_command_calls(game_count, directory):
    """Returns the command-line calls by name. They read the files that the API calls write to `directory`."""
    arguments_by_command = {
        "simulate": ["--games", str(game_count)],
        "learn": ["log.csv"],
        "predict": ["model.wm", "log.csv"],
        "show": ["model.wm"],
        "sweep": ["log.csv"],
        "compare": ["log.csv", "--models", "markov,tree"],
        "imitate": ["--games", str(game_count)],
    }

    def run_command(command):
        arguments = [sys.executable, "-m", "wumpus_markov", command, *arguments_by_command[command]]
        subprocess.run(arguments, cwd=directory, check=True, capture_output=True)

    return {f"wumpus-markov {command}": partial(run_command, command) for command in arguments_by_command}


def test_report_call_durations_at_three_sizes(summary_lines, tmp_path):
    durations_by_call = defaultdict(list)
    for game_count, repeat_count in [(20, 2), (2000, 2), (200_000, 1)]:
        calls = build_api_calls(game_count, tmp_path) | build_command_calls(game_count, tmp_path)
        for name, call in calls.items():
            durations_by_call[name].append(measure_min_seconds(call, repeat_count=repeat_count))
    summary_lines.append(f"{'milliseconds for':<26}{'20 games':>12}{'2,000':>12}{'200,000':>12}")
    for name, durations in durations_by_call.items():
        summary_lines.append(f"{name:<26}" + "".join(f"{1000 * seconds:>12,.2f}" for seconds in durations))
