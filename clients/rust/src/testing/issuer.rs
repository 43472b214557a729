//! The bodies of the fake's replies.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::time::{SystemTime, UNIX_EPOCH};

use crate::connection::Op;
use crate::{Error, Layout, Result};

/// Keeps a reply of the longest tokens within the protocol's limit. A client asks again for the rest.
const MAX_ITEMS: u32 = 4096;

#[derive(Debug, Default)]
pub struct Issuer {
    /// A status and message to give in place of any value.
    pub refusal: Option<(u8, String)>,
    layout: Layout,
    /// The tick of the latest ID, and how many IDs it has given.
    tick: u64,
    used: u64,
    /// The number of the latest key, UUID or ObjectID.
    serial: u64,
    /// The latest value of each sequence and scope.
    counters: HashMap<Vec<u8>, u64>,
}

impl Issuer {
    pub fn new(layout: Layout) -> Self {
        Self { layout, ..Self::default() }
    }

    pub fn answer(&mut self, op: Option<Op>, count: u32, body: &[u8]) -> Result<Vec<u8>> {
        if let Some(Op::Info) = op {
            return Ok(self.info().into());
        }
        if let Some((status, message)) = &self.refusal {
            return Err(Error::from_status(*status, message.clone()));
        }
        let count = count.min(MAX_ITEMS);
        let number = body.iter().fold(0, |high, &byte| high << 8 | u64::from(byte));
        let now = UNIX_EPOCH.elapsed().unwrap_or_default();
        match op {
            Some(Op::Ids) => {
                if !body.is_empty() {
                    self.skip_past(number);
                }
                self.ids(count, 0)
            }
            Some(Op::ShardIds) if self.layout.bits("shard") > 0 => self.ids(count, number),
            Some(Op::Sequence) => {
                let latest = self.counters.entry(body.into()).or_default();
                let first = *latest + 1;
                *latest += u64::from(count);
                Ok(run(first, count))
            }
            Some(Op::Keys) => {
                let never_expires = vec![0; 8];
                Ok([never_expires, self.repeat(count, |n| format!("k{n:05x}\n").into())].concat())
            }
            Some(Op::Uuid4) => Ok(self.repeat(count, |_| uuid(4, random(), random()))),
            Some(Op::Uuid7) => {
                Ok(self.repeat(count, |n| uuid(7, (now.as_millis() as u64) << 16, n)))
            }
            Some(Op::ObjectId) => {
                let seconds = (now.as_secs() as u32).to_be_bytes();
                Ok(self.repeat(count, |n| [&seconds[..], &n.to_be_bytes()].concat()))
            }
            Some(Op::Tokens) if !body.is_empty() => tokens(count * u32::from(body[0]), &body[1..]),
            _ => Err(Error::Unsupported(format!(
                "the fake, with the layout {}, lacks this operation; shards need Fake::with_layout",
                self.layout
            ))),
        }
    }

    fn info(&self) -> String {
        let layout @ Layout { epoch_ms, tick_ms, unsigned, .. } = &self.layout;
        let ready = self.refusal.is_none();
        let reason = self.refusal.as_ref().map_or("", |(_, message)| message).replace('\n', " ");
        format!(
            "version=fake\nready={ready}\nreason={reason}\nmachine=0\nlayout={layout}\n\
             epoch_ms={epoch_ms}\ntick_ms={tick_ms}\nmax_age_ms=0\nunsigned={unsigned}\nstore=local\n"
        )
    }

    /// Makes all later IDs higher than this one.
    fn skip_past(&mut self, id: u64) {
        self.advance_to((id >> self.layout.shift("time")).saturating_add(1));
    }

    fn advance_to(&mut self, tick: u64) {
        if tick > self.tick {
            (self.tick, self.used) = (tick, 0);
        }
    }

    /// Borrows from later ticks where the daemon would wait for them.
    fn ids(&mut self, count: u32, shard: u64) -> Result<Vec<u8>> {
        if shard >> self.layout.bits("shard") != 0 {
            return Err(Error::NotFound(format!(
                "the layout {} has no shard {shard}",
                self.layout
            )));
        }
        self.advance_to(self.layout.tick_at(SystemTime::now()).unwrap_or(0));
        let mut reply = Vec::new();
        for _ in 0..count {
            if self.used >> self.layout.bits("counter") != 0 {
                self.advance_to(self.tick + 1);
            }
            if self.tick >= self.layout.tick_count() {
                return Err(Error::Exhausted(format!(
                    "the layout {} has no later IDs",
                    self.layout
                )));
            }
            let fields = [("time", self.tick), ("shard", shard), ("counter", self.used)];
            let id = fields.map(|(name, value)| value << self.layout.shift(name)).iter().sum();
            reply.extend(run(id, 1));
            self.used += 1;
        }
        Ok(reply)
    }

    /// Joins `count` items, each of which is made from a new serial number.
    fn repeat(&mut self, count: u32, item: impl Fn(u64) -> Vec<u8>) -> Vec<u8> {
        let first = self.serial + 1;
        self.serial += u64::from(count);
        (first..=self.serial).flat_map(item).collect()
    }
}

pub fn random() -> u64 {
    RandomState::new().hash_one(())
}

fn run(first: u64, length: u32) -> Vec<u8> {
    [&first.to_be_bytes()[..], &length.to_be_bytes(), &1_u32.to_be_bytes()].concat()
}

fn uuid(version: u8, high: u64, low: u64) -> Vec<u8> {
    let mut bytes = [high.to_be_bytes(), low.to_be_bytes()].concat();
    bytes[6] = bytes[6] & 0x0F | version << 4;
    bytes[8] = bytes[8] & 0x3F | 0x80;
    bytes
}

fn tokens(total_length: u32, alphabet: &[u8]) -> Result<Vec<u8>> {
    let belongs: fn(&u8) -> bool = match alphabet {
        b"" | b"base62" => u8::is_ascii_alphanumeric,
        b"base64url" => |c| c.is_ascii_alphanumeric() || b"-_".contains(c),
        b"base32" => |c| b"0123456789abcdefghjkmnpqrstvwxyz".contains(c),
        b"digits" => u8::is_ascii_digit,
        b"printable" => u8::is_ascii_graphic,
        _ => {
            let message = "the alphabet is base62, base64url, base32, digits or printable";
            return Err(Error::BadRequest(message.into()));
        }
    };
    let characters: Vec<u8> = (0..128).filter(belongs).collect();
    Ok((0..total_length).map(|_| characters[random() as usize % characters.len()]).collect())
}
