//! A token acts only while it is valid and within its scopes, and its name means one holder for good.

use std::collections::{BTreeSet, HashMap};

use clawtrail_schemas::events::TokenScope;
use clawtrail_schemas::{Actor, Event, Record};

/// By name, the scopes that each still has.
#[derive(Default)]
pub struct Tokens(HashMap<String, BTreeSet<TokenScope>>);

impl Tokens {
    pub fn committed(&mut self, record: &Record) {
        let seq = record.seq;
        if let Some(Actor::Token(name)) = &record.actor
            && name.as_str() != "operator"
        {
            let held = self.0.get(name.as_str()).zip(scope_for(&record.event));
            let is_allowed = held.is_some_and(|(scopes, needed)| scopes.contains(&needed));
            assert!(is_allowed, "{seq} is more than {name} may do");
        }
        match &record.event {
            Event::TokenIssued(issued) => {
                let earlier = self.0.insert(issued.name.to_string(), issued.scopes.clone());
                let is_new = earlier.is_none() && issued.name.as_str() != "operator";
                assert!(is_new, "{seq} gives a name out again");
            }
            Event::TokenRevoked(revoked) => {
                self.0.insert(revoked.name.to_string(), BTreeSet::new());
            }
            _ => {}
        }
    }
}

/// `None` if no scope is enough.
fn scope_for(event: &Event) -> Option<TokenScope> {
    match event {
        Event::TokenIssued(_)
        | Event::TokenRevoked(_)
        | Event::SessionErased(_)
        | Event::ContentErased(_) => None,
        Event::PairingResolved(_) | Event::ApprovalResolved(_) | Event::ApprovalRevoked(_) => {
            Some(TokenScope::Approve)
        }
        _ => Some(TokenScope::Operate),
    }
}
