"""The layout of docs/reference.md."""

from collections.abc import Iterator

from griffe import Attribute, Class, Expr, ExprName, Function, Object, TypeAlias

from .markdown import format_annotation, format_attribute, format_docstring, format_link, format_signature
from .public_api import (
    PublicObjects,
    find_definition,
    get_docstring,
    has_public_constructor,
    list_members,
    list_parameters,
)

_INTRODUCTION = """# API reference

<!-- Generated from the docstrings by `make reference`. -->

Every public name, with its signature and docstring. The examples run as tests, after
`import wumpus_markov as wm`. `Table` and `Graph` are returned by methods, and are not exported.
[API conventions](api.md) covers the `ax` parameter of plots, the commands, the errors and the guarantees."""
_SECTION_TITLES = {
    "logs": "Logs",
    "models": "Models",
    "_core": "Live prediction",
    "sweeps": "Sweeps and studies",
    "evaluation": "Comparison and imitation",
    "paper": "The paper",
    "wumpus": "Wumpus World",
    "grading": "Grading",
    "gym": "Gymnasium",
    "reporting": "Tables",
    "errors": "Errors",
}
"""The title for the names that each subpackage defines, in the order of the page."""


class ReferencePage:
    def __init__(self, public_objects: PublicObjects) -> None:
        self._public_objects = public_objects
        self._method_headings: dict[str, str] = {}
        """The heading of each method so far, by its path. A method that classes share has one heading."""
        self._type_aliases: dict[str, TypeAlias] = {}
        """The type aliases that the page has used so far, by name."""

    def render(self) -> str:
        sections: dict[str, PublicObjects] = {subpackage: {} for subpackage in _SECTION_TITLES}
        for name, member in sorted(
            self._public_objects.items(), key=lambda item: (item[1].is_class, item[0])
        ):
            sections[member.path.split(".")[1]][name] = member
        index_lines = ["| section | names |", "|---|---|"]
        blocks = []
        for subpackage, section in sections.items():
            links = ", ".join(format_link(name, name) for name in section)
            index_lines.append(f"| {_SECTION_TITLES[subpackage]} | {links} |")
            blocks.append(f"## {_SECTION_TITLES[subpackage]}")
            for name, member in section.items():
                blocks.append(f"### {name}")
                if isinstance(member, Class):
                    blocks += self._render_class(name, member)
                else:
                    blocks += [self._render_signature(name, member), format_docstring(get_docstring(member))]
        blocks += self._render_type_aliases()
        return "\n\n".join([_INTRODUCTION, "\n".join(index_lines), *blocks]) + "\n"

    def _render_class(self, name: str, cls: Class) -> Iterator[str]:
        if has_public_constructor(cls):
            yield self._render_signature(name, cls)
        if base := next((base for base in cls.mro() if base in self._public_objects.values()), None):
            yield f"A subclass of {format_link(base.name, base.name)}."
        yield format_docstring(get_docstring(cls))

        members = list_members(cls, self._public_objects)
        attributes = [member for member in members if isinstance(member, Attribute) and get_docstring(member)]
        for attribute in attributes:
            self._collect_type_aliases(attribute.annotation, attribute)
        if attributes:
            yield "Attributes:"
            yield "\n".join(map(format_attribute, attributes))

        methods = [member for member in members if isinstance(member, Function)]
        shared_method_links = [
            format_link(method.name, self._method_headings[method.path])
            for method in methods
            if method.path in self._method_headings
        ]
        if shared_method_links:
            yield "Methods that are documented with another class:\n" + ",\n".join(shared_method_links) + "."
        for method in methods:
            if method.path not in self._method_headings:
                self._method_headings[method.path] = f"{name}.{method.name}"
                yield f"#### {name}.{method.name}"
                yield self._render_signature(method.name, method)
                yield format_docstring(get_docstring(method))

    def _render_signature(self, name: str, member: Object) -> str:
        for parameter in list_parameters(member):
            self._collect_type_aliases(parameter.annotation, member)
        if isinstance(member, Function):
            self._collect_type_aliases(member.returns, member)
        return format_signature(name, member)

    def _collect_type_aliases(self, annotation: str | Expr | None, scope: Object) -> None:
        if not isinstance(annotation, Expr):
            return
        for element in annotation.iterate(flat=True):
            definition = find_definition(element, scope) if isinstance(element, ExprName) else None
            if isinstance(definition, TypeAlias) and definition.name not in self._type_aliases:
                self._type_aliases[definition.name] = definition
                self._collect_type_aliases(definition.value, definition)

    def _render_type_aliases(self) -> list[str]:
        lines = [
            f"type {name} = {format_annotation(alias.value)}"
            for name, alias in sorted(self._type_aliases.items())
        ]
        return ["## Type aliases", "\n".join(["```text", *lines, "```"])]
