//! A provider that needs no key and no network: its models follow a fixed script.
//!
//! - `echo` repeats the message.
//! - `delegate` hands the message to a subagent, says so, and later passes on the report.
//! - `delegate-slowly` does the same with a subagent that takes a few seconds.

use std::time::Duration;

use clawtrail_sdk::schemas::request::{Message, Speaker};
use clawtrail_sdk::schemas::step::{ModelError, ModelReply};
use clawtrail_sdk::{ModelRequest, Provider, TokenSink, async_trait};
use serde_json::json;

const ECHO: &str = "echo";
const DELEGATE: &str = "delegate";
const DELEGATE_SLOWLY: &str = "delegate-slowly";
const SLOW_TASK: Duration = Duration::from_secs(3);

pub struct Scripted;

#[async_trait]
impl Provider for Scripted {
    async fn complete(
        &self,
        request: ModelRequest<'_>,
        tokens: TokenSink<'_>,
    ) -> Result<ModelReply, ModelError> {
        let text = match request.latest() {
            _ if !request.is_continued => "They have been talking to a scripted model.".to_owned(),
            Some(Message::User { speaker: Speaker::Person, text, .. }) if request.model == ECHO => {
                format!("You said: {text}")
            }
            Some(Message::User { speaker: Speaker::Person, text, .. }) => {
                return Ok(ModelReply::call("sessions_spawn", json!({ "task": text }).to_string()));
            }
            Some(Message::User { speaker: Speaker::Parent, text, .. }) => {
                if request.model == DELEGATE_SLOWLY {
                    tokio::time::sleep(SLOW_TASK).await;
                }
                format!("Done: {text}")
            }
            Some(Message::User { speaker: Speaker::Subagent, text, .. }) => {
                let report =
                    text.split_once('\n').map_or(text.as_ref(), |(_heading, report)| report);
                format!("My subagent reports: {report}")
            }
            Some(Message::Result { text, .. }) if text.contains(r#""status":"accepted""#) => {
                "I have asked a subagent, and will pass on what it reports.".to_owned()
            }
            other => format!("I could not delegate that: {}", other.map_or("", Message::text)),
        };
        tokens(&text);
        Ok(ModelReply::text(text))
    }

    fn serves(&self, model: &str) -> bool {
        [ECHO, DELEGATE, DELEGATE_SLOWLY].contains(&model)
    }
}
