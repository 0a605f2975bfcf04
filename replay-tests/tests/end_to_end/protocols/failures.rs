//! What is made of error responses that the conformance vectors lack.

use std::time::Duration;

use clawtrail::schemas::config::AuthMode;
use clawtrail::schemas::events::FailureReason::{self, *};
use clawtrail::schemas::events::Rejected;
use clawtrail::schemas::step::ModelError;
use clawtrail_replay_tests::MODEL_KEY;
use clawtrail_replay_tests::fakes::{Answer, Ending, Protocol};
use serde_json::json;

use super::line::{History, Line, calls, picture, text};

const CLASSES: &[(u16, &str, FailureReason)] = &[
    (403, "Content violates usage guidelines. Failed check: SAFETY_CHECK_TYPE_BIO", Format),
    (403, "Project `p` does not have access to model `m`", ModelNotFound),
    (
        413,
        "Request too large for model `m` on tokens per minute (TPM): Limit 8000",
        ContextOverflow,
    ),
    (429, "Request too large for m on tokens per min (TPM): Limit 30000", ContextOverflow),
    (400, "You have reached your specified API usage limits.", Billing),
    (429, r#"{"error":{"details":{"error_code":"enforced_spend_limit_reached"}}}"#, Billing),
    (429, r#"{"error":{"code":"credit_balance_exhausted"}}"#, Billing),
    (429, r#"{"error":{"code":"organization_usage_limit_exceeded"}}"#, Billing),
    (429, r#"{"error":{"code":"organization_spend_limit_exceeded"}}"#, Billing),
    (429, r#"{"error":{"code":"project_spend_limit_exceeded"}}"#, Billing),
    (402, "The context length needs more credits, or fewer max_tokens.", Billing),
    (402, "Insufficient credits. Monthly limit reached; try again after paying.", Billing),
    (402, "Weekly usage limit exhausted. It resets on Monday.", RateLimit),
    (429, r#"{"error":{"code":"slow_down"}}"#, RateLimit),
    (429, r#"{"code":"Throttling","message":"Quota exceeded, check your billing"}"#, RateLimit),
    (403, r#"{"error":{"code":403,"message":"This model requires moderation."}}"#, Format),
    (403, r#"{"error":{"code":"unsupported_country_region_territory"}}"#, Auth),
    (403, "Key limit exceeded", Auth),
    (400, r#"[{"error":{"code":400,"message":"API key not valid."}}]"#, Auth),
    (503, r#"{"error":{"code":503,"message":"Loading model"}}"#, ServerError),
    (422, r#"{"detail":"Extra inputs are not permitted"}"#, Format),
    (409, "", Unknown),
    (307, "", Unknown),
];

async fn refused(status: u16, headers: &[(&'static str, &str)], body: &str) -> ModelError {
    let headers = headers.iter().map(|(name, value)| (*name, (*value).to_owned())).collect();
    let answer = Answer::Raw { status, headers, body: body.to_owned() };
    Line::new(Protocol::Completions).await.read(answer).await.unwrap_err()
}

#[tokio::test]
async fn the_body_is_read_before_the_status() {
    for protocol in Protocol::ALL {
        let line = Line::new(protocol).await;
        for (status, body, reason) in CLASSES {
            let error = line.read(Answer::raw(*status, *body)).await.unwrap_err();
            assert_eq!((error.reason, error.status), (*reason, Some(*status)), "{body}");
        }
    }
    let config = json!({ "compat": { "errorDialect": "openrouter" } });
    let line = Line::with(Protocol::Completions, config).await;
    assert_eq!(
        line.read(Answer::raw(403, "Key limit exceeded")).await.unwrap_err().reason,
        Billing
    );
}

#[tokio::test]
async fn the_wait_is_taken_from_milliseconds_or_seconds_or_the_body() {
    let wait = |error: ModelError| error.retry_after.as_ref().map(Duration::as_millis);
    let both = [("retry-after", "7"), ("retry-after-ms", "1500")];
    let gemini = r#"[{"error": {"code": 429, "details": [{"retryDelay": "29.5s"}]}}]"#;
    assert_eq!(wait(refused(429, &both, "").await), Some(1500));
    assert_eq!(wait(refused(429, &both[..1], gemini).await), Some(7000));
    assert_eq!(wait(refused(429, &[], gemini).await), Some(29_500));
    assert_eq!(wait(refused(429, &[], "").await), None);
}

#[tokio::test]
async fn headers_can_say_that_a_failure_will_pass() {
    assert_eq!(refused(402, &[("retry-after", "60")], "More credits").await.reason, RateLimit);
    assert_eq!(refused(409, &[("x-should-retry", "true")], "").await.reason, ServerError);
}

#[tokio::test]
async fn an_overflow_gives_the_window_that_it_names() {
    for (protocol, window) in Protocol::ALL.into_iter().zip([Some(100), Some(100), None]) {
        let line = Line::new(protocol).await;
        line.fake.set_window(100);
        line.send(&History::of("short")).await.unwrap();
        let error = line.send(&History::of(&"long ".repeat(100))).await.unwrap_err();
        assert_eq!((error.reason, error.window), (ContextOverflow, window));
    }
    for (body, window) in [
        (r#"{"type": "exceed_context_size_error", "n_prompt_tokens": 9, "n_ctx": 8}"#, Some(8)),
        ("The input token count (9) exceeds the maximum number of tokens allowed (8).", Some(8)),
        (r#"{"message":"prompt is too long: 9000 tokens \u003e 8,000 maximum"}"#, Some(8000)),
        ("Your input exceeds the context window of this model (235759 tokens).", None),
    ] {
        let error = refused(400, &[], body).await;
        assert_eq!((error.reason, error.window), (ContextOverflow, window), "{body}");
    }
}

#[tokio::test]
async fn images_and_reasoning_are_blamed_only_if_the_request_had_them() {
    let (line, mut history) = (Line::new(Protocol::Completions).await, History::default());
    history.show("look", vec![picture()]);
    line.step(&mut history, calls(1).after_thinking("hm")).await;
    for (status, body, rejected, otherwise) in [
        (500, "image input is not supported - hint: mmproj", Some(Rejected::Images), ServerError),
        (404, "No endpoints found that support image input", Some(Rejected::Images), ModelNotFound),
        (400, "unknown variant `image_url`, expected `text`", Some(Rejected::Images), Format),
        (400, "Corrupted thought signature.", Some(Rejected::Reasoning), Format),
        (404, "The model `gpt-image-9` does not exist", None, ModelNotFound),
        (429, "Too many image inputs a minute", None, RateLimit),
        (400, "prompt is too long with this image", None, ContextOverflow),
    ] {
        let with = line.answer(&history, Answer::raw(status, body)).await.unwrap_err();
        let reason = if rejected.is_some() { Format } else { otherwise };
        assert_eq!((with.rejected, with.reason), (rejected, reason), "{body}");
        let without = line.read(Answer::raw(status, body)).await.unwrap_err();
        assert_eq!((without.rejected, without.reason), (None, otherwise), "{body}");
    }
}

#[tokio::test]
async fn no_error_holds_a_key() {
    let key = format!("{MODEL_KEY}/private");
    let config = json!({ "headers": { "x-tenant": "private-tenant" } });
    for protocol in Protocol::ALL {
        let mut line = Line::with(protocol, config.clone()).await;
        line.use_key(&key, AuthMode::ApiKey);
        for answer in [
            Answer::Error(401, format!("{key} of private-tenant is wrong")),
            text("so far").ending(Ending::Error(500, key.clone())),
            Answer::raw(401, format!(r#"{{"error":"{}"}}"#, key.replace('/', r"\/"))),
            Answer::raw(401, format!("{}{key}", " .".repeat(4090))),
            Answer::raw(200, format!("data: \"{key}\"\n\n")),
        ] {
            let detail = line.read(answer).await.unwrap_err().detail;
            assert!(!detail.contains("private") && !detail.contains(&key[..8]), "{detail}");
        }
        for unusable in ["private-and-wrong", "private\nkey"] {
            line.use_key(unusable, AuthMode::ApiKey);
            let error = line.read(text("hi")).await.unwrap_err();
            assert!(error.reason == Auth && !error.detail.contains("private"), "{error:?}");
        }
    }
}

#[tokio::test]
async fn a_connection_that_fails_is_a_network_error_that_leaves_out_the_address() {
    // Bound and not listening, so that the port refuses and no one else can take it.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}/v1?key=pw", socket.local_addr().unwrap());
    let line = Line::with(Protocol::Responses, json!({ "baseUrl": url })).await;
    let error = line.read(text("hi")).await.unwrap_err();
    assert!(error.reason == Network && !error.detail.contains("pw"), "{error:?}");
}
