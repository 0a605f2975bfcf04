//! Whoever asks for something is told exactly once that it is over, and nothing comes of it later.

use std::collections::BTreeMap;

use clawtrail_schemas::events::Purpose;
use clawtrail_schemas::{Event, Record, Seq, SessionKey};

#[derive(Default)]
pub struct Settlements {
    requests: BTreeMap<Seq, Request>,
}

struct Request {
    /// Subagents answer the same message in their own sessions, which settles nothing.
    session: Option<SessionKey>,
    is_settled: bool,
}

impl Settlements {
    pub fn committed(&mut self, record: &Record) {
        let is_request = match &record.event {
            Event::MessageReceived(received) => received.handling.purpose != Purpose::NotMentioned,
            Event::SpawnGranted(granted) => granted.key.is_some(),
            Event::CompactionRequested(_) => record.actor.is_some(),
            Event::ErrandQueued(errand) => !errand.deferred,
            _ => false,
        };
        if is_request {
            let request = Request { session: record.session.clone(), is_settled: false };
            self.requests.insert(record.seq, request);
        }

        let led_to_work = match &record.event {
            Event::MessageForwarded(forwarded) => Some(forwarded.origin.message),
            Event::SubagentRegistered(registered) => Some(registered.origin.message),
            Event::AnnounceQueued(announce) => Some(announce.origin.message),
            Event::AnnounceSkipped(skipped) => Some(skipped.message),
            _ => None,
        };
        if let Some(message) = led_to_work {
            self.unsettled(message, record);
        }
        for (message, settled) in record.answer().iter().flat_map(|answer| answer.messages()) {
            let request = self.unsettled(message, record);
            request.is_settled = settled && request.session == record.session;
        }
    }

    pub fn all_work_has_ended(&self) {
        for (message, request) in &self.requests {
            assert!(request.is_settled, "message {message} is never settled");
        }
    }

    fn unsettled(&mut self, message: Seq, record: &Record) -> &mut Request {
        let seq = record.seq;
        let request = self.requests.get_mut(&message);
        let request =
            request.unwrap_or_else(|| panic!("{seq} serves {message}, which asked nothing"));
        assert!(!request.is_settled, "{seq} serves message {message}, which is settled");
        request
    }
}
