use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::{Error, Result};

/// Every layout ends with the year 9999.
const LAST_MS: u64 = 253_402_300_799_000;
/// The start of 2026.
const DEFAULT_EPOCH_MS: u64 = 1_767_225_600_000;
/// The end of 2200.
const LAST_EPOCH_MS: u64 = 7_289_654_399_999;
const FIELD_NAMES: [&str; 5] = ["time", "machine", "shard", "thread", "counter"];

/// The name, the fields, and the tick and epoch in milliseconds.
const PRESETS: [(&str, &str, u64, u64); 9] = [
    ("thread", "time:41,machine:10,thread:3,counter:10", 1, DEFAULT_EPOCH_MS),
    ("snowflake", "time:41,machine:10,counter:12", 1, DEFAULT_EPOCH_MS),
    ("instagram", "time:41,shard:13,counter:10", 1, DEFAULT_EPOCH_MS),
    ("pods", "time:41,machine:13,counter:9", 1, DEFAULT_EPOCH_MS),
    ("compact56", "time:41,machine:8,thread:2,counter:4", 1, DEFAULT_EPOCH_MS),
    ("js53", "time:37,machine:8,counter:8", 10, DEFAULT_EPOCH_MS),
    ("sonyflake", "time:39,counter:8,machine:16", 10, DEFAULT_EPOCH_MS),
    ("twitter", "time:41,datacenter:5,worker:5,counter:12", 1, 1_288_834_974_657),
    ("discord", "time:42,worker:5,process:5,counter:12", 1, 1_420_070_400_000),
];

/// What the bits of an ID mean. It needs no daemon.
///
/// It parses from a preset's name, or from a list of fields such as
/// `time:41,machine:10,counter:12`. The default is the daemon's, `thread`.
///
/// ```
/// let layout: idgen::Layout = "snowflake".parse()?;
/// assert_eq!(layout.decode(4194304000151557)?.fields["machine"], 37);
/// # Ok::<(), idgen::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// Names and widths, from the highest bits down. The first is time.
    fields: Vec<(String, u32)>,
    pub(crate) epoch_ms: u64,
    pub(crate) tick_ms: u64,
    pub(crate) unsigned: bool,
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

impl Layout {
    /// Sets the time of tick 0, as the daemon's `--epoch` does.
    pub fn with_epoch(self, epoch: SystemTime) -> Result<Self> {
        match epoch.duration_since(UNIX_EPOCH).ok().and_then(whole_ms) {
            Some(epoch_ms @ ..=LAST_EPOCH_MS) => Ok(Self { epoch_ms, ..self }),
            _ => Err(invalid("the epoch must be a whole millisecond in the years 1970 to 2200")),
        }
    }

    /// Sets the length of a tick, as the daemon's `--tick` does.
    pub fn with_tick(self, tick: Duration) -> Result<Self> {
        match whole_ms(tick) {
            Some(tick_ms @ 1..=1000) => Ok(Self { tick_ms, ..self }),
            _ => {
                Err(invalid(format!("the tick is {tick:?}; use whole milliseconds from 1ms to 1s")))
            }
        }
    }

    /// Sets whether IDs may reach 2^63, as the daemon's `--unsigned` does.
    #[must_use]
    pub fn with_unsigned(self, unsigned: bool) -> Self {
        Self { unsigned, ..self }
    }

    /// Takes an ID apart. It refuses one that is wider than the layout.
    pub fn decode(&self, id: u64) -> Result<Decoded> {
        let width = self.width();
        if u64::BITS - id.leading_zeros() > width {
            return Err(invalid(format!(
                "{id} has more than the {width} bits of the layout {self}; it comes from another"
            )));
        }
        let mut tick = id;
        let mut fields = BTreeMap::new();
        for (name, bits) in self.fields[1..].iter().rev() {
            fields.insert(name.clone(), tick & ((1 << bits) - 1));
            tick >>= bits;
        }
        let ms = self.epoch_ms + tick.min(self.ticks_until_year_10000()) * self.tick_ms;
        Ok(Decoded { time: UNIX_EPOCH + Duration::from_millis(ms), fields })
    }

    /// Returns the lowest and the highest ID whose tick holds a time from `from` to `to`, both
    /// included. A span that reaches outside the layout's lifetime is cut to it, and one that lies
    /// wholly outside is refused.
    pub fn bounds(&self, from: SystemTime, to: SystemTime) -> Result<(u64, u64)> {
        if to < from {
            return Err(invalid("the span ends before it starts; give the earlier time first"));
        }
        let first = self.tick_at(from).unwrap_or(0);
        let end = self.tick_at(to).map_or(0, |last| last.saturating_add(1)).min(self.tick_count());
        if first >= end {
            let end_ms = self.epoch_ms + self.tick_count() * self.tick_ms;
            return Err(invalid(format!(
                "no ID has such a time: the layout lasts from {} to {end_ms} in Unix milliseconds",
                self.epoch_ms
            )));
        }
        let shift = self.shift("time");
        Ok((first << shift, ((end - 1) << shift) | ((1 << shift) - 1)))
    }

