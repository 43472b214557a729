//! A call's conversation with the daemon: its connection, its attempts, and failing fast.

use std::future::Future;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::connection::{self, Connection, Op};
use super::counters::{self, Claim, Counters};
use super::retry::{self, Patience, Step};
use super::runs::Runs;
use super::turns::{Place, Turns};
use super::Engine;
use crate::{lock, Error, Result};

const QUICK_ATTEMPT: Duration = Duration::from_millis(20);
/// As good as for ever, yet safe to add to an `Instant`.
const MAX_TIMEOUT: Duration = Duration::from_secs(1 << 30);

/// What the calls of one client share.
#[derive(Default)]
pub struct Session {
    main: Line,
    for_counters: [Line; counters::CONNECTIONS],
    counters: Mutex<Counters>,
    replies: AtomicU64,
    /// The daemon counts as down until `replies` reaches this.
    down_until: AtomicU64,
}

/// A connection, once it has been made, and the calls that queue for it.
#[derive(Default)]
struct Line {
    turns: Turns,
    connection: Mutex<Option<Connection>>,
}

/// One call by a user: any number of requests under one deadline.
pub struct Call<'a> {
    engine: &'a Engine,
    counter: Option<Claim<'a>>,
    deadline: Instant,
    replies_before: u64,
    latest_failure: Option<Error>,
}

/// The right to use a connection, for one attempt.
pub struct Turn<'a> {
    engine: &'a Engine,
    connection: &'a Mutex<Option<Connection>>,
    deadline: Instant,
    _place: Place<'a>,
}

impl Session {
    fn is_down(&self) -> bool {
        self.replies.load(SeqCst) < self.down_until.load(SeqCst)
    }
}

impl<'a> Call<'a> {
    pub fn new(engine: &'a Engine, op: Op, body: &[u8]) -> Result<Self> {
        let timeout = engine.timeout.clone().map_err(Error::InvalidArgument)?;
        let Session { counters, replies, .. } = engine.session();
        let is_for_counter = matches!(op, Op::Sequence | Op::Keys);
        Ok(Self {
            engine,
            counter: is_for_counter.then(|| Claim::new(counters, (op, body.into()))),
            deadline: Instant::now() + timeout.min(MAX_TIMEOUT),
            replies_before: replies.load(SeqCst),
            latest_failure: None,
        })
    }

