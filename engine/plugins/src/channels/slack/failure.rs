//! What a failed call means for a send and for a connection, and what an operator can do.

use std::time::Duration;

use clawtrail_sdk::schemas::events::{ConnectionFailure, SendFailure};
use clawtrail_sdk::schemas::step::{ConnectionError, SendError};
use reqwest::Response;
use reqwest::header::RETRY_AFTER;

/// If Slack limits us and does not say for how long.
const USUAL_WAIT: Duration = Duration::from_secs(30);

pub(super) enum Failure {
    Refused(Refusal),
    Other(SendError),
}

/// An answer of 200 with `ok: false`.
pub(super) struct Refusal {
    pub code: String,
    /// The one that the token lacks.
    pub scope: Option<String>,
    /// The setting that holds the token.
    pub token_key: &'static str,
}

impl Failure {
    pub fn of_status(response: &Response) -> Self {
        let detail = format!("Slack answered HTTP {}", response.status());
        let seconds = || response.headers().get(RETRY_AFTER)?.to_str().ok()?.parse::<u32>().ok();
        let wait = seconds().map_or(USUAL_WAIT, |seconds| Duration::from_secs(seconds.into()));
        Self::Other(match response.status().as_u16() {
            // It does not say whether the channel's limit was met or the workspace's.
            429 => SendError { is_account_wide: true, ..SendError::rate_limited(wait, detail) },
            503 => SendError::unavailable(detail),
            500.. => SendError::new(SendFailure::Unknown, detail),
            _ => SendError::unavailable(format!("{detail}; check `apiRoot` and any proxy")),
        })
    }

    /// Whether asking again would bring the same answer.
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Refused(refusal) if refusal.reason() == SendFailure::Rejected)
    }
}

impl Refusal {
    fn reason(&self) -> SendFailure {
        match self.code.as_str() {
            "invalid_auth"
            | "not_authed"
            | "account_inactive"
            | "team_disabled"
            | "user_removed_from_team"
            | "token_revoked"
            | "token_expired" => SendFailure::Unauthorized,
            "ratelimited" | "rate_limited" => SendFailure::RateLimited,
            "service_unavailable"
            | "request_timeout"
            | "team_added_to_org"
            | "org_login_required"
            | "message_limit_exceeded" => SendFailure::Unavailable,
            // Slack says that these may come after part of the work is done.
            "internal_error" | "fatal_error" => SendFailure::Unknown,
            _ => SendFailure::Rejected,
        }
    }

    fn detail(&self) -> String {
        let Self { code, scope, token_key } = self;
        let advice = match code.as_str() {
            _ if self.reason() == SendFailure::Unauthorized => {
                format!("check that the app is still installed, and renew `{token_key}`")
            }
            "missing_scope" => {
                let scope = scope.as_deref().unwrap_or("that it needs");
                format!("give `{token_key}` the scope {scope}, and reinstall the app")
            }
            "not_allowed_token_type" => {
                "`botToken` must start with xoxb-, and `appToken` with xapp-".to_owned()
            }
            "not_in_channel" | "channel_not_found" => {
                "check the id, and invite the app to the channel".to_owned()
            }
            "messages_tab_disabled" => "turn on the messages tab under App Home".to_owned(),
            _ => return format!("Slack answered {code:.200}"),
        };
        format!("Slack answered {code}; {advice}")
    }
}

impl From<SendError> for Failure {
    fn from(error: SendError) -> Self {
        Self::Other(error)
    }
}

impl From<Failure> for SendError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Other(error) => error,
            Failure::Refused(refusal) => match refusal.reason() {
                SendFailure::RateLimited => Self::rate_limited(USUAL_WAIT, refusal.detail()),
                reason => Self::new(reason, refusal.detail()),
            },
        }
    }
}

impl From<Failure> for ConnectionError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Refused(refusal)
                if matches!(refusal.code.as_str(), "missing_scope" | "not_allowed_token_type") =>
            {
                Self::new(ConnectionFailure::Settings, refusal.detail())
            }
            failure => SendError::from(failure).into(),
        }
    }
}
