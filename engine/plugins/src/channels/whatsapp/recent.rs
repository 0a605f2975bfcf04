//! What WhatsApp expects us to remember of recent messages. Forgetting costs only a nicety.

use clawtrail_sdk::schemas::ExternalId;
use quick_cache::sync::Cache;

const KEPT_MAX: usize = 4096;
const QUOTED_CHARS_MAX: usize = 200;

pub(super) struct Recent {
    /// By person. The typing sign must name the message that is being answered.
    last_messages: Cache<ExternalId, ExternalId>,
    /// By message. A reply names the message that it is to, and has none of its words.
    openings: Cache<ExternalId, String>,
}

impl Recent {
    pub fn new() -> Self {
        Self { last_messages: Cache::new(KEPT_MAX), openings: Cache::new(KEPT_MAX) }
    }

    pub fn note_last_message(&self, person: &ExternalId, message_id: &ExternalId) {
        self.last_messages.insert(person.clone(), message_id.clone());
    }

    pub fn last_message_of(&self, person: &ExternalId) -> Option<ExternalId> {
        self.last_messages.get(person)
    }

    pub fn note_text(&self, message_id: &ExternalId, text: &str) {
        let mut letters = text.chars().map(|it| if it.is_whitespace() { ' ' } else { it });
        let mut opening: String = letters.by_ref().take(QUOTED_CHARS_MAX).collect();
        opening.extend(letters.next().map(|_| '…'));
        self.openings.insert(message_id.clone(), opening);
    }

    pub fn quotation_of(&self, message_id: &ExternalId) -> String {
        match self.openings.get(message_id).filter(|opening| !opening.is_empty()) {
            Some(opening) => format!("[In reply to: \"{opening}\"]"),
            None => "[In reply to an earlier message.]".to_owned(),
        }
    }
}
