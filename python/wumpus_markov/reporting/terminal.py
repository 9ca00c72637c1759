"""Layout of text and tables within the terminal's width. No text is truncated, and no number is split.

rich only measures the width of characters. Its tables truncate or split a number that does not fit, and take
about half a millisecond a row.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from .column import FormattedColumn

_COLUMN_GAP = 2
_MIN_WRAPPED_TEXT_WIDTH = 28
_NUMBER_OR_CHARACTER = re.compile(r"[-+]?\d[\d,.]*%?|.")
CONTINUATION_INDENT = "  "


def get_terminal_width() -> int:
    """Returns the value of `COLUMNS` if it is set, else the terminal's width, else 80."""
    from shutil import get_terminal_size

    return get_terminal_size().columns


def measure_width(text: str) -> int:
    """Returns the number of terminal cells that `text` occupies. An East Asian character occupies two."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _split_word(word: str, width: int) -> Iterator[str]:
    """Splits `word` into fragments of at most `width` cells, but never inside a number."""
    fragment = ""
    for token in _NUMBER_OR_CHARACTER.findall(word):
        if fragment and measure_width(fragment + token) > width:
            yield fragment
            fragment = ""
        fragment += token
    yield fragment


def wrap_text(text: str, width: int, indent: str = "") -> list[str]:
    """Wraps `text` into lines of at most `width` cells. Each line after the first starts with `indent`."""
    if measure_width(text) <= width:
        return [text]
    lines: list[str] = []
    for word in text.split(" "):
        if lines and measure_width(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            for fragment in _split_word(word, width - len(indent)):
                lines.append(indent + fragment if lines else fragment)
    return lines


def _compute_table_width(column_widths: Sequence[int]) -> int:
    return sum(column_widths) + _COLUMN_GAP * (len(column_widths) - 1)


def _compute_column_widths(columns: Sequence[FormattedColumn], max_width: int) -> list[int]:
    """Returns each column's width. To fit `max_width`, headers are wrapped first, and then text cells."""
    cell_widths = [max(map(measure_width, column.cells), default=0) for column in columns]
    widths = [
        max(measure_width(column.header), cell_width)
        for column, cell_width in zip(columns, cell_widths, strict=True)
    ]
    if _compute_table_width(widths) <= max_width:
        return widths

    for index, column in enumerate(columns):
        header_word_width = min(max(map(measure_width, column.header.split(" "))), _MIN_WRAPPED_TEXT_WIDTH)
        widths[index] = min(max(header_word_width, cell_widths[index]), max_width)

    text_indices = [index for index, column in enumerate(columns) if column.is_text]
    while text_indices and _compute_table_width(widths) > max_width:
        widest_index = max(text_indices, key=widths.__getitem__)
        if widths[widest_index] <= min(_MIN_WRAPPED_TEXT_WIDTH, max_width // 2):
            break
        widths[widest_index] -= 1
    return widths


def _split_into_sections(
    columns: Sequence[FormattedColumn], key_column_count: int, max_width: int
) -> list[list[FormattedColumn]]:
    """Groups columns into sections that fit `max_width`, each of which starts with the key columns."""
    widths = _compute_column_widths(columns, max_width)
    if _compute_table_width(widths[:key_column_count]) > max_width * 3 // 4:
        key_column_count = 0  # Repeated keys would leave too little room for the other columns.
    indices = list(range(len(columns)))
    sections = [indices[: key_column_count + 1]]
    for index in indices[key_column_count + 1 :]:
        extended_section = [*sections[-1], index]
        if _compute_table_width([widths[member] for member in extended_section]) > max_width:
            sections.append(indices[:key_column_count])
        sections[-1].append(index)
    return [[columns[index] for index in section] for section in sections]


def _render_column(column: FormattedColumn, width: int) -> tuple[int, list[list[str]]]:
    """Returns the column's rendered width, and the padded lines of its header and of each cell."""
    cells = [wrap_text(column.header, width)]
    if column.is_text:
        cells += [wrap_text(cell, width, CONTINUATION_INDENT) for cell in column.cells]
    else:
        cells += [[cell] for cell in column.cells]
    rendered_width = max(measure_width(line) for lines in cells for line in lines)

    def pad_line(line: str) -> str:
        padding = " " * (rendered_width - measure_width(line))
        return line + padding if column.is_text else padding + line

    return rendered_width, [list(map(pad_line, lines)) for lines in cells]


def _render_section(columns: Sequence[FormattedColumn], max_width: int) -> list[str]:
    widths = _compute_column_widths(columns, max_width)
    rendered_widths, cells_by_column = zip(*map(_render_column, columns, widths, strict=True), strict=True)
    blank_lines = [" " * width for width in rendered_widths]
    separator = " " * _COLUMN_GAP
    # A header is aligned to the bottom of its row, and a cell to the top.
    header_height = max(len(cells[0]) for cells in cells_by_column)
    for cells, blank_line in zip(cells_by_column, blank_lines, strict=True):
        cells[0][:0] = [blank_line] * (header_height - len(cells[0]))
    lines = []
    for row in zip(*cells_by_column, strict=True):
        for parts in zip_longest(*row):
            filled_parts = [part or blank for part, blank in zip(parts, blank_lines, strict=True)]
            lines.append(separator.join(filled_parts).rstrip())
    return lines


def render_table(columns: Sequence[FormattedColumn], key_column_count: int, max_width: int) -> list[str]:
    """Returns a table's lines. Columns that exceed `max_width` continue in further sections below.

    Each section repeats the first `key_column_count` columns, which identify the rows.
    """
    if not columns:
        return []
    lines: list[str] = []
    for section in _split_into_sections(columns, key_column_count, max_width):
        if lines:
            lines.append("")
        lines += _render_section(section, max_width)
    return lines
