//! The REST API and the CDN.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::messages;
use super::objects::person_with;
use super::world::World;
use crate::fakes::platforms::{Condition, Room};

pub(super) const SIGNATURE: &str = "ex=6f000000&is=6e000000&hm=5167&";
const REQUESTS_PER_SECOND_MAX: u32 = 50;
const PRESS_ANSWER_TIME: Duration = Duration::from_secs(3);

pub(super) async fn answer(
    State(world): State<Arc<World>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let header = |name| headers.get(name).and_then(|it| it.to_str().ok()).unwrap_or_default();
    let (path, authorization) = (uri.path().replace("%40", "@"), header("authorization"));
    let path: Vec<_> = path.strip_prefix("/api/v10/").unwrap_or_default().split('/').collect();
    let is_json = header("content-type") == "application/json";
    let body: Value = serde_json::from_slice(&body).ok().filter(|_| is_json).unwrap_or_default();
    match world.stage.condition() {
        Condition::Down => return (StatusCode::SERVICE_UNAVAILABLE, "no upstream").into_response(),
        Condition::Revoked => return error(401, 0, &format!("Unauthorized: {authorization}")),
        Condition::Up | Condition::Silent => {}
    }
    if !header("user-agent").starts_with("DiscordBot (") {
        world.stage.note_violation("the user agent is not a bot's");
        return error(403, 40_333, "internal network error");
    }
    if let ("POST", ["interactions", id, token, "callback"]) = (method.as_str(), &path[..]) {
        return answer_press(&world, id, token, &body);
    }
    if authorization != format!("Bot {}", world.ids.token) {
        return error(401, 0, "401: Unauthorized");
    }
    let (used, wait) = world.books().spend(None);
    if used > REQUESTS_PER_SECOND_MAX {
        world.stage.note_violation("over 50 requests in a second");
        return rate_limited(wait, true);
    }
    match (method.as_str(), &path[..]) {
        ("GET", ["gateway", "bot"]) => gateway(&world),
        ("POST", ["users", "@me", "channels"]) => open_direct(&world, &body),
        ("GET", ["guilds", id, "roles"]) if *id == world.ids.guild => {
            world.books().tally.role_lookups += 1;
            Json(world.ids.roles()).into_response()
        }
        (method, ["channels", id, rest @ ..]) => match (method, world.ids.room_with(id), rest) {
            (_, None, _) => error(404, 10_003, "Unknown Channel"),
            ("POST", Some(room), ["messages"]) => messages::create(&world, room, &body).await,
            ("POST", Some(room), ["typing"]) => {
                world.stage.note_typing(room);
                StatusCode::NO_CONTENT.into_response()
            }
            ("GET", Some(room), []) => {
                world.books().tally.channel_lookups += 1;
                Json(world.ids.channel(room)).into_response()
            }
            _ => unknown_route(&world, &uri),
        },
        _ => unknown_route(&world, &uri),
    }
}

pub(super) async fn attachment(
    State(world): State<Arc<World>>,
    Path((id, _name)): Path<(String, String)>,
    uri: Uri,
    headers: HeaderMap,
) -> Response {
    world.stage.note_download();
    if headers.contains_key("authorization") {
        world.stage.note_violation("the token went to the CDN");
    }
    match world.books().files.get(&id).filter(|_| uri.query() == Some(SIGNATURE)) {
        _ if world.stage.condition() == Condition::Down => {
            StatusCode::SERVICE_UNAVAILABLE.into_response()
        }
        Some(bytes) => bytes.clone().into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}

fn gateway(world: &World) -> Response {
    let knobs = &world.books().knobs;
    let limit = json!({
        "total": 1_000, "remaining": knobs.starts_remaining,
        "reset_after": knobs.starts_reset_after_ms, "max_concurrency": 1,
    });
    let url = format!("ws://{}/gateway", world.address());
    Json(json!({ "url": url, "shards": 1, "session_start_limit": limit })).into_response()
}

fn open_direct(world: &World, body: &Value) -> Response {
    let Some(person) = body["recipient_id"].as_str().and_then(person_with) else {
        return error(400, 50_033, "Invalid Recipient(s)");
    };
    world.books().tally.direct_chats_opened += 1;
    Json(world.ids.channel(Room::Direct(person))).into_response()
}

/// A resume replays a press, so a late or second answer is refused but is no fault of the bot's.
fn answer_press(world: &World, id: &str, token: &str, body: &Value) -> Response {
    let mut books = world.books();
    let press = books.presses.get_mut(token);
    match press.filter(|press| press.id == id && press.at.elapsed() <= PRESS_ANSWER_TIME) {
        None => error(404, 10_062, "Unknown interaction"),
        Some(press) if press.is_answered => {
            error(400, 40_060, "Interaction has already been acknowledged.")
        }
        Some(_) if !matches!(body["type"].as_u64(), Some(4..=7 | 9)) => {
            invalid_form(world, "a press was answered with the wrong type")
        }
        Some(press) => {
            press.is_answered = true;
            books.tally.presses_answered += 1;
            StatusCode::NO_CONTENT.into_response()
        }
    }
}

fn unknown_route(world: &World, uri: &Uri) -> Response {
    world.stage.note_violation(format!("no route {uri}"));
    error(404, 0, "404: Not Found")
}

pub(super) fn invalid_form(world: &World, what: &str) -> Response {
    world.stage.note_violation(what);
    error(400, 50_035, "Invalid Form Body")
}

fn error(status: u16, code: u32, message: &str) -> Response {
    let body = Json(json!({ "message": message, "code": code }));
    (StatusCode::from_u16(status).unwrap(), body).into_response()
}

pub(super) fn rate_limited(wait: Duration, global: bool) -> Response {
    let (seconds, message) = (wait.as_secs_f64(), "You are being rate limited.");
    let scope = if global { "global" } else { "user" }.to_owned();
    let mut headers =
        vec![("retry-after", seconds.ceil().to_string()), ("x-ratelimit-scope", scope)];
    headers.extend(global.then(|| ("x-ratelimit-global", "true".to_owned())));
    let body = Json(json!({ "message": message, "retry_after": seconds, "global": global }));
    (StatusCode::TOO_MANY_REQUESTS, axum::response::AppendHeaders(headers), body).into_response()
}
