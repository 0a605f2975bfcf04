//! The calls that we make to Discord's REST API, and what its refusals mean.

use std::time::Duration;

use clawtrail_sdk::SetupError;
use clawtrail_sdk::schemas::config::Secret;
use clawtrail_sdk::schemas::events::SendFailure;
use clawtrail_sdk::schemas::step::SendError;
use clawtrail_sdk::schemas::{Digest, ExternalId};
use reqwest::header::USER_AGENT;
use reqwest::{Client, Method, RequestBuilder, Response, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::events::{ChannelInfo, Role};
use crate::channels::wire;
use crate::http_client;

/// Discord may block an agent that is not in this form.
const AGENT: &str = concat!("DiscordBot (clawtrail, ", env!("CARGO_PKG_VERSION"), ")");
const CDN_HOSTS: [&str; 2] = ["cdn.discordapp.com", "media.discordapp.net"];
const PRESS_ANSWER_TIMEOUT: Duration = Duration::from_secs(3);
pub(super) const TOKEN_CURE: &str =
    "reset the bot's token in the Developer Portal, and set `token` to the new one";

pub(super) struct Rest {
    pub token: Secret,
    root: Url,
    client: Client,
}

#[derive(Deserialize)]
pub(super) struct GatewayInfo {
    pub url: String,
    pub session_start_limit: StartLimit,
}

#[derive(Deserialize)]
pub(super) struct StartLimit {
    pub remaining: u32,
    #[serde(rename = "reset_after")]
    pub reset_after_ms: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Refusal {
    code: u32,
    message: String,
    retry_after: Option<f64>,
    global: Option<bool>,
}

impl Rest {
    pub fn new(root: Url, token: Secret) -> Result<Self, SetupError> {
        if !token.expose().bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(SetupError("token must be the bot's token and nothing else".to_owned()));
        }
        Ok(Self { token, root, client: http_client::patient_client()? })
    }

    /// Differs for every other token or server.
    pub fn fingerprint(&self) -> Digest {
        Digest::of_parts(&[self.root.as_str(), self.token.expose()])
    }

    pub async fn gateway(&self) -> Result<GatewayInfo, SendError> {
        decode(self.call(self.as_bot(Method::GET, &["gateway", "bot"])).await?).await
    }

    pub async fn channel(&self, id: &ExternalId) -> Result<ChannelInfo, SendError> {
        decode(self.call(self.as_bot(Method::GET, &["channels", id.as_str()])).await?).await
    }

    pub async fn roles(&self, guild: &ExternalId) -> Result<Vec<Role>, SendError> {
        let request = self.as_bot(Method::GET, &["guilds", guild.as_str(), "roles"]);
        decode(self.call(request).await?).await
    }

    /// `None` if the id is not a user's.
    pub async fn open_direct(&self, user: &ExternalId) -> Result<Option<ChannelInfo>, SendError> {
        const UNKNOWN_USER: u32 = 10_013;
        const INVALID_RECIPIENT: u32 = 50_033;
        let request = self.as_bot(Method::POST, &["users", "@me", "channels"]);
        let response = wire::call(request.json(&json!({ "recipient_id": user }))).await?;
        if response.status().is_success() {
            return decode(response).await.map(Some);
        }
        match self.classify(response).await {
            (UNKNOWN_USER | INVALID_RECIPIENT, _) => Ok(None),
            (_, error) => Err(error),
        }
    }

    /// Returns how long the channel's next message must wait.
    pub async fn create_message(
        &self,
        channel: &ExternalId,
        message: &Value,
    ) -> Result<Duration, SendError> {
        let request = self.as_bot(Method::POST, &["channels", channel.as_str(), "messages"]);
        let response = self.call(request.json(message)).await?;
        let is_used_up = number_in(&response, "x-ratelimit-remaining") == Some(0.0);
        let pause = number_in(&response, "x-ratelimit-reset-after").filter(|_| is_used_up);
        // Read only so that the connection can be used again.
        let _ = wire::body(response).await;
        Ok(pause.and_then(seconds).unwrap_or_default())
    }

    pub async fn show_typing(&self, channel: &ExternalId) {
        let request = self.as_bot(Method::POST, &["channels", channel.as_str(), "typing"]);
        let _ = request.json(&json!({})).send().await;
    }

    /// In the background, since Discord allows three seconds however busy we are. The answer only
    /// ends the button's spinner, so a failure does not matter.
    pub fn answer_press(&self, id: &ExternalId, press_token: &str) {
        const DEFERRED_UPDATE: u8 = 6;
        let request =
            self.request(Method::POST, &["interactions", id.as_str(), press_token, "callback"]);
        let request = request.json(&json!({ "type": DEFERRED_UPDATE }));
        tokio::spawn(request.timeout(PRESS_ANSWER_TIMEOUT).send());
    }

    /// An attachment's address is signed, and needs no token.
    pub async fn download(&self, address: &str) -> Result<Vec<u8>, SendError> {
        let is_discords = |url: &Url| {
            let is_cdn = url.host_str().is_some_and(|host| CDN_HOSTS.contains(&host));
            (is_cdn && url.scheme() == "https") || url.origin() == self.root.origin()
        };
        let url = Url::parse(address).ok().filter(is_discords);
        let url = url.ok_or_else(|| SendError::rejected("the file is not on Discord's CDN"))?;
        wire::download(self.client.get(url).header(USER_AGENT, AGENT)).await
    }

    fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let request = self.client.request(method, wire::below(&self.root, path.iter().copied()));
        request.header(USER_AGENT, AGENT).timeout(wire::CALL_TIMEOUT)
    }

    fn as_bot(&self, method: Method, path: &[&str]) -> RequestBuilder {
        self.request(method, path).header("authorization", format!("Bot {}", self.token.expose()))
    }

    async fn call(&self, request: RequestBuilder) -> Result<Response, SendError> {
        match wire::call(request).await? {
            response if response.status().is_success() => Ok(response),
            response => Err(self.classify(response).await.1),
        }
    }

    /// With Discord's own code for the error.
    async fn classify(&self, response: Response) -> (u32, SendError) {
        let (status, header_wait) = (response.status(), number_in(&response, "retry-after"));
        let body = http_client::excerpt(response).await;
        let Refusal { code, message, retry_after, global } =
            serde_json::from_str(&body).unwrap_or_default();
        let said = self.token.scrub(format!("HTTP {} {message}", status.as_u16()).trim_end());
        let error = match (status.as_u16(), code) {
            (401, _) => SendError::new(SendFailure::Unauthorized, format!("{said}; {TOKEN_CURE}")),
            (429, _) => {
                let wait = retry_after.or(header_wait).and_then(seconds);
                let error = SendError::rate_limited(wait.unwrap_or(Duration::from_secs(5)), said);
                // One that does not say is from the proxy in front, and blocks our whole address.
                SendError { is_account_wide: global != Some(false), ..error }
            }
            (408 | 500.., _) | (403, 0) => SendError::unavailable(said),
            (_, code) => SendError::rejected(said + cure_for(code)),
        };
        (code, error)
    }
}

fn cure_for(code: u32) -> &'static str {
    match code {
        10_003 => "; check the id, and that the bot is in that server",
        50_001 | 50_013 => "; let the bot view that channel and send messages in it",
        50_007 => "; the person must share a server with the bot and allow direct messages",
        _ => "",
    }
}

async fn decode<T: DeserializeOwned>(response: Response) -> Result<T, SendError> {
    serde_json::from_slice(&wire::body(response).await?)
        .map_err(|_| SendError::unavailable("the answer is not Discord's; check `apiRoot`"))
}

fn number_in(response: &Response, header: &str) -> Option<f64> {
    response.headers().get(header)?.to_str().ok()?.parse().ok()
}

fn seconds(number: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(number).ok()
}
