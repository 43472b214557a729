use crate::number;

/// The size of a reply that holds a lane, with its header.
pub const REPLY_SIZE: usize = 56;
const REPLY_HEADER: [u8; 8] = [0xD1, 0, 0, 0, 0, 0, 0, 48];

/// A few IDs in each of the coming ticks, which the daemon has set aside for one client.
pub struct Lane {
    first: u64,
    stride: u64,
    pub start_ms: u64,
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
        let body = reply.strip_prefix(&REPLY_HEADER).filter(|_| reply.len() == REPLY_SIZE)?;
        let lane = Self {
            first: number(&body[..8]),
            stride: number(&body[8..16]),
            start_ms: number(&body[16..24]),
            end_ms: number(&body[24..32]),
            step: number(&body[32..36]),
            tick_ms: number(&body[36..40]),
            renew_ms: number(&body[40..44]),
            width: number(&body[44..46]),
            mask: number(&body[46..]),
        };
        (lane.stride > 0 && lane.step > 0 && lane.tick_ms > 0).then_some(lane)
    }

    /// The lane's lowest ID above `last`, in the ticks of the `back_ms` up to this Unix time,
    /// which must be before `end_ms`.
    #[inline]
    pub fn id(&self, now_ms: u64, last: u64, back_ms: u64) -> Option<u64> {
        let newest = now_ms.checked_sub(self.start_ms)? / self.tick_ms;
        let oldest = newest.saturating_sub((back_ms / self.tick_ms).saturating_sub(1));
        let tick_of_last = last.saturating_sub(self.first) / self.stride;
        (oldest.max(tick_of_last)..=newest).find_map(|tick| self.id_in_tick(tick, last))
    }

    #[inline]
    fn id_in_tick(&self, tick: u64, last: u64) -> Option<u64> {
        let hash = (self.start_ms + tick * self.tick_ms) as u32;
        let hash = (hash ^ (hash >> 16)).wrapping_mul(0x9E37_79B1);
        let hash = (hash ^ (hash >> 15)).wrapping_mul(0x85EB_CA6B);
        let shift = (u64::from(hash >> 22) & self.mask) * self.step;
        let low = self.first.checked_add(tick.checked_mul(self.stride)?)?.checked_add(shift)?;
        let index = if last < low { 0 } else { ((last - low) / self.step).checked_add(1)? };
        (index < self.width).then(|| low.checked_add(index * self.step))?
    }
}
