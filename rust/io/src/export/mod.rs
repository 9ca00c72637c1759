//! Conversion of a log to a table that reads back as the same log.
//!
//! `columns` builds the cells, `header` names the columns, and `text_writer` serializes both.

mod columns;
pub mod header;
pub mod text_writer;
