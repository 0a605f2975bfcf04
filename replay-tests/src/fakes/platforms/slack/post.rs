//! `chat.postMessage`, with its limits.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::api::Refusal;
use super::mrkdwn;
use super::workspace::Workspace;
use crate::fakes::platforms::{Post, Room};

/// Slack takes more, but may then split the message where it likes.
const TEXT_MAX: usize = 4_000;
const SECTION_MAX: usize = 3_000;
const BLOCKS_MAX: usize = 50;
const SECOND: Duration = Duration::from_secs(1);
/// A channel takes one message a second, and puts up with a short burst.
const BURST_MAX: usize = 2;

pub async fn post_message(
    workspace: &Workspace,
    (channel, room): (String, Room),
    arguments: &Value,
) -> Result<Value, Refusal> {
    let thread = &arguments["thread_ts"];
    let room = if room == Room::Group && !thread.is_null() { Room::Thread } else { room };
    workspace.stage.admit_send(room).await.map_err(Refusal::RateLimited)?;
    check_pace(workspace, &channel)?;
    let is_opening = |it: &Value| it["channel"] == channel && it["ts"] == *thread;
    if !thread.is_null() && !workspace.history().iter().any(is_opening) {
        return Err(Refusal::Violation("thread_not_found", format!("no thread {thread}")));
    }
    let post = read(room, arguments)?;

    let ts = workspace.stamp();
    let mut message = json!({
        "type": "message",
        "channel": channel,
        "ts": ts,
        "user": workspace.bot,
        "bot_id": "B0FAKEBOT",
        "text": arguments["text"],
    });
    if !thread.is_null() {
        message["thread_ts"] = thread.clone();
    }
    workspace.record(&post, &message);
    workspace.stage.post(post).await;
    Ok(json!({ "channel": channel, "ts": ts, "message": message }))
}

fn check_pace(workspace: &Workspace, channel: &str) -> Result<(), Refusal> {
    let mut times = workspace.post_times.lock().unwrap();
    let times = times.entry(channel.to_owned()).or_default();
    times.retain(|time| time.elapsed() < SECOND);
    if times.len() >= BURST_MAX {
        workspace.stage.note_violation(format!("too many messages in a second to {channel}"));
        return Err(Refusal::RateLimited(SECOND));
    }
    times.push(Instant::now());
    Ok(())
}

fn read(room: Room, arguments: &Value) -> Result<Post, Refusal> {
    let (shown, bold, code_blocks, buttons) = Default::default();
    let blank = Post { room, shown, bold, code_blocks, buttons, pings_everyone: false };
    let links_names = arguments["link_names"] == true || arguments["parse"] == "full";
    let mut post = blank.clone();
    let text = text_of(&arguments["text"], TEXT_MAX);
    let parsed = text.and_then(|text| mrkdwn::add(&mut post, text, links_names));
    parsed.map_err(|why| Refusal::Violation("invalid_arguments", why))?;

    let Some(blocks) = arguments["blocks"].as_array() else { return Ok(post) };
    // The text is then only for notifications.
    let mut post = Post { pings_everyone: post.pings_everyone, ..blank };
    add_blocks(&mut post, blocks).map_err(|why| Refusal::Violation("invalid_blocks", why))?;
    Ok(post)
}

fn add_blocks(post: &mut Post, blocks: &[Value]) -> Result<(), String> {
    if blocks.len() > BLOCKS_MAX {
        return Err(format!("{} blocks", blocks.len()));
    }
    for block in blocks {
        let (text, elements) = (&block["text"], block["elements"].as_array());
        match (block["type"].as_str(), elements) {
            (Some("section"), _) if text["type"] == "mrkdwn" => {
                mrkdwn::add(post, text_of(&text["text"], SECTION_MAX)?, text["verbatim"] != true)?
            }
            (Some("actions"), Some(buttons)) if (1..=25).contains(&buttons.len()) => {
                add_buttons(post, buttons)?
            }
            _ => return Err(format!("{block} is no block")),
        }
    }
    Ok(())
}

fn add_buttons(post: &mut Post, buttons: &[Value]) -> Result<(), String> {
    let mut ids = HashSet::new();
    for button in buttons {
        let is_button = button["type"] == "button" && button["text"]["type"] == "plain_text";
        if !is_button || !ids.insert(text_of(&button["action_id"], 255)?) {
            return Err(format!("{button} is no button, or has another's action_id"));
        }
        let label = text_of(&button["text"]["text"], 75)?;
        post.buttons.push((label.to_owned(), text_of(&button["value"], 2_000)?.to_owned()));
    }
    Ok(())
}

fn text_of(value: &Value, units_max: usize) -> Result<&str, String> {
    let fits = |text: &&str| (1..=units_max).contains(&text.encode_utf16().count());
    value.as_str().filter(fits).ok_or(format!("{value} is no text of 1 to {units_max} characters"))
}
