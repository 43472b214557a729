use std::path::PathBuf;
use std::time::Duration;
use std::{env, fmt};

use crate::connection::{Op, MAX_COUNT};
use crate::fork::PerProcess;
use crate::ids::{Ids, Plan};
use crate::runs::Runs;
use crate::session::{Call, Session, Turn};
use crate::{timeout, values, Decoded, Error, Info, Key, ObjectId, Result, Uuid};

const TICK_WAIT: Duration = Duration::from_millis(1);

/// Gets unique IDs from the idgen daemon on this host.
///
/// A client connects on first use. It is safe to share between threads and to keep using on both
/// sides of a `fork`, so a program needs only one. Each call blocks for at most the timeout, within
/// which it redials and retries: a restart of the daemon goes unnoticed. Once a call has had no
/// answer by its deadline, later ones fail within 50 ms, until the daemon is back.
pub struct Client {
    socket: PathBuf,
    timeout: Result<Duration, String>,
    max_age: Duration,
    state: PerProcess<State>,
}

#[derive(Default)]
struct State {
    ids: Ids,
    session: Session,
}

impl Client {
    /// Makes a client for the socket that `IDGEN_SOCKET` names, else `/run/idgen.sock`.
    pub fn new() -> Self {
        let named = env::var_os("IDGEN_SOCKET").filter(|path| !path.is_empty());
        Self {
            socket: named.unwrap_or_else(|| "/run/idgen.sock".into()).into(),
            timeout: timeout::from_environment(),
            max_age: Duration::from_millis(10),
            state: PerProcess::new(),
        }
    }

    /// Sets the daemon's socket.
    #[must_use]
    pub fn with_socket(self, path: impl Into<PathBuf>) -> Self {
        Self { socket: path.into(), state: PerProcess::new(), ..self }
    }

