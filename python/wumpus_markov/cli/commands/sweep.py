"""The command `sweep`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import wumpus_markov as wm

from ...errors import ArgumentError
from ...reporting.text import format_settings
from ..agents import list_agent_files, resolve_agent
from ..boards import expand_board_paths
from ..log_input import list_log_files, to_log_source
from ..options.group import HelpSection, InputsByOption, OptionGroup, Output, declare_output_file
from ..options.model import MODEL_SPECIFICATION_HELP, parse_model_specifications, parse_schedule
from ..options.output import OutputFormat, ResultDestination
from ..options.reading import ReadingOptions
from ..options.types import LOG_HELP, CheckpointPath, ExtraFeatures, Seed, Slip, TextList, ThreadCount
from ..options.world import WorldOptions
from ..parsing import drop_unset, parse_assignment, parse_int_list, parse_scalar, split_commas


@dataclass(frozen=True, kw_only=True)
class GridOptions(OptionGroup):
    """The options that apply both to a log and to simulated games."""

    log: Annotated[list[Path] | None, Argument(help=f"{LOG_HELP}. By default, simulated games.")] = None
    alphas: Annotated[
        TextList, Option(help="Merge intervals, such as 100,200 or 20:1000:20. By default the paper's.")
    ] = None
    thresholds: Annotated[
        TextList, Option(help="T, the maximum visits of a rare node: 1,2,3 or 1:20. By default the paper's.")
    ] = None
    schedules: Annotated[
        TextList,
        Option(
            "--schedule",
            "--schedules",
            help="Instead of alpha and T, a schedule of counts and thresholds, such as decay=100:5,300:3. "
            "Repeat it for each schedule.",
        ),
    ] = None
    history: Annotated[int, Option(help="Past actions that the model uses.")] = 1
    backoff: Annotated[
        bool, Option(help="Predict from broader counts in a new context, which the paper does not.")
    ] = True
    unit: Annotated[str, Option(help="What alpha or a schedule counts: episodes or steps.")] = "episodes"
    histories: Annotated[
        TextList,
        Option(
            help="Histories to try as an additional axis, such as 1,2,3.", rich_help_panel=HelpSection.STUDIES
        ),
    ] = None
    feature_sets: Annotated[
        TextList,
        Option(
            help="Features to try as an additional axis: repeat it for each set, as a,b,c.",
            rich_help_panel=HelpSection.STUDIES,
        ),
    ] = None
    max_loss: Annotated[
        float,
        Option(help="The share of correct predictions that the best cell may lose, online and held out."),
    ] = 0.005
    threads: ThreadCount = None

    def list_inputs(self) -> InputsByOption:
        return {"log": list_log_files(self.log)}

    def _parse_schedules(self) -> dict[str, wm.MergeSchedule] | None:
        """Parses each `--schedule [NAME=]PAIRS`. A schedule without a name is named by its pairs."""
        schedules = {}
        for text in self.schedules or ():
            name, _, pairs = text.rpartition("=")
            if (name or pairs) in schedules:
                raise ArgumentError(
                    f"--schedule has {name or pairs!r} twice", "give each schedule its own name"
                )
            schedules[name or pairs] = parse_schedule(pairs, self.unit)
        return schedules or None

    def to_arguments(self) -> dict[str, Any]:
        """Returns the keyword arguments that `sweep` and `replicate` share."""
        int_lists = drop_unset(alphas=self.alphas, thresholds=self.thresholds, histories=self.histories)
        return {name: parse_int_list(name, texts) for name, texts in int_lists.items()} | drop_unset(
            history=self.history,
            backoff=self.backoff,
            unit=None if self.schedules else self.unit,
            schedules=self._parse_schedules(),
            threads=self.threads,
            feature_sets=[split_commas([text]) for text in self.feature_sets] if self.feature_sets else None,
        )


@dataclass(frozen=True, kw_only=True)
class GameOptions(OptionGroup):
    help_section = HelpSection.GAMES

    seed: Seed = 0
    games: Annotated[int | None, Option(help="Games for each seed; by default 2,000.")] = None
    agents: Annotated[
        TextList, Option("--agent", "--agents", help="Who plays. Several are an additional axis.")
    ] = None
    slip: Slip = 0
    extra_features: ExtraFeatures = None

    def list_inputs(self) -> InputsByOption:
        return {"agents": list_agent_files(*self.agents or ())}

    @property
    def changes_simulation(self) -> bool:
        """Whether any option other than `--seed` is set."""
        return any((self.games, self.agents, self.slip, self.extra_features))


@dataclass(frozen=True, kw_only=True)
class StudyOptions(OptionGroup):
    help_section = HelpSection.STUDIES

    seeds: Annotated[int | None, Option(help="Simulate and sweep this many seeds, starting at --seed.")] = (
        None
    )
    test_games: Annotated[
        int | None,
        Option(help="Held-out games for each seed; by default a quarter of --games, and 0 for none."),
    ] = None
    models: Annotated[
        TextList,
        Option(
            "--model", "--models", help=f"Study these instead of alpha and T: {MODEL_SPECIFICATION_HELP}."
        ),
    ] = None
    vary: Annotated[
        TextList, Option(help="An additional axis, such as slip=0,0.05, pits=0.1,0.2 or games=500:2000:500.")
    ] = None
    sel: Annotated[TextList, Option(help="Report only one value of an axis, such as slip=0.05.")] = None
    by_seed: Annotated[bool, Option("--by-seed", help="Give a row for each seed, instead of means.")] = False
    checkpoint: CheckpointPath = None

    def list_inputs(self) -> InputsByOption:
        files: list[Path] = []
        for name, values_text in _parse_vary_assignments(self.vary).items():
            if name == "agent":
                files += list_agent_files(values_text)
            elif name == "boards":
                files += expand_board_paths(split_commas([values_text]))
        return {"vary": files}

    def list_outputs(self) -> list[Output]:
        return [declare_output_file("checkpoint", self.checkpoint)]

    @property
    def requires_replicate(self) -> bool:
        """Whether any option is set that `replicate` supports and `sweep` does not."""
        has_count = self.seeds is not None or self.test_games is not None
        return has_count or any((self.models, self.vary, self.by_seed, self.checkpoint))


def _parse_vary_assignments(texts: TextList) -> dict[str, str]:
    """Returns the unparsed values of each `--vary`, by the setting's name."""
    assignments = [parse_assignment("vary", text, "slip=0,0.05") for text in texts or ()]
    values_by_name = dict(assignments)
    if len(values_by_name) < len(assignments):
        raise ArgumentError("--vary names a setting twice", "list its values once, as in slip=0,0.05")
    return values_by_name


