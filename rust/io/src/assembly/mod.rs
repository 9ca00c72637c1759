//! Assembly of decoded chunks into a `Log`.
//!
//! 1. `prepared_chunk` does the per-chunk work that can run in parallel.
//! 2. `assembler` accumulates the rows as ids. `groups` assigns each row to a group, and `validation`
//!    checks the order and the episode columns, from `order_statistics`.
//! 3. `arrangement` sorts the rows (`sorting`), splits groups into episodes (`episodes`), and finds each
//!    row's `opponents`.
//! 4. `log_building` judges the `undecided_features`, computes the binned, lagged and opponent features
//!    (`feature_transforms`), and builds the log.
//!
//! `batches` runs these steps once per batch.

mod arrangement;
mod assembler;
mod batches;
mod earlier_numbers;
mod episode_attributes;
mod episodes;
mod feature_transforms;
mod groups;
mod log_building;
mod opponents;
mod order_statistics;
mod prepared_chunk;
mod row_locator;
mod sorting;
mod source_files;
mod undecided_features;
mod validation;

pub use arrangement::arrange_rows;
pub use assembler::LogAssembler;
pub use batches::BatchReader;
pub use log_building::{CarryOver, build_log};
pub use prepared_chunk::PreparedChunk;
