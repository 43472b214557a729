#![doc = include_str!("../README.md")]

mod client;
mod connection;
mod error;
mod fork;
mod ids;
mod info;
mod lane;
mod lane_keeper;
mod prefetch;
mod runs;
mod session;
mod socket;
mod timeout;
mod turns;
mod values;

pub use client::Client;
pub use error::{Error, Result};
pub use info::{Decoded, Info};
pub use values::{Key, ObjectId, Uuid};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks without regard to poison: no state in this crate is ever left half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
