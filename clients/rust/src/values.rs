//! The kinds of ID that a reply lists one by one.

use std::slice::ChunksExact;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{fmt, str};

use crate::{Error, Result};

/// A UUID, displayed in lower case with hyphens. `uuid::Uuid::from_bytes` takes its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Uuid(pub [u8; 16]);

/// A BSON ObjectID, displayed as 24 hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId(pub [u8; 12]);

/// A short key from a pool.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    /// The key itself.
    pub text: String,
    /// When the key stops being yours, if ever.
    pub expires: Option<SystemTime>,
}

impl From<[u8; 16]> for Uuid {
    fn from(bytes: [u8; 16]) -> Self {
        Self(bytes)
    }
}

impl From<[u8; 12]> for ObjectId {
    fn from(bytes: [u8; 12]) -> Self {
        Self(bytes)
    }
}

impl fmt::Display for Uuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(i, byte)| match i {
            4 | 6 | 8 | 10 => write!(f, "-{byte:02x}"),
            _ => write!(f, "{byte:02x}"),
        })
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

pub fn arrays<const N: usize, T: From<[u8; N]>>(body: &[u8], count: u32) -> Result<Vec<T>> {
    let items = split(body, count, N)?;
    Ok(items.map(|item| T::from(item.try_into().expect("an item has N bytes"))).collect())
}

pub fn tokens(body: &[u8], count: u32, length: usize) -> Result<Vec<String>> {
    split(body, count, length)?.map(|token| Ok(text(token)?.to_owned())).collect()
}

pub fn keys(body: &[u8], count: u32) -> Result<Vec<Key>> {
    let flaw = || Error::Protocol(format!("not an expiry and 1 to {count} lines of keys"));
    let (expiry, lines) = body.split_first_chunk().ok_or_else(flaw)?;
    let expires = match u64::from_be_bytes(*expiry) {
        0 => None,
        ms => Some(UNIX_EPOCH.checked_add(Duration::from_millis(ms)).ok_or_else(flaw)?),
    };
    let lines = text(lines)?.strip_suffix('\n').ok_or_else(flaw)?.split('\n');
    let keys: Vec<_> = lines.map(|line| Key { text: line.to_owned(), expires }).collect();
    if keys.len() > count as usize || keys.iter().any(|key| key.text.is_empty()) {
        return Err(flaw());
    }
    Ok(keys)
}

fn split(body: &[u8], count: u32, size: usize) -> Result<ChunksExact<'_, u8>> {
    let items = body.chunks_exact(size);
    if !items.remainder().is_empty() || !(1..=count as usize).contains(&items.len()) {
        let flaw = format!("{} bytes are not 1 to {count} items of {size} each", body.len());
        return Err(Error::Protocol(flaw));
    }
    Ok(items)
}

fn text(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|error| Error::Protocol(error.to_string()))
}
