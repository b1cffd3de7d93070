//! Locking.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic elsewhere must not take the other threads with it. It cannot extend the right to write,
/// which runs out by itself.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
