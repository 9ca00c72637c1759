//! Delimited text: CSV, TSV and their variants.

mod decimal_marks;
mod header_detection;
mod parser;
mod records;

pub use header_detection::{HeaderCandidate, detect_header};
pub use parser::open_csv;
