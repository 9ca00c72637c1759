"""Reading and writing of Parquet files, with pyarrow."""

import json
import zlib
from collections.abc import Iterable, Iterator, Set
from contextlib import ExitStack
from pathlib import Path
from types import ModuleType
from typing import IO, Any

import numpy as np

from .. import _core
from .._validation import import_extra
from ..errors import LogError
from .columns import CoreColumn, convert_column
from .frame_export import convert_columns, to_arrow_dictionary_array
from .frames import ROWS_PER_SLICE

_LAYOUT_CHECKSUM_KEY = b"wumpus_markov.layout_crc32"


def _import_pyarrow() -> ModuleType:
    """Returns the `pyarrow` module, with its submodule `parquet` loaded."""
    import_extra("pyarrow.parquet", "parquet")
    return import_extra("pyarrow", "parquet")


def _compute_layout_checksum(names: list[str], row_count: int) -> bytes:
    """Returns a CRC-32 of a file's column names and row count, which no page checksum covers."""
    return b"%08x" % zlib.crc32(json.dumps([names, row_count]).encode())


def _has_valid_layout(metadata: Any, names: list[str]) -> bool:
    """Returns False if `write_parquet` wrote the file with other column names or another row count."""
    fields = metadata.metadata or {}
    # Another program that edits the table may copy the checksum, and then adds an Arrow schema.
    if _LAYOUT_CHECKSUM_KEY not in fields or b"ARROW:schema" in fields:
        return True
    return bool(fields[_LAYOUT_CHECKSUM_KEY] == _compute_layout_checksum(names, metadata.num_rows))


def _list_range_indexes(schema: Any) -> dict[str, range]:
    """Returns the values of a named `pandas.RangeIndex`, which pandas stores only as metadata."""
    descriptions = (schema.pandas_metadata or {}).get("index_columns", [])
    return {
        str(index["name"]): range(index["start"], index["stop"], index["step"])
        for index in descriptions
        if isinstance(index, dict) and index["name"] is not None
    }


