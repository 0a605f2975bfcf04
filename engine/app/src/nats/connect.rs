//! Connecting to NATS.

use std::time::Duration;

use async_nats::{Client, ConnectOptions, ServerAddr};
use clawtrail_schemas::config::Secret;
use foldhash::HashMap;
use percent_encoding::percent_decode_str;

use super::NatsError;

/// After three with no answer, a client moves to another server.
const PING_INTERVAL: Duration = Duration::from_secs(1);
const CONNECT_WAIT: Duration = Duration::from_secs(2);
const RECONNECT_WAIT: Duration = Duration::from_millis(200);

/// For the relay, which reconnects by itself, since it must read the stream's tail again when it does.
pub(crate) async fn connect(url: &Secret) -> Result<Client, NatsError> {
    let client = open(url, |options| options.max_reconnects(1)).await?;
    if client.server_info().jetstream {
        Ok(client)
    } else {
        Err(NatsError::NoJetStream(server_name(url)))
    }
}

/// Returns at once, and connects whenever it can. Answers to its requests come under `inbox`.
pub(crate) async fn keep_connected(url: &Secret, inbox: String) -> Result<Client, NatsError> {
    let wait = |tries: usize| RECONNECT_WAIT * u32::from(tries > 1);
    let lasting = |options: ConnectOptions| {
        options.retry_on_initial_connect().max_reconnects(None).reconnect_delay_callback(wait)
    };
    open(url, |options| lasting(options).custom_inbox_prefix(inbox)).await
}

async fn open(
    url: &Secret,
    adjust: impl FnOnce(ConnectOptions) -> ConnectOptions,
) -> Result<Client, NatsError> {
    let servers = parse(url).ok_or(NatsError::BadUrl)?;
    let options = with_files(login(&servers), &servers).await?.name("clawtrail");
    let options = options.ping_interval(PING_INTERVAL).connection_timeout(CONNECT_WAIT);
    adjust(options).connect(&servers).await.map_err(|error| NatsError::Unreachable {
        server: server_name(url),
        problem: error.to_string(),
    })
}

/// From `nats://token@host` or `nats://user:password@host`.
fn login(servers: &[ServerAddr]) -> ConnectOptions {
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    match servers.first().map(|server| (server.username(), server.password())) {
        Some((Some(user), Some(password))) => {
            ConnectOptions::with_user_and_password(decode(user), decode(password))
        }
        Some((Some(token), None)) => ConnectOptions::with_token(decode(token)),
        _ => ConnectOptions::new(),
    }
}

/// From `?ca=…&cert=…&key=…&creds=…`, after any one of the addresses.
async fn with_files(
    mut options: ConnectOptions,
    servers: &[ServerAddr],
) -> Result<ConnectOptions, NatsError> {
    let urls: Vec<_> = servers.iter().cloned().map(ServerAddr::into_inner).collect();
    let mut files: HashMap<_, _> =
        urls.iter().flat_map(|it| it.query_pairs().into_owned()).collect();
    let [ca, cert, key, creds] = ["ca", "cert", "key", "creds"].map(|name| files.remove(name));
    if !files.is_empty() || cert.is_some() != key.is_some() {
        return Err(NatsError::BadUrl);
    }
    let unreadable = |path: &String, source| NatsError::File { path: path.clone(), source };
    for path in [&ca, &cert, &key].into_iter().flatten() {
        std::fs::File::open(path).map_err(|source| unreadable(path, source))?;
    }
    if let Some(ca) = ca {
        options = options.add_root_certificates(ca.into());
    }
    if let Some((cert, key)) = cert.zip(key) {
        options = options.add_client_certificate(cert.into(), key.into());
    }
    match &creds {
        Some(path) => options.credentials_file(path).await.map_err(|it| unreadable(path, it)),
        None => Ok(options),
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
