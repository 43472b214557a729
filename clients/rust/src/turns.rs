use std::collections::BTreeMap;
use std::mem;
use std::sync::{Condvar, Mutex, PoisonError};
use std::task::Waker;
use std::time::{Duration, Instant};

use crate::lock;
use crate::waiting::Waiting;

/// A lock with what `Mutex` lacks: waiters give up at a deadline, and are served in order, so that
/// a busy caller cannot keep another waiting until then. Threads and tasks can both wait for it.
#[derive(Default)]
pub struct Turns<T> {
    queue: Mutex<Queue>,
    moved: Condvar,
    value: Mutex<T>,
}

#[derive(Default)]
struct Queue {
    /// By ticket, with the waker of a task that waits there. The lowest ticket has the turn.
    places: BTreeMap<u64, Option<Waker>>,
    issued: u64,
}

/// A place in the queue, which is given up on drop.
pub struct Place<'a, T> {
    turns: &'a Turns<T>,
    ticket: u64,
}

/// The value, for the length of one turn. It is moved out of its mutex, since a task cannot carry a
/// mutex's guard between threads, and goes back on drop.
pub struct Held<'a, T: Default> {
    pub value: T,
    place: Place<'a, T>,
}

impl<T: Default> Turns<T> {
    /// Waits for a turn, or returns `None` if the deadline comes first.
    pub async fn take(&self, waiting: Waiting, deadline: Instant) -> Option<Held<'_, T>> {
        let place = self.join();
        if !waiting.reach_front(&place, deadline).await {
            return None;
        }
        Some(Held { value: mem::take(&mut lock(&self.value)), place })
    }

    fn join(&self) -> Place<'_, T> {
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

impl<T> Place<'_, T> {
    /// Returns false if `patience` runs out first.
    pub fn block_until_first(&self, patience: Duration) -> bool {
        let Turns { queue, moved, .. } = self.turns;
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

impl<T> Drop for Place<'_, T> {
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

impl<T: Default> Drop for Held<'_, T> {
    fn drop(&mut self) {
        *lock(&self.place.turns.value) = mem::take(&mut self.value);
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;
    use crate::waiting::finish;

    impl<T: Default> Turns<T> {
        fn with<R>(&self, deadline: Instant, work: impl FnOnce(&mut T) -> R) -> Option<R> {
            finish(self.take(Waiting::Blocking, deadline)).map(|mut held| work(&mut held.value))
        }
    }

    fn far() -> Instant {
        Instant::now() + Duration::from_secs(60)
    }

    #[test]
    fn waiters_go_before_a_holder_that_comes_back() {
        let turns = &Turns::<Vec<usize>>::default();
        thread::scope(|scope| {
            turns.with(far(), |_| {
                for waiter in 1..=4 {
                    scope.spawn(move || turns.with(far(), |order| order.push(waiter)));
                    while lock(&turns.queue).places.len() <= waiter {
                        thread::yield_now();
                    }
                }
            });
            assert_eq!(turns.with(far(), |order| order.clone()), Some(vec![1, 2, 3, 4]));
        });
    }

    #[test]
    fn a_panic_within_a_turn_ends_only_that_turn() {
        let turns = Turns::<()>::default();
        thread::scope(|scope| {
            let panicking = scope.spawn(|| turns.with(far(), |()| panic!("within the turn")));
            assert!(panicking.join().is_err());
        });
        assert_eq!(turns.with(far(), |()| 7), Some(7));
    }

    #[test]
    fn a_waiter_gives_up_at_its_deadline_and_leaves_the_queue() {
        let turns = Turns::<()>::default();
        let soon = || Instant::now() + Duration::from_millis(20);
        assert_eq!(turns.with(far(), |()| turns.with(soon(), |()| ())), Some(None));
        assert_eq!(turns.with(far(), |()| ()), Some(()));
    }
}
