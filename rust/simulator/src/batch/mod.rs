//! Plays a batch of games in SIMD lanes.
//!
//! First the boards are generated into a `queue`. Then the `runner` plays one turn in all lanes at a time,
//! and a lane whose game has ended takes the next board from the queue. With two lanes, and games A, B and C
//! of 2, 4 and 3 rows, the resulting `trace` is:
//!
//! ```text
//! turn     0  1  2  3  4
//! lane 0   A  A  C  C  C
//! lane 1   B  B  B  B  -
//! ```
//!
//! Finally the rows are copied out of the trace in game order.

mod config;
mod queue;
mod runner;
mod trace;

pub use config::{BatchBoards, BatchConfig};
pub use runner::BatchRunner;
