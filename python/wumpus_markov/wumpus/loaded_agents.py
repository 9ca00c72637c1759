"""The parent package of every module that `load_agent` creates.

Unpickling such an agent in another process imports this module first, which installs the importer that
executes the agent's file there.
"""

import sys
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType

from .agent_files import MODULE_PREFIX, AgentSource, ModuleName, run_source

__path__: list[str] = []


class _AgentImporter(Loader):
    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name.startswith(MODULE_PREFIX) else None

    def exec_module(self, module: ModuleType) -> None:
        """Executes the agent's file, which replaces the placeholder `module` in `sys.modules`."""
        name = ModuleName.decode(module.__name__)
        run_source(AgentSource(name.file, name.file.read_bytes(), name.load_index))
        if sys.modules[module.__name__] is module:
            raise ModuleNotFoundError(f"{name.file} no longer imports {name.sibling_name}")


sys.meta_path.append(_AgentImporter())
