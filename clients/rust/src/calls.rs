//! Every call but `next`, written once for both clients.

use crate::connection::Op;
use crate::engine::Engine;
use crate::runs::Runs;
use crate::waiting::finish;
use crate::{values, Client, Decoded, Error, Info, Key, Layout, ObjectId, Result, Uuid};

/// Makes each function a blocking method of `Client` and an async one of `AsyncClient`, with `self`
/// in place of the engine.
macro_rules! for_both_clients {
    ($(
        $(#[$doc:meta])*
        async fn $name:ident($engine:ident: &Engine $(, $argument:ident: $kind:ty)* $(,)?) -> $output:ty $body:block
    )*) => {
        $(async fn $name($engine: &Engine $(, $argument: $kind)*) -> $output $body)*

        impl Client {$(
            $(#[$doc])*
            pub fn $name(&self $(, $argument: $kind)*) -> $output {
                finish($name(&self.0 $(, $argument)*))
            }
        )*}

        #[cfg(feature = "tokio")]
        impl crate::AsyncClient {$(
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
        engine.items(Op::Keys, pool.as_bytes(), count, values::keys).await
    }

    /// Returns one random UUID.
    async fn next_uuid4(engine: &Engine) -> Result<Uuid> {
        uuid4(engine, 1).await.map(only)
    }

    /// Returns exactly `count` random UUIDs.
    async fn uuid4(engine: &Engine, count: usize) -> Result<Vec<Uuid>> {
        engine.items(Op::Uuid4, &[], count, values::arrays).await
    }

    /// Returns one time-ordered UUID.
    async fn next_uuid7(engine: &Engine) -> Result<Uuid> {
        uuid7(engine, 1).await.map(only)
    }

    /// Returns exactly `count` time-ordered UUIDs.
    async fn uuid7(engine: &Engine, count: usize) -> Result<Vec<Uuid>> {
        engine.items(Op::Uuid7, &[], count, values::arrays).await
    }

    /// Returns one BSON ObjectID.
    async fn next_object_id(engine: &Engine) -> Result<ObjectId> {
        object_ids(engine, 1).await.map(only)
    }

    /// Returns exactly `count` BSON ObjectIDs.
    async fn object_ids(engine: &Engine, count: usize) -> Result<Vec<ObjectId>> {
        engine.items(Op::ObjectId, &[], count, values::arrays).await
    }

    /// Returns one unguessable token of 16 to 128 characters. The alphabet is `base62` (the
    /// default), `base64url`, `base32`, `digits` or `printable`.
    async fn next_token(engine: &Engine, length: u8, alphabet: Option<&str>) -> Result<String> {
        tokens(engine, 1, length, alphabet).await.map(only)
    }

    /// Returns exactly `count` tokens like that of [`next_token`](Self::next_token).
    async fn tokens(
        engine: &Engine,
        count: usize,
        length: u8,
        alphabet: Option<&str>,
    ) -> Result<Vec<String>> {
        if !(16..=128).contains(&length) {
            let message = format!("a token has 16 to 128 characters, not {length}");
            return Err(Error::InvalidArgument(message));
        }
        let body = [&[length], alphabet.unwrap_or_default().as_bytes()].concat();
        let parse = |reply: &[u8], wanted| values::tokens(reply, wanted, length.into());
        engine.items(Op::Tokens, &body, count, parse).await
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
