//! Calls to Meta's Graph API, for one phone number.

use clawtrail_sdk::SetupError;
use clawtrail_sdk::schemas::ExternalId;
use clawtrail_sdk::schemas::config::Secret;
use clawtrail_sdk::schemas::events::SendFailure;
use clawtrail_sdk::schemas::step::SendError;
use reqwest::{Client, RequestBuilder, Url};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::{Settings, failure};
use crate::channels::wire::{self, CALL_TIMEOUT};
use crate::http_client;

const USUAL_ROOT: &str = "https://graph.facebook.com/v26.0";
const MEDIA_DOMAINS: [&str; 4] = [".fbsbx.com", ".fbcdn.net", ".facebook.com", ".whatsapp.net"];

pub(super) struct Graph {
    root: Url,
    number_id: ExternalId,
    token: Secret,
    secrets: Vec<Secret>,
    client: Client,
}

#[derive(Deserialize)]
struct Receipt {
    messages: [Identified; 1],
}

#[derive(Deserialize)]
struct Identified {
    id: ExternalId,
}

#[derive(Deserialize)]
struct MediaPlace {
    url: String,
}

impl Graph {
    pub fn new(settings: &Settings) -> Result<Self, SetupError> {
        let root = wire::api_root(settings.api_root.clone(), USUAL_ROOT)?;
        Ok(Self {
            number_id: settings.phone_number_id.clone(),
            token: settings.access_token.clone(),
            secrets: http_client::secrets_in(&root, [&settings.access_token]),
            client: http_client::client(CALL_TIMEOUT)?,
            root,
        })
    }

    /// Asks for a field that only a phone number has, so that the id of anything else is refused.
    pub async fn read_number(&self) -> Result<(), SendError> {
        let mut url = wire::below(&self.root, [self.number_id.as_str()]);
        url.query_pairs_mut().append_pair("fields", "id,display_phone_number");
        self.call::<Identified>(self.client.get(url)).await.map(drop)
    }

    pub async fn send(&self, message: &Value) -> Result<ExternalId, SendError> {
        let Receipt { messages: [sent] } = self.post(message).await?;
        Ok(sent.id)
    }

    /// It also marks the message as read.
    pub async fn show_typing(&self, message_id: &ExternalId) -> Result<IgnoredAny, SendError> {
        let sign = json!({
            "messaging_product": "whatsapp",
            "status": "read",
            "message_id": message_id,
            "typing_indicator": { "type": "text" },
        });
        self.post(&sign).await
    }

    pub async fn download(&self, media_id: &str) -> Result<Vec<u8>, SendError> {
        let request = self.client.get(wire::below(&self.root, [media_id]));
        let MediaPlace { url } = self.call(request).await?;
        let url = Url::parse(&url).ok().filter(|url| may_have_token(url, &self.root));
        let url = url.ok_or_else(|| SendError::rejected("the file is on no host of Meta's"))?;
        wire::download(self.client.get(url).bearer_auth(self.token.expose())).await
    }

    async fn post<T: DeserializeOwned>(&self, body: &Value) -> Result<T, SendError> {
        let url = wire::below(&self.root, [self.number_id.as_str(), "messages"]);
        self.call(self.client.post(url).json(body)).await
    }

    async fn call<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, SendError> {
        let request = request.bearer_auth(self.token.expose()).timeout(CALL_TIMEOUT);
        let response = wire::call(request).await?;
        let (status, body) = (response.status(), wire::body(response).await?);
        if !status.is_success() {
            let error = failure::of_answer(status, &body);
            let detail = http_client::scrub(&self.secrets, error.detail);
            return Err(SendError { detail, ..error });
        }
        serde_json::from_slice(&body).map_err(|_| {
            SendError::new(SendFailure::Unknown, "the answer is not the Graph API's; check apiRoot")
        })
    }
}

fn may_have_token(url: &Url, root: &Url) -> bool {
    let is_metas = |host: &str| MEDIA_DOMAINS.iter().any(|domain| host.ends_with(domain));
    url.origin() == root.origin() || (url.scheme() == "https" && url.domain().is_some_and(is_metas))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_token_goes_only_to_metas_hosts_and_the_api_roots() {
        let root = Url::parse("http://proxy.example:8080/v26.0").unwrap();
        for (url, expected) in [
            ("https://lookaside.fbsbx.com/whatsapp_business/attachments/?mid=1", true),
            ("http://proxy.example:8080/media/1", true),
            ("http://proxy.example:8081/media/1", false),
            ("http://lookaside.fbsbx.com/", false),
            ("https://notfbsbx.com/", false),
            ("https://lookaside.fbsbx.com.example/", false),
            ("https://lookaside.fbsbx.com@other.example/", false),
        ] {
            assert_eq!(may_have_token(&Url::parse(url).unwrap(), &root), expected, "{url}");
        }
    }
}
