use std::time::{Duration, Instant};

use crate::runs::Runs;

/// Two milliseconds of a host's capacity: more would only add to what is dropped when a burst ends.
const MAX_SIZE: u32 = 16_384;
const BUSY_ABOVE_SIZE: u32 = 8;

/// The batch of IDs behind `Client::next`.
#[derive(Default)]
pub struct Prefetch {
    batch: Option<Batch>,
}

struct Batch {
    runs: Runs,
    size: u32,
    arrived: Instant,
}

impl Prefetch {
    #[inline]
    pub fn pop(&mut self, now: Instant, max_age: Duration) -> Option<u64> {
        self.fresh(now, max_age)?.runs.next()
    }

    /// Whether a lane's ID would cost more than it saves, by skipping the recent ticks that the
    /// next batch can draw on.
    #[inline]
    pub fn is_busy(&mut self, now: Instant, max_age: Duration) -> bool {
        self.fresh(now, max_age).is_some_and(|batch| batch.size > BUSY_ABOVE_SIZE)
    }

    /// How many IDs to ask for, once none is left to hand out.
    pub fn next_size(&mut self, now: Instant, max_age: Duration) -> u32 {
        self.fresh(now, max_age).map_or(1, |batch| MAX_SIZE.min(2 * batch.size))
    }

    pub fn fill(&mut self, runs: Runs, size: u32) {
        self.batch = Some(Batch { runs, size, arrived: Instant::now() });
    }

    #[inline]
    fn fresh(&mut self, now: Instant, max_age: Duration) -> Option<&mut Batch> {
        self.batch.take_if(|batch| now - batch.arrived >= max_age);
        self.batch.as_mut()
    }
}
