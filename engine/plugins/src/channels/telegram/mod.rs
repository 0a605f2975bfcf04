//! Telegram, by long polling or by webhook.

mod api;
mod arrival;
mod chat;
mod hook;
mod mention;
mod poll;
mod send;
mod settings;
mod update;

pub use chat::{TelegramChat, TelegramChatType};

use std::convert::Infallible;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use clawtrail_sdk::http::StatusCode;
use clawtrail_sdk::http::request::Parts;
use clawtrail_sdk::schemas::config::ChannelConfig;
use clawtrail_sdk::schemas::step::{ConnectionError, SendError, Sent};
use clawtrail_sdk::schemas::{Address, Digest, PeerKind};
use clawtrail_sdk::{
    Channel, HttpRequest, HttpResponse, Inbox, Line, Outbound, Platform, RemoteFile, SetupError,
    async_trait, parse_settings, refusal,
};
use serde_json::json;

use self::api::Api;
use self::hook::Hook;
use self::settings::Settings;
use self::update::{Me, Update};

/// Telegram takes 4,096, counted once the markup is out.
const TEXT_LIMIT: u32 = 4000;
/// It takes 30 messages a second from one bot.
const SEND_INTERVAL: Duration = Duration::from_millis(34);
/// The sign lasts 5 s.
const TYPING_INTERVAL: Duration = Duration::from_secs(4);
const DEBOUNCE_MS: u32 = 300;

pub struct Telegram {
    api: Arc<Api>,
    /// Without one, it polls.
    hook: Option<Hook>,
    /// To make a preview, Telegram fetches any address that a model has been led to write.
    link_preview: bool,
    login: Digest,
    /// As of the latest connection.
    me: Mutex<Option<Me>>,
}

impl Telegram {
    pub fn new(config: &ChannelConfig) -> Result<Self, SetupError> {
        let settings: Settings = parse_settings(config)?;
        Ok(Self {
            api: Arc::new(Api::new(&settings)?),
            hook: Hook::of(&settings)?,
            link_preview: settings.link_preview.unwrap_or(false),
            login: settings.login(),
            me: Mutex::default(),
        })
    }

    async fn sign_in(&self) -> Result<Me, SendError> {
        let me: Me = self.api.call("getMe", &json!({})).await?;
        *self.me.lock().unwrap_or_else(PoisonError::into_inner) = Some(me.clone());
        Ok(me)
    }

    /// After a restart, Telegram's first request can come before the account has connected.
    async fn me(&self) -> Result<Me, SendError> {
        let known = self.me.lock().unwrap_or_else(PoisonError::into_inner).clone();
        match known {
            Some(me) => Ok(me),
            None => self.sign_in().await,
        }
    }

    /// Stops the spinner on a button. That is only a courtesy, so nothing waits for it.
    fn answer_press(&self, update: &Update) {
        let Some(press) = &update.callback_query else { return };
        let (api, answer) = (self.api.clone(), json!({ "callback_query_id": press.id }));
        tokio::spawn(async move { api.tell("answerCallbackQuery", &answer).await });
    }
}

#[async_trait]
impl Channel for Telegram {
    fn platform(&self) -> Platform {
        Platform {
            ignores_case: true,
            text_limit: Some(TEXT_LIMIT),
            send_interval: SEND_INTERVAL,
            typing_interval: Some(TYPING_INTERVAL),
            debounce_ms: Some(DEBOUNCE_MS),
            login: Some(self.login),
            settings: Some(Settings::KEYS),
            ..Platform::default()
        }
    }

    async fn connect(&self, line: &dyn Line) -> Result<Infallible, ConnectionError> {
        let me = self.sign_in().await?;
        let Some(hook) = &self.hook else { return poll::run(self, &me, line).await };
        hook.register(&self.api).await?;
        line.connected(me.id.into());
        Ok(line.rest().await)
    }

    fn screen(&self, head: &Parts) -> Option<HttpResponse> {
        match &self.hook {
            Some(hook) => hook.screen(head),
            None => {
                let problem = "this account polls; set its webhookUrl to have it take requests";
                Some(refusal(StatusCode::NOT_FOUND, problem))
            }
        }
    }

    async fn receive(&self, request: HttpRequest, inbox: &dyn Inbox) -> HttpResponse {
        hook::receive(self, request.body(), inbox).await
    }

    async fn send(&self, outbound: Outbound<'_>) -> Result<Sent, SendError> {
        send::message(&self.api, outbound, self.link_preview).await
    }

    async fn download(&self, file: &RemoteFile) -> Result<Vec<u8>, SendError> {
        self.api.download(&file.locator).await
    }

    async fn show_typing(&self, address: &Address, _chat: PeerKind) {
        send::typing(&self.api, address).await
    }
}
