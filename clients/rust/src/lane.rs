/// The size of a reply that holds a lane, with its header.
pub const REPLY_SIZE: usize = 56;
const REPLY_HEADER: [u8; 8] = [0xD1, 0, 0, 0, 0, 0, 0, 48];

/// A few IDs in each of the coming ticks, which the daemon has set aside for one client.
pub struct Lane {
    first: u64,
    stride: u64,
    start_ms: u64,
    pub end_ms: u64,
    step: u64,
    tick_ms: u64,
    pub renew_ms: u64,
    width: u64,
    mask: u64,
}

impl Lane {
    /// Reads a whole reply, if it is a lane.
    pub fn parse(reply: &[u8]) -> Option<Self> {
        if reply.len() != REPLY_SIZE {
            return None;
        }
        let mut bytes = reply.strip_prefix(&REPLY_HEADER)?.iter();
        let mut number =
            |size| bytes.by_ref().take(size).fold(0, |high, &byte| high << 8 | u64::from(byte));
        let lane = Self {
            first: number(8),
            stride: number(8),
            start_ms: number(8),
            end_ms: number(8),
            step: number(4),
            tick_ms: number(4),
            renew_ms: number(4),
            width: number(2),
            mask: number(2),
        };
        (lane.step > 0 && lane.tick_ms > 0).then_some(lane)
    }

    /// The lane's lowest ID above `last` at this Unix time.
    #[inline]
    pub fn id(&self, now_ms: u64, last: u64) -> Option<u64> {
        if !(self.start_ms..self.end_ms).contains(&now_ms) {
            return None;
        }
        let tick = (now_ms - self.start_ms) / self.tick_ms;
        let hash = (self.start_ms + tick * self.tick_ms) as u32;
        let hash = (hash ^ (hash >> 16)).wrapping_mul(0x9E37_79B1);
        let hash = (hash ^ (hash >> 15)).wrapping_mul(0x85EB_CA6B);
        let shift = (u64::from(hash >> 22) & self.mask) * self.step;
        let low = self.first.checked_add(tick.checked_mul(self.stride)?)?.checked_add(shift)?;
        let index = if last < low { 0 } else { ((last - low) / self.step).checked_add(1)? };
        (index < self.width).then(|| low.checked_add(index * self.step))?
    }
}
