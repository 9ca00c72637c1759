"""Identification of file formats: by content for an input file, and by name for an output file."""

import re
from pathlib import Path
from typing import NamedTuple

from ..errors import ArgumentError, LogError

DETECTION_BYTES = 4096
"""The length of the prefix of a file that `detect_input_format` needs."""

FORMATS_BY_SUFFIX = {
    "csv": "csv",
    "tsv": "tsv",
    "tab": "tsv",
    "jsonl": "jsonl",
    "ndjson": "jsonl",
    "json": "json",
    "parquet": "parquet",
    "pq": "parquet",
    "xlsx": "xlsx",
    "xlsm": "xlsx",
}

# Suffixes of formats that are not written. With any other unknown suffix, such as .txt or .log, a log is CSV.
_UNSUPPORTED_SUFFIXES = {
    "7z", "arrow", "avro", "bz2", "db", "dta", "feather", "h5", "hdf", "hdf5", "htm", "html", "ipc", "lz4",
    "markdown", "mat", "md", "npy", "npz", "ods", "orc", "pdf", "pickle", "pkl", "png", "rar", "rds", "sav",
    "sqlite", "sqlite3", "svg", "tar", "tex", "tgz", "toml", "wm", "xes", "xls", "xlsb", "xml", "xz", "yaml",
    "yml", "zip", "zst", "zstd",
}  # fmt: skip


class _UnsupportedFormat(NamedTuple):
    signature: bytes
    """A regular expression that matches the start of a file."""
    description: str
    hint: str


class OutputFormat(NamedTuple):
    name: str
    """The name of the format: "csv", "tsv", "jsonl" or "parquet"."""
    is_compressed: bool


def _format_frame_hint(frame_expression: str) -> str:
    return f"read it with wm.Log.from_frame({frame_expression})"


_ARCHIVE_HINT = f"unpack it, or {_format_frame_hint('pandas.read_csv(path)')}"
_SPREADSHEET_HINT = _format_frame_hint("pandas.read_excel(path)")
_OPTIONAL_BOM = rb"(\xef\xbb\xbf)?"

# The first match applies, so specific signatures precede general ones.
_UNSUPPORTED_FORMATS = [
    _UnsupportedFormat(rb"PK\x03\x04.{26}mimetype", "an OpenDocument file", _SPREADSHEET_HINT),
    _UnsupportedFormat(rb"PK\x03\x04", "a zip file", _ARCHIVE_HINT),
    _UnsupportedFormat(rb"\xd0\xcf\x11\xe0", "an .xls file or an encrypted workbook", _SPREADSHEET_HINT),
    _UnsupportedFormat(rb"\x28\xb5\x2f\xfd", "a Zstandard file", _ARCHIVE_HINT),
    _UnsupportedFormat(rb"BZh[1-9]1AY", "a bzip2 file", _ARCHIVE_HINT),
    _UnsupportedFormat(rb"\xfd7zXZ", "an xz file", _ARCHIVE_HINT),
    _UnsupportedFormat(rb".{257}ustar[ \x00]", "a tar file", _ARCHIVE_HINT),
    _UnsupportedFormat(
        rb"ARROW1", "an Arrow or Feather file", _format_frame_hint("pyarrow.feather.read_table(path)")
    ),
    _UnsupportedFormat(
        rb"SQLite format",
        "an SQLite database",
        _format_frame_hint("pandas.read_sql(query, sqlite3.connect(path))"),
    ),
    _UnsupportedFormat(
        rb"\x89HDF",
        "an HDF5 file",
        "for a Minari dataset, use wm.Log.from_episodes(minari.load_dataset(name))",
    ),
    _UnsupportedFormat(
        rb"\x93NUMPY", "a NumPy file", _format_frame_hint("dict(zip(names, numpy.load(path).T))")
    ),
    _UnsupportedFormat(
        rb"\x80[\x02-\x05]", "a pickle", f"if you trust it, {_format_frame_hint('pandas.read_pickle(path)')}"
    ),
    _UnsupportedFormat(rb"WMMODEL\n", "a saved model", "pass a log, or open the model with wm.load(path)"),
    _UnsupportedFormat(
        _OPTIONAL_BOM + rb"\s*(<[?!].*)?<log[\s>]", "an XES file", _format_frame_hint("pm4py.read_xes(path)")
    ),
    _UnsupportedFormat(
        _OPTIONAL_BOM + rb"\s*<(\?xml|!DOCTYPE|html)",
        "an XML or HTML file",
        _format_frame_hint("pandas.read_xml(path)"),
    ),
]


def get_suffix(file_name: str) -> str:
    """Returns the lowercase suffix without its dot, ignoring a final .gz."""
    return Path(file_name.lower().removesuffix(".gz")).suffix[1:]


def detect_input_format(file_name: str, prefix: bytes) -> str:
    """Returns "csv", "json", "parquet" or "xlsx" for a file that starts with the uncompressed `prefix`."""
    suffix_format = FORMATS_BY_SUFFIX.get(get_suffix(file_name))
    if suffix_format == "parquet" or prefix.startswith(b"PAR1\x15"):
        return "parquet"
    if prefix.startswith(b"PK") and (suffix_format == "xlsx" or re.search(rb"xl/|\[Content_Types]", prefix)):
        return "xlsx"
    for unsupported in _UNSUPPORTED_FORMATS:
        if re.match(unsupported.signature, prefix, re.DOTALL):
            raise LogError(f"{file_name} is {unsupported.description}", unsupported.hint)
    is_json = suffix_format in ("json", "jsonl") or re.match(_OPTIONAL_BOM + rb'[\s\[]*\{\s*"', prefix)
    return "json" if is_json else "csv"


def select_output_format(path: Path) -> OutputFormat:
    """Returns the format in which a log is written to `path`, or raises if its suffix is unsupported."""
    suffix = get_suffix(path.name)
    output_format = OutputFormat(FORMATS_BY_SUFFIX.get(suffix, "csv"), path.name.lower().endswith(".gz"))
    is_compressed_parquet = output_format.name == "parquet" and output_format.is_compressed
    if suffix in _UNSUPPORTED_SUFFIXES or output_format.name in ("json", "xlsx") or is_compressed_parquet:
        raise ArgumentError(
            f"a log cannot be written as {path.name}",
            "use the suffix .csv, .tsv or .jsonl (each also with .gz) or .parquet, "
            "or write log.to_frame() with the frame's library",
        )
    return output_format
