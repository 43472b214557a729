use std::collections::VecDeque;

use crate::{values, Error, Result};

/// The numbers in one reply, kept as the daemon sent them.
pub struct Runs {
    runs: VecDeque<Run>,
    highest: u64,
}

struct Run {
    first: u64,
    length: u64,
    step: u64,
}

impl From<[u8; 16]> for Run {
    fn from(bytes: [u8; 16]) -> Self {
        let bits = u128::from_be_bytes(bytes);
        Self {
            first: (bits >> 64) as u64,
            length: u64::from((bits >> 32) as u32),
            step: u64::from(bits as u32),
        }
    }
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
        let runs: Vec<Run> = values::arrays(body, count)?;
        if runs.iter().map(|run| run.length).sum::<u64>() > count.into() {
            return Err(Error::Protocol(format!("more than the {count} values asked for")));
        }
        let mut highest = None;
        for run in &runs {
            highest = run.last().filter(|_| Some(run.first) > highest);
            if highest.is_none() {
                return Err(Error::Protocol(format!("the values from {} do not rise", run.first)));
            }
        }
        Ok(Self { runs: runs.into(), highest: highest.unwrap_or_default() })
    }

    /// The first value; for use before any is taken.
    pub fn lowest(&self) -> u64 {
        self.runs[0].first
    }

    pub fn skip_rest(&mut self) {
        self.runs.clear();
    }

    pub fn highest(&self) -> u64 {
        self.highest
    }
}

impl Iterator for Runs {
    type Item = u64;

    fn next(&mut self) -> Option<u64> {
        let run = self.runs.front_mut()?;
        let value = run.first;
        if run.length == 1 {
            self.runs.pop_front();
        } else {
            run.first += run.step;
            run.length -= 1;
        }
        Some(value)
    }
}
