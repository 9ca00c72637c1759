"""The command `imitate`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import wumpus_markov as wm

from ...errors import ArgumentError
from ...wumpus.agents import BUILTIN_AGENT_NAMES
from ..agents import AGENT_HELP, is_python_source, list_agent_files, resolve_agent
from ..boards import expand_board_paths, read_boards
from ..log_input import list_log_files
from ..options.group import HelpSection, InputFile, InputsByOption, OptionGroup, Output, declare_output_file
from ..options.model import ModelOptions
from ..options.output import OutputFormat, ResultDestination
from ..options.reading import SchemaOption
from ..options.types import Policy, Seed, TextList, ThreadCount
from ..options.world import WorldOptions
from ..output import print_status
from ..parsing import split_commas


def _is_stdin_or_pattern(specification: str) -> bool:
    return specification == "-" or "*" in specification


@dataclass(frozen=True, kw_only=True)
class ImitateOptions(OptionGroup):
    teacher: Annotated[str, Option(help=f"Whom to clone: a log file, {AGENT_HELP}.")] = "explorer"
    games: Annotated[
        int | None,
        Option(
            help="Games to learn from: by default 2,000, or 70% of --boards.",
            rich_help_panel=HelpSection.GAMES,
        ),
    ] = None
    test_games: Annotated[
        int | None,
        Option(
            help="Unseen boards that both play: by default --games, or the rest of --boards.",
            rich_help_panel=HelpSection.GAMES,
        ),
    ] = None
    boards: Annotated[
        list[Path] | None,
        Option(
            "--boards",
            "--board",
            help="Board files or directories, which are divided between training and testing.",
            rich_help_panel=HelpSection.GAMES,
        ),
    ] = None
    rounds: Annotated[int, Option(help="Rounds of DAgger, for a teacher without memory or with took().")] = 0
    seed: Seed = 0
    policy: Policy = "unstuck"
    extra_features: Annotated[
        TextList,
        Option(
            help='Any of position, arrows, belief; "" for none. A tree or a mixture has belief by default.',
            rich_help_panel=HelpSection.GAMES,
        ),
    ] = None
    on_error: Annotated[str, Option(help="When a Python teacher fails: raise, or forfeit that game.")] = (
        "raise"
    )
    save: Annotated[Path | None, Option(help="Save the clone here.", rich_help_panel=HelpSection.OUTPUT)] = (
        None
    )
    threads: ThreadCount = None

    def list_inputs(self) -> InputsByOption:
        # `list_agent_files` also finds the files of a log that is named by an existing path.
        files: list[InputFile] = [*list_agent_files(self.teacher)]
        if _is_stdin_or_pattern(self.teacher):
            files += list_log_files([Path(self.teacher)])
        return {"teacher": files, "boards": expand_board_paths(self.boards)}

    def list_outputs(self) -> list[Output]:
        return [declare_output_file("save", self.save)]


def _resolve_teacher(specification: str, reading: SchemaOption) -> Any:
    """Returns a `Log` if `specification` names log files, and otherwise an agent."""
    path = Path(specification)
    is_agent = specification in BUILTIN_AGENT_NAMES or path.suffix == ".wm"
    if not is_agent and (
        _is_stdin_or_pattern(specification) or (path.exists() and not is_python_source(path))
    ):
        return wm.read_log(path, **reading.to_arguments())
    if reading.schema:
        raise ArgumentError(
            "a schema was given, but the teacher is not a log", "pass a log file as --teacher"
        )
    return resolve_agent(specification)


def run_imitate(
    options: ImitateOptions,
    model_options: ModelOptions,
    reading: SchemaOption,
    world: WorldOptions,
    destination: ResultDestination,
    output_format: OutputFormat,
) -> None:
    """Clone a teacher (by default with the tree or the mixture), and let both play the same unseen boards."""
    result = wm.imitate(
        _resolve_teacher(options.teacher, reading),
        model_options.build_model("mixture") if model_options.to_settings() else None,
        games=options.games,
        test_games=options.test_games,
        rounds=options.rounds,
        boards=read_boards(options.boards),
        seed=options.seed,
        policy=options.policy,
        extra_features=None if options.extra_features is None else split_commas(options.extra_features),
        on_error=options.on_error,
        threads=options.threads,
        **world.to_arguments(),
    )
    if options.save:
        result.model.save(options.save)
        print_status(f"wrote {options.save}")
    output_format.print_result(result.to_dict, result)
    destination.save_result(result)
