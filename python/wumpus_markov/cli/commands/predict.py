"""The command `predict`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import wumpus_markov as wm

from ..._validation import validate_int
from ...errors import ArgumentError
from ...reporting.table import Table
from ..log_input import list_log_files, open_rereadable_source, process_log
from ..options.group import InputsByOption, OptionGroup
from ..options.output import OutputFormat, ResultDestination
from ..options.reading import ReadingOptions
from ..options.scoring import ScoringOptions
from ..options.types import LOG_HELP, SavedModelPath, TextList
from ..parsing import split_commas

_MASK_ENTRIES = {"0": 0, "1": 1}


@dataclass(frozen=True, kw_only=True)
class PredictOptions(OptionGroup):
    model: SavedModelPath
    log: Annotated[list[Path] | None, Argument(help=f"{LOG_HELP}. By default, --state.")] = None
    state: Annotated[TextList, Option(help="One state, as NAME=VALUE,NAME=VALUE.")] = None
    previous: Annotated[TextList, Option(help="The actions before that state, the oldest first.")] = None
    legal_mask: Annotated[
        TextList, Option(help="With --state, a 0 or 1 for each of the actions 0, 1, 2...")
    ] = None

    def list_inputs(self) -> InputsByOption:
        return {"model": [self.model.expanduser()], "log": list_log_files(self.log)}


def _list_fields(explanation: wm.Explanation) -> dict[str, Any]:
    """Returns the fields of `explanation` for JSON, whose keys must be strings."""
    fields = asdict(explanation)
    for evidence in fields["evidence"]:
        evidence["counts"] = {str(action): count for action, count in evidence["counts"].items()}
    return fields


def _predict_state(
    model: wm.Model,
    options: PredictOptions,
    reading: ReadingOptions,
    top_k: int | None,
    output_format: OutputFormat,
) -> None:
    """Prints the prediction in `--state`. Here `--player` and `--legal` give values, not column names."""
    episode = model.episode(learn=False, player=reading.player)
    for action in split_commas(options.previous):
        # The earlier states are not known, so all their features are missing.
        episode.observe(dict.fromkeys(model.features), action)
    state = {}
    for assignment in split_commas(options.state):
        feature, _, value = assignment.partition("=")
        state[feature] = value
    legal = split_commas(reading.legal) or None
    legal_mask = [_MASK_ENTRIES.get(entry, entry) for entry in split_commas(options.legal_mask)] or None
    explanation = episode.explain(state, legal, legal_mask=legal_mask)
    if top_k is None:
        output_format.print_result(lambda: _list_fields(explanation), explanation)
        return
    probabilities = episode.predict_proba(state, legal, legal_mask=legal_mask)
    top_items = list(probabilities.items())[: validate_int("top_k", top_k, 1)]
    columns = {
        "rank": list(range(1, len(top_items) + 1)),
        "action": [action for action, _ in top_items],
        "probability": [probability for _, probability in top_items],
    }
    ranking = Table(columns, "Ranked actions", {"probability": ".1%"})
    output_format.print_result(
        lambda: _list_fields(explanation) | {"ranked_actions": ranking.rows()}, explanation, ranking
    )


def run_predict(
    options: PredictOptions,
    scoring: ScoringOptions,
    reading: ReadingOptions,
    destination: ResultDestination,
    output_format: OutputFormat,
) -> None:
    """Predict a log's steps, or one state's action, leaving the model unchanged."""
    model = wm.load(options.model)
    if not options.log:
        _predict_state(model, options, reading, scoring.top_k, output_format)
        return
    if options.state or options.previous or options.legal_mask:
        raise ArgumentError(
            "both a log and a state were given", "pass either a log, or --state, --previous and --legal-mask"
        )
    with open_rereadable_source(options.log) as source:
        evaluation = process_log(
            source,
            reading.to_arguments() | {"like": model},
            lambda logs: model.evaluate(logs, **scoring.to_arguments(destination)),
        )
    scoring.print_evaluation(evaluation, output_format)
    destination.save_result(evaluation)
