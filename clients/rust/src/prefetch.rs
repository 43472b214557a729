use std::time::{Duration, Instant};

use crate::runs::Runs;

/// Two milliseconds of a host's capacity: more would only add to what is dropped when a burst ends.
const MAX_SIZE: u32 = 16_384;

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
    pub fn pop(&mut self, max_age: Duration) -> Option<u64> {
        self.fresh(max_age)?.runs.next()
    }

    /// How many IDs to ask for, once none is left to hand out.
    pub fn next_size(&mut self, max_age: Duration) -> u32 {
        self.fresh(max_age).map_or(1, |batch| MAX_SIZE.min(2 * batch.size))
    }

    /// Keeps a new batch and returns its first ID, which the caller gets however old it is by now.
    pub fn fill(&mut self, mut runs: Runs, size: u32) -> u64 {
        let first = runs.next().expect("a reply holds at least one ID");
        self.batch = Some(Batch { runs, size, arrived: Instant::now() });
        first
    }

    fn fresh(&mut self, max_age: Duration) -> Option<&mut Batch> {
        self.batch.as_mut().filter(|batch| batch.arrived.elapsed() < max_age)
    }
}
