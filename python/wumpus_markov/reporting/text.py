"""Formatting of values as plain text."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from .._abbreviation import format_list
from .headers import get_column_header

_MAX_INTS_BEFORE_RANGE = 6
_MAX_LISTED_INTS = 200


def escape_control_characters(text: str) -> str:
    """Replaces each non-printable character by its escape sequence, so that no terminal interprets it."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def escape_surrogates(text: str) -> str:
    """Returns `text` as valid Unicode. A file name, such as a student's, may contain undecodable bytes."""
    return text.encode(errors="backslashreplace").decode()


def format_settings(settings: Mapping[str, Any]) -> str:
    """Returns text such as "history 1, back-off on"."""
    items = []
    for name, value in settings.items():
        if isinstance(value, bool):
            value = "on" if value else "off"
        items.append(f"{get_column_header(name)} {value}")
    return ", ".join(items)


def format_int_sequence(numbers: Sequence[int]) -> str:
    """Returns text such as "1, 2, 5" or "20 to 1000 in steps of 20"."""
    if len(numbers) <= _MAX_INTS_BEFORE_RANGE:
        return ", ".join(map(str, numbers))
    step = numbers[1] - numbers[0]
    if all(current - previous == step for previous, current in pairwise(numbers)):
        return f"{numbers[0]} to {numbers[-1]}" + (f" in steps of {step}" if step != 1 else "")
    return format_list(numbers, _MAX_LISTED_INTS)


def format_baselines(majority_accuracy: float, repeat_accuracy: float) -> str:
    return (
        f"majority-action baseline: {majority_accuracy:.2%}; "
        f"repeat-last-action baseline: {repeat_accuracy:.2%}"
    )
