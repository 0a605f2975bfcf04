//! Strangers who wait to be admitted, and those who have been.

use std::collections::BTreeSet;

use clawtrail_schemas::events::{PairedSender, PairingOutcome, PairingRequested};
use clawtrail_schemas::{Event, Record, Timestamp};
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pairing {
    requests: Vec<PairingRequested>,
    pub approved: BTreeSet<PairedSender>,
}

impl Pairing {
    pub fn pending(&self, now: Timestamp) -> impl Iterator<Item = &PairingRequested> {
        self.requests.iter().filter(move |request| request.expires_at > now)
    }

    pub(crate) fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::PairingRequested(requested) => {
                self.requests.retain(|request| request.expires_at > record.at);
                self.requests.push(requested.clone());
            }
            Event::PairingResolved(resolved) => {
                self.requests.retain(|request| request.sender != resolved.sender);
                match resolved.outcome {
                    PairingOutcome::Approved => self.approved.insert(resolved.sender.clone()),
                    PairingOutcome::Dismissed | PairingOutcome::Revoked => {
                        self.approved.remove(&resolved.sender)
                    }
                };
            }
            _ => {}
        }
    }
}
