//! A reply, in the Cloud API's form.

use clawtrail_sdk::schemas::step::SendError;
use clawtrail_sdk::schemas::{ExternalId, PeerKind};
use clawtrail_sdk::{Button, Outbound};
use serde_json::{Value, json};

use super::graph::Graph;
use super::is_digits;
use crate::channels::markup::Dialect;

const TEXT_UNITS_MAX: usize = 4_096;
const QUESTION_UNITS_MAX: usize = 1_024;
const TITLE_CHARS_MAX: usize = 20;
const BUTTONS_MAX: usize = 3;

/// Returns the id of the message that holds the text.
pub(super) async fn send(graph: &Graph, outbound: Outbound<'_>) -> Result<ExternalId, SendError> {
    let Outbound { address, chat, text, buttons, .. } = outbound;
    let envelope = envelope(address.to.as_str(), chat)?;
    let text = Dialect::WhatsApp.render(text, TEXT_UNITS_MAX);
    if buttons.is_empty() || buttons.len() > BUTTONS_MAX {
        return graph.send(&plain(envelope, &text)).await;
    }
    if text.encode_utf16().count() <= QUESTION_UNITS_MAX {
        return graph.send(&question(envelope, &text, buttons)).await;
    }

    // Nobody may be asked to approve a command that has been cut short.
    let id = graph.send(&plain(envelope.clone(), &text)).await?;
    let mut choice = question(envelope, "Your answer to this request:", buttons);
    choice["context"] = json!({ "message_id": id });
    // The text says how to answer in words, and trying again would repeat it.
    let _ = graph.send(&choice).await;
    Ok(id)
}

fn envelope(to: &str, chat: PeerKind) -> Result<Value, SendError> {
    let number = to.strip_prefix('+').unwrap_or(to);
    let (key, to) = match chat {
        // Without the plus, Meta may put the business's own country code in front.
        PeerKind::Direct if is_digits(number) => ("to", format!("+{number}")),
        PeerKind::Direct if is_user_id(to) => ("recipient", to.to_owned()),
        _ => {
            return Err(SendError::rejected(
                "this channel writes to people and not to groups; \
                 give a number like +15551234567, or a user id like US.1349120865",
            ));
        }
    };
    Ok(json!({ "messaging_product": "whatsapp", "recipient_type": "individual", key: to }))
}

/// It starts with a country's two letters and a full stop.
fn is_user_id(to: &str) -> bool {
    let is_country = |it: &str| it.len() == 2 && it.bytes().all(|byte| byte.is_ascii_alphabetic());
    to.split_once('.').is_some_and(|(country, _)| is_country(country))
}

fn plain(mut message: Value, text: &str) -> Value {
    message["type"] = "text".into();
    // A preview would fetch whatever address a model has written.
    message["text"] = json!({ "body": text, "preview_url": false });
    message
}

fn question(mut message: Value, text: &str, buttons: &[Button]) -> Value {
    let button = |Button { label, command }: &Button| {
        let title: String = label.chars().take(TITLE_CHARS_MAX).collect();
        json!({ "type": "reply", "reply": { "id": command, "title": title } })
    };
    let buttons: Vec<_> = buttons.iter().map(button).collect();
    message["type"] = "interactive".into();
    message["interactive"] =
        json!({ "type": "button", "body": { "text": text }, "action": { "buttons": buttons } });
    message
}
