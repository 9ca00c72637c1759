"""Wumpus World as an interactive terminal game, in which a model predicts and learns the player's actions."""

import sys
from pathlib import Path
from typing import Any

from .._validation import import_extra
from ..errors import ArgumentError
from ..models.base import Model
from ..wumpus.world import BoardSource, Rules, World
from .session import Session

__all__ = ["play"]


def play(
    log: Path,
    *,
    model: Model,
    world: World | None = None,
    rules: str | Rules = "paper",
    boards: BoardSource | None = None,
    tries: int = 1,
    seed: int = 0,
    player: str | None = None,
    watch: Any = None,
    game: int = 0,
) -> None:
    """Runs the game in the terminal until the player quits.

    log: a CSV file, which need not exist. `model` first learns its games, and each finished game is appended.
    model: the model that predicts and learns each of the player's actions.
    world: the parameters of the random boards. By default, those of `rules`.
    rules: a `Rules` object, or the name of a preset.
    boards: boards to play in order instead of random boards: a list, a file or a directory.
    tries: the number of consecutive games on each board.
    seed: the seed of the random boards, and of the agents in replays.
    player: the player's name, which is shown on the screen and saved with each game.
    watch: an agent whose replay is shown first: "clone" for `model`, any agent that `simulate` accepts, a
        `Log` of games on the same boards, or a dict of those by name, of which the first is shown.
    game: the number of the game to replay first.
    """
    import_extra("textual", "play")
    if not all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout)):
        raise ArgumentError(
            "play needs a terminal, but standard input or standard output is not one",
            "run it in a terminal, without redirecting either stream",
        )
    from .app import WumpusApp

    session = Session(
        log, model=model, world=world, rules=rules, boards=boards, tries=tries, seed=seed, player=player
    )
    app = WumpusApp(session, watch=watch, game_number=game)
    app.run()
    # This retries any save that failed during the session. Unlike those saves, it raises on failure.
    session.game_file.save_pending_games()
    if app.return_code:
        raise SystemExit(app.return_code)
