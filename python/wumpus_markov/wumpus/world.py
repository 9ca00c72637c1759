"""The settings of a game (`World`, `Board` and `Rules`), and their conversion from arguments and files.

Checkpoints identify a study's games by the fields and reprs of these classes, so those must not change.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from .. import _core
from .._files import PathLike, to_path
from .._validation import check_type, validate_float, validate_int, validate_optional_int
from ..errors import ArgumentError, LogError, WumpusWarning, issue_warning

type Coordinates = tuple[int, int]
"""Coordinates (x, y). The lower left cell is (1, 1)."""

DEFAULT_MAX_STEPS = 1000
# The core stores a coordinate as a signed 64-bit integer.
_COORDINATE_BITS = 63
_PADDED_NUMBER_LENGTH = 32


def _validate_fields(instance: object, validate_value: Callable[[str, Any], object], *names: str) -> None:
    """Replaces each named field of the frozen dataclass `instance` by the result of `validate_value`."""
    for name in names:
        object.__setattr__(instance, name, validate_value(name, getattr(instance, name)))


def _validate_cells(name: str, cells: Any) -> tuple[Coordinates, ...]:
    """Returns the argument `cells` as a sorted tuple of integer pairs."""
    try:
        pairs = [(x, y) for x, y in cells]
    except TypeError, ValueError:
        raise ArgumentError(f"{name} is {cells!r}", "pass a list of cells, such as [(3, 1)]") from None
    validated_cells = [
        (
            validate_int(f"an x in {name}", x, bits=_COORDINATE_BITS),
            validate_int(f"a y in {name}", y, bits=_COORDINATE_BITS),
        )
        for x, y in pairs
    ]
    return tuple(sorted(validated_cells))


@dataclass(frozen=True)
class World:
    """The parameters from which random boards are generated. The defaults reproduce the paper's Table 1.

    Two wumpuses never share a cell, nor do two pots of gold, but items of different kinds may.

    width, height: the size of a board, in cells.
    pits: the probability of a pit in each cell that has no obstacle.
    obstacles: the probability of an obstacle in each cell that has no wumpus or gold.
    wumpuses: the number of wumpuses.
    gold: the number of pots of gold.

    >>> world = wm.World(8, 8, pits=0.05, wumpuses=1, gold=3)
    >>> wm.simulate(games=3, world=world, agent="gambler").outcomes.tolist()
    ['gold', 'gold', 'gold']
    """

    width: int = 5
    height: int = 5
    _: KW_ONLY
    pits: float = 0.15
    obstacles: float = 0.2
    wumpuses: int = 4
    gold: int = 2

    def __post_init__(self) -> None:
        _validate_fields(self, validate_int, "width", "height", "wumpuses", "gold")
        _validate_fields(self, validate_float, "pits", "obstacles")
        _core.validate_world(self)

    @classmethod
    def textbook(cls, width: int = 4, height: int = 4) -> World:
        """Returns a `width` × `height` world with one wumpus, one pot of gold and `pits=0.2`."""
        return cls(width, height, pits=0.2, obstacles=0, wumpuses=1, gold=1)


@dataclass(frozen=True)
class Board:
    """A board layout. The start cell (1, 1) must be empty, and no item may share a cell with an obstacle.

    width, height: the size of the board, in cells.
    pits, wumpuses, gold, obstacles: the (x, y) coordinates of each item, from (1, 1) at the lower left.
    name: a name for reports, such as that of the board's file. Comparisons ignore it.

    >>> board = wm.Board(4, 4, pits=[(3, 1)], wumpuses=[(1, 3)], gold=[(2, 1)])
    >>> wm.simulate(boards=[board], agent="cautious").outcomes.tolist()
    ['gold']
    """

    width: int
    height: int
    _: KW_ONLY
    pits: Iterable[Coordinates] = ()
    wumpuses: Iterable[Coordinates] = ()
    gold: Iterable[Coordinates] = ()
    obstacles: Iterable[Coordinates] = ()
    name: str = field(default="", compare=False)

    def __post_init__(self) -> None:
        _validate_fields(self, validate_int, "width", "height")
        _validate_fields(self, _validate_cells, "pits", "wumpuses", "gold", "obstacles")
        _core.validate_board(self)


@dataclass(frozen=True)
class Rules:
    """A variant of the game, and its settings.

    name: the variant: "paper", "holder" or "uci".
    arrows: the number of arrows at the start of a game.
    max_steps: the number of steps after which a game times out. By default 1,000, except that a "uci" game
        times out as in its course, when the score falls below -1,000. The attribute is then None.
    action_cost: the cost of an action that spends no arrow.
    shot_cost: the total cost of an action that spends an arrow. By default 11 for "uci", and otherwise 10.
    death_cost: the cost of dying or forfeiting.
    gold_reward: the reward for each pot of gold that the player climbs out with.

    >>> rules = wm.Rules("holder", arrows=2)
    >>> rules.actions
    ['forward', 'turn_left', 'turn_right', 'grab', 'shoot', 'climb']
    >>> rules.shot_cost, rules.max_steps
    (10.0, 1000)
    """

    name: str = "paper"
    _: KW_ONLY
    arrows: int = 1
    max_steps: int | None = None
    action_cost: float = 1
    shot_cost: float | None = None
    death_cost: float = 1000
    gold_reward: float = 1000

    def __post_init__(self) -> None:
        # This call also validates `name`, so it is made even if `shot_cost` is given.
        default_shot_cost = _core.get_default_shot_cost(self.name)
        if self.shot_cost is None:
            object.__setattr__(self, "shot_cost", default_shot_cost)
        if self.max_steps is None and self.name != "uci":
            object.__setattr__(self, "max_steps", DEFAULT_MAX_STEPS)
        _validate_fields(self, validate_int, "arrows")
        _validate_fields(self, validate_optional_int, "max_steps")
        _validate_fields(self, validate_float, "action_cost", "shot_cost", "death_cost", "gold_reward")
        _core.validate_rules(self)

    @property
    def actions(self) -> list[str]:
        """The names of the legal actions."""
        return _core.get_action_names(self)


type BoardSource = PathLike | Board | Iterable[Board | PathLike]
"""A board, a board file, a directory of board files, or a list of boards and board files."""

_PAPER_WORLD = World()
_TEXTBOOK_WORLD = World.textbook()
_get_default_rules = cache(Rules)


def resolve_rules(rules: str | Rules) -> Rules:
    """Converts the `rules` argument, which may be the name of a variant, to `Rules`."""
    if isinstance(rules, str):
        return _get_default_rules(rules)
    check_type("rules", rules, Rules, 'a name such as "paper", or Rules')
    return rules


def resolve_world(world: World | None, rules: Rules) -> World:
    """Returns the `world` argument, or the default world of `rules` if it is None."""
    if world is None:
        return _PAPER_WORLD if rules.name == "paper" else _TEXTBOOK_WORLD
    check_type("world", world, World, "a World; a Board goes in boards=[...]")
    return world


def convert_core_board(board: _core.Board, name: str = "") -> Board:
    return Board(
        board.width,
        board.height,
        pits=board.pits,
        wumpuses=board.wumpuses,
        gold=board.gold,
        obstacles=board.obstacles,
        name=name,
    )


def read_board(path: PathLike) -> Board:
    """Reads a board file, and returns a `Board` that has the file's name.

    path: a text file in the format of Holder's course or of UCI's.
    """
    path = to_path(path)
    try:
        board, ignored_pit_count = _core.parse_board(path.read_text(encoding="utf-8-sig"))
    except UnicodeError:
        raise LogError(f"{path} is not UTF-8 text", "save the file as UTF-8") from None
    except LogError as error:
        raise LogError(f"{path}: {error.diagnostic.message}", error.diagnostic.hint) from None
    if ignored_pit_count:
        # The text omits `path`, so that Python shows the warning once for a directory of boards.
        message = "a board file has pits outside the board"
        issue_warning(WumpusWarning(message, "they are ignored, as in the UCI course's simulator"))
    return convert_core_board(board, path.name)


def build_natural_key(name: str) -> tuple[str, str]:
    """Returns a sort key that compares runs of digits as numbers, so that world2 precedes world10."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(_PADDED_NUMBER_LENGTH), name), name


def list_board_files(path: PathLike) -> list[Path]:
    """Returns the non-hidden .txt files of the directory `path` in natural order, or `[path]` for a file."""
    path = to_path(path)
    if not path.is_dir():
        return [path]
    return sorted(path.glob("[!.]*.[tT][xX][tT]"), key=lambda file: build_natural_key(file.name))


def load_boards(boards: BoardSource) -> list[Board]:
    """Converts the `boards` argument to a non-empty list, and reads any files that it names."""
    if isinstance(boards, Board):
        return [boards]
    if isinstance(boards, str) or not isinstance(boards, Iterable):
        boards = list_board_files(boards)
    loaded_boards = [board if isinstance(board, Board) else read_board(board) for board in boards]
    if not loaded_boards:
        raise ArgumentError("boards is empty", "pass at least one board, or a directory of .txt board files")
    return loaded_boards
