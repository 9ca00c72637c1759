"""Pickling of agents from `load_agent`, for workers that cannot import the agent's module.

Pickle refers to a function or class by the name of its module. Here the reference also carries the content of
the agent's file, which a worker executes once. Sibling modules are imported from the file's directory.
"""

import io
import pickle
from dataclasses import dataclass
from functools import reduce
from importlib import import_module
from importlib.util import find_spec
from types import MethodType, ModuleType
from typing import Any, NamedTuple

from ..errors import ArgumentError
from ..wumpus.agent_files import AgentSource, modules_by_source, run_source


class _Reference(NamedTuple):
    """The location of a module, class or function that executing `source` creates."""

    source: AgentSource
    module_name: str
    attribute_path: list[str]


def _find_attribute_path(module: ModuleType, value: Any) -> list[str] | None:
    """Returns the names that lead from `module` to `value`, which is a class or a function."""
    path: list[str] = value.__qualname__.split(".")
    target: object = module
    for name in path:
        target = getattr(target, name, None)
    if target is value:
        return path
    # The qualified name of a lambda or a closure is not an attribute.
    return next(([name] for name, attribute in vars(module).items() if attribute is value), None)


def _find_reference(value: Any) -> _Reference | None:
    if isinstance(value, ModuleType):
        module_name = value.__name__
    elif isinstance(value, MethodType):
        return None  # The method's object is pickled by value, so that it keeps changes made after loading.
    elif callable(value) and hasattr(value, "__name__") and hasattr(value, "__qualname__"):
        module_name = getattr(value, "__module__", "")
    else:
        return None
    for source, modules in modules_by_source.copy().items():
        if module_name not in modules:
            continue
        if modules[module_name] is value:
            return _Reference(source, module_name, [])
        if not isinstance(value, ModuleType):
            # A closure from a sibling module may be an attribute of the agent's module only.
            for name, module in modules.items():
                if path := _find_attribute_path(module, value):
                    return _Reference(source, name, path)
    return None


class _AgentUnpickler(pickle.Unpickler):
    def persistent_load(self, reference: _Reference) -> Any:
        source = reference.source
        if source not in modules_by_source:
            try:
                run_source(source)
            except (Exception, SystemExit) as error:
                raise ArgumentError(
                    f"a worker cannot load the agent from {source.file} ({type(error).__name__}: {error})",
                    "make the modules and files that the agent uses available on every worker",
                ) from error
        module = modules_by_source[source].get(reference.module_name) or import_module(reference.module_name)
        return reduce(getattr, reference.attribute_path, module)


@dataclass(frozen=True)
class PickledAgent:
    """An agent that is unpickled inside a task. A failure before the task starts would make Dask hang."""

    content: bytes

    def load_agent(self) -> Any:
        return _AgentUnpickler(io.BytesIO(self.content)).load()


def pickle_loaded_agent(agent: Any) -> PickledAgent | None:
    """Returns None if `agent` refers to nothing from `load_agent`, so that the executor can pickle it."""
    if not modules_by_source:
        return None
    references = []

    def record_reference(value: Any) -> _Reference | None:
        if reference := _find_reference(value):
            references.append(reference)
        return reference

    # Dask accepts a lambda that wraps a loaded agent because it uses cloudpickle, so this function does too.
    pickle_module = import_module("cloudpickle") if find_spec("cloudpickle") else pickle
    buffer = io.BytesIO()
    pickler = pickle_module.Pickler(buffer)
    pickler.persistent_id = record_reference
    try:
        pickler.dump(agent)
    except Exception:
        if references:
            raise
    return PickledAgent(buffer.getvalue()) if references else None
