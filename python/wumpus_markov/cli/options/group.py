"""The base class of option groups."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import ClassVar, NamedTuple

from ..._files import check_writable

type InputFile = Path | int
"""A path, or the file descriptor of standard input."""

type InputsByOption = Mapping[str, Iterable[InputFile]]


class HelpSection(StrEnum):
    """The sections of `--help`, in order. An option selects one with Typer's `rich_help_panel`."""

    ARGUMENTS = "Arguments"
    OPTIONS = "Options"
    MODEL = "The model"
    READING = "Reading the log"
    FEATURES = "The log's features"
    WORLD = "World and rules"
    GAMES = "Games"
    STUDIES = "Studies"
    OUTPUT = "Output"
    OTHER = "Other"


class Output(NamedTuple):
    """The files and directories that one option writes."""

    option_name: str
    paths: list[Path]
    replaceable_input: str | None = None
    """The name of an input option whose file this option may update in place."""


def declare_output_file(option_name: str, path: Path | None, replaceable_input: str | None = None) -> Output:
    """Declares an option that writes one file if it is set. Raises if the file cannot be created."""
    return Output(option_name, [check_writable(path)] if path else [], replaceable_input)


@dataclass(frozen=True, kw_only=True)
class OptionGroup:
    """A dataclass with a field for each option or argument, annotated as for a Typer command.

    A group with a field that names files must list those files in `list_inputs` or `list_outputs`, so that no
    output can overwrite an input.
    """

    help_section: ClassVar[HelpSection] = HelpSection.OPTIONS
    """The section of the options that do not select their own."""

    def list_inputs(self) -> InputsByOption:
        """Returns the files that the command reads, by option name."""
        return {}

    def list_outputs(self) -> list[Output]:
        """Returns the files that the command writes."""
        return []
