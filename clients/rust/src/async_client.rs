use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use crate::engine::Engine;
use crate::ids::Plan;
use crate::waiting::Waiting;
use crate::Result;

/// A [`Client`](crate::Client) for tokio, with the same calls, settings and guarantees.
///
/// It starts no task and belongs to no runtime, so it can live in a `static`. The runtime that
/// awaits a call needs I/O and time enabled, as `#[tokio::main]` has them.
///
/// # Cancellation
///
/// A call's future may be dropped at any point. If its reply is still due, that connection is
/// closed and the values in the reply are skipped, so a sequence may show a gap. No value ever
/// comes twice, and other calls go on.
pub struct AsyncClient(pub(crate) Engine);

impl AsyncClient {
    /// Makes a client for the socket that `IDGEN_SOCKET` names, else `/run/idgen.sock`.
    pub fn new() -> Self {
        Self(Engine::new(Waiting::Tokio))
    }

    /// Sets the daemon's socket.
    #[must_use]
    pub fn with_socket(self, path: impl Into<PathBuf>) -> Self {
        Self(self.0.with_socket(path.into()))
    }

    /// See [`Client::with_timeout`](crate::Client::with_timeout). Only this timeout makes later
    /// calls fail fast; a future that is dropped earlier does not.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self(self.0.with_timeout(timeout))
    }

    /// See [`Client::with_max_age`](crate::Client::with_max_age).
    #[must_use]
    pub fn with_max_age(self, max_age: Duration) -> Self {
        Self(self.0.with_max_age(max_age))
    }

    /// Returns one ID, above all that this client has returned. Most calls are ready at once, with
    /// an ID from the client's lane or from a prefetched batch.
    #[inline]
    pub async fn next(&self) -> Result<u64> {
        match self.0.draw() {
            Plan::Drawn(id) => Ok(id),
            // Boxed, so that the future of the usual case stays small.
            plan => Box::pin(self.0.follow(plan)).await,
        }
    }
}

impl Default for AsyncClient {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for AsyncClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.describe("AsyncClient", f)
    }
}
