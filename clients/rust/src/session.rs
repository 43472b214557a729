//! The conversation with the daemon: which connection a call uses, its retries, and failing fast.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use crate::connection::{self, Connection, Op};
use crate::runs::Runs;
use crate::turns::Turns;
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
    deadline: Instant,
    replies_before: u64,
    latest_failure: Option<Error>,
}

/// The right to use a connection, for one attempt.
pub struct Turn<'a> {
    link: &'a mut Option<Link>,
    replies: &'a AtomicU64,
    socket: &'a Path,
    deadline: Instant,
}

#[derive(Clone, Copy, PartialEq)]
enum Patience {
    UntilDeadline,
    Quick,
}

impl Session {
    pub fn call<'a>(&'a self, op: Op, socket: &'a Path, timeout: Duration) -> Call<'a> {
        Call {
            session: self,
            link: if matches!(op, Op::Sequence | Op::Keys) { &self.store } else { &self.main },
            socket,
            deadline: Instant::now() + timeout.min(MAX_TIMEOUT),
            replies_before: self.replies.load(SeqCst),
            latest_failure: None,
        }
    }

    fn is_down(&self) -> bool {
        self.replies.load(SeqCst) < self.down_until.load(SeqCst)
    }
}

impl Call<'_> {
    /// Runs an attempt in its turn, and again while it fails in a way that is worth a retry.
    pub fn run<T>(&mut self, attempt: impl Fn(&mut Turn) -> Result<T>) -> Result<T> {
        if self.session.is_down() {
            self.probe()?;
        }
        self.retry(Patience::UntilDeadline, attempt)?.ok_or_else(|| self.expire())
    }

    /// Makes one quick attempt. There is no value if that times out, or fails in a way that is
    /// worth a retry.
    pub fn run_quickly<T>(
        &mut self,
        attempt: impl Fn(&mut Turn) -> Result<T>,
    ) -> Result<Option<T>> {
        self.retry(Patience::Quick, attempt)
    }

    /// Sleeps for the given time, or until the deadline.
    pub fn pause(&self, time: Duration) {
        thread::sleep(time.min(self.time_left()));
    }

    pub fn check_deadline(&mut self) -> Result<()> {
        if self.time_left().is_zero() {
            return Err(self.expire());
        }
        Ok(())
    }

    fn retry<T>(
        &mut self,
        patience: Patience,
        attempt: impl Fn(&mut Turn) -> Result<T>,
    ) -> Result<Option<T>> {
        let deadline = match patience {
            Patience::UntilDeadline => self.deadline,
            Patience::Quick => self.deadline.min(Instant::now() + QUICK_ATTEMPT),
        };
        let (replies, socket) = (&self.session.replies, self.socket);
        let in_turn =
            |link: &mut Option<Link>| attempt(&mut Turn { link, replies, socket, deadline });
        let mut pause = Duration::ZERO;
        loop {
            let failure = match self.link.with(deadline, in_turn) {
                None | Some(Err(Error::Timeout)) => return Ok(None),
                Some(Err(failure)) if failure.is_retryable() => failure,
                Some(outcome) => return outcome.map(Some),
            };
            // An idle connection that a restart has ended is the usual case: redial at once.
            if !matches!(failure, Error::Connection { .. }) {
                pause = pause.max(FIRST_PAUSE);
            }
            self.latest_failure = Some(failure);
            if patience == Patience::Quick && !pause.is_zero() {
                return Ok(None);
            }
            self.pause(pause);
            pause = (2 * pause).clamp(FIRST_PAUSE, MAX_PAUSE);
        }
    }

    /// Fails unless a daemon that was down answers at once, with whatever status.
    fn probe(&self) -> Result<()> {
        let mut probe = self.session.call(Op::Info, self.socket, self.time_left());
        let outcome = probe.run_quickly(|turn| turn.request(Op::Info, 1, &[], |_| Ok(())));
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
        self.link.as_ref()?.highest_id
    }

    /// Asks for IDs above `after`, and checks that they are above the connection's earlier ones too.
    pub fn request_ids(&mut self, count: u32, after: Option<u64>) -> Result<Runs> {
        let floor = after.max(self.highest_id());
        let body = after.map_or(Vec::new(), |id| id.to_be_bytes().into());
        let runs = self.request(Op::Ids, count, &body, |reply| {
            let runs = Runs::parse(reply, count)?;
            match floor {
                Some(id) if runs.lowest() <= id => {
                    Err(Error::Protocol(format!("an ID is not above {id}")))
                }
                _ => Ok(runs),
            }
        })?;
        if let Some(link) = self.link {
            link.highest_id = Some(runs.highest());
        }
        Ok(runs)
    }

    /// Makes one round trip.
    pub fn request<T>(
        &mut self,
        op: Op,
        count: u32,
        body: &[u8],
        parse: impl FnOnce(&[u8]) -> Result<T>,
    ) -> Result<T> {
        let frame = connection::encode(op, count, body)?;
        // Taken out, and put back only after a sound reply: on every other path it is closed, so
        // that the rest of this reply cannot pass for the next one.
        let link = match self.link.take() {
            Some(link) => link,
            None => Link { connection: Connection::open(self.socket)?, highest_id: None },
        };
        let (status, reply) = link.connection.exchange(&frame, self.deadline)?;
        self.replies.fetch_add(1, SeqCst);
        let outcome = match status {
            0 => Ok(parse(&reply)?),
            _ => Err(Error::from_status(status, String::from_utf8_lossy(&reply).into())),
        };
        *self.link = Some(link);
        outcome
    }
}
