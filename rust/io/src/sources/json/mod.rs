//! JSON Lines, and JSON arrays of objects. A nested object gives columns such as `state.x`.

mod nested_rows;
mod parser;
mod row_error;
mod surrogates;
mod values;

pub use parser::open_json;
