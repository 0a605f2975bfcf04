//! What an error response from a provider means.

use clawtrail_sdk::schemas::events::FailureReason;

const BILLING: [&str; 3] = ["insufficient_quota", "credit balance", "credit_balance_exhausted"];
const OVERFLOW: [&str; 6] = [
    "prompt is too long",
    "context length",
    "context window",
    "context_length_exceeded",
    "exceed_context_size_error",
    "maximum number of tokens",
];

/// The body counts for more than the status: providers report billing as 400 and as 429.
pub(crate) fn classify(status: u16, body: &str) -> FailureReason {
    let body = body.to_lowercase();
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| body.contains(phrase));
    match status {
        400 | 429 if mentions(&BILLING) => FailureReason::Billing,
        400 | 413 if mentions(&OVERFLOW) => FailureReason::ContextOverflow,
        400 if mentions(&["api key not valid"]) => FailureReason::Auth,
        401 | 403 => FailureReason::Auth,
        402 => FailureReason::Billing,
        404 => FailureReason::ModelNotFound,
        408 | 504 | 522 | 524 => FailureReason::Timeout,
        429 => FailureReason::RateLimit,
        529 => FailureReason::Overloaded,
        500.. if mentions(&["overloaded"]) => FailureReason::Overloaded,
        500.. => FailureReason::ServerError,
        _ => FailureReason::Format,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_body_tells_apart_errors_that_share_a_status() {
        assert_eq!(classify(429, "slow_down"), FailureReason::RateLimit);
        assert_eq!(classify(429, r#"{"type":"insufficient_quota"}"#), FailureReason::Billing);
        assert_eq!(classify(400, "unknown field"), FailureReason::Format);
        assert_eq!(classify(400, "exceed_context_size_error"), FailureReason::ContextOverflow);
    }
}
