"""The text styles of the terminal game."""

from functools import cache

from rich.color import Color
from rich.style import Style

from ..wumpus.tiles import BACKGROUND_COLOUR, Colour

SUCCESS_STYLE = "bold #96e16e"
ERROR_STYLE = "bold #ff6e6e"
HIGHLIGHT_STYLE = "bold #ffd646"
MUTED_STYLE = "#8c94a4"


@cache
def get_map_style(foreground: Colour, background: Colour = BACKGROUND_COLOUR) -> Style:
    """Returns the style of map text in these colours. Text on a cell's background is bold."""
    return Style(
        color=Color.from_rgb(*foreground),
        bgcolor=Color.from_rgb(*background),
        bold=background != BACKGROUND_COLOUR,
    )
