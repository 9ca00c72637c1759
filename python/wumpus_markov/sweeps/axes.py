"""The additional axes of a study: the settings that it varies besides alpha and T, and their labels."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields, replace
from itertools import count, product
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from .._abbreviation import format_value
from .._validation import check_type, validate_choice, validate_list, validate_names
from ..errors import ArgumentError, Option
from ..models.base import Model, require_model
from ..models.merge_policies import MergeSchedule, RareMerge, RarePolicy
from ..wumpus.agents import get_agent_name
from ..wumpus.simulation import Simulation, SimulationOptions
from ..wumpus.world import Rules, World, resolve_rules, resolve_world
from .analysis import Analysis, ScheduleLabel
from .jobs import Job

type FeatureSets = Mapping[str, Iterable[str]] | Iterable[Iterable[str]]
type Schedules = Mapping[str, RarePolicy] | Iterable[RarePolicy]
type StudyAxes = dict[str, dict[Any, Any]]
"""Maps the name of each varied setting to its values, keyed by label."""

_GAMES_PER_TEST_GAME = 4
_WORLD_SETTINGS = [field.name for field in fields(World)]
_RULES_SETTINGS = [field.name for field in fields(Rules) if field.name != "name"]
_ANALYSIS_SETTINGS = ["features", "history", "backoff"]
_SIMULATION_SETTINGS = [name for name in SimulationOptions.__annotations__ if name not in ("seed", "threads")]
_VARIABLE_SETTINGS = ["games", *_SIMULATION_SETTINGS, *_WORLD_SETTINGS, *_RULES_SETTINGS, *_ANALYSIS_SETTINGS]
GAME_INDEPENDENT_SETTINGS = ["extra_features", *_ANALYSIS_SETTINGS]
"""The settings that change how games are recorded or modelled, but not how they are played."""


def get_default_label(value: Any) -> Any:
    """Returns the label of an axis value. A number, boolean or string is its own label."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        return "+".join(value) or "none"
    if callable(value) or hasattr(value, "act") or hasattr(value, "learn"):
        return get_agent_name(value)
    return str(value)


def label_values(
    name: str, values: Any, example: str, get_label: Callable[[Any], Any] = get_default_label
) -> dict[Any, Any]:
    """Returns the argument `name` as a dict by label. A mapping keeps its keys, and a list uses `get_label`.

    `example` is a valid argument, for the hint of an error.
    """
    if isinstance(values, Mapping) and values:
        items = [(str(key), value) for key, value in values.items()]
    else:
        items = [(get_label(value), value) for value in validate_list(name, values, example)]
    values_by_label = dict(items)
    if len(values_by_label) < len(items):
        raise ArgumentError(
            f"two of {name} have the same name", "pass each value once, or pass a dict that names each"
        )
    return values_by_label


def label_feature_sets(name: str, feature_sets: FeatureSets) -> dict[str, list[str]]:
    example = '[["breeze"], ["breeze", "stench"]]'
    if not isinstance(feature_sets, Mapping):
        feature_sets = [
            validate_names(name, features) for features in validate_list(name, feature_sets, example)
        ]
    sets_by_label = label_values(name, feature_sets, example)
    return {label: validate_names(name, features) for label, features in sets_by_label.items()}


def label_models(models: Mapping[str, Model] | Iterable[Model]) -> dict[str, Model]:
    """Validates a `models` argument, and returns it as a dict. A listed model's label is its `repr`."""
    models_by_label = label_values("models", models, "[MarkovModel(), TreeModel()]", repr)
    for model in models_by_label.values():
        require_model(model)
    return models_by_label


def replace_grid_with_schedules(analysis: Analysis, schedules: Schedules) -> Analysis:
    """Returns `analysis` with the validated `schedules`. A listed policy's label is its index."""
    if not analysis.has_default_grid:
        raise ArgumentError(
            "schedules replace the grid of alphas and thresholds",
            t"with {Option('schedules')}, omit {Option('alphas')}, {Option('thresholds')} "
            t"and {Option('unit')}",
        )
    example = "[MergeSchedule([(100, 5), (300, 3)]), RareMerge(alpha=100, threshold=3)]"
    indices = count()
    policies: dict[ScheduleLabel, RarePolicy] = label_values(
        "schedules", schedules, example, lambda _: next(indices)
    )
    for label, policy in policies.items():
        if not isinstance(policy, MergeSchedule | RareMerge):
            raise ArgumentError(
                f"schedule {label!r} is {format_value(policy)}",
                "pass a MergeSchedule or a RareMerge; replicate(models=...) studies any other model",
            )
    return analysis.replace_settings(schedules=policies)


