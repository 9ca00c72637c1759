"""A table that can be printed, shown in a notebook, converted to a data frame, or written to a file."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import Any, Self

from .._core import escape_formula
from .._files import PathLike, atomic_write, atomic_write_bytes, to_path
from .._validation import import_extra
from ..errors import ArgumentError
from .column import CodedColumn, ColumnValues, FormattedColumn, convert_to_array, format_column, list_values
from .terminal import get_terminal_width, render_table, wrap_text
from .text import escape_control_characters, escape_surrogates

TABLE_SUFFIXES = (".csv", ".tsv", ".md", ".tex", ".parquet")
_DEFAULT_MAX_DISPLAY_ROWS = 60


def _escape_csv_text(text: str) -> str:
    """Escapes text that a spreadsheet would evaluate as a formula."""
    return escape_formula(escape_surrogates(text))


class Table:
    """Named columns of equal length. `table["name"]` returns a column as an array.

    Iteration yields a dict for each row. A table exports the Arrow stream interface, so it can be passed to
    `pandas.DataFrame`, `polars.DataFrame`, `pyarrow.table` and other readers of Arrow data.

    >>> table = wm.sweep(wm.simulate(games=200), alphas=[50, 100], thresholds=[1]).table()
    >>> table["alpha"].tolist()
    [50, 100]
    >>> table.rows()[0]["n_states"]
    210
    """

    def __init__(
        self,
        columns: Mapping[str, ColumnValues],
        title: str = "",
        formats: Mapping[str, str] | None = None,
        key_column_count: int = 1,
        *,
        max_display_rows: int | None = _DEFAULT_MAX_DISPLAY_ROWS,
    ) -> None:
        """Creates a table.

        columns: the values of each column, by name, as a list, a NumPy array or a `CodedColumn`.
        title: a caption, shown above the table.
        formats: a format specification, such as ".2%", for the numbers in some of the columns.
        key_column_count: the number of leading columns that identify a row.
        max_display_rows: the number of rows that are printed or shown in a notebook, or None for all.
        """
        self._stored_columns = dict(columns)
        self.title: str = title
        """The caption."""
        self._formats = dict(formats or {})
        self._key_column_count = key_column_count
        self._max_display_rows = max_display_rows

    @classmethod
    def from_rows(cls, rows: Sequence[Mapping[str, Any]], title: str = "", **formats: str) -> Self:
        """Builds a table whose columns are the keys of the first row.

        rows: a dict for each row, keyed by column name.
        title: a caption, shown above the table.
        formats: a format specification, such as ".2%", for the numbers in some of the columns.
        """
        column_names = rows[0].keys() if rows else ()
        return cls({name: [row[name] for row in rows] for name in column_names}, title, formats)

    @cached_property
    def columns(self) -> dict[str, list[Any]]:
        """The values of each column as a list, by name."""
        return {name: list_values(values) for name, values in self._stored_columns.items()}

    def __len__(self) -> int:
        return len(next(iter(self._stored_columns.values()), ()))

    def __getitem__(self, name: str) -> Any:
        values = self._stored_columns[name]
        return values.to_array() if isinstance(values, CodedColumn) else convert_to_array(values)

    def __contains__(self, name: object) -> bool:
        return name in self._stored_columns

    def __iter__(self) -> Iterator[dict[str, Any]]:
        names = list(self.columns)
        return (dict(zip(names, row, strict=True)) for row in zip(*self.columns.values(), strict=True))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Exports the table through the Arrow PyCapsule interface. It needs pyarrow or Polars."""
        from .frames import select_frame_backend

        frame = self.to_frame(select_frame_backend(None, ("pyarrow", "polars")))
        return frame.__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        return self.to_text(self._max_display_rows)

    def _repr_html_(self) -> str:
        return self.to_html(self._max_display_rows)

    def rows(self) -> list[dict[str, Any]]:
        """Returns a dict for each row, keyed by column name."""
        return list(self)

    @property
    def _escaped_title(self) -> str:
        return escape_control_characters(self.title)

    def _format_columns(self, max_rows: int | None = None) -> list[FormattedColumn]:
        return [
            format_column(name, list_values(values[:max_rows]), self._formats.get(name))
            for name, values in self._stored_columns.items()
        ]

    def _describe_omitted_rows(self, max_rows: int | None) -> str | None:
        if max_rows is None or len(self) <= max_rows:
            return None
        return f"... and {len(self) - max_rows:,} more rows"

    def to_text(self, max_rows: int | None = _DEFAULT_MAX_DISPLAY_ROWS) -> str:
        """Returns the first `max_rows` rows, or all for None, laid out for the terminal's width."""
        width = get_terminal_width()
        lines = wrap_text(self._escaped_title, width) if self.title else []
        lines += render_table(self._format_columns(max_rows), self._key_column_count, width)
        if footer := self._describe_omitted_rows(max_rows):
            lines.append(footer)
        return "\n".join(lines)

    def to_html(self, max_rows: int | None = _DEFAULT_MAX_DISPLAY_ROWS) -> str:
        """Returns the first `max_rows` rows, or all for None, as an HTML table."""
        from .markup import render_html_table

        html = render_html_table(self._escaped_title, self._format_columns(max_rows))
        footer = self._describe_omitted_rows(max_rows)
        return f"{html}<p>{footer}</p>" if footer else html

    def to_markdown(self) -> str:
        """Returns all rows, rounded as when printed, as a GitHub Markdown table."""
        from .markup import render_markdown_table

        return render_markdown_table(self._escaped_title, self._format_columns())

    def to_latex(self) -> str:
        """Returns all rows, rounded as when printed, as a LaTeX `tabular` with booktabs rules."""
        from .markup import render_latex_table

        return render_latex_table(self._escaped_title, self._format_columns())

    def to_frame(self, backend: str | None = None) -> Any:
        """Returns a data frame.

        backend: "pandas", "polars" or "pyarrow". By default, the first of those that is installed.
        """
        from .frames import build_frame, select_frame_backend

        return build_frame(self._stored_columns, select_frame_backend(backend))

    def write(self, path: PathLike) -> None:
        """Writes the table in the format that the suffix of `path` names.

        .csv, .tsv and .parquet hold exact values under the column names. .md and .tex hold rounded values
        under human-readable headers. .parquet needs the extra `parquet`.
        """
        match suffix := to_path(path).suffix.lower():
            case ".csv" | "":
                self._write_delimited(path, ",")
            case ".tsv":
                self._write_delimited(path, "\t")
            case ".md":
                atomic_write_bytes(path, self.to_markdown().encode())
            case ".tex":
                atomic_write_bytes(path, self.to_latex().encode())
            case ".parquet":
                parquet = import_extra("pyarrow.parquet", "parquet")
                with atomic_write(path) as temporary_path:
                    parquet.write_table(self.to_frame("pyarrow"), temporary_path, write_page_checksum=True)
            case _:
                raise ArgumentError(
                    f"a table cannot be saved as {suffix}",
                    f"end the name in {', '.join(TABLE_SUFFIXES)}, or save the result of to_frame()",
                )

    def _write_delimited(self, path: PathLike, delimiter: str) -> None:
        import csv

        escape_text = cache(_escape_csv_text)
        columns = [
            [escape_text(cell) if isinstance(cell, str) else cell for cell in (name, *values)]
            for name, values in self.columns.items()
        ]
        with (
            atomic_write(path) as temporary_path,
            temporary_path.open("w", encoding="utf-8", newline="") as file,
        ):
            csv.writer(file, delimiter=delimiter).writerows(zip(*columns, strict=True))
