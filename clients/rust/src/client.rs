//! The two clients, whose settings and calls are written once for both.

use std::path::PathBuf;
use std::time::Duration;

use crate::engine::connection::Op;
use crate::engine::runs::Runs;
use crate::engine::waiting::{finish, Waiting};
use crate::engine::{Engine, Plan};
use crate::{key, random, Decoded, Info, Key, Layout, ObjectId, Result, Uuid};

/// Gets unique IDs from the idgen daemon on this host.
///
/// A client connects on first use. It is safe to share between threads and to keep using on both
/// sides of a `fork`, so a program needs only one. Each call blocks for at most the timeout, within
/// which it redials and retries: a restart of the daemon goes unnoticed. Once a call has had no
/// answer by its deadline, later ones fail within 50 ms, until the daemon is back.
#[derive(Debug)]
pub struct Client(Engine);

/// A [`Client`] for tokio, with the same calls, settings and guarantees.
///
/// It starts no task and belongs to no runtime, so it can live in a `static`. The runtime that
/// awaits a call needs I/O and time enabled, as `#[tokio::main]` has them.
///
/// # Cancellation
///
/// A call's future may be dropped at any point. If its reply is still due, that connection is
/// closed and the values in the reply are skipped, so a sequence may show a gap. No value ever
/// comes twice, and other calls go on. Unlike the timeout, that makes no later call fail fast.
#[cfg(feature = "tokio")]
#[derive(Debug)]
pub struct AsyncClient(Engine);

