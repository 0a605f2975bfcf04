//! Prints each turn as it ends, from the start of the log on, through any restart of the gateway.
//!
//! ```sh
//! CLAWTRAIL_TOKEN=... cargo run --example follow -- 127.0.0.1:18789
//! ```

use std::convert::Infallible;
use std::error::Error;
use std::process::ExitCode;
use std::time::Duration;

use clawtrail::client::{Client, ClientError, Frame};
use clawtrail::schemas::config::Secret;
use clawtrail::schemas::events::{TurnEnded, code};
use clawtrail::schemas::rpc::{Subscribed, SubscriptionFailed};
use clawtrail::schemas::{Digest, Seq, SessionKey};
use serde::Deserialize;
use serde_json::json;

/// As much of the event as is needed here.
#[derive(Deserialize)]
struct EndOfTurn {
    seq: Seq,
    hash: Digest,
    session: SessionKey,
    data: TurnEnded,
}

#[tokio::main]
async fn main() -> ExitCode {
    let Err(error) = run().await;
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

async fn run() -> Result<Infallible, Box<dyn Error>> {
    let gateway = std::env::args().nth(1).ok_or("usage: follow HOST:PORT")?;
    let token = std::env::var("CLAWTRAIL_TOKEN").ok().and_then(|token| Secret::new(&token));
    let token = token.ok_or("set CLAWTRAIL_TOKEN to a token with the scope `read`")?;
    // A real consumer saves this together with whatever it makes of the event.
    let mut place = (Seq::ZERO, Digest::default());
    loop {
        let Err(error) = follow(&gateway, &token, &mut place).await;
        match error {
            ClientError::Unreachable { .. }
            | ClientError::Disconnected
            | ClientError::Refused { retryable: true, .. } => {
                tokio::time::sleep(Duration::from_millis(200)).await
            }
            error => return Err(error.into()),
        }
    }
}

async fn follow(
    gateway: &str,
    token: &Secret,
    place: &mut (Seq, Digest),
) -> Result<Infallible, ClientError> {
    let mut client = Client::connect(gateway, token).await?;
    let params = json!({ "after": place.0, "hash": place.1, "type": "turn.ended" });
    client.call::<Subscribed>("events.subscribe", params).await?;
    loop {
        let Frame::Push { event, payload } = client.next().await? else { continue };
        match event.as_str() {
            "event" => {
                let EndOfTurn { seq, hash, session, data } = payload.parse()?;
                println!("{seq} {session} {} {} ms", code(&data.outcome), data.duration_ms);
                *place = (seq, hash);
            }
            "events.failed" => {
                let SubscriptionFailed { error: message, retryable, .. } = payload.parse()?;
                return Err(ClientError::Refused { message, retryable });
            }
            _ => {}
        }
    }
}
