"""Logs, and the files and data frames that they are read from and written to.

- `log`, `reading` and `schema` are the public interface.
- `sources` runs the core's reader, with the options from `options`. `schema_reports` converts the
  schemas that the core returns.
- `files`, `formats` and `file_inputs` find, identify and open files.
- `frames`, `columns`, `parquet` and `episodes` adapt other tables to the reader.
- `writing`, `frame_export` and `parquet` export logs.
"""
