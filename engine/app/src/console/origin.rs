//! Telling the console's own requests from those of any other page.

use axum::http::{HeaderMap, header};
use url::{Host, Position, Url};

/// Anyone can point a name of theirs at this machine, so only an address or `localhost` counts.
pub(crate) fn is_own_origin(headers: &HeaderMap) -> bool {
    let text = |name| headers.get(name)?.to_str().ok();
    let Some(Ok(origin)) = text(header::ORIGIN).map(Url::parse) else { return false };
    let is_fixed =
        matches!(origin.host(), Some(Host::Ipv4(_) | Host::Ipv6(_) | Host::Domain("localhost")));
    is_fixed && text(header::HOST) == Some(&origin[Position::BeforeHost..Position::AfterPort])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_is_the_consoles_only_at_the_same_address_and_under_no_name() {
        for (origin, host, is_own) in [
            ("http://127.0.0.1:18789", "127.0.0.1:18789", true),
            ("http://localhost:9000", "localhost:9000", true),
            ("https://[::1]", "[::1]", true),
            ("http://127.0.0.1:3000", "127.0.0.1:18789", false),
            ("http://rebound.example:18789", "rebound.example:18789", false),
            ("null", "127.0.0.1:18789", false),
        ] {
            let pairs = [(header::ORIGIN, origin), (header::HOST, host)];
            let headers = pairs.into_iter().map(|(name, value)| (name, value.parse().unwrap()));
            assert_eq!(is_own_origin(&headers.collect()), is_own, "{origin}");
        }
    }
}
