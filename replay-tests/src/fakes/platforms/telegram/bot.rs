//! All that Telegram keeps about one bot.

use std::collections::HashMap;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use tokio::sync::watch;

use super::super::{Person, Stage};
use super::send::Accepted;
use super::updates::Updates;

pub(super) struct Bot {
    pub id: i64,
    pub stage: Arc<Stage>,
    pub updates: watch::Sender<Updates>,
    ledger: Mutex<Ledger>,
}

#[derive(Default)]
pub(super) struct Ledger {
    pub calls: Vec<(String, Value)>,
    pub last_message_id: i64,
    pub files: HashMap<String, Vec<u8>>,
    pub accepted: Vec<Accepted>,
    pub unanswered_presses: Vec<String>,
    pub refuses_next_markup: bool,
    pub blocked_by: Vec<Person>,
}

impl Bot {
    pub fn new(stage: Arc<Stage>) -> Self {
        static NEXT_ID: AtomicI64 = AtomicI64::new(7_000_000_001);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Self { id, stage, updates: watch::Sender::default(), ledger: Mutex::default() }
    }

    /// Wakes whatever waits for an update.
    pub fn change_updates<T>(&self, change: impl FnOnce(&mut Updates) -> T) -> T {
        let mut outcome = None;
        self.updates.send_modify(|updates| outcome = Some(change(updates)));
        outcome.unwrap()
    }

    pub fn token(&self) -> String {
        format!("{}:{}", self.id, self.key())
    }

    pub fn key(&self) -> String {
        format!("AAFake-key_of_the_bot_{}", self.id)
    }

    pub fn username(&self) -> String {
        format!("fake{}_bot", self.id)
    }

    pub fn user(&self) -> Value {
        json!({ "id": self.id, "is_bot": true, "first_name": "Fake", "username": self.username() })
    }

    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap()
    }

    pub fn next_message_id(&self) -> i64 {
        let mut ledger = self.ledger();
        ledger.last_message_id += 1;
        ledger.last_message_id
    }

    pub fn store(&self, bytes: &[u8]) -> Value {
        let files = &mut self.ledger().files;
        let id = format!("file_{}", files.len());
        files.insert(id.clone(), bytes.to_vec());
        json!({ "file_id": id, "file_unique_id": id, "file_size": bytes.len() })
    }
}
