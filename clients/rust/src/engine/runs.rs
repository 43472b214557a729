use crate::{number, Error, Result};

const RUN_SIZE: usize = 16;

/// The numbers in one reply, kept as the daemon sent them.
#[derive(Default)]
pub struct Runs {
    /// From the highest to the lowest.
    runs: Vec<Run>,
    pub highest: u64,
}

struct Run {
    first: u64,
    length: u64,
    step: u64,
}

impl Run {
    /// The run's last value, if it has any and they rise within 64 bits.
    fn last(&self) -> Option<u64> {
        let last = self.first.checked_add(self.length.checked_sub(1)? * self.step)?;
        (self.length == 1 || self.step > 0).then_some(last)
    }
}

impl Runs {
    /// Checks that the body holds 1 to `count` strictly rising values.
    pub fn parse(body: &[u8], count: u32) -> Result<Self> {
        Self::parse_above(None, body, count)
    }

    pub fn parse_above(floor: Option<u64>, body: &[u8], count: u32) -> Result<Self> {
        let read = |bytes: &[u8]| Run {
            first: number(&bytes[..8]),
            length: number(&bytes[8..12]),
            step: number(&bytes[12..]),
        };
        let runs: Vec<_> = body.chunks_exact(RUN_SIZE).rev().map(read).collect();
        let total: u64 = runs.iter().map(|run| run.length).sum();
        if runs.len() * RUN_SIZE != body.len() || !(1..=count.into()).contains(&total) {
            return Err(Error::Protocol(format!("not whole runs of 1 to {count} values")));
        }
        let mut highest = floor;
        for run in runs.iter().rev() {
            highest = run.last().filter(|_| Some(run.first) > highest);
            if highest.is_none() {
                return Err(Error::Protocol(format!("the values from {} do not rise", run.first)));
            }
        }
        Ok(Self { runs, highest: highest.unwrap_or_default() })
    }
}

impl Iterator for Runs {
    type Item = u64;

    #[inline]
    fn next(&mut self) -> Option<u64> {
        let run = self.runs.last_mut()?;
        let value = run.first;
        if run.length == 1 {
            self.runs.pop();
        } else {
            run.first += run.step;
            run.length -= 1;
        }
        Some(value)
    }
}
