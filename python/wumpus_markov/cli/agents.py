"""Agent specifications: a built-in agent's name, a saved model's path, or a Python PATH[:NAME]."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import wumpus_markov as wm

from ..errors import ArgumentError
from ..logs.files import expand_path
from ..wumpus.agent_discovery import list_python_files
from ..wumpus.agents import BUILTIN_AGENT_NAMES
from .parsing import split_commas

AGENT_HELP = (
    f"{', '.join(BUILTIN_AGENT_NAMES)}, a saved model, or Python as a directory, FILE.py or FILE.py:NAME"
)


def _find_agent_path(specification: str) -> Path | None:
    """Returns the existing file or directory that `specification` names, with or without its :NAME suffix."""
    if specification in BUILTIN_AGENT_NAMES:
        return None
    for candidate in (specification, specification.rpartition(":")[0]):
        if os.path.exists(candidate):
            return Path(candidate)
    return None


def is_python_source(path: Path) -> bool:
    return any(file.suffix == ".py" for file in list_python_files(path))


def list_agent_files(*specifications: str) -> Iterator[Path]:
    """Yields the files that the agents are loaded from. A specification may be a comma-separated list."""
    for specification in {*specifications, *split_commas(list(specifications))}:
        if path := _find_agent_path(specification):
            yield from list_python_files(path) or expand_path(path, is_quiet=True)


def resolve_agent(specification: str) -> Any:
    """Returns a built-in agent's name, a loaded Python agent, or a loaded model."""
    if specification in BUILTIN_AGENT_NAMES:
        return specification
    if path := _find_agent_path(specification):
        has_name_suffix = path != Path(specification)
        if is_python_source(path):
            return wm.load_agent(path, specification.rpartition(":")[2] if has_name_suffix else None)
        if path.is_file() and not has_name_suffix:
            return wm.load(specification)
    raise ArgumentError(f"the agent {specification!r} is unknown", f"pass {AGENT_HELP}")
