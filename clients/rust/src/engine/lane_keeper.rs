use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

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
    /// A reading from after the wall clock's latest step.
    noted: Clocks,
}

#[derive(Clone, Copy)]
struct Clocks {
    monotonic: Instant,
    wall: Duration,
}

impl Clocks {
    #[inline]
    fn at(monotonic: Instant) -> Self {
        Self { monotonic, wall: SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default() }
    }

    /// How far the two clocks have moved apart since an earlier reading.
    #[inline]
    fn drift_since(self, earlier: Self) -> Duration {
        self.wall.abs_diff(earlier.wall + (self.monotonic - earlier.monotonic))
    }
}

impl LaneKeeper {
    #[cold]
    pub fn new(first_call: Instant) -> Self {
        let (ask_due, noted) = (first_call + FIRST_ASK, Clocks::at(first_call));
        Self { lane: None, stream: None, asked: None, ask_due, first_call, noted }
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
        let mut clocks = Clocks::at(now);
        if clocks.drift_since(self.noted) > max_drift {
            // The thread may only have been paused between the two readings.
            clocks = Clocks::at(Instant::now());
            if clocks.drift_since(self.noted) > max_drift {
                self.give_up(last);
                self.noted = clocks;
                self.ask_due = now;
            }
        }
        let now_ms = clocks.wall.as_millis() as u64;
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
