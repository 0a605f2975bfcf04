//! How long a provider asks us to wait.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;

use crate::providers::failure::Wording;

/// The longest usage window there is. It also keeps nonsense out of the engine's arithmetic.
const WAIT_MAX: Duration = Duration::from_secs(31 * 24 * 3600);

pub(super) fn find(headers: &HeaderMap, body: &Wording, now: SystemTime) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let in_milliseconds = || Some(seconds(header("retry-after-ms")?)? / 1000);
    let in_seconds = || seconds(header("retry-after")?);
    let as_date = || {
        let date = httpdate::parse_http_date(header("retry-after")?).ok()?;
        Some(date.duration_since(now).unwrap_or_default())
    };
    let in_body = || seconds(body.after(r#""retrydelay":""#).next()?.split_once("s\"")?.0);
    let wait = in_milliseconds().or_else(in_seconds).or_else(as_date).or_else(in_body)?;
    Some(wait.min(WAIT_MAX))
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}

#[cfg(test)]
mod tests {
    use clawtrail_awkward::cases;

    use super::*;

    fn wait(retry_after: &str) -> Option<u64> {
        let now = httpdate::parse_http_date("Sat, 02 Jan 2027 12:00:00 GMT").unwrap();
        let mut headers = HeaderMap::new();
        headers.insert("retry-after", retry_after.parse().unwrap());
        find(&headers, &Wording::of(""), now).map(|wait| wait.as_secs())
    }

    #[test]
    fn a_date_counts_from_now_and_one_in_the_past_means_at_once() {
        assert_eq!(wait("Sat, 02 Jan 2027 12:01:30 GMT"), Some(90));
        assert_eq!(wait("Sat, 02 Jan 2027 11:00:00 GMT"), Some(0));
    }

    #[test]
    fn nonsense_is_ignored_or_bounded() {
        assert_eq!(["soon", "-1", "NaN", "inf", ""].map(wait), [None; 5]);
        assert_eq!(wait("1e15"), Some(WAIT_MAX.as_secs()));
    }

    #[test]
    fn a_wait_in_seconds_is_kept_up_to_the_longest() {
        cases(300, |dice| {
            let seconds = dice.within(0..2 * WAIT_MAX.as_secs() as usize) as u64;
            assert_eq!(wait(&format!(" {seconds}.5 ")), Some(seconds.min(WAIT_MAX.as_secs())));
            let nonsense = dice.join(&["9", "e", "-", ".", "inf", "999"]);
            assert!(wait(&nonsense) <= Some(WAIT_MAX.as_secs()), "{nonsense}");
        });
    }
}
