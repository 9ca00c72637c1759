"""Benchmarks of reading and writing logs, of live calls, and of the start-up of a process."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from baselines import CounterModel

import wumpus_markov as wm

# The arguments of the Python interpreter in each case.
START_UP_CASES = {
    "import": ["-c", "import wumpus_markov"],
    "import, simulate and learn": [Path(__file__).parent / "scripts" / "simulate_and_learn.py"],
    "wumpus-markov paper": ["-m", "wumpus_markov", "paper"],
}


@pytest.fixture(scope="module")
def polars_frame(large_log):
    return large_log.to_frame("polars")


@pytest.mark.parametrize("file_format", ["csv", "jsonl", "parquet"])
def test_read_log(baseline_benchmark, large_log, tmp_path, file_format):
    import polars as pl

    path = tmp_path / f"games.{file_format}"
    large_log.write(path)
    polars_readers = {
        "csv": partial(pl.read_csv, infer_schema=False),
        "jsonl": pl.read_ndjson,
        "parquet": pl.read_parquet,
    }

    def read_with_polars():
        return polars_readers[file_format](path).with_columns(pl.col(pl.String).cast(pl.Categorical))

    baseline_benchmark(
        f"read_log, {file_format}",
        partial(wm.read_log, path),
        read_with_polars,
        baseline_name="Polars",
        step_count=len(large_log),
    )


@pytest.mark.parametrize("file_format", ["csv", "parquet"])
def test_write_log(baseline_benchmark, large_log, polars_frame, tmp_path, file_format):
    path = tmp_path / f"games.{file_format}"
    polars_writers = {"csv": polars_frame.write_csv, "parquet": polars_frame.write_parquet}
    baseline_benchmark(
        f"write, {file_format}",
        partial(large_log.write, path),
        partial(polars_writers[file_format], path),
        baseline_name="Polars",
        step_count=len(large_log),
    )


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_convert_frame_to_log(baseline_benchmark, large_log, polars_frame, tmp_path, library):
    path = tmp_path / "games.csv"
    large_log.write(path)
    converters = {
        "pandas": polars_frame.to_pandas,
        "polars": polars_frame.clone,
        "pyarrow": polars_frame.to_arrow,
    }
    baseline_benchmark(
        f"from_frame, {library}",
        partial(wm.Log.from_frame, converters[library]()),
        partial(wm.read_log, path),
        baseline_name="read_log, csv",
        step_count=len(large_log),
    )


def test_predict_and_observe_live(baseline_benchmark):
    log = wm.simulate(10_000, seed=106)
    game_frames = log.to_frame("polars").drop_nulls("action").partition_by("episode")
    games = [
        list(zip(frame.select(log.features).rows(), frame["action"], strict=True)) for frame in game_frames
    ]

    def run_markov_model():
        model = wm.MarkovModel()
        for steps in games:
            episode = model.episode()
            for state, action in steps:
                episode.predict(state)
                episode.observe(state, action)
            episode.end()

    def run_counter_model():
        model = CounterModel()
        for steps in games:
            model.previous_action = None
            for state, action in steps:
                model.predict_action(state)
                model.observe_step(state, action)

    baseline_benchmark(
        "live predict + observe",
        run_markov_model,
        run_counter_model,
        baseline_name="a dict of Counters",
        step_count=len(log),
    )


def run_python(*arguments):
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)


@pytest.mark.parametrize("case", START_UP_CASES)
def test_start_process(baseline_benchmark, case):
    baseline_benchmark(
        f"start-up, {case}",
        partial(run_python, *START_UP_CASES[case]),
        partial(run_python, "-c", "import numpy"),
        baseline_name="import numpy",
        step_count=1,
    )
