#![doc = include_str!("../README.md")]

mod client;
mod engine;
mod error;
mod fork;
mod info;
mod key;
mod layout;
#[cfg(feature = "public-ids")]
pub mod public;
mod random;
pub mod testing;

#[cfg(feature = "tokio")]
pub use client::AsyncClient;
pub use client::Client;
pub use error::{Error, Result};
pub use info::Info;
pub use key::Key;
pub use layout::{Decoded, Layout};
pub use random::{ObjectId, Uuid};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks without regard to poison: no state in this crate is ever left half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Reads a big-endian number of up to 8 bytes.
fn number(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |high, &byte| high << 8 | u64::from(byte))
}
