//! The conversation with the daemon: which connection a call uses, its retries, and failing fast.

use std::future::Future;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use crate::connection::{self, Connection, Op};
use crate::runs::Runs;
use crate::turns::{Held, Turns};
use crate::waiting::Waiting;
use crate::{Error, Result};

const FIRST_PAUSE: Duration = Duration::from_millis(1);
const MAX_PAUSE: Duration = Duration::from_millis(100);
const QUICK_ATTEMPT: Duration = Duration::from_millis(20);
/// As good as for ever, yet safe to add to an `Instant`.
const MAX_TIMEOUT: Duration = Duration::from_secs(1 << 30);

#[derive(Default)]
pub struct Session {
    main: Turns<Option<Link>>,
    /// For the calls that may wait for the store, so that IDs never queue behind them.
    store: Turns<Option<Link>>,
    replies: AtomicU64,
    /// The daemon counts as down until `replies` reaches this.
    down_until: AtomicU64,
}

struct Link {
    connection: Connection,
    /// The highest ID that it has delivered. The daemon keeps the next ones above it.
    highest_id: Option<u64>,
}

/// One call by a user: any number of requests under one deadline.
pub struct Call<'a> {
    session: &'a Session,
    link: &'a Turns<Option<Link>>,
    socket: &'a Path,
    waiting: Waiting,
    deadline: Instant,
    replies_before: u64,
    latest_failure: Option<Error>,
}

/// The right to use a connection, for one attempt.
pub struct Turn<'a> {
    link: Held<'a, Option<Link>>,
    replies: &'a AtomicU64,
    socket: &'a Path,
    waiting: Waiting,
    deadline: Instant,
}

#[derive(Clone, Copy, PartialEq)]
enum Patience {
    UntilDeadline,
    Quick,
}

impl Session {
    pub fn call<'a>(
        &'a self,
        op: Op,
        socket: &'a Path,
        waiting: Waiting,
        timeout: Duration,
    ) -> Call<'a> {
        Call {
            session: self,
            link: if matches!(op, Op::Sequence | Op::Keys) { &self.store } else { &self.main },
            socket,
            waiting,
            deadline: Instant::now() + timeout.min(MAX_TIMEOUT),
            replies_before: self.replies.load(SeqCst),
            latest_failure: None,
        }
    }

    fn is_down(&self) -> bool {
        self.replies.load(SeqCst) < self.down_until.load(SeqCst)
    }
}

impl<'a> Call<'a> {
    /// Runs an attempt in its turn, and again while it fails in a way that is worth a retry.
    pub async fn run<T, F: Future<Output = Result<T>>>(
        &mut self,
        attempt: impl Fn(Turn<'a>) -> F,
    ) -> Result<T> {
        if self.session.is_down() {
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
        self.waiting.sleep(time.min(self.time_left())).await;
    }

    pub fn check_deadline(&mut self) -> Result<()> {
        if self.time_left().is_zero() {
            return Err(self.expire());
        }
        Ok(())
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
        let (replies, socket, waiting) = (&self.session.replies, self.socket, self.waiting);
        let mut pause = Duration::ZERO;
        loop {
            let Some(link) = self.link.take(waiting, deadline).await else { return Ok(None) };
            let failure = match attempt(Turn { link, replies, socket, waiting, deadline }).await {
                Err(Error::Timeout) => return Ok(None),
                Err(failure) if failure.is_retryable() => failure,
                outcome => return outcome.map(Some),
            };
            // An idle connection that a restart has ended is the usual case: redial at once.
            if !matches!(failure, Error::Connection { .. }) {
                pause = pause.max(FIRST_PAUSE);
            }
            self.latest_failure = Some(failure);
            if patience == Patience::Quick && !pause.is_zero() {
                return Ok(None);
            }
            self.pause(pause).await;
            pause = (2 * pause).clamp(FIRST_PAUSE, MAX_PAUSE);
        }
    }

    /// Fails unless a daemon that was down answers at once, with whatever status.
    async fn probe(&self) -> Result<()> {
        let mut probe = self.session.call(Op::Info, self.socket, self.waiting, self.time_left());
        let ask =
            |mut turn: Turn<'a>| async move { turn.request(Op::Info, 1, &[], |_| Ok(())).await };
        let outcome = probe.run_quickly(ask).await;
        if self.session.is_down() {
            return Err(outcome.err().or(probe.latest_failure).unwrap_or(Error::Timeout));
        }
        Ok(())
    }

    fn expire(&mut self) -> Error {
        // This has no effect if any reply has come since the call began.
        self.session.down_until.fetch_max(self.replies_before + 1, SeqCst);
        self.latest_failure.take().unwrap_or(Error::Timeout)
    }

    fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }
}

impl Turn<'_> {
    /// The highest ID that this connection has delivered.
    pub fn highest_id(&self) -> Option<u64> {
        self.link.value.as_ref()?.highest_id
    }

    /// Asks for IDs above `after`, and checks that they are above the connection's earlier ones too.
    pub async fn request_ids(&mut self, count: u32, after: Option<u64>) -> Result<Runs> {
        let floor = after.max(self.highest_id());
        let body = after.map_or(Vec::new(), |id| id.to_be_bytes().into());
        let parse = |reply: &[u8]| {
            let runs = Runs::parse(reply, count)?;
            match floor {
                Some(id) if runs.lowest() <= id => {
                    Err(Error::Protocol(format!("an ID is not above {id}")))
                }
                _ => Ok(runs),
            }
        };
        let runs = self.request(Op::Ids, count, &body, parse).await?;
        if let Some(link) = &mut self.link.value {
            link.highest_id = Some(runs.highest());
        }
        Ok(runs)
    }

    /// Makes one round trip.
    pub async fn request<T>(
        &mut self,
        op: Op,
        count: u32,
        body: &[u8],
        parse: impl FnOnce(&[u8]) -> Result<T>,
    ) -> Result<T> {
        let frame = connection::encode(op, count, body)?;
        // Taken out, and put back only after a sound reply: on every other path it is closed, also
        // if this future is dropped, so that the rest of this reply cannot pass for the next one.
        let link = match self.link.value.take() {
            Some(link) => link,
            None => {
                Link { connection: Connection::open(self.socket, self.waiting)?, highest_id: None }
            }
        };
        let (status, reply) = link.connection.exchange(&frame, self.deadline).await?;
        self.replies.fetch_add(1, SeqCst);
        let outcome = match status {
            0 => Ok(parse(&reply)?),
            _ => Err(Error::from_status(status, String::from_utf8_lossy(&reply).into())),
        };
        self.link.value = Some(link);
        outcome
    }
}
