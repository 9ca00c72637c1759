"""The blocks that make up a printed result or a report."""

from ..errors import Diagnostic
from .table import Table

Block = str | Diagnostic | Table
"""A paragraph, a recommendation whose hint may name options, or a table."""


class Heading(str):
    """The heading of a section of a report."""


class UnwrappedLine(str):
    """A line that is never wrapped, so that line-oriented tools such as grep match all of it."""
