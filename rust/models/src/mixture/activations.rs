//! The scratch buffers of one step, which carry the results of the forward pass to prediction and training.

use std::cell::RefCell;

use wm_core::ids::Id;

use super::count_table::RecordLookup;
use super::example::Example;
use super::layers::ForwardPass;
use super::network::ReplayScratch;
use super::pool::PoolVotes;

#[derive(Clone, Debug, Default)]
pub struct Activations {
    /// The value of each input, indexed by `InputId`.
    pub row: Vec<u32>,
    /// The lookup of each active context's record in the model's count table.
    pub lookups: Vec<RecordLookup>,
    pub example: Example,
    /// Whether `row` has a value that is eligible for an embedding but has none yet.
    pub has_missing_embeddings: bool,
    pub pass: ForwardPass,
    pub votes: PoolVotes,
    /// The blend of the network's and the pool's probability, for each of `example.candidates`.
    pub probabilities: Vec<f32>,
    pub replay_scratch: ReplayScratch,
}

impl Activations {
    /// Calls `function` with this thread's buffers, which avoids allocations at each step.
    pub fn with_thread_local<T>(function: impl FnOnce(&mut Self) -> T) -> T {
        thread_local!(static ACTIVATIONS: RefCell<Activations> = RefCell::default());
        ACTIVATIONS.with_borrow_mut(function)
    }

    /// Yields each candidate action and its probability. The first candidate, `NONE`, is skipped.
    pub fn iter_probabilities(&self) -> impl Iterator<Item = (Id, f32)> {
        self.example.candidates.iter().copied().zip(self.probabilities.iter().copied()).skip(1)
    }

    /// Returns the total probability of the actions that are not candidates.
    pub fn get_escape_probability(&self) -> f32 {
        self.probabilities.first().copied().unwrap_or(0.0)
    }

    /// Discards the previous step's results, so that a step without a forward pass has no candidates.
    pub fn clear_results(&mut self) {
        self.lookups.clear();
        self.probabilities.clear();
    }
}
