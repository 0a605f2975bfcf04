//! Outgoing HTTP, set up the same way for every plugin.

use std::error::Error;
use std::time::Duration;

use clawtrail_sdk::SetupError;
use clawtrail_sdk::schemas::config::Secret;
use reqwest::{Client, Response, Url, redirect};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const EXCERPT_BYTES_MAX: usize = 8 * 1024;

/// `silence_max` bounds each wait for more of a response.
pub(crate) fn client(silence_max: Duration) -> Result<Client, SetupError> {
    Client::builder()
        // A redirect could carry a key, or a user's words, to another host.
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .read_timeout(silence_max)
        .user_agent(concat!("clawtrail/", env!("CARGO_PKG_VERSION")))
        .build()
        .map_err(|error| SetupError(format!("cannot set up HTTP: {}", describe(error))))
}

pub(crate) fn parse_url(key: &str, url: &Secret) -> Result<Url, SetupError> {
    Url::parse(url.expose()).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(
        || SetupError(format!("{key} must be an address that starts with http:// or https://")),
    )
}

/// The error with its causes, and without the address, which may hold credentials.
pub(crate) fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// The start of a body. Reading a short one to its end also lets the connection be used again.
pub(crate) async fn excerpt(mut response: Response) -> String {
    let mut body = Vec::new();
    while body.len() < EXCERPT_BYTES_MAX
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    body.truncate(EXCERPT_BYTES_MAX);
    String::from_utf8_lossy(&body).into_owned()
}

/// The parts of an address that a server might quote back and that could be credentials.
pub(crate) fn secrets_in(url: &Url) -> Vec<Secret> {
    let segments = url.path_segments().into_iter().flatten().filter(|part| part.len() >= 16);
    let parts = segments.chain(url.password()).chain(url.query());
    parts.filter_map(Secret::new).collect()
}

pub(crate) fn scrub(secrets: &[Secret], text: String) -> String {
    secrets.iter().fold(text, |text, secret| secret.scrub(&text))
}
