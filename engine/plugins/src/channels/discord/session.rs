//! The session that a later connection resumes, and when it is worth saving.

use std::sync::{Mutex, MutexGuard, PoisonError};

use clawtrail_sdk::Line;
use clawtrail_sdk::schemas::{Digest, ExternalId};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::events::Ready;

/// Discord keeps only so many events for a resume, so a long run of ignored ones is saved too.
const IGNORED_EVENTS_MAX: u64 = 200;

/// Stored as the account's offset.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Session {
    /// Of the token and `apiRoot` that began it. No other may trust its address.
    owner: Digest,
    pub id: String,
    pub resume_url: String,
    pub bot: ExternalId,
    /// Every message up to here is committed.
    pub sequence: u64,
}

pub(super) struct Progress<'a> {
    line: &'a dyn Line,
    owner: Digest,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    saved: Option<Session>,
    handled: u64,
    has_unsaved_message: bool,
}

impl<'a> Progress<'a> {
    pub fn load(line: &'a dyn Line, owner: Digest) -> Self {
        let saved = line.offset().and_then(|offset| serde_json::from_str::<Session>(offset).ok());
        let saved = saved.filter(|session| session.owner == owner);
        Self { line, owner, state: Mutex::new(State { saved, ..State::default() }) }
    }

    pub fn session(&self) -> Option<Session> {
        self.state().saved.clone()
    }

    pub fn begin(&self, ready: Ready, sequence: u64) {
        let Ready { session_id: id, resume_gateway_url: resume_url, user } = ready;
        let session = Session { owner: self.owner, id, resume_url, bot: user.id, sequence };
        // First, so that an account that shows as connected can be resumed.
        self.save(&session);
        self.line.connected(session.bot.clone());
        *self.state() = State { saved: Some(session), ..State::default() };
    }

    pub fn note_handled(&self, sequence: u64, was_message: bool) {
        let mut state = self.state();
        state.handled = sequence;
        state.has_unsaved_message |= was_message;
    }

    /// Saves if there is news, and returns the sequence that a restart would resume from.
    pub fn checkpoint(&self) -> Option<u64> {
        let mut state = self.state();
        let State { saved, handled, has_unsaved_message } = &mut *state;
        let session = saved.as_mut()?;
        if *has_unsaved_message || handled.saturating_sub(session.sequence) >= IGNORED_EVENTS_MAX {
            (session.sequence, *has_unsaved_message) = (*handled, false);
            self.save(session);
        }
        Some(session.sequence)
    }

    pub fn forget(&self) {
        if self.state().saved.take().is_some() {
            self.line.save_offset(json!(null).to_string());
        }
    }

    fn save(&self, session: &Session) {
        self.line.save_offset(json!(session).to_string());
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
