//! A point in the log, as people type it.

use std::str::FromStr;
use std::time::Duration;

use chrono::{DateTime, Local, MappedLocalTime, NaiveDate, NaiveDateTime};
use clawtrail_schemas::{Pattern, Seq, Timestamp};
use serde::Deserialize;

use crate::clock;
use crate::history::History;
use crate::log::LogError;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Pattern")]
pub(crate) enum When {
    Position(Seq),
    /// All that was typed covers a stretch: a date is a whole day, `14:00` a whole minute.
    Time {
        from: Timestamp,
        before: Timestamp,
    },
}

impl When {
    /// For the help of a command that takes one as `T`.
    pub const HELP: &str = "T is a position (42), a time (2027-01-02, \"2027-01-02 14:00\", \
        RFC 3339) or an age (90s, 15m, 2h, 7d).";

    pub async fn position_before(self, log: &impl History) -> Result<Seq, LogError> {
        match self {
            Self::Position(seq) => Ok(seq.previous()),
            Self::Time { from, .. } => log.position_before(from).await,
        }
    }

    pub async fn last_position(self, log: &impl History) -> Result<Seq, LogError> {
        match self {
            Self::Position(seq) => Ok(seq),
            Self::Time { before, .. } => log.position_before(before).await,
        }
    }

    fn stretch(from: Timestamp, millis: u64) -> Self {
        Self::Time { from, before: from + Duration::from_millis(millis) }
    }
}

/// By way of a pattern, so that a position may be a number in JSON.
impl TryFrom<Pattern> for When {
    type Error = String;

    fn try_from(text: Pattern) -> Result<Self, String> {
        text.as_str().parse()
    }
}

impl FromStr for When {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_uppercase();
        if let Ok(position) = text.parse() {
            return Ok(Self::Position(Seq(position)));
        }
        if let Some(age) = age_millis(&text).or((text == "NOW").then_some(0)) {
            return Ok(Self::stretch(Timestamp::from_millis(clock::now().millis() - age), 1));
        }
        let second_or_less = if text.contains('.') { 1 } else { 1_000 };
        if let Ok(time) = DateTime::parse_from_rfc3339(&text) {
            return Ok(Self::stretch(
                Timestamp::from_millis(time.timestamp_millis()),
                second_or_less,
            ));
        }
        let text = text.replace('T', " ");
        for (format, millis) in
            [("%Y-%m-%d %H:%M:%S%.f", second_or_less), ("%Y-%m-%d %H:%M", 60_000)]
        {
            if let Ok(time) = NaiveDateTime::parse_from_str(&text, format) {
                return Ok(Self::stretch(local(time)?, millis));
            }
        }
        let unknown = "write a position (42), a time (2027-01-02 14:00) or an age (2h)";
        let day = NaiveDate::parse_from_str(&text, "%Y-%m-%d").map_err(|_| unknown)?;
        let next_day = day.succ_opt().ok_or(unknown)?;
        Ok(Self::Time { from: local(day.into())?, before: local(next_day.into())? })
    }
}

fn age_millis(text: &str) -> Option<i64> {
    let units = [('S', 1), ('M', 60), ('H', 3_600), ('D', 86_400), ('W', 604_800)];
    units.into_iter().find_map(|(unit, seconds)| {
        let count: u32 = text.strip_suffix(unit)?.trim().parse().ok()?;
        Some(i64::from(count) * seconds * 1_000)
    })
}

fn local(time: NaiveDateTime) -> Result<Timestamp, String> {
    match time.and_local_timezone(Local) {
        MappedLocalTime::Single(time) => Ok(Timestamp::from_millis(time.timestamp_millis())),
        _ => Err(format!(
            "the clocks changed at {time} here; add an offset, as in 2027-01-02T14:00:00+01:00"
        )),
    }
}

#[cfg(test)]
mod tests {
    use clawtrail_awkward::cases;

    use super::*;

    fn span(text: &str) -> (i64, i64) {
        let Ok(When::Time { from, before }) = text.parse() else { panic!("{text} is not a time") };
        (from.millis(), before.millis() - from.millis())
    }

    #[test]
    fn a_time_covers_all_that_was_typed() {
        assert_eq!(span("2027-01-02T00:00:00Z"), (1_798_848_000_000, 1_000));
        assert_eq!(span("2027-01-02t01:00:00.250+01:00"), (1_798_848_000_250, 1));
        let (midnight, day) = span("2027-01-02");
        assert_eq!(day, 86_400_000);
        assert_eq!(span("2027-1-2 14:00"), (midnight + 14 * 3_600_000, 60_000));
    }

    #[test]
    fn a_number_is_a_position_and_an_ambiguous_date_is_refused() {
        assert_eq!("42".parse(), Ok(When::Position(Seq(42))));
        assert_eq!(age_millis("2H"), Some(7_200_000));
        assert_eq!(span("Now").1, 1);
        assert!("01/02/2027".parse::<When>().is_err());
    }

    #[test]
    fn a_time_is_within_the_stretch_of_each_of_its_spellings() {
        cases(300, |dice| {
            let millis = dice.within(1 << 40..1 << 42) as i64;
            let time = Timestamp::from_millis(millis).to_utc().with_timezone(&Local);
            let text = time.format(dice.pick(&["%+", "%F %T", "%FT%R", "%F"])).to_string();
            match dice.retyped(&text).parse() {
                Ok(When::Time { from, before }) => {
                    assert!((from.millis()..before.millis()).contains(&millis), "{text}");
                }
                other => assert!(other.unwrap_err().contains("the clocks changed"), "{text}"),
            }
            if let Ok(When::Time { from, before }) = dice.damaged(&text).parse() {
                assert!(from <= before);
            }
            let position = dice.retyped(&millis.to_string());
            assert_eq!(position.parse(), Ok(When::Position(Seq(millis as u64))));
        });
    }
}
