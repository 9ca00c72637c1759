"""Writing of logs to a file that reads back as the same log."""

from collections.abc import Iterable, Iterator

from .. import _core
from .._files import PathLike, atomic_write, to_path
from ..errors import LogError
from .formats import select_output_format
from .parquet import write_parquet


def _validate_batches(logs: Iterable[_core.Log]) -> Iterator[_core.Log]:
    """Yields `logs`. Raises if there are none, or if one needs other columns than the first."""
    expected_columns: list[str] | None = None
    expected_features: list[str] = []
    for log in logs:
        if expected_columns is None:
            expected_columns = log.column_names
            expected_features = list(log.label_counts)
        elif log.column_names != expected_columns:
            difference = "columns" if list(log.label_counts) == expected_features else "features"
            raise LogError(
                f"a batch has other {difference} than the first", "write that batch to a separate file"
            )
        yield log
    if expected_columns is None:
        raise LogError("there are no batches", "pass at least one log")


def write_batch_logs(logs: Iterable[_core.Log], path: PathLike) -> None:
    """Like `write_logs`, but first renames each episode that a reader would join with an earlier log's."""
    write_logs(_validate_batches(map(_core.EpisodeRenamer().prepare_batch, logs)), path)


def write_logs(logs: Iterable[_core.Log], path: PathLike) -> None:
    """Writes `logs`, which have the same columns, atomically to `path`, whose suffix selects the format."""
    output_format = select_output_format(to_path(path))
    with atomic_write(path) as temporary_path:
        if output_format.name == "parquet":
            write_parquet(logs, temporary_path)
            return
        for index, log in enumerate(logs):
            log.write_text(
                temporary_path,
                output_format.name,
                compresses=output_format.is_compressed,
                includes_header=index == 0,
            )
