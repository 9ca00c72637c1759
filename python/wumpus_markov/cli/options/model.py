"""The options that define a model, and model specifications such as `tree:max_states=50`."""

import inspect
from dataclasses import asdict, dataclass
from typing import Annotated, Any

from typer import Option

import wumpus_markov as wm

from ..._validation import validate_choice
from ...errors import ArgumentError
from ..parsing import drop_unset, parse_assignment, parse_scalar, split_commas, to_flag
from .group import HelpSection, OptionGroup
from .types import TextList

# The classes are named instead of imported, so that a command imports only the model that it uses.
_MODEL_CLASS_NAMES = {
    "markov": "MarkovModel",
    "tree": "TreeModel",
    "mixture": "MixtureModel",
    "ipam": "IPAM",
    "longest-match": "LongestMatch",
}
_MODEL_NAMES = ", ".join(_MODEL_CLASS_NAMES)
MODEL_SPECIFICATION_HELP = f"{_MODEL_NAMES}; or with settings, as tree:max_states=50"


def parse_schedule(text: str, unit: str = "episodes") -> wm.MergeSchedule:
    """Parses pairs COUNT:THRESHOLD. They are separated by commas, or by "+" within a model specification."""
    try:
        pairs = (item.split(":") for item in split_commas(text.split("+")))
        merges = [(int(count), int(threshold)) for count, threshold in pairs]
    except ValueError:
        raise ArgumentError(
            f"--schedule has {text!r}", "pass pairs of a count and a threshold, such as 100:5,300:3"
        ) from None
    return wm.MergeSchedule(merges, unit)


def _combine_merge_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Replaces the settings of a Markov model's merge policy by one `merge` argument."""
    settings = dict(settings)
    merge_names = ("alpha", "threshold", "schedule", "unit", "max_states")
    merge_settings = {name: settings.pop(name) for name in merge_names if name in settings}
    parameter_names = merge_settings.keys() - {"unit"}
    if parameter_names == {"alpha", "threshold"}:
        settings["merge"] = wm.RareMerge(**merge_settings)
    elif parameter_names == {"schedule"}:
        settings["merge"] = parse_schedule(str(merge_settings.pop("schedule")), **merge_settings)
    elif merge_settings.keys() == {"max_states"}:
        settings["merge"] = wm.BestFirstMerge(**merge_settings)
    elif merge_settings:
        raise ArgumentError(
            "the merge options are incomplete or conflict",
            "pass either --alpha with --threshold, or --schedule, or --max-states",
        )
    return settings


def _build_model(name: str, settings: dict[str, Any]) -> wm.Model:
    validate_choice("--model", name, _MODEL_CLASS_NAMES)
    model_class = getattr(wm, _MODEL_CLASS_NAMES[name])
    if name == "markov":
        settings = _combine_merge_settings(settings)
    if unsupported := settings.keys() - inspect.signature(model_class).parameters.keys():
        raise ArgumentError(
            f"{to_flag(min(unsupported))} does not apply to --model {name}", "omit that option"
        )
    model: wm.Model = model_class(**settings)
    return model


def parse_model_specifications(texts: TextList) -> dict[str, wm.Model] | None:
    """Parses a list such as `markov,ipam,tree:max_states=50,history=2`. The keys are the specifications."""
    specifications: list[str] = []
    for item in split_commas(texts):
        # Commas separate both models and settings. A bare NAME=VALUE belongs to the preceding model.
        if specifications and "=" in item and ":" not in item:
            specifications[-1] += f",{item}"
        else:
            specifications.append(item)
    models = {}
    for specification in specifications:
        name, _, settings_text = specification.partition(":")
        settings = {}
        for assignment in split_commas([settings_text]):
            setting, value = parse_assignment("model", assignment, "tree:max_states=50")
            settings[setting] = parse_scalar(value)
        models[specification] = _build_model(name, settings)
    return models or None


@dataclass(frozen=True, kw_only=True)
class ModelOptions(OptionGroup):
    help_section = HelpSection.MODEL

    model: Annotated[str | None, Option(help=f"The type of model: {_MODEL_NAMES}.")] = None
    history: Annotated[int | None, Option(help="Past actions to use (markov: 1, tree: 8).")] = None
    alpha: Annotated[int | None, Option(help="The number of episodes between merges of rare nodes.")] = None
    threshold: Annotated[int | None, Option(help="Nodes with at most this many visits are rare.")] = None
    schedule: Annotated[
        str | None, Option(help="Instead of alpha, the count and threshold of each merge: 100:5,300:3.")
    ] = None
    unit: Annotated[str | None, Option(help="What alpha or a schedule counts: episodes or steps.")] = None
    max_states: Annotated[int | None, Option(help="A budget: best-first merging, or a tree's leaves.")] = None
    backoff: Annotated[
        bool | None,
        Option("--backoff/--no-backoff", help="Predict from broader counts in a new context; on by default."),
    ] = None
    per_player: Annotated[bool | None, Option("--per-player", help="Keep counts for each player.")] = None
    arcs: Annotated[bool | None, Option("--arcs", help="Count next states, for the graph.")] = None
    state_history: Annotated[int | None, Option(help="Past states for a tree to use.")] = None
    max_bytes: Annotated[int | None, Option(help="The mixture's memory budget.")] = None
    decay: Annotated[float | None, Option(help="The weight that IPAM keeps on the past; by default 0.8.")] = (
        None
    )
    max_length: Annotated[int | None, Option(help="The longest history for longest-match.")] = None

    def to_settings(self) -> dict[str, Any]:
        """Returns the options that are set."""
        return drop_unset(**asdict(self))

    def build_model(self, default_name: str) -> wm.Model:
        """Returns an untrained model. `default_name` is its type if `--model` is not set."""
        settings = self.to_settings()
        name = settings.pop("model", default_name)
        return _build_model(name, settings)
