"""Fails if source files import each other in a cycle, or if a Python package imports from a higher layer.

Cargo already enforces the layers of the Rust crates. Imports inside functions and under `TYPE_CHECKING`
count. A Rust re-export is not an import: an import through one is attributed to the file that defines the
item.
"""

import ast
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PACKAGE_DIRECTORY = ROOT / "python" / "wumpus_markov"

# A package or module may import only from later layers, and not from others in its own layer.
PYTHON_LAYERS = [
    ["__main__"],
    ["cli"],
    ["__init__"],
    ["_bridge"],
    ["paper"],
    ["evaluation", "grading", "gym", "play"],
    ["sweeps"],
    ["wumpus"],
    ["models"],
    ["logs"],
    ["reporting"],
    ["_files", "_labels", "_progress", "_statistics", "_time_formats", "_validation"],
    ["_abbreviation", "errors"],
    ["_core"],
]

RUST_USE_DECLARATION = re.compile(r"^ *(pub(?:\(\w+\))? )?use ([\w\s:,*{}]+);", re.MULTILINE)

type ImportGraph = dict[Path, set[Path]]
type RustPath = tuple[str, ...]


def find_python_file(module_path: Path) -> Path | None:
    candidates = [
        module_path.with_suffix(".py"),
        module_path.with_suffix(".pyi"),
        module_path / "__init__.py",
    ]
    return next((path for path in candidates if path.exists()), None)


def find_python_imports(path: Path) -> Iterator[Path]:
    """Yields the files of the package that the file at `path` imports."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if not isinstance(node, ast.ImportFrom):
            continue
        base_directory = path.parents[node.level - 1] if node.level else PACKAGE_DIRECTORY.parent
        module_path = base_directory.joinpath(*(node.module or "").split("."))
        for alias in node.names:
            if imported_file := find_python_file(module_path / alias.name) or find_python_file(module_path):
                yield imported_file


def find_layer_violations(graph: ImportGraph) -> Iterator[str]:
    layer_indices = {name: index for index, layer in enumerate(PYTHON_LAYERS) for name in layer}

    def get_component(path: Path) -> str:
        return Path(path.relative_to(PACKAGE_DIRECTORY).parts[0]).stem

    for path, imported_files in graph.items():
        component = get_component(path)
        if component not in layer_indices:
            yield f"{component} is missing from PYTHON_LAYERS"
            continue
        for imported_component in {get_component(file) for file in imported_files} - {component}:
            if layer_indices.get(imported_component, -1) <= layer_indices[component]:
                yield f"{path.relative_to(ROOT)} imports {imported_component}, which is not in a lower layer"


def expand_use_tree(tree: str) -> list[RustPath]:
    """Returns the paths of a `use` declaration: `a::{b, c}` gives `a::b` and `a::c`."""

    def distribute_prefix(match: re.Match[str]) -> str:
        return ",".join(match[1] + item for item in match[2].split(",") if item)

    tree = re.sub(r"\s+", "", re.sub(r" as \w+", "", tree))
    while "{" in tree:
        tree = re.sub(r"([\w:]*)\{([^{}]*)\}", distribute_prefix, tree)
    return [tuple(path.split("::")) for path in tree.split(",")]


class RustCrate:
    """The module files of one crate, without their comments and tests."""

    def __init__(self, source_directory: Path) -> None:
        self.files: dict[RustPath, Path] = {}
        self.sources: dict[RustPath, str] = {}
        for path in source_directory.rglob("*.rs"):
            parts = path.relative_to(source_directory).with_suffix("").parts
            if "tests" not in parts:
                module = parts[:-1] if parts[-1] in ("mod", "lib") else parts
                source = re.split(r"#\[cfg\(test\)\]\s*mod \w+ \{", path.read_text(encoding="utf-8"))[0]
                self.files[module] = path
                self.sources[module] = re.sub(r"//.*", "", source)

    def find_uses(self, module: RustPath, *, is_public: bool) -> Iterator[RustPath]:
        for match in RUST_USE_DECLARATION.finditer(self.sources[module]):
            if bool(match[1]) == is_public:
                yield from expand_use_tree(match[2])

    def resolve_path(self, module: RustPath, path: RustPath) -> RustPath | None:
        """Returns the module that defines `path` as written in `module`, or None for another crate."""
        if path[0] not in ("crate", "super", "self") and (*module, path[0]) not in self.files:
            return None
        for index, name in enumerate(path):
            if name == "crate":
                module = ()
            elif name == "super":
                module = module[:-1]
            elif (*module, name) in self.files:
                module = (*module, name)
            elif name != "self":
                for export in self.find_uses(module, is_public=True):
                    if export[-1] == name:
                        return self.resolve_path(module, export + path[index + 1 :])
                break
        return module

    def build_import_graph(self) -> ImportGraph:
        graph: ImportGraph = {}
        for module, source in self.sources.items():
            body = RUST_USE_DECLARATION.sub("", source)
            paths = [tuple(path.split("::")) for path in re.findall(r"(?<![\w$:])\w+(?:::\w+)+", body)]
            paths += self.find_uses(module, is_public=False)
            imported_modules = {self.resolve_path(module, path) for path in paths}
            graph[self.files[module]] = {self.files[other] for other in imported_modules if other is not None}
        return graph


def find_cycles(graph: ImportGraph) -> Iterator[str]:
    """Yields a description of each strongly connected component of `graph` with more than one file."""
    reachable = {path: set(imported_files) for path, imported_files in graph.items()}
    for intermediate in graph:
        for targets in reachable.values():
            if intermediate in targets:
                targets |= reachable[intermediate]
    components = {
        frozenset(target for target in targets if path in reachable.get(target, ()))
        for path, targets in reachable.items()
    }
    for component in components:
        if len(component) > 1:
            yield "import cycle: " + ", ".join(sorted(str(path.relative_to(ROOT)) for path in component))


def find_problems() -> Iterator[str]:
    python_graph = {path: set(find_python_imports(path)) for path in PACKAGE_DIRECTORY.rglob("*.py")}
    yield from find_layer_violations(python_graph)
    yield from find_cycles(python_graph)
    for source_directory in ROOT.glob("rust/*/src"):
        yield from find_cycles(RustCrate(source_directory).build_import_graph())


if __name__ == "__main__":
    sys.exit("\n".join(sorted(set(find_problems()))) or None)
