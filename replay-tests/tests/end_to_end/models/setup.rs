//! Providers and chains on the one fake server, and reading what came of them.

use std::fs;

use clawtrail::log::Stored;
use clawtrail::schemas::Timestamp;
use clawtrail_replay_tests::fakes::{Answer, Chat, Protocol};
use clawtrail_replay_tests::until;
use serde_json::{Value, json};

use crate::rig::{Rig, count};

/// A dozen long messages fill it.
pub const WINDOW: u64 = 4_000;

impl Rig {
    /// Not started. The chain's models are `provider/model`, and each provider has one key.
    pub async fn with_chain(
        protocol: Protocol,
        chain: &[&str],
        script: impl Fn(&Chat) -> Answer + Send + Sync + 'static,
    ) -> Self {
        let mut rig = Self::prepare(script, |_| 200).await;
        let url = rig.model_server.base_url();
        let entry = json!({ "baseUrl": url, "api": protocol.api(), "apiKey": "${KEY}" });
        let providers = chain.iter().map(|model| (model.split_once('/').unwrap().0, entry.clone()));
        rig.site.config["models"]["providers"] = providers.collect();
        rig.site.config["agents"]["defaults"]["model"] =
            json!({ "primary": chain[0], "fallbacks": chain[1..] });
        rig
    }

    /// Not started. The server refuses more than the window that the config names.
    pub async fn with_small_window(
        protocol: Protocol,
        script: impl Fn(&Chat) -> Answer + Send + Sync + 'static,
    ) -> Self {
        let mut rig = Self::with_chain(protocol, &["local/small"], script).await;
        rig.provider("local")["contextWindow"] = WINDOW.into();
        rig.model_server.set_window(WINDOW);
        rig
    }

    pub fn provider(&mut self, name: &str) -> &mut Value {
        &mut self.site.config["models"]["providers"][name]
    }

    /// Says it, and returns what is delivered until all work has ended.
    pub async fn ask(&self, peer: &str, text: &str) -> Vec<String> {
        let earlier = self.replies().await.len();
        self.say(&format!("after-{earlier}"), peer, text).await;
        self.replies().await.split_off(earlier)
    }

    pub fn last_request(&self) -> Chat {
        self.model.seen().pop().unwrap()
    }

    pub fn models_called(&self) -> Vec<String> {
        self.model.seen().into_iter().map(|chat| chat.model).collect()
    }

    pub fn summaries_asked_for(&self) -> usize {
        self.model.seen().iter().filter(|chat| chat.is_summary()).count()
    }

    /// Returns the message that set off a request for a summary, which may still be in flight.
    pub async fn talk_until_full(&self, peer: &str) -> String {
        let summaries = self.summaries_asked_for();
        let is_full = || self.summaries_asked_for() > summaries;
        for turn in 0..100 {
            let (message, delivered) = (long_message(peer, turn), self.receiver.count());
            self.say(&format!("{peer}-{summaries}-{turn}"), peer, &message).await;
            let has_moved = async || (is_full() || self.receiver.count() > delivered).then_some(());
            until("a reply or a compaction", has_moved).await;
            if is_full() {
                return message;
            }
        }
        panic!("it never compacts");
    }

    pub async fn wait_for_event(&self, kind: &str, times: usize) -> Vec<Stored> {
        let has_it = |events: &Vec<Stored>| count(events, kind) >= times;
        until(kind, async || Some(self.site.events().await).filter(has_it)).await
    }

    pub fn write_workspace_file(&self, name: &str, text: &str) {
        let folder = self.site.state_dir().join("workspace");
        fs::create_dir_all(&folder).unwrap();
        // In one step, so that the gateway never reads half of it.
        fs::write(folder.join("draft"), text).unwrap();
        fs::rename(folder.join("draft"), folder.join(name)).unwrap();
    }
}

pub fn words(count: usize) -> String {
    vec!["word"; count].join(" ")
}

pub fn long_message(peer: &str, turn: usize) -> String {
    format!("{peer} says {turn}: {}", words(200))
}

pub fn text(text: &str) -> Answer {
    Answer::Text(text.to_owned())
}

pub fn error(status: u16, message: &str) -> Answer {
    Answer::Error(status, message.to_owned())
}

/// The events of one type, as a consumer gets them.
pub fn of_type(events: &[Stored], kind: &str) -> Vec<Value> {
    let matching = events.iter().filter(|event| event.record.event.kind() == kind);
    matching.map(|event| serde_json::from_str(&event.json()).unwrap()).collect()
}

/// One key of the `data` of each.
pub fn facts(events: &[Stored], kind: &str, key: &str) -> Vec<Value> {
    of_type(events, kind).iter().map(|event| event["data"][key].clone()).collect()
}

pub fn time(value: &Value) -> Timestamp {
    serde_json::from_value(value.clone()).unwrap()
}

/// How long each cooldown was to last.
pub fn rest_seconds(events: &[Stored]) -> Vec<u64> {
    let length = |event: &Value| time(&event["data"]["until"]).since(time(&event["at"])).as_secs();
    of_type(events, "cooldown.started").iter().map(length).collect()
}
