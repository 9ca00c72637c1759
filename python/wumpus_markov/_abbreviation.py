"""Shortening of text and lists for messages. Each result shows that it was shortened."""

from collections.abc import Sequence


def shorten_text(text: str, max_length: int) -> str:
    """Returns `text`, or its first `max_length` characters and an ellipsis."""
    return text if len(text) <= max_length else f"{text[:max_length]}..."


def format_value(value: object, max_length: int = 80) -> str:
    """Returns the `repr` of a user's value, shortened to `max_length`."""
    return shorten_text(repr(value), max_length)


def format_list(items: Sequence[object], max_count: int) -> str:
    """Returns the first `max_count` items and the number of the others, as in "a, b and 3 more"."""
    text = ", ".join(map(str, items[:max_count]))
    omitted_count = len(items) - max_count
    return f"{text} and {omitted_count:,} more" if omitted_count > 0 else text