class ParquetInput:
    """A Parquet file as an input of the core's reader. Only the requested columns are decoded.

    partitions: the name and the value of each column that is constant in this file, and not stored in it.
    """

    def __init__(
        self, label: str, file_name: str, content: Path | IO[bytes], partitions: dict[str, str]
    ) -> None:
        self.label = label
        self._file_name = file_name
        self._content = content
        self._pyarrow = _import_pyarrow()
        try:
            self._metadata = self._pyarrow.parquet.read_metadata(content)
            self._schema = self._metadata.schema.to_arrow_schema()
            stored_names: list[str] = self._schema.names
            indexes = _list_range_indexes(self._schema)
            if not _has_valid_layout(self._metadata, stored_names):
                raise ValueError("the checksum of its footer is incorrect")
        except (self._pyarrow.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
            raise self._convert_error(error) from None
        # A filtered or partitioned table can keep the index metadata of the original.
        indexes = {name: values for name, values in indexes.items() if len(values) == self._metadata.num_rows}
        self._implicit_columns: dict[str, str | range] = {
            name: values for name, values in (partitions | indexes).items() if name not in stored_names
        }
        self.names = [*stored_names, *self._implicit_columns]

    def _convert_error(self, error: Exception) -> Exception:
        if isinstance(error, MemoryError):
            return MemoryError(
                f"there is not enough memory for {self._file_name}; ignore its largest columns"
            )
        return LogError(f"{self._file_name} is not a valid Parquet file ({error})", "restore it from a copy")

    def _get_column(self, batch: Any, first_row: int, name: str) -> Any:
        match self._implicit_columns.get(name):
            case str(value):
                return self._pyarrow.repeat(value, batch.num_rows)
            case range() as values:
                return np.array(values[first_row : first_row + batch.num_rows])
        return batch.column(batch.schema.names.index(name))

    def read_slices(self, column_indices: list[int], is_head: bool) -> Iterator[list[CoreColumn]]:
        """Yields slices of the selected columns. If `is_head`, it stops after at least `HEAD_ROWS` rows."""
        names = [self.names[index] for index in column_indices]
        stored_names = [name for name in names if name not in self._implicit_columns]
        string_types = ("string", "large_string", "string_view")
        string_columns = [field.name for field in self._schema if str(field.type) in string_types]
        # The slice size ignores the caller's batch size, because each slice copies the dictionary.
        slice_size = _core.HEAD_ROWS if is_head else ROWS_PER_SLICE
        row_count = 0
        try:
            with self._pyarrow.parquet.ParquetFile(
                self._content,
                metadata=self._metadata,
                read_dictionary=string_columns,
                page_checksum_verification=True,
                # In nanoseconds, Spark's timestamps overflow silently outside the years 1677 to 2262.
                coerce_int96_timestamp_unit="us",
            ) as file:
                for batch in file.iter_batches(slice_size, columns=stored_names):
                    yield [convert_column(self._get_column(batch, row_count, name)) for name in names]
                    row_count += batch.num_rows
                    if is_head and row_count >= _core.HEAD_ROWS:
                        return
        except (self._pyarrow.ArrowException, OSError) as error:
            raise self._convert_error(error) from None
        if row_count != self._metadata.num_rows:
            raise self._convert_error(ValueError(f"it has {row_count:,} of {self._metadata.num_rows:,} rows"))


def _open_writer(pyarrow: Any, path: Path, schema: Any, text_columns: Set[str]) -> Any:
    integer_columns = [field.name for field in schema if field.type == pyarrow.int64()]
    return pyarrow.parquet.ParquetWriter(
        path,
        schema,
        store_schema=False,  # Without the Arrow schema, dictionary-encoded text reads back as plain strings.
        write_page_checksum=True,
        write_statistics=schema.names[:1],
        use_dictionary=[*text_columns, "_score"],
        column_encoding=dict.fromkeys(integer_columns, "DELTA_BINARY_PACKED"),
    )


def _rewrite_with_schema(
    pyarrow: Any, path: Path, schema: Any, text_columns: Set[str], writers: ExitStack
) -> Any:
    """Rewrites the closed file at `path` with `text_columns` cast to text, and returns its open writer."""
    from shutil import copyfileobj
    from tempfile import TemporaryFile

    with TemporaryFile(dir=path.parent) as copy:
        with path.open("rb") as original:
            copyfileobj(original, copy)
        writer = writers.enter_context(_open_writer(pyarrow, path, schema, text_columns))
        for batch in pyarrow.parquet.ParquetFile(copy).iter_batches():
            arrays = [
                array.cast("string").dictionary_encode() if name in text_columns else array
                for name, array in zip(batch.schema.names, batch.columns, strict=True)
            ]
            writer.write_table(pyarrow.table(arrays, schema=schema))
    return writer


def write_parquet(logs: Iterable[_core.Log], path: Path) -> None:
    """Writes `logs`, which have the same columns, to one file."""
    pyarrow = _import_pyarrow()
    text_columns: set[str] = set()
    writer = None
    row_count = 0
    with ExitStack() as writers:
        for log in logs:
            table = pyarrow.table(convert_columns(log, to_arrow_dictionary_array, pyarrow, text_columns))
            text_columns.update(
                field.name for field in table.schema if pyarrow.types.is_dictionary(field.type)
            )
            if writer is None:
                writer = writers.enter_context(_open_writer(pyarrow, path, table.schema, text_columns))
            elif table.schema != writer.schema:
                # A column of integers now has text, such as "007", so its earlier rows become text.
                writer.close()
                writer = _rewrite_with_schema(pyarrow, path, table.schema, text_columns, writers)
            writer.write_table(table)
            row_count += table.num_rows
        if writer is not None:
            checksum = _compute_layout_checksum(writer.schema.names, row_count)
            writer.add_key_value_metadata({_LAYOUT_CHECKSUM_KEY: checksum})
