//! Connecting to NATS.

use async_nats::{Client, ConnectOptions, ServerAddr};
use clawtrail_schemas::config::Secret;
use percent_encoding::percent_decode_str;

use super::RelayError;

/// Takes `nats://token@host` and `nats://user:password@host`, and a list of them joined by commas.
pub(crate) async fn connect(url: &Secret) -> Result<Client, RelayError> {
    let servers = parse(url).ok_or(RelayError::BadUrl)?;
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let options = match servers.first().map(|server| (server.username(), server.password())) {
        Some((Some(user), Some(password))) => {
            ConnectOptions::with_user_and_password(decode(user), decode(password))
        }
        Some((Some(token), None)) => ConnectOptions::with_token(decode(token)),
        _ => ConnectOptions::new(),
    };
    // The relay reconnects by itself, since it must read the stream's tail again when it does.
    let connecting = options.name("clawtrail").max_reconnects(1).connect(&servers);
    let client = connecting.await.map_err(|error| RelayError::Unreachable {
        server: server_name(url),
        problem: error.to_string(),
    })?;
    if client.server_info().jetstream {
        Ok(client)
    } else {
        Err(RelayError::NoJetStream(server_name(url)))
    }
}

/// Without credentials.
pub(crate) fn server_name(url: &Secret) -> String {
    let servers = parse(url).unwrap_or_default();
    let names = servers.iter().map(|server| format!("{}:{}", server.host(), server.port()));
    names.collect::<Vec<_>>().join(",")
}

fn parse(url: &Secret) -> Option<Vec<ServerAddr>> {
    url.expose().split(',').map(|server| server.trim().parse().ok()).collect()
}
