//! Slack: events in by Socket Mode, and replies out by the Web API.

mod api;
mod failure;
mod intake;
mod payload;
mod post;
mod socket;
mod text;

use std::convert::Infallible;
use std::time::Duration;

use clawtrail_sdk::schemas::config::{ChannelConfig, Secret};
use clawtrail_sdk::schemas::events::SendFailure;
use clawtrail_sdk::schemas::step::{ConnectionError, SendError, Sent};
use clawtrail_sdk::schemas::{Digest, ExternalId};
use clawtrail_sdk::{
    Channel, Line, Outbound, Platform, RemoteFile, SetupError, async_trait, parse_settings,
};
use serde::Deserialize;
use tokio::sync::mpsc;

use self::api::Api;
use self::intake::Intake;
use super::cache::Cache;
use super::wire;

/// A little under the 4,000 that Slack advises, as markup may grow in translation.
const TEXT_LIMIT: u32 = 3_900;
const CHANNEL_PAUSE: Duration = Duration::from_secs(1);
const ENVELOPES_WAITING_MAX: usize = 4_096;

pub struct Slack {
    api: Api,
    login: Digest,
    /// By user.
    direct_channels: Cache<ExternalId>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    bot_token: Secret,
    app_token: Option<Secret>,
    api_root: Option<Secret>,
    mode: Option<String>,
}

impl Slack {
    pub fn new(config: &ChannelConfig) -> Result<Self, SetupError> {
        let Settings { bot_token, app_token, api_root, mode } = parse_settings(config)?;
        if mode.is_some_and(|mode| !mode.eq_ignore_ascii_case("socket")) {
            let problem = "mode can only be \"socket\", as Slack's HTTP events are not taken; \
                turn on Socket Mode for the app, set `appToken` and remove `mode`";
            return Err(SetupError(problem.to_owned()));
        }
        let Some(app_token) = app_token else {
            let problem = "appToken is missing; \
                make an app-level token (xapp-…) with the scope connections:write";
            return Err(SetupError(problem.to_owned()));
        };
        let login = Digest::of(app_of(app_token.expose()).as_bytes());
        let root = wire::api_root(api_root, "https://slack.com/api")?;
        Ok(Self {
            api: Api::new(root, bot_token, app_token)?,
            login,
            direct_channels: Cache::default(),
        })
    }

    /// What is posted to a user's id may land in their chat with Slack itself, and not the app's.
    async fn channel_for(&self, to: &ExternalId) -> Result<ExternalId, SendError> {
        if !to.as_str().starts_with(['U', 'W']) {
            return Ok(to.clone());
        }
        if let Some(channel) = self.direct_channels.get(to) {
            return Ok(channel);
        }
        let channel = self.api.open_direct(to).await.map_err(|failure| {
            match SendError::from(failure) {
                // Whatever became of this call, it has posted nothing.
                error if error.reason == SendFailure::Unknown => {
                    SendError::unavailable(error.detail)
                }
                error => error,
            }
        })?;
        self.direct_channels.put(to, channel.clone());
        Ok(channel)
    }
}

/// Slack shares an app's events out among all its sockets, whichever of its tokens opened them.
fn app_of(app_token: &str) -> &str {
    let named = app_token.strip_prefix("xapp-1-").and_then(|rest| rest.split_once('-'));
    named.map_or(app_token, |(app, _)| app)
}

#[async_trait]
impl Channel for Slack {
    fn platform(&self) -> Platform {
        Platform {
            ignores_case: true,
            text_limit: Some(TEXT_LIMIT),
            counts_entities: true,
            login: Some(self.login),
            settings: Some(&["botToken", "appToken", "apiRoot", "mode"]),
            ..Platform::default()
        }
    }

    async fn send(&self, outbound: Outbound<'_>) -> Result<Sent, SendError> {
        let channel = self.channel_for(&outbound.address.to).await?;
        self.api.post_message(&post::compose(&channel, outbound)).await?;
        Ok(Sent { pause: CHANNEL_PAUSE, ..Sent::default() })
    }

    /// What has been read is taken even after the socket is lost, as it may have been a last retry.
    async fn connect(&self, line: &dyn Line) -> Result<Infallible, ConnectionError> {
        let bot = self.api.identify().await?;
        let (to_take, envelopes) = mpsc::channel(ENVELOPES_WAITING_MAX);
        let (taken, receipts) = mpsc::channel(ENVELOPES_WAITING_MAX);
        let listening = socket::listen(&self.api, line, &bot.user_id, to_take, receipts);
        let taking =
            Intake::new(&self.api, &bot, &self.direct_channels).run(line, envelopes, taken);
        tokio::join!(listening, taking).0
    }

    async fn download(&self, file: &RemoteFile) -> Result<Vec<u8>, SendError> {
        self.api.download(&file.locator).await
    }
}
