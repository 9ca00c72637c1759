"""Renders the map of a game, with the cells that the player has discovered, as text or as an image."""

import numpy as np
from numpy.typing import NDArray

from .game import Game
from .tiles import (
    FACING_MARKS,
    GRID_COLOUR,
    LABEL_COLOUR,
    MARKS,
    OBSTACLE_COLOUR,
    TILE_PIXELS,
    UNVISITED_COLOUR,
    VISITED_COLOUR,
    Mark,
    Span,
    Tile,
    render_tile_image,
    render_tile_text,
)
from .world import Coordinates

_DIRECTION_OFFSETS = {"up": (0, 1), "down": (0, -1), "right": (1, 0), "left": (-1, 0)}
_PERCEPT_MARKS = {"stench": MARKS["stench"], "breeze": MARKS["breeze"], "glitter": MARKS["gold"]}

# The height of a cell in lines of text, including its top border.
_DEFAULT_CELL_LINES = 3
_MIN_CELL_LINES = 2
_MAX_CELL_LINES = 7
# A character is taller than it is wide, so a cell needs about three columns per line to look square.
_COLUMNS_PER_LINE = 3
# The y labels are in a margin on the left. The bottom border and the x labels are below the cells.
_MARGIN_COLUMNS = 4
_FOOTER_LINES = 2

_TARGET_IMAGE_PIXELS = 512


