//! The keys of the config that are Telegram's own.

use clawtrail_sdk::schemas::Digest;
use clawtrail_sdk::schemas::config::Secret;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Settings {
    pub bot_token: Secret,
    pub api_root: Option<Secret>,
    pub webhook_url: Option<Secret>,
    pub webhook_secret: Option<Secret>,
    pub link_preview: Option<bool>,
}

impl Settings {
    pub const KEYS: &[&str] =
        &["botToken", "apiRoot", "webhookUrl", "webhookSecret", "linkPreview"];

    /// A token is `<bot id>:<key>`, and all of one bot's tokens share its updates.
    pub fn login(&self) -> Digest {
        let token = self.bot_token.expose();
        Digest::of(token.split_once(':').map_or(token, |(bot, _)| bot).as_bytes())
    }

    /// With the token's key by itself, for a server that quotes the colon escaped.
    pub fn secrets(&self) -> Vec<Secret> {
        let key = self.bot_token.expose().split_once(':').and_then(|(_, key)| Secret::new(key));
        let others = [key, self.webhook_url.clone(), self.webhook_secret.clone()];
        [self.bot_token.clone()].into_iter().chain(others.into_iter().flatten()).collect()
    }
}
