//! The named tokens. A revoked one stays, so that its name never comes to mean someone else.

use std::collections::{BTreeMap, BTreeSet};

use clawtrail_schemas::events::{TokenIssued, TokenScope};
use clawtrail_schemas::{Digest, Event, Record, Timestamp, TokenName};
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tokens(BTreeMap<TokenName, Token>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Token {
    pub scopes: BTreeSet<TokenScope>,
    pub digest: Digest,
    pub issued_at: Timestamp,
    pub revoked_at: Option<Timestamp>,
}

impl Tokens {
    pub fn get(&self, name: &TokenName) -> Option<&Token> {
        self.0.get(name)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&TokenName, &Token)> {
        self.0.iter()
    }

    pub fn is_revoked(&self, name: &TokenName) -> bool {
        self.get(name).is_some_and(|token| token.revoked_at.is_some())
    }

    pub fn are_changed_by(event: &Event) -> bool {
        matches!(event, Event::TokenIssued(_) | Event::TokenRevoked(_))
    }

    pub(crate) fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::TokenIssued(issued) => {
                let TokenIssued { name, scopes, digest } = issued.clone();
                self.0
                    .insert(name, Token { scopes, digest, issued_at: record.at, revoked_at: None });
            }
            Event::TokenRevoked(revoked) => {
                if let Some(token) = self.0.get_mut(&revoked.name) {
                    token.revoked_at = Some(record.at);
                }
            }
            _ => {}
        }
    }
}
