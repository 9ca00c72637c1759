"""Fixtures that time a job against a baseline through pytest-benchmark, and print a summary of the ratios."""

from itertools import cycle

import pytest
from timing import measure_min_seconds

import wumpus_markov as wm

SUMMARY_LINES = []


@pytest.fixture(scope="session")
def summary_lines():
    """The list of lines that is printed at the end of the session."""
    return SUMMARY_LINES


@pytest.fixture
def baseline_benchmark(benchmark):
    """A function that benchmarks a job against a baseline."""

    def compare_with_baseline(
        name, job, baseline, *, baseline_name, step_count, baseline_step_count=None, seconds=0.6, min_rounds=3
    ):
        """Runs `job` and `baseline` alternately, and reports the ratio of their minimum times per step.

        Args:
            name: The label in the summary. The text before its first comma is the benchmark's group.
            job: The function to benchmark.
            baseline: The function to compare with.
            baseline_name: The label of `baseline` in the summary.
            step_count: The number of steps that `job` processes.
            baseline_step_count: The number of steps that `baseline` processes, if different.
            seconds: The approximate total duration of all rounds, including the baseline.
            min_rounds: The minimum number of timed calls of `job`.
        """
        round_seconds = measure_min_seconds(job) + measure_min_seconds(
            baseline, repeat_count=min(min_rounds, 2)
        )
        baseline_times = []
        # The baseline runs twice before every second round, so both functions have runs with warm CPU caches.
        baseline_run_counts = cycle([2, 0])

        def run_baseline():
            baseline_times.extend(measure_min_seconds(baseline) for _ in range(next(baseline_run_counts)))

        benchmark.group = name.partition(",")[0]
        benchmark.pedantic(job, setup=run_baseline, rounds=max(min_rounds, int(seconds / round_seconds)))
        if benchmark.disabled:
            return
        seconds_per_step = benchmark.stats.stats.min / step_count
        ratio = seconds_per_step / (min(baseline_times) / (baseline_step_count or step_count))
        benchmark.extra_info.update(
            steps_a_second=1 / seconds_per_step, baseline=baseline_name, time_over_baseline=ratio
        )
        comparison = f"{1 / ratio:6.2f} x as fast as" if ratio < 1 else f"{ratio:6.2f} x the time of"
        SUMMARY_LINES.append(f"{name:<44} {1 / seconds_per_step:>14,.0f}/s {comparison} {baseline_name}")

    return compare_with_baseline


@pytest.fixture(scope="session")
def large_log():
    """A simulated log of about 2 million steps."""
    return wm.simulate(205_000, seed=101)


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter):
    if SUMMARY_LINES:
        terminalreporter.section("steps per second, and the ratio to each baseline")
        for line in SUMMARY_LINES:
            terminalreporter.write_line(line)
