use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Instant;

use crate::lock;

/// A lock with what `Mutex` lacks: waiters give up at a deadline, and are served in order, so that
/// a busy thread cannot keep another waiting until then.
#[derive(Default)]
pub struct Turns<T> {
    queue: Mutex<Queue>,
    moved: Condvar,
    value: Mutex<T>,
}

#[derive(Default)]
struct Queue {
    tickets: VecDeque<u64>,
    issued: u64,
}

/// A place in the queue, which is given up on drop.
struct Place<'a, T> {
    turns: &'a Turns<T>,
    ticket: u64,
}

impl<T> Turns<T> {
    /// Runs `work` on the value, or returns `None` if the deadline comes first.
    pub fn with<R>(&self, deadline: Instant, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        let patience = deadline.checked_duration_since(Instant::now())?;
        let place = self.join();
        let (queue, wait) = self
            .moved
            .wait_timeout_while(lock(&self.queue), patience, |queue| {
                queue.tickets.front() != Some(&place.ticket)
            })
            .unwrap_or_else(PoisonError::into_inner);
        drop(queue);
        (!wait.timed_out()).then(|| work(&mut lock(&self.value)))
    }

    fn join(&self) -> Place<'_, T> {
        let mut queue = lock(&self.queue);
        let ticket = queue.issued;
        queue.issued += 1;
        queue.tickets.push_back(ticket);
        Place { turns: self, ticket }
    }
}

impl<T> Drop for Place<'_, T> {
    fn drop(&mut self) {
        let mut queue = lock(&self.turns.queue);
        queue.tickets.retain(|&ticket| ticket != self.ticket);
        if !queue.tickets.is_empty() {
            self.turns.moved.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::thread;
    use std::time::Duration;

    use super::*;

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
                    while lock(&turns.queue).tickets.len() <= waiter {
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
        assert!(turns.value.is_poisoned());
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
