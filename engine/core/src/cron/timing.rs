//! A schedule as it is asked for, checked and made exact.

use chrono::{DateTime, MappedLocalTime, NaiveDate, NaiveDateTime};
use chrono_tz::Tz;
use clawtrail_schemas::events::Schedule;
use clawtrail_schemas::rpc::{ScheduleKind, ScheduleRequest};
use clawtrail_schemas::{Span, Timestamp};

use super::schedule::{self, Slots};

const EVERY_MS_MIN: u64 = 1_000;
const EXPRESSION_BYTES_MAX: usize = 512;
/// Hourly jobs would otherwise all call their models in the same second.
const HOURLY_STAGGER_MS: u32 = 5 * 60_000;
/// "Now" has passed by the time that it arrives.
const PAST_MS_MAX: i64 = 60_000;
/// In milliseconds, anything less is before 2001, and so was meant as something else.
const EPOCH_MS_MIN: i64 = 1_000_000_000_000;

/// What `asked` leaves out is taken from `old`. An expression is in `usual_zone` unless it says.
pub(super) fn schedule(
    asked: &ScheduleRequest,
    old: Option<&Schedule>,
    usual_zone: Tz,
    now: Timestamp,
) -> Result<Schedule, String> {
    let zone =
        asked.tz.as_deref().filter(|it| !it.trim().is_empty()).map(schedule::zone).transpose()?;
    let (kind, schedule) = match (&asked.at, asked.every_ms, &asked.expr, old) {
        (Some(at), None, None, _) => {
            (ScheduleKind::At, Schedule::At { at: moment(at.as_str(), zone, now)? })
        }
        (None, Some(every_ms), None, _) => {
            (ScheduleKind::Every, every(every_ms, asked.anchor_ms, old, now)?)
        }
        (None, None, Some(expr), _) | (None, None, None, Some(Schedule::Cron { expr, .. })) => {
            let expr = expr.split_whitespace().collect::<Vec<_>>().join(" ");
            (ScheduleKind::Cron, cron(&expr, zone, asked.stagger_ms, old, usual_zone)?)
        }
        _ => return Err("a schedule has exactly one of `at`, `everyMs` and `expr`".to_owned()),
    };
    match asked.kind {
        Some(named) if named != kind => {
            Err("the schedule's `kind` does not fit its keys; leave `kind` out".to_owned())
        }
        _ => Ok(schedule),
    }
}

fn every(
    every_ms: u64,
    anchor_ms: Option<i64>,
    old: Option<&Schedule>,
    now: Timestamp,
) -> Result<Schedule, String> {
    if every_ms < EVERY_MS_MIN {
        return Err("a job can fire at most once a second; give a longer interval".to_owned());
    }
    let kept = match old {
        Some(Schedule::Every { every_ms: same, anchor }) if *same == every_ms => *anchor,
        _ => now,
    };
    Ok(Schedule::Every { every_ms, anchor: anchor_ms.map_or(kept, Timestamp::from_millis) })
}

fn cron(
    expr: &str,
    zone: Option<Tz>,
    stagger_ms: Option<u32>,
    old: Option<&Schedule>,
    usual_zone: Tz,
) -> Result<Schedule, String> {
    let form = "write minute, hour, day, month and weekday, like \"30 7 * * MON-FRI\"";
    if expr.len() > EXPRESSION_BYTES_MAX {
        return Err(format!("the cron expression is over {EXPRESSION_BYTES_MAX} bytes; {form}"));
    }
    schedule::parse(expr).map_err(|error| {
        let error = error.to_string();
        format!("{expr:?} is not a cron expression ({}); {form}", error.trim_end_matches('.'))
    })?;
    let (old_zone, old_stagger) = match old {
        Some(Schedule::Cron { expr: same, tz, stagger_ms }) => {
            (Some(tz.as_str()), (same == expr).then_some(*stagger_ms))
        }
        _ => (None, None),
    };
    let usual_stagger = if is_on_the_hour(expr) { HOURLY_STAGGER_MS } else { 0 };
    Ok(Schedule::Cron {
        expr: expr.to_owned(),
        tz: zone.map(Tz::name).or(old_zone).unwrap_or(usual_zone.name()).to_owned(),
        stagger_ms: stagger_ms.or(old_stagger).unwrap_or(usual_stagger),
    })
}

