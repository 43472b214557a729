use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::time::{Duration, Instant, UNIX_EPOCH};

use super::connection::{self, Op};
use super::lane::{self, Lane};
use super::socket;
use crate::fork::PrivateStream;

/// A job that ends sooner takes no lane.
const FIRST_ASK: Duration = Duration::from_millis(100);
const RETRY: Duration = Duration::from_secs(1);
const UNSUPPORTED_RETRY: Duration = Duration::from_secs(60);
const UNSUPPORTED_HEADER: [u8; 2] = [0xD1, 2];
const MIN_STEP: Duration = Duration::from_millis(2);

/// Gets a lane and has it extended, on a connection of its own, without ever waiting. A failure
/// only closes that connection: the lane stays valid.
pub struct LaneKeeper {
    lane: Option<Lane>,
    stream: Option<PrivateStream>,
    /// When the ask was sent whose reply has not come yet.
    asked: Option<Instant>,
    ask_due: Instant,
    first_call: Instant,
    /// The wall clock less the monotonic one, since the wall clock's latest step.
    skew: Duration,
}

/// Returns the Unix time, and its skew against a monotonic clock that shows `elapsed`.
#[inline]
fn read_wall_clock(elapsed: Duration) -> (Duration, Duration) {
    let wall = UNIX_EPOCH.elapsed().unwrap_or_default();
    (wall, wall.saturating_sub(elapsed))
}

impl LaneKeeper {
    #[cold]
    pub fn new(first_call: Instant) -> Self {
        let (ask_due, (_, skew)) = (first_call + FIRST_ASK, read_wall_clock(Duration::ZERO));
        Self { lane: None, stream: None, asked: None, ask_due, first_call, skew }
    }

    /// Does what is due. Returns the lane and the Unix time in milliseconds, unless it has ended.
    #[inline]
    pub fn keep(
        &mut self,
        now: Instant,
        last: u64,
        socket: &Path,
        max_age: Duration,
    ) -> Option<(&Lane, u64)> {
        let max_drift = max_age.max(MIN_STEP);
        let (mut wall, mut skew) = read_wall_clock(now - self.first_call);
        if skew.abs_diff(self.skew) > max_drift {
            // The thread may only have been paused between the readings of the two clocks.
            (wall, skew) = read_wall_clock(self.first_call.elapsed());
            if skew.abs_diff(self.skew) > max_drift {
                self.give_up(last);
                (self.skew, self.ask_due) = (skew, now);
            }
        }
        let now_ms = wall.as_millis() as u64;
        if self.asked.is_some() {
            self.receive(now);
        }
        if self.asked.is_none() && now >= self.ask_due {
            self.ask_due = now + RETRY;
            self.asked = self.ask(now, now_ms, socket).is_ok().then_some(now);
        }
        self.lane.as_ref().filter(|lane| now_ms < lane.end_ms).map(|lane| (lane, now_ms))
    }

    /// Forgets the lane, and lets the daemon have what lies above `last`.
    #[cold]
    pub fn give_up(&mut self, last: u64) {
        self.lane = None;
        self.asked = None;
        if let Some(stream) = self.stream.take() {
            // Without the return, the lane merely stays set aside until its end.
            let _ = send(&stream, &last.to_be_bytes());
        }
    }

    #[cold]
    fn ask(&mut self, now: Instant, now_ms: u64, path: &Path) -> io::Result<()> {
        let stream = match self.stream.take() {
            Some(stream) => stream,
            None => PrivateStream::open(|| socket::connect(path))?,
        };
        stream.set_nonblocking(true)?;
        let age_ms = (now - self.first_call).as_millis() as u64;
        send(&stream, &[now_ms.to_be_bytes(), age_ms.to_be_bytes()].concat())?;
        self.stream = Some(stream);
        Ok(())
    }

    #[cold]
    fn receive(&mut self, now: Instant) {
        let (Some(mut stream), Some(asked)) = (self.stream.as_deref(), self.asked) else { return };
        let mut buffer = [0; lane::REPLY_SIZE + 1];
        let reply = match stream.read(&mut buffer) {
            Err(e) if matches!(e.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => return,
            outcome => &buffer[..outcome.unwrap_or(0)],
        };
        self.asked = None;
        if let Some(lane) = Lane::parse(reply) {
            self.ask_due = asked + Duration::from_millis(lane.renew_ms);
            self.lane = Some(lane);
        } else {
            let unsupported = reply.starts_with(&UNSUPPORTED_HEADER);
            self.ask_due = now + if unsupported { UNSUPPORTED_RETRY } else { RETRY };
            self.stream = None;
        }
    }
}

fn send(stream: &PrivateStream, body: &[u8]) -> io::Result<()> {
    let frame = connection::encode(Op::Lane, 1, body).map_err(io::Error::other)?;
    if socket::send(stream, &frame)? < frame.len() {
        return Err(ErrorKind::WriteZero.into());
    }
    Ok(())
}
