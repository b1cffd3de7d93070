//! A preloaded library that plays the kernel between the real libibumad and ibsim.
//!
//! ```text
//! program -> libibumad -> this layer -> libumad2sim -> ibsim
//! ```
//!
//! ibsim alone is kinder than hardware: it has one port, reports a lost packet at once, and has room
//! for any number. Here a host has the devices that the test has laid out in `$LAYER_FOLDER`, and
//! packets meet the fates of [`fate`]. This file holds only the calls of libc.

#![allow(unsafe_code)]

mod fate;
mod kernel;
mod next;
mod shared;

use std::ffi::{CStr, CString, c_char, c_int, c_short, c_ulong, c_void};
use std::sync::atomic::AtomicU64;
use std::sync::{LazyLock, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use kernel::Kernel;
use next::next;

/// The first descriptor of this layer. libumad2sim has those from 1024, and from 2048.
const FIRST: c_int = 1536;
const EIO: c_int = 5;
const POLLIN: c_short = 1;

/// Another thread may send a packet that is lost, so no wait is longer than this.
const LONGEST_WAIT: Duration = Duration::from_millis(50);

static FOLDER: LazyLock<String> =
    LazyLock::new(|| std::env::var("LAYER_FOLDER").expect("LAYER_FOLDER is set"));

fn kernel() -> MutexGuard<'static, Kernel> {
    static KERNEL: LazyLock<Mutex<Kernel>> = LazyLock::new(|| Mutex::new(Kernel::new()));
    KERNEL.lock().expect("a panic aborts")
}

#[repr(C)]
struct PollFd {
    fd: c_int,
    events: c_short,
    revents: c_short,
}

unsafe extern "C" {
    fn __errno_location() -> *mut c_int;
    fn mmap(at: usize, size: usize, rights: c_int, flags: c_int, fd: c_int, from: i64) -> isize;
}

/// libumad2sim's one device.
#[derive(Clone, Copy)]
struct Simulator(c_int);

impl Simulator {
    /// libumad2sim connects at its first use, to the node and the socket that it then finds named.
    fn connect(socket: &str, node: &str) -> Self {
        // SAFETY: the programs under test open their port before another thread reads variables.
        unsafe {
            std::env::set_var("IBSIM_SOCKNAME", socket);
            std::env::set_var("SIM_HOST", node);
        }
        Self(open_below(c"/dev/infiniband/umad0", 2, 0))
    }

    fn register(self, request: c_ulong, agent: &mut [u8]) -> bool {
        ioctl_below(self.0, request, agent.as_mut_ptr()) == 0
    }

    fn send(self, frame: &[u8]) {
        write_below(self.0, frame.as_ptr(), frame.len());
    }

    fn receive(self) -> Option<Vec<u8>> {
        let mut frame = [0; 512];
        let length = usize::try_from(read_below(self.0, frame.as_mut_ptr(), frame.len())).ok()?;
        Some(frame[..length].to_vec())
    }

    fn wait(self, time: Duration) {
        let mut wanted = PollFd {
            fd: self.0,
            events: POLLIN,
            revents: 0,
        };
        poll_below(&raw mut wanted, 1, time.as_micros().div_ceil(1000) as c_int);
    }
}

/// The numbers in a file, which the test reads and writes meanwhile.
fn map_numbers(file: &std::fs::File) -> &'static [AtomicU64; shared::SLOTS] {
    use std::os::fd::AsRawFd;
    const READ_AND_WRITE: c_int = 3;
    const SHARED: c_int = 1;
    let size = shared::SLOTS * size_of::<u64>();
    // SAFETY: the file has this size, and the mapping is aligned to a page and never removed.
    unsafe {
        let address = mmap(0, size, READ_AND_WRITE, SHARED, file.as_raw_fd(), 0);
        assert_ne!(address, -1);
        &*(address as *const [AtomicU64; shared::SLOTS])
    }
}

fn open_below(path: &CStr, flags: c_int, mode: c_int) -> c_int {
    next!(
        c"open",
        fn(*const c_char, c_int, c_int) -> c_int,
        path.as_ptr(),
        flags,
        mode
    )
}

fn read_below(fd: c_int, buffer: *mut u8, size: usize) -> isize {
    next!(
        c"read",
        fn(c_int, *mut u8, usize) -> isize,
        fd,
        buffer,
        size
    )
}

fn write_below(fd: c_int, buffer: *const u8, size: usize) -> isize {
    next!(
        c"write",
        fn(c_int, *const u8, usize) -> isize,
        fd,
        buffer,
        size
    )
}

fn ioctl_below(fd: c_int, request: c_ulong, argument: *mut u8) -> c_int {
    next!(
        c"ioctl",
        fn(c_int, c_ulong, *mut u8) -> c_int,
        fd,
        request,
        argument
    )
}

fn poll_below(fds: *mut PollFd, count: c_ulong, timeout: c_int) -> c_int {
    next!(
        c"poll",
        fn(*mut PollFd, c_ulong, c_int) -> c_int,
        fds,
        count,
        timeout
    )
}

