//! Reporting allocation failure as an error. Rust's collections abort the process instead.
//!
//! A buffer whose size follows from the input is grown with `try_reserve`. A structure that grows many
//! collections in a hot loop estimates its own worst case, which is passed to [`ensure_available`] before the
//! loop or between its blocks, so that there is no cost per item.

use crate::error::Result;

/// The peak memory of a collection while it doubles its capacity, as a multiple of its size: the old buffer,
/// and a new buffer of twice the size.
pub const GROWTH_FACTOR: usize = 3;

/// Smaller requests are not worth a system call. `RESERVE_BYTES` covers them.
const MIN_CHECKED_BYTES: usize = 8 << 20;
/// Added to each request, for the small allocations that no estimate covers and for reporting the error.
const RESERVE_BYTES: usize = 64 << 20;

/// Returns the size of a full hash table of `entry_count` entries: one control byte each, at a load of 7/8.
pub const fn estimate_hash_table_bytes<Entry>(entry_count: usize) -> usize {
    entry_count * (size_of::<Entry>() + 1) / 7 * 8
}

/// Returns an error unless `byte_count` bytes could be allocated now. No page is written, so any size takes
/// microseconds.
#[inline]
pub fn ensure_available(byte_count: usize) -> Result<()> {
    if byte_count < MIN_CHECKED_BYTES { Ok(()) } else { allocate_and_free(byte_count) }
}

#[cold]
fn allocate_and_free(byte_count: usize) -> Result<()> {
    let byte_count = byte_count.saturating_add(RESERVE_BYTES);
    // Linux refuses any single block that exceeds physical memory, as a worst-case estimate may. So the
    // request is made in blocks of about 1 GiB.
    let block_count = byte_count.div_ceil(1 << 30).min(256);
    let mut blocks = vec![Vec::<u8>::new(); block_count];
    for block in &mut blocks {
        block.try_reserve(byte_count / block_count)?;
    }
    // The compiler would otherwise remove the unused allocations.
    std::hint::black_box(&mut blocks);
    Ok(())
}

/// Periodically checks that a model which grows one step at a time has enough memory to keep growing.
#[derive(Clone, Default)]
pub struct MemoryGuard {
    /// The step count at which the next check is due.
    next_check_step: u64,
    /// The step count, state count and size of the model when its size was last measured.
    measured_steps: u64,
    measured_states: usize,
    measured_bytes: usize,
}

impl MemoryGuard {
    /// Returns an error unless a model that has learned `step_count` steps could grow until the next check.
    ///
    /// `count_bytes` may traverse the model, so it is called only after the steps or states grow by an
    /// eighth.
    #[inline]
    pub fn check_growth(
        &mut self,
        step_count: u64,
        count_states: impl Fn() -> usize,
        count_bytes: impl Fn() -> usize,
    ) -> Result<()> {
        if step_count < self.next_check_step {
            return Ok(());
        }
        let state_count = count_states();
        if step_count > self.measured_steps + self.measured_steps / 8
            || state_count > self.measured_states + self.measured_states / 8
        {
            self.measured_steps = step_count;
            self.measured_states = state_count;
            self.measured_bytes = count_bytes();
        }
        ensure_available(self.get_required_bytes())?;
        self.next_check_step = step_count + (state_count as u64 / 1024).max(4096);
        Ok(())
    }

    /// Returns 2.5 times the model's size: every table may be copied into one of twice its capacity, and the
    /// model may have grown since it was measured.
    pub fn get_required_bytes(&self) -> usize {
        self.measured_bytes / 2 * 5
    }
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use super::*;
    use crate::error::ErrorKind;

    #[test]
    fn rejects_only_requests_that_cannot_be_allocated() {
        assert_matches!(ensure_available(usize::MAX / 4).unwrap_err().get_kind(), ErrorKind::Memory);
        assert!(ensure_available(MIN_CHECKED_BYTES + 1).is_ok());
    }
}
