//! What every event has, read without decoding its data, and so even for a type from a newer build.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{Actor, DecodeError, Digest, Event, OnceKey, Seq, SessionKey, Timestamp};

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Envelope<'a> {
    pub seq: Seq,
    pub at: Timestamp,
    #[serde(rename = "type")]
    pub kind: &'a str,
    pub agent: Option<&'a str>,
    #[serde(borrow)]
    session: Option<Text<'a>>,
    #[serde(borrow)]
    data: &'a RawValue,
    #[serde(borrow)]
    actor: Option<&'a RawValue>,
    pub content_digest: Option<Digest>,
}

/// Serde borrows a bare `Cow`, but not one in an `Option`.
#[derive(Debug, Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Envelope<'a> {
    pub fn read(facts: &'a str) -> Result<Self, DecodeError> {
        serde_json::from_str(facts).map_err(DecodeError::Envelope)
    }

    pub fn session(&self) -> Option<&str> {
        self.session.as_ref().map(|Text(key)| key.as_ref())
    }

    pub fn session_hash(&self) -> Option<i64> {
        self.session().map(SessionKey::index_hash_of)
    }

    pub fn event(&self) -> Result<Event, DecodeError> {
        Event::decode(self.kind, self.data.get())
    }

    /// Decodes only the few types that can have one.
    pub fn once_key(&self) -> Result<Option<OnceKey>, DecodeError> {
        if Event::KINDS.contains(&self.kind) && !Event::ONCE_KINDS.contains(&self.kind) {
            return Ok(None);
        }
        let actor = self.actor.map(|actor| serde_json::from_str::<Actor>(actor.get()));
        let actor = actor.transpose().map_err(DecodeError::Envelope)?;
        Ok(self.event()?.once_key(actor.as_ref()))
    }
}