fn ours(fd: c_int) -> Option<usize> {
    (FIRST..2048).contains(&fd).then(|| (fd - FIRST) as usize)
}

fn failure<T: From<i8>>() -> T {
    // SAFETY: it gives this thread's errno.
    unsafe { *__errno_location() = EIO };
    T::from(-1)
}

/// The path, moved into the test's folder if it is one of InfiniBand's in sysfs.
unsafe fn moved(path: *const c_char) -> CString {
    // SAFETY: libc's callers give a C string.
    let path = unsafe { CStr::from_ptr(path) };
    if !path.to_bytes().starts_with(b"/sys/class/infiniband") {
        return path.to_owned();
    }
    CString::new([FOLDER.as_bytes(), path.to_bytes()].concat()).expect("a path has no NUL")
}

#[unsafe(no_mangle)]
unsafe extern "C" fn opendir(path: *const c_char) -> *mut c_void {
    // SAFETY: as libc's.
    let path = unsafe { moved(path) };
    next!(c"opendir", fn(*const c_char) -> *mut c_void, path.as_ptr())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn scandir(path: *const c_char, list: usize, keep: usize, by: usize) -> c_int {
    // SAFETY: as libc's.
    let path = unsafe { moved(path) };
    next!(
        c"scandir",
        fn(*const c_char, usize, usize, usize) -> c_int,
        path.as_ptr(),
        list,
        keep,
        by
    )
}

#[unsafe(no_mangle)]
unsafe extern "C" fn open(path: *const c_char, flags: c_int, mode: c_int) -> c_int {
    // SAFETY: as libc's.
    let path = unsafe { moved(path) };
    let number = |prefix| path.to_str().ok()?.strip_prefix(prefix)?.parse().ok();
    if let Some(device) = number("/dev/infiniband/umad") {
        let opened = kernel().open(device);
        return opened.map_or_else(failure, |index| FIRST + index as c_int);
    }
    if let Some(device) = number("/dev/infiniband/issm") {
        kernel().mark_subnet_manager(device);
        return open_below(c"/dev/infiniband/issm0", flags, mode);
    }
    open_below(&path, flags, mode)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn close(fd: c_int) -> c_int {
    let Some(index) = ours(fd) else {
        return next!(c"close", fn(c_int) -> c_int, fd);
    };
    kernel().close(index);
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ioctl(fd: c_int, request: c_ulong, argument: *mut u8) -> c_int {
    const REGISTER_AGENT: c_ulong = 1;
    const UNREGISTER_AGENT: c_ulong = 2;
    const ENABLE_PKEY: c_ulong = 3;
    let Some(index) = ours(fd) else {
        return ioctl_below(fd, request, argument);
    };
    let done = match request & 0xff {
        REGISTER_AGENT => {
            // SAFETY: this request comes with an `ib_user_mad_reg_req`, of 28 bytes.
            let agent = unsafe { std::slice::from_raw_parts_mut(argument, 28) };
            kernel().register(index, request, agent)
        }
        UNREGISTER_AGENT | ENABLE_PKEY => true,
        _ => false,
    };
    if done { 0 } else { failure() }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn write(fd: c_int, buffer: *const u8, size: usize) -> isize {
    let Some(index) = ours(fd) else {
        return write_below(fd, buffer, size);
    };
    // SAFETY: as libc's.
    let frame = unsafe { std::slice::from_raw_parts(buffer, size) };
    if kernel().send(index, frame) {
        size.cast_signed()
    } else {
        failure()
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn read(fd: c_int, buffer: *mut u8, size: usize) -> isize {
    let Some(index) = ours(fd) else {
        return read_below(fd, buffer, size);
    };
    let Some(frame) = kernel().receive(index) else {
        return failure();
    };
    let size = size.min(frame.len());
    // SAFETY: as libc's.
    unsafe { std::ptr::copy_nonoverlapping(frame.as_ptr(), buffer, size) };
    size.cast_signed()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn poll(fds: *mut PollFd, count: c_ulong, timeout: c_int) -> c_int {
    // SAFETY: as libc's. libibumad waits for one descriptor at a time.
    let only = (count == 1).then(|| unsafe { &mut *fds });
    let Some((index, only)) = only.and_then(|only| Some((ours(only.fd)?, only))) else {
        return poll_below(fds, count, timeout);
    };
    let patience = u64::try_from(timeout).map_or(Duration::MAX, Duration::from_millis);
    let began = Instant::now();
    loop {
        let mut kernel = kernel();
        if kernel.is_ready(index) {
            only.revents = POLLIN;
            return 1;
        }
        let left = patience.saturating_sub(began.elapsed());
        if left.is_zero() {
            return 0;
        }
        let (simulator, until_timeout) = (kernel.simulator(), kernel.until_next_timeout());
        drop(kernel);
        simulator.wait(left.min(until_timeout).min(LONGEST_WAIT));
    }
}