def _parse_axis_values(name: str, values_text: str) -> Any:
    """Parses the comma-separated values of the setting `name`, for the `vary` argument of `replicate`."""
    items = split_commas([values_text])
    match name:
        case "agent":
            return {item: resolve_agent(item) for item in items}
        case "features" | "extra_features":
            return [[] if item == "none" else item.split("+") for item in items]
        case "world":
            raise ArgumentError(
                "--vary cannot parse a world", "vary its fields, such as width, height or pits"
            )
        case "boards":
            return items
        case _:
            values: list[Any] = []
            for item in items:
                values += parse_int_list("vary", [item]) if ":" in item else [parse_scalar(item)]
            return values


def _select_labels(result: wm.Grid | wm.Runs, texts: list[str]) -> wm.Runs:
    """Applies each `--sel AXIS=LABEL`."""
    if not isinstance(result, wm.Runs):
        raise ArgumentError("--sel needs an additional axis to select from", "add one, as with --vary")
    assignments = (parse_assignment("sel", text, "slip=0.05") for text in texts)
    return result.sel(**{axis: parse_scalar(label) for axis, label in assignments})


def _sweep_simulated_games(
    grid: GridOptions, games: GameOptions, study: StudyOptions, world: WorldOptions
) -> tuple[wm.Grid | wm.Runs, str | None]:
    """Returns the result, and a description of its games unless the result stores their settings itself."""
    grid_arguments = grid.to_arguments()
    agents = {name: resolve_agent(name) for name in split_commas(games.agents) or ["explorer"]}
    first_agent_name = next(iter(agents))
    game_arguments = world.to_arguments() | drop_unset(
        games=games.games,
        agent=agents[first_agent_name],
        slip=games.slip,
        extra_features=split_commas(games.extra_features),
    )
    if not study.requires_replicate and len(agents) == 1:
        source = format_settings({"seed": games.seed, **game_arguments, "agent": first_agent_name})
        return wm.sweep(wm.simulate(seed=games.seed, **game_arguments), **grid_arguments), source
    seed_count = 1 if study.seeds is None else study.seeds
    vary = {
        name: _parse_axis_values(name, text) for name, text in _parse_vary_assignments(study.vary).items()
    }
    runs = wm.replicate(
        seeds=range(games.seed, games.seed + seed_count),
        agents=agents if len(agents) > 1 else None,
        models=parse_model_specifications(study.models),
        test_games=study.test_games,
        vary=vary,
        checkpoint=study.checkpoint,
        **game_arguments,
        **grid_arguments,
    )
    return runs, None


def run_sweep(
    grid: GridOptions,
    games: GameOptions,
    study: StudyOptions,
    reading: ReadingOptions,
    world: WorldOptions,
    destination: ResultDestination,
    output_format: OutputFormat,
) -> None:
    """Try every alpha and threshold, or some models, on a log or on simulated games."""
    result: wm.Grid | wm.Runs
    source: str | None
    if grid.log:
        changes_world = world.to_arguments() != WorldOptions().to_arguments()
        if study.requires_replicate or games.changes_simulation or changes_world:
            raise ArgumentError("both a log and simulation options were given", "pass one or the other")
        grid_arguments = grid.to_arguments()
        result = wm.sweep(wm.read_log(to_log_source(grid.log), **reading.to_arguments()), **grid_arguments)
        source = reading.describe_source(grid.log)
    elif reading.to_arguments():
        raise ArgumentError("options for reading a log were given, but no log", "name the log's file")
    else:
        result, source = _sweep_simulated_games(grid, games, study, world)
    if study.sel:
        result = _select_labels(result, study.sel)
    result.max_loss = grid.max_loss
    recommendations = result._get_recommendations()

    if study.by_seed and isinstance(result, wm.Runs):
        seed_table = result.table(by_seed=True)
        output_format.print_result(
            lambda: result.to_dict() | recommendations.to_dict() | {"by_seed": seed_table.rows()},
            seed_table,
            recommendations,
        )
        destination.save_result(result, seed_table, source)
    else:
        output_format.print_result(lambda: result.to_dict() | recommendations.to_dict(), result)
        destination.save_result(result, source=source)
