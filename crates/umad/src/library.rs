//! libibumad, loaded at run time.

#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int, c_long, c_void};
use std::io::{self, ErrorKind};
use std::time::Duration;

use libloading::Library;

use crate::Error;
use crate::packet::{Class, Request, SIZE};
use crate::session::Transport;

const NAME: &str = "libibumad.so.3";
/// The Q_Key of the general services queue pair.
const GENERAL_Q_KEY: u32 = 0x8001_0000;

type Buffer = *mut c_void;

/// The functions of umad.h that this crate calls.
struct Functions {
    open_port: unsafe extern "C" fn(*const c_char, c_int) -> c_int,
    close_port: unsafe extern "C" fn(c_int) -> c_int,
    register: unsafe extern "C" fn(c_int, c_int, c_int, u8, *mut c_long) -> c_int,
    size: unsafe extern "C" fn() -> usize,
    set_addr: unsafe extern "C" fn(Buffer, c_int, c_int, c_int, c_int) -> c_int,
    send: unsafe extern "C" fn(c_int, c_int, Buffer, c_int, c_int, c_int) -> c_int,
    recv: unsafe extern "C" fn(c_int, Buffer, *mut c_int, c_int) -> c_int,
}

impl Functions {
    fn load() -> Result<Self, libloading::Error> {
        // SAFETY: libibumad has no initialiser with preconditions, and the types are those of its
        // header for ABI version 3. It is never unloaded, so the pointers stay valid.
        unsafe {
            let library = Box::leak(Box::new(Library::new(NAME)?));
            Ok(Self {
                open_port: *library.get(b"umad_open_port")?,
                close_port: *library.get(b"umad_close_port")?,
                register: *library.get(b"umad_register")?,
                size: *library.get(b"umad_size")?,
                set_addr: *library.get(b"umad_set_addr")?,
                send: *library.get(b"umad_send")?,
                recv: *library.get(b"umad_recv")?,
            })
        }
    }
}

/// libibumad's header, whose size it settles when a port opens, and then the packet.
#[repr(C, align(8))]
struct Frame([u8; 2 * SIZE]);

/// An open port with an agent for each class.
pub(crate) struct UmadPort {
    functions: Functions,
    port: c_int,
    agents: Vec<(Class, c_int)>,
    header: usize,
}

/// libibumad returns a negated error number.
fn check(result: c_int) -> io::Result<c_int> {
    if result < 0 {
        return Err(io::Error::from_raw_os_error(-result));
    }
    Ok(result)
}

fn milliseconds(time: Duration) -> c_int {
    c_int::try_from(time.as_millis().max(1)).unwrap_or(c_int::MAX)
}

impl UmadPort {
    /// Opens a port. With no device or number, libibumad takes the first that is up.
    pub(crate) fn open(device: Option<&str>, number: Option<u8>) -> Result<Self, Error> {
        let functions = Functions::load().map_err(|error| Error::Library(error.to_string()))?;
        Self::register(functions, device, number).map_err(|cause| Error::Open {
            port: match (device, number) {
                (Some(device), Some(number)) => format!("port {number} of {device:?}"),
                (Some(device), None) => format!("a port of {device:?}"),
                (None, _) => "an InfiniBand port".to_owned(),
            },
            cause,
        })
    }

    fn register(
        functions: Functions,
        device: Option<&str>,
        number: Option<u8>,
    ) -> io::Result<Self> {
        let device = device.map(CString::new).transpose()?;
        let name = device.as_deref().map_or(std::ptr::null(), |d| d.as_ptr());
        // SAFETY: `name` is null or a C string that outlives the call.
        let port = check(unsafe { (functions.open_port)(name, number.unwrap_or(0).into()) })?;
        let mut open = Self {
            // SAFETY: it takes no arguments and reads one global.
            header: unsafe { (functions.size)() },
            functions,
            port,
            agents: Vec::new(),
        };
        if open.header > SIZE {
            return Err(io::Error::other("this libibumad has an unknown header"));
        }
        for class in Class::ALL {
            let (register, version) = (open.functions.register, class.version().into());
            // SAFETY: the port is open. A null method mask asks for responses only.
            let agent = unsafe { register(port, class as c_int, version, 0, std::ptr::null_mut()) };
            open.agents.push((class, check(agent)?));
        }
        Ok(open)
    }
}

impl Transport for UmadPort {
    fn send(&mut self, request: &Request, timeout: Duration) -> io::Result<()> {
        let agent = self.agents.iter().find(|agent| agent.0 == request.class);
        let agent = agent.ok_or(ErrorKind::Unsupported)?.1;
        let (queue_pair, q_key) = match request.class {
            Class::DirectedRoute => (0, 0),
            Class::Performance | Class::Administration => (1, GENERAL_Q_KEY.cast_signed()),
        };
        let mut frame = Frame([0; 2 * SIZE]);
        frame.0[self.header..][..SIZE].copy_from_slice(&request.bytes);
        let buffer = frame.0.as_mut_ptr().cast();
        // SAFETY: the frame is aligned, and has room for the header and `SIZE` bytes.
        let sent = unsafe {
            (self.functions.set_addr)(buffer, request.lid.into(), queue_pair, 0, q_key);
            let timeout = milliseconds(timeout);
            (self.functions.send)(self.port, agent, buffer, SIZE as c_int, timeout, 0)
        };
        check(sent).map(drop)
    }

    fn receive(&mut self, timeout: Duration) -> io::Result<Option<[u8; SIZE]>> {
        // ibsim's preloaded library reports a wake-up with nothing to read as a failure, so only
        // a run of failures is taken for one.
        let mut failure = None;
        for _ in 0..8 {
            let mut frame = Frame([0; 2 * SIZE]);
            let (buffer, mut length) = (frame.0.as_mut_ptr().cast(), SIZE as c_int);
            // SAFETY: the frame is aligned, and has room for the header and `length` bytes.
            let result = unsafe {
                (self.functions.recv)(self.port, buffer, &raw mut length, milliseconds(timeout))
            };
            match check(result) {
                // A request that timed out comes back as it was sent, which reads as lost.
                Ok(_) => return Ok(frame.0[self.header..].first_chunk().copied()),
                Err(error) if error.kind() == ErrorKind::TimedOut => return Ok(None),
                Err(error) => failure = Some(error),
            }
        }
        failure.map_or(Ok(None), Err)
    }
}

impl Drop for UmadPort {
    fn drop(&mut self) {
        // SAFETY: the port is open, and nothing uses it afterwards.
        unsafe { (self.functions.close_port)(self.port) };
    }
}
