//! Meta's side of the webhook: signed batches, sent again until they are answered with 200.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;

use super::{Number, unique, user_id, wa_id};
use crate::PATIENCE;
use crate::fakes::platforms::{Condition, Person};

pub(super) const DISPLAY_NUMBER: &str = "15550199999";
const RETRY_WAIT: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub(super) struct App {
    pub secret: String,
    pub verify_token: String,
    callback_url: String,
    http: reqwest::Client,
}

#[derive(Clone)]
pub(super) struct Update {
    /// All of a change's value but the business number.
    pub value: Value,
    pub is_acknowledged: bool,
}

impl App {
    pub fn new(callback_url: String) -> Self {
        Self {
            secret: format!("5ec2e7{:026x}", unique()),
            verify_token: format!("verify-{}", unique()),
            callback_url,
            http: reqwest::Client::builder().no_proxy().timeout(PATIENCE).build().unwrap(),
        }
    }

    pub async fn post(&self, body: String) -> Option<u16> {
        let mac = Hmac::<Sha256>::new_from_slice(self.secret.as_bytes()).unwrap();
        let signature = const_hex::encode(mac.chain_update(&body).finalize().into_bytes());
        let request = self
            .http
            .post(&self.callback_url)
            .header("content-type", "application/json")
            .header("x-hub-signature-256", format!("sha256={signature}"));
        Some(request.body(body).send().await.ok()?.status().as_u16())
    }
}

impl Update {
    pub fn message(id: &str, by: Person, mut message: Value) -> Self {
        message["id"] = id.into();
        message["timestamp"] = next_second().into();
        message["from_user_id"] = user_id(by).into();
        if let Some(number) = wa_id(by) {
            message["from"] = number.into();
        }
        Self::about(by, "messages", message)
    }

    pub fn status(id: &str, to: Person, word: &str, error: Option<Value>) -> Self {
        let mut status = json!({ "id": id, "status": word, "timestamp": next_second() });
        status["recipient_user_id"] = user_id(to).into();
        if let Some(number) = wa_id(to) {
            status["recipient_id"] = number.into();
        }
        if let Some(error) = error {
            status["errors"] = json!([error]);
        }
        Self::about(to, "statuses", status)
    }

    fn about(person: Person, list: &str, item: Value) -> Self {
        let mut contact = json!({ "profile": { "name": "Zoë" }, "user_id": user_id(person) });
        match wa_id(person) {
            Some(number) => contact["wa_id"] = number.into(),
            None => contact["profile"]["username"] = "zoe".into(),
        }
        let value = json!({ "messaging_product": "whatsapp", "contacts": [contact], list: [item] });
        Self { value, is_acknowledged: false }
    }
}

/// Never returns.
pub(super) async fn deliver(number: Arc<Number>) {
    loop {
        number.stage.until(|condition| condition != Condition::Down).await;
        let is_due = |(_, update): &(usize, Update)| !update.is_acknowledged;
        let due: Vec<_> =
            number.state().updates.iter().cloned().enumerate().filter(is_due).collect();
        if due.is_empty() {
            number.has_updates.notified().await;
        } else if number.app.post(batch(&number, &due)).await == Some(200) {
            let mut state = number.state();
            due.iter().for_each(|(index, _)| state.updates[*index].is_acknowledged = true);
        } else {
            tokio::time::sleep(RETRY_WAIT).await;
        }
    }
}

/// Meta promises no order, so the newest comes first.
fn batch(number: &Number, due: &[(usize, Update)]) -> String {
    let metadata = json!({ "display_phone_number": DISPLAY_NUMBER, "phone_number_id": number.id });
    let change = |(_, update): &(usize, Update)| {
        let mut value = update.value.clone();
        value["metadata"] = metadata.clone();
        json!({ "field": "messages", "value": value })
    };
    let changes: Vec<_> = due.iter().rev().map(change).collect();
    let entry = |changes| json!({ "id": "102290129340398", "changes": changes });
    let entries: Vec<_> = changes.chunks(2).map(entry).collect();
    escape(&json!({ "object": "whatsapp_business_account", "entry": entries }).to_string())
}

/// As Meta does, so that a signature cannot be checked against JSON that has been written anew.
fn escape(json: &str) -> String {
    let unit = |unit: u16| match u8::try_from(unit) {
        Ok(b'/') => "\\/".to_owned(),
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    json.encode_utf16().map(unit).collect()
}

/// No two updates fall in the same second, within which nobody could tell their order.
fn next_second() -> String {
    static CLOCK: AtomicU64 = AtomicU64::new(1_790_000_000);
    CLOCK.fetch_add(1, Ordering::Relaxed).to_string()
}
