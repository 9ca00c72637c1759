"""Upgrade of a checkpoint file to the current schema, when the file is opened.

Version 1 has a table `study`, whose one row is the `repr` of a tuple of all the settings. Its table
`seeds` has the concatenated records of all variants for each seed. Those records lack the field `repeats`.

Version 2 has the current tables `variants` and `figures`. Each variant's document is a flat object that
includes the agent and the cells. Records that were converted from version 1 still lack `repeats`.
"""

import ast
import re
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from ...errors import ModelFileError
from ...wumpus.agents import BUILTIN_AGENT_NAMES
from ...wumpus.simulation import Simulation
from ...wumpus.world import Rules, World
from ..analysis import Analysis
from .agent_identity import AgentIdentity
from .database import SCHEMA_VERSION, CheckpointDatabase, RecordChunk, build_unusable_file_error
from .records import Field, RecordLayout
from .variants import Variant, build_settings

type _V2Document = dict[str, Any]

_V1_FIELDS = [
    Field("total", "<i4", is_per_cell=False),
    Field("baseline_correct", "<i4", is_per_cell=False),
    Field("baseline_states", "<i4", is_per_cell=False),
    Field("majority", "<i4", is_per_cell=False),
    Field("reserved", "<i4", is_per_cell=False),
    Field("baseline_backed_off", "<i4", is_per_cell=False),
    Field("baseline_unpredicted", "<i4", is_per_cell=False),
    Field("correct", "<i4", is_per_cell=True),
    Field("n_states", "<i4", is_per_cell=True),
    Field("peak_states", "<i4", is_per_cell=True),
]
_V2_FIELDS = [*_V1_FIELDS, Field("repeats", "<i4", is_per_cell=False)]


def upgrade_schema(database: CheckpointDatabase) -> None:
    """Initializes a new file or migrates an old one, within the caller's transaction."""
    [[version]] = database.execute_statement("PRAGMA user_version")
    if version > SCHEMA_VERSION:
        raise ModelFileError(
            f"{database.path} is a checkpoint of version {version}, from a newer release",
            "upgrade wumpus_markov",
        )
    if version == SCHEMA_VERSION:
        return
    if version < 2:
        is_new = not database.execute_statement("SELECT 1 FROM sqlite_master")
        database.create_document_table("variants")
        database.create_record_table()
        if not is_new:
            _convert_v1_to_v2(database)
    _convert_v2_to_v3(database)
    database.execute_statement(f"PRAGMA user_version = {SCHEMA_VERSION}")


def _get_cell_axes(document: _V2Document) -> dict[str, list[Any]]:
    if document["models"]:
        return {"model": document["models"]}
    return {"threshold": document["thresholds"], "alpha": document["alphas"]}


def _convert_v2_agent(name: str, code_digest: str | None, data_digest: str | None) -> AgentIdentity:
    if code_digest is not None:
        return AgentIdentity("python", name)
    return AgentIdentity("builtin" if data_digest is None else "model", name, digest=data_digest)


def _convert_v2_to_v3(database: CheckpointDatabase) -> None:
    """Rewrites the documents. The records keep their bytes, because each document describes their layout."""
    database.create_document_table("agents")
    agent_ids: dict[tuple[Any, ...], int] = {}
    for variant_id, document in database.read_documents("variants").items():
        agent = tuple(document["agent"])
        if agent not in agent_ids:
            agent_ids[agent] = database.add_document("agents", vars(_convert_v2_agent(*agent)))
        settings = {"unit": None} | document
        for name in ("agent", "alphas", "thresholds", "models"):
            settings.pop(name, None)
        v1_variant = Variant(agent_ids[agent], settings, RecordLayout(_get_cell_axes(document), _V1_FIELDS))
        v2_variant = Variant(agent_ids[agent], settings, RecordLayout(_get_cell_axes(document), _V2_FIELDS))
        query = "SELECT DISTINCT length(record) FROM figures WHERE variant = ?"
        record_sizes = {size for [size] in database.execute_statement(query, variant_id)}
        v1_size = v1_variant.layout.dtype.itemsize
        variant = v1_variant if record_sizes == {v1_size} else v2_variant
        database.write_document("variants", variant_id, variant.to_document())
        if v1_size in record_sizes and variant is v2_variant:
            _move_v1_records(database, variant_id, v1_variant)