def build_analysis_axes(feature_sets: FeatureSets | None, histories: Iterable[int] | None) -> StudyAxes:
    axes: StudyAxes = {}
    if feature_sets is not None:
        axes["features"] = label_feature_sets("feature_sets", feature_sets)
    if histories is not None:
        axes["history"] = label_values("histories", histories, "[1, 2, 3]")
    return axes


def add_varied_axes(axes: StudyAxes, vary: Mapping[str, Any]) -> None:
    """Adds an axis to `axes` for each item of the `vary` argument."""
    check_type("vary", vary, Mapping, 'a dict, such as {"slip": [0, 0.05]}')
    for name, values in vary.items():
        validate_choice("a setting in vary", name, _VARIABLE_SETTINGS)
        if name in axes:
            raise ArgumentError(f"{name} is varied twice", "pass its values once")
        if name == "features":
            axes[name] = label_feature_sets("the values of features", values)
        else:
            axes[name] = label_values(f"the values of {name}", values, "[0, 1]")


def get_axis_labels(axes: StudyAxes) -> dict[str, list[Any]]:
    return {name: list(values_by_label) for name, values_by_label in axes.items()}


def _get_analysis_axis_names(axes: StudyAxes) -> list[str]:
    return [name for name in axes if name in _ANALYSIS_SETTINGS]


def _get_simulation_axis_names(axes: StudyAxes) -> list[str]:
    return [name for name in axes if name not in _ANALYSIS_SETTINGS]


def _iterate_combinations(axes: StudyAxes, names: list[str]) -> Iterator[dict[str, Any]]:
    """Yields the Cartesian product of the named axes' values, with the last axis varying fastest."""
    for values in product(*(axes[name].values() for name in names)):
        yield dict(zip(names, values, strict=True))


def expand_analyses(axes: StudyAxes, base_analysis: Analysis) -> list[Analysis]:
    """Returns a copy of `base_analysis` for each combination of values on the analysis axes."""
    combinations = _iterate_combinations(axes, _get_analysis_axis_names(axes))
    return [base_analysis.replace_settings(**combination) for combination in combinations]


def expand_jobs(
    axes: StudyAxes, base_options: Mapping[str, Any], analyses: list[Analysis], test_games: int | None
) -> list[Job]:
    """Returns a job that runs `analyses` for each combination of values on the simulation axes."""
    jobs = []
    names = _get_simulation_axis_names(axes)
    for labels in product(*(axes[name] for name in names)):
        combination = {name: axes[name][label] for name, label in zip(names, labels, strict=True)}
        options = {**base_options, **combination}
        game_count = options.pop("games")
        rules_changes = {name: options.pop(name) for name in _RULES_SETTINGS if name in combination}
        world_changes = {name: options.pop(name) for name in _WORLD_SETTINGS if name in combination}
        rules = resolve_rules(options["rules"])
        options["rules"] = replace(rules, **rules_changes)
        if world_changes:
            options["world"] = replace(resolve_world(options["world"], rules), **world_changes)
        simulation = Simulation(**cast(SimulationOptions, options))
        agent_label = str(labels[names.index("agent")]) if "agent" in names else None
        game_count = simulation.resolve_game_count(game_count)
        # Boards repeat, so further games on them are not held out.
        default_test_count = 0 if simulation.boards else game_count // _GAMES_PER_TEST_GAME
        test_game_count = default_test_count if test_games is None else test_games
        jobs.append(Job(simulation, game_count, test_game_count, analyses, agent_label))
    return jobs


def reshape_to_axes(metrics: NDArray[Any], axes: StudyAxes) -> NDArray[Any]:
    """Converts an array indexed [simulation, seed, analysis] to one indexed by each axis and then by seed."""
    sizes = {name: len(values) for name, values in axes.items()} | {"seed": metrics.shape[1]}
    input_order = [*_get_simulation_axis_names(axes), "seed", *_get_analysis_axis_names(axes)]
    unflattened = metrics.reshape([sizes[name] for name in input_order])
    return unflattened.transpose([input_order.index(name) for name in (*axes, "seed")])
