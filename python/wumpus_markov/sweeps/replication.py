"""`replicate`: a study that simulates and sweeps once for each of many seeds."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from typing import Any

import numpy as np

from .._files import PathLike
from .._validation import (
    check_type,
    validate_int,
    validate_int_list,
    validate_list,
    validate_names,
    validate_optional_int,
)
from ..errors import ArgumentError, Option
from ..models.base import Model
from ..wumpus.agents import get_agent_name
from ..wumpus.simulation import DEFAULT_POLICY
from ..wumpus.world import Board, Rules, World
from .analysis import PAPER_ALPHAS, PAPER_THRESHOLDS, Analysis, MetricRecords
from .arrays import StudyDescription, label_records
from .axes import (
    FeatureSets,
    Schedules,
    StudyAxes,
    add_varied_axes,
    build_analysis_axes,
    expand_analyses,
    expand_jobs,
    get_axis_labels,
    label_models,
    label_values,
    replace_grid_with_schedules,
    reshape_to_axes,
)
from .executors import run_jobs
from .jobs import CompletedBatch, Job
from .runs import Runs


def replicate(
    *,
    seeds: int | Iterable[int] = 100,
    games: int | None = None,
    test_games: int | None = None,
    alphas: Iterable[int] = PAPER_ALPHAS,
    thresholds: Iterable[int] = PAPER_THRESHOLDS,
    history: int = 1,
    backoff: bool = True,
    unit: str = "episodes",
    schedules: Schedules | None = None,
    models: Mapping[str, Model] | Iterable[Model] | None = None,
    agent: Any = "explorer",
    world: World | None = None,
    rules: str | Rules = "paper",
    boards: PathLike | Board | Iterable[Board | PathLike] | None = None,
    slip: float = 0,
    policy: str = DEFAULT_POLICY,
    extra_features: Iterable[str] = (),
    on_error: str = "raise",
    agents: Mapping[str, Any] | Iterable[Any] | None = None,
    worlds: Mapping[str, World] | Iterable[World] | None = None,
    feature_sets: FeatureSets | None = None,
    histories: Iterable[int] | None = None,
    vary: Mapping[str, Any] | None = None,
    executor: Executor | None = None,
    threads: int | None = None,
    checkpoint: PathLike | None = None,
) -> Runs:
    """Simulates games for each seed, sweeps each seed's log, and returns the metrics without the logs.

    seeds: the seeds, or a count n for the seeds 0 to n - 1.
    games: the number of games for each seed. By default 2,000, or one on each of `boards`.
    test_games: the number of further games for each seed, on which the final models are scored for
        `held_out`. By default a quarter of `games`, or 0 with `boards`. 0 disables held-out metrics.
    alphas, thresholds, history, backoff, unit, schedules: as for `sweep`.
    models: models to study instead of the alpha and T grid, as a list or as a dict by name. A copy of each
        learns each seed's log online, with its own `learn` if its class overrides that. The baseline is
        still the unmerged model of `history` and `backoff`.
    agent, world, rules, boards, slip, policy, extra_features, on_error: as for `simulate`.
    agents, worlds, feature_sets, histories: additional axes, each as a list or as a dict by label.
    vary: more axes, such as {"slip": [0, 0.05]}. A key is any option of the simulation, any field of its
        world or rules, `history`, `backoff` or `features`.
    executor: any `concurrent.futures.Executor`, such as the result of a Dask client's `get_executor()`.
    threads: the number of threads to use if there is no `executor`. By default, one for each core.
    checkpoint: a file in which completed seeds are stored. Repeating the call resumes from that file,
        also with more seeds or with more values on any axis.
    """
    seed_list = _validate_seeds(seeds)
    axes: StudyAxes = {}
    if agents is not None:
        axes["agent"] = label_values("agents", agents, '["explorer", "gambler"]')
    if worlds is not None:
        axes["world"] = label_values("worlds", worlds, "[World(), World(8, 8)]")
    axes |= build_analysis_axes(feature_sets, histories)
    if vary is not None:
        add_varied_axes(axes, vary)

    base_analysis = Analysis.from_arguments(alphas, thresholds, history, backoff, unit)
    if schedules is not None:
        base_analysis = replace_grid_with_schedules(base_analysis, schedules)
    if models is not None:
        base_analysis = _replace_grid_with_models(base_analysis, models, axes)
    base_options = {
        "games": games,
        "agent": agent,
        "world": world,
        "rules": rules,
        "boards": boards,
        "slip": slip,
        "policy": policy,
        "extra_features": validate_names("extra_features", extra_features),
        "on_error": on_error,
        "threads": threads if executor is None else 1,
    }
    jobs = expand_jobs(
        axes,
        base_options,
        expand_analyses(axes, base_analysis),
        validate_optional_int("test_games", test_games),
    )
    if executor is not None:
        check_type(
            "executor", executor, Executor, "a concurrent.futures.Executor, such as client.get_executor()"
        )
    base_analysis.warn_of_unreached_merges({"episodes": min(job.game_count for job in jobs)})

    if checkpoint is None:
        metrics = _compute_metrics(jobs, seed_list, executor)
    else:
        from .checkpoints.checkpoint import CheckpointedStudy

        metrics = CheckpointedStudy(checkpoint, jobs, seed_list).compute_metrics(executor)
    source = "games" if "games" in axes else f"{jobs[0].game_count:,} games"
    if "agent" not in axes:
        source += f" of {get_agent_name(agent)}"
    game_counts = np.broadcast_to(np.reshape([job.game_count for job in jobs], (-1, 1, 1)), metrics.shape)
    data = label_records(
        reshape_to_axes(metrics, axes),
        reshape_to_axes(game_counts, axes),
        get_axis_labels(axes),
        seed_list,
        base_analysis,
    )
    return Runs(data, StudyDescription(base_analysis.settings, source, _get_reported_settings(jobs[0])))


def _validate_seeds(seeds: int | Iterable[int]) -> list[int]:
    """Returns the `seeds` argument as a list of distinct integers."""
    if not isinstance(seeds, Iterable):
        seeds = range(validate_int("seeds", seeds, 1))
    if isinstance(seeds, range) and seeds:
        # A range is valid if its endpoints are. Validating millions of values would take seconds.
        validate_int_list("seeds", [seeds[0], seeds[-1]])
        return validate_list("seeds", seeds, "[1, 2, 3]")
    seed_list = validate_int_list("seeds", seeds)
    if len(set(seed_list)) < len(seed_list):
        raise ArgumentError(
            "a seed is repeated, which would make the confidence intervals too narrow", "pass each seed once"
        )
    return seed_list


def _replace_grid_with_models(
    analysis: Analysis, models: Mapping[str, Model] | Iterable[Model], axes: StudyAxes
) -> Analysis:
    """Returns `analysis` with copies of `models`. Rejects the arguments that apply only to a grid."""
    if analysis.schedules or not analysis.has_default_grid:
        raise ArgumentError(
            "a study of models has no grid of alphas and thresholds, and no schedules",
            t"with {Option('models')}, omit {Option('alphas')}, {Option('thresholds')}, {Option('unit')} "
            t"and {Option('schedules')}, and give each model its own merge policy",
        )
    for name in ("history", "backoff"):
        if name in axes:
            raise ArgumentError(
                f"each model has its own {name}", f"instead of varying {name}, list a model for each value"
            )
    models_by_name = label_models(models)
    return analysis.replace_settings(models={name: model.copy() for name, model in models_by_name.items()})


def _get_reported_settings(job: Job) -> dict[str, Any]:
    """Returns the settings to report, without the agent and boards, which may be large or unpicklable."""
    simulation = job.simulation
    settings: dict[str, Any] = {}
    if simulation.boards:
        settings["boards"] = len(simulation.boards)
    else:
        settings["world"] = simulation.world
    settings["rules"] = simulation.rules
    settings["slip"] = simulation.slip
    settings["test_games"] = job.test_game_count
    if isinstance(simulation.agent, Model):
        settings["policy"] = simulation.policy
    if simulation.extra_features:
        settings["extra_features"] = simulation.extra_features
    return settings


def _compute_metrics(jobs: list[Job], seeds: list[int], executor: Executor | None) -> MetricRecords:
    """Runs each job for every seed. The result is indexed [job, seed, analysis]."""
    analyses = jobs[0].analyses
    metrics = np.empty((len(jobs), len(seeds), len(analyses)), analyses[0].record_dtype)
    seed_indices = {seed: index for index, seed in enumerate(seeds)}

    def record_batch(batch: CompletedBatch) -> None:
        metrics[batch.job_index, [seed_indices[seed] for seed in batch.seeds]] = batch.metrics

    run_jobs(executor, jobs, [seeds] * len(jobs), record_batch)
    return metrics
