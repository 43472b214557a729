//! The bodies of the fake's replies.

use std::collections::HashMap;
use std::time::SystemTime;

use crate::engine::connection::Op;
use crate::{number, Error, Layout, Result};

/// Keeps a reply within the protocol's limit. A client asks again for the rest.
const MAX_ITEMS: u32 = 4096;

#[derive(Debug, Default)]
pub struct Issuer {
    /// A status and message to give in place of any value.
    pub refusal: Option<(u8, String)>,
    layout: Layout,
    /// The tick of the latest ID, and how many IDs it has given.
    tick: u64,
    used: u64,
    /// The number of the latest key.
    serial: u64,
    /// The latest value of each sequence and scope.
    counters: HashMap<Vec<u8>, u64>,
}

impl Issuer {
    pub fn new(layout: Layout) -> Self {
        Self { layout, ..Self::default() }
    }

    pub fn answer(&mut self, op: u8, count: u32, body: &[u8]) -> Result<Vec<u8>> {
        use Op::*;
        let op = [Info, Ids, ShardIds, Sequence, Keys].into_iter().find(|&known| known as u8 == op);
        if op == Some(Info) {
            return Ok(self.info().into());
        }
        if let Some((status, message)) = &self.refusal {
            return Err(Error::from_status(*status, message.clone()));
        }
        let count = count.min(MAX_ITEMS);
        match op {
            Some(Ids) => {
                if !body.is_empty() {
                    self.skip_past(number(body));
                }
                self.ids(count, 0)
            }
            Some(ShardIds) if self.layout.bits("shard") > 0 => self.ids(count, number(body)),
            Some(Sequence) => {
                let latest = self.counters.entry(body.into()).or_default();
                let first = *latest + 1;
                *latest += u64::from(count);
                Ok(run(first, count))
            }
            Some(Keys) => {
                let first = self.serial + 1;
                self.serial += u64::from(count);
                let keys = (first..=self.serial).flat_map(|n| format!("k{n:05x}\n").into_bytes());
                let never_expires = [0; 8];
                Ok(never_expires.into_iter().chain(keys).collect())
            }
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
}

fn run(first: u64, length: u32) -> Vec<u8> {
    [&first.to_be_bytes()[..], &length.to_be_bytes(), &1_u32.to_be_bytes()].concat()
}
