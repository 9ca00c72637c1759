"""The Python helpers that the extension calls. It receives this module, so that it imports nothing."""

import os

import lazy_loader

from .errors import ArgumentError, Call, LogError, ModelFileError, NotStreamableError, Option, WumpusWarning

__all__ = [
    "ArgumentError",
    "Call",
    "LogError",
    "ModelFileError",
    "NotStreamableError",
    "Option",
    "WumpusWarning",
]

# These helpers are imported on first use, which keeps `import wumpus_markov` fast.
_import_helper, _, _ = lazy_loader.attach(
    __package__,
    submod_attrs={
        "_labels": ["convert_to_list", "format_label"],
        "_progress": ["ProgressBar"],
        "_time_formats": ["parse_times"],
        "models.explanation": ["convert_explanation"],
        "models.states": ["normalize_state"],
    },
)


def __getattr__(name: str) -> object:
    # Live calls use some helpers at every step, so each is cached as a global.
    return globals().setdefault(name, _import_helper(name))


def create_os_error(path: os.PathLike[str], code: int | None, reason: str) -> OSError:
    """Returns the `OSError` subclass for the operating system's error `code`: an errno, or a Windows code."""
    if code is not None and os.name == "posix":
        return OSError(code, os.strerror(code), os.fspath(path))
    return OSError(None, reason, os.fspath(path), code)
