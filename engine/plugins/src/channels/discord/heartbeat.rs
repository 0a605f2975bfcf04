//! When the next heartbeat is due, and whether an earlier one has gone unanswered.

use std::time::Duration;

use tokio::time::Instant;

/// Discord allows 120 frames a minute.
const PERIOD_MIN: Duration = Duration::from_millis(600);
/// For the answer to come before the engine gives up on the connection.
const STALL_MARGIN: Duration = Duration::from_secs(10);

pub(super) struct Heartbeat {
    pub due: Instant,
    interval: Duration,
    period: Duration,
    unanswered_since: Option<Instant>,
}

impl Heartbeat {
    /// An idle connection hears nothing but the answers, so a short stall limit needs early beats.
    pub fn new(interval: Duration, stall_limit: Duration) -> Self {
        let quiet_max = stall_limit.saturating_sub(STALL_MARGIN).max(stall_limit / 2);
        let period = interval.min(quiet_max).max(PERIOD_MIN);
        let due = Instant::now() + period.mul_f64(rand::random());
        Self { due, interval, period, unanswered_since: None }
    }

    pub fn note_sent(&mut self) {
        let now = Instant::now();
        self.due = now + self.period;
        self.unanswered_since.get_or_insert(now);
    }

    pub fn note_answered(&mut self) {
        self.unanswered_since = None;
    }

    pub fn is_overdue(&self) -> bool {
        self.unanswered_since.is_some_and(|time| time.elapsed() >= self.interval)
    }
}
