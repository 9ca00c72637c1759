"""The board files that `--boards` names. Each path is a file, or a directory of files."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from .._files import PathLike
from ..wumpus.world import Board, list_board_files, load_boards


def expand_board_paths(paths: Iterable[PathLike] | None) -> Iterator[Path]:
    for path in paths or ():
        yield from list_board_files(path)


def read_boards(paths: list[Path] | None) -> list[Board] | None:
    return [board for path in paths for board in load_boards(path)] if paths else None
