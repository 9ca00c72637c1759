"""The command `inspect`."""

from collections.abc import Iterable
from copy import replace
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import wumpus_markov as wm

from ...reporting.table import Table
from ..log_input import list_log_files, open_rereadable_source, process_log
from ..options.group import HelpSection, InputsByOption, OptionGroup, Output, declare_output_file
from ..options.output import OutputFormat
from ..options.reading import ReadingOptions
from ..options.types import LogPaths
from ..output import print_status, print_text

_MAX_DISPLAYED_STEPS = 10


@dataclass(frozen=True, kw_only=True)
class InspectOptions(OptionGroup):
    log: LogPaths
    save: Annotated[
        Path | None, Option(help="Save the schema here, for --schema.", rich_help_panel=HelpSection.OUTPUT)
    ] = None

    def list_inputs(self) -> InputsByOption:
        return {"log": list_log_files(self.log)}

    def list_outputs(self) -> list[Output]:
        return [declare_output_file("save", self.save, replaceable_input="schema")]


def _tabulate_steps(episode: wm.Log) -> Table:
    """Returns the first rows of a log of one episode, with the columns that `Log.write` gives them."""
    columns: dict[str, list[Any]] = {}
    for name, column in episode._core.columns.items():
        if name != "_format":
            entries = column.texts if column.numbers is None else column.numbers.tolist()
            columns[name] = [entries[code] for code in column.codes[:_MAX_DISPLAYED_STEPS]]
    return Table(columns)


def _describe_first_episode(logs: wm.Log | Iterable[wm.Log]) -> list[object]:
    """Reads all of `logs`, so that every row is checked, and returns the sections to print."""
    batches = iter([logs] if isinstance(logs, wm.Log) else logs)
    first_batch = next(batches)
    step_count = len(first_batch) + sum(map(len, batches))
    episode = first_batch.episodes[0]
    extent = "begins" if len(episode) > _MAX_DISPLAYED_STEPS else "is"
    return [f"The log has {step_count:,} steps. Its first episode {extent}:", _tabulate_steps(episode)]


def run_inspect(options: InspectOptions, reading: ReadingOptions, output_format: OutputFormat) -> None:
    """Show the role of each column of a table, and the first episode that results."""
    read_options = reading.to_arguments()
    with open_rereadable_source(options.log) as source:
        schema = wm.infer_schema(source, **read_options)
        command = ("wumpus-markov", "learn", *map(str, options.log))
        schema = replace(schema, _call=schema._call._replace(command=command))
        output_format.print_result(schema.to_dict, schema)
        if options.save:
            schema.save(options.save)
            print_status(f"wrote {options.save}")
        if output_format.as_json or schema.action is None or schema.episode is None:
            return
        # Without open questions, the rows are read and checked exactly as another command would read them.
        sections = process_log(
            source, {"schema": schema} if schema.questions else read_options, _describe_first_episode
        )
    print()
    print_text(*sections)
