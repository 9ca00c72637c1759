//! A parallel map whose results do not depend on the thread count.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, PoisonError};

use crate::error::Result;
use crate::job::{CALLBACK_INTERVAL, JobContext};
use crate::limits::MAX_THREADS;
use crate::validation::check_range;

/// Returns the validated `requested` thread count, or the number of cores if it is `None`.
pub fn resolve_thread_count(requested: Option<u64>) -> Result<usize> {
    // `available_parallelism` reads several files, which takes longer than a small job. The cache is an
    // atomic rather than a `OnceLock`, which could stay locked in a forked process.
    static CORE_COUNT: AtomicU64 = AtomicU64::new(0);
    if CORE_COUNT.load(Relaxed) == 0 {
        let core_count = std::thread::available_parallelism().map_or(1, |count| count.get() as u64);
        CORE_COUNT.store(core_count.min(MAX_THREADS), Relaxed);
    }
    let thread_count = requested.unwrap_or(CORE_COUNT.load(Relaxed));
    check_range("threads", thread_count, 1, MAX_THREADS)?;
    Ok(thread_count as usize)
}

/// Holds results that finish out of order, and passes them to `consume` in task order.
struct ReorderBuffer<Output, Consume> {
    next_index: usize,
    pending: BTreeMap<usize, Result<Output>>,
    consume: Consume,
    /// The first error in task order. No result is consumed after it.
    status: Result<()>,
}

impl<Output, Consume: FnMut(Output) -> Result<()>> ReorderBuffer<Output, Consume> {
    fn insert(&mut self, task_index: usize, result: Result<Output>) {
        self.pending.insert(task_index, result);
        while self.status.is_ok()
            && let Some(result) = self.pending.remove(&self.next_index)
        {
            self.status = result.and_then(&mut self.consume);
            self.next_index += 1;
        }
    }
}

/// Applies `process` to each of `tasks` on up to `thread_count` threads, and passes the outputs to `consume`
/// in task order. Each thread calls `create_scratch` once, and passes that buffer to all its tasks.
///
/// Returns the first error in task order. The threads end with the call, because a persistent pool would
/// deadlock a forked process. The calling thread keeps running the callback of `job_context` while it waits.
pub fn parallel_map_ordered<Task, Scratch, Output: Send>(
    job_context: &JobContext,
    thread_count: usize,
    tasks: impl Iterator<Item = Task> + Send,
    create_scratch: impl Fn() -> Scratch + Sync,
    process: impl Fn(&mut Scratch, Task) -> Result<Output> + Sync,
    consume: impl FnMut(Output) -> Result<()> + Send,
) -> Result<()> {
    let thread_count = thread_count.min(tasks.size_hint().1.unwrap_or(usize::MAX));
    let tasks = Mutex::new(tasks.enumerate());
    let has_failed = AtomicBool::new(false);
    let results =
        Mutex::new(ReorderBuffer { next_index: 0, pending: BTreeMap::new(), consume, status: Ok(()) });
    let run_worker = || {
        let mut scratch = create_scratch();
        while !has_failed.load(Relaxed) {
            let Some((task_index, task)) = tasks.lock().unwrap_or_else(PoisonError::into_inner).next() else {
                break;
            };
            job_context.poll_callback();
            let result = process(&mut scratch, task);
            let mut results = results.lock().unwrap_or_else(PoisonError::into_inner);
            results.insert(task_index, result);
            has_failed.store(results.status.is_err(), Relaxed);
        }
    };
    if thread_count <= 1 {
        run_worker();
    } else {
        std::thread::scope(|scope| {
            // No message is sent: the receiver disconnects when the last worker drops its sender.
            let (sender, receiver) = channel::<()>();
            for sender in std::iter::repeat_n(sender, thread_count - 1) {
                // If a thread cannot be spawned, the remaining threads process its tasks.
                let _ = std::thread::Builder::new().spawn_scoped(scope, move || {
                    run_worker();
                    drop(sender);
                });
            }
            run_worker();
            while receiver.recv_timeout(CALLBACK_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                job_context.poll_callback();
            }
        });
    }
    results.into_inner().unwrap_or_else(PoisonError::into_inner).status
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use super::*;
    use crate::error::{Error, Hint};

    #[test]
    fn callback_cancels_workers_while_calling_thread_waits() {
        let calling_thread = std::thread::current().id();
        let barrier = std::sync::Barrier::new(2);
        let callback = move |progress| {
            assert_eq!((std::thread::current().id(), progress), (calling_thread, 7));
            Err(Error::invalid_log("callback failed", Hint::default()))
        };
        let result = JobContext::run_with_callback(callback, |job_context| {
            job_context.report_progress(7)?;
            let wait_for_cancellation = |(): &mut (), _| {
                barrier.wait();
                let start_time = Instant::now();
                while std::thread::current().id() != calling_thread {
                    job_context.check_cancelled()?;
                    assert!(start_time.elapsed().as_secs() < 60, "the worker was never cancelled");
                }
                Ok(())
            };
            parallel_map_ordered(job_context, 2, 0..2, || (), wait_for_cancellation, Ok)
        });
        assert_eq!(result.unwrap_err().to_string(), "callback failed");
    }

    #[test]
    fn consumes_outputs_in_order_until_first_error() {
        let fail_every_40th = |(): &mut (), task: i32| match task % 40 {
            39 => Err(Error::invalid_log(task.to_string(), Hint::default())),
            _ => Ok(task),
        };
        let mut outputs = Vec::new();
        let collect_output = |output| {
            outputs.push(output);
            Ok(())
        };
        let result =
            parallel_map_ordered(&JobContext::default(), 4, 0..100, || (), fail_every_40th, collect_output);
        assert_eq!(result.unwrap_err().to_string(), "39");
        assert_eq!(outputs, Vec::from_iter(0..39));
    }
}
