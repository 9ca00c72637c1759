"""The annotated types of single options that appear in several commands.

These are plain assignments, because Typer does not unwrap the aliases of a `type` statement.
"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .group import HelpSection

TextList = list[str] | None
"""The values of an option that may be repeated. `split_commas` also splits each value."""

LOG_HELP = (
    "CSV, TSV, JSON, Parquet or .xlsx files with a row for each step; a directory; or - for standard input"
)
LogPaths = Annotated[list[Path], Argument(help=f"{LOG_HELP}.")]
SavedModelPath = Annotated[Path, Argument(help="A saved model.")]

GameCount = Annotated[
    int | None,
    Option(
        help="The number of games: by default 2,000, or one on each board.", rich_help_panel=HelpSection.GAMES
    ),
]
TryCount = Annotated[
    int,
    Option(
        help="Consecutive tries on each board, by one instance of the agent.",
        rich_help_panel=HelpSection.GAMES,
    ),
]
BoardPaths = Annotated[
    list[Path] | None,
    Option(
        "--boards",
        "--board",
        help="Play on a board file, or on each one in a directory in turn.",
        rich_help_panel=HelpSection.GAMES,
    ),
]
Seed = Annotated[int, Option(help="The same seed gives the same games.", rich_help_panel=HelpSection.GAMES)]
Slip = Annotated[
    float,
    Option(
        help="The probability that an action is replaced by a random one.", rich_help_panel=HelpSection.GAMES
    ),
]
Policy = Annotated[
    str, Option(help="How a model chooses: unstuck, greedy or sample.", rich_help_panel=HelpSection.GAMES)
]
ExtraFeatures = Annotated[
    TextList,
    Option(
        help="Additional features to record: position, arrows, belief.", rich_help_panel=HelpSection.GAMES
    ),
]
CheckpointPath = Annotated[
    Path | None,
    Option(
        help="Store completed seeds in this file, and resume from it.", rich_help_panel=HelpSection.STUDIES
    ),
]
ThreadCount = Annotated[
    int | None,
    Option(help="Threads to use; by default one for each core.", rich_help_panel=HelpSection.OTHER),
]
