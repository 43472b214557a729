//! Measures one thread that calls `next`, either flat out or at intervals beside the uuid crate.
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
        [mode, warm, seconds, interval_ms, burst] if mode == "paced" => {
            let interval = Duration::try_from_secs_f64(interval_ms.parse::<f64>()? / 1000.0)?;
            paced(&client, warm.parse()?, seconds.parse()?, interval, burst.parse()?)?;
        }
        _ => Err("usage: bench SECONDS | paced WARM_SECONDS SECONDS INTERVAL_MS BURST")?,
    }
    Ok(())
}

/// Draws IDs, checks that they rise from `last`, and returns the highest.
fn draw(client: &Client, count: u32, mut last: u64) -> idgen::Result<u64> {
    for _ in 0..count {
        let id = client.next()?;
        assert!(id > last, "{id} came after {last}");
        last = id;
    }
    Ok(last)
}

fn per_second(client: &Client, seconds: f64) -> idgen::Result<f64> {
    let mut last = client.next()?;
    let mut calls = 0.0;
    let start = Instant::now();
    while start.elapsed().as_secs_f64() < seconds {
        last = draw(client, CALLS_PER_CLOCK_READ, last)?;
        calls += f64::from(CALLS_PER_CLOCK_READ);
    }
    Ok(calls / start.elapsed().as_secs_f64())
}

fn paced(
    client: &Client,
    warm: f64,
    seconds: f64,
    interval: Duration,
    burst: u32,
) -> idgen::Result<()> {
    let (mut id_samples, mut uuid_samples) = (Vec::new(), Vec::new());
    let mut last = 0;
    let start = Instant::now();
    while id_samples.is_empty() || start.elapsed().as_secs_f64() < warm + seconds {
        let is_warm = start.elapsed().as_secs_f64() >= warm;
        thread::sleep(interval / 2);
        let before = Instant::now();
        last = draw(client, burst, last)?;
        let id_time = before.elapsed();

        thread::sleep(interval / 2);
        let before = Instant::now();
        for _ in 0..burst {
            black_box(Uuid::new_v4());
        }
        let uuid_time = before.elapsed();
        if is_warm {
            id_samples.push(id_time / burst);
            uuid_samples.push(uuid_time / burst);
        }
    }
    println!("{{{},{}}}", summary("idgen", id_samples), summary("uuid", uuid_samples));
    Ok(())
}

fn summary(name: &str, mut samples: Vec<Duration>) -> String {
    samples.sort();
    let median = samples[samples.len() / 2].as_nanos();
    let mean = samples.iter().sum::<Duration>().as_nanos() / samples.len() as u128;
    format!("\"{name}_median_ns\":{median},\"{name}_mean_ns\":{mean}")
}
