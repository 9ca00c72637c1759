"""`read_log`, `read_batches` and `infer_schema`."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any, Unpack

from .._files import PathLike
from .._validation import validate_int, validate_optional_int
from .log import Log
from .options import ReadOptions
from .schema import Schema
from .sources import infer_table_schema, read_files, read_frames


def read_log(
    path: PathLike | Iterable[PathLike], *, threads: int | None = None, **options: Unpack[ReadOptions]
) -> Log:
    """Reads CSV, TSV, JSON, Parquet or .xlsx files that have one row per step.

    Options that are not given are inferred. If any is ambiguous, one `LogError` asks for all such options.

    path: a file, a directory, a pattern such as "logs/*.csv", a list of those, or "-" for standard input.
    threads: the number of threads that decode rows. By default, one per core.
    schema: a `Schema`, which supplies every option that is not given. No role is then inferred.
    action, episode, player: the columns with those roles. For any role but `action`, "" means that the table
        has no such column.
    scope: columns such as `run_id`, within whose values the episode ids are unique.
    end: columns that mark the last step of an episode, with a flag or by being filled.
    start: flag columns that mark the first step of an episode.
    counter: a column of numbers that starts a new episode wherever it decreases.
    features: the columns that form the state. By default, all remaining columns that are not excluded.
    measurements: the features that are stored as numbers instead of labels. By default, the inferred features
        that hold nearly unique numbers.
    ignore: columns to exclude.
    after: columns that are known only after the action. Each becomes the feature `prev_<name>`,
        which is lagged by one step.
    opponent: columns that each become the feature `opponent_<name>`, which holds the value in the latest
        earlier row of another player in the same game.
    bins: the number of quantile bins or the bin edges, by numeric column: {"health": 4}.
    order_by: columns by which each game's rows are sorted or, if the first holds dates or Unix times, all the
        rows. "" keeps the table's order without checking it.
    missing_action: "skip" drops the rows without an action. With "error", the default, such a row must be the
        final state of its episode.
    time_format: the `strptime` format of times that are ambiguous or not recognized: "%d/%m/%Y".
    legal: a column that holds each step's legal actions, as a list or as a mask.
    like: a model. The table is read with the options, features, bins and lags of that model's log.
    encoding: the encoding of text files. By default, UTF-8.
    """
    [log] = read_files(path, options, None, validate_optional_int("threads", threads))
    return Log(log)


def read_batches(
    source: PathLike | Iterable[Any], *, batch_size: int = 250_000, **options: Unpack[ReadOptions]
) -> Iterator[Log]:
    """Reads a table as a series of logs, without holding all of it in memory.

    A batch may end inside an episode, which `learn` then continues with the next batch. The rows of each
    episode must be contiguous and in order, or `NotStreamableError` is raised.

    source: any `path` of `read_log`, a data frame, or an iterable of data frames.
    batch_size: the maximum number of rows in each log.
    options: the same as for `read_log`.
    """
    batch_size = validate_int("batch_size", batch_size, 1)
    items, is_file = _classify_source(source)
    if is_file:
        return map(Log, read_files(items, options, batch_size, None))
    return map(Log, read_frames(items, options, batch_size))


def infer_schema(source: PathLike | Iterable[Any], **options: Unpack[ReadOptions]) -> Schema:
    """Proposes the role of each column of a table, from the given options and the first 5,000 rows.

    An ambiguous table is not an error: `Schema.questions` lists the options whose values are only proposals.

    source: the same as for `read_batches`.
    options: the same as for `read_log`. They are final.
    """
    items, is_file = _classify_source(source)
    return infer_table_schema(items, options, is_file=is_file)


def _classify_source(source: Any) -> tuple[Any, bool]:
    """Returns the `path` argument of `read_log` and True, or else an iterable of frames and False."""
    if isinstance(source, str | os.PathLike):
        return source, True
    is_single_frame = (
        isinstance(source, Mapping) or hasattr(source, "columns") or not isinstance(source, Iterable)
    )
    items = iter([source] if is_single_frame else source)
    # The first item shows whether `source` holds paths or frames.
    first_items = list(islice(items, 1))
    if first_items and isinstance(first_items[0], str | os.PathLike):
        return [*first_items, *items], True
    return chain(first_items, items), False
