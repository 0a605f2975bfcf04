//! Discord: messages in over its gateway socket, and replies out by REST.

mod connection;
mod directory;
mod ending;
mod events;
mod heartbeat;
mod rest;
mod session;
mod socket;

use std::convert::Infallible;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use clawtrail_sdk::schemas::config::{ChannelConfig, Secret};
use clawtrail_sdk::schemas::step::{ConnectionError, SendError, Sent};
use clawtrail_sdk::schemas::{Address, Digest, PeerKind};
use clawtrail_sdk::{
    Button, Channel, Line, Outbound, Platform, RemoteFile, SetupError, async_trait, parse_settings,
};
use serde::Deserialize;
use serde_json::{Value, json};

use self::directory::Directory;
use self::rest::Rest;
use super::wire;

const API_ROOT: &str = "https://discord.com/api/v10";
const NONCE_CHARS: usize = 25;
const SUPPRESS_EMBEDS: u32 = 1 << 2;
/// Of the 50 requests a second that a bot may make, 40 are for replies and 10 for typing.
const SEND_INTERVAL: Duration = Duration::from_millis(25);
const TYPING_SIGNS_PER_SECOND: u32 = 10;

pub struct Discord {
    rest: Rest,
    directory: Directory,
    /// To make a preview, Discord fetches any address that a model has been led to write.
    link_preview: bool,
    /// When the present second began, and how many signs it has had.
    typing_signs: Mutex<(Instant, u32)>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    token: Secret,
    api_root: Option<Secret>,
    link_preview: Option<bool>,
}

impl Discord {
    pub fn new(config: &ChannelConfig) -> Result<Self, SetupError> {
        let Settings { token, api_root, link_preview } = parse_settings(config)?;
        let token = token.expose().strip_prefix("Bot ").and_then(Secret::new).unwrap_or(token);
        let rest = Rest::new(wire::api_root(api_root, API_ROOT)?, token)?;
        let typing_signs = Mutex::new((Instant::now(), 0));
        let link_preview = link_preview.unwrap_or(false);
        Ok(Self { rest, directory: Directory::default(), link_preview, typing_signs })
    }

    fn may_show_typing(&self) -> bool {
        let mut signs = self.typing_signs.lock().unwrap_or_else(PoisonError::into_inner);
        let (since, count) = &mut *signs;
        if since.elapsed() >= Duration::from_secs(1) {
            (*since, *count) = (Instant::now(), 0);
        }
        *count += 1;
        *count <= TYPING_SIGNS_PER_SECOND
    }
}

#[async_trait]
impl Channel for Discord {
    fn platform(&self) -> Platform {
        Platform {
            ignores_case: true,
            text_limit: Some(2_000),
            deduplicates: true,
            send_interval: SEND_INTERVAL,
            // A sign shows for ten seconds.
            typing_interval: Some(Duration::from_secs(8)),
            login: Some(Digest::of_parts(&["discord", self.rest.token.expose()])),
            settings: Some(&["token", "apiRoot", "linkPreview"]),
            ..Platform::default()
        }
    }

    async fn connect(&self, line: &dyn Line) -> Result<Infallible, ConnectionError> {
        connection::hold(self, line).await
    }

    async fn send(&self, outbound: Outbound<'_>) -> Result<Sent, SendError> {
        let channel = self.directory.channel_for(&self.rest, outbound.address, outbound.chat);
        let channel = channel.await?;
        // Hashed and not cut short, since the keys of a reply's parts differ only at their ends.
        let mut nonce = Digest::of(outbound.idempotency_key.as_bytes()).to_string();
        nonce.truncate(NONCE_CHARS);
        let message = json!({
            "content": outbound.text,
            "allowed_mentions": { "parse": [] },
            "flags": if self.link_preview { 0 } else { SUPPRESS_EMBEDS },
            "nonce": nonce,
            "enforce_nonce": true,
            "components": Vec::from_iter(row_of(outbound.buttons)),
        });
        let pause = self.rest.create_message(&channel, &message).await?;
        Ok(Sent { pause, ..Sent::default() })
    }

    async fn download(&self, file: &RemoteFile) -> Result<Vec<u8>, SendError> {
        self.rest.download(&file.locator).await
    }

    async fn show_typing(&self, address: &Address, chat: PeerKind) {
        if let Some(channel) = self.directory.known_channel_for(address, chat)
            && self.may_show_typing()
        {
            self.rest.show_typing(&channel).await;
        }
    }
}

fn row_of(buttons: &[Button]) -> Option<Value> {
    const ACTION_ROW: u8 = 1;
    const BUTTON: u8 = 2;
    const GREY: u8 = 2;
    let component = |Button { label, command }: &Button| json!({ "type": BUTTON, "style": GREY, "label": label, "custom_id": command });
    let components: Vec<_> = buttons.iter().map(component).collect();
    (!components.is_empty()).then(|| json!({ "type": ACTION_ROW, "components": components }))
}
