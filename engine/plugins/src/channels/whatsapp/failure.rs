//! Meta's error codes: whether to try again, and what an operator can do.

use std::time::Duration;

use clawtrail_sdk::http::StatusCode;
use clawtrail_sdk::schemas::events::SendFailure;
use clawtrail_sdk::schemas::step::SendError;
use serde::Deserialize;

// No refusal says how long to wait, so each wait follows the period that its limit is counted in.
const THROUGHPUT_WAIT: Duration = Duration::from_secs(2);
const SAME_PERSON_WAIT: Duration = Duration::from_secs(6);
const HOURLY_QUOTA_WAIT: Duration = Duration::from_mins(5);

#[derive(Deserialize)]
struct Refusal {
    error: GraphError,
}

/// In the answer to a call, or in a `failed` status.
#[derive(Deserialize)]
pub(super) struct GraphError {
    code: u32,
    message: Option<String>,
    title: Option<String>,
    error_data: Option<ErrorData>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum ErrorData {
    Explained { details: String },
    Other(serde::de::IgnoredAny),
}

/// The detail may quote the token.
pub(super) fn of_answer(status: StatusCode, body: &[u8]) -> SendError {
    let (code, detail) = match serde_json::from_slice(body) {
        Ok(Refusal { error }) => (Some(error.code), error.explain()),
        Err(_) => (None, format!("HTTP {status}")),
    };
    let account_wide =
        |wait, detail| SendError { is_account_wide: true, ..SendError::rate_limited(wait, detail) };
    let reason = match (code, status.as_u16()) {
        (Some(131_056), _) => return SendError::rate_limited(SAME_PERSON_WAIT, detail),
        (Some(4 | 80_007), _) => return account_wide(HOURLY_QUOTA_WAIT, detail),
        (Some(130_429), _) | (_, 429) => return account_wide(THROUGHPUT_WAIT, detail),
        (Some(0 | 3 | 10 | 190 | 200..=299 | 131_005), _) | (_, 401) => SendFailure::Unauthorized,
        (Some(1 | 2 | 131_000 | 131_016 | 131_057 | 133_004), _) => SendFailure::Unavailable,
        (Some(_), 500..) | (None, 408 | 503) => SendFailure::Unavailable,
        // Something on the way has given up, perhaps after Meta took the message.
        (None, 500..) => SendFailure::Unknown,
        _ => SendFailure::Rejected,
    };
    SendError::new(reason, detail)
}

impl GraphError {
    pub fn explain(&self) -> String {
        let words = match &self.error_data {
            Some(ErrorData::Explained { details }) => Some(details),
            _ => self.message.as_ref().or(self.title.as_ref()),
        };
        let words = words.map_or("no reason given", |words| words.trim_end_matches('.'));
        match cure(self.code) {
            Some(cure) => format!("{cure} (WhatsApp's error {}: {words})", self.code),
            None => format!("WhatsApp's error {}: {words}", self.code),
        }
    }
}

fn cure(code: u32) -> Option<&'static str> {
    Some(match code {
        0 | 190 => "accessToken has expired or been revoked; replace it with a system user's token",
        3 | 10 | 200..=299 | 131_005 => {
            "accessToken needs the permissions whatsapp_business_messaging and \
             whatsapp_business_management for this number"
        }
        131_047 => {
            "WhatsApp takes free text only within 24 hours of the person's last message; \
             once they have written again, run `clawtrail deliveries retry`"
        }
        131_026 => {
            "check that the number has an up-to-date WhatsApp, then run `clawtrail deliveries retry`"
        }
        131_030 => {
            "a test number writes only to those on its list; add this one in Meta's dashboard"
        }
        131_042 => "mend the business account's payment method in Meta's dashboard",
        133_010 => "register the phone number with the Cloud API",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::SendFailure::{RateLimited, Rejected, Unauthorized, Unavailable, Unknown};
    use super::*;

    #[test]
    fn the_code_decides_and_the_status_only_where_there_is_none() {
        for (status, code, expected) in [
            (400, Some(130_429), (RateLimited, Some(2), true)),
            (400, Some(131_056), (RateLimited, Some(6), false)),
            (400, Some(80_007), (RateLimited, Some(300), true)),
            (400, Some(190), (Unauthorized, None, false)),
            (400, Some(131_047), (Rejected, None, false)),
            (400, Some(131_057), (Unavailable, None, false)),
            (503, None, (Unavailable, None, false)),
            (504, None, (Unknown, None, false)),
            (404, None, (Rejected, None, false)),
        ] {
            let body = serde_json::json!({ "error": { "code": code, "error_data": "odd" } });
            let status = StatusCode::from_u16(status).unwrap();
            let error = of_answer(status, body.to_string().as_bytes());
            let seconds = error.retry_after.map(|wait| wait.as_secs());
            assert_eq!((error.reason, seconds, error.is_account_wide), expected, "{body}");
        }
    }
}
