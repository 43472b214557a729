//! The default deadline of a call.

use std::env;
use std::time::Duration;

const DEFAULT: Duration = Duration::from_secs(5);
const MAX_MS: f64 = 86_400_000.0;

/// Reads `IDGEN_TIMEOUT`. The error is a message for each call to report.
pub fn from_environment() -> Result<Duration, String> {
    let Some(value) = env::var_os("IDGEN_TIMEOUT").filter(|value| !value.is_empty()) else {
        return Ok(DEFAULT);
    };
    let text = value.to_string_lossy();
    parse(&text).ok_or_else(|| {
        format!("IDGEN_TIMEOUT is \"{text}\": use a time from 1ms to 86400s, such as 250ms or 1.5s")
    })
}

fn parse(text: &str) -> Option<Duration> {
    let (number, unit_ms) = match text.strip_suffix("ms") {
        Some(number) => (number, 1.0),
        None => (text.strip_suffix('s')?, 1000.0),
    };
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    if !number.splitn(2, '.').all(is_digits) {
        return None;
    }
    let ms = number.parse::<f64>().ok()? * unit_ms;
    (1.0..=MAX_MS).contains(&ms).then(|| Duration::from_secs_f64(ms / 1000.0))
}
