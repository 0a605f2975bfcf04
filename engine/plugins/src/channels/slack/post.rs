//! A reply as the arguments of `chat.postMessage`.

use clawtrail_sdk::schemas::ExternalId;
use clawtrail_sdk::{Button, Outbound};
use serde_json::{Value, json};

use crate::channels::markup::Dialect;

const TEXT_UNITS_MAX: usize = 4_000;
/// A section holds 3,000 characters. The rest is for the fences round a piece of code.
const SECTION_BYTES_MAX: usize = 2_990;
const FENCE: &str = "```";

pub(super) fn compose(
    channel: &ExternalId,
    Outbound { address, text, buttons, .. }: Outbound,
) -> Value {
    let text = Dialect::Slack.render(text, TEXT_UNITS_MAX);
    let mut message = json!({
        "channel": channel,
        "text": text,
        "link_names": false,
        // To make a preview, Slack would fetch any address that a model had been led to write.
        "unfurl_links": false,
        "unfurl_media": false,
    });
    if let Some(thread) = &address.thread_id {
        message["thread_ts"] = thread.as_str().into();
    }
    if !buttons.is_empty() {
        message["blocks"] = blocks(&text, buttons);
    }
    message
}

/// Beside blocks, `text` shows only in notifications, so the blocks must say it all.
fn blocks(text: &str, buttons: &[Button]) -> Value {
    let section = |text: String| {
        // Unless it is verbatim, a plain `@channel` pings.
        json!({ "type": "section", "text": { "type": "mrkdwn", "text": text, "verbatim": true } })
    };
    let button = |Button { label, command }: &Button| {
        let label = json!({ "type": "plain_text", "text": label });
        json!({ "type": "button", "action_id": command, "text": label, "value": command })
    };
    let buttons: Value = buttons.iter().map(button).collect();
    let actions = json!({ "type": "actions", "elements": buttons });
    sections(text).into_iter().map(section).chain([actions]).collect()
}

/// Code that is cut is closed and opened again, so that none of it is taken for markup.
fn sections(text: &str) -> Vec<String> {
    let (mut sections, mut rest, mut is_in_code) = (Vec::new(), text, false);
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(section_end(rest));
        let opening = if is_in_code { FENCE } else { "" };
        is_in_code ^= piece.matches(FENCE).count() % 2 == 1;
        let closing = if is_in_code { FENCE } else { "" };
        sections.push(format!("{opening}{piece}{closing}"));
        rest = after;
    }
    sections
}

/// Never within a fence or an entity.
fn section_end(text: &str) -> usize {
    if text.len() <= SECTION_BYTES_MAX {
        return text.len();
    }
    let most = &text[..text.floor_char_boundary(SECTION_BYTES_MAX)];
    let cut_entity = most.rfind('&').filter(|start| !most[*start..].contains(';'));
    let end = most[..cut_entity.unwrap_or(most.len())].trim_end_matches('`').len();
    if end == 0 { most.len() } else { end }
}