    /// Unlike `parse`, this takes any names, since a newer daemon may have more.
    pub(crate) fn of_daemon(fields: &str, epoch_ms: u64, tick_ms: u64) -> Option<Self> {
        let fields = parse_fields(fields).ok()?;
        (epoch_ms <= LAST_MS && tick_ms > 0).then_some(Self {
            fields,
            epoch_ms,
            tick_ms,
            unsigned: false,
        })
    }

    /// The width of a field, or 0 if the layout lacks it.
    pub(crate) fn bits(&self, name: &str) -> u32 {
        self.fields.iter().find(|field| field.0 == name).map_or(0, |field| field.1)
    }

    /// How many bits lie below a field, or 0 if the layout lacks it.
    pub(crate) fn shift(&self, name: &str) -> u32 {
        self.fields.iter().skip_while(|field| field.0 != name).skip(1).map(|field| field.1).sum()
    }

    /// The tick in which a time lies, unless it is before the epoch.
    pub(crate) fn tick_at(&self, time: SystemTime) -> Option<u64> {
        let ms =
            u64::try_from(time.duration_since(UNIX_EPOCH).ok()?.as_millis()).unwrap_or(u64::MAX);
        Some(ms.checked_sub(self.epoch_ms)? / self.tick_ms)
    }

    /// How many ticks have IDs.
    pub(crate) fn tick_count(&self) -> u64 {
        let sign_bit = u32::from(self.width() == u64::BITS && !self.unsigned);
        self.ticks_until_year_10000().min(1 << (self.bits("time") - sign_bit))
    }

    fn ticks_until_year_10000(&self) -> u64 {
        (LAST_MS - self.epoch_ms) / self.tick_ms
    }

    fn width(&self) -> u32 {
        self.bits("time") + self.shift("time")
    }
}

impl Default for Layout {
    fn default() -> Self {
        "thread".parse().expect("it is a preset")
    }
}

impl FromStr for Layout {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim().to_lowercase();
        if let Some(&(_, fields, tick_ms, epoch_ms)) =
            PRESETS.iter().find(|preset| preset.0 == text)
        {
            return Ok(Self { fields: parse_fields(fields)?, epoch_ms, tick_ms, unsigned: false });
        }
        if !text.contains(':') {
            let names = PRESETS.map(|preset| preset.0).join(", ");
            return Err(invalid(format!(
                "{text:?} is not a layout: use one of {names}, or fields such as time:41,machine:10,counter:12"
            )));
        }
        let fields = parse_fields(&text)?;
        if let Some((name, _)) = fields.iter().find(|field| !FIELD_NAMES.contains(&&*field.0)) {
            let names = FIELD_NAMES.join(", ");
            return Err(invalid(format!("{name:?} is not a field name: use {names}")));
        }
        Ok(Self { fields, epoch_ms: DEFAULT_EPOCH_MS, tick_ms: 1, unsigned: false })
    }
}

/// Writes the fields, as in `time:41,machine:10,counter:12`.
impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields: Vec<_> =
            self.fields.iter().map(|(name, bits)| format!("{name}:{bits}")).collect();
        f.write_str(&fields.join(","))
    }
}

fn parse_fields(text: &str) -> Result<Vec<(String, u32)>> {
    let mut fields: Vec<(String, u32)> = Vec::new();
    for field in text.split(',') {
        let (name, bits) = field.split_once(':').unwrap_or((field, ""));
        let (name, Ok(bits @ 1..=63)) = (name.trim(), bits.trim().parse()) else {
            return Err(invalid(format!(
                "{field:?} is not a field: write a name and 1 to 63 bits, as in machine:10"
            )));
        };
        if fields.iter().any(|earlier| earlier.0 == name) {
            return Err(invalid(format!("the field {name} appears twice; name each field once")));
        }
        fields.push((name.to_owned(), bits));
        if fields.iter().map(|field| field.1).sum::<u32>() > u64::BITS {
            return Err(invalid("the fields add up to more than the 64 bits of an ID"));
        }
    }
    if fields[0].0 != "time" {
        return Err(invalid("the first field must be time, as in time:41,machine:10,counter:12"));
    }
    Ok(fields)
}

fn whole_ms(time: Duration) -> Option<u64> {
    u64::try_from(time.as_millis()).ok().filter(|&ms| Duration::from_millis(ms) == time)
}

fn invalid(message: impl Into<String>) -> Error {
    Error::InvalidArgument(message.into())
}
