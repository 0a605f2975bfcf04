//! Sending a message, or the sign that one is being written.

use std::time::Duration;

use clawtrail_sdk::Outbound;
use clawtrail_sdk::schemas::Address;
use clawtrail_sdk::schemas::step::{SendError, Sent};
use serde::Serialize;
use serde_json::{Value, json};

use super::api::{Api, Failure, Refusal};
use super::chat::GENERAL_TOPIC;
use crate::channels::markup::Dialect;

const PRIVATE_PAUSE: Duration = Duration::from_secs(1);
/// A group takes 20 messages a minute.
const GROUP_PAUSE: Duration = Duration::from_secs(3);
/// Telegram reads no more of a text with its tags.
const MARKUP_MAX: usize = 32 * 1024;
/// In a refusal, each of these means that the text might pass as it was written.
const MARKUP_COMPLAINTS: [&str; 4] = ["entit", "too long", "empty", "url"];

#[derive(Serialize)]
struct Place {
    chat_id: ChatId,
    #[serde(skip_serializing_if = "Option::is_none")]
    message_thread_id: Option<i64>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum ChatId {
    Number(i64),
    /// `@name`, of a public group or channel.
    Name(String),
}

#[derive(Serialize)]
struct Letter {
    #[serde(flatten)]
    place: Place,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    parse_mode: Option<&'static str>,
    link_preview_options: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    reply_markup: Option<Value>,
}

#[derive(Serialize)]
struct Action {
    #[serde(flatten)]
    place: Place,
    action: &'static str,
}

pub(super) async fn message(
    api: &Api,
    outbound: Outbound<'_>,
    link_preview: bool,
) -> Result<Sent, SendError> {
    let mut place = Place::of(outbound.address)?;
    let is_group = !matches!(place.chat_id, ChatId::Number(1..));
    // Telegram refuses a message that names General, although typing there needs the name.
    place.message_thread_id.take_if(|topic| is_group && *topic == GENERAL_TOPIC);
    let keys = outbound.buttons.iter();
    let row: Vec<_> =
        keys.map(|key| json!({ "text": key.label, "callback_data": key.command })).collect();
    let mut letter = Letter {
        place,
        text: Dialect::TelegramHtml.render(outbound.text, MARKUP_MAX),
        parse_mode: Some("HTML"),
        link_preview_options: json!({ "is_disabled": !link_preview }),
        reply_markup: (!row.is_empty()).then(|| json!({ "inline_keyboard": [row] })),
    };

    // Neither of these refusals has posted anything, so the corrected letter is no duplicate.
    let mut outcome = api.tell("sendMessage", &letter).await;
    if let Err(Failure::Refused(refusal)) = &outcome
        && let Some(supergroup) = refusal.parameters.migrate_to_chat_id
    {
        letter.place.chat_id = ChatId::Number(supergroup);
        outcome = api.tell("sendMessage", &letter).await;
    }
    if matches!(&outcome, Err(Failure::Refused(refusal)) if is_about_markup(refusal)) {
        (letter.text, letter.parse_mode) = (outbound.text.to_owned(), None);
        outcome = api.tell("sendMessage", &letter).await;
    }
    outcome?;
    Ok(Sent { pause: if is_group { GROUP_PAUSE } else { PRIVATE_PAUSE }, ..Sent::default() })
}

pub(super) async fn typing(api: &Api, address: &Address) {
    if let Ok(place) = Place::of(address) {
        let _ = api.tell("sendChatAction", &Action { place, action: "typing" }).await;
    }
}

fn is_about_markup(refusal: &Refusal) -> bool {
    let description = refusal.description.to_lowercase();
    refusal.error_code == 400 && MARKUP_COMPLAINTS.iter().any(|it| description.contains(it))
}

impl Place {
    /// A person may type a topic as its peer is written: `<chat>:topic:<topic>`.
    fn of(address: &Address) -> Result<Self, SendError> {
        let to = address.to.as_str();
        let (chat, typed_topic) = to.split_once(":topic:").unzip();
        let chat = chat.unwrap_or(to);
        let topic = address.thread_id.as_ref().map(|id| id.as_str()).or(typed_topic);
        let topic = topic.map(str::parse).transpose();
        Ok(Self {
            chat_id: chat.parse().map_or_else(|_| ChatId::Name(chat.to_owned()), ChatId::Number),
            message_thread_id: topic
                .map_err(|_| SendError::rejected("a topic's id on Telegram is a number"))?,
        })
    }
}

#[cfg(test)]
mod tests {
    use clawtrail_awkward::cases;

    use super::*;

    fn place(to: &str) -> Option<Value> {
        let address = json!({ "channel": "telegram", "accountId": "default", "to": to });
        Place::of(&serde_json::from_value(address).ok()?).ok().map(|place| json!(place))
    }

    #[test]
    fn a_topic_is_reached_by_its_peers_id_and_never_by_a_damaged_number() {
        cases(500, |dice| {
            let (chat, topic) = (-(dice.within(1..1 << 50) as i64), dice.within(1..1 << 30));
            let expected = json!({ "chat_id": chat, "message_thread_id": topic });
            assert_eq!(place(&format!("{chat}:topic:{topic}")), Some(expected));
            assert_eq!(place(&chat.to_string()), Some(json!({ "chat_id": chat })));
            assert_eq!(place(&format!("{chat}:topic:{topic}x{}", dice.text(&[]))), None);
        });
    }
}
