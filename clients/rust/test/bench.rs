//! Measures one thread that calls `next` once per ID. Its argument is the number of seconds.

use std::error::Error;
use std::time::Instant;

use idgen::Client;

const CALLS_PER_CLOCK_READ: u64 = 4096;
const WARM_UP_SECONDS: f64 = 0.2;

fn main() -> Result<(), Box<dyn Error>> {
    let seconds = std::env::args().nth(1).ok_or("usage: bench SECONDS")?.parse()?;
    let client = Client::new();
    per_second(&client, WARM_UP_SECONDS)?;
    println!("{{\"per_second\":{:.0}}}", per_second(&client, seconds)?);
    Ok(())
}

fn per_second(client: &Client, seconds: f64) -> idgen::Result<f64> {
    let mut last = client.next()?;
    let mut calls = 0;
    let start = Instant::now();
    while start.elapsed().as_secs_f64() < seconds {
        for _ in 0..CALLS_PER_CLOCK_READ {
            let id = client.next()?;
            assert!(id > last, "{id} came after {last}");
            last = id;
        }
        calls += CALLS_PER_CLOCK_READ;
    }
    Ok(calls as f64 / start.elapsed().as_secs_f64())
}
