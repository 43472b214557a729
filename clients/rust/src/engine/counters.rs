//! Keeps a sequence or pool that waits for the store from holding up the others.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use super::connection::Op;
use crate::lock;

pub const CONNECTIONS: usize = 16;
const MAX_FAILING: usize = 1024;

/// The op and the full name.
type Counter = (Op, Vec<u8>);

#[derive(Default)]
pub struct Counters {
    /// For each connection, the counters that use it now, and with how many calls.
    users: [HashMap<Counter, usize>; CONNECTIONS],
    failing: HashSet<Counter>,
}

/// One call's use of a counter's connection, which ends on drop.
pub struct Claim<'a> {
    counters: &'a Mutex<Counters>,
    counter: Counter,
    pub connection: usize,
}

impl<'a> Claim<'a> {
    /// Takes the connection that the counter is using, else the first with the fewest users.
    pub fn new(counters: &'a Mutex<Counters>, counter: Counter) -> Self {
        let users = &mut lock(counters).users;
        let connection = (users.iter().position(|calls| calls.contains_key(&counter)))
            .or_else(|| (0..CONNECTIONS).min_by_key(|&i| users[i].values().sum::<usize>()))
            .expect("there are connections");
        *users[connection].entry(counter.clone()).or_default() += 1;
        Self { counters, counter, connection }
    }

    pub fn is_failing(&self) -> bool {
        lock(self.counters).failing.contains(&self.counter)
    }

    pub fn mark_failing(&self) {
        let failing = &mut lock(self.counters).failing;
        failing.insert(self.counter.clone());
        if failing.len() >= MAX_FAILING {
            failing.clear();
        }
    }

    pub fn unmark(&self) {
        lock(self.counters).failing.remove(&self.counter);
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        let users = &mut lock(self.counters).users[self.connection];
        match users.get_mut(&self.counter) {
            Some(calls @ 2..) => *calls -= 1,
            _ => drop(users.remove(&self.counter)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_marks_are_forgotten_before_they_take_much_memory() {
        let counters = Mutex::default();
        let claim = |n: usize| Claim::new(&counters, (Op::Sequence, n.to_string().into()));
        (1..MAX_FAILING).for_each(|n| claim(n).mark_failing());
        assert!(claim(1).is_failing());
        claim(MAX_FAILING).mark_failing();
        assert!(!claim(1).is_failing());
        assert!(lock(&counters).users.iter().all(HashMap::is_empty));
    }
}
