"""The command `play`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import wumpus_markov as wm

from ...logs.formats import FORMATS_BY_SUFFIX
from ..agents import AGENT_HELP, list_agent_files, resolve_agent
from ..boards import expand_board_paths, read_boards
from ..options.group import InputsByOption, OptionGroup, Output, declare_output_file
from ..options.model import ModelOptions
from ..options.types import BoardPaths, Seed, TryCount
from ..options.world import WorldOptions

_DEFAULT_LOG_PATH = Path("my_games.csv")


@dataclass(frozen=True, kw_only=True)
class PlayOptions(OptionGroup):
    log: Annotated[Path, Option(help="Your games are added to this CSV file, and learned from it.")] = (
        _DEFAULT_LOG_PATH
    )
    player: Annotated[str | None, Option(help="Your name in the log.")] = None
    boards: BoardPaths = None
    tries: TryCount = 1
    seed: Seed = 0
    watch: Annotated[str | None, Option(help=f"Replay a game of: clone, a log file, {AGENT_HELP}.")] = None
    game: Annotated[int, Option(help="The number of the game to replay.")] = 0

    def list_inputs(self) -> InputsByOption:
        return {
            "boards": expand_board_paths(self.boards),
            "watch": list_agent_files(self.watch) if self.watch else [],
        }

    def list_outputs(self) -> list[Output]:
        return [declare_output_file("log", self.log)]


def _resolve_watched_agent(specification: str) -> Any:
    """Returns a `Log` if `specification` names a log file, and otherwise an agent."""
    path = Path(specification)
    if path.is_file() and Path(path.name.lower().removesuffix(".gz")).suffix[1:] in FORMATS_BY_SUFFIX:
        return wm.read_log(path)
    return resolve_agent(specification)


def run_play(options: PlayOptions, model_options: ModelOptions, world: WorldOptions) -> None:
    """Play in the terminal, while a model (by default the mixture) predicts your moves."""
    from ...play import play
    from ...play.session import CLONE

    watch = options.watch
    play(
        options.log,
        model=model_options.build_model("mixture"),
        boards=read_boards(options.boards),
        tries=options.tries,
        seed=options.seed,
        player=options.player,
        watch=watch if watch is None or watch == CLONE else {watch: _resolve_watched_agent(watch)},
        game=options.game,
        **world.to_arguments(),
    )
