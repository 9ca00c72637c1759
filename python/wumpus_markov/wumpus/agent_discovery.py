"""Finds the file of a directory that defines an agent, and the agent among a module's attributes."""

import re
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from ..errors import ArgumentError
from .courses import has_holder_interface, has_uci_interface


class _AgentPattern(NamedTuple):
    regex: str
    tier: int
    """A file with a lower tier is chosen at any depth, so a helper named `act` hides no course's agent."""


# The definitions of an agent, in order of precedence. A course's directory also contains its simulator and
# sample agents, so the agent's file is chosen by reading the files, not by running them.
_HOLDER_MODULE_REGEX = r"^def +PyAgent_Process\b"
_HOLDER_CLASS_REGEX = r"^class +Agent\b(?s:.*?)^[ \t]+def +Process\b"
_AGENT_PATTERNS = (
    _AgentPattern(_HOLDER_MODULE_REGEX, 0),
    _AgentPattern(r"^class +MyAI\b", 0),
    _AgentPattern(_HOLDER_CLASS_REGEX, 0),
    _AgentPattern(r"^def +act\b", 1),
    _AgentPattern(r"^[ \t]+def +act\b", 2),
    _AgentPattern(r"^[ \t]+def +Process\b", 3),
)
_RULES_BY_REGEX = {
    _HOLDER_MODULE_REGEX: "holder",
    r"^class +MyAI\b(?s:.*?)^[ \t]+def +getAction\b": "uci",
    _HOLDER_CLASS_REGEX: "holder",
}
_PREFERRED_FILE_NAMES = ("pyagent.py", "myai.py", "agent.py")
_BACKUP_WORD = re.compile(r"(?<![a-z])(backups?|bak|copy|old)(?![a-z])", re.IGNORECASE)
_NO_AGENT_HINT = "define a function act, a class with act, PyAgent_Process, a class Agent or a class MyAI"


class _FileRank(NamedTuple):
    """The sort key of a file that defines an agent. The file with the lowest key is chosen."""

    is_backup: bool
    tier: int
    depth: int
    pattern_index: int
    lacks_preferred_name: bool


def list_python_files(path: Path) -> list[Path]:
    """Returns the non-hidden Python files at any depth under the directory `path`, or `[path]` for a file."""
    if not path.is_dir():
        return [path]
    return [
        file
        for file in sorted(path.rglob("*.py"))
        if file.is_file() and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]


def _read_source(file: Path) -> str:
    return file.read_text("utf-8-sig", "replace")


def _rank_file(relative_path: Path, source: str) -> _FileRank | None:
    """Returns None if `source` defines no agent."""
    for pattern_index, pattern in enumerate(_AGENT_PATTERNS):
        if re.search(pattern.regex, source, re.MULTILINE):
            return _FileRank(
                is_backup=bool(_BACKUP_WORD.search(str(relative_path))),
                tier=pattern.tier,
                depth=len(relative_path.parts),
                pattern_index=pattern_index,
                lacks_preferred_name=relative_path.name.lower() not in _PREFERRED_FILE_NAMES,
            )
    return None


def find_agent_file(path: Path) -> Path:
    """Returns the file that defines the agent in the directory `path`, or `path` itself for a file."""
    if not path.is_dir():
        return path
    ranks = {
        file: rank
        for file in list_python_files(path)
        if (rank := _rank_file(file.relative_to(path), _read_source(file)))
    }
    if not ranks:
        raise ArgumentError(f"{path.name} has no agent", _NO_AGENT_HINT)
    best_rank = min(ranks.values())
    candidates = [file for file, rank in ranks.items() if rank == best_rank]
    if len(candidates) > 1:
        file_names = " and ".join(str(file.relative_to(path)) for file in candidates[:2])
        if len(candidates) > 2:
            file_names += f", and in {len(candidates) - 2:,} more"
        hint = "keep one, or name it agent.py" if best_rank.lacks_preferred_name else "keep one"
        raise ArgumentError(f"{path.name} has an agent in both {file_names}", hint)
    return candidates[0]


def detect_course_rules(agent_file: Path) -> str | None:
    """Returns the rules of the course that `agent_file` was written for, if any, without executing it."""
    source = _read_source(agent_file)
    matches = (rules for regex, rules in _RULES_BY_REGEX.items() if re.search(regex, source, re.MULTILINE))
    return next(matches, None)


def _select_class(candidates: set[type], module: ModuleType, file: Path) -> type:
    """Prefers a class that `module` defines, then a subclass to its base, and then the name `Agent`."""
    candidates = {cls for cls in candidates if cls.__module__ == module.__name__} or candidates
    candidates = candidates - {base for cls in candidates for base in cls.__mro__[1:]}
    candidates = {cls for cls in candidates if cls.__name__ == "Agent"} or candidates
    if len(candidates) > 1:
        first_name, second_name, *_ = sorted(cls.__name__ for cls in candidates)
        raise ArgumentError(
            f"{file.name} has the agents {first_name} and {second_name}", "keep one, or name it Agent"
        )
    return candidates.pop()


def find_agent(module: ModuleType, file: Path) -> Any:
    """Returns the agent that `module` defines. `file` is the module's path, for error messages.

    A course's agent takes precedence over anything named `act`, unless `module` only imports that agent and
    defines its own `act`.
    """

    def is_defined_in_module(value: object) -> bool:
        return getattr(value, "__module__", None) == module.__name__

    attributes = vars(module)
    classes = {value for value in attributes.values() if isinstance(value, type)}
    act_classes = {cls for cls in classes if hasattr(cls, "act")}
    defines_act = any(map(is_defined_in_module, [attributes.get("act"), *act_classes]))

    def takes_precedence(course_agent: object) -> bool:
        return is_defined_in_module(course_agent) or not defines_act

    if "PyAgent_Process" in attributes and takes_precedence(attributes["PyAgent_Process"]):
        return module
    if has_uci_interface(attributes.get("MyAI")) and takes_precedence(attributes["MyAI"]):
        return attributes["MyAI"]
    if any(has_holder_interface(cls) and takes_precedence(cls) for cls in classes):
        return _select_class({cls for cls in classes if hasattr(cls, "Process")}, module, file)
    for name in ("act", "MyAI"):
        if name in attributes:
            return attributes[name]
    if candidates := act_classes or {cls for cls in classes if hasattr(cls, "Process")}:
        return _select_class(candidates, module, file)
    raise ArgumentError(f"{file.name} has no agent", _NO_AGENT_HINT)
