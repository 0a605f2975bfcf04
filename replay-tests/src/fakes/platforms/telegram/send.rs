//! What the bot sends, and the limits on it.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::super::{Post, Room};
use super::html::{self, Parsed};
use super::server::{Answer, Refusal};
use super::{Bot, FORUM, GROUP, OLD_GROUP, chats};

const SHOWN_UNITS_MAX: usize = 4096;
const RAW_BYTES_MAX: usize = 32 * 1024;
const CALLBACK_BYTES_MAX: usize = 64;
const SECOND: Duration = Duration::from_secs(1);
/// Telegram asks for one, and lets a short burst pass, such as a restart may cause.
const CHAT_PER_SECOND_MAX: usize = 2;
const GROUP_PER_MINUTE_MAX: usize = 20;
const BOT_PER_SECOND_MAX: usize = 30;

pub(super) struct Accepted {
    pub post: Post,
    pub message: Value,
    chat: i64,
    at: Instant,
}

pub(super) async fn message(bot: &Bot, arguments: &Value) -> Answer {
    let (chat, topic) = place(arguments);
    let room = find_room(bot, chat, topic)?;
    bot.stage.admit_send(room).await.map_err(too_many_requests)?;
    if arguments["parse_mode"] == "HTML" && std::mem::take(&mut bot.ledger().refuses_next_markup) {
        return Err(Refusal::bad_request("can't parse entities: Unsupported start tag"));
    }
    let post = read(room, arguments).map_err(|why| bot.violation(Refusal::bad_request(&why)))?;
    check_pace(bot, chat).map_err(|wait| bot.violation(too_many_requests(wait)))?;

    let mut message = chats::message_in(room, bot.next_message_id());
    (message["from"], message["text"]) = (bot.user(), post.shown.clone().into());
    let at = Instant::now();
    bot.ledger().accepted.push(Accepted { post: post.clone(), message: message.clone(), chat, at });
    bot.stage.post(post).await;
    Ok(message)
}

pub(super) fn action(bot: &Bot, arguments: &Value) -> Answer {
    if arguments["action"] != "typing" {
        return Err(bot.violation(Refusal::bad_request("wrong parameter action in request")));
    }
    match place(arguments) {
        // It is accepted, and shows nowhere.
        (FORUM, None) => {}
        (FORUM, Some(1)) => bot.stage.note_typing(Room::Group),
        (chat, topic) => bot.stage.note_typing(find_room(bot, chat, topic)?),
    }
    Ok(true.into())
}

fn place(arguments: &Value) -> (i64, Option<i64>) {
    let number = |value: &Value| value.as_i64().or_else(|| value.as_str()?.parse().ok());
    (number(&arguments["chat_id"]).unwrap_or_default(), number(&arguments["message_thread_id"]))
}

fn find_room(bot: &Bot, chat: i64, topic: Option<i64>) -> Result<Room, Refusal> {
    if chat == OLD_GROUP {
        let refusal = Refusal::bad_request("group chat was upgraded to a supergroup chat");
        return Err(refusal.with(json!({ "migrate_to_chat_id": GROUP })));
    }
    match chats::room(chat, None).ok_or_else(|| Refusal::bad_request("chat not found"))? {
        Room::Direct(person) if bot.ledger().blocked_by.contains(&person) => {
            Err(Refusal::new(403, "Forbidden: bot was blocked by the user"))
        }
        _ => chats::room(chat, topic)
            .ok_or_else(|| bot.violation(Refusal::bad_request("message thread not found"))),
    }
}

fn read(room: Room, arguments: &Value) -> Result<Post, String> {
    let text = arguments["text"].as_str().unwrap_or_default();
    let Parsed { shown, bold, code_blocks } = match arguments["parse_mode"].as_str() {
        _ if text.len() > RAW_BYTES_MAX => return Err("text is too long".to_owned()),
        None => Parsed { shown: text.to_owned(), ..Parsed::default() },
        Some("HTML") => html::parse(text).map_err(|why| format!("can't parse entities: {why}"))?,
        Some(_) => return Err("unsupported parse_mode".to_owned()),
    };
    let shown = shown.trim().to_owned();
    if shown.is_empty() {
        return Err("message text is empty".to_owned());
    }
    if shown.encode_utf16().count() > SHOWN_UNITS_MAX {
        return Err("message is too long".to_owned());
    }
    let rows = arguments["reply_markup"]["inline_keyboard"].as_array().into_iter().flatten();
    let keys = rows.filter_map(Value::as_array).flatten();
    let buttons = keys.map(button).collect::<Option<_>>().ok_or("BUTTON_DATA_INVALID")?;
    // Telegram has no way to mention everyone.
    Ok(Post { room, shown, bold, code_blocks, buttons, pings_everyone: false })
}

fn button(key: &Value) -> Option<(String, String)> {
    let (label, data) = (key["text"].as_str()?, key["callback_data"].as_str()?);
    (1..=CALLBACK_BYTES_MAX).contains(&data.len()).then(|| (label.to_owned(), data.to_owned()))
}

/// The error is how long to wait.
fn check_pace(bot: &Bot, chat: i64) -> Result<(), Duration> {
    let ledger = bot.ledger();
    let within = |span| ledger.accepted.iter().filter(move |it| it.at.elapsed() < span);
    let in_chat = |span| within(span).filter(|it| it.chat == chat).count();
    if chat < 0 && in_chat(60 * SECOND) >= GROUP_PER_MINUTE_MAX {
        return Err(60 * SECOND);
    }
    if in_chat(SECOND) >= CHAT_PER_SECOND_MAX || within(SECOND).count() >= BOT_PER_SECOND_MAX {
        return Err(SECOND);
    }
    Ok(())
}

fn too_many_requests(wait: Duration) -> Refusal {
    let seconds = wait.as_secs_f64().ceil() as u64;
    Refusal::new(429, format!("Too Many Requests: retry after {seconds}"))
        .with(json!({ "retry_after": seconds }))
}