impl Client {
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

#[cfg(feature = "tokio")]
impl AsyncClient {
    /// Returns one ID, as [`Client::next`] does. Most calls are ready at once.
    #[inline]
    pub async fn next(&self) -> Result<u64> {
        match self.0.draw() {
            Plan::Drawn(id) => Ok(id),
            // Boxed, so that the future of the usual case stays small.
            plan => Box::pin(self.0.follow(plan)).await,
        }
    }
}

macro_rules! add_settings {
    ($client:ident, $waiting:expr) => {
        impl $client {
            /// Makes a client for the socket that `IDGEN_SOCKET` names, else `/run/idgen.sock`.
            pub fn new() -> Self {
                Self(Engine::new($waiting))
            }

            /// Sets the daemon's socket.
            #[must_use]
            pub fn with_socket(self, path: impl Into<PathBuf>) -> Self {
                Self(self.0.with_socket(path.into()))
            }

            /// Sets how long one call may take, with all its waits and retries. The default is
            /// `IDGEN_TIMEOUT`, else 5 s.
            #[must_use]
            pub fn with_timeout(mut self, timeout: Duration) -> Self {
                self.0.timeout = Ok(timeout);
                self
            }

            /// Sets how long prefetched IDs are kept. The default is 10 ms; zero turns prefetch and
            /// the lane off.
            #[must_use]
            pub fn with_max_age(mut self, max_age: Duration) -> Self {
                self.0.max_age = max_age;
                self
            }
        }

        impl Default for $client {
            fn default() -> Self {
                Self::new()
            }
        }
    };
}

add_settings!(Client, Waiting::Blocking);
#[cfg(feature = "tokio")]
add_settings!(AsyncClient, Waiting::Tokio);

/// Makes each function a blocking method of `Client` and an async one of `AsyncClient`, with `self`
/// in place of the engine.
macro_rules! for_both_clients {
    ($(
        $(#[$doc:meta])*
        async fn $name:ident($engine:ident: &Engine $(, $argument:ident: $kind:ty)* $(,)?) -> $output:ty $body:block
    )*) => {
        $(#[inline] async fn $name($engine: &Engine $(, $argument: $kind)*) -> $output $body)*

        impl Client {$(
            $(#[$doc])*
            #[inline]
            pub fn $name(&self $(, $argument: $kind)*) -> $output {
                finish($name(&self.0 $(, $argument)*))
            }
        )*}

        #[cfg(feature = "tokio")]
        impl AsyncClient {$(
            $(#[$doc])*
            pub async fn $name(&self $(, $argument: $kind)*) -> $output {
                $name(&self.0 $(, $argument)*).await
            }
        )*}
    };
}

for_both_clients! {
    /// Returns exactly `count` rising IDs.
    async fn take(engine: &Engine, count: usize) -> Result<Vec<u64>> {
        engine.take(count, None).await
    }

    /// Returns an ID above `id`, which may come from any host.
    async fn after(engine: &Engine, id: u64) -> Result<u64> {
        engine.take(1, Some(id)).await.map(only)
    }

    /// Returns one ID that carries the given logical shard.
    async fn next_in_shard(engine: &Engine, shard: u32) -> Result<u64> {
        shard_ids(engine, shard, 1).await.map(only)
    }

    /// Returns exactly `count` IDs that carry the given logical shard.
    async fn shard_ids(engine: &Engine, shard: u32, count: usize) -> Result<Vec<u64>> {
        engine.items(Op::ShardIds, &shard.to_be_bytes(), count, Runs::parse).await
    }

    /// Returns the next value of a sequence that `idgen sequence create` has made.
    async fn next_in_sequence(engine: &Engine, name: &str) -> Result<u64> {
        sequence(engine, name, 1).await.map(only)
    }

    /// Returns exactly `count` values of a sequence.
    async fn sequence(engine: &Engine, name: &str, count: usize) -> Result<Vec<u64>> {
        engine.items(Op::Sequence, name.as_bytes(), count, Runs::parse).await
    }

    /// Returns the next value of one scope of a sequence that was made with `--scoped`. A scope
    /// starts on first use.
    async fn next_in_scope(engine: &Engine, name: &str, scope: &str) -> Result<u64> {
        scoped_sequence(engine, name, scope, 1).await.map(only)
    }

    /// Returns exactly `count` values of one scope of a sequence.
    async fn scoped_sequence(
        engine: &Engine,
        name: &str,
        scope: &str,
        count: usize,
    ) -> Result<Vec<u64>> {
        sequence(engine, &format!("{name}/{scope}"), count).await
    }

    /// Returns one short key from a pool that `idgen keys create` has made.
    async fn next_key(engine: &Engine, pool: &str) -> Result<Key> {
        keys(engine, pool, 1).await.map(only)
    }

    /// Returns exactly `count` short keys from a pool.
    async fn keys(engine: &Engine, pool: &str, count: usize) -> Result<Vec<Key>> {
        engine.items(Op::Keys, pool.as_bytes(), count, key::parse).await
    }

    /// Returns one random UUID. Like all UUIDs, ObjectIDs and tokens, it needs no daemon.
    async fn next_uuid4(_engine: &Engine) -> Result<Uuid> {
        Ok(random::uuid4())
    }

    /// Returns exactly `count` random UUIDs.
    async fn uuid4(_engine: &Engine, count: usize) -> Result<Vec<Uuid>> {
        random::many(count, random::uuid4)
    }

    /// Returns one time-ordered UUID, above all that this process has made.
    async fn next_uuid7(_engine: &Engine) -> Result<Uuid> {
        Ok(random::uuid7())
    }

    /// Returns exactly `count` time-ordered UUIDs.
    async fn uuid7(_engine: &Engine, count: usize) -> Result<Vec<Uuid>> {
        random::many(count, random::uuid7)
    }

    /// Returns one BSON ObjectID.
    async fn next_object_id(_engine: &Engine) -> Result<ObjectId> {
        Ok(random::object_id())
    }

    /// Returns exactly `count` BSON ObjectIDs.
    async fn object_ids(_engine: &Engine, count: usize) -> Result<Vec<ObjectId>> {
        random::many(count, random::object_id)
    }

    /// Returns one unguessable token of 16 to 128 characters. The alphabet is `base62` (the
    /// default), `base64url`, `base32`, `digits` or `printable`.
    async fn next_token(_engine: &Engine, length: u8, alphabet: Option<&str>) -> Result<String> {
        random::token_maker(length, alphabet).map(|make| make())
    }

    /// Returns exactly `count` tokens like that of [`next_token`](Self::next_token).
    async fn tokens(
        _engine: &Engine,
        count: usize,
        length: u8,
        alphabet: Option<&str>,
    ) -> Result<Vec<String>> {
        random::many(count, random::token_maker(length, alphabet)?)
    }

    /// Asks the daemon about itself. It answers even when it cannot issue IDs.
    async fn info(engine: &Engine) -> Result<Info> {
        engine.items(Op::Info, &[], 1, |reply, _| Ok([Info::parse(reply)?])).await.map(only)
    }

    /// Asks the daemon for its layout, which then decodes IDs and gives bounds without it.
    async fn layout(engine: &Engine) -> Result<Layout> {
        info(engine).await?.layout()
    }

    /// Takes an ID apart by the daemon's layout. For many IDs, [`Layout::decode`] saves the round
    /// trips.
    async fn decode(engine: &Engine, id: u64) -> Result<Decoded> {
        layout(engine).await?.decode(id)
    }
}

fn only<T>(mut items: Vec<T>) -> T {
    items.pop().expect("a call for one item returns exactly one")
}
