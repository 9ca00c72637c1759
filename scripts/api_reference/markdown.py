"""Conversion of one signature, docstring or attribute to Markdown."""

import re
import textwrap

from griffe import Attribute, Expr, ExprName, Function, Object, Parameter, ParameterKind

from .public_api import find_definition, get_docstring, list_parameters

_MAX_LINE_LENGTH = 110
_PARAMETER_ENTRY = re.compile(r"(\w+(?:, \w+)*): (.*)", re.DOTALL)
"""An entry such as "history, backoff: as for `MarkovModel`", which describes parameters or fields."""
_MODULE_QUALIFIER = re.compile(r"\b(?:builtins|typing|_core|explanation)\.")
_PARAMETER_PREFIXES: dict[ParameterKind | None, str] = {
    ParameterKind.var_positional: "*",
    ParameterKind.var_keyword: "**",
}


def format_annotation(annotation: str | Expr | None) -> str:
    return _MODULE_QUALIFIER.sub("", str(annotation))


def format_signature(name: str, member: Object) -> str:
    items: list[str] = []
    for parameter in list_parameters(member):
        if parameter.kind is ParameterKind.keyword_only and not any(item[0] == "*" for item in items):
            items.append("*")
        items.append(_format_parameter(parameter, member))
    return_type = f" -> {format_annotation(member.returns)}" if isinstance(member, Function) else ""
    signature = f"{name}({', '.join(items)}){return_type}"
    if len(signature) > _MAX_LINE_LENGTH:
        signature = "\n".join([f"{name}(", *(f"    {item}," for item in items), f"){return_type}"])
    return f"```text\n{signature}\n```"


def _format_parameter(parameter: Parameter, scope: Object) -> str:
    prefix = _PARAMETER_PREFIXES.get(parameter.kind, "")
    declaration = f"{prefix}{parameter.name}: {format_annotation(parameter.annotation)}"
    default = parameter.default
    if prefix or default is None:
        return declaration
    if isinstance(default, ExprName) and isinstance(constant := find_definition(default, scope), Attribute):
        default = constant.value
    return f"{declaration} = {default}"


def format_docstring(docstring: str) -> str:
    """Returns `docstring` with its parameters as a list, and its examples as code blocks."""
    blocks = []
    for paragraph in docstring.split("\n\n"):
        if paragraph.startswith(">>>"):
            blocks.append(f"```pycon\n{paragraph.replace('<BLANKLINE>', '')}\n```")
        elif _PARAMETER_ENTRY.match(paragraph):
            entries = re.split(r"\n(?! )", paragraph)
            blocks.append("\n".join(map(_format_parameter_entry, entries)))
        else:
            blocks.append(paragraph)
    return "\n\n".join(blocks)


def _format_parameter_entry(entry: str) -> str:
    if not (match := _PARAMETER_ENTRY.match(entry)):
        return entry
    names = ", ".join(f"`{name}`" for name in match[1].split(", "))
    return _wrap_list_item(f"{names}: {match[2]}")


def format_attribute(attribute: Attribute) -> str:
    declaration = f"{attribute.name}: {format_annotation(attribute.annotation)}"
    return _wrap_list_item(f"`{declaration}`. {get_docstring(attribute)}")


def _wrap_list_item(text: str) -> str:
    return textwrap.fill(
        " ".join(text.split()),
        _MAX_LINE_LENGTH,
        initial_indent="- ",
        subsequent_indent="  ",
        break_on_hyphens=False,
    )


def format_link(text: str, heading: str) -> str:
    """Returns a link to the section `heading` of the same page."""
    return f"[`{text}`](#{heading.lower().replace('.', '')})"
