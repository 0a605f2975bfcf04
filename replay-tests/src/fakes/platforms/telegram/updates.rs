//! The queue of updates, and its two ways out: `getUpdates` and a webhook.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::sleep;

use super::super::{Condition, Ticket};
use super::Bot;
use super::server::{Answer, Refusal};

const BATCH_MAX: u64 = 100;
const WAIT_SECONDS_MAX: u64 = 50;
const REPOST_WAIT: Duration = Duration::from_millis(50);
const OTHER_POLLER: &str = "Conflict: terminated by other getUpdates request; \
                            make sure that only one bot instance is running";
const WEBHOOK_ACTIVE: &str = "Conflict: can't use getUpdates method while webhook is active; \
                              use deleteWebhook to delete the webhook first";

#[derive(Default)]
pub(super) struct Updates {
    pub next_id: i64,
    pub has_rival: bool,
    /// By ticket. None is ever removed.
    entries: Vec<Entry>,
    /// Empty allows every kind.
    allowed: Vec<Value>,
    webhook: Option<Webhook>,
    /// Only the latest poll may go on.
    polls: u64,
}

struct Entry {
    id: i64,
    update: Value,
    stands: Standing,
}

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    New,
    HandedOver,
    Acknowledged,
    /// To be handed over whatever the offset.
    Repeated,
}

#[derive(Clone)]
pub(super) struct Webhook {
    url: String,
    secret: Option<String>,
}

impl Updates {
    /// Both settings last until they are replaced, so a client must not count on the defaults.
    pub fn left_by_another_program(url: String) -> Self {
        let (allowed, webhook) = (vec!["message".into()], Some(Webhook { url, secret: None }));
        Self { next_id: 900_000, allowed, webhook, ..Self::default() }
    }

    pub fn add(&mut self, kind: &str, body: Value) -> Ticket {
        let (id, stands) = (self.next_id, Standing::New);
        self.entries.push(Entry { id, update: json!({ "update_id": id, kind: body }), stands });
        self.next_id += 1;
        Ticket(self.entries.len() - 1)
    }

    pub fn repeat(&mut self, ticket: Ticket) {
        self.entries[ticket.0].stands = Standing::Repeated;
    }

    pub fn is_acknowledged(&self, ticket: Ticket) -> bool {
        self.entries[ticket.0].stands == Standing::Acknowledged
    }

    pub fn allows(&self, kind: &str) -> bool {
        self.allowed.is_empty() || self.allowed.contains(&kind.into())
    }

    fn note_allowed(&mut self, arguments: &Value) {
        if let Some(allowed) = arguments["allowed_updates"].as_array() {
            self.allowed.clone_from(allowed);
        }
    }

    fn discard_below(&mut self, offset: i64, bot: &Bot) {
        let is_discarded = |it: &&mut Entry| it.id < offset && it.stands != Standing::Repeated;
        for entry in self.entries.iter_mut().filter(is_discarded) {
            if entry.stands == Standing::New {
                bot.stage.note_violation(format!("update {} was discarded unseen", entry.id));
            }
            entry.stands = Standing::Acknowledged;
        }
    }

    fn first_due(&self, offset: i64) -> Option<usize> {
        self.entries.iter().position(|entry| entry.is_due(offset))
    }

    fn hand_over(&mut self, poll: u64, offset: i64, limit: usize) -> Answer {
        match &self.webhook {
            Some(_) => return Err(Refusal::new(409, WEBHOOK_ACTIVE)),
            None if self.has_rival || self.polls != poll => {
                return Err(Refusal::new(409, OTHER_POLLER));
            }
            None => {}
        }
        let due = self.entries.iter_mut().filter(|entry| entry.is_due(offset)).take(limit);
        let hand_over = |entry: &mut Entry| {
            entry.stands = Standing::HandedOver;
            entry.update.clone()
        };
        Ok(due.map(hand_over).collect())
    }
}

