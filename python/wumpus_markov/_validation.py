"""Type validation of arguments. The Rust core validates their ranges.

In each function, `name` is the argument's name as an error message shows it.
"""

import math
import operator
import os
from collections.abc import Iterable, Mapping
from importlib import import_module
from itertools import islice
from types import ModuleType
from typing import Any

from .errors import ArgumentError, MissingExtraError

_MAX_LIST_LENGTH = 10_000_000


def validate_int(name: str, value: Any, minimum: int = 0, bits: int = 64) -> int:
    """Returns `value` as an `int` in the range `minimum <= value < 2**bits`. A `bool` is rejected.

    `minimum` is for arguments that never reach the core. `bits` is the width of the core's integer type.
    """
    hint = f"pass an integer of at least {minimum}" if minimum else "pass a non-negative integer"
    try:
        number = operator.index(value)
    except TypeError:
        raise ArgumentError(f"{name} is {value!r}", hint) from None
    if number < minimum or isinstance(value, bool):
        raise ArgumentError(f"{name} is {value!r}", hint)
    if number >= 1 << bits:
        raise ArgumentError(f"{name} is {value!r}", f"pass an integer below 2**{bits}")
    return number


def validate_optional_int(name: str, value: Any, minimum: int = 0) -> int | None:
    return None if value is None else validate_int(name, value, minimum)


def validate_list(name: str, values: Any, example: str) -> list[Any]:
    """Returns a non-empty iterable as a list. `example` is a valid value, for the error's hint."""
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise ArgumentError(f"{name} is {values!r}", f"pass a list, such as {example}")
    items = list(islice(values, _MAX_LIST_LENGTH + 1))
    if not 0 < len(items) <= _MAX_LIST_LENGTH:
        raise ArgumentError(
            f"{name} needs 1 to {_MAX_LIST_LENGTH:,} values", f"pass a list, such as {example}"
        )
    return items


def validate_int_list(name: str, values: Any) -> list[int]:
    item_name = f"one of {name}"
    return [validate_int(item_name, value) for value in validate_list(name, values, "[1, 2, 3]")]


def validate_float(name: str, value: Any) -> float:
    """Returns `value` as a finite `float`. Strings and booleans are rejected."""
    if isinstance(value, str | bool) or not hasattr(value, "__float__") or not abs(value) < math.inf:
        raise ArgumentError(f"{name} is {value!r}", "pass a finite number")
    return float(value)


def validate_bool(name: str, value: Any) -> bool:
    if value not in (True, False):
        raise ArgumentError(f"{name} is {value!r}", "pass True or False")
    return bool(value)


def validate_choice(name: str, value: Any, choices: Iterable[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ArgumentError(f"{name} is {value!r}", f"choose from {', '.join(choices)}")
    return value


def validate_text(name: str, value: Any) -> str:
    """Returns `str(value)`, provided that it can be encoded as UTF-8 for the core."""
    try:
        return str(value).encode().decode()
    except UnicodeError:
        raise ArgumentError(f"{name} has {value!a}, which is not Unicode text", "decode it first") from None


def validate_names(name: str, values: Any) -> list[str]:
    """Returns a list of column or feature names. A string counts as one name, not as its characters."""
    if not isinstance(values, Iterable):
        raise ArgumentError(f"{name} is {values!r}", "pass a list of names")
    if isinstance(values, str):
        values = [values]
    return [validate_text(name, value) for value in values]


def resolve_thread_count(threads: int | None) -> int:
    """Returns the `threads` argument, or for None the number of cores that this process may use."""
    return validate_optional_int("threads", threads, 1) or os.process_cpu_count() or 1


def check_type(name: str, value: Any, expected_type: type, example: str) -> None:
    """Raises unless `value` is an `expected_type`. `example` describes a valid value, for the hint."""
    if not isinstance(value, expected_type):
        raise ArgumentError(f"{name} is of type {type(value).__name__}", f"pass {example}")


def import_extra(module_name: str, extra_name: str) -> ModuleType:
    """Imports a module of an optional dependency, which the package's extra `extra_name` installs."""
    try:
        return import_module(module_name)
    except ModuleNotFoundError as error:
        package = module_name.partition(".")[0]
        raise MissingExtraError(
            f"the optional package {package} is not installed",
            f'run: pip install {package} (or, in a clone, pip install ".[{extra_name}]")',
        ) from error
