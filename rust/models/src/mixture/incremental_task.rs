//! Runs a long computation in time slices, one for each learned step.
//!
//! The computation is an `async` function, which the compiler turns into a state machine. Awaiting
//! `WorkMeter::record_work` ends the slice once it has done `WORK_PER_SLICE` units of work. Work is counted
//! and never timed, so the computation finishes at the same step on every machine.

use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

/// One unit of work takes about five nanoseconds.
const WORK_PER_SLICE: usize = 1 << 15;

#[derive(Default)]
pub struct WorkMeter {
    work_in_slice: usize,
}

impl WorkMeter {
    /// Counts `work` units, and yields if the current slice has reached `WORK_PER_SLICE`.
    pub async fn record_work(&mut self, work: usize) {
        self.work_in_slice += work;
        poll_fn(|_| {
            if self.work_in_slice < WORK_PER_SLICE {
                return Poll::Ready(());
            }
            self.work_in_slice = 0;
            Poll::Pending
        })
        .await;
    }
}

/// A suspended computation. A future cannot be cloned, so a clone is not running and must be restarted.
pub struct IncrementalTask<T>(Option<Pin<Box<dyn Future<Output = T> + Send + Sync>>>);

impl<T> IncrementalTask<T> {
    pub fn new(future: impl Future<Output = T> + Send + Sync + 'static) -> Self {
        Self(Some(Box::pin(future)))
    }

    pub fn is_running(&self) -> bool {
        self.0.is_some()
    }

    /// Runs one time slice, and returns the result if the computation finishes in that slice.
    pub fn run_slice(&mut self) -> Option<T> {
        let future = self.0.as_mut()?.as_mut();
        let Poll::Ready(result) = future.poll(&mut Context::from_waker(Waker::noop())) else { return None };
        self.0 = None;
        Some(result)
    }
}

impl<T> Default for IncrementalTask<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Clone for IncrementalTask<T> {
    fn clone(&self) -> Self {
        Self(None)
    }
}

impl<T> fmt::Debug for IncrementalTask<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("IncrementalTask")
    }
}