    /// Runs an attempt in its turn, and again while it fails in a way that is worth a retry.
    pub async fn run<T, F: Future<Output = Result<T>>>(
        &mut self,
        attempt: impl Fn(Turn<'a>) -> F,
    ) -> Result<T> {
        if self.engine.session().is_down() {
            self.probe().await?;
        }
        self.retry(Patience::UntilDeadline, attempt).await?.ok_or_else(|| self.expire())
    }

    /// Makes one quick attempt. There is no value if that times out, or fails in a way that is
    /// worth a retry.
    pub async fn run_quickly<T, F: Future<Output = Result<T>>>(
        &mut self,
        attempt: impl Fn(Turn<'a>) -> F,
    ) -> Result<Option<T>> {
        self.retry(Patience::Quick, attempt).await
    }

    /// Sleeps for the given time, or until the deadline.
    pub async fn pause(&self, time: Duration) {
        self.engine.waiting.sleep(time.min(self.time_left())).await;
    }

    pub fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// Notes that the deadline has come, and returns the error to report.
    pub fn expire(&mut self) -> Error {
        // This has no effect if any reply has come since the call began.
        self.engine.session().down_until.fetch_max(self.replies_before + 1, SeqCst);
        if let (Some(counter), Some(Error::Store(_))) = (&self.counter, &self.latest_failure) {
            counter.mark_failing();
        }
        self.latest_failure.take().unwrap_or(Error::Timeout)
    }

    async fn retry<T, F: Future<Output = Result<T>>>(
        &mut self,
        patience: Patience,
        attempt: impl Fn(Turn<'a>) -> F,
    ) -> Result<Option<T>> {
        let deadline = match patience {
            Patience::UntilDeadline => self.deadline,
            Patience::Quick => self.deadline.min(Instant::now() + QUICK_ATTEMPT),
        };
        let mut last_pause = None;
        while let Some(turn) = self.wait_for_turn(deadline).await {
            let outcome = attempt(turn).await;
            let failing = self.counter_is_failing_after(outcome.as_ref().err());
            let Err(failure) = outcome else { return outcome.map(Some) };
            let step = retry::decide(&failure, last_pause, patience, failing);
            match (&step, failure) {
                (Step::Fail, failure) => return Err(failure),
                (_, Error::Timeout) => {}
                (_, failure) => self.latest_failure = Some(failure),
            }
            let Step::RetryAfter(pause) = step else { break };
            self.pause(pause).await;
            last_pause = Some(pause);
        }
        Ok(None)
    }

    async fn wait_for_turn(&self, deadline: Instant) -> Option<Turn<'a>> {
        let engine = self.engine;
        let line = match &self.counter {
            Some(counter) => &engine.session().for_counters[counter.connection],
            None => &engine.session().main,
        };
        let place = line.turns.take(engine.waiting, deadline).await?;
        Some(Turn { engine, connection: &line.connection, deadline, _place: place })
    }

    /// Any reply but STORE ends a counter's failing.
    fn counter_is_failing_after(&self, failure: Option<&Error>) -> bool {
        let Some(counter) = &self.counter else { return false };
        if !matches!(failure, Some(Error::Store(_) | Error::Connection { .. } | Error::Timeout)) {
            counter.unmark();
        }
        counter.is_failing()
    }

    /// Fails unless a daemon that was down answers at once, with whatever status.
    async fn probe(&self) -> Result<()> {
        let mut probe = Call { counter: None, latest_failure: None, ..*self };
        let ask = |turn: Turn<'a>| async move { turn.request(Op::Info, 1, &[], |_| Ok(())).await };
        let outcome = probe.run_quickly(ask).await;
        if self.engine.session().is_down() {
            return Err(outcome.err().or(probe.latest_failure).unwrap_or(Error::Timeout));
        }
        Ok(())
    }
}

impl Turn<'_> {
    /// The highest ID that this connection has delivered.
    pub fn highest_id(&self) -> Option<u64> {
        lock(self.connection).as_ref()?.highest_id
    }

    /// Asks for IDs above `after`, and checks that they are above the connection's earlier ones too.
    pub async fn request_ids(&self, count: u32, after: Option<u64>) -> Result<Runs> {
        let floor = after.max(self.highest_id());
        let body = after.map_or(Vec::new(), |id| id.to_be_bytes().into());
        let parse = |reply: &[u8]| Runs::parse_above(floor, reply, count);
        let runs = self.request(Op::Ids, count, &body, parse).await?;
        if let Some(connection) = &mut *lock(self.connection) {
            connection.highest_id = Some(runs.highest);
        }
        Ok(runs)
    }

    /// Makes one round trip.
    pub async fn request<T>(
        &self,
        op: Op,
        count: u32,
        body: &[u8],
        parse: impl FnOnce(&[u8]) -> Result<T>,
    ) -> Result<T> {
        let frame = connection::encode(op, count, body)?;
        // Taken out, and put back only after a sound reply: on every other path it is closed, also
        // if this future is dropped, so that the rest of this reply cannot pass for the next one.
        let idle = lock(self.connection).take();
        let open = || Connection::open(&self.engine.socket, self.engine.waiting);
        let connection = idle.map_or_else(open, Ok)?;
        let (status, reply) = connection.exchange(&frame, self.deadline).await?;
        self.engine.session().replies.fetch_add(1, SeqCst);
        let outcome = match status {
            0 => Ok(parse(&reply)?),
            _ => Err(Error::from_status(status, String::from_utf8_lossy(&reply).into())),
        };
        *lock(self.connection) = Some(connection);
        outcome
    }
}
