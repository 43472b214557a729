use std::path::PathBuf;
use std::{error, fmt, io};

/// The outcome of a call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. A refusal by the daemon carries its message, which names cause and remedy.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// A bad count, name or alphabet.
    BadRequest(String),
    /// The daemon, or its layout, lacks this kind of ID.
    Unsupported(String),
    /// No such sequence or pool, or a shard that this host does not serve.
    NotFound(String),
    /// The daemon has no usable machine number now.
    NoLease(String),
    /// The daemon's clock is behind.
    Clock(String),
    /// The daemon is at capacity, or shutting down.
    Busy(String),
    /// The daemon's store is needed and does not answer.
    Store(String),
    /// The time field, sequence or pool is used up.
    Exhausted(String),
    /// An operator must act first.
    Blocked(String),
    /// A status that is newer than this client, and its message.
    UnknownStatus(u8, String),
    /// No connection could be made or kept.
    Connection {
        /// The socket's path.
        socket: PathBuf,
        /// What the system reported.
        source: io::Error,
    },
    /// The deadline passed without an answer.
    Timeout,
    /// The reply broke the protocol.
    Protocol(String),
    /// The client refused an argument, or the value of `IDGEN_TIMEOUT`.
    InvalidArgument(String),
}

impl Error {
    pub(crate) fn from_status(status: u8, message: String) -> Self {
        match status {
            1 => Self::BadRequest(message),
            2 => Self::Unsupported(message),
            3 => Self::NotFound(message),
            4 => Self::NoLease(message),
            5 => Self::Clock(message),
            6 => Self::Busy(message),
            7 => Self::Store(message),
            8 => Self::Exhausted(message),
            9 => Self::Blocked(message),
            _ => Self::UnknownStatus(status, message),
        }
    }

    /// The status and message, if this is a refusal by the daemon.
    pub(crate) fn refusal(&self) -> Option<(u8, &str)> {
        Some(match self {
            Self::BadRequest(message) => (1, message),
            Self::Unsupported(message) => (2, message),
            Self::NotFound(message) => (3, message),
            Self::NoLease(message) => (4, message),
            Self::Clock(message) => (5, message),
            Self::Busy(message) => (6, message),
            Self::Store(message) => (7, message),
            Self::Exhausted(message) => (8, message),
            Self::Blocked(message) => (9, message),
            Self::UnknownStatus(status, message) => (*status, message),
            _ => return None,
        })
    }

    /// Whether the same call may succeed later without anyone's help. The client has already
    /// retried it until the deadline.
    pub fn is_retryable(&self) -> bool {
        use Error::*;
        matches!(self, NoLease(_) | Clock(_) | Busy(_) | Store(_) | Connection { .. } | Timeout)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BadRequest(message) => write!(f, "BAD_REQUEST: {message}"),
            Self::Unsupported(message) => write!(f, "UNSUPPORTED: {message}"),
            Self::NotFound(message) => write!(f, "NOT_FOUND: {message}"),
            Self::NoLease(message) => write!(f, "NO_LEASE: {message}"),
            Self::Clock(message) => write!(f, "CLOCK: {message}"),
            Self::Busy(message) => write!(f, "BUSY: {message}"),
            Self::Store(message) => write!(f, "STORE: {message}"),
            Self::Exhausted(message) => write!(f, "EXHAUSTED: {message}"),
            Self::Blocked(message) => write!(f, "BLOCKED: {message}"),
            Self::UnknownStatus(status, message) => write!(f, "STATUS_{status}: {message}"),
            Self::Connection { socket, source } => {
                write!(f, "no connection to {}: {}", socket.display(), hint(source))
            }
            Self::Timeout => f.write_str("idgen gave no answer in time; check `idgen status`"),
            Self::Protocol(flaw) => write!(f, "bad reply: {flaw}; is that idgen's socket?"),
            Self::InvalidArgument(message) => f.write_str(message),
        }
    }
}

impl error::Error for Error {
    fn source(&self) -> Option<&(dyn error::Error + 'static)> {
        match self {
            Self::Connection { source, .. } => Some(source),
            _ => None,
        }
    }
}

fn hint(error: &io::Error) -> &'static str {
    use io::ErrorKind::*;
    match error.kind() {
        NotFound | ConnectionRefused => {
            "the daemon is not running there; start `idgen serve`, or set IDGEN_SOCKET"
        }
        PermissionDenied => {
            "this user may not write to it; see the daemon's --socket-mode and --socket-group"
        }
        WouldBlock => "the daemon is not accepting connections; check `idgen status`",
        UnexpectedEof | BrokenPipe | ConnectionReset => "the daemon hung up; check its log",
        _ => "check the path, and the daemon with `idgen status`",
    }
}
