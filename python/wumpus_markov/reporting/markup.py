"""Rendering of a table as HTML, Markdown or LaTeX, with each language's special characters escaped."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from html import escape

from .column import FormattedColumn

# The last three alternatives prevent email addresses and URLs from becoming links.
_MARKDOWN_SPECIAL_CHARACTER = re.compile(r"[\\`*_\[\]<>|&~$]|@|:(?=//)|(?<=www)\.")
_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    # At the start of a row, LaTeX would parse `[` and `*` as arguments of the preceding `\\`.
    | {character: f"{{{character}}}" for character in "[*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "`": r"\textasciigrave{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "α": r"$\alpha$",
        "±": r"$\pm$",
    }
)
_MAX_UNWRAPPED_LATEX_LENGTH = 40


def _iterate_rows(columns: Sequence[FormattedColumn]) -> Iterator[tuple[str, ...]]:
    """Yields the header row, and then each row of cells."""
    return zip(*([column.header, *column.cells] for column in columns), strict=True)


def render_html_table(title: str, columns: Sequence[FormattedColumn]) -> str:
    alignments = ["left" if column.is_text else "right; white-space:nowrap" for column in columns]

    def render_row(tag: str, row: Iterable[str]) -> str:
        cells = (
            f'<{tag} style="text-align:{alignment}">{escape(cell)}</{tag}>'
            for cell, alignment in zip(row, alignments, strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"

    rows = (render_row("td" if index else "th", row) for index, row in enumerate(_iterate_rows(columns)))
    return f"<table><caption>{escape(title)}</caption>{''.join(rows)}</table>"


def _escape_markdown(text: str) -> str:
    return _MARKDOWN_SPECIAL_CHARACTER.sub(r"\\\g<0>", text)


def render_markdown_table(title: str, columns: Sequence[FormattedColumn]) -> str:
    escape_cell = cache(_escape_markdown)
    lines = [f"| {' | '.join(map(escape_cell, row))} |" for row in _iterate_rows(columns)]
    lines.insert(1, "|" + "".join(":--|" if column.is_text else "--:|" for column in columns))
    caption = f"**{_escape_markdown(title)}**\n\n" if title else ""
    return caption + "\n".join(lines) + "\n"


def _escape_latex(text: str) -> str:
    text = text.translate(_LATEX_ESCAPES)
    # LaTeX would typeset consecutive hyphens as a dash.
    text = re.sub("-(?=-)", "-{}", text)
    # A leading hyphen before a digit is a minus sign.
    return re.sub(r"^-(?=\d)", "$-$", text)


def _get_latex_alignment(column: FormattedColumn) -> str:
    if not column.is_text:
        return "r"
    return r"p{0.3\linewidth}" if max(map(len, column.cells)) > _MAX_UNWRAPPED_LATEX_LENGTH else "l"


def render_latex_table(title: str, columns: Sequence[FormattedColumn]) -> str:
    escape_cell = cache(_escape_latex)
    rows = [" & ".join(map(escape_cell, row)) + r" \\" for row in _iterate_rows(columns)]
    alignments = "".join(map(_get_latex_alignment, columns)) or "l"
    lines = [f"% {title}"] if title else []
    lines += [
        r"% Needs \usepackage{booktabs}.",
        rf"\begin{{tabular}}{{{alignments}}}",
        r"\toprule",
        *rows[:1],
        r"\midrule",
        *rows[1:],
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"
