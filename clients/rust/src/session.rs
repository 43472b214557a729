//! The conversation with the daemon, over one connection after another: retries and order.

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use crate::connection::{self, Connection, Op};
use crate::runs::Runs;
use crate::turns::Turns;
use crate::{Error, Result};

const FIRST_PAUSE: Duration = Duration::from_millis(1);
const MAX_PAUSE: Duration = Duration::from_millis(100);
/// As good as for ever, yet safe to add to an `Instant`.
const MAX_TIMEOUT: Duration = Duration::from_secs(1 << 30);

#[derive(Default)]
pub struct Session {
    connection: Option<Connection>,
    highest_id: Option<u64>,
    /// Whether this connection has delivered IDs, so that the daemon keeps the next above them.
    ordered: bool,
}

/// One call by a user: any number of requests under one deadline.
pub struct Call<'a> {
    session: &'a Turns<Session>,
    socket: &'a Path,
    deadline: Instant,
    latest_failure: Option<Error>,
}

/// The right to use the connection, for one attempt.
pub struct Turn<'a> {
    session: &'a mut Session,
    socket: &'a Path,
    deadline: Instant,
}

impl<'a> Call<'a> {
    pub fn new(session: &'a Turns<Session>, socket: &'a Path, timeout: Duration) -> Self {
        let deadline = Instant::now() + timeout.min(MAX_TIMEOUT);
        Self { session, socket, deadline, latest_failure: None }
    }

    /// Runs an attempt in its turn, and again while it fails in a way that is worth a retry.
    pub fn run<T>(&mut self, attempt: impl Fn(&mut Turn) -> Result<T>) -> Result<T> {
        let (socket, deadline) = (self.socket, self.deadline);
        let in_turn = |session: &mut Session| attempt(&mut Turn { session, socket, deadline });
        let mut pause = Duration::ZERO;
        loop {
            let failure = match self.session.with(deadline, in_turn) {
                None | Some(Err(Error::Timeout)) => {
                    return Err(self.latest_failure.take().unwrap_or(Error::Timeout));
                }
                Some(Err(failure)) if failure.is_retryable() => failure,
                Some(outcome) => return outcome,
            };
            // An idle connection that a restart has ended is the usual case: redial at once.
            if !matches!(failure, Error::Connection { .. }) {
                pause = pause.max(FIRST_PAUSE);
            }
            self.latest_failure = Some(failure);
            thread::sleep(pause.min(deadline.saturating_duration_since(Instant::now())));
            pause = (2 * pause).clamp(FIRST_PAUSE, MAX_PAUSE);
        }
    }
}

impl Turn<'_> {
    /// Asks for IDs that rise above all earlier ones, also across connections.
    pub fn request_ids(&mut self, count: u32, after: Option<u64>) -> Result<Runs> {
        let floor = after.max(self.session.highest_id);
        let sent = if self.session.ordered { after } else { floor };
        let body = sent.map_or(Vec::new(), |id| id.to_be_bytes().into());
        let outcome = self.request(Op::Ids, count, &body, |reply| {
            let runs = Runs::parse(reply, count)?;
            match floor {
                Some(id) if runs.lowest() <= id => {
                    Err(Error::Protocol(format!("an ID is not above {id}")))
                }
                _ => Ok(runs),
            }
        });
        match &outcome {
            Ok(runs) => {
                self.session.highest_id = Some(runs.highest());
                self.session.ordered = true;
            }
            // A daemon that restarted with an earlier clock still issues unique IDs.
            Err(Error::Clock(_)) if sent != after => self.session.highest_id = None,
            Err(_) => {}
        }
        outcome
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
        let was_ordered = std::mem::take(&mut self.session.ordered);
        let connection = match self.session.connection.take() {
            Some(connection) => connection,
            None => Connection::open(self.socket)?,
        };
        let outcome = match connection.exchange(&frame, self.deadline)? {
            (0, reply) => Ok(parse(&reply)?),
            (status, reply) => {
                Err(Error::from_status(status, String::from_utf8_lossy(&reply).into()))
            }
        };
        self.session.connection = Some(connection);
        self.session.ordered = was_ordered;
        outcome
    }
}
