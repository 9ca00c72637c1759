"""The command `compare`."""

from dataclasses import dataclass
from typing import Annotated

from typer import Option

import wumpus_markov as wm

from ..log_input import list_log_files, to_log_source
from ..options.group import HelpSection, InputsByOption, OptionGroup
from ..options.model import MODEL_SPECIFICATION_HELP, parse_model_specifications
from ..options.output import OutputFormat, ResultDestination
from ..options.reading import ReadingOptions
from ..options.types import LogPaths, TextList


@dataclass(frozen=True, kw_only=True)
class CompareOptions(OptionGroup):
    log: LogPaths
    models: Annotated[
        TextList,
        Option(
            "--model",
            "--models",
            help=f"The models to compare: {MODEL_SPECIFICATION_HELP}. By default each type.",
            rich_help_panel=HelpSection.STUDIES,
        ),
    ] = None
    warm_up: Annotated[
        float, Option(help="The fraction of the log that is learned before scoring starts.")
    ] = 0.7
    margin: Annotated[
        float, Option(help="Recommend a smaller model only if it is shown to lose at most this accuracy.")
    ] = 0.01

    def list_inputs(self) -> InputsByOption:
        return {"log": list_log_files(self.log)}


def run_compare(
    options: CompareOptions,
    reading: ReadingOptions,
    destination: ResultDestination,
    output_format: OutputFormat,
) -> None:
    """Find out which model to use on a log."""
    log = wm.read_log(to_log_source(options.log), **reading.to_arguments())
    models = parse_model_specifications(options.models)
    result = wm.compare(log, models, warm_up=options.warm_up, margin=options.margin)
    output_format.print_result(result.to_dict, result)
    destination.save_result(result, source=reading.describe_source(options.log))
