"""Conversion of the core's descriptions of a table to a `Schema`, with the reason for each column's role."""

import json
from copy import replace
from typing import Any

from ..errors import Call
from .schema import OPTION_NAMES, ROLES, ColumnRole, Schema

_INFERENCE_REASONS = {
    "feature": "no other role",
    "measurement": "nearly unique numbers",
    "counter": "resets in each episode",
    "scope": "episode ids are unique only within it",
    "left out": "not among the features",
}


def _convert_options(core_options: dict[str, Any]) -> Schema:
    """Returns the schema for the JSON form of the core's `ReadOptions`."""
    values = {name: core_options[name] for name in OPTION_NAMES}
    for role in core_options["inferred_roles"]:
        # An absent episode column must be stated, and any other role defaults to none.
        if role != "episode":
            values[role] = values[role] or None
    values["measurements"] = values["measurements"] or None
    return Schema(**values)


def _explain_roles(
    schema: Schema, inferred_options: list[str], open_options: list[str], excluded_columns: dict[str, str]
) -> dict[str, ColumnRole]:
    """Returns the role and the reason of each column of `schema` and of `excluded_columns`."""
    columns = {name: ColumnRole("left out", reason) for name, reason in excluded_columns.items()}
    for name, (role, reason) in schema.columns.items():
        last_role = role.rpartition(", ")[2]
        option = "features" if last_role in ("feature", "measurement") else last_role
        if option in open_options:
            reason = "proposed"
        elif option in inferred_options:
            reason = _INFERENCE_REASONS.get(last_role, "conventional name")
        columns[name] = ColumnRole(role, reason)
    return columns


def parse_stored_schema(options_json: str, excluded_columns: dict[str, str]) -> Schema:
    """Returns the schema of a log or a model, from its `schema_json`."""
    core_options = json.loads(options_json)
    schema = _convert_options(core_options)
    columns = _explain_roles(schema, core_options["inferred_roles"], [], excluded_columns)
    for name, column in columns.items():
        # A log does not record whether its features were given.
        if column.reason == "given" and column.role not in ROLES:
            columns[name] = column._replace(reason="")
    return replace(schema, _inferred_columns=columns)


def parse_report(report_json: str, call: Call, *, infers_features: bool) -> Schema:
    """Returns the schema in the result of `_core.infer_schema`. `call` reads the same table."""
    report = json.loads(report_json)
    schema = _convert_options(report["options"])
    questions = {question["option"]: question["reason"] for question in report["questions"]}
    inferred_options = report["options"]["inferred_roles"] + ["features"] * infers_features
    explained_columns = _explain_roles(
        schema, inferred_options, list(questions), dict(report["excluded_columns"])
    )
    columns = {}
    for name in report["column_names"]:
        unused_reason = "reserved" if name.startswith("_") else _INFERENCE_REASONS["left out"]
        role, reason = explained_columns.get(name, ColumnRole("left out", unused_reason))
        checks_order = name in report["checked_columns"] and role != "order_by"
        columns[name] = ColumnRole(role, f"{reason}; checks the order" if checks_order else reason)
    return replace(
        schema,
        _inferred_columns=columns,
        _questions={name: (getattr(schema, name), reason) for name, reason in questions.items()},
        _call=call,
    )
