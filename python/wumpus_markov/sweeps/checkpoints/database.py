"""The SQLite schema of a checkpoint, and the queries on it.

The tables `agents` and `variants` hold JSON documents. The table `figures` holds a record for each variant
and seed, in the layout that the variant's document describes. Every row has a CRC-32.
"""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import batched
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from ...errors import ModelFileError
from ..analysis import MetricRecords

SCHEMA_VERSION = 3
# SQLite ignores Ctrl-C while it waits for a lock, so a long wait is a series of short ones.
_LOCK_POLL_SECONDS = 0.1
_READ_CHUNK_BYTES = 1 << 20

type DocumentTable = Literal["agents", "variants"]


class RecordChunk(NamedTuple):
    """Some records of one variant."""

    seeds: Sequence[int]
    records: MetricRecords


def build_unusable_file_error(path: Path, reason: object) -> ModelFileError:
    return ModelFileError(f"{path} is not a usable checkpoint ({reason})", "pass another file")


@contextmanager
def _translate_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, UnicodeError) as error:
        raise build_unusable_file_error(path, error) from None


def _compute_document_checksum(document_id: int, text: str) -> int:
    return zlib.crc32(f"{document_id}\0{text}".encode())


def _compute_record_checksum(variant_id: int, seed: int | str, content: bytes) -> int:
    return zlib.crc32(content, zlib.crc32(f"{variant_id}\0{seed}\0".encode()))


class CheckpointDatabase:
    """A checkpoint file during one transaction."""

    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self.path = path
        self._connection = connection
        self.corrupt_row_ids: set[int] = set()
        """The rows of `figures` that `read_records` has skipped because their checksums are wrong."""

    def iterate_rows(self, statement: str, *parameters: object) -> Iterator[Any]:
        with _translate_errors(self.path):
            cursor = self._connection.execute(statement, parameters)
            while rows := cursor.fetchmany(64):
                yield from rows

    def execute_statement(self, statement: str, *parameters: object) -> list[Any]:
        return list(self.iterate_rows(statement, *parameters))

    def execute_when_unlocked(self, statement: str) -> None:
        """Executes `statement`, and retries for as long as another connection holds a conflicting lock."""
        with _translate_errors(self.path):
            while True:
                try:
                    self._connection.execute(statement)
                    return
                except sqlite3.OperationalError as error:
                    if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                        raise

    def create_document_table(self, table: DocumentTable) -> None:
        self.execute_statement(f"CREATE TABLE {table} (id INTEGER PRIMARY KEY, settings TEXT, crc INTEGER)")

    def create_record_table(self) -> None:
        # A seed is decimal text, because it can exceed SQLite's signed 64-bit integers.
        self.execute_statement(
            "CREATE TABLE figures "
            "(variant INTEGER, seed TEXT, record BLOB, crc INTEGER, PRIMARY KEY (variant, seed))"
        )

    def read_documents(self, table: DocumentTable) -> dict[int, Any]:
        """Returns every document of `table`, by id. Raises if any checksum is wrong."""
        documents = {}
        for document_id, text, crc in self.iterate_rows(f"SELECT id, settings, crc FROM {table} ORDER BY id"):
            if _compute_document_checksum(document_id, text) != crc:
                raise build_unusable_file_error(self.path, "its settings are corrupt")
            documents[document_id] = json.loads(text)
        return documents

    def write_document(self, table: DocumentTable, document_id: int, document: object) -> None:
        text = json.dumps(document, sort_keys=True)
        checksum = _compute_document_checksum(document_id, text)
        self.execute_statement(f"REPLACE INTO {table} VALUES (?, ?, ?)", document_id, text, checksum)

    def add_document(self, table: DocumentTable, document: object) -> int:
        """Stores a new document, and returns its id."""
        [[document_id]] = self.execute_statement(f"SELECT coalesce(max(id), 0) + 1 FROM {table}")
        self.write_document(table, document_id, document)
        return int(document_id)

    def read_records(
        self, variant_id: int, dtype: np.dtype[np.void], seed: int | None = None
    ) -> Iterator[RecordChunk]:
        """Yields a variant's valid records that have the size of `dtype`: all of them, or that of `seed`."""
        query = "SELECT rowid, seed, record, crc FROM figures WHERE variant = ?"
        if seed is not None:
            query += f" AND seed = '{seed:d}'"
        chunk_size = _READ_CHUNK_BYTES // dtype.itemsize + 1
        for rows in batched(self.iterate_rows(query, variant_id), chunk_size, strict=False):
            seeds = []
            contents = []
            for row_id, seed_text, content, crc in rows:
                if (
                    type(content) is not bytes
                    or _compute_record_checksum(variant_id, seed_text, content) != crc
                ):
                    self.corrupt_row_ids.add(row_id)
                elif len(content) == dtype.itemsize:
                    seeds.append(int(seed_text))
                    contents.append(content)
            yield RecordChunk(seeds, np.frombuffer(b"".join(contents), dtype))

    def read_first_seeds(self, variant_id: int, count: int) -> list[int]:
        """Returns up to `count` of a variant's seeds, in the order of the table's index."""
        query = "SELECT seed FROM figures WHERE variant = ? ORDER BY seed LIMIT ?"
        return [int(seed) for [seed] in self.iterate_rows(query, variant_id, count) if str(seed).isdecimal()]

    def write_records(self, variant_id: int, chunk: RecordChunk) -> None:
        """Stores the records of `chunk`, in place of any that the variant has for the same seeds."""
        size = chunk.records.dtype.itemsize
        buffer = chunk.records.tobytes()
        contents = (buffer[offset : offset + size] for offset in range(0, len(buffer), size))
        rows = (
            (variant_id, str(seed), content, _compute_record_checksum(variant_id, seed, content))
            for seed, content in zip(chunk.seeds, contents, strict=True)
        )
        with _translate_errors(self.path):
            self._connection.executemany("REPLACE INTO figures VALUES (?, ?, ?, ?)", rows)

    def delete_records(self, variant_id: int, seeds: Iterable[int]) -> None:
        for seed in seeds:
            self.execute_statement(
                "DELETE FROM figures WHERE variant = ? AND seed = ?", variant_id, str(seed)
            )

    def delete_corrupt_records(self) -> None:
        for row_id in self.corrupt_row_ids:
            self.execute_statement("DELETE FROM figures WHERE rowid = ?", row_id)


@contextmanager
def open_transaction(path: Path) -> Iterator[CheckpointDatabase]:
    """Waits for the write lock, and commits if the block succeeds. An exception rolls back every change."""
    with _translate_errors(path):
        connection = sqlite3.connect(path, timeout=_LOCK_POLL_SECONDS, autocommit=True)
    with closing(connection):
        database = CheckpointDatabase(path, connection)
        # A deferred transaction would fail without waiting when it upgraded from reading to writing.
        database.execute_when_unlocked("BEGIN IMMEDIATE")
        try:
            yield database
            database.execute_when_unlocked("COMMIT")
        finally:
            # Closing does not roll back while a traceback keeps an unfinished cursor alive.
            if connection.in_transaction:
                database.execute_statement("ROLLBACK")
