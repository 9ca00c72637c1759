"""Prepares `sys.path` and `sys.modules`, so that an agent's file can import modules from its directory."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from .courses import COURSE_MODULES

_agent_directories: list[str] = []
"""The directories that this module has appended to `sys.path`, most recent first."""


class _StubModule(ModuleType):
    """A substitute for a course module that the student did not submit."""


def is_module_in_directory(name: str, module: object, directory: str | Path) -> bool:
    """Returns whether the entry `name` of `sys.modules` is a module or package in `directory`."""
    top_level_name = name.partition(".")[0]
    # A subclass of `ModuleType` may be a lazy module, which reading an attribute would load.
    file = vars(module).get("__file__") if type(module) is ModuleType else None
    if not file or top_level_name == "wumpus_markov":
        return False
    stem = os.path.join(directory, top_level_name)
    return bool(file == f"{stem}.py" or file.startswith(stem + os.sep))


def _is_agent_module(name: str, module: object) -> bool:
    """Returns whether the entry `name` of `sys.modules` is a stub or comes from an agent's directory."""
    return isinstance(module, _StubModule) or any(
        is_module_in_directory(name, module, directory) for directory in _agent_directories
    )


def _unload_previous_agents() -> None:
    """Removes the modules and the `sys.path` entries of the agents that were loaded earlier."""
    for name in [name for name, module in sys.modules.items() if _is_agent_module(name, module)]:
        del sys.modules[name]
    for directory in _agent_directories:
        if directory in sys.path:
            # This module appended the last occurrence. An earlier one belongs to the caller.
            last_index = len(sys.path) - 1 - sys.path[::-1].index(directory)
            del sys.path[last_index]


def _install_course_stubs() -> None:
    """Adds a stub for each of `COURSE_MODULES` that cannot be imported."""
    for name, attributes in COURSE_MODULES.items():
        if name not in sys.modules and find_spec(name) is None:
            sys.modules[name] = _StubModule(name)
            vars(sys.modules[name]).update(attributes)


def prepare_agent_imports(directory: str) -> None:
    """Makes the modules in `directory` importable, in preference to an earlier agent's of the same names."""
    _unload_previous_agents()
    _agent_directories[:] = dict.fromkeys([directory, *_agent_directories])
    sys.path.append(directory)
    # The earlier directories are restored last, so that their course modules do not prevent a stub.
    _install_course_stubs()
    sys.path += _agent_directories[1:]
