//! Divides the memory budget among the mixture's components.

use super::adagrad::EmbeddingTable;
use super::count_table::CountTable;
use super::layers::INPUT_BLOCK_COUNT;
use super::location_map::LocationMap;
use super::replay_buffer::ReplayBuffer;
use super::scale::EMBEDDINGS_PER_FEATURE;

pub const DEFAULT_BUDGET_BYTES: usize = 64 << 20;
pub const MIN_BUDGET_BYTES: usize = 1 << 20;
pub const MAX_BUDGET_BYTES: usize = 1 << 34;
const MAX_REPLAY_STEPS: usize = 8192;

/// The size of the network's count and action embeddings, of their running average, and of the pool's
/// weights.
const FIXED_BYTES: usize = 224 << 10;

#[derive(Clone, Copy, Debug)]
pub struct MemoryBudget {
    pub max_bytes: usize,
}

impl MemoryBudget {
    /// Returns the bytes that remain after `FIXED_BYTES`, divided by `divisor`.
    fn divide_variable_bytes(self, divisor: usize) -> usize {
        self.max_bytes.saturating_sub(FIXED_BYTES) / divisor
    }

    /// Count records may use five eighths of the variable bytes.
    pub fn get_max_records(self) -> usize {
        self.divide_variable_bytes(8) * 5 / CountTable::BYTES_PER_RECORD
    }

    pub fn get_max_replay_steps(self, row_width: usize) -> usize {
        (self.divide_variable_bytes(16) / ReplayBuffer::count_step_bytes(row_width)).min(MAX_REPLAY_STEPS)
    }

    /// Input embeddings may use a sixteenth of the variable bytes, and their running average another
    /// sixteenth.
    pub fn get_max_input_embeddings(self) -> usize {
        self.divide_variable_bytes(16) / EmbeddingTable::<INPUT_BLOCK_COUNT>::BYTES_PER_EMBEDDING
    }

    /// Numeric features may use half of `get_max_input_embeddings`. Labels are usually embedded earlier, so
    /// this allowance applies even if labels have already reached that limit.
    pub fn get_max_numeric_features(self) -> usize {
        self.get_max_input_embeddings() / 2 / EMBEDDINGS_PER_FEATURE
    }

    pub fn get_max_example_bytes(self) -> usize {
        self.divide_variable_bytes(32)
    }

    pub fn get_max_state_only_example_bytes(self) -> usize {
        self.divide_variable_bytes(14)
    }

    pub fn get_max_locations(self) -> usize {
        self.max_bytes / 32 / LocationMap::BYTES_PER_LOCATION
    }

    /// Returns the number of action ids, from 0, whose overall counts are stored.
    pub fn get_max_action_totals(self) -> usize {
        self.max_bytes / 64 / size_of::<u32>()
    }
}
