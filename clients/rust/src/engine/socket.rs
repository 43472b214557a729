//! A `connect` that cannot hang, and a `send` that cannot raise SIGPIPE.
//!
//! Whether a new stream blocks depends on the system, so its user must set that.

pub use system::{connect, send};

/// On Linux, `UnixStream::connect` waits without limit while the listener's backlog is full, and
/// before Rust 1.90 a write raises SIGPIPE in programs that do not ignore it.
#[cfg(target_os = "linux")]
mod system {
    use std::ffi::c_int;
    use std::io;
    use std::os::fd::{AsRawFd, FromRawFd};
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::net::UnixStream;
    use std::path::Path;

    mod c {
        use std::ffi::c_int;

        #[cfg(any(target_arch = "mips", target_arch = "mips64", target_arch = "sparc64"))]
        compile_error!("idgen does not know this architecture's socket constants");

        pub const AF_UNIX: u16 = 1;
        pub const SOCK_STREAM: c_int = 1;
        pub const SOCK_NONBLOCK: c_int = 0o4000;
        pub const SOCK_CLOEXEC: c_int = 0o2000000;
        pub const MSG_NOSIGNAL: c_int = 0x4000;

        #[repr(C)]
        pub struct Address {
            pub family: u16,
            pub path: [u8; 108],
        }

        extern "C" {
            pub fn socket(domain: c_int, kind: c_int, protocol: c_int) -> c_int;
            pub fn connect(fd: c_int, address: *const Address, size: u32) -> c_int;
            pub fn send(fd: c_int, bytes: *const u8, size: usize, flags: c_int) -> isize;
        }
    }

    pub fn connect(path: &Path) -> io::Result<UnixStream> {
        let path = path.as_os_str().as_bytes();
        let mut address = c::Address { family: c::AF_UNIX, path: [0; 108] };
        if path.is_empty() || path.len() >= address.path.len() || path.contains(&0) {
            let message = "a socket's path has 1 to 107 bytes, none of them NUL";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        address.path[..path.len()].copy_from_slice(path);

        let kind = c::SOCK_STREAM | c::SOCK_NONBLOCK | c::SOCK_CLOEXEC;
        // SAFETY: socket takes no pointers, and nothing else owns the descriptor that it returns.
        let stream =
            unsafe { UnixStream::from_raw_fd(check(c::socket(c::AF_UNIX.into(), kind, 0))?) };
        // SAFETY: the address is a sockaddr_un of the given size.
        check(unsafe { c::connect(stream.as_raw_fd(), &address, size_of_val(&address) as u32) })?;
        Ok(stream)
    }

    pub fn send(stream: &UnixStream, bytes: &[u8]) -> io::Result<usize> {
        // SAFETY: the pointer and the size come from one slice.
        let sent =
            unsafe { c::send(stream.as_raw_fd(), bytes.as_ptr(), bytes.len(), c::MSG_NOSIGNAL) };
        usize::try_from(sent).map_err(|_| io::Error::last_os_error())
    }

    fn check(result: c_int) -> io::Result<c_int> {
        match result {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(result),
        }
    }
}

/// The BSDs refuse a connection when the backlog is full.
#[cfg(not(target_os = "linux"))]
mod system {
    use std::io::{self, Write};
    use std::os::unix::net::UnixStream;
    use std::path::Path;

    pub fn connect(path: &Path) -> io::Result<UnixStream> {
        UnixStream::connect(path)
    }

    pub fn send(mut stream: &UnixStream, bytes: &[u8]) -> io::Result<usize> {
        stream.write(bytes)
    }
}
