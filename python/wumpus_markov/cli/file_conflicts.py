"""Rejection, before a command starts, of an output file that would overwrite an input or another output."""

import os
import stat
from collections import defaultdict
from collections.abc import Hashable, Sequence

from ..errors import ArgumentError
from .options.group import InputFile, OptionGroup
from .parsing import to_flag


def _get_file_identity(file: InputFile) -> Hashable | None:
    """Returns a key that all links to one file share, or None for a device or pipe, which stores no data."""
    try:
        status = os.stat(file)
    except OSError:
        return None if isinstance(file, int) else os.path.normcase(os.path.realpath(file))
    if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
        return status.st_dev, status.st_ino
    return None


def check_file_conflicts(groups: Sequence[OptionGroup]) -> None:
    """Raises if the declared outputs of `groups` overlap with each other or with the declared inputs."""
    readers_by_file = defaultdict[Hashable, set[str]](set)
    for group in groups:
        for option_name, files in group.list_inputs().items():
            for file in files:
                readers_by_file[_get_file_identity(file)].add(option_name)

    writer_by_file: dict[Hashable, str] = {}
    for output in (output for group in groups for output in group.list_outputs()):
        for path in output.paths:
            identity = _get_file_identity(path)
            if identity is None:
                continue
            if readers_by_file[identity] - {output.replaceable_input}:
                raise ArgumentError(f"{path} is also an input, and would be overwritten", "name another file")
            first_writer = writer_by_file.setdefault(identity, output.option_name)
            if first_writer != output.option_name:
                flags = f"{to_flag(first_writer)} and {to_flag(output.option_name)}"
                raise ArgumentError(f"{flags} both write {path}", "name another file")
