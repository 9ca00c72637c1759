"""The location in a student's code that an error message cites."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..errors import WumpusError
from ..wumpus.agent_discovery import find_agent_file

# Matches the definition of the function that chooses actions, in each supported agent interface.
_ACTION_FUNCTION = re.compile(rb"\s*def +(act|PyAgent_Process|getAction|Process)\b")


class StackFrame(NamedTuple):
    file_name: str
    line_number: int


def describe_location(submission: Path, frames: Iterable[StackFrame]) -> str:
    """Returns a location such as "ann/bot.py, line 4".

    It is the first of `frames` that is inside `submission`, or else the definition of the agent's action
    function, or else only the name of `submission`.
    """
    for file_name, line_number in frames:
        if Path(file_name).is_relative_to(submission):
            return f"{Path(file_name).relative_to(submission.parent).as_posix()}, line {line_number}"
    with suppress(OSError, WumpusError):
        agent_file = find_agent_file(submission)
        for line_number, line in enumerate(agent_file.read_bytes().splitlines(), 1):
            if _ACTION_FUNCTION.match(line):
                return describe_location(submission, [StackFrame(str(agent_file), line_number)])
    return submission.name
