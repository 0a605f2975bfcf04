//! Streams that break, stall or turn into errors.

use std::time::Duration;

use clawtrail::schemas::events::FailureReason;
use clawtrail_replay_tests::fakes::{Answer, Ending, Protocol};
use serde_json::json;

use super::line::{Line, calls, text};

#[tokio::test]
async fn a_stream_that_ends_early_is_an_error_wherever_it_is_cut() {
    for protocol in Protocol::ALL {
        let line = Line::new(protocol).await;
        for answer in [text(""), text("half a sent"), text("").after_thinking("hm"), calls(2)] {
            let error = line.read(answer.ending(Ending::Cut)).await.unwrap_err();
            assert_eq!(error.reason, FailureReason::BadResponse, "{protocol:?}: {error:?}");
            assert!(error.detail.contains("ended before"), "{error:?}");
        }
        for body in ["data: {\"type\":\"mess", "<html>Welcome</html>", "{\"choices\":[]}"] {
            let error = line.read(Answer::raw(200, body)).await.unwrap_err();
            assert_eq!(error.reason, FailureReason::BadResponse, "{protocol:?}: {error:?}");
        }
    }
}

#[tokio::test]
async fn silence_is_a_timeout_before_the_headers_and_after_them() {
    for protocol in Protocol::ALL {
        let mut line = Line::new(protocol).await;
        line.silence_max = Duration::from_millis(100);
        for answer in [Answer::Stall, text("so far").ending(Ending::Stall)] {
            assert_eq!(line.read(answer).await.unwrap_err().reason, FailureReason::Timeout);
        }
    }
}

#[tokio::test]
async fn an_error_in_mid_stream_is_classified_as_if_it_had_its_status() {
    for protocol in Protocol::ALL {
        let line = Line::new(protocol).await;
        for (status, message, reason) in [
            (429, "slow down", FailureReason::RateLimit),
            (500, "oops", FailureReason::ServerError),
            (529, "Overloaded", FailureReason::Overloaded),
            (400, "prompt is too long", FailureReason::ContextOverflow),
        ] {
            let answer = text("so far").ending(Ending::Error(status, message.to_owned()));
            assert_eq!(line.read(answer).await.unwrap_err().reason, reason, "{protocol:?}");
        }
    }
}

#[tokio::test]
async fn an_error_under_200_is_found_in_a_plain_body_and_in_an_event_of_any_shape() {
    let openai = |kind, code| json!({ "error": { "message": "no", "type": kind, "code": code } });
    for protocol in Protocol::ALL {
        let line = Line::new(protocol).await;
        for (error, reason) in [
            (json!({ "error": { "code": 402, "message": "no" } }), FailureReason::Billing),
            (json!([{ "error": { "code": 429, "message": "no" } }]), FailureReason::RateLimit),
            (json!({ "error": "it broke" }), FailureReason::ServerError),
            (openai("insufficient_quota", json!(null)), FailureReason::Billing),
            (openai("timeout_error", json!(null)), FailureReason::Timeout),
            (openai("invalid_request_error", json!("invalid_api_key")), FailureReason::Auth),
            (openai("", json!("context_length_exceeded")), FailureReason::ContextOverflow),
        ] {
            let plain = line.read(Answer::raw(200, format!("\n  \n{error}"))).await.unwrap_err();
            let streamed = line.read_events(&[error]).await.unwrap_err();
            assert_eq!([plain.reason, streamed.reason], [reason; 2], "{protocol:?}: {plain:?}");
        }
    }
}

#[tokio::test]
async fn a_call_with_no_arguments_has_an_empty_object_and_broken_ones_are_kept_as_written() {
    for protocol in Protocol::ALL {
        let answer = Answer::Calls(vec![("look", String::new()), ("look", "{oops".to_owned())]);
        let reply = Line::new(protocol).await.read(answer).await.unwrap();
        assert_eq!(super::line::arguments(&reply), ["{}", "{oops"]);
    }
}
