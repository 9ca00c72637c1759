"""The options `--json` and `--out`, which control how a result is printed and saved."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ..._files import check_writable
from ...errors import ArgumentError
from ...reporting.result import Result
from ...reporting.table import TABLE_SUFFIXES, Table
from ..output import IMAGE_SUFFIXES, print_json, print_status, print_text, save_plot
from .group import HelpSection, OptionGroup, Output

RESULT_SUFFIXES = (".html", *TABLE_SUFFIXES, *IMAGE_SUFFIXES)
_DIRECTORY_FILE_NAMES = ("report.html", "table.csv", "plot.png")


@dataclass(frozen=True, kw_only=True)
class OutputFormat(OptionGroup):
    help_section = HelpSection.OUTPUT

    as_json: Annotated[
        bool, Option("--json", help="Print the result's fields as JSON, and nothing else.")
    ] = False

    def print_result(self, get_fields: Callable[[], dict[str, Any]], *sections: object) -> None:
        """Prints `get_fields()` as JSON if `--json` is set, and otherwise `sections` as text."""
        if self.as_json:
            print_json(get_fields())
        else:
            print_text(*sections)


@dataclass(frozen=True, kw_only=True)
class ResultDestination(OptionGroup):
    """The option `--out`. A path without a suffix is a directory, which gets a report, a table and a plot."""

    help_section = HelpSection.OUTPUT

    out: Annotated[
        Path | None,
        Option(
            help="Save a report (.html), a table (.csv, .parquet, .md, .tex), a plot (.png, .pdf) "
            "or a directory of them."
        ),
    ] = None

    def list_outputs(self) -> list[Output]:
        if self.out is None:
            return []
        path = self.out.expanduser()
        if not path.suffix:
            return [Output("out", [path, *(path / name for name in _DIRECTORY_FILE_NAMES)])]
        if path.suffix.lower() not in RESULT_SUFFIXES:
            raise ArgumentError(
                f"--out is {path}", f"name a directory, or a file that ends in {', '.join(RESULT_SUFFIXES)}"
            )
        return [Output("out", [check_writable(path)])]

    def save_result(self, result: Result, table: Table | None = None, source: str | None = None) -> None:
        """Saves `result` if `--out` is set. `table` overrides `result.table()`. A report shows `source`."""
        if self.out is None:
            return
        paths = [self.out]
        if not self.out.suffix:
            self.out.expanduser().mkdir(parents=True, exist_ok=True)
            paths = [self.out / name for name in _DIRECTORY_FILE_NAMES]
        for path in paths:
            if path.suffix.lower() == ".html":
                result.report(path, source=source)
            elif path.suffix.lower() in TABLE_SUFFIXES:
                (result.table() if table is None else table).write(path)
            else:
                save_plot(result.plot(), path)
            print_status(f"wrote {path}")
