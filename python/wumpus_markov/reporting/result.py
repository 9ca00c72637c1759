"""The base classes of results, which provide printing, notebook display, data frames and reports."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from .._files import PathLike
from ..errors import Diagnostic, OptionSyntax
from .blocks import Block, UnwrappedLine
from .table import Table
from .terminal import CONTINUATION_INDENT, get_terminal_width, wrap_text
from .text import escape_control_characters

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NO_SEEDS = "none: given the log, nothing is drawn at random"
"""The "Seeds" entry in the provenance of a deterministic result."""


def _format_block(block: Block, syntax: OptionSyntax, width: int) -> str:
    match block:
        case Table():
            return f"\n{block}\n"
        case Diagnostic() if not all(isinstance(part, str) for part in block.hint):
            # The line is not wrapped, so that the option can be copied and pasted.
            return escape_control_characters(block.render(syntax))
        case UnwrappedLine():
            return escape_control_characters(block)
        case _:
            return "\n".join(wrap_text(escape_control_characters(str(block)), width, CONTINUATION_INDENT))


class Printable(ABC):
    """An object that is displayed as a list of blocks, in a terminal or in a notebook."""

    @abstractmethod
    def _build_blocks(self) -> list[Block]:
        """Returns the paragraphs and tables to display, in order."""

    def _format_text(self, syntax: OptionSyntax) -> str:
        """Returns the blocks as terminal text, with option names in `syntax`."""
        width = get_terminal_width()
        text = "\n".join(_format_block(block, syntax, width) for block in self._build_blocks())
        # Each table has a blank line on both sides. Adjacent tables share one.
        return text.strip("\n").replace("\n\n\n", "\n\n")

    def __repr__(self) -> str:
        return self._format_text("python")

    def _repr_html_(self) -> str:
        from .report import render_html_blocks

        return render_html_blocks(self._build_blocks())


class Result(Printable):
    """The base class of every experiment's result.

    A subclass sets `_title`, and may override the methods that supply the sections of `report`:
    `_build_summary`, `_build_figures`, `_build_tables` and `_get_provenance`.
    """

    _title: str

    @abstractmethod
    def table(self) -> Table:
        """Returns the result as one table."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Returns the result's fields as JSON-compatible values, without the per-step arrays."""

    @abstractmethod
    def plot(self) -> Figure:
        """Returns a matplotlib figure."""

    def to_frame(self, backend: str | None = None) -> Any:
        """Returns `table()` as a data frame.

        backend: "pandas", "polars" or "pyarrow". By default, the first of those that is installed.
        """
        return self.table().to_frame(backend)

    def report(self, path: PathLike, *, source: str | None = None) -> None:
        """Writes a self-contained HTML page with a summary, figures, tables and provenance.

        path: the file to write.
        source: text to add to the provenance, such as the log's file name or seed, which a `Log` lacks.
        """
        from .report import write_report

        provenance = ({"Source": source} if source else {}) | self._get_provenance()
        write_report(
            path, self._title, self._build_summary(), self._build_figures(), self._build_tables(), provenance
        )

    def _build_summary(self) -> list[Block]:
        """Returns the blocks at the top of the report. By default, all blocks except the tables."""
        return [block for block in self._build_blocks() if not isinstance(block, Table)]

    def _build_figures(self) -> Iterator[Block | Figure]:
        """Yields the report's figures one at a time, so that each is closed before the next is drawn."""
        yield self.plot()

    def _build_tables(self) -> list[Block]:
        return [block for block in self._build_blocks() if isinstance(block, Table)]

    def _get_provenance(self) -> dict[str, str]:
        """Returns descriptions of the result's input, settings and seeds, by heading."""
        return {}
