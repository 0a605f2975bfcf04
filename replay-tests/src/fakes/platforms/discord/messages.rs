//! Creating a message: its limits, its nonce, and whom it pings.

use axum::Json;
use axum::response::{IntoResponse, Response};
use serde_json::Value;

use super::objects::snowflake;
use super::world::World;
use super::{markdown, rest};
use crate::fakes::platforms::{Post, Room};

/// Discord publishes no such number, only the headers that a bot must follow.
const MESSAGES_PER_SECOND_MAX: u32 = 5;
const SUPPRESS_EMBEDS: u64 = 1 << 2;

pub(super) async fn create(world: &World, room: Room, body: &Value) -> Response {
    if let Err(wait) = world.stage.admit_send(room).await {
        return rest::rate_limited(wait, world.books().knobs.limits_globally);
    }
    let (used, wait) = world.books().spend(Some(room));
    let Some(remaining) = MESSAGES_PER_SECOND_MAX.checked_sub(used) else {
        world.stage.note_violation("a send came although none remained");
        return rest::rate_limited(wait, false);
    };
    let post = match read(room, body) {
        Ok(post) => post,
        Err(problem) => return rest::invalid_form(world, problem),
    };
    let content = body["content"].as_str().unwrap_or_default();
    let new = world.ids.message(&snowflake(), room, world.ids.bot_user(), content);
    let message = match body["nonce"].as_str().filter(|_| body["enforce_nonce"] == true) {
        Some(nonce) => {
            world.books().messages_by_nonce.entry(nonce.to_owned()).or_insert(new.clone()).clone()
        }
        None => new.clone(),
    };
    if message == new {
        let is_previewed = body["flags"].as_u64().unwrap_or_default() & SUPPRESS_EMBEDS == 0;
        world.books().tally.previewed += usize::from(is_previewed);
        world.dispatch("MESSAGE_CREATE", new);
        world.stage.post(post).await;
    }
    let headers = [
        ("x-ratelimit-limit", MESSAGES_PER_SECOND_MAX.to_string()),
        ("x-ratelimit-remaining", remaining.to_string()),
        ("x-ratelimit-reset-after", format!("{:.3}", wait.as_secs_f64() + 0.001)),
        ("x-ratelimit-bucket", "messages".to_owned()),
    ];
    (headers, Json(message)).into_response()
}

fn read(room: Room, body: &Value) -> Result<Post, &'static str> {
    let content = text_up_to(2_000, &body["content"]).ok_or("content is blank or too long")?;
    if body["nonce"].is_string() && text_up_to(25, &body["nonce"]).is_none() {
        return Err("the nonce is too long");
    }
    let rows = items(&body["components"]);
    let is_row = |row: &Value| row["type"] == 1 && matches!(items(&row["components"]).len(), 1..=5);
    if rows.len() > 5 || !rows.iter().all(is_row) {
        return Err("components must be up to five rows of up to five");
    }
    let buttons = rows.iter().flat_map(|row| items(&row["components"])).map(button);
    let buttons = buttons.collect::<Option<_>>().ok_or("a button is malformed")?;

    let allowed = &body["allowed_mentions"];
    let may_ping = allowed.is_null() || items(&allowed["parse"]).contains(&"everyone".into());
    let pings_everyone = may_ping && ["@everyone", "@here"].iter().any(|it| content.contains(it));
    let markdown::Parsed { shown, bold, code_blocks } = markdown::parse(content);
    Ok(Post { room, shown, bold, code_blocks, buttons, pings_everyone })
}

fn button(button: &Value) -> Option<(String, String)> {
    let (label, id) = (text_up_to(80, &button["label"])?, text_up_to(100, &button["custom_id"])?);
    let is_button = button["type"] == 2 && matches!(button["style"].as_u64(), Some(1..=4));
    is_button.then(|| (label.to_owned(), id.to_owned()))
}

fn text_up_to(chars_max: usize, value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.trim().is_empty() && text.chars().count() <= chars_max)
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
