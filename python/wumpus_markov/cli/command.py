"""Construction of a Typer command from a function whose parameters are option groups."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import fields
from typing import Any, get_type_hints

import typer
from typer.core import TyperCommand
from typer.main import get_command

from .file_conflicts import check_file_conflicts
from .options.group import HelpSection, OptionGroup
from .options.output import OutputFormat
from .output import reserve_stdout_for_json
from .streams import defer_stream_errors

type CommandFunction = Callable[..., None]
"""Each parameter is annotated with a subclass of `OptionGroup`. The docstring is the command's help."""


def get_option_groups(function: CommandFunction) -> list[type[OptionGroup]]:
    return [annotation for name, annotation in get_type_hints(function).items() if name != "return"]


def _build_parameters(group_class: type[OptionGroup]) -> list[Any]:
    """Returns Typer's parameter for each field of a group, which Typer reads from the constructor."""
    app = typer.Typer(add_completion=False)
    app.command()(group_class)
    return get_command(app).params


class GroupedCommand(TyperCommand):
    """A command that passes its options to its function as groups, and lists them in sections in `--help`."""

    def __init__(self, name: str, function: CommandFunction) -> None:
        self._function = function
        self._group_classes = get_option_groups(function)
        self._sections = {"help": HelpSection.OTHER}
        parameters = []
        for group_class in self._group_classes:
            for parameter in _build_parameters(group_class):
                parameters.append(parameter)
                if parameter.param_type_name == "argument":
                    self._sections[parameter.name] = HelpSection.ARGUMENTS
                else:
                    self._sections[parameter.name] = parameter.rich_help_panel or group_class.help_section
        super().__init__(
            name,
            callback=self._call_function,
            params=parameters,
            help=function.__doc__,
            short_help=function.__doc__,
            rich_markup_mode=None,
        )

    def _call_function(self, **values: Any) -> None:
        groups = [
            group_class(**{field.name: values[field.name] for field in fields(group_class)})
            for group_class in self._group_classes
        ]
        check_file_conflicts(groups)
        prints_json = any(isinstance(group, OutputFormat) and group.as_json for group in groups)
        # A command without output files stops at a closed pipe, because its remaining work has no reader.
        writes_files = any(output.paths for group in groups for output in group.list_outputs())
        with (
            defer_stream_errors() if writes_files else nullcontext(),
            reserve_stdout_for_json() if prints_json else nullcontext(),
        ):
            self._function(*groups)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        records_by_section: dict[str, list[tuple[str, str]]] = {section: [] for section in HelpSection}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                records_by_section[self._sections[str(parameter.name)]].append(record)
        for section, records in records_by_section.items():
            if records:
                with formatter.section(section):
                    formatter.write_dl(records, col_max=24)
