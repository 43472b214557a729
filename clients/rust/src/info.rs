use std::collections::BTreeMap;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::{Error, Result};

/// Every layout ends with the year 9999.
const LAST_MS: u64 = 253_402_300_799_000;

/// What the daemon says about itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Info {
    values: BTreeMap<String, String>,
}

/// An ID taken apart.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Decoded {
    /// The start of the ID's tick.
    pub time: SystemTime,
    /// The other fields by name, such as `machine` and `counter`.
    pub fields: BTreeMap<String, u64>,
}

struct Layout<'a> {
    /// Names and widths, from the highest bits down.
    fields: Vec<(&'a str, u32)>,
    width: u32,
    epoch_ms: u64,
    tick_ms: u64,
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
        let Some(Layout { fields, width, epoch_ms, tick_ms }) = self.layout() else {
            return Err(Error::Protocol("no usable layout, epoch and tick".into()));
        };
        if u64::BITS - id.leading_zeros() > width {
            return Err(Error::InvalidArgument(format!(
                "{id} has more than the {width} bits of the daemon's layout; it comes from another"
            )));
        }
        let mut tick = id;
        let mut values = BTreeMap::new();
        for &(name, bits) in fields[1..].iter().rev() {
            values.insert(name.to_owned(), tick & ((1 << bits) - 1));
            tick >>= bits;
        }
        let ms = epoch_ms + tick.min((LAST_MS - epoch_ms) / tick_ms) * tick_ms;
        Ok(Decoded { time: UNIX_EPOCH + Duration::from_millis(ms), fields: values })
    }

    fn layout(&self) -> Option<Layout<'_>> {
        let mut fields = Vec::new();
        let mut width = 0;
        for field in self.get("layout")?.split(',') {
            let (name, bits) = field.split_once(':')?;
            let bits = bits.parse().ok().filter(|bits| (1..u64::BITS).contains(bits))?;
            width += bits;
            if width > u64::BITS || fields.iter().any(|&(earlier, _)| earlier == name) {
                return None;
            }
            fields.push((name, bits));
        }
        let epoch_ms = self.get("epoch_ms")?.parse().ok().filter(|&ms| ms <= LAST_MS)?;
        let tick_ms = self.get("tick_ms")?.parse().ok().filter(|&ms| ms > 0)?;
        (fields[0].0 == "time").then_some(Layout { fields, width, epoch_ms, tick_ms })
    }
}
