"""Parsing of option values: lists, ranges and NAME=VALUE assignments."""

from contextlib import suppress
from typing import Any

from .._validation import validate_int_list
from ..errors import ArgumentError


def drop_unset(**options: Any) -> dict[str, Any]:
    """Returns the options whose value is not None."""
    return {name: value for name, value in options.items() if value is not None}


def to_flag(option_name: str) -> str:
    return f"--{option_name.replace('_', '-')}"


def split_commas(texts: list[str] | None) -> list[str]:
    """Returns the items of a list option, which may be repeated, comma-separated, or both."""
    items = (item.strip() for text in texts or () for item in text.split(","))
    return [item for item in items if item]


def parse_int_list(option_name: str, texts: list[str]) -> list[int]:
    """Parses a list of integers and inclusive ranges FIRST:LAST[:STEP]."""
    numbers: list[int] = []
    for text in split_commas(texts):
        try:
            first, *last_and_step = map(int, text.split(":"))
            last, *step = last_and_step or [first]
            number_range = range(first, last + 1, *step)
        except ValueError, TypeError:
            raise ArgumentError(
                f"{to_flag(option_name)} has {text!r}",
                "pass integers such as 100,200 or a range such as 20:1000:20",
            ) from None
        numbers += validate_int_list(option_name, number_range)
    return numbers


def parse_scalar(text: str) -> int | float | bool | str:
    """Returns `text` as the first of these types that can parse it: int, float, bool, str."""
    for number_type in (int, float):
        with suppress(ValueError):
            return number_type(text)
    return {"true": True, "false": False}.get(text.lower(), text)


def parse_assignment(option_name: str, text: str, example: str) -> tuple[str, str]:
    """Splits NAME=VALUE. Hyphens in the name become underscores."""
    name, separator, value = text.partition("=")
    if not separator:
        raise ArgumentError(
            f"{to_flag(option_name)} has {text!r}", f"pass a name and a value, as in {example}"
        )
    return name.strip().replace("-", "_"), value.strip()
