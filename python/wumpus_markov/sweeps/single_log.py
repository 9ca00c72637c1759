"""`sweep`: the metrics of one log for many merge parameters, with optional additional axes."""

from collections.abc import Iterable
from typing import overload

from ..logs.log import Log, require_log
from .analysis import PAPER_ALPHAS, PAPER_THRESHOLDS, Analysis
from .arrays import StudyDescription
from .axes import FeatureSets, Schedules, build_analysis_axes, replace_grid_with_schedules
from .grid import Grid
from .log_sweep import LogSweep
from .runs import Runs


@overload
def sweep(
    log: Log,
    *,
    alphas: Iterable[int] = ...,
    thresholds: Iterable[int] = ...,
    history: int = ...,
    backoff: bool = ...,
    unit: str = ...,
    schedules: Schedules | None = ...,
    threads: int | None = ...,
) -> Grid: ...
@overload
def sweep(
    log: Log,
    *,
    alphas: Iterable[int] = ...,
    thresholds: Iterable[int] = ...,
    history: int = ...,
    backoff: bool = ...,
    unit: str = ...,
    schedules: Schedules | None = ...,
    threads: int | None = ...,
    histories: Iterable[int] | None = ...,
    feature_sets: FeatureSets | None = ...,
) -> Grid | Runs: ...
def sweep(
    log: Log,
    *,
    alphas: Iterable[int] = PAPER_ALPHAS,
    thresholds: Iterable[int] = PAPER_THRESHOLDS,
    history: int = 1,
    backoff: bool = True,
    unit: str = "episodes",
    schedules: Schedules | None = None,
    threads: int | None = None,
    histories: Iterable[int] | None = None,
    feature_sets: FeatureSets | None = None,
) -> Grid | Runs:
    """Learns `log` under `RareMerge` for every alpha and threshold, sharing work between the cells.

    alphas: the merge intervals, counted in `unit`, which is "episodes" or "steps".
    thresholds: the values of T. A node with at most T visits is merged.
    schedules: each a `MergeSchedule` or a `RareMerge`, as a dict by name or a list. They replace the alpha
        and T axes with the axis "schedule", on which a listed policy's label is its index.
    history, backoff: as for `MarkovModel`.
    threads: the number of threads. By default, one for each core.
    histories, feature_sets: additional axes. With either, the result is `Runs` instead of a `Grid`.
    """
    require_log(log)
    analysis = Analysis.from_arguments(alphas, thresholds, history, backoff, unit)
    if schedules is not None:
        analysis = replace_grid_with_schedules(analysis, schedules)
    axes = build_analysis_axes(feature_sets, histories)
    log_sweep = LogSweep(log, analysis, axes, threads)
    data = log_sweep.measure_online()
    description = StudyDescription(
        analysis.settings, f"a log of {len(log):,} steps in {log.n_episodes:,} episodes"
    )
    analysis.warn_of_unreached_merges({"steps": len(log), "episodes": log.n_episodes})
    return (Runs if axes else Grid)(data, description, log_sweep)
