"""Dispatch to the commands, and conversion of warnings and exceptions to messages and exit statuses."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer
from typer.core import TyperGroup
from typer.main import get_group

from .._core import VERSION
from ..errors import Diagnostic, WumpusError, WumpusWarning
from .command import CommandFunction, GroupedCommand
from .commands import compare, grade, imitate, inspect, learn, paper, play, predict, show, simulate, sweep
from .output import print_status
from .streams import discard_output

COMMANDS: dict[str, CommandFunction] = {
    "paper": paper.run_paper,
    "simulate": simulate.run_simulate,
    "inspect": inspect.run_inspect,
    "learn": learn.run_learn,
    "predict": predict.run_predict,
    "show": show.run_show,
    "sweep": sweep.run_sweep,
    "compare": compare.run_compare,
    "grade": grade.run_grade,
    "imitate": imitate.run_imitate,
    "play": play.run_play,
}
_EXIT_UNEXPECTED_EXCEPTION = 1
_EXIT_ERROR = 2
_EXIT_INTERRUPTED = 130


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"wumpus-markov {VERSION}")
        raise typer.Exit


def _declare_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Watch a player, predict their next action, then play like them."""


def _build_application(first_argument: str) -> TyperGroup:
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.callback()(_declare_global_options)
    group = get_group(app)
    # Building the options of all commands takes longer than running most of them.
    names = [first_argument] if first_argument in COMMANDS else list(COMMANDS)
    for name in names:
        group.add_command(GroupedCommand(name, COMMANDS[name]))
    return group


def _print_diagnostic(severity: str, problem: object) -> None:
    """Prints an error or a warning as one line, with any option in its hint rendered as a flag."""
    if isinstance(problem, WumpusError | WumpusWarning):
        problem = problem.diagnostic.render("command_line")
    text = " ".join(line.strip(" ") for line in str(problem).split("\n"))
    print_status(f"{severity}: {text}")


def _print_error(error: WumpusError, arguments: list[str]) -> None:
    """Prints `error`. If its hint ends with a call, that is the command in `arguments`, on its own line."""
    diagnostic = error.diagnostic
    if not (call := diagnostic.get_call()):
        _print_diagnostic("error", error)
        return
    hint = [*diagnostic.hint[:-1], call._replace(command=("wumpus-markov", *arguments))]
    for line in f"error: {Diagnostic(diagnostic.message, hint).render('command_line')}".split("\n"):
        print_status(line)


@contextmanager
def _print_distinct_warnings() -> Iterator[None]:
    """Prints each warning once. A file that cannot be streamed is read twice, and repeats its warnings."""
    printed_warnings: set[tuple[type[Warning], str]] = set()

    def print_warning(warning: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        key = (category, str(warning))
        if key not in printed_warnings:
            printed_warnings.add(key)
            _print_diagnostic("warning", warning)

    with warnings.catch_warnings():
        warnings.simplefilter("always", WumpusWarning)
        warnings.showwarning = print_warning  # type: ignore[assignment]
        yield


def _print_traceback() -> None:
    import traceback

    # Each line is printed separately, because `print_status` escapes line breaks.
    for line in traceback.format_exc().rstrip().split("\n"):
        print_status(line)


def main(arguments: list[str] | None = None) -> int:
    """Runs the command in `arguments`, by default `sys.argv[1:]`, and returns its exit status."""
    arguments = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    with _print_distinct_warnings():
        try:
            application = _build_application(arguments[0])
            exit_status = application(arguments, prog_name="wumpus-markov", standalone_mode=False)
            sys.stdout.flush()
            return int(exit_status or 0)
        except BrokenPipeError:
            # The reader, such as `head`, closed the pipe. Redirect stdout so that the flush at exit succeeds.
            discard_output(sys.stdout)
            return 0
        except KeyboardInterrupt, typer.Abort:
            return _EXIT_INTERRUPTED
        except WumpusError as error:
            _print_error(error, arguments)
        except MemoryError:
            # Python's `MemoryError` has no message, and NumPy's has no hint.
            _print_diagnostic(
                "error", "there is not enough memory; use less data, or a smaller model or study"
            )
        except OSError as error:
            _print_diagnostic("error", f"{error.filename}: {error.strerror}" if error.filename else error)
        except typer.TyperException as error:
            _print_diagnostic("error", f"{error.format_message().rstrip('.')}; see --help")
        except Exception:
            _print_traceback()
            return _EXIT_UNEXPECTED_EXCEPTION
        return _EXIT_ERROR
