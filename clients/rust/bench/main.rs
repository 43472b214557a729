//! Measures one thread that calls the client, either flat out or at intervals beside a peer.
//! daemon/test/conformance/README.md defines its arguments and output.

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};
use std::{env, thread};

use idgen::Client;
use uuid::Uuid;

const CALLS_PER_CLOCK_READ: u32 = 4096;
const WARM_UP_SECONDS: f64 = 0.2;

fn main() -> Result<(), Box<dyn Error>> {
    let client = Client::new();
    match &env::args().skip(1).collect::<Vec<_>>()[..] {
        [seconds] => {
            per_second(&client, WARM_UP_SECONDS)?;
            println!("{{\"per_second\":{:.0}}}", per_second(&client, seconds.parse()?)?);
        }
        [mode, warm, seconds, interval_ms, burst, work @ ..] if mode == "paced" => {
            let pace = Pace {
                warm: warm.parse()?,
                seconds: seconds.parse()?,
                interval: Duration::try_from_secs_f64(interval_ms.parse::<f64>()? / 1000.0)?,
                burst: burst.parse()?,
            };
            match work.first().map_or("id", String::as_str) {
                "id" => pace.compare(rising_ids(&client), Uuid::new_v4)?,
                "uuid4" => pace.compare(|| client.next_uuid4(), Uuid::new_v4)?,
                "uuid7" => pace.compare(|| client.next_uuid7(), Uuid::now_v7)?,
                #[cfg(feature = "bson")]
                "objectid" => pace.compare(|| client.next_object_id(), bson::oid::ObjectId::new)?,
                "token" => pace.compare(|| client.next_token(32, None), || nanoid::nanoid!(32))?,
                _ => Err("WORK is id, uuid4, uuid7, objectid or token")?,
            }
        }
        _ => Err("usage: bench SECONDS | paced WARM_SECONDS SECONDS INTERVAL_MS BURST [WORK]")?,
    }
    Ok(())
}

/// Returns a function that draws an ID, and checks that it is above the one before.
fn rising_ids(client: &Client) -> impl FnMut() -> idgen::Result<u64> + '_ {
    let mut last = 0;
    move || {
        let id = client.next()?;
        assert!(id > last, "{id} came after {last}");
        last = id;
        Ok(id)
    }
}

fn per_second(client: &Client, seconds: f64) -> idgen::Result<f64> {
    let mut draw = rising_ids(client);
    let mut calls = 0.0;
    let start = Instant::now();
    while start.elapsed().as_secs_f64() < seconds {
        (0..CALLS_PER_CLOCK_READ).try_for_each(|_| draw().map(drop))?;
        calls += f64::from(CALLS_PER_CLOCK_READ);
    }
    Ok(calls / start.elapsed().as_secs_f64())
}

struct Pace {
    warm: f64,
    seconds: f64,
    interval: Duration,
    burst: u32,
}

impl Pace {
    fn compare<A, B>(
        &self,
        mut ours: impl FnMut() -> idgen::Result<A>,
        peer: impl Fn() -> B,
    ) -> idgen::Result<()> {
        let (mut our_samples, mut peer_samples) = (Vec::new(), Vec::new());
        let start = Instant::now();
        while our_samples.is_empty() || start.elapsed().as_secs_f64() < self.warm + self.seconds {
            let is_warm = start.elapsed().as_secs_f64() >= self.warm;
            let times = (self.sample(&mut ours)?, self.sample(|| Ok(peer()))?);
            if is_warm {
                our_samples.push(times.0);
                peer_samples.push(times.1);
            }
        }
        println!("{{{},{}}}", summary("idgen", our_samples), summary("uuid", peer_samples));
        Ok(())
    }

    fn sample<T>(&self, mut call: impl FnMut() -> idgen::Result<T>) -> idgen::Result<Duration> {
        thread::sleep(self.interval / 2);
        let before = Instant::now();
        for _ in 0..self.burst {
            black_box(call()?);
        }
        Ok(before.elapsed() / self.burst)
    }
}

fn summary(name: &str, mut samples: Vec<Duration>) -> String {
    samples.sort();
    let median = samples[samples.len() / 2].as_nanos();
    let mean = samples.iter().sum::<Duration>().as_nanos() / samples.len() as u128;
    format!("\"{name}_median_ns\":{median},\"{name}_mean_ns\":{mean}")
}
