//! Telling Meta's requests from anyone else's.

use clawtrail_sdk::http::{HeaderMap, HeaderValue, StatusCode, Uri, header};
use clawtrail_sdk::schemas::config::Secret;
use clawtrail_sdk::{HttpRequest, HttpResponse, refusal};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use url::form_urlencoded;

pub(super) fn signature(headers: &HeaderMap) -> Option<[u8; 32]> {
    let hex = headers.get("x-hub-signature-256")?.to_str().ok()?.strip_prefix("sha256=")?;
    const_hex::decode_to_array(hex).ok()
}

/// Takes the same time however much of the signature is right.
pub(super) fn is_signed(request: &HttpRequest, app_secret: &Secret) -> bool {
    let Some(offered) = signature(request.headers()) else { return false };
    Hmac::<Sha256>::new_from_slice(app_secret.expose().as_bytes())
        .is_ok_and(|mac| mac.chain_update(request.body()).verify_slice(&offered).is_ok())
}

/// Meta asks this once, when the callback address is saved.
pub(super) fn handshake(uri: &Uri, verify_token: &Secret) -> HttpResponse {
    let query = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let value = |name: &str| query.into_iter().find(|(key, _)| key == name).map(|(_, it)| it);
    if !value("hub.verify_token").is_some_and(|token| verify_token.matches(&token)) {
        let problem = "hub.verify_token must be the account's verifyToken";
        return refusal(StatusCode::FORBIDDEN, problem);
    }
    let (Some("subscribe"), Some(challenge)) =
        (value("hub.mode").as_deref(), value("hub.challenge"))
    else {
        return refusal(StatusCode::BAD_REQUEST, "give hub.mode=subscribe and a hub.challenge");
    };

    // The words are the caller's, so a browser must not take them for a page.
    let mut response = HttpResponse::new(challenge.into_owned());
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}
