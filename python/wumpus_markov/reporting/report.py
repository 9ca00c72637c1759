"""Rendering of blocks and figures as HTML, for notebooks and for self-contained reports."""

from base64 import b64encode
from collections.abc import Iterable, Mapping
from html import escape
from typing import TYPE_CHECKING

from .._core import VERSION
from .._files import PathLike, atomic_write_bytes
from .blocks import Block, Heading
from .table import Table
from .text import escape_control_characters

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff;
       max-width: 78rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem; border-bottom: 2px solid #dfe4ea }
p { margin: .4rem 0; overflow-wrap: anywhere }
div { overflow-x: auto; margin: 1.4rem 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: .92rem; min-width: 50% }
caption { text-align: left; font-weight: 600; padding-bottom: .3rem }
th, td { padding: .3rem .8rem; border-bottom: 1px solid #dfe4ea; vertical-align: top }
th { background: #f1f4f8 }
img { display: block; max-width: 100%; margin: 1.4rem 0 }
header { background: #eef4fb; border-left: 4px solid #2a6fb0; padding: .6rem 1rem; font-size: 1.05rem }
header div { margin: .6rem 0 }
details { margin: 1rem 0 }
summary { cursor: pointer; font-weight: 600 }
details caption { display: none }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .3rem 1.2rem }
dt { font-weight: 600 }
dd { margin: 0; overflow-wrap: anywhere }
"""
_MAX_TABLE_ROWS = 1000
# A longer table is collapsed in a <details> element.
_MAX_EXPANDED_ROWS = 20


def _escape_text(text: object) -> str:
    return escape(escape_control_characters(str(text)))


def _render_table(table: Table) -> str:
    html = f"<div>{table.to_html(_MAX_TABLE_ROWS)}</div>"
    if len(table) <= _MAX_EXPANDED_ROWS:
        return html
    summary = f"{_escape_text(table.title or 'Table')} ({len(table):,} rows)"
    return f"<details><summary>{summary}</summary>{html}</details>"


def _render_inline_image(figure: Figure) -> str:
    from .plots import render_figure

    title = escape(figure.get_suptitle())
    encoded_svg = b64encode(render_figure(figure, "svg")).decode()
    return f'<img alt="{title}" src="data:image/svg+xml;base64,{encoded_svg}">'


def _render_block(block: Block | Figure) -> str:
    if isinstance(block, Table):
        return _render_table(block)
    if isinstance(block, Heading):
        return f"<h2>{_escape_text(block)}</h2>"
    if isinstance(block, Block):
        return f"<p>{_escape_text(block)}</p>"
    return _render_inline_image(block)


def render_html_blocks(blocks: Iterable[Block | Figure]) -> str:
    return "\n".join(map(_render_block, blocks))


def write_report(
    path: PathLike,
    title: str,
    summary: Iterable[Block],
    figures: Iterable[Block | Figure],
    tables: Iterable[Block],
    provenance: Mapping[str, str],
) -> None:
    """Writes an HTML page with no scripts and no external resources."""
    provenance = {**provenance, "Version": f"wumpus_markov {VERSION}"}
    sections = [
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{_escape_text(title)}</title><style>{_STYLE}</style>",
        f"<h1>{_escape_text(title)}</h1>",
        f"<header>{render_html_blocks(summary)}</header>",
        render_html_blocks([Heading("Figures")]),
        render_html_blocks(figures),
        render_html_blocks([Heading("Tables"), *tables, Heading("How this was made")]),
        "<dl>",
        *(f"<dt>{_escape_text(name)}</dt><dd>{_escape_text(text)}</dd>" for name, text in provenance.items()),
        "</dl></html>\n",
    ]
    atomic_write_bytes(path, "\n".join(sections).encode())
