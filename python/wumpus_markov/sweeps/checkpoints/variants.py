"""The stored description of a variant, which determines whether a study may reuse that variant's records."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

from ..._abbreviation import shorten_text
from ...models.base import Model
from ...wumpus.simulation import Simulation
from ..analysis import Analysis
from ..custom_learning import has_custom_learn
from .records import Field, RecordLayout

type VariantSettings = dict[str, Any]
"""A JSON object. Released checkpoints contain its keys and values, so they must not change."""

TEST_GAMES_KEY = "test_games"
"""A setting that older variants lack. They have no held-out metrics, and so match any value."""


@dataclass(frozen=True)
class Variant:
    agent_id: int
    settings: VariantSettings
    """Every setting other than the agent and the cells."""
    layout: RecordLayout

    def to_document(self) -> dict[str, Any]:
        return {
            "agent": self.agent_id,
            "settings": self.settings,
            "cells": list(self.layout.cell_axes.items()),
            "fields": self.layout.fields,
        }

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> Self:
        layout = RecordLayout(dict(document["cells"]), [Field(*field) for field in document["fields"]])
        return cls(document["agent"], document["settings"], layout)


def compute_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def build_settings(simulation: Simulation, game_count: int, analysis: Analysis) -> VariantSettings:
    # A board's name does not affect its games.
    boards = [asdict(board) | {"name": ""} for board in simulation.boards]
    settings = {
        "games": game_count,
        "rules": asdict(simulation.rules),
        "world": asdict(simulation.world),
        "boards": compute_digest(json.dumps(boards).encode()) if boards else None,
        "slip": simulation.slip,
        "policy": simulation.policy,
        "on_error": simulation.on_error,
        "extra_features": simulation.extra_features,
        "features": analysis.features,
        "history": analysis.history,
        "backoff": analysis.backoff,
        "unit": None if analysis.models or analysis.schedules else analysis.unit,
    }
    # The round trip converts tuples to lists, so that the result compares equal to stored settings.
    return dict(json.loads(json.dumps(settings)))


def _build_model_key(model: Model) -> str:
    """An untrained model is identified by its `repr`, which is independent of the saved format.

    The key of a model with a custom `learn` also has its public attributes that JSON can represent.
    """
    key = repr(model) + (f" {compute_digest(model._core.to_bytes())}" if model.n_steps else "")
    if has_custom_learn(model):
        attributes = {name: value for name, value in sorted(vars(model).items()) if not name.startswith("_")}
        key += f" with custom learn {json.dumps(attributes, skipkeys=True, default=lambda _: None)}"
    return key


def build_layout(analysis: Analysis) -> RecordLayout:
    """Returns the layout of `analysis.record_dtype`. Models and schedules are keyed by their settings."""
    cell_axes = analysis.cell_axes
    if analysis.models:
        cell_axes = {"model": [_build_model_key(model) for model in analysis.models.values()]}
    if analysis.schedules:
        cell_axes = {"schedule": [json.dumps(asdict(policy)) for policy in analysis.merge_policies]}
    dtype = analysis.record_dtype
    fields = [Field(name, dtype[name].base.str, bool(dtype[name].shape)) for name in dtype.names or ()]
    return RecordLayout(cell_axes, fields)


def _describe_difference(name: str, stored_value: Any, requested_value: Any) -> str:
    if isinstance(stored_value, dict) and isinstance(requested_value, dict):
        key = next(key for key in requested_value if stored_value.get(key) != requested_value[key])
        return _describe_difference(f"{key} in {name}", stored_value.get(key), requested_value[key])
    return f"{name} was {shorten_text(str(stored_value), 80)}, not {shorten_text(str(requested_value), 80)}"


def find_disjoint_setting(
    stored_variants: Sequence[Variant], requested_settings: Sequence[VariantSettings], layout: RecordLayout
) -> str | None:
    """Describes a setting or cell axis that has no requested value among its stored values, if one exists."""
    for axis, values in layout.cell_axes.items():
        stored_axes = [variant.layout.cell_axes.get(axis) for variant in stored_variants]
        if all(set(values).isdisjoint(stored_axis or ()) for stored_axis in stored_axes):
            return _describe_difference(f"{axis}s", stored_axes[0], values)
    for name in requested_settings[0]:
        stored_values = [variant.settings.get(name) for variant in stored_variants]
        if name == TEST_GAMES_KEY and None in stored_values:
            continue
        if not any(settings[name] in stored_values for settings in requested_settings):
            return _describe_difference(name, stored_values[0], requested_settings[0][name])
    return None
