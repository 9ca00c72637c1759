//! Best-first merging: repeatedly merge the two nodes of a group whose union loses the least log-likelihood.
//!
//! Most episodes change only a few nodes, and `merger` compares each of those with the other nodes of its
//! group. After an episode that adds many nodes, `indexed` makes the same merges without comparing every
//! pair.

mod candidate;
mod indexed;
mod loss;
mod merger;
#[cfg(test)]
mod tests;

pub use merger::BestFirstMerger;
