//! How a call waits, which is all that sets the two clients apart.
//!
//! Calls are written once, as futures. Those of the blocking client hold their thread wherever they
//! would otherwise yield, so they are finished after one poll and need no runtime.

use std::future::Future;
use std::io;
use std::os::unix::net::UnixStream;
use std::pin::pin;
use std::task::{Context, Poll, RawWaker, RawWakerVTable, Waker};
use std::time::{Duration, Instant};
use std::{ptr, thread};

use super::turns::Place;

#[derive(Clone, Copy, PartialEq)]
pub enum Waiting {
    Blocking,
    #[cfg(feature = "tokio")]
    Tokio,
}

#[derive(Clone, Copy)]
pub enum Direction {
    Read,
    Write,
}

/// Runs a call that waits by [`Waiting::Blocking`].
#[inline]
pub fn finish<T>(call: impl Future<Output = T>) -> T {
    // This is `Waker::noop`, which Rust lacks before 1.85.
    static IDLE: RawWakerVTable =
        RawWakerVTable::new(|data| RawWaker::new(data, &IDLE), drop, drop, drop);
    // SAFETY: none of its actions uses the pointer.
    let waker = unsafe { Waker::from_raw(RawWaker::new(ptr::null(), &IDLE)) };
    match pin!(call).poll(&mut Context::from_waker(&waker)) {
        Poll::Ready(outcome) => outcome,
        Poll::Pending => unreachable!("a blocking call never yields"),
    }
}

impl Waiting {
    pub async fn sleep(self, time: Duration) {
        match self {
            Self::Blocking => thread::sleep(time),
            #[cfg(feature = "tokio")]
            Self::Tokio if time.is_zero() => {} // tokio would round it up to a millisecond
            #[cfg(feature = "tokio")]
            Self::Tokio => tokio::time::sleep(time).await,
        }
    }

    /// Lets other tasks run, so that a loop of calls cannot starve them however fast the daemon is.
    pub async fn give_way(self) {
        match self {
            Self::Blocking => {}
            #[cfg(feature = "tokio")]
            Self::Tokio => tokio::task::yield_now().await,
        }
    }

    /// Waits until a place is first in its queue. Returns false if the deadline comes before that.
    pub async fn reach_front(self, place: &Place<'_>, deadline: Instant) -> bool {
        // Deadlines are on the real clock. A test that has paused tokio's ends each wait early.
        while let Some(patience) = deadline.checked_duration_since(Instant::now()) {
            let first = match self {
                Self::Blocking => place.block_until_first(patience),
                #[cfg(feature = "tokio")]
                Self::Tokio => tokio::time::timeout(patience, place.first()).await.is_ok(),
            };
            if first {
                return true;
            }
        }
        false
    }

    /// Makes one read or write, waiting for at most `patience`. `WouldBlock` means to try again.
    pub async fn transfer(
        self,
        stream: &UnixStream,
        direction: Direction,
        patience: Duration,
        step: impl FnOnce() -> io::Result<usize>,
    ) -> io::Result<usize> {
        match self {
            Self::Blocking => {
                match direction {
                    Direction::Read => stream.set_read_timeout(Some(patience))?,
                    Direction::Write => stream.set_write_timeout(Some(patience))?,
                }
                step()
            }
            #[cfg(feature = "tokio")]
            Self::Tokio => {
                let outcome = step();
                if outcome.as_ref().is_err_and(|e| e.kind() == io::ErrorKind::WouldBlock) {
                    tokio::time::timeout(patience, ready(stream, direction))
                        .await
                        .unwrap_or(Ok(()))?;
                }
                outcome
            }
        }
    }
}

/// The socket is registered for this one wait, so a client belongs to no runtime in particular.
#[cfg(feature = "tokio")]
#[allow(deprecated)] // Older tokio lacks the successor, and a borrowed descriptor cannot close meanwhile.
async fn ready(stream: &UnixStream, direction: Direction) -> io::Result<()> {
    use std::os::fd::AsFd;
    use tokio::io::{unix::AsyncFd, Interest};

    let interest = match direction {
        Direction::Read => Interest::READABLE,
        Direction::Write => Interest::WRITABLE,
    };
    AsyncFd::with_interest(stream.as_fd(), interest)?.ready(interest).await.map(drop)
}
