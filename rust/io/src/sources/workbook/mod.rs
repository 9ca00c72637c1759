//! Excel workbooks. A sheet is converted to CSV text, so that the rules of the CSV source for titles, headers
//! and blank rows apply to it.

mod archive;
mod cell_text;
mod sheet;
mod source;

pub use source::open_workbook;
