//! The one rule for trying again.

use std::time::Duration;

use crate::Error;

const FIRST_PAUSE: Duration = Duration::from_millis(1);
const MAX_PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq)]
pub enum Patience {
    UntilDeadline,
    /// For a call that has something better to do than to pause.
    Quick,
}

pub enum Step {
    /// The call ends with this failure.
    Fail,
    /// The call's time or patience has run out.
    GiveUp,
    RetryAfter(Duration),
}

/// Decides what follows a failed attempt. `last_pause` is `None` after a call's first.
pub fn decide(
    failure: &Error,
    last_pause: Option<Duration>,
    patience: Patience,
    counter_is_failing: bool,
) -> Step {
    match failure {
        Error::Timeout => Step::GiveUp,
        Error::Store(_) if counter_is_failing => Step::Fail,
        _ if !failure.is_retryable() => Step::Fail,
        // An idle connection that a restart has ended is the usual case.
        Error::Connection { .. } if last_pause.is_none() => Step::RetryAfter(Duration::ZERO),
        _ if patience == Patience::Quick => Step::GiveUp,
        _ => Step::RetryAfter((2 * last_pause.unwrap_or_default()).clamp(FIRST_PAUSE, MAX_PAUSE)),
    }
}
