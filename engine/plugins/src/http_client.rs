//! Outgoing HTTP, set up the same way for every plugin.

use std::error::Error;
use std::time::Duration;

use clawtrail_sdk::SetupError;
use clawtrail_sdk::schemas::config::Secret;
use clawtrail_sdk::schemas::step::{SendError, Sent};
use reqwest::{Client, ClientBuilder, Response, Url, redirect};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
pub(crate) const EXCERPT_BYTES_MAX: usize = 8 * 1024;

/// `silence_max` bounds each wait for more of a response.
pub(crate) fn client(silence_max: Duration) -> Result<Client, SetupError> {
    build(Client::builder().read_timeout(silence_max))
}

/// For a caller that bounds each wait itself.
pub(crate) fn patient_client() -> Result<Client, SetupError> {
    build(Client::builder())
}

pub(crate) fn build(builder: ClientBuilder) -> Result<Client, SetupError> {
    builder
        // A redirect could carry a key, or a user's words, to another host.
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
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
    causes(&error).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

pub(crate) fn causes(error: &reqwest::Error) -> impl Iterator<Item = &(dyn Error + 'static)> {
    std::iter::successors(Some(error as &dyn Error), |&error| error.source())
}

/// For a receiver of the user's own, which is given an idempotency key.
pub(crate) async fn outcome_of_post(
    response: Response,
    secrets: &[Secret],
) -> Result<Sent, SendError> {
    let status = response.status();
    let body = excerpt(response).await;
    let detail = || scrub(secrets, format!("HTTP {status}: {body}"));
    match status.as_u16() {
        200..=299 => Ok(Sent::default()),
        401 | 408 | 425 | 429 | 500.. => Err(SendError::unavailable(detail())),
        _ => Err(SendError::rejected(detail())),
    }
}

/// The start of a body. Reading a short one to its end also lets the connection be used again.
pub(crate) async fn excerpt(mut response: Response) -> String {
    let mut body = Vec::new();
    while body.len() < EXCERPT_BYTES_MAX {
        match response.chunk().await {
            Ok(Some(chunk)) => body.extend_from_slice(&chunk),
            Ok(None) => return String::from_utf8_lossy(&body).into_owned(),
            Err(_) => break,
        }
    }
    body.truncate(EXCERPT_BYTES_MAX);
    // The last word may be the first half of a secret, which scrubbing would not know.
    let is_in_word = |letter: char| !letter.is_whitespace() && letter != '"';
    String::from_utf8_lossy(&body).trim_end_matches(is_in_word).to_owned()
}

/// All that a server might quote back and that could be a credential: each secret, and each word
/// of it or of the address that is long enough to be one.
pub(crate) fn secrets_in<'a>(
    url: &Url,
    secrets: impl IntoIterator<Item = &'a Secret>,
) -> Vec<Secret> {
    let mut found: Vec<_> =
        secrets.into_iter().cloned().chain(url.password().and_then(Secret::new)).collect();
    let texts =
        found.iter().map(Secret::expose).chain([url.username(), url.query().unwrap_or_default()]);
    let words =
        texts.flat_map(|text| text.split([' ', '&', '=', ';', ','])).filter(|word| word.len() >= 8);
    let segments = url.path().split('/').filter(|segment| segment.len() >= 16);
    let parts: Vec<_> = words.chain(segments).filter_map(Secret::new).collect();
    found.extend(parts);
    found
}

pub(crate) fn scrub(secrets: &[Secret], text: String) -> String {
    secrets.iter().fold(text, |text, secret| secret.scrub(&text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_is_scrubbed_even_when_quoted_without_what_surrounds_it() {
        let url = Url::parse("http://user-token@host/v1/hooks/0123456789abcdef?key=query-key&v=1")
            .unwrap();
        let secrets = secrets_in(&url, &Secret::new("Bearer header-key"));
        let quoted = "v1: user-token, 0123456789abcdef, query-key, header-key".to_owned();
        assert_eq!(scrub(&secrets, quoted), "v1: [redacted], [redacted], [redacted], [redacted]");
    }
}
