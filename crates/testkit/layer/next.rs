//! How a preloaded library reaches what it hides.

use std::ffi::{c_char, c_void};

unsafe extern "C" {
    pub(crate) fn dlsym(handle: isize, name: *const c_char) -> *mut c_void;
}

/// Calls the function that this library hides.
macro_rules! next {
    ($name:literal, fn($($type:ty),*) -> $result:ty, $($argument:expr),*) => {{
        use std::{ffi::c_void, sync::LazyLock};
        use $crate::next::dlsym;
        const RTLD_NEXT: isize = -1;
        type Function = unsafe extern "C" fn($($type),*) -> $result;
        static NEXT: LazyLock<Function> = LazyLock::new(|| {
            // SAFETY: libc has a function of this name and type.
            unsafe { std::mem::transmute::<*mut c_void, Function>(dlsym(RTLD_NEXT, $name.as_ptr())) }
        });
        // SAFETY: the arguments are the caller's own, or point to locals that outlive the call.
        unsafe { NEXT($($argument),*) }
    }};
}
pub(crate) use next;
