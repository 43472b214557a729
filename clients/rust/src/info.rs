use std::collections::BTreeMap;

use crate::{Decoded, Error, Layout, Result};

/// What the daemon says about itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Info {
    values: BTreeMap<String, String>,
}

impl Info {
    pub(crate) fn parse(body: &[u8]) -> Result<Self> {
        let values: BTreeMap<_, _> = String::from_utf8_lossy(body)
            .lines()
            .filter_map(|line| line.split_once('='))
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
            .collect();
        if values.is_empty() {
            return Err(Error::Protocol("no line of key=value".into()));
        }
        Ok(Self { values })
    }

    /// Whether the daemon can issue IDs now. If not, `get("reason")` says why.
    pub fn is_ready(&self) -> bool {
        self.get("ready") == Some("true")
    }

    /// Returns one value, such as `version`, `machine`, `layout`, `epoch_ms`, `tick_ms`,
    /// `max_age_ms`, `unsigned` or `store`.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str)
    }

    /// Returns all keys and their values.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// Takes an ID apart, without asking the daemon again. It refuses one that is wider than the
    /// daemon's layout.
    pub fn decode(&self, id: u64) -> Result<Decoded> {
        self.layout()?.decode(id)
    }

    /// Returns the daemon's layout, with its epoch and tick.
    pub fn layout(&self) -> Result<Layout> {
        let number = |key| self.get(key)?.parse().ok();
        let read =
            || Layout::of_daemon(self.get("layout")?, number("epoch_ms")?, number("tick_ms")?);
        let layout =
            read().ok_or_else(|| Error::Protocol("no usable layout, epoch and tick".into()))?;
        Ok(layout.with_unsigned(self.get("unsigned") == Some("true")))
    }
}
