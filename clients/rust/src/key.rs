use std::str;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::{Error, Result};

/// A short key from a pool.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    /// The key itself.
    pub text: String,
    /// When the key stops being yours, if ever.
    pub expires: Option<SystemTime>,
}

/// Reads a reply of 1 to `count` keys.
pub fn parse(body: &[u8], count: u32) -> Result<Vec<Key>> {
    let flaw = || Error::Protocol(format!("not an expiry and 1 to {count} lines of keys"));
    let (expiry, lines) = body.split_first_chunk().ok_or_else(flaw)?;
    let expires = match u64::from_be_bytes(*expiry) {
        0 => None,
        ms => Some(UNIX_EPOCH.checked_add(Duration::from_millis(ms)).ok_or_else(flaw)?),
    };
    let lines = str::from_utf8(lines).ok().and_then(|text| text.strip_suffix('\n'));
    let key = |line: &str| Key { text: line.to_owned(), expires };
    let keys: Vec<_> = lines.ok_or_else(flaw)?.split('\n').map(key).collect();
    if keys.len() > count as usize || keys.iter().any(|key| key.text.is_empty()) {
        return Err(flaw());
    }
    Ok(keys)
}
