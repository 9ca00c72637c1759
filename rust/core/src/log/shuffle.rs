//! A random permutation of a log's steps, for permutation importance.

use super::storage::Log;
use crate::error::Result;
use crate::memory;
use crate::random::{Rng, RngStream};

impl Log {
    /// Returns a Fisher-Yates permutation of the row indices, in which final states are fixed points.
    pub fn permute_steps(&self, seed: u64) -> Result<Vec<usize>> {
        memory::ensure_available(2 * size_of::<usize>() * self.row_count())?;
        let step_rows = Vec::from_iter(self.iter_step_rows());
        let mut permutation = Vec::from_iter(0..self.row_count());
        let mut rng = Rng::new(seed, RngStream::Sample, 0);
        for (step, &row) in step_rows.iter().enumerate() {
            permutation.swap(row, step_rows[rng.next_below(step + 1)]);
        }
        Ok(permutation)
    }
}
