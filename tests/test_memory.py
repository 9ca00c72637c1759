"""Every structure that grows with the input raises `MemoryError`, and never aborts the process."""

import sys

import pytest

import wumpus_markov as wm
from tests.subprocesses import run_script

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the address space")


def run_memory_case(function_name, *arguments):
    """Runs a function of scripts/memory_cases.py in a new process, and returns its stderr lines."""
    # Each additional malloc arena or BLAS thread would count tens of megabytes against the limit.
    process = run_script(
        "memory_cases", function_name, *arguments, MALLOC_ARENA_MAX="1", OPENBLAS_NUM_THREADS="1"
    )
    return process.stderr.splitlines()


@pytest.mark.parametrize("model_name", ["longest_match", "markov", "markov_with_arcs", "markov_with_merging"])
def test_model_stays_usable_after_exhausting_memory(model_name):
    run_memory_case("learn_until_out_of_memory", model_name)


def test_live_episode_raises_memory_error():
    run_memory_case("observe_until_out_of_memory")


def test_calls_on_a_log_that_barely_fits_raise_memory_error():
    run_memory_case("process_log_that_barely_fits")


def test_listing_or_copying_a_large_model_raises_memory_error():
    run_memory_case("list_and_copy_large_model")


@pytest.mark.parametrize("threads", [1, 2])
def test_simulating_unbounded_states_raises_memory_error(threads):
    run_memory_case("simulate_unbounded_states", threads)


@pytest.mark.parametrize(
    ("megabytes", "arguments"),
    [
        (150, ["learn", "log.csv", "--model", "longest-match", "--max-length", "64"]),
        (150, ["sweep", "--games", "100000000"]),
        (600, ["sweep", "--seeds", "10000000", "--alphas", "1:100", "--thresholds", "1:10"]),
    ],
)
def test_command_reports_exhausted_memory_in_one_line(megabytes, arguments, tmp_path):
    wm.simulate(40_000, agent="random").write(tmp_path / "log.csv")
    arguments = [tmp_path / argument if argument == "log.csv" else argument for argument in arguments]
    [error_line] = run_memory_case("run_failing_command", megabytes, *arguments)
    assert error_line.startswith("error: there is not enough memory; use")


@pytest.mark.parametrize("shape", ["steps", "episodes"])
def test_reading_a_large_table_raises_memory_error(shape, tmp_path):
    error_lines = run_memory_case("read_large_table", shape, tmp_path / "log.csv.gz")
    assert "not enough memory" in error_lines[-1]
