//! When the head must be signed. The writer signs in the very commit that makes it due, so a
//! verifier can hold any log to the same rule, crashes or not.

use std::time::Duration;

use clawtrail_schemas::Timestamp;
use clawtrail_schemas::events::LogSigned;

/// The events since the last signature.
#[derive(Debug, Default, Clone, Copy)]
pub struct Unsigned {
    count: u64,
    since: Option<Timestamp>,
    has_start_or_stop: bool,
}

impl Unsigned {
    /// Part of the log's format: lowering either would make older logs fail.
    const COUNT_MAX: u64 = 10_000;
    const AGE_MAX: Duration = Duration::from_secs(60);

    pub fn note(&mut self, kind: &str, at: Timestamp) {
        if kind == LogSigned::KIND {
            *self = Self::default();
            return;
        }
        self.count += 1;
        self.since.get_or_insert(at);
        self.has_start_or_stop |= matches!(kind, "gateway.started" | "gateway.stopped");
    }

    pub fn is_due(&self, now: Timestamp) -> bool {
        self.has_start_or_stop
            || self.count >= Self::COUNT_MAX
            || self.since.is_some_and(|since| now.since(since) >= Self::AGE_MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn second(count: i64) -> Timestamp {
        Timestamp::from_millis(count * 1000)
    }

    #[test]
    fn a_signature_is_due_a_minute_after_the_first_unsigned_event_and_never_on_an_idle_log() {
        let mut unsigned = Unsigned::default();
        unsigned.note("turn.started", second(10));
        unsigned.note("turn.ended", second(69));
        assert_eq!([69, 70].map(|now| unsigned.is_due(second(now))), [false, true]);
        unsigned.note("log.signed", second(70));
        assert!(!unsigned.is_due(second(1_000_000)));
    }

    #[test]
    fn a_signature_is_due_after_ten_thousand_events_however_fast_they_come() {
        let mut unsigned = Unsigned::default();
        for _ in 0..10_000 {
            assert!(!unsigned.is_due(second(0)));
            unsigned.note("turn.started", second(0));
        }
        assert!(unsigned.is_due(second(0)));
    }
}
