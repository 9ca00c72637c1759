"""The options that select the metrics which `learn` and `predict` report."""

from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

import wumpus_markov as wm

from .group import OptionGroup
from .output import OutputFormat, ResultDestination


@dataclass(frozen=True, kw_only=True)
class ScoringOptions(OptionGroup):
    top_k: Annotated[
        int | None,
        Option(help="Rank this many actions; report top-k accuracy, mean reciprocal rank and log loss."),
    ] = None
    log_loss: Annotated[bool, Option("--log-loss", help="Also report log loss.")] = False
    by_player: Annotated[bool, Option("--by-player", help="Also report accuracy by player.")] = False
    confusion: Annotated[bool, Option("--confusion", help="Also report the confusion matrix.")] = False

    def to_arguments(self, destination: ResultDestination) -> dict[str, Any]:
        """Returns the keyword arguments of `Model.learn` and `Model.evaluate`."""
        needs_steps = self.by_player or self.confusion or destination.out is not None
        return {"top_k": self.top_k, "log_loss": self.log_loss, "keep_steps": needs_steps}

    def print_evaluation(self, evaluation: wm.Evaluation, output_format: OutputFormat) -> None:
        """Prints `evaluation`, with the tables that these options request."""
        tables = {}
        if self.by_player:
            tables["by_player"] = evaluation.by_player()
        if self.confusion:
            tables["confusion"] = evaluation.confusion()
        output_format.print_result(
            lambda: evaluation.to_dict() | {name: table.rows() for name, table in tables.items()},
            evaluation,
            *tables.values(),
        )
