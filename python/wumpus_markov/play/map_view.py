"""The widget that shows the map. The map is scaled to fit the widget, and scrolls if it cannot fit."""

from rich.segment import Segment
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from ..wumpus.drawing import MapRenderer
from ..wumpus.tiles import BACKGROUND_COLOUR
from .styles import get_map_style

_ASCII_TO_BOX_DRAWING = str.maketrans("+-|", "┼─│")


class MapView(ScrollView, can_focus=False):
    """Shows the map of `map_renderer`. The widget cannot have focus, so the arrow keys do not scroll it."""

    def __init__(self, map_renderer: MapRenderer) -> None:
        super().__init__()
        self._map_renderer = map_renderer

    def show_map(self, map_renderer: MapRenderer) -> None:
        """Fits the map of `map_renderer` to the widget, redraws it, and scrolls to the player."""
        map_renderer.fit_to_viewport(*self.outer_size)
        self._map_renderer = map_renderer
        self.virtual_size = Size(*map_renderer.text_size)
        self.refresh()
        self.call_after_refresh(self._scroll_to_player)

    def on_resize(self) -> None:
        self.show_map(self._map_renderer)

    def _scroll_to_player(self) -> None:
        """Centres the player's cell in the viewport, as far as the map's edges allow."""
        map_renderer = self._map_renderer
        player_region = Region(
            *map_renderer.player_text_offset, map_renderer.cell_columns + 1, map_renderer.cell_lines + 1
        )
        center_x, center_y = player_region.center
        viewport = self.scrollable_content_region
        self.scroll_to(
            int(center_x - viewport.width / 2),
            int(center_y - viewport.height / 2),
            animate=False,
            immediate=True,
        )

    def scroll_by_cells(self, x_cells: int, y_cells: int) -> None:
        """Scrolls right by `x_cells` board cells, and down by `y_cells` board cells."""
        column_offset = x_cells * self._map_renderer.cell_columns
        line_offset = y_cells * self._map_renderer.cell_lines
        self.scroll_relative(column_offset, line_offset, animate=False, immediate=True)

    def render_line(self, y: int) -> Strip:
        first_column, first_line = self.scroll_offset
        _, line_count = self._map_renderer.text_size
        line_index = first_line + y
        spans = self._map_renderer.render_line(line_index) if line_index < line_count else []
        strip = Strip(
            Segment(text.translate(_ASCII_TO_BOX_DRAWING), get_map_style(*colours))
            for text, *colours in spans
        )
        return strip.crop_extend(
            first_column, first_column + self.size.width, get_map_style(BACKGROUND_COLOUR)
        )
