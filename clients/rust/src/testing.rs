//! Lets tests use a client without a daemon.
//!
//! ```
//! let fake = idgen::testing::Fake::new();
//! assert_eq!(fake.client().next_in_sequence("invoices")?, 1);
//! # Ok::<(), idgen::Error>(())
//! ```

mod issuer;

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{env, fs};

use crate::engine::connection::MAGIC;
use crate::{lock, Client, Error, Layout};
use issuer::Issuer;

/// Stands in for the daemon, inside the test's process, until it is dropped.
///
/// It serves every call: IDs rise and carry the present time, every sequence and pool exists, and
/// each sequence or scope counts from 1. Its values are unique only within one fake, so keep them
/// out of any shared database.
#[derive(Debug)]
pub struct Fake {
    socket: PathBuf,
    shared: Arc<Shared>,
    server: Option<JoinHandle<()>>,
}

#[derive(Debug)]
struct Shared {
    issuer: Mutex<Issuer>,
    stopping: AtomicBool,
}

impl Fake {
    /// Starts a fake with the default layout.
    pub fn new() -> Self {
        Self::with_layout(Layout::default())
    }

    /// Starts a fake whose IDs have the given layout.
    ///
    /// # Panics
    ///
    /// If no socket can be made in the system's temporary folder.
    pub fn with_layout(layout: Layout) -> Self {
        let folder =
            env::temp_dir().join(format!("idgen-{:016x}", RandomState::new().hash_one(())));
        let socket = folder.join("fake.sock");
        let listener = fs::DirBuilder::new()
            .mode(0o700)
            .create(&folder)
            .and_then(|()| UnixListener::bind(&socket))
            .unwrap_or_else(|e| panic!("cannot listen at {socket:?}: {e}; check TMPDIR"));
        let issuer = Mutex::new(Issuer::new(layout));
        let shared = Arc::new(Shared { issuer, stopping: AtomicBool::new(false) });
        let for_server = Arc::clone(&shared);
        Self { socket, shared, server: Some(thread::spawn(move || for_server.serve(&listener))) }
    }

    /// Makes a client of the fake. It does not prefetch, so [`fail`](Self::fail) affects its very
    /// next call.
    pub fn client(&self) -> Client {
        Client::new().with_socket(&self.socket).with_max_age(Duration::ZERO)
    }

    /// Makes a client like that of [`client`](Self::client), for tokio.
    #[cfg(feature = "tokio")]
    pub fn async_client(&self) -> crate::AsyncClient {
        crate::AsyncClient::new().with_socket(&self.socket).with_max_age(Duration::ZERO)
    }

    /// Returns the fake's path, for code that makes its own client.
    pub fn socket(&self) -> &Path {
        &self.socket
    }

    /// Refuses all IDs, sequence values and keys with an error such as [`Error::Exhausted`], until
    /// [`recover`](Self::recover). As with a daemon, a client retries some until its deadline.
    ///
    /// # Panics
    ///
    /// If the error is not one of the daemon's statuses.
    pub fn fail(&self, error: Error) {
        let Some((status, message)) = error.refusal() else {
            panic!("a fake fails with a status such as Error::Exhausted, not with {error:?}");
        };
        lock(&self.shared.issuer).refusal = Some((status, message.to_owned()));
    }

    /// Ends the refusals that [`fail`](Self::fail) began.
    pub fn recover(&self) {
        lock(&self.shared.issuer).refusal = None;
    }
}

impl Default for Fake {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Fake {
    fn drop(&mut self) {
        self.shared.stopping.store(true, SeqCst);
        // A connection is what wakes the server's thread.
        if let (Ok(_), Some(server)) = (UnixStream::connect(&self.socket), self.server.take()) {
            let _ = server.join();
        }
        let _ = fs::remove_file(&self.socket);
        let _ = self.socket.parent().map(fs::remove_dir);
    }
}

impl Shared {
    /// Returns once the fake is stopping and all its conversations have ended.
    fn serve(&self, listener: &UnixListener) {
        thread::scope(|scope| {
            let mut peers = Vec::new();
            for peer in listener.incoming().map_while(Result::ok).map(Arc::new) {
                if self.stopping.load(SeqCst) {
                    break;
                }
                peers.push(Arc::downgrade(&peer));
                scope.spawn(move || while self.exchange(&peer).is_ok() {});
            }
            for peer in peers.iter().filter_map(|peer| peer.upgrade()) {
                let _ = peer.shutdown(Shutdown::Both);
            }
        });
    }

    /// Reads one request and writes its reply.
    fn exchange(&self, mut peer: &UnixStream) -> io::Result<()> {
        let mut header = [0; 8];
        peer.read_exact(&mut header)?;
        let [_, op, size_high, size_low, count @ ..] = header;
        let mut body = vec![0; u16::from_be_bytes([size_high, size_low]).into()];
        peer.read_exact(&mut body)?;
        let outcome = lock(&self.issuer).answer(op, u32::from_be_bytes(count), &body);
        let (status, reply) = match &outcome {
            Ok(reply) => (0, &reply[..]),
            Err(error) => {
                let (status, message) = error.refusal().expect("the issuer only refuses");
                (status, message.as_bytes())
            }
        };
        let size = (reply.len() as u32).to_be_bytes();
        peer.write_all(&[&[MAGIC, status, 0, 0][..], &size, reply].concat())
    }
}
