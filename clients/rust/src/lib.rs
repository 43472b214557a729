#![doc = include_str!("../README.md")]

#[cfg(feature = "tokio")]
mod async_client;
mod calls;
mod client;
mod connection;
mod engine;
mod error;
mod fork;
mod ids;
mod info;
mod lane;
mod lane_keeper;
mod layout;
mod prefetch;
mod runs;
mod session;
mod socket;
pub mod testing;
mod timeout;
mod turns;
mod values;
mod waiting;

#[cfg(feature = "tokio")]
pub use async_client::AsyncClient;
pub use client::Client;
pub use error::{Error, Result};
pub use info::Info;
pub use layout::{Decoded, Layout};
pub use values::{Key, ObjectId, Uuid};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks without regard to poison: no state in this crate is ever left half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
