//! Cancellation and progress reporting for long-running jobs.
//!
//! Every function that may run for more than a few milliseconds takes a [`JobContext`] as a parameter.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use crate::error::{Diagnostic, Error, ErrorKind, Hint, Result};

/// The minimum time between two calls of a job's progress callback.
pub(crate) const CALLBACK_INTERVAL: Duration = Duration::from_millis(50);

/// The cancellation flag and progress counter that all the threads of one job share.
///
/// The default context has no callback, and is cancelled only by [`JobContext::cancel`].
#[derive(Default)]
pub struct JobContext {
    is_cancelled: AtomicBool,
    progress: AtomicU64,
    /// The thread that started the job, and the callback that only this thread may call.
    observer: Option<(ThreadId, Mutex<Observer>)>,
}

struct Observer {
    callback: Box<dyn FnMut(u64) -> Result<()> + Send>,
    next_call_time: Instant,
    /// The first error of `callback`, which is not called again after it.
    error: Option<Error>,
}

impl JobContext {
    /// Runs `job`, and passes its progress to `callback` about every `CALLBACK_INTERVAL`.
    ///
    /// The callback runs inside the job's cancellation checks, and only on the calling thread, because Python
    /// handles signals only there. If it returns an error, the job is cancelled and that error is returned.
    pub fn run_with_callback<T>(
        callback: impl FnMut(u64) -> Result<()> + Send + 'static,
        job: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let next_call_time = Instant::now() + CALLBACK_INTERVAL;
        let observer = Observer { callback: Box::new(callback), next_call_time, error: None };
        let context = Self { observer: Some((thread::current().id(), observer.into())), ..Self::default() };
        let result = job(&context);
        let observer = context.observer.and_then(|(_, observer)| observer.into_inner().ok());
        observer.and_then(|observer| observer.error).map_or(result, Err)
    }

    pub fn get_progress(&self) -> u64 {
        self.progress.load(Relaxed)
    }

    pub fn cancel(&self) {
        self.is_cancelled.store(true, Relaxed);
    }

    /// Returns an error if the job has been cancelled. It reads the clock, so call it once per block of rows.
    pub fn check_cancelled(&self) -> Result<()> {
        self.poll_callback();
        if self.is_cancelled.load(Relaxed) {
            return Err(Error::new(
                ErrorKind::Cancelled,
                Diagnostic::new("the job was cancelled", Hint::default()),
            ));
        }
        Ok(())
    }

    /// Calls `check_cancelled` at every 4,096th `iteration` of a loop.
    #[inline]
    pub fn check_cancelled_periodically(&self, iteration: usize) -> Result<()> {
        if iteration.is_multiple_of(4096) { self.check_cancelled() } else { Ok(()) }
    }

    /// Adds `amount` to the progress counter, then calls `check_cancelled`.
    pub fn report_progress(&self, amount: usize) -> Result<()> {
        self.progress.fetch_add(amount as u64, Relaxed);
        self.check_cancelled()
    }

    /// Calls the progress callback, if this thread started the job and the interval has elapsed.
    pub(crate) fn poll_callback(&self) {
        if let Some((owner_thread, observer)) = &self.observer
            && *owner_thread == thread::current().id()
            && let observer = &mut *observer.lock().unwrap_or_else(PoisonError::into_inner)
            && observer.error.is_none()
            && Instant::now() >= observer.next_call_time
        {
            observer.error = (observer.callback)(self.progress.load(Relaxed)).err();
            if observer.error.is_some() {
                self.cancel();
            }
            observer.next_call_time = Instant::now() + CALLBACK_INTERVAL;
        }
    }
}

/// Amortizes the cancellation checks and progress reports of a loop whose iterations vary in cost.
pub struct CancellationPoller<'a> {
    job_context: &'a JobContext,
    work_since_check: usize,
    unreported_progress: usize,
}

impl<'a> CancellationPoller<'a> {
    /// A unit of work takes between a few nanoseconds and a microsecond, so checks are under 0.1 s apart.
    const WORK_PER_CHECK: usize = 1 << 16;

    pub fn new(job_context: &'a JobContext) -> Self {
        Self { job_context, work_since_check: 0, unreported_progress: 0 }
    }

    /// Counts `work` units, and calls `flush_progress` after every `WORK_PER_CHECK` units.
    #[inline(always)]
    pub fn record_work(&mut self, work: usize) -> Result<()> {
        self.work_since_check += work;
        if self.work_since_check < Self::WORK_PER_CHECK { Ok(()) } else { self.flush_progress() }
    }

    /// Adds `amount` to the progress that the next `flush_progress` reports.
    pub fn add_progress(&mut self, amount: usize) {
        self.unreported_progress += amount;
    }

    /// Reports the accumulated progress, and returns an error if the job has been cancelled.
    #[cold]
    pub fn flush_progress(&mut self) -> Result<()> {
        self.work_since_check = 0;
        self.job_context.report_progress(std::mem::take(&mut self.unreported_progress))
    }
}
