//! The in-memory form of a table, which all sources produce and all writers consume.

pub mod chunk;
pub mod column;
pub mod encoder;
pub mod header;
pub mod reserved_columns;
