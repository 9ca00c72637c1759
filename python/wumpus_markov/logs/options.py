"""The options of the functions that read a table, and their validation."""

import json
from collections.abc import Iterable, Mapping
from copy import replace
from typing import Any, NamedTuple, Protocol, TypedDict

from .. import _core
from .._validation import check_type, validate_choice
from ..errors import ArgumentError, Option
from .schema import OPTION_NAMES, ROLES, Schema, list_role_columns

type ColumnNames = str | Iterable[str] | None
type Bins = Mapping[str, int | Iterable[float]]


class _Model(Protocol):
    """Any model. Its base class is in a higher layer, so it cannot be imported here."""

    _core: _core.Model


class ReadOptions(TypedDict, total=False):
    """The keyword arguments that `read_log` documents."""

    schema: Schema | None
    action: ColumnNames
    episode: ColumnNames
    scope: ColumnNames
    player: ColumnNames
    start: ColumnNames
    counter: str | None
    end: ColumnNames
    features: Iterable[str] | None
    measurements: Iterable[str] | None
    ignore: Iterable[str] | None
    after: Iterable[str] | None
    opponent: Iterable[str] | None
    bins: Bins | None
    order_by: ColumnNames
    missing_action: str | None
    time_format: str | None
    legal: str | None
    like: _Model | None
    encoding: str | None


class ValidatedOptions(NamedTuple):
    """`ReadOptions` in the types that `_core.Reader` takes."""

    json: str
    """The JSON form of the core's `ReadOptions`."""
    like: _core.Model | None
    encoding: str | None
    arguments: tuple[str, ...]
    """The given options as Python keyword arguments, for the call in an error's hint."""


def _validate_encoding(encoding: str | None) -> str | None:
    try:
        # Unlike `codecs.lookup`, `str.encode` also rejects codecs that are not text encodings.
        "a".encode(encoding or "utf-8")
    except LookupError, ValueError:
        raise ArgumentError(
            f"the encoding {encoding!r} is unknown", 'pass an encoding such as "cp1252"'
        ) from None
    return encoding


def _validate_model(model: object) -> _core.Model | None:
    core_model = getattr(model, "_core", None)
    if model is not None and not isinstance(core_model, _core.Model):
        raise ArgumentError(f"like is of type {type(model).__name__}", "pass the model that will use the log")
    return core_model


def _override_schema(schema: Schema, overrides: dict[str, Any], model: _core.Model | None) -> Schema:
    """Returns `schema` with the validated `overrides`. A column to which they give a role is no feature."""
    if model is not None and model.features:
        schema = replace(schema, features=None, measurements=None, after=[], bins={})
    if schema.features is not None and "features" not in overrides:
        role_options = {*ROLES, "after", "ignore"} - {"counter"}
        used_names = {
            name for option in role_options for name in list_role_columns(overrides.get(option)) or ()
        }
        overrides = overrides | {"features": [name for name in schema.features if name not in used_names]}
    features = overrides.get("features") or []
    sources = {*features, *overrides.get("after", schema.after), *overrides.get("opponent", schema.opponent)}
    remaining_options: dict[str, Any] = {
        "measurements": [name for name in schema.measurements or () if name in features] or None,
        "bins": {name: binning for name, binning in schema.bins.items() if name in sources},
    }
    return replace(schema, **remaining_options | overrides)


def validate_options(
    options: ReadOptions, *, is_file: bool, detects_measurements: bool = False
) -> ValidatedOptions:
    """Validates `options` for the core.

    is_file: whether the logs record the rows that were read, by which a model recognizes them.
    detects_measurements: whether columns listed in `features` may become measurements.
    """
    for name in options:
        validate_choice("an option", name, ReadOptions.__annotations__)
    model = _validate_model(options.get("like"))
    values: dict[str, Any] = {
        name: options.get(name) for name in OPTION_NAMES if options.get(name) is not None
    }
    schema = Schema(**values)
    given_values = {name: getattr(schema, name) for name in values}
    arguments = [Option(name, value).render("python") for name, value in given_values.items()]
    if (base_schema := options.get("schema")) is not None:
        check_type("schema", base_schema, Schema, "the result of infer_schema or of Schema.load")
        schema = _override_schema(base_schema, given_values, model)
        arguments.insert(0, "schema=schema")
    if model is not None:
        arguments.insert(0, "like=model")
    encoding = _validate_encoding(schema.encoding or (model.encoding if model else None))
    core_options = {name: getattr(schema, name) for name in OPTION_NAMES}
    core_options |= {role: list_role_columns(core_options[role]) for role in ROLES}
    core_options |= {
        "encoding": encoding,
        "is_explicit": base_schema is not None,
        "is_file": is_file,
        "detects_measurements": detects_measurements,
    }
    return ValidatedOptions(json.dumps(core_options), model, encoding, tuple(arguments))
