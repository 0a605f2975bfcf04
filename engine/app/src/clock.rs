//! The only place that reads the wall clock.

use std::time::Instant;

use clawtrail_core::Moment;
use clawtrail_schemas::Timestamp;

pub(crate) fn now() -> Timestamp {
    Timestamp::from_millis(chrono::Utc::now().timestamp_millis())
}

pub(crate) fn moment(now: Timestamp) -> Moment {
    let utc_offset_seconds = chrono::Local::now().offset().local_minus_utc();
    Moment { now, utc_offset_seconds, entropy: rand::random() }
}

/// The host's, which `TZ` overrides here as it does for the offset.
pub(crate) fn time_zone() -> Option<chrono_tz::Tz> {
    let chosen =
        std::env::var("TZ").ok().and_then(|name| name.trim_start_matches(':').parse().ok());
    chosen.or_else(|| iana_time_zone::get_timezone().ok()?.parse().ok())
}

/// The log's time, which can neither run backwards nor stand still, since timers go by it. While
/// the wall clock is behind, it runs at half speed until the two agree again.
pub(crate) struct Clock {
    /// The last time that it was not ahead of the wall clock, or else the log's last time.
    anchor: (Timestamp, Instant),
}

impl Clock {
    pub fn after(last_event: Timestamp) -> Self {
        Self { anchor: (last_event, Instant::now()) }
    }

    pub fn now(&mut self) -> Timestamp {
        self.at(now(), Instant::now())
    }

    fn at(&mut self, wall: Timestamp, instant: Instant) -> Timestamp {
        let slowed = self.anchor.0 + instant.duration_since(self.anchor.1) / 2;
        if wall >= slowed {
            self.anchor = (wall, instant);
        }
        wall.max(slowed)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn time_goes_on_when_the_wall_clock_is_set_back_and_rejoins_it_later() {
        let (start, seconds) = (Instant::now(), |count: i64| Timestamp::from_millis(count * 1000));
        let mut clock = Clock { anchor: (seconds(100), start) };
        let mut read = |elapsed: u64| {
            clock.at(seconds(90 + elapsed as i64), start + Duration::from_secs(elapsed))
        };
        assert_eq!([0, 10, 20, 30].map(&mut read), [100, 105, 110, 120].map(seconds));
    }
}
