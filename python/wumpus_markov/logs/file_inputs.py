"""Opening of a file or of standard input as an input of the core's reader.

The core reads and decompresses regular UTF-8 files itself. Python reads pipes and other encodings, and passes
them to the core as blocks of bytes.
"""

import codecs
import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

from .._core import is_gzip
from ..errors import LogError, Option
from .files import STANDARD_INPUT, parse_partitions
from .formats import DETECTION_BYTES, detect_input_format
from .parquet import ParquetInput

_BLOCK_SIZE = 1 << 19


class ByteInput(NamedTuple):
    """A file in a format that the core parses."""

    label: str
    format: str
    content: Path | Iterator[bytes]
    """The path of a file that the core reads itself, or blocks of uncompressed bytes. Text is UTF-8."""


@contextmanager
def _convert_decoding_errors(file_name: str, encoding: str | None) -> Iterator[None]:
    """Raises the decompression and text decoding errors of the block as `LogError`."""
    import gzip
    import zlib

    try:
        yield
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise LogError(f"{file_name} is corrupt or truncated ({error})", "restore it from a copy") from None
    except UnicodeError as error:
        raise LogError(
            f"{file_name} is not {encoding} text ({getattr(error, 'reason', error)})",
            t"save the file as UTF-8, or correct {Option('encoding')}",
        ) from None


def _read_blocks(
    file: IO[Any], file_name: str, encoding: str | None, resources: ExitStack
) -> Iterator[bytes]:
    """Yields the content of `file`, and then closes `resources`. With an `encoding`, `file` is text."""
    with resources, _convert_decoding_errors(file_name, encoding):
        while block := file.read(_BLOCK_SIZE):
            yield block.encode() if encoding else block


def _resolve_encoding(requested_encoding: str | None, prefix: bytes) -> str | None:
    """Returns the encoding of a file that starts with `prefix`, or None for UTF-8.

    A UTF-8 or UTF-16 byte-order mark overrides `requested_encoding`.
    """
    # The byte-order mark of UTF-32-LE is that of UTF-16-LE followed by two zero bytes.
    if prefix.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and prefix[2:4] != b"\0\0":
        return "utf-16"
    if not requested_encoding or prefix.startswith(codecs.BOM_UTF8):
        return None
    return None if codecs.lookup(requested_encoding).name.startswith("utf-8") else requested_encoding


def open_input(label: str, path: Path, requested_encoding: str | None) -> ByteInput | ParquetInput:
    """Detects the compression, format and encoding of the file at `path`, and returns its reader input."""
    is_standard_input = path == STANDARD_INPUT
    file_name = "standard input" if is_standard_input else path.name
    with ExitStack() as resources, _convert_decoding_errors(file_name, None):
        file: Any = sys.stdin.buffer if is_standard_input else resources.enter_context(path.open("rb"))
        if not hasattr(file, "peek"):
            file = io.BufferedReader(file)
        if is_compressed := is_gzip(file.peek(DETECTION_BYTES)):
            import gzip

            file = resources.enter_context(gzip.open(file))
        prefix = file.peek(DETECTION_BYTES)[:DETECTION_BYTES]
        input_format = detect_input_format(file_name, prefix)
        is_regular_file = not is_standard_input and path.is_file()
        if input_format == "parquet":
            # Parquet requires a seekable file.
            content = path if is_regular_file and not is_compressed else io.BytesIO(file.read())
            # A single file that is given by name is not a data set, whatever its directory is called.
            return ParquetInput(label, file_name, content, parse_partitions(path) if label else {})
        encoding = None if input_format == "xlsx" else _resolve_encoding(requested_encoding, prefix)
        if is_regular_file and not encoding:
            return ByteInput(label, input_format, path)
        # A pipe is read in Python, because there Ctrl-C interrupts a blocking read.
        if encoding:
            file = io.TextIOWrapper(file, encoding, newline="")
        return ByteInput(label, input_format, _read_blocks(file, file_name, encoding, resources.pop_all()))
