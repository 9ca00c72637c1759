"""The package's exceptions and warnings.

Each has a message, which states the cause, and a hint, which states the remedy. A hint that names options is
a t-string with `Option` values, so that Python and the command line can each render them in their own syntax:

    raise ArgumentError("the log has no players", t"name their column with {Option('player')}")

Other interpolations in a t-string are formatted as in an f-string. Hints concatenate with `+`.
"""

import os
import warnings
from collections.abc import Sequence
from string.templatelib import Template, convert
from typing import Literal, NamedTuple

type OptionSyntax = Literal["python", "command_line"]


class Option(NamedTuple):
    """An option by its Python name, and the value that a hint suggests for it."""

    name: str
    value: str | float | list[str] | dict[str, int | list[float]] | None = None

    def render(self, syntax: OptionSyntax) -> str:
        """Returns `name=value` for Python, or `--name value` for the command line."""
        value_text = self._render_value(syntax)
        if syntax == "python":
            return f"{self.name}={value_text}"
        return f"--{self.name.replace('_', '-')} {value_text}".rstrip()

    def _render_value(self, syntax: OptionSyntax) -> str:
        match self.value:
            case None:
                return ""
            case list(names) if syntax == "python":
                return f"[{', '.join(map(_quote_text, names))}]"
            case list(names):
                return _quote_text(",".join(names))
            case dict(bins):
                return _quote_text(bins)
            case str(text):
                return _quote_text(text)
            case number:
                return str(number)


def _quote_text(text: object) -> str:
    import json  # Deferred, to keep `import wumpus_markov` fast.

    return json.dumps(text, ensure_ascii=False)


class Call(NamedTuple):
    """A call or command to paste. The extension supplies `options`, and each front end supplies the rest."""

    options: list[Option]
    """An option whose value is None is rendered with the placeholder `...`."""
    function: str = ""
    arguments: tuple[str, ...] = ()
    """The Python expressions of the arguments that precede `options`."""
    command: tuple[str, ...] = ()
    """The words of the command line that precede `options`."""

    def render(self, syntax: OptionSyntax) -> str:
        if syntax == "python":
            keywords = [option.render(syntax) + "..." * (option.value is None) for option in self.options]
            return f"{self.function}({', '.join([*self.arguments, *keywords])})"
        import shlex

        words = list(self.command)
        for name, value in self.options:
            for word in _list_command_values(value):
                words += [Option(name).render(syntax), word]
        return shlex.join(words)


def _list_command_values(value: object) -> list[str]:
    """Returns the value of each repetition of a command-line option."""
    match value:
        case None:
            return ["..."]
        case list(items):
            return [",".join(map(str, items))]
        case dict(bins):
            return [f"{column}={_list_command_values(binning)[0]}" for column, binning in bins.items()]
        case _:
            return [str(value)]


type HintPart = str | Option | Call
# The extension passes the list form.
type Hint = str | Template | Sequence[HintPart]


def split_hint(hint: Hint) -> list[HintPart]:
    """Returns the parts of `hint`: its options, and the text between them."""
    if isinstance(hint, str):
        return [hint] if hint else []
    if not isinstance(hint, Template):
        return list(hint)
    parts: list[HintPart] = []
    for part in hint:
        if isinstance(part, str):
            parts.append(part)
        elif isinstance(part.value, Option):
            parts.append(part.value)
        else:
            parts.append(format(convert(part.value, part.conversion), part.format_spec))
    return parts


class Diagnostic:
    """A cause and its remedy: the text of an error, a warning or a recommendation."""

    def __init__(self, message: str, hint: Hint = "") -> None:
        self.message = message
        self.hint = split_hint(hint)

    def render(self, syntax: OptionSyntax) -> str:
        """Returns "message; hint", with the hint's options in `syntax`."""
        hint = "".join(part if isinstance(part, str) else part.render(syntax) for part in self.hint)
        text = "; ".join(filter(None, [self.message, hint]))
        # A path may contain surrogates, which no output stream can encode.
        return text.encode(errors="backslashreplace").decode()

    def __str__(self) -> str:
        return self.render("python")

    def get_call(self) -> Call | None:
        """Returns the call with which the hint ends, if any."""
        return self.hint[-1] if self.hint and isinstance(self.hint[-1], Call) else None


class _DiagnosticError(Exception):
    """An exception that has a `Diagnostic`."""

    def __init__(self, message: object = "", hint: Hint = "") -> None:
        self.diagnostic: Diagnostic = Diagnostic(str(message), hint)
        """The cause, in `diagnostic.message`, and the remedy, in `diagnostic.hint`."""
        super().__init__(str(self.diagnostic))


class WumpusError(_DiagnosticError):
    """The base class of this package's errors.

    >>> try:
    ...     wm.simulate(agent="wanderer")
    ... except wm.WumpusError as error:
    ...     print(type(error).__name__)
    ArgumentError
    """


class ArgumentError(WumpusError, ValueError):
    """An option is unknown, out of range, or conflicts with another option."""


class LogError(WumpusError, ValueError):
    """A table or board file cannot be read, or a log is incompatible with a model."""


class NotStreamableError(LogError):
    """A table can be read in full, but not in batches."""


class ModelFileError(WumpusError, ValueError):
    """A saved model or checkpoint has an unknown format, is corrupt, or comes from a newer release."""


class MissingExtraError(WumpusError, ImportError):
    """An optional dependency is not installed."""


class WumpusWarning(_DiagnosticError, UserWarning):
    """The category of this package's warnings: the result may differ from what the caller intended."""


def issue_warning(warning: WumpusWarning) -> None:
    """Issues `warning`, attributed to the first stack frame outside this package."""
    warnings.warn(warning, skip_file_prefixes=(os.path.dirname(__file__),))
