//! The only place that reads the wall clock.

use clawtrail_schemas::Timestamp;

pub(crate) fn now() -> Timestamp {
    Timestamp::from_millis(chrono::Utc::now().timestamp_millis())
}
