"""Runs the core's reader on files or data frames, and issues its warnings.

In each function, a `batch_size` of None reads the table as one log.
"""

import json
import os
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from .. import _core
from ..errors import Call, LogError, issue_warning
from .frames import FrameInput
from .options import ReadOptions, ValidatedOptions, validate_options
from .schema import Schema
from .schema_reports import parse_report

_MAX_QUOTED_PATHS = 3


class _Table(NamedTuple):
    """A table that has not been read yet."""

    inputs: Iterable[object]
    options: ValidatedOptions
    call: Call
    """A call that reads the table, without options."""
    file_names: dict[str, str]
    """The name of each file in a model's manifest, by label."""


def _format_source(source: Any) -> str:
    """Returns the Python expression of a path or of a short list of paths, or else a variable's name."""
    if isinstance(source, str | os.PathLike):
        return json.dumps(os.fsdecode(source), ensure_ascii=False)
    if isinstance(source, list | tuple) and len(source) <= _MAX_QUOTED_PATHS:
        return f"[{', '.join(map(_format_source, source))}]"
    return "paths"


def _open_files(source: Any, options: ReadOptions) -> _Table:
    from .file_inputs import open_input
    from .files import format_manifest_name, list_input_files

    validated = validate_options(options, is_file=True)
    files = list_input_files(source)
    # The inputs are a generator, so that each file is opened only when the reader reaches it.
    inputs = (open_input(label, path, validated.encoding) for label, path in files)
    file_names = {file.label: format_manifest_name(file) for file in files}
    return _Table(inputs, validated, Call([], "wm.read_log", (_format_source(source),)), file_names)


def _open_frames(
    frames: Iterable[Any], options: ReadOptions, *, detects_measurements: bool = False
) -> _Table:
    validated = validate_options(options, is_file=False, detects_measurements=detects_measurements)
    return _Table([FrameInput(frames)], validated, Call([], "wm.Log.from_frame", ("frame",)), {})


def read_files(
    source: Any, options: ReadOptions, batch_size: int | None, threads: int | None
) -> Iterator[_core.Log]:
    return _read_table(_open_files(source, options), batch_size, threads)


def read_frames(frames: Iterable[Any], options: ReadOptions, batch_size: int | None) -> Iterator[_core.Log]:
    return _read_table(_open_frames(frames, options), batch_size, None)


def read_frame(frame: Any, options: ReadOptions) -> _core.Log:
    [log] = read_frames([frame], options, None)
    return log


def read_observations(columns: dict[str, Any], options: ReadOptions) -> _core.Log:
    """Reads like `read_frame`, except that the columns listed in `features` may become measurements."""
    [log] = _read_table(_open_frames([columns], options, detects_measurements=True), None, None)
    return log


def infer_table_schema(source: Any, options: ReadOptions, *, is_file: bool) -> Schema:
    """Implements `infer_schema`. `source` is that of `read_files` if `is_file`, or of `read_frames`."""
    table = _open_files(source, options) if is_file else _open_frames(source, options)
    infers_features = all(options.get(name) is None for name in ("features", "schema", "like"))
    return parse_report(
        _core.infer_schema(table.inputs, table.options), table.call, infers_features=infers_features
    )


def _complete_call(error: LogError, table: _Table, batch_size: int | None) -> None:
    """If the hint of `error` ends with a call, adds the function and the given arguments to that call."""
    if call := error.diagnostic.get_call():
        # Sorting requires the full table.
        is_batched = batch_size is not None and all(option.name != "order_by" for option in call.options)
        function = "wm.read_batches" if is_batched else table.call.function
        error.diagnostic.hint[-1] = Call(
            call.options, function, table.call.arguments + table.options.arguments
        )
        error.args = (str(error.diagnostic),)


def _read_table(table: _Table, batch_size: int | None, threads: int | None) -> Iterator[_core.Log]:
    """Resolves the schema of `table`, and returns an iterator over its logs that issues each warning once."""

    def iterate_logs(reader: _core.Reader) -> Iterator[_core.Log]:
        issued_messages: set[str] = set()
        try:
            while (log := reader.read_next_log(threads)) is not None:
                for warning in log.warnings:
                    if str(warning) not in issued_messages:
                        issued_messages.add(str(warning))
                        issue_warning(warning)
                yield log
        except LogError as error:
            _complete_call(error, table, batch_size)
            raise

    try:
        reader = _core.Reader(table.inputs, table.options, batch_size)
    except LogError as error:
        _complete_call(error, table, batch_size)
        raise
    for label, name in table.file_names.items():
        reader.set_file_name(label, name)
    return iterate_logs(reader)
