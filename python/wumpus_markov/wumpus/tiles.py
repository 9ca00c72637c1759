"""The appearance of one cell of the map, as text and as pixels."""

from functools import cache
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

type Colour = tuple[int, int, int]
"""Red, green and blue, each from 0 to 255."""

BACKGROUND_COLOUR = (18, 20, 26)
GRID_COLOUR = (62, 68, 82)
LABEL_COLOUR = (140, 148, 164)
UNVISITED_COLOUR = (28, 31, 40)
VISITED_COLOUR = (54, 64, 84)
OBSTACLE_COLOUR = (104, 96, 88)
_PLAYER_COLOUR = (255, 255, 255)

_SLOTS_PER_ROW = 3

TILE_PIXELS = 22
_SPRITE_PIXELS = 5
# The pixel offsets of a sprite in each row of slots, and in each column of slots.
_SPRITE_TOPS = (4, 13)
_SPRITE_LEFTS = (2, 8, 14)


class Mark(NamedTuple):
    """A symbol in a cell."""

    glyph: str
    """The character that represents the symbol in text."""
    colour: Colour
    slot: int
    """The symbol's position in the cell's two rows of three slots, in row-major order."""
    sprite: str
    """The five rows of the symbol's bitmap, separated by spaces. "#" is a set pixel."""


MARKS = {
    "player": Mark("@", _PLAYER_COLOUR, 1, ".###. .###. ##### ..#.. .#.#."),
    "wumpus": Mark("W", (255, 110, 110), 0, "#...# ##### #.#.# ##### .#.#."),
    "pit": Mark("P", (200, 150, 255), 2, ".###. #...# #...# #...# .###."),
    "gold": Mark("$", (255, 214, 70), 4, "..#.. .###. ##### .###. ..#.."),
    "stench": Mark("s", (150, 225, 110), 3, ".#..# #..#. .#..# #..#. .#..#"),
    "breeze": Mark("b", (110, 205, 255), 5, "####. ..... .#### ..... ####."),
    "unvisited": Mark("?", GRID_COLOUR, 1, ".###. ...#. ..#.. ..... ..#.."),
}
FACING_MARKS = {
    "up": Mark("^", _PLAYER_COLOUR, 1, "..#.. .###. #.#.# ..#.. ..#.."),
    "down": Mark("v", _PLAYER_COLOUR, 1, "..#.. ..#.. #.#.# .###. ..#.."),
    "right": Mark(">", _PLAYER_COLOUR, 1, "..#.. ...#. ##### ...#. ..#.."),
    "left": Mark("<", _PLAYER_COLOUR, 1, "..#.. .#... ##### .#... ..#.."),
}
"""The player's mark for each value of the feature `facing`."""


class Tile(NamedTuple):
    """The visible contents of a cell. `marks` is in descending order of importance."""

    background: Colour
    marks: tuple[Mark, ...] = ()


class Span(NamedTuple):
    """A run of text with one style."""

    text: str
    colour: Colour
    background: Colour = BACKGROUND_COLOUR


def _lay_out_marks(
    marks: tuple[Mark, ...], column_count: int, line_count: int
) -> dict[tuple[int, int], Mark]:
    """Returns the mark at each (line, column) of a cell's interior. A shared slot shows the last mark."""
    if line_count == 1:
        # A single line has no slots, so the marks are centred. The player and the percepts always fit.
        visible_marks = list(dict.fromkeys(marks))[:column_count]
        first_column = (column_count - len(visible_marks)) // 2
        return {(0, column): mark for column, mark in enumerate(visible_marks, first_column)}
    padding = (line_count - 1) // 3
    slot_lines = (padding, line_count - 1 - padding)
    centre_column = column_count // 2
    left_column = column_count // 4
    slot_columns = (left_column, centre_column, 2 * centre_column - left_column)
    layout = {}
    for mark in marks:
        slot_row, slot_column = divmod(mark.slot, _SLOTS_PER_ROW)
        layout[slot_lines[slot_row], slot_columns[slot_column]] = mark
    return layout


def _merge_equal_spans(spans: list[Span]) -> list[Span]:
    return [span._replace(text=span.text * len(list(repeats))) for span, repeats in groupby(spans)]


@cache
def render_tile_text(tile: Tile, column_count: int, line_count: int) -> list[list[Span]]:
    """Returns the spans of each line of a cell's interior, which excludes its borders."""
    if tile.background == OBSTACLE_COLOUR:
        return [[Span("#" * column_count, LABEL_COLOUR, OBSTACLE_COLOUR)]] * line_count
    lines = [[Span(" ", LABEL_COLOUR, tile.background)] * column_count for _ in range(line_count)]
    for (line_index, column), mark in _lay_out_marks(tile.marks, column_count, line_count).items():
        lines[line_index][column] = Span(mark.glyph, mark.colour, tile.background)
    return [_merge_equal_spans(spans) for spans in lines]


@cache
def render_tile_image(tile: Tile) -> NDArray[np.uint8]:
    """Returns an RGB array of `TILE_PIXELS` × `TILE_PIXELS`, including a border of one pixel."""
    pixels = np.full((TILE_PIXELS, TILE_PIXELS, 3), BACKGROUND_COLOUR, dtype=np.uint8)
    pixels[1:-1, 1:-1] = tile.background
    for mark in tile.marks:
        slot_row, slot_column = divmod(mark.slot, _SLOTS_PER_ROW)
        top = _SPRITE_TOPS[slot_row]
        left = _SPRITE_LEFTS[slot_column]
        is_set = np.array([[pixel == "#" for pixel in row] for row in mark.sprite.split()])
        pixels[top : top + _SPRITE_PIXELS, left : left + _SPRITE_PIXELS][is_set] = mark.colour
    return pixels
