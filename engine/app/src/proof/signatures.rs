//! Checking signed heads, and that none is missing.

use clawtrail_core::Unsigned;
use clawtrail_schemas::events::{LogSigned, PublicKey};
use clawtrail_schemas::{Envelope, Event, Seq, Timestamp};

use super::key::{is_genuine, is_private_half};
use super::{Fault, stretch};
use crate::log::Head;

#[derive(Default)]
pub(super) struct Signatures {
    /// With none, each signature is checked only against the key that it names.
    trusted: Vec<PublicKey>,
    pub keys: Vec<PublicKey>,
    pub signed_through: Option<Seq>,
    /// The first event since the last signature.
    first_unsigned: Option<Seq>,
    unsigned: Unsigned,
    /// The time of the commit that had to end in a signature.
    due_at: Option<Timestamp>,
}

impl Signatures {
    pub fn new(trusted: Vec<PublicKey>) -> Self {
        Self { trusted, ..Self::default() }
    }

    pub fn has_trusted_keys(&self) -> bool {
        !self.trusted.is_empty()
    }

    pub fn take(&mut self, event: &Envelope, before: Head) -> Result<(), Fault> {
        self.first_unsigned.get_or_insert(event.seq);
        // Else a forger could drop signatures, and let the gateway's next one cover the forgery.
        if self.due_at.is_some_and(|due_at| due_at < event.at) {
            return Err(self.missing(before.seq));
        }
        if event.kind == LogSigned::KIND {
            self.check(event, before)?;
            (self.signed_through, self.first_unsigned) = (Some(before.seq), None);
        }
        self.unsigned.note(event.kind, event.at);
        let is_due = self.has_trusted_keys() && self.unsigned.is_due(event.at);
        self.due_at = is_due.then_some(event.at);
        Ok(())
    }

    pub fn finish(&self, last: Seq) -> Result<(), Fault> {
        let has_none = self.has_trusted_keys() && self.signed_through.is_none();
        if has_none || self.due_at.is_some() { Err(self.missing(last)) } else { Ok(()) }
    }

    fn check(&mut self, event: &Envelope, before: Head) -> Result<(), Fault> {
        let fault = |what: &str| self.fault(format!("the signature in event {} {what}", event.seq));
        let signed = match event.event() {
            Ok(Event::LogSigned(signed)) if is_genuine(&signed) => signed,
            _ => return Err(fault("is not genuine")),
        };
        if (signed.head, signed.head_hash) != (before.seq, before.hash) {
            return Err(fault("was made for other events, so those before it were rewritten"));
        }
        let key = signed.public_key;
        if self.has_trusted_keys() && !self.trusted.contains(&key) {
            if self.trusted.iter().any(|given| is_private_half(*given, key)) {
                return Err(fault(
                    "needs the public key, and you gave the private one; use the .pub file",
                ));
            }
            return Err(fault(&format!(
                "is by the key {key}, which you did not give. Unless you know that key to be the \
                 gateway's, the log was rewritten"
            )));
        }
        if !self.keys.contains(&key) {
            self.keys.push(key);
        }
        Ok(())
    }

    fn missing(&self, last: Seq) -> Fault {
        let events = stretch(self.first_unsigned.unwrap_or(last), last);
        self.fault(format!(
            "no signature follows {events}, though a gateway would have made one: it was removed"
        ))
    }

    fn fault(&self, problem: String) -> Fault {
        Fault { seq: self.first_unsigned.unwrap_or(Seq(1)), problem }
    }
}
