//! One Socket Mode connection.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::extract::{RawQuery, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use tokio::time::interval;

use super::workspace::Workspace;
use crate::fakes::platforms::Condition;

const OUTBOX_INTERVAL: Duration = Duration::from_millis(5);

pub async fn upgrade(
    State(workspace): State<Arc<Workspace>>,
    RawQuery(query): RawQuery,
    upgrade: WebSocketUpgrade,
) -> Response {
    let ticket = query.as_deref().and_then(|it| it.strip_prefix("ticket=")).unwrap_or_default();
    if !workspace.outbox().socket_tickets.remove(ticket) {
        workspace.stage.note_violation("a socket was opened without a fresh ticket");
        return StatusCode::UNAUTHORIZED.into_response();
    }
    if workspace.stage.condition() == Condition::Down {
        return StatusCode::SERVICE_UNAVAILABLE.into_response();
    }
    upgrade.on_upgrade(async move |socket| {
        let _line = workspace.stage.open_line();
        let (number, count) = workspace.outbox().open();
        converse(&workspace, socket, number, count).await;
        workspace.outbox().close(number);
    })
}

/// Each batch of frames is followed by a ping, and there are no others. So a test can see that pings
/// are answered while a message waits, and a quiet socket is silent but for the app's own.
async fn converse(
    workspace: &Workspace,
    mut socket: WebSocket,
    number: usize,
    count: usize,
) -> Option<()> {
    let stage = &workspace.stage;
    let mut hello = Some(json!({ "type": "hello", "num_connections": count }));
    let mut ticks = interval(OUTBOX_INTERVAL);
    // A silent socket is not even read, as that would answer pings.
    while stage.until(|it| it != Condition::Silent).await == Condition::Up {
        tokio::select! {
            biased;
            _ = stage.until(|it| it != Condition::Up) => {}
            message = socket.recv() => hear(workspace, message?.ok()?),
            _ = ticks.tick() => {
                let due = workspace.outbox().frames_for(number);
                let Some(due) = due else { return socket.send(Message::Close(None)).await.ok() };
                let has_news = !due.is_empty();
                for frame in hello.take().into_iter().chain(due) {
                    socket.send(Message::text(frame.to_string())).await.ok()?;
                }
                if has_news {
                    socket.send(Message::Ping(Default::default())).await.ok()?;
                }
            }
        }
    }
    None
}

fn hear(workspace: &Workspace, message: Message) {
    let mut outbox = workspace.outbox();
    match message {
        Message::Ping(_) => outbox.pings += 1,
        Message::Pong(_) => outbox.pongs += 1,
        Message::Close(_) => {}
        Message::Binary(_) => workspace.stage.note_violation("a binary frame was sent"),
        Message::Text(text) => {
            let frame: Value = serde_json::from_str(&text).unwrap_or_default();
            if !frame["envelope_id"].as_str().is_some_and(|id| outbox.acknowledge(id)) {
                workspace.stage.note_violation(format!("{text} acknowledges no envelope"));
            }
        }
    }
}
