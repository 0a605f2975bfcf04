//! The envelope around an event, and its one JSON form.

use std::borrow::Cow;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::json::is_default;
use crate::{
    AgentId, Content, Digest, Event, EventId, ExternalId, OnceKey, Seq, SessionKey, Timestamp,
    TokenName,
};

/// The facts of one event. They are kept for good.
#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    pub seq: Seq,
    pub id: EventId,
    /// Never earlier than the event before.
    pub at: Timestamp,
    pub session: Option<SessionKey>,
    /// The event that led to this one. Absent when `actor` did.
    pub cause: Option<Seq>,
    /// Further events that it drew on.
    pub inputs: Vec<Seq>,
    pub actor: Option<Actor>,
    pub event: Event,
    /// An estimate of its content's size, if that is for a model to read. Otherwise 0.
    pub tokens: u32,
}

/// An event together with its content, if it has any.
#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub record: Record,
    pub content: Option<Arc<Content>>,
}

/// Who or what caused an event from outside the log.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Actor {
    /// Someone on a channel.
    Sender(ExternalId),
    /// The holder of the token with this name.
    Token(ExternalId),
    /// The caller of the hook with this name.
    Hook(ExternalId),
    ConfigFile,
    /// The gateway process itself, starting or stopping.
    Gateway,
}

impl Actor {
    pub fn token(&self) -> Option<&ExternalId> {
        match self {
            Self::Token(name) => Some(name),
            _ => None,
        }
    }
}

impl From<TokenName> for Actor {
    fn from(name: TokenName) -> Self {
        Self::Token(name.into())
    }
}

#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    #[error("it is not a clawtrail event ({0})")]
    Envelope(serde_json::Error),
    #[error("its type `{0}` is unknown to this build")]
    UnknownType(String),
    #[error("this build cannot read the data of its type `{0}` ({1})")]
    Data(String, serde_json::Error),
}

/// Generic over `data`, so that one definition serves for writing an event and for reading one.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Facts<'a, Data> {
    seq: Seq,
    id: EventId,
    /// Never earlier than the event before.
    at: Timestamp,
    /// `area.pastTense`. It says what `data` holds.
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    agent: Option<AgentId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    session: Option<Cow<'a, SessionKey>>,
    /// The event that led to this one. Absent when `actor` did.
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<Seq>,
    /// Further events that it drew on.
    #[serde(default, skip_serializing_if = "<[Seq]>::is_empty")]
    inputs: Cow<'a, [Seq]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    actor: Option<Cow<'a, Actor>>,
    data: Data,
    /// An estimate of its content's size, if that is for a model to read.
    #[serde(default, skip_serializing_if = "is_default")]
    tokens: u32,
    /// Of its salted content, which is in Postgres alone.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    content_digest: Option<Digest>,
}

impl Record {
    pub fn agent(&self) -> Option<AgentId> {
        self.session.as_ref().map(SessionKey::agent)
    }

    pub fn once_key(&self) -> Option<OnceKey> {
        self.event.once_key(self.actor.as_ref())
    }

    /// The bytes that are hashed, stored and published. Only the writer calls this, and only once.
    pub fn encode(&self, content_digest: Option<Digest>) -> String {
        let facts = Facts {
            seq: self.seq,
            id: self.id,
            at: self.at,
            kind: self.event.kind().into(),
            agent: self.agent(),
            session: self.session.as_ref().map(Cow::Borrowed),
            cause: self.cause,
            inputs: Cow::Borrowed(&self.inputs),
            actor: self.actor.as_ref().map(Cow::Borrowed),
            data: &self.event,
            tokens: self.tokens,
            content_digest,
        };
        crate::to_json(&facts)
    }

    /// Reads stored facts, or an event as NATS and `events --json` carry it.
    pub fn decode(json: &str) -> Result<Self, DecodeError> {
        let facts: Facts<&RawValue> = serde_json::from_str(json).map_err(DecodeError::Envelope)?;
        Ok(Self {
            event: Event::decode(&facts.kind, facts.data.get())?,
            tokens: facts.tokens,
            seq: facts.seq,
            id: facts.id,
            at: facts.at,
            session: facts.session.map(Cow::into_owned),
            cause: facts.cause,
            inputs: facts.inputs.into_owned(),
            actor: facts.actor.map(Cow::into_owned),
        })
    }
}

/// The public form of an event: its stored facts, byte for byte, with `hash` as a last key.
pub fn published_json(facts: &str, hash: Digest) -> String {
    let open = facts.strip_suffix('}').unwrap_or(facts);
    [open, r#","hash":""#, hash.hex().as_str(), r#""}"#].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    const FACTS: &str = concat!(
        r#"{"seq":42,"id":"01KE0000000000000000000001","at":"2027-01-02T08:40:04.120Z","#,
        r#""type":"delivery.sent","agent":"main","session":"agent:main:main","cause":41,"#,
        r#""data":{"delivery":41,"attempt":1}}"#,
    );

    #[test]
    fn the_stored_and_the_published_form_decode_to_the_same_record() {
        let record = Record::decode(FACTS).unwrap();
        assert_eq!(record.encode(None), FACTS);
        assert_eq!(Record::decode(&published_json(FACTS, Digest::default())).unwrap(), record);
    }

    #[test]
    fn an_event_from_a_newer_build_is_named_by_its_type() {
        let error = Record::decode(&FACTS.replace("delivery.sent", "delivery.beamed")).unwrap_err();
        assert_eq!(error.to_string(), "its type `delivery.beamed` is unknown to this build");
    }
}