class MapRenderer:
    """The map of a game. The caller must call `update` after each step.

    game: a game in which no action has been played yet.
    reveal: whether to show the full board from the start. It is always shown once the game is over.
    """

    def __init__(self, game: Game, *, reveal: bool = False) -> None:
        self._game = game
        self._reveal = reveal
        board = game.board
        self.width = board.width
        self.height = board.height
        self.cell_lines = _DEFAULT_CELL_LINES
        """The height of a cell in lines of text, including its top border."""
        self._percept_marks: dict[Coordinates, tuple[Mark, ...]] = {}
        """The percepts at the last visit of each visited cell."""
        self._item_marks: dict[Coordinates, tuple[Mark, ...]] = {}
        """The items in each cell, once the board is revealed."""
        self._known_obstacles: set[Coordinates] = set()
        self.record_step()

    def record_step(self) -> None:
        """Adds the game's current observation to the map."""
        game = self._game
        state = game.state
        self._player_cell = game.position
        self._player_mark = FACING_MARKS.get(str(state.get("facing")), MARKS["player"])
        self._percept_marks[self._player_cell] = tuple(
            mark for name, mark in _PERCEPT_MARKS.items() if state[name]
        )
        if state["bump"]:
            direction = str(state.get("facing", game.history[-1].removeprefix("move_")))
            x, y = self._player_cell
            x_offset, y_offset = _DIRECTION_OFFSETS[direction]
            self._known_obstacles.add((x + x_offset, y + y_offset))
        # Reading a large board is slow, and only a shot or a grab changes it.
        may_have_changed = not game.history or game.history[-1].startswith(("shoot", "grab"))
        if game.outcome or (self._reveal and may_have_changed):
            self._reveal_board()

    def _reveal_board(self) -> None:
        board = self._game.board
        self._known_obstacles.update(board.obstacles)
        self._item_marks = {}
        for name, cells in [("wumpus", board.wumpuses), ("pit", board.pits), ("gold", board.gold)]:
            for cell in cells:
                self._item_marks[cell] = (*self._item_marks.get(cell, ()), MARKS[name])

    def _get_tile(self, cell: Coordinates) -> Tile:
        if cell in self._known_obstacles:
            return Tile(OBSTACLE_COLOUR)
        item_marks = self._item_marks.get(cell, ())
        if cell not in self._percept_marks:
            return Tile(UNVISITED_COLOUR, (MARKS["unvisited"], *item_marks))
        player_marks = (self._player_mark,) if cell == self._player_cell else ()
        return Tile(VISITED_COLOUR, (*player_marks, *item_marks, *self._percept_marks[cell]))

    @property
    def hazards(self) -> list[str]:
        """The names of the revealed hazards in the player's cell: "pit", "wumpus" or both."""
        item_marks = self._item_marks.get(self._player_cell, ())
        return [name for name in ("pit", "wumpus") if MARKS[name] in item_marks]

    @property
    def cell_columns(self) -> int:
        """The width of a cell in columns of text, including its left border."""
        return _COLUMNS_PER_LINE * self.cell_lines - 1

    @property
    def text_size(self) -> tuple[int, int]:
        """The column count and line count of the map as text."""
        column_count = _MARGIN_COLUMNS + self.width * self.cell_columns + 1
        return column_count, self.height * self.cell_lines + _FOOTER_LINES

    @property
    def player_text_offset(self) -> tuple[int, int]:
        """The column and line of the upper left corner of the player's cell."""
        x, y = self._player_cell
        return _MARGIN_COLUMNS + (x - 1) * self.cell_columns, (self.height - y) * self.cell_lines

    def fit_to_viewport(self, column_count: int, line_count: int) -> None:
        """Sets the largest cell size that fits the viewport, or the default size if the map must scroll."""
        max_cell_columns = (column_count - _MARGIN_COLUMNS - 1) // self.width
        width_limit = (max_cell_columns + 1) // _COLUMNS_PER_LINE
        height_limit = (line_count - _FOOTER_LINES) // self.height
        cell_lines = min(width_limit, height_limit, _MAX_CELL_LINES)
        self.cell_lines = cell_lines if cell_lines >= _MIN_CELL_LINES else _DEFAULT_CELL_LINES

    def render_line(self, line_index: int) -> list[Span]:
        """Returns one line of the text, counted from the top, so that a view can skip hidden lines."""
        row_index, line_in_cell = divmod(line_index, self.cell_lines)
        y = self.height - row_index
        x_values = range(1, self.width + 1)
        margin = " " * _MARGIN_COLUMNS
        if line_in_cell == 0:
            return [Span(margin + "+".ljust(self.cell_columns, "-") * self.width + "+", GRID_COLOUR)]
        if y == 0:
            x_labels = "".join(f" {x:^{self.cell_columns - 1}}" for x in x_values)
            return [Span(margin + x_labels, LABEL_COLOUR)]
        y_label = f"{y:>{_MARGIN_COLUMNS - 1}} " if line_in_cell == self.cell_lines // 2 else margin
        border = Span("|", GRID_COLOUR)
        spans = [Span(y_label, LABEL_COLOUR), border]
        for x in x_values:
            tile_lines = render_tile_text(self._get_tile((x, y)), self.cell_columns - 1, self.cell_lines - 1)
            spans += [*tile_lines[line_in_cell - 1], border]
        return spans

    def render_text(self) -> str:
        """Returns the full map as plain text."""
        _, line_count = self.text_size
        lines = (self.render_line(line_index) for line_index in range(line_count))
        return "\n".join("".join(span.text for span in spans).rstrip() for spans in lines)

    def render_image(self) -> NDArray[np.uint8]:
        """Returns an RGB array of shape (rows, columns, 3), which depends only on the size of the board."""
        scale = max(1, _TARGET_IMAGE_PIXELS // (TILE_PIXELS * max(self.width, self.height)))
        tile_rows = [
            np.hstack([render_tile_image(self._get_tile((x, y))) for x in range(1, self.width + 1)])
            for y in range(self.height, 0, -1)
        ]
        return np.vstack(tile_rows).repeat(scale, axis=0).repeat(scale, axis=1)


def format_status(game: Game) -> str:
    return f"score {game.score:,.10g}, arrows {game.arrows}, gold {game.pots}"


def get_transient_percepts(game: Game) -> list[str]:
    """Returns the current percepts that last only one step, which the map does not show."""
    return [name for name in ("bump", "scream") if game.state[name]]
