//! When a job's slots are.

use std::time::Duration;

use chrono_tz::Tz;
use clawtrail_projections::Job;
use clawtrail_schemas::events::{Hours, Schedule};
use clawtrail_schemas::{Digest, JobId, TimeOfDay, Timestamp};
use croner::Cron;
use croner::errors::CronError;
use croner::parser::{CronParser, FixedTimeRule, Year};

/// Each is a search, and a job that fires every second misses a great many in a week.
const COUNTED_MAX: usize = 1_000;
const MINUTE: Duration = Duration::from_mins(1);
const MINUTES_OF_TWO_DAYS: u32 = 2 * 24 * 60;

/// A schedule, ready to be asked.
pub(super) enum Slots {
    Once(Timestamp),
    Every {
        period: i64,
        anchor: i64,
    },
    Cron {
        pattern: Box<Cron>,
        zone: Tz,
        delay: i64,
    },
    /// This build cannot read it.
    Never,
}

/// As in Vixie cron, a time of day with no wildcard fires once in a repeated hour, and just after a skipped one.
pub(super) fn parse(expression: &str) -> Result<Cron, CronError> {
    let parser = CronParser::builder().year(Year::Disallowed).sloppy_ranges(true);
    parser.fixed_time_rule(FixedTimeRule::NoWildcard).build().parse(expression)
}

pub fn zone(name: &str) -> Result<Tz, String> {
    Tz::from_str_insensitive(name.trim()).map_err(|_| {
        let name: String = name.chars().take(64).collect();
        format!("there is no time zone {name:?}; use an IANA name, like Europe/Lisbon or UTC")
    })
}

impl Slots {
    pub fn new(job: &JobId, schedule: &Schedule) -> Self {
        match schedule {
            Schedule::At { at } => Self::Once(*at),
            Schedule::Every { every_ms, anchor } => {
                let period = i64::try_from(*every_ms).unwrap_or(i64::MAX).max(1);
                Self::Every { period, anchor: anchor.millis() }
            }
            Schedule::Cron { expr, tz, stagger_ms } => {
                let chance = u32::from_be_bytes(Digest::of(job.as_str().as_bytes()).prefix());
                let delay = i64::from(chance.checked_rem(*stagger_ms).unwrap_or(0)) / 1000 * 1000;
                let both = parse(expr).ok().zip(zone(tz).ok());
                both.map_or(Self::Never, |(it, zone)| Self::Cron {
                    pattern: it.into(),
                    zone,
                    delay,
                })
            }
        }
    }

    pub fn after(&self, time: Timestamp) -> Option<Timestamp> {
        let now = time.millis();
        let slot = match self {
            Self::Once(at) => at.millis(),
            Self::Every { anchor, .. } if now < *anchor => *anchor,
            Self::Every { period, anchor } => {
                anchor.checked_add(((now - anchor) / period + 1).checked_mul(*period)?)?
            }
            Self::Cron { pattern, zone, delay } => {
                let second = Timestamp::from_millis((now - delay) / 1000 * 1000);
                let local = second.to_utc().with_timezone(zone);
                pattern.find_next_occurrence(&local, false).ok()?.timestamp_millis() + delay
            }
            Self::Never => return None,
        };
        Some(Timestamp::from_millis(slot)).filter(|it| *it > time && it.millis() == slot)
    }

    pub fn from(&self, time: Timestamp) -> Option<Timestamp> {
        self.after(Timestamp::from_millis(time.millis() - 1))
    }

    /// `first`, which need not be one of the schedule's own, and those after it.
    pub fn starting(&self, first: Option<Timestamp>) -> impl Iterator<Item = Timestamp> {
        std::iter::successors(first, |slot| self.after(*slot))
    }

    /// From `first` until before `end`.
    pub fn count(&self, first: Timestamp, end: Timestamp) -> u64 {
        if let (Self::Every { period, .. }, Some(second)) = (self, self.after(first)) {
            return 1 + (end.since(second).as_millis() as u64).div_ceil(period.unsigned_abs());
        }
        self.starting(Some(first)).take_while(|slot| *slot < end).take(COUNTED_MAX).count() as u64
    }
}

/// The first moment from `time` on that is within the hours. `None` if none ever is.
pub(super) fn opening(hours: Option<&Hours>, time: Timestamp) -> Option<Timestamp> {
    let Some(Hours { start, end, tz }) = hours else { return Some(time) };
    let zone = zone(tz).ok()?;
    let is_within = |time: &Timestamp| {
        let local = TimeOfDay::of(&time.to_utc().with_timezone(&zone));
        if start <= end {
            (*start..*end).contains(&local)
        } else {
            !(*end..*start).contains(&local)
        }
    };
    // A minute at a time, so that no change of the clocks can be got wrong.
    let minute = Timestamp::from_millis(time.millis() / 60_000 * 60_000);
    let later = (1..=MINUTES_OF_TWO_DAYS).map(|count| minute + MINUTE * count);
    [time].into_iter().chain(later).find(is_within)
}

/// When it will fire, if no run fails or overlaps.
pub fn next_firings(job: &Job, count: usize) -> Vec<Timestamp> {
    let (slots, hours) = (Slots::new(&job.id, &job.spec.schedule), job.spec.active_hours.as_ref());
    let first = match (job.next_at, job.not_before) {
        (Some(slot), Some(time)) if slot < time => slots.from(time),
        (slot, _) => slot,
    };
    let first = first.and_then(|slot| opening(hours, slot));
    let firings = std::iter::successors(first, |slot| opening(hours, slots.after(*slot)?));
    firings.take(count).collect()
}
