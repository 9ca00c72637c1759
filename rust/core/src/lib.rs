//! The types that every other crate shares: the [`log::Log`], its interners, errors and job control.

pub mod bins;
pub mod envelope;
pub mod error;
mod hint;
pub mod ids;
pub mod interners;
pub mod job;
pub mod labels;
pub mod limits;
pub mod literals;
pub mod log;
pub mod memory;
pub mod number_spellings;
pub mod parallel;
mod quoting;
pub mod random;
pub mod resume;
pub mod schema;
pub mod slices;
pub mod source_metadata;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
pub mod validation;
pub mod vocabulary;
