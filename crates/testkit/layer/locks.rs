//! A preloaded library for every client of ibsim, which gets round two faults of libumad2sim's locks.
//!
//! - A packet for which there is no agent is dropped, but that agent's mutex is first locked through
//!   a null pointer. A late answer to a program that has ended is such a packet for the next one,
//!   which takes its place in ibsim.
//! - At exit it holds a mutex while it cancels and joins its receiving thread. If a packet has just
//!   come, that thread waits for the mutex, and the program never ends.

#![allow(unsafe_code)]

mod next;

use std::cell::Cell;
use std::ffi::{c_int, c_ulong};

use next::next;

/// No mutex has an address below this.
const FIRST_PAGE: usize = 4096;

thread_local! {
    /// The mutex that this thread has locked last, while it holds it.
    static HELD: Cell<Option<usize>> = const { Cell::new(None) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_mutex_lock(mutex: usize) -> c_int {
    if mutex < FIRST_PAGE {
        return 0;
    }
    HELD.set(Some(mutex));
    next!(c"pthread_mutex_lock", fn(usize) -> c_int, mutex)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_mutex_unlock(mutex: usize) -> c_int {
    if mutex < FIRST_PAGE {
        return 0;
    }
    HELD.set(HELD.get().filter(|&held| held != mutex));
    next!(c"pthread_mutex_unlock", fn(usize) -> c_int, mutex)
}

/// Lets go of the mutex first. To unlock it again after the join does nothing.
#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_cancel(thread: c_ulong) -> c_int {
    if let Some(mutex) = HELD.take() {
        next!(c"pthread_mutex_unlock", fn(usize) -> c_int, mutex);
    }
    next!(c"pthread_cancel", fn(c_ulong) -> c_int, thread)
}
