"""The command `learn`."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import wumpus_markov as wm

from ..._files import lock_file, to_path
from ...errors import ArgumentError
from ..log_input import list_log_files, open_rereadable_source, process_log
from ..options.group import HelpSection, InputsByOption, OptionGroup, Output, declare_output_file
from ..options.model import ModelOptions
from ..options.output import OutputFormat, ResultDestination
from ..options.reading import ReadingOptions
from ..options.scoring import ScoringOptions
from ..options.types import LogPaths
from ..output import print_status
from ..parsing import to_flag
from ..resume import read_new_rows


@dataclass(frozen=True, kw_only=True)
class LearnOptions(OptionGroup):
    log: LogPaths
    save: Annotated[Path | None, Option(help="Save the model here.", rich_help_panel=HelpSection.OUTPUT)] = (
        None
    )
    resume: Annotated[Path | None, Option(help="Continue training this saved model.")] = None

    def list_inputs(self) -> InputsByOption:
        return {"log": list_log_files(self.log), "resume": [self.resume.expanduser()] if self.resume else []}

    def list_outputs(self) -> list[Output]:
        return [declare_output_file("save", self.save, replaceable_input="resume")]


def _create_initial_model(resume_path: Path | None, model_options: ModelOptions) -> wm.Model:
    if resume_path is None:
        return model_options.build_model("markov")
    if settings := model_options.to_settings():
        raise ArgumentError("a resumed model keeps its settings", f"omit {to_flag(next(iter(settings)))}")
    return wm.load(resume_path)


def _lock_updated_model(options: LearnOptions) -> AbstractContextManager[None]:
    """Locks a model that is both resumed and saved, so that a concurrent run waits and loses no learning."""
    if (
        options.resume
        and options.save
        and to_path(options.resume).resolve() == to_path(options.save).resolve()
    ):
        return lock_file(to_path(options.save))
    return nullcontext()


def _train_model(
    options: LearnOptions,
    model_options: ModelOptions,
    reading: ReadingOptions,
    learn_arguments: dict[str, Any],
) -> tuple[wm.Model, wm.Evaluation | None]:
    """Returns the trained model and its online evaluation, which is None if the log has no new steps."""
    initial_model = _create_initial_model(options.resume, model_options)
    read_options = reading.to_arguments() | {"like": initial_model}

    def train_copy(logs: wm.Log | Iterable[wm.Log]) -> tuple[wm.Model, wm.Evaluation]:
        # `process_log` calls this again if streaming fails midway, so `initial_model` must not change.
        model = initial_model.copy()
        return model, model.learn(logs, **learn_arguments)

    with open_rereadable_source(options.log) as source:
        new_log = read_new_rows(initial_model, source, read_options)
        if new_log is None:
            return process_log(source, read_options, train_copy)
    return train_copy(new_log) if len(new_log) else (initial_model, None)


def run_learn(
    options: LearnOptions,
    scoring: ScoringOptions,
    model_options: ModelOptions,
    reading: ReadingOptions,
    destination: ResultDestination,
    output_format: OutputFormat,
) -> None:
    """Learn a log online, and report how well its steps were predicted."""
    with _lock_updated_model(options):
        model, evaluation = _train_model(options, model_options, reading, scoring.to_arguments(destination))
        if options.save:
            model.save(options.save)
            print_status(f"wrote {options.save}")
    if evaluation is None:
        output_format.print_result(lambda: {"total": 0, "correct": 0})
    else:
        scoring.print_evaluation(evaluation, output_format)
        destination.save_result(evaluation)
