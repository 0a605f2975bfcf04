//! `POST /<number>/messages`: sends and the typing sign, within the documented limits.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Json;
use axum::extract::{Path, State};
use serde_json::{Value, json};

use super::graph::GraphError;
use super::webhook::Update;
use super::{Lateness, Number, markup, new_message_id, user_id, wa_id};
use crate::fakes::platforms::{Person, Post, Room};

const SENDS_PER_SECOND: usize = 80;
/// To one person. Beyond it, one in 6 s is allowed.
const BURST_MAX: usize = 45;

pub(super) async fn post(
    State(number): State<Arc<Number>>,
    Path(id): Path<String>,
    Json(body): Json<Value>,
) -> Result<Json<Value>, GraphError> {
    if id != number.id {
        return Err(GraphError::no_object(&id));
    }
    if body["messaging_product"] != "whatsapp" {
        return Err(number.violation(100, "The parameter messaging_product is required"));
    }
    let answer = match body["status"].as_str() {
        Some("read") => mark_read(&number, &body),
        _ => send(&number, &body).await,
    };
    answer.map(Json)
}

fn mark_read(number: &Number, body: &Value) -> Result<Value, GraphError> {
    let id = body["message_id"].as_str().unwrap_or_default();
    let writer = number.state().writers.get(id).copied();
    let writer = writer.ok_or_else(|| number.violation(131_009, "Invalid message_id"))?;
    if body["typing_indicator"]["type"] == "text" {
        number.stage.note_typing(Room::Direct(writer));
    }
    Ok(json!({ "success": true }))
}

async fn send(number: &Number, body: &Value) -> Result<Value, GraphError> {
    let invalid = |problem| number.violation(100, problem);
    let (person, contact) = recipient(body).map_err(invalid)?;
    let post = content(body, Room::Direct(person)).map_err(invalid)?;
    if number.stage.admit_send(post.room).await.is_err() {
        return Err(GraphError::new(130_429, "Cloud API message throughput has been reached"));
    }
    check_rates(number, person)?;

    let too_late = GraphError::new(131_047, "The customer last replied too long ago.");
    let lateness = number.state().closed_windows.get(&person).copied();
    if lateness == Some(Lateness::InTheAnswer) {
        return Err(too_late);
    }
    let id = new_message_id();
    number.state().sent.push((id.clone(), person, Instant::now()));
    // Statuses race the answer, as they do at Meta.
    if lateness.is_some() {
        number.announce(Update::status(&id, person, "failed", Some(too_late.to_json())));
    } else {
        number.announce(Update::status(&id, person, "sent", None));
        number.announce(Update::status(&id, person, "delivered", None));
        number.stage.post(post).await;
    }
    Ok(
        json!({ "messaging_product": "whatsapp", "contacts": [contact], "messages": [{ "id": id }] }),
    )
}

fn check_rates(number: &Number, person: Person) -> Result<(), GraphError> {
    let state = number.state();
    let within = |period| state.sent.iter().filter(move |(.., at)| at.elapsed() < period);
    if within(Duration::from_secs(1)).count() >= SENDS_PER_SECOND {
        return Err(number.violation(130_429, "More than 80 messages in a second"));
    }
    if within(Duration::from_secs(6)).filter(|(_, to, _)| *to == person).count() >= BURST_MAX {
        return Err(number.violation(131_056, "Too many messages to the same person"));
    }
    Ok(())
}

/// With the contact that the answer names.
fn recipient(body: &Value) -> Result<(Person, Value), String> {
    let mut everyone = (0..=u8::MAX).map(Person);
    let found = match (body["to"].as_str(), body["recipient"].as_str()) {
        (Some(to), _) => {
            let digits = to.strip_prefix('+').unwrap_or(to);
            let person = everyone.find(|person| wa_id(*person).as_deref() == Some(digits));
            person.zip(Some(json!({ "input": to, "wa_id": digits })))
        }
        (None, Some(id)) => {
            let person = everyone.find(|person| user_id(*person) == id);
            person.zip(Some(json!({ "input": id, "user_id": id })))
        }
        (None, None) => None,
    };
    found.ok_or_else(|| "`to` must be a phone number, or `recipient` a user id".to_owned())
}

fn content(body: &Value, room: Room) -> Result<Post, String> {
    let interactive = &body["interactive"];
    match body["type"].as_str() {
        Some("text") | None => Ok(markup::parse(room, text_at(body, "/text/body", 4096)?)),
        Some("interactive") if interactive["type"] == "button" => {
            let post = markup::parse(room, text_at(interactive, "/body/text", 1024)?);
            Ok(Post { buttons: buttons(&interactive["action"]["buttons"])?, ..post })
        }
        Some(other) => Err(format!("Unsupported message type {other}")),
    }
}

fn buttons(list: &Value) -> Result<Vec<(String, String)>, String> {
    let list = list.as_array().filter(|list| (1..=3).contains(&list.len()));
    let (mut buttons, mut titles, mut ids) = (Vec::new(), HashSet::new(), HashSet::new());
    for button in list.ok_or("There must be 1 to 3 buttons")? {
        let (title, id) =
            (text_at(button, "/reply/title", 20)?, text_at(button, "/reply/id", 256)?);
        if button["type"] != "reply" || !titles.insert(title) || !ids.insert(id) {
            return Err("Each button must be a reply, with its own title and id".to_owned());
        }
        buttons.push((title.to_owned(), id.to_owned()));
    }
    Ok(buttons)
}

fn text_at<'a>(value: &'a Value, path: &str, chars_max: usize) -> Result<&'a str, String> {
    let fits = |text: &&str| !text.trim().is_empty() && text.chars().count() <= chars_max;
    let text = value.pointer(path).and_then(Value::as_str).filter(fits);
    text.ok_or_else(|| format!("Param {path} must be 1 to {chars_max} characters long"))
}
