"""The command `paper`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

import wumpus_markov as wm

from ..options.group import HelpSection, OptionGroup, Output, declare_output_file
from ..options.output import RESULT_SUFFIXES, OutputFormat
from ..options.types import CheckpointPath, Seed, Slip, ThreadCount
from ..output import print_status


@dataclass(frozen=True, kw_only=True)
class PaperOptions(OptionGroup):
    seed: Seed = 0
    seeds: Annotated[
        int,
        Option(help="Average over this many seeds, starting at --seed.", rich_help_panel=HelpSection.STUDIES),
    ] = 1
    slip: Slip = 0
    out: Annotated[
        Path | None,
        Option(help="A directory for the HTML report, plots and tables.", rich_help_panel=HelpSection.OUTPUT),
    ] = None
    checkpoint: CheckpointPath = None
    threads: ThreadCount = None

    def list_outputs(self) -> list[Output]:
        outputs = [declare_output_file("checkpoint", self.checkpoint)]
        if self.out:
            directory = self.out.expanduser()
            # Any existing report, table or plot in the directory may be overwritten.
            files = [file for suffix in RESULT_SUFFIXES for file in directory.glob(f"*{suffix}")]
            outputs.append(Output("out", [directory, *files]))
        return outputs


def run_paper(options: PaperOptions, output_format: OutputFormat) -> None:
    """Reproduce the paper's tables beside its own values, and judge its claims."""
    if options.out:
        # Create the directory first, so that an invalid path fails before the experiments run.
        options.out.expanduser().mkdir(parents=True, exist_ok=True)
    result = wm.reproduce(
        options.seed,
        seeds=options.seeds,
        slip=options.slip,
        threads=options.threads,
        checkpoint=options.checkpoint,
    )
    output_format.print_result(result.to_dict, result)
    if options.out:
        result.write(options.out)
        print_status(f"wrote {options.out / 'report.html'}, with the plots and tables beside it")
