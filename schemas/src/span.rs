//! Lengths of time and times of day, as people write them.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use chrono::{NaiveTime, Timelike};
use serde::{Deserialize, Serialize};

use crate::Pattern;

const SPAN_BYTES_MAX: usize = 128;
const DIGITS_MAX: usize = 10;

/// Such as `90s`, `30m`, `1h 30m` or `2d`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Pattern", into = "String")]
pub struct Span(pub Duration);

impl Span {
    pub fn millis(self) -> u64 {
        u64::try_from(self.0.as_millis()).unwrap_or(u64::MAX)
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // A capital M would be a month.
        let text = text.trim().to_lowercase();
        let span = is_modest(&text).then(|| humantime::parse_duration(&text).ok()).flatten();
        span.filter(|span| u64::try_from(span.as_millis()).is_ok()).map(Self).ok_or_else(|| {
            "this is no length of time: write it with a unit, like 90s, 30m, 2h or 1d".to_owned()
        })
    }
}

/// humantime panics on a sum of just 2^64 seconds, which so few digits cannot reach.
fn is_modest(text: &str) -> bool {
    // It reads a number across spaces.
    let mut numbers = text.split(|it: char| !it.is_ascii_digit() && !it.is_whitespace());
    let is_short = |number: &str| number.bytes().filter(u8::is_ascii_digit).count() <= DIGITS_MAX;
    text.len() <= SPAN_BYTES_MAX && numbers.all(is_short)
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(f)
    }
}

/// `07:30`. The end of a day is `24:00`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "Pattern", into = "String")]
pub struct TimeOfDay {
    minutes: u32,
}

impl TimeOfDay {
    pub fn of(time: &impl Timelike) -> Self {
        Self { minutes: time.hour() * 60 + time.minute() }
    }
}

impl FromStr for TimeOfDay {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match (text.trim(), NaiveTime::parse_from_str(text.trim(), "%H:%M")) {
            ("24:00", _) => Ok(Self { minutes: 24 * 60 }),
            (_, Ok(time)) => Ok(Self::of(&time)),
            _ => Err(r#"this is no time of day: write it like "07:30" or "22:00""#.to_owned()),
        }
    }
}

impl fmt::Display for TimeOfDay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:02}:{:02}", self.minutes / 60, self.minutes % 60)
    }
}

macro_rules! written_as_text {
    ($($name:ident),*) => {$(
        impl TryFrom<Pattern> for $name {
            type Error = String;

            fn try_from(text: Pattern) -> Result<Self, String> {
                text.as_str().parse()
            }
        }

        impl From<$name> for String {
            fn from(value: $name) -> Self {
                value.to_string()
            }
        }
    )*};
}

written_as_text!(Span, TimeOfDay);
