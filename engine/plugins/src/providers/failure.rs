//! What an error response from a provider means. `docs/protocols.md` has the table.

use clawtrail_sdk::schemas::events::FailureReason;

const DISABLED: &[&str] =
    &["key has been disabled", "account has been deactivated", "not allowed for this organization"];
const MODERATED: &[&str] = &["moderation", "was flagged", "usage guidelines", "safety_check"];
const NO_ACCESS: &[&str] = &["model_not_found", "does not have access to model"];
const BAD_KEY: &[&str] = &["api key not valid", "api_key_invalid", "incorrect api key"];

/// Codes and not prose, because Gemini words a mere throttle as a matter of quota and billing.
const SPENT_CODES: &[&str] = &[
    "insufficient_quota",
    "credit_balance_exhausted",
    "organization_usage_limit_exceeded",
    "_spend_limit_exceeded",
    "enforced_spend_limit_reached",
    "billing_hard_limit_reached",
];
const NO_FUNDS: &[&str] = &["credit balance", "insufficient credits", "insufficient balance"];
const USAGE_LIMIT: &[&str] = &["usage limit", "rate limit", "limit reached", "limit exhausted"];
const PASSES: &[&str] = &["hourly", "daily", "weekly", "monthly", "resets", "try again", "retry"];

const OVERFLOW: &[&str] = &[
    "prompt is too long",
    "input is too long",
    "context length",
    "context window",
    "context_length_exceeded",
    "exceed context limit",
    "exceed_context_size_error",
    "exceeded model token limit",
    "maximum number of tokens",
    "maximum prompt length",
    "reduce the length of the messages",
    "request_too_large",
    "request entity too large",
];

/// The body counts for more than the status: providers report billing as 400, 402, 403 and 429.
pub fn classify(provider: &str, status: u16, body: &str) -> Option<FailureReason> {
    let body = Wording::of(body);
    let is_openrouter = provider.eq_ignore_ascii_case("openrouter");
    Some(match status {
        401 | 403 if body.has(DISABLED) => FailureReason::AuthPermanent,
        401 | 403 if is_openrouter && body.has(&["key limit exceeded"]) => FailureReason::Billing,
        // The fault is in the request, so another key would fare no better.
        403 if body.has(MODERATED) => FailureReason::Format,
        403 if body.has(NO_ACCESS) => FailureReason::ModelNotFound,
        401 | 403 => FailureReason::Auth,
        402 if body.names_usage_window() => FailureReason::RateLimit,
        402 => FailureReason::Billing,
        404 => FailureReason::ModelNotFound,
        429 if body.has(SPENT_CODES) || body.has(NO_FUNDS) => FailureReason::Billing,
        // It is over a whole minute's allowance, so no wait would help.
        413 | 429 if body.has(&["request too large"]) => FailureReason::ContextOverflow,
        429 => FailureReason::RateLimit,
        408 | 504 | 522 | 524 => FailureReason::Timeout,
        529 => FailureReason::Overloaded,
        500..600 if body.has(&["overloaded"]) => FailureReason::Overloaded,
        500..600 => FailureReason::ServerError,
        400 | 413 if body.has(OVERFLOW) => FailureReason::ContextOverflow,
        400 if body.has(SPENT_CODES) || body.has(NO_FUNDS) => FailureReason::Billing,
        400 if body.has(&["usage limits"]) => FailureReason::Billing,
        400 if body.has(BAD_KEY) => FailureReason::Auth,
        400 if body.has(&["not a valid model id"]) => FailureReason::ModelNotFound,
        400 => FailureReason::Format,
        422 if !body.0.is_empty() => FailureReason::Format,
        _ => return None,
    })
}

/// The status that an error would have had, going by its `code` or its `type`.
pub(super) fn status_named(name: &str) -> Option<u16> {
    let wording = Wording::of(name);
    Some(match name {
        "authentication_error" | "invalid_api_key" => 401,
        "billing_error" => 402,
        "permission_error" => 403,
        "not_found_error" | "model_not_found" => 404,
        "request_too_large" => 413,
        "rate_limit_error" | "rate_limit_exceeded" | "slow_down" => 429,
        "timeout_error" => 504,
        "overloaded_error" => 529,
        _ if wording.has(SPENT_CODES) => 429,
        _ if wording.has(OVERFLOW) || wording.has(&["invalid_", "image_", "_policy"]) => 400,
        _ => name.parse().ok().filter(|status| (400..600).contains(status))?,
    })
}

/// A body in lower case, to look for phrases in.
pub(super) struct Wording(String);

impl Wording {
    pub fn of(body: &str) -> Self {
        Self(body.trim().to_lowercase())
    }

    pub fn has(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.0.contains(phrase))
    }

    /// What follows each occurrence of `phrase`.
    pub fn after<'a>(&'a self, phrase: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.split(phrase).skip(1)
    }

    /// A limit that lifts by itself, as against an empty account.
    fn names_usage_window(&self) -> bool {
        self.has(USAGE_LIMIT) && self.has(PASSES) && !self.has(NO_FUNDS)
    }
}
