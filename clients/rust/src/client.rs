use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use crate::engine::Engine;
use crate::ids::Plan;
use crate::waiting::{finish, Waiting};
use crate::Result;

/// Gets unique IDs from the idgen daemon on this host.
///
/// A client connects on first use. It is safe to share between threads and to keep using on both
/// sides of a `fork`, so a program needs only one. Each call blocks for at most the timeout, within
/// which it redials and retries: a restart of the daemon goes unnoticed. Once a call has had no
/// answer by its deadline, later ones fail within 50 ms, until the daemon is back.
pub struct Client(pub(crate) Engine);

impl Client {
    /// Makes a client for the socket that `IDGEN_SOCKET` names, else `/run/idgen.sock`.
    pub fn new() -> Self {
        Self(Engine::new(Waiting::Blocking))
    }

    /// Sets the daemon's socket.
    #[must_use]
    pub fn with_socket(self, path: impl Into<PathBuf>) -> Self {
        Self(self.0.with_socket(path.into()))
    }

    /// Sets how long one call may take, with all its waits and retries. The default is
    /// `IDGEN_TIMEOUT`, else 5 s.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self(self.0.with_timeout(timeout))
    }

    /// Sets how long prefetched IDs are kept. The default is 10 ms; zero turns prefetch and the
    /// lane off.
    #[must_use]
    pub fn with_max_age(self, max_age: Duration) -> Self {
        Self(self.0.with_max_age(max_age))
    }

    /// Returns one ID, above all that this client has returned. Most calls need no round trip: rare
    /// ones are served from the client's lane, and frequent ones from a prefetched batch.
    #[inline]
    pub fn next(&self) -> Result<u64> {
        match self.0.draw() {
            Plan::Drawn(id) => Ok(id),
            plan => self.follow(plan),
        }
    }

    #[cold]
    fn follow(&self, plan: Plan) -> Result<u64> {
        finish(self.0.follow(plan))
    }
}

impl Default for Client {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.describe("Client", f)
    }
}