fn is_on_the_hour(expr: &str) -> bool {
    match expr.split(' ').collect::<Vec<_>>()[..] {
        ["0", hour, _, _, _] | ["0", "0", hour, _, _, _] => hour.starts_with('*') || hour == "0-23",
        [name] => name.eq_ignore_ascii_case("@hourly"),
        _ => false,
    }
}

/// A time with no offset is in `zone`, or else in UTC.
fn moment(text: &str, zone: Option<Tz>, now: Timestamp) -> Result<Timestamp, String> {
    let text = text.trim();
    if let Ok(millis @ EPOCH_MS_MIN..) = text.parse() {
        let time = Some(Timestamp::from_millis(millis)).filter(|time| time.millis() == millis);
        return time
            .ok_or_else(|| "`at` is past the year 9999; give it in milliseconds".to_owned());
    }
    if let Ok(Span(wait)) = text.trim_start_matches('+').parse() {
        return Ok(now + wait);
    }
    let text = text.to_uppercase().replace('T', " ");
    let with_offset = ["%F %T%.f %#z", "%F %R %#z"].map(|it| DateTime::parse_from_str(&text, it));
    if let Some(time) = with_offset.into_iter().flatten().next() {
        return Ok(Timestamp::from_millis(time.timestamp_millis()));
    }
    let local = ["%F %T%.f", "%F %R"].map(|format| NaiveDateTime::parse_from_str(&text, format));
    let day = NaiveDate::parse_from_str(&text, "%F").map(NaiveDateTime::from);
    let local = local.into_iter().chain([day]).flatten().next().ok_or(
        "`at` is no time; write one like 2027-01-02T14:00:00+01:00 or \"2027-01-02 14:00\", or a wait like 20m",
    )?;
    match local.and_local_timezone(zone.unwrap_or(chrono_tz::UTC)) {
        MappedLocalTime::Single(time) => Ok(Timestamp::from_millis(time.timestamp_millis())),
        _ => {
            Err(format!("the clocks change at {local} in that zone; give the time with its offset"))
        }
    }
}

pub(super) fn first_slot(slots: &Slots, now: Timestamp) -> Result<Timestamp, String> {
    match slots {
        Slots::Once(at) if at.millis() >= now.millis() - PAST_MS_MAX => Ok(*at),
        Slots::Once(at) => {
            Err(format!("{at} is in the past, as it is now {now}; give a later time"))
        }
        _ => {
            slots.after(now).ok_or_else(|| "that schedule never fires; check its dates".to_owned())
        }
    }
}

#[cfg(test)]
mod tests {
    use clawtrail_awkward::cases;

    use super::*;

    #[test]
    fn a_moment_is_the_same_in_every_spelling_and_zone() {
        let now = Timestamp::from_millis(1_800_000_000_000);
        cases(500, |dice| {
            let minutes = dice.within(0..50_000_000);
            let time = now + std::time::Duration::from_mins(minutes as u64);
            let zone = dice.pick(&[Tz::UTC, Tz::Asia__Kathmandu, Tz::Australia__Lord_Howe]);
            let local = time.to_utc().with_timezone(&zone);
            let (wait, millis) = (format!("+{minutes}m"), time.millis().to_string());
            for text in [time.to_string(), local.to_rfc3339(), wait, millis] {
                assert_eq!(moment(&dice.retyped(&text), Some(zone), now), Ok(time), "{text}");
                if let Ok(other) = moment(&dice.damaged(&text), Some(zone), now) {
                    assert_eq!(moment(&other.to_string(), None, now), Ok(other));
                }
            }
            match moment(&local.format("%F %R").to_string(), Some(zone), now) {
                Ok(read) => assert_eq!(read, time),
                Err(refusal) => assert!(refusal.contains("the clocks change"), "{refusal}"),
            }
        });
    }
}
