"""The command `show`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import wumpus_markov as wm

from ..._abbreviation import format_list
from ..._files import atomic_write_bytes
from ...errors import ArgumentError
from ...reporting.table import Table
from ..options.group import HelpSection, InputsByOption, OptionGroup, Output, declare_output_file
from ..options.output import OutputFormat
from ..options.types import SavedModelPath
from ..output import save_plot

_SHOWN_ATTRIBUTES = ("n_steps", "n_episodes", "n_states", "nbytes", "features", "actions")
_MAX_LISTED_NAMES = 30


@dataclass(frozen=True, kw_only=True)
class ShowOptions(OptionGroup):
    help_section = HelpSection.OUTPUT

    file: SavedModelPath
    top: Annotated[
        int,
        Option(
            min=0,
            help="The number of most visited nodes or rules to print.",
            rich_help_panel=HelpSection.OPTIONS,
        ),
    ] = 20
    plot: Annotated[Path | None, Option(help="Draw a tree, or a Markov model that has arcs.")] = None
    dot: Annotated[Path | None, Option(help="Write a Markov model's graph for Graphviz.")] = None
    export_json: Annotated[Path | None, Option(help="Write a Markov model's table for a game engine.")] = None

    def list_inputs(self) -> InputsByOption:
        return {"file": [self.file.expanduser()]}

    def list_outputs(self) -> list[Output]:
        return [
            declare_output_file("plot", self.plot),
            declare_output_file("dot", self.dot),
            declare_output_file("export_json", self.export_json),
        ]


def _write_exports(model: wm.Model, options: ShowOptions) -> None:
    if isinstance(model, wm.MarkovModel):
        if options.dot:
            atomic_write_bytes(options.dot, model.graph().to_dot().encode())
        if options.export_json:
            model.export_json(options.export_json)
        if options.plot:
            save_plot(model.graph().plot(), options.plot)
    elif options.dot or options.export_json or (options.plot and not isinstance(model, wm.TreeModel)):
        raise ArgumentError(
            f"a {type(model).__name__} does not support the requested graph or table",
            "learn with --model markov",
        )
    elif options.plot and isinstance(model, wm.TreeModel):
        save_plot(model.plot(), options.plot)


def _build_attribute_table(attributes: dict[str, Any]) -> Table:
    texts = [
        f"{value:,}" if isinstance(value, int) else format_list(value, _MAX_LISTED_NAMES)
        for value in attributes.values()
    ]
    return Table({"": list(attributes), "value": texts})


def run_show(options: ShowOptions, output_format: OutputFormat) -> None:
    """Show what a saved model has learned."""
    model = wm.load(options.file)
    attributes = {name: getattr(model, name) for name in _SHOWN_ATTRIBUTES}
    sections: list[object] = [repr(model), _build_attribute_table(attributes)]
    if isinstance(model, wm.MarkovModel):
        nodes = model.table(top=options.top)
        if len(nodes) < model.n_states:
            nodes.title += f" ({len(nodes):,} of {model.n_states:,})"
        sections.append(nodes.to_text(max_rows=None))
    elif isinstance(model, wm.TreeModel):
        rules = str(model.rules()).splitlines()
        footer = [f"... and {len(rules) - options.top:,} more rules"] if len(rules) > options.top else []
        sections.append("\n".join([*rules[: options.top], *footer]))
    _write_exports(model, options)
    output_format.print_result(
        lambda: {"model": type(model).__name__, "settings": model.settings, **attributes}, *sections
    )
