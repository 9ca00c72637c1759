"""The check that every public name has a docstring, types, parameter descriptions and an example."""

from collections.abc import Iterator

from griffe import Attribute, Class, Object

from .public_api import PublicObjects, get_docstring, is_described, list_members, list_parameters

_CONVENTIONAL_PARAMETERS = {"ax"}
"""Parameters that have one meaning everywhere, which docs/api.md describes."""


def list_omissions(public_objects: PublicObjects) -> Iterator[str]:
    """Yields a message for each omission."""
    for name, public_object in public_objects.items():
        yield from _check_docstring(name, public_object)
        if not isinstance(public_object, Class):
            continue
        class_docstring = get_docstring(public_object)
        is_exception = public_object.module.name == "errors"
        if ">>>" not in class_docstring and not is_exception:
            yield f"{name} has no example"
        for member in list_members(public_object, public_objects):
            path = f"{name}.{member.name}"
            if not isinstance(member, Attribute):
                yield from _check_docstring(path, member)
            elif get_docstring(member):
                if member.annotation is None:
                    yield f"{path} has no type annotation"
            elif not is_described(member.name, class_docstring):
                yield f"{path} has no docstring"


def _check_docstring(path: str, member: Object) -> Iterator[str]:
    docstring = get_docstring(member)
    if not docstring:
        yield f"{path} has no docstring"
    for parameter in list_parameters(member):
        if parameter.name not in _CONVENTIONAL_PARAMETERS and not is_described(parameter.name, docstring):
            yield f"{path} does not describe {parameter.name}"
