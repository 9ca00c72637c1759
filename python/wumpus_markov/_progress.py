"""A progress bar that appears only on a terminal, and only for a job that outlasts a short delay."""

import sys
import threading
import time
from typing import TYPE_CHECKING, ClassVar, Self

if TYPE_CHECKING:
    from rich.progress import Progress

_DELAY_SECONDS = 0.5


class ProgressBar:
    """Shows the progress of the job `label` toward `total`, which is 0 if unknown."""

    # The bar that may draw. The bars of nested jobs stay hidden.
    _active_bar: ClassVar[ProgressBar | None] = None

    def __init__(self, label: str, total: int = 0) -> None:
        self._label = label
        self._total = total
        self._show_time = time.monotonic() + _DELAY_SECONDS
        self._display: Progress | None = None
        is_terminal = sys.stderr is not None and sys.stderr.isatty()
        if (
            ProgressBar._active_bar is None
            and is_terminal
            and threading.current_thread() is threading.main_thread()
        ):
            ProgressBar._active_bar = self

    def _start_display(self) -> Progress:
        from rich.console import Console
        from rich.progress import Progress, TextColumn

        columns = (*Progress.get_default_columns(), TextColumn("{task.completed:,.0f}"))
        self._display = Progress(
            *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
        )
        self._display.add_task(self._label, total=self._total or None)
        self._display.start()
        return self._display

    def update(self, completed: int) -> None:
        if ProgressBar._active_bar is self and time.monotonic() >= self._show_time:
            display = self._display or self._start_display()
            display.update(display.task_ids[0], completed=completed)

    def close(self) -> None:
        if self._display is not None:
            self._display.stop()
        if ProgressBar._active_bar is self:
            ProgressBar._active_bar = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