impl Entry {
    fn is_due(&self, offset: i64) -> bool {
        match self.stands {
            Standing::New | Standing::HandedOver => self.id >= offset,
            Standing::Acknowledged => false,
            Standing::Repeated => true,
        }
    }
}

pub(super) async fn poll(bot: &Bot, arguments: &Value) -> Answer {
    let _line = bot.stage.open_line();
    let offset = arguments["offset"].as_i64().unwrap_or_default();
    let limit = arguments["limit"].as_u64().unwrap_or(BATCH_MAX).clamp(1, BATCH_MAX);
    let seconds = arguments["timeout"].as_u64().unwrap_or_default().min(WAIT_SECONDS_MAX);
    let poll = bot.change_updates(|updates| {
        if updates.webhook.is_none() {
            updates.note_allowed(arguments);
            updates.discard_below(offset, bot);
        }
        updates.polls += 1;
        updates.polls
    });

    let mut changes = bot.updates.subscribe();
    let has_news =
        |it: &Updates| it.webhook.is_some() || it.polls != poll || it.first_due(offset).is_some();
    tokio::select! {
        () = async { drop(changes.wait_for(has_news).await) } => {}
        () = sleep(Duration::from_secs(seconds)) => {}
        _ = bot.stage.until(|condition| condition != Condition::Up) => {}
    }
    if bot.stage.condition() == Condition::Silent {
        bot.stage.until(|it| matches!(it, Condition::Down | Condition::Revoked)).await;
    }
    bot.check_condition()?;
    bot.change_updates(|updates| updates.hand_over(poll, offset, limit as usize))
}

pub(super) fn set_webhook(bot: &Bot, arguments: &Value) -> Answer {
    let url = arguments["url"].as_str().unwrap_or_default().to_owned();
    let secret = arguments["secret_token"].as_str().map(str::to_owned);
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
    if secret.as_ref().is_some_and(|it| it.len() > 256 || !it.chars().all(is_allowed)) {
        let why = "secret token contains unallowed characters";
        return Err(bot.violation(Refusal::bad_request(why)));
    }
    // This also keeps the fake from calling anything but a test's own server.
    if !url.starts_with("http://127.") {
        let why = "bad webhook: Webhook can be set up only on ports 80, 88, 443 or 8443";
        return Err(Refusal::bad_request(why));
    }
    Ok(replace_webhook(bot, Some(Webhook { url, secret }), arguments))
}

pub(super) fn replace_webhook(bot: &Bot, webhook: Option<Webhook>, arguments: &Value) -> Value {
    bot.change_updates(|updates| {
        updates.webhook = webhook;
        updates.note_allowed(arguments);
        if arguments["drop_pending_updates"] == true {
            updates.discard_below(i64::MAX, bot);
        }
    });
    true.into()
}

/// One update at a time, as with `max_connections: 1`, and each until it is accepted.
pub(super) async fn post_to_webhook(bot: Arc<Bot>) {
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let mut changes = bot.updates.subscribe();
    let next = |updates: &Updates| updates.webhook.clone().zip(updates.first_due(0));
    loop {
        drop(changes.wait_for(|updates| next(updates).is_some()).await);
        bot.stage.until(|condition| condition == Condition::Up).await;
        let Some((webhook, index)) = next(&bot.updates.borrow()) else { continue };
        let update = bot.change_updates(|updates| {
            updates.entries[index].stands = Standing::HandedOver;
            updates.entries[index].update.clone()
        });
        let mut request = client.post(webhook.url).json(&update);
        if let Some(secret) = webhook.secret {
            request = request.header("X-Telegram-Bot-Api-Secret-Token", secret);
        }
        if !request.send().await.is_ok_and(|response| response.status().is_success()) {
            sleep(REPOST_WAIT).await;
            continue;
        }
        bot.change_updates(|updates| {
            let entry = &mut updates.entries[index];
            if entry.stands == Standing::HandedOver {
                entry.stands = Standing::Acknowledged;
            }
        });
    }
}
