//! The log-likelihood that merging two nodes loses.
//!
//! Let `f(a, b) = (a + b) ln (a + b) - a ln a - b ln b`. The loss is `f` of the two nodes' visit counts,
//! minus their *overlap*: the sum of `f` of their two counts of each action that both nodes have.

use std::sync::LazyLock;

/// A log-likelihood in fixed point, so that a sum does not depend on the order of its terms.
pub type Loss = i128;

const FRACTION_BITS: u32 = 48;
/// The maximum rounding error of a loss, per visit of the two nodes. A smaller loss is treated as 0.
pub const TOLERANCE_PER_VISIT: Loss = 64;
const LOG_TABLE_SIZE: usize = 4096;

/// The logarithm of each small integer. That of a composite number is the sum of the logarithms of its
/// factors, so losses that are mathematically equal are also equal in fixed point, and ties are preserved.
static LOG_TABLE: LazyLock<Vec<i64>> = LazyLock::new(|| {
    let mut logarithms = Vec::with_capacity(LOG_TABLE_SIZE);
    for value in 0..LOG_TABLE_SIZE {
        let logarithm = match (2..=value.isqrt()).find(|&factor| value.is_multiple_of(factor)) {
            Some(factor) => logarithms[factor] + logarithms[value / factor],
            None => compute_truncated_log(value),
        };
        logarithms.push(logarithm);
    }
    logarithms
});

fn compute_truncated_log(value: usize) -> i64 {
    ((value.max(1) as f64).ln() * (1u64 << FRACTION_BITS) as f64) as i64
}

/// Returns the natural logarithm of `value` in fixed point, or 0 if `value` is 0.
pub fn compute_log(value: u64) -> Loss {
    let value = value as usize;
    Loss::from(LOG_TABLE.get(value).copied().unwrap_or_else(|| compute_truncated_log(value)))
}

fn compute_n_log_n(count: u64) -> Loss {
    Loss::from(count) * compute_log(count)
}

/// Returns `f(left_count, right_count)`, as the module's documentation defines it.
pub fn compute_split_entropy(left_count: u64, right_count: u64) -> Loss {
    compute_n_log_n(left_count + right_count) - compute_n_log_n(left_count) - compute_n_log_n(right_count)
}

/// Returns the loss of merging two nodes with the given visit counts and `overlap`.
pub fn compute_merge_loss(left_visits: u64, right_visits: u64, overlap: Loss) -> Loss {
    let loss = compute_split_entropy(left_visits, right_visits) - overlap;
    if loss < TOLERANCE_PER_VISIT * Loss::from(left_visits + right_visits) { 0 } else { loss }
}
