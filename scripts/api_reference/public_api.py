"""Static discovery of the public names, and of their members, parameters and docstrings."""

import re
from collections.abc import Iterator
from pathlib import Path

import griffe
from griffe import Alias, Class, ExprName, ExprSubscript, Function, Module, Object, Parameter, ParameterKind

_SOURCE_DIRECTORY = Path(__file__).resolve().parents[2] / "python"
_RESULT_TYPE_PATHS = ["reporting.table.Table", "models.graph.Graph"]
"""Classes that public methods return, and that the package does not export."""

type PublicObjects = dict[str, Object]
"""The public classes and functions, by the name that follows `wumpus_markov.` when they are imported."""


def _resolve_alias(member: Object | Alias) -> Object:
    return member.final_target if isinstance(member, Alias) else member


def load_public_objects() -> PublicObjects:
    """Parses the package's source files and stubs, without importing them."""
    package = griffe.load("wumpus_markov", search_paths=[_SOURCE_DIRECTORY], allow_inspection=False)
    assert isinstance(package, Module)
    stub = (_SOURCE_DIRECTORY / "wumpus_markov" / "__init__.pyi").read_text("utf-8")
    paths = {name: f"{module}.{name}" for module, name in re.findall(r"from \.(\S+) import (\w+)", stub)}
    paths |= {f"gym.{name}": f"gym.{name}" for name in package["gym"].exports}
    paths |= {path.rpartition(".")[2]: path for path in _RESULT_TYPE_PATHS}
    return {name: _resolve_alias(package[path]) for name, path in paths.items()}


def find_definition(name: ExprName, scope: Object) -> Object | None:
    """Returns the object that `name` refers to in `scope`, or None if another package defines it."""
    try:
        return _resolve_alias(scope.modules_collection[name.canonical_path])
    except KeyError:
        return None


def get_docstring(member: Object) -> str:
    """Returns the docstring of `member`, or else that of the member that it overrides."""
    candidates: list[Object | Alias] = [member]
    if isinstance(member.parent, Class):
        base_members = (base.members for base in member.parent.mro())
        candidates += [members[member.name] for members in base_members if member.name in members]
    return next((candidate.docstring.value for candidate in candidates if candidate.docstring), "")


def is_described(name: str, docstring: str) -> bool:
    """Returns whether `docstring` has an entry for `name`, or has it in backticks."""
    return bool(re.search(rf"`{name}[`=]|^(\w+, )*{name}(, \w+)*: ", docstring, re.MULTILINE))


def list_members(cls: Class, public_objects: PublicObjects) -> list[Object]:
    """Returns the public members of `cls`, other than those that it inherits from a public class."""
    members: dict[str, Object] = {}
    for owner in (cls, *cls.mro()):
        if owner is not cls and owner in public_objects.values():
            break
        for name, member in owner.members.items():
            if not name.startswith("_"):
                members.setdefault(name, _resolve_alias(member))
    return list(members.values())


def has_public_constructor(cls: Class) -> bool:
    """Returns whether the example of `cls` calls it. Other classes are results, or have factory methods."""
    return bool(re.search(rf"^(>>>|\.\.\.) .*\b{cls.name}\(", get_docstring(cls), re.MULTILINE))


def list_parameters(member: Object) -> list[Parameter]:
    """Returns the public parameters of a function or of a public constructor.

    The keys of `**options: Unpack[...]` are listed as parameters, unless the docstring describes `options`
    as a whole.
    """
    if not (isinstance(member, Function) or (isinstance(member, Class) and has_public_constructor(member))):
        return []
    parameters: list[Parameter] = []
    for parameter in member.parameters:
        if parameter.name in ("self", "cls") or parameter.name.startswith("_"):
            continue
        match parameter.annotation:
            case ExprSubscript(left=ExprName(name="Unpack"), slice=ExprName() as name) if not is_described(
                parameter.name, get_docstring(member)
            ):
                parameters += _iterate_typed_dict_keys(find_definition(name, member))
            case _:
                parameters.append(parameter)
    return parameters


def _iterate_typed_dict_keys(typed_dict: Object | None) -> Iterator[Parameter]:
    assert isinstance(typed_dict, Class)
    for name, key in typed_dict.attributes.items():
        yield Parameter(name, annotation=key.annotation, kind=ParameterKind.keyword_only, default="...")
