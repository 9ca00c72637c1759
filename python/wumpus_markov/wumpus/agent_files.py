"""Executes the Python file of an agent.

Pickle refers to a function or class by the name of its module. So the name of an agent's module contains the
file's path, from which `loaded_agents` imports the module in another process.
"""

import os
import sys
import uuid
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple, Self
from urllib.parse import quote, unquote, unquote_to_bytes

from .._files import PathLike, to_path
from ..errors import ArgumentError
from .agent_discovery import find_agent, find_agent_file
from .agent_imports import is_module_in_directory, prepare_agent_imports
from .python2 import PYTHON2_HINT, is_python2_error
from .seeding import LOADING_SEED, isolate_global_generators, seed_global_generators

MODULE_PREFIX = f"{__package__}.loaded_agents."


class ModuleName(NamedTuple):
    """The name in `sys.modules` of an agent's module, or of a module that it imported from its directory."""

    file: Path
    load_index: int
    """The number of earlier loads of `file`, whose agents may still be in use."""
    sibling_name: str = ""

    def encode(self) -> str:
        fields = [quote(bytes(self.file)), str(self.load_index), self.sibling_name]
        # A dot would separate a package from its submodule.
        return MODULE_PREFIX + ":".join(fields).replace(".", "%2E")

    @classmethod
    def decode(cls, name: str) -> Self:
        file, load_index, sibling_name = name.removeprefix(MODULE_PREFIX).split(":")
        return cls(Path(os.fsdecode(unquote_to_bytes(file))), int(load_index), unquote(sibling_name))


@dataclass(frozen=True)
class AgentSource:
    """The file that one call of `load_agent` executed, with which another process can repeat that call."""

    file: Path
    content: bytes
    load_index: int
    load_id: uuid.UUID = field(default_factory=uuid.uuid4)

    @classmethod
    def read_file(cls, file: Path) -> Self:
        file = file.resolve()
        return cls(file, file.read_bytes(), sum(source.file == file for source in modules_by_source.copy()))


modules_by_source: dict[AgentSource, dict[str, ModuleType]] = {}
"""For each source that this process has executed, its module and the sibling modules that it imported."""


class _AgentModule(ModuleType):
    """A module that can be pickled, because a module with `PyAgent_Process` is itself the agent."""

    def __reduce__(self) -> tuple[Any, ...]:
        return import_module, (self.__name__,)


def execute_source(source: AgentSource) -> ModuleType:
    """Executes `source` as a new module. It seeds the global generators, and does not restore them."""
    spec = spec_from_file_location(ModuleName(source.file, source.load_index).encode(), source.file)
    if spec is None:
        raise ArgumentError(f"{source.file.name} is not Python", "pass a .py file or a directory")
    prepare_agent_imports(str(source.file.parent))
    module = module_from_spec(spec)
    module.__class__ = _AgentModule
    sys.modules[spec.name] = module
    seed_global_generators(LOADING_SEED)
    # The loader is bypassed, because its bytecode cache misses a second edit within the same second.
    exec(compile(source.content, source.file, "exec", dont_inherit=True), vars(module))
    # Pickle looks up a function by its `__qualname__`, which for `act = lambda ...` is not "act".
    if getattr(vars(module).get("act"), "__qualname__", None) == "<lambda>":
        vars(module)["<lambda>"] = module.act
    return module


def run_source(source: AgentSource) -> ModuleType:
    """Executes `source`, adds its modules to `modules_by_source`, and returns its own module."""
    with isolate_global_generators():
        module = execute_source(source)
        siblings = {
            name: sibling
            for name, sibling in sys.modules.copy().items()
            if is_module_in_directory(name, sibling, source.file.parent)
        }
    # A sibling's own name is valid only until the next agent is loaded, and only in this process.
    aliases = {ModuleName(source.file, source.load_index, name).encode(): siblings[name] for name in siblings}
    sys.modules.update(aliases)
    modules_by_source[source] = {module.__name__: module} | siblings | aliases
    return module


def _rename_defining_module(agent: Any, source: AgentSource) -> None:
    """Makes `agent` refer to its module by an importable name, if a sibling of `source` defines it."""
    definition = agent if isinstance(agent, type | FunctionType) else type(agent)
    alias = ModuleName(source.file, source.load_index, str(definition.__module__)).encode()
    if alias in modules_by_source[source]:
        definition.__module__ = alias


def load_agent(path: PathLike, name: str | None = None) -> Any:
    """Executes a Python file, and returns the agent that it defines.

    path: a Python file, or a directory in which one file defines an agent.
    name: the agent's name in the file. By default the agent is detected, as in `grade`.
    """
    file = find_agent_file(to_path(path))
    try:
        source = AgentSource.read_file(file)
        module = run_source(source)
        agent = None if name is None else vars(module)[name]
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}"
        message = f"{name or 'the agent'} cannot be loaded from {file} ({cause})"
        raise ArgumentError(
            message, PYTHON2_HINT if is_python2_error(error) else "correct the file"
        ) from error
    if name is None:
        agent = find_agent(module, file)
    elif name == "PyAgent_Process":
        agent = module  # Such an agent consists of all the functions of its module.
    _rename_defining_module(agent, source)
    return agent
