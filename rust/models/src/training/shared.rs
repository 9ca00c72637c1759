//! A model behind a read-write lock that reports an error where a plain lock would deadlock.
//!
//! There are three ways to deadlock: waiting while holding Python's GIL, which the lock's holder may need;
//! waiting in a signal handler for the call that it interrupted; and waiting in a forked process for a thread
//! that exists only in the parent.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{LockResult, RwLock, TryLockError, TryLockResult};

use wm_core::error::{Error, Result};

use super::bundle::ModelBundle;

/// Calls its argument once, after releasing any global lock that other threads need, such as Python's GIL.
pub type DetachFunction = fn(&mut (dyn FnMut() + Send));

pub struct SharedModel {
    bundle: RwLock<ModelBundle>,
    detach: DetachFunction,
    /// The low 32 bits count the blocking calls that hold or await `bundle`. The high 32 bits are the id of
    /// the process that made those calls.
    active_calls: AtomicU64,
}

thread_local! {
    /// The addresses of the models on which this thread has a blocking call in progress.
    static ACTIVE_MODELS: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

/// Registers a blocking call in `ACTIVE_MODELS` and `SharedModel::active_calls` until it is dropped.
struct CallGuard<'a> {
    /// `None` if this process was forked during a call of another thread, which will never return here.
    active_calls: Option<&'a AtomicU64>,
}

impl CallGuard<'_> {
    /// Acquires the lock with `lock`, or only with `try_lock` if waiting could deadlock.
    fn acquire_lock<Guard>(
        &self,
        lock: impl FnOnce() -> LockResult<Guard>,
        try_lock: impl FnOnce() -> TryLockResult<Guard>,
    ) -> Result<Guard> {
        let result =
            if self.active_calls.is_some() { lock().map_err(TryLockError::from) } else { try_lock() };
        match result {
            Ok(guard) => Ok(guard),
            Err(TryLockError::Poisoned(error)) => Ok(error.into_inner()),
            Err(TryLockError::WouldBlock) => Err(Error::invalid_argument(
                "another thread was using the model when this process was forked",
                "fork between calls, or give the child process a copy that was made earlier",
            )),
        }
    }
}

impl Drop for CallGuard<'_> {
    fn drop(&mut self) {
        ACTIVE_MODELS.with_borrow_mut(Vec::pop);
        if let Some(active_calls) = self.active_calls {
            active_calls.fetch_sub(1, SeqCst);
        }
    }
}

impl SharedModel {
    pub fn new(bundle: ModelBundle, detach: DetachFunction) -> Self {
        Self { bundle: RwLock::new(bundle), detach, active_calls: AtomicU64::new(0) }
    }

    /// Waits for the read lock without detaching, so the caller must already have detached.
    pub fn with_blocking_read_lock<T>(&self, operation: impl FnOnce(&ModelBundle) -> T) -> Result<T> {
        let call = self.register_call()?;
        Ok(operation(&*call.acquire_lock(|| self.bundle.read(), || self.bundle.try_read())?))
    }

    /// Waits for the write lock without detaching, so the caller must already have detached.
    pub fn with_blocking_write_lock<T>(&self, operation: impl FnOnce(&mut ModelBundle) -> T) -> Result<T> {
        let call = self.register_call()?;
        Ok(operation(&mut *call.acquire_lock(|| self.bundle.write(), || self.bundle.try_write())?))
    }

    /// Detaches, and runs a long `operation` under the read lock.
    pub fn with_detached_read_lock<T: Send>(
        &self,
        operation: impl FnOnce(&ModelBundle) -> T + Send,
    ) -> Result<T> {
        self.run_detached(|| self.with_blocking_read_lock(operation))
    }

    /// Detaches, and runs a long `operation` under the write lock.
    pub fn with_detached_write_lock<T: Send>(
        &self,
        operation: impl FnOnce(&mut ModelBundle) -> T + Send,
    ) -> Result<T> {
        self.run_detached(|| self.with_blocking_write_lock(operation))
    }

    /// Runs a short `operation` under the read lock. It detaches only if the lock is contended.
    #[inline]
    pub fn with_read_lock<T: Send>(&self, operation: impl FnOnce(&ModelBundle) -> T + Send) -> Result<T> {
        match self.bundle.try_read().ok() {
            Some(bundle) => Ok(operation(&bundle)),
            None => self.with_detached_read_lock(operation),
        }
    }

    /// Runs a short `operation` under the write lock. It detaches only if the lock is contended.
    #[inline]
    pub fn with_write_lock<T: Send>(
        &self,
        operation: impl FnOnce(&mut ModelBundle) -> T + Send,
    ) -> Result<T> {
        match self.bundle.try_write().ok() {
            Some(mut bundle) => Ok(operation(&mut bundle)),
            None => self.with_detached_write_lock(operation),
        }
    }

    /// Runs a short, optional `operation` under the write lock, unless that would require waiting.
    pub fn update_if_unlocked(&self, operation: impl FnOnce(&mut ModelBundle)) {
        if let Ok(mut bundle) = self.bundle.try_write() {
            operation(&mut bundle);
        }
    }

    #[cold]
    fn run_detached<T: Send>(&self, operation: impl FnOnce() -> T + Send) -> T {
        let mut operation = Some(operation);
        let mut result = None;
        (self.detach)(&mut || result = operation.take().map(|operation| operation()));
        result.expect("a `DetachFunction` calls its argument once")
    }

    /// Returns an error if this thread already has a blocking call on the model. That happens when the call's
    /// progress callback runs a signal handler that uses the model.
    fn register_call(&self) -> Result<CallGuard<'_>> {
        let address = std::ptr::from_ref(self).addr();
        if ACTIVE_MODELS.with_borrow(|addresses| addresses.contains(&address)) {
            return Err(Error::invalid_argument(
                "the model is locked by the call that this signal handler interrupted",
                "raise an exception in the handler, and use the model where that exception is caught",
            ));
        }
        ACTIVE_MODELS.with_borrow_mut(|addresses| addresses.push(address));
        let process_id = u64::from(std::process::id());
        let add_call = |active_calls: u64| match active_calls as u32 {
            0 => Some(process_id << 32 | 1),
            _ => (active_calls >> 32 == process_id).then_some(active_calls + 1),
        };
        let is_registered = self.active_calls.try_update(SeqCst, SeqCst, add_call).is_ok();
        Ok(CallGuard { active_calls: is_registered.then_some(&self.active_calls) })
    }
}
