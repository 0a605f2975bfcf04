//! The few methods of the Web API that we call.

use std::time::Duration;

use clawtrail_sdk::SetupError;
use clawtrail_sdk::schemas::config::Secret;
use clawtrail_sdk::schemas::events::SendFailure;
use clawtrail_sdk::schemas::step::SendError;
use clawtrail_sdk::schemas::{ExternalId, PeerKind};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, RequestBuilder, Url};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::failure::{Failure, Refusal};
use crate::channels::wire::{self, CALL_TIMEOUT};
use crate::http_client;

/// A message waits meanwhile, and Slack wants it acknowledged within 3 s.
const LOOK_UP_TIMEOUT: Duration = Duration::from_secs(2);
const FILE_HOST: &str = "files.slack.com";

pub(super) struct Api {
    root: Url,
    bot_token: Secret,
    app_token: Secret,
    secrets: Vec<Secret>,
    client: Client,
}

#[derive(Deserialize)]
pub(super) struct Bot {
    pub user_id: ExternalId,
    #[serde(rename = "user")]
    pub name: String,
}

impl Api {
    pub fn new(root: Url, bot_token: Secret, app_token: Secret) -> Result<Self, SetupError> {
        let secrets = http_client::secrets_in(&root, [&bot_token, &app_token]);
        Ok(Self { root, bot_token, app_token, secrets, client: http_client::patient_client()? })
    }

    pub async fn identify(&self) -> Result<Bot, Failure> {
        self.call("botToken", self.post("auth.test", &self.bot_token)).await
    }

    /// Each address works once.
    pub async fn socket_url(&self) -> Result<String, Failure> {
        #[derive(Deserialize)]
        struct Opened {
            url: String,
        }

        let request = self.post("apps.connections.open", &self.app_token);
        Ok(self.call::<Opened>("appToken", request).await?.url)
    }

    pub async fn post_message(&self, message: &Value) -> Result<(), Failure> {
        let request = self.post_json("chat.postMessage", message);
        self.call::<IgnoredAny>("botToken", request).await.map(drop)
    }

    /// The id of the app's direct chat with a user.
    pub async fn open_direct(&self, user: &ExternalId) -> Result<ExternalId, Failure> {
        #[derive(Deserialize)]
        struct Opened {
            channel: Conversation,
        }
        #[derive(Deserialize)]
        struct Conversation {
            id: ExternalId,
        }

        let request = self.post_json("conversations.open", &json!({ "users": user }));
        Ok(self.call::<Opened>("botToken", request).await?.channel.id)
    }

    /// For a chat of several people.
    pub async fn kind_of(&self, channel: &ExternalId) -> Result<PeerKind, Failure> {
        #[derive(Deserialize)]
        struct Info {
            channel: Conversation,
        }
        #[derive(Deserialize)]
        struct Conversation {
            #[serde(default)]
            is_mpim: bool,
        }

        let query = [("channel", channel.as_str())];
        let info: Info = self.look_up("conversations.info", &query).await?;
        Ok(if info.channel.is_mpim { PeerKind::Group } else { PeerKind::Channel })
    }

    /// The text of the message that began a thread.
    pub async fn opening_of(&self, channel: &ExternalId, thread: &ExternalId) -> Option<String> {
        #[derive(Deserialize)]
        struct Thread {
            messages: Vec<Message>,
        }
        #[derive(Deserialize)]
        struct Message {
            text: Option<String>,
        }

        let query = [("channel", channel.as_str()), ("ts", thread.as_str()), ("limit", "1")];
        let thread: Thread = self.look_up("conversations.replies", &query).await.ok()?;
        thread.messages.into_iter().next()?.text
    }

    pub async fn download(&self, address: &str) -> Result<Vec<u8>, SendError> {
        let url = Url::parse(address).ok().filter(|url| is_slacks_file(url, &self.root));
        let url = url.ok_or_else(|| SendError::rejected("Slack does not keep this file"))?;
        let file =
            wire::download(self.client.get(url).bearer_auth(self.bot_token.expose())).await?;
        if is_sign_in_page(&file) {
            return Err(SendError::rejected("the app lacks the scope files:read"));
        }
        Ok(file)
    }

    fn post(&self, method: &str, token: &Secret) -> RequestBuilder {
        let request = self.client.post(wire::below(&self.root, [method]));
        request.bearer_auth(token.expose()).timeout(CALL_TIMEOUT)
    }

    fn post_json(&self, method: &str, arguments: &Value) -> RequestBuilder {
        let request = self.post(method, &self.bot_token);
        request.header(CONTENT_TYPE, "application/json; charset=utf-8").json(arguments)
    }

    /// Methods that only read take no JSON.
    async fn look_up<T: DeserializeOwned>(
        &self,
        method: &str,
        query: &[(&str, &str)],
    ) -> Result<T, Failure> {
        let mut url = wire::below(&self.root, [method]);
        url.query_pairs_mut().extend_pairs(query);
        let request = self.client.get(url).bearer_auth(self.bot_token.expose());
        self.call("botToken", request.timeout(LOOK_UP_TIMEOUT)).await
    }

    async fn call<T: DeserializeOwned>(
        &self,
        token_key: &'static str,
        request: RequestBuilder,
    ) -> Result<T, Failure> {
        #[derive(Deserialize)]
        struct Verdict {
            ok: bool,
            #[serde(default)]
            error: String,
            needed: Option<String>,
        }

        let response = wire::call(request).await?;
        if !response.status().is_success() {
            return Err(Failure::of_status(&response));
        }
        let body = wire::body(response).await?;
        let Verdict { ok, error, needed } = decode(&body)?;
        if ok {
            return decode(&body);
        }
        let scrub = |text| http_client::scrub(&self.secrets, text);
        Err(Failure::Refused(Refusal { code: scrub(error), scope: needed.map(scrub), token_key }))
    }
}

fn decode<T: DeserializeOwned>(body: &[u8]) -> Result<T, Failure> {
    let detail = "the answer is not one of Slack's; check `apiRoot` and any proxy";
    serde_json::from_slice(body).map_err(|_| SendError::new(SendFailure::Unknown, detail).into())
}

/// Whoever shares a file may have chosen its address. The path matters too, as the API is on the
/// same host as `apiRoot`, and would obey a GET with our token.
fn is_slacks_file(url: &Url, root: &Url) -> bool {
    let is_file_host = url.scheme() == "https" && url.authority() == FILE_HOST;
    (is_file_host || url.origin() == root.origin()) && url.path().starts_with("/files-pri/")
}

/// Slack may answer a token that cannot read files with this, and a 200.
fn is_sign_in_page(file: &[u8]) -> bool {
    file.starts_with(b"<!DOCTYPE html") && String::from_utf8_lossy(file).contains("slack-edge.com")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_token_is_for_slacks_files_and_no_other_address() {
        let root = Url::parse("https://slack.com/api").unwrap();
        let is_trusted = |url| is_slacks_file(&Url::parse(url).unwrap(), &root);
        assert!(is_trusted("https://files.slack.com/files-pri/T1-F1/a.txt"));
        for url in [
            "http://files.slack.com/files-pri/a",
            "https://files.slack.com:8443/files-pri/a",
            "https://files.slack.com.example/files-pri/a",
            "https://files.slack.com@elsewhere.example/files-pri/a",
            "https://slack.com/files-pri/../api/auth.revoke",
        ] {
            assert!(!is_trusted(url), "{url}");
        }
    }
}
