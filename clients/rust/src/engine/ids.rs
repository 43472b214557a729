//! The IDs of one client, which all rise together: those of its batch, of its lane, and straight
//! from the daemon.

use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::call::Turn;
use super::lane_keeper::LaneKeeper;
use super::runs::Runs;
use crate::{lock, Error, Result};

const REST: Duration = Duration::from_millis(100);
const MAX_LOOK_BACK: Duration = Duration::from_millis(10);
/// Two milliseconds of a host's capacity: more would only add to what is dropped when a burst ends.
const MAX_BATCH: u32 = 16_384;
/// After a larger batch, a lane's ID would cost more than it saves, by skipping the recent ticks
/// that the next batch can draw on.
const BUSY_ABOVE_BATCH: u32 = 8;

/// The lock is never held while waiting, so a slow call holds up neither the batch nor the lane.
/// Nothing waits between a reply and its entry here, so a dropped future cannot lose that entry.
#[derive(Default)]
pub struct Ids(Mutex<Supply>);

#[derive(Default)]
struct Supply {
    batch: Option<Batch>,
    keeper: Option<LaneKeeper>,
    /// The highest ID that was received or worked out. It alone keeps a lane's from coming again.
    last: Option<u64>,
    /// Until then, a call that has a lane leaves the daemon alone.
    rest_until: Option<Instant>,
    /// How far the lane looks back. It is 0 until a burst has used up a tick.
    back_ms: u64,
}

/// Prefetched IDs.
struct Batch {
    runs: Runs,
    /// How many were asked for.
    size: u32,
    arrived: Instant,
}

/// What a call for one ID does next.
pub enum Plan {
    Drawn(u64),
    Ask,
    AskQuickly,
    Rest,
}

impl Ids {
    /// Draws one ID without the daemon, or says how to go on.
    ///
    /// A rare call finds the processor's caches cold, and pays for each page of code that it
    /// touches. So what this needs every time is inlined, and the rest is marked as cold.
    #[inline]
    pub fn draw(&self, socket: &Path, max_age: Duration) -> Plan {
        let supply = &mut *lock(&self.0);
        let now = Instant::now();
        if let Some(id) = supply.prefetched(now, max_age) {
            return Plan::Drawn(id);
        }
        let last = supply.last.unwrap_or(0);
        let keeper = supply.keeper.get_or_insert_with(|| LaneKeeper::new(now));
        let Some((lane, now_ms)) = keeper.keep(now, last, socket, max_age) else {
            return Plan::Ask;
        };
        let resting = supply.rest_until.is_some_and(|end| now < end);
        if !resting && supply.batch.as_ref().is_some_and(|batch| batch.size > BUSY_ABOVE_BATCH) {
            return Plan::AskQuickly;
        }
        if let Some(id) = lane.id(now_ms, last, supply.back_ms) {
            supply.last = Some(id);
            return Plan::Drawn(id);
        }
        if now_ms >= lane.start_ms {
            supply.back_ms = max_age.min(MAX_LOOK_BACK).as_millis() as u64;
        }
        if resting {
            Plan::Rest
        } else {
            Plan::AskQuickly
        }
    }

    pub fn rest(&self) {
        lock(&self.0).rest_until = Some(Instant::now() + REST);
    }

    /// Fetches a batch and returns its first ID, which the caller gets however old it is by now.
    pub async fn refill(&self, turn: Turn<'_>, max_age: Duration) -> Result<u64> {
        let size = {
            let mut supply = lock(&self.0);
            // Another thread may have fetched a batch while this one waited for its turn.
            if let Some(id) = supply.prefetched(Instant::now(), max_age) {
                return Ok(id);
            }
            supply.batch.as_ref().map_or(1, |batch| MAX_BATCH.min(2 * batch.size))
        };
        let mut runs = self.request(&turn, size, None).await?;
        let id = runs.next().expect("a reply holds at least one ID");
        let mut supply = lock(&self.0);
        let highest = Some(runs.highest);
        // The lane may have given another thread a higher ID meanwhile.
        if Some(id) <= supply.last {
            runs = Runs::default();
        }
        supply.last = supply.last.max(highest);
        supply.batch = Some(Batch { runs, size, arrived: Instant::now() });
        Ok(id)
    }

    /// Gets IDs straight from the daemon, and drops what is left of the batch, which is below them.
    pub async fn fetch(&self, turn: Turn<'_>, count: u32, after: Option<u64>) -> Result<Runs> {
        let runs = self.request(&turn, count, after).await?;
        let mut supply = lock(&self.0);
        supply.batch = None;
        supply.last = supply.last.max(Some(runs.highest));
        Ok(runs)
    }

    async fn request(&self, turn: &Turn<'_>, count: u32, after: Option<u64>) -> Result<Runs> {
        let last = lock(&self.0).last;
        // The daemon knows only of the IDs that it has sent on this connection.
        let sends_last = last > turn.highest_id().max(after);
        let outcome = turn.request_ids(count, if sends_last { last } else { after }).await;
        // A daemon with an earlier clock still issues unique IDs.
        if sends_last && matches!(outcome, Err(Error::Clock(_))) {
            lock(&self.0).forget_last();
        }
        outcome
    }
}

impl Supply {
    /// Drops a batch that is stale, so that any which is left is fresh.
    #[inline]
    fn prefetched(&mut self, now: Instant, max_age: Duration) -> Option<u64> {
        self.batch.take_if(|batch| now - batch.arrived >= max_age);
        self.batch.as_mut()?.runs.next()
    }

    /// Gives up the lane too, whose IDs could otherwise come again.
    fn forget_last(&mut self) {
        if let Some(keeper) = &mut self.keeper {
            keeper.give_up(self.last.unwrap_or(0));
        }
        self.last = None;
    }
}

/// A forked child never drops what it inherited, so it does not return its parent's lane.
impl Drop for Supply {
    fn drop(&mut self) {
        self.forget_last();
    }
}
