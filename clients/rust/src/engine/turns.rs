use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, PoisonError};
use std::task::Waker;
use std::time::{Duration, Instant};

use super::waiting::Waiting;
use crate::lock;

/// A lock with what `Mutex` lacks: waiters give up at a deadline, and are served in order, so that
/// a busy caller cannot keep another waiting until then. Threads and tasks can both wait for it.
#[derive(Default)]
pub struct Turns {
    queue: Mutex<Queue>,
    moved: Condvar,
}

#[derive(Default)]
struct Queue {
    /// By ticket, with the waker of a task that waits there. The lowest ticket has the turn.
    places: BTreeMap<u64, Option<Waker>>,
    issued: u64,
}

/// A place in the queue, which is given up on drop.
pub struct Place<'a> {
    turns: &'a Turns,
    ticket: u64,
}

impl Turns {
    /// Waits for the first place, or returns `None` if the deadline comes before that.
    pub async fn take(&self, waiting: Waiting, deadline: Instant) -> Option<Place<'_>> {
        let place = self.join();
        waiting.reach_front(&place, deadline).await.then_some(place)
    }

    fn join(&self) -> Place<'_> {
        let mut queue = lock(&self.queue);
        let ticket = queue.issued;
        queue.issued += 1;
        queue.places.insert(ticket, None);
        Place { turns: self, ticket }
    }
}

impl Queue {
    fn is_first(&self, ticket: u64) -> bool {
        self.places.keys().next() == Some(&ticket)
    }
}

impl Place<'_> {
    /// Returns false if `patience` runs out first.
    pub fn block_until_first(&self, patience: Duration) -> bool {
        let Turns { queue, moved } = self.turns;
        let (_queue, wait) = moved
            .wait_timeout_while(lock(queue), patience, |queue| !queue.is_first(self.ticket))
            .unwrap_or_else(PoisonError::into_inner);
        !wait.timed_out()
    }

    #[cfg(feature = "tokio")]
    pub async fn first(&self) {
        use std::{future, task::Poll};

        future::poll_fn(|context| {
            let mut queue = lock(&self.turns.queue);
            if queue.is_first(self.ticket) {
                return Poll::Ready(());
            }
            queue.places.insert(self.ticket, Some(context.waker().clone()));
            Poll::Pending
        })
        .await;
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        let mut queue = lock(&self.turns.queue);
        queue.places.remove(&self.ticket);
        let Some(first) = queue.places.values_mut().next() else { return };
        let task = first.take();
        drop(queue); // waking a task can drop it, and with it another place
        match task {
            Some(task) => task.wake(),
            None => self.turns.moved.notify_all(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;
    use crate::engine::waiting::finish;

    impl Turns {
        fn with<R>(&self, deadline: Instant, work: impl FnOnce() -> R) -> Option<R> {
            finish(self.take(Waiting::Blocking, deadline)).map(|_place| work())
        }
    }

    fn far() -> Instant {
        Instant::now() + Duration::from_secs(60)
    }

    #[test]
    fn waiters_go_before_a_holder_that_comes_back() {
        let (turns, order) = (&Turns::default(), &Mutex::new(Vec::new()));
        thread::scope(|scope| {
            turns.with(far(), || {
                for waiter in 1..=4 {
                    scope.spawn(move || turns.with(far(), || lock(order).push(waiter)));
                    while lock(&turns.queue).places.len() <= waiter {
                        thread::yield_now();
                    }
                }
            });
            assert_eq!(turns.with(far(), || lock(order).clone()), Some(vec![1, 2, 3, 4]));
        });
    }

    #[test]
    fn a_panic_within_a_turn_ends_only_that_turn() {
        let turns = Turns::default();
        thread::scope(|scope| {
            let panicking = scope.spawn(|| turns.with(far(), || panic!("within the turn")));
            assert!(panicking.join().is_err());
        });
        assert_eq!(turns.with(far(), || 7), Some(7));
    }

    #[test]
    fn a_waiter_gives_up_at_its_deadline_and_leaves_the_queue() {
        let turns = Turns::default();
        let soon = || Instant::now() + Duration::from_millis(20);
        assert_eq!(turns.with(far(), || turns.with(soon(), || ())), Some(None));
        assert_eq!(turns.with(far(), || ()), Some(()));
    }
}