def _move_v1_records(database: CheckpointDatabase, variant_id: int, v1_variant: Variant) -> None:
    """Moves the records of `variant_id` that lack `repeats` to the new variant `v1_variant`."""
    new_variant_id = database.add_document("variants", v1_variant.to_document())
    for chunk in list(database.read_records(variant_id, v1_variant.layout.dtype)):
        database.write_records(new_variant_id, chunk)
        database.delete_records(variant_id, chunk.seeds)


def _convert_v1_to_v2(database: CheckpointDatabase) -> None:
    try:
        [[fingerprint]] = database.execute_statement("SELECT fingerprint FROM study")
        documents = list(_parse_v1_variants(fingerprint))
        dtype = RecordLayout(_get_cell_axes(documents[0]), _V1_FIELDS).dtype
    except ValueError, TypeError, LookupError, SyntaxError:
        raise build_unusable_file_error(database.path, "its settings are corrupt") from None
    variant_ids = [database.add_document("variants", document) for document in documents]
    for seed, content in database.iterate_rows("SELECT seed, numbers FROM seeds"):
        is_valid = type(content) is bytes and len(content) == dtype.itemsize * len(variant_ids)
        if not (is_valid and str(seed).isdecimal()):
            continue  # The row is corrupt, so the study runs this seed again.
        for variant_id, records in zip(variant_ids, np.frombuffer(content, dtype)[:, None], strict=True):
            database.write_records(variant_id, RecordChunk([int(seed)], records))
    database.execute_statement("DROP TABLE study")
    database.execute_statement("DROP TABLE seeds")


def _evaluate_literal(node: ast.expr) -> Any:
    """Extends `ast.literal_eval` to `World(...)`, `Rules(...)` and NumPy scalars, executing no code."""
    match node:
        case ast.List(items) | ast.Tuple(items):
            return [_evaluate_literal(item) for item in items]
        case ast.Dict(keys, values):
            pairs = zip(keys, values, strict=True)
            return {_evaluate_literal(key): _evaluate_literal(value) for key, value in pairs if key}
        case ast.Call(ast.Name(class_name), keywords=keywords):
            settings_class = {"World": World, "Rules": Rules}[class_name]
            return settings_class(
                **{str(keyword.arg): _evaluate_literal(keyword.value) for keyword in keywords}
            )
        case ast.Call(args=arguments):  # A NumPy scalar, such as np.float64(0.1).
            return _evaluate_literal(arguments[0])
        case _:
            return ast.literal_eval(node)


def _convert_v1_agent(name: str, duplicate_index: int) -> list[str | None]:
    """Returns version 2's name, code digest and data digest. `duplicate_index` separates equal names."""
    if name in BUILTIN_AGENT_NAMES:
        return [name, None, None]
    if re.fullmatch("[0-9a-f]{64}", name):  # A model was stored as the SHA-256 of its saved bytes.
        return ["model", None, name]
    return [name, "unknown", str(duplicate_index)]


def _parse_v1_variants(fingerprint: str) -> Iterator[_V2Document]:
    """Yields the variants in the order in which each seed's records are concatenated."""
    _, game_count, simulations, feature_sets, grids = _evaluate_literal(
        ast.parse(fingerprint, mode="eval").body
    )
    for index, options in enumerate(simulations):
        agent = _convert_v1_agent(options["agent"], simulations[:index].count(options))
        # The settings exclude the agent, so any valid agent serves as a placeholder.
        simulation = Simulation(**options | {"agent": BUILTIN_AGENT_NAMES[0]})
        for features, grid in product(feature_sets, grids):
            analysis = Analysis(**grid, features=features)
            cells = {"alphas": analysis.alphas, "thresholds": analysis.thresholds, "models": None}
            yield build_settings(simulation, game_count, analysis) | cells | {"agent": agent}