    /// Sets how long one call may take, with all its waits and retries. The default is
    /// `IDGEN_TIMEOUT`, else 5 s.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: Ok(timeout), ..self }
    }

    /// Sets how long prefetched IDs are kept. The default is 10 ms; zero turns prefetch and the
    /// lane off.
    #[must_use]
    pub fn with_max_age(self, max_age: Duration) -> Self {
        Self { max_age, ..self }
    }

    /// Returns one ID, above all that this client has returned. Most calls need no round trip: rare
    /// ones are served from the client's lane, and frequent ones from a prefetched batch.
    #[inline]
    pub fn next(&self) -> Result<u64> {
        match self.draw() {
            Plan::Drawn(id) => Ok(id),
            plan => self.follow(plan),
        }
    }

    /// Returns exactly `count` rising IDs.
    pub fn take(&self, count: usize) -> Result<Vec<u64>> {
        self.collect(Op::Ids, count, |turn, wanted| self.ids().fetch(turn, wanted, None))
    }

    /// Returns an ID above `id`, which may come from any host.
    pub fn after(&self, id: u64) -> Result<u64> {
        self.call(Op::Ids)?.run(|turn| Ok(self.ids().fetch(turn, 1, Some(id))?.lowest()))
    }

    /// Returns exactly `count` IDs that carry the given logical shard.
    pub fn shard_ids(&self, shard: u32, count: usize) -> Result<Vec<u64>> {
        self.items(Op::ShardIds, &shard.to_be_bytes(), count, Runs::parse)
    }

    /// Returns exactly `count` values of a sequence that `idgen sequence create` has made.
    pub fn sequence(&self, name: &str, count: usize) -> Result<Vec<u64>> {
        self.items(Op::Sequence, name.as_bytes(), count, Runs::parse)
    }

    /// Returns exactly `count` values of one scope of a sequence that was made with `--scoped`.
    /// A scope starts on first use.
    pub fn scoped_sequence(&self, name: &str, scope: &str, count: usize) -> Result<Vec<u64>> {
        self.sequence(&format!("{name}/{scope}"), count)
    }

    /// Returns exactly `count` short keys from a pool that `idgen keys create` has made.
    pub fn keys(&self, pool: &str, count: usize) -> Result<Vec<Key>> {
        self.items(Op::Keys, pool.as_bytes(), count, values::keys)
    }

    /// Returns exactly `count` random UUIDs.
    pub fn uuid4(&self, count: usize) -> Result<Vec<Uuid>> {
        self.items(Op::Uuid4, &[], count, values::arrays)
    }

    /// Returns exactly `count` time-ordered UUIDs.
    pub fn uuid7(&self, count: usize) -> Result<Vec<Uuid>> {
        self.items(Op::Uuid7, &[], count, values::arrays)
    }

    /// Returns exactly `count` BSON ObjectIDs.
    pub fn object_ids(&self, count: usize) -> Result<Vec<ObjectId>> {
        self.items(Op::ObjectId, &[], count, values::arrays)
    }

    /// Returns exactly `count` unguessable tokens of 16 to 128 characters. The alphabet is `base62`
    /// (the default), `base64url`, `base32`, `digits` or `printable`.
    pub fn tokens(&self, count: usize, length: u8, alphabet: Option<&str>) -> Result<Vec<String>> {
        if !(16..=128).contains(&length) {
            let message = format!("a token has 16 to 128 characters, not {length}");
            return Err(Error::InvalidArgument(message));
        }
        let body = [&[length], alphabet.unwrap_or_default().as_bytes()].concat();
        self.items(Op::Tokens, &body, count, |reply, wanted| {
            values::tokens(reply, wanted, length.into())
        })
    }

    /// Asks the daemon about itself. It answers even when it cannot issue IDs.
    pub fn info(&self) -> Result<Info> {
        self.call(Op::Info)?.run(|turn| turn.request(Op::Info, 1, &[], Info::parse))
    }

    /// Takes an ID apart by the daemon's layout. For many IDs, [`Info::decode`] saves the round
    /// trips.
    pub fn decode(&self, id: u64) -> Result<Decoded> {
        self.info()?.decode(id)
    }

    #[inline]
    fn ids(&self) -> &Ids {
        &self.state.get().ids
    }

    fn call(&self, op: Op) -> Result<Call<'_>> {
        let timeout = self.timeout.clone().map_err(Error::InvalidArgument)?;
        Ok(self.state.get().session.call(op, &self.socket, timeout))
    }

    #[inline]
    fn draw(&self) -> Plan {
        if self.max_age.is_zero() || self.timeout.is_err() {
            return Plan::Ask;
        }
        self.ids().draw(&self.socket, self.max_age)
    }

    /// While there is a lane, a call never waits long for the daemon: the next tick brings more IDs.
    #[cold]
    fn follow(&self, mut plan: Plan) -> Result<u64> {
        let mut call = self.call(Op::Ids)?;
        let refill = |turn: &mut Turn| self.ids().refill(turn, self.max_age);
        loop {
            match plan {
                Plan::Drawn(id) => return Ok(id),
                Plan::Ask => return call.run(refill),
                Plan::AskQuickly => match call.run_quickly(refill)? {
                    Some(id) => return Ok(id),
                    None => self.ids().rest(),
                },
                Plan::Rest => {
                    call.check_deadline()?;
                    call.pause(TICK_WAIT);
                }
            }
            plan = self.draw();
        }
    }

    fn items<I: IntoIterator>(
        &self,
        op: Op,
        body: &[u8],
        count: usize,
        parse: impl Fn(&[u8], u32) -> Result<I>,
    ) -> Result<Vec<I::Item>> {
        self.collect(op, count, |turn, wanted| {
            turn.request(op, wanted, body, |reply| parse(reply, wanted))
        })
    }

    fn collect<I: IntoIterator>(
        &self,
        op: Op,
        count: usize,
        fetch: impl Fn(&mut Turn, u32) -> Result<I>,
    ) -> Result<Vec<I::Item>> {
        if count == 0 {
            return Ok(Vec::new());
        }
        let mut call = self.call(op)?;
        let mut items = Vec::with_capacity(count.min(MAX_COUNT));
        while items.len() < count {
            let wanted = (count - items.len()).min(MAX_COUNT) as u32;
            items.extend(call.run(|turn| fetch(turn, wanted))?);
        }
        Ok(items)
    }
}

impl Default for Client {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("socket", &self.socket)
            .field("timeout", &self.timeout)
            .field("max_age", &self.max_age)
            .finish_non_exhaustive()
    }
}
