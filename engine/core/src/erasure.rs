//! Erasing content. The events say what goes, and the writer removes it in the same commit.

use clawtrail_schemas::events::{
    ContentErased, ErasedBy, ErrandQueued, SessionErased, ToolRefused, ToolStarted,
};
use clawtrail_schemas::{Event, Record, Seq, SessionKey};
use foldhash::HashSet;

use crate::trail::{Draft, Trail, Why};
use crate::{cron, delivery, session};

/// The caller works it out from the log.
#[derive(Debug, Clone, PartialEq)]
pub struct Erasure {
    pub by: ErasedBy,
    pub sessions: Vec<SessionKey>,
    /// In other sessions, the events that hold words from those.
    pub copies: Vec<(SessionKey, Vec<Seq>)>,
}

/// Returns the last event. Work in flight has read the words, and would write them down again.
pub(crate) fn erase(trail: &mut Trail, why: Why, erasure: Erasure) -> Result<Seq, String> {
    let Erasure { by, mut sessions, copies } = erasure;
    // It has come into use since it was found to be old.
    sessions.retain(|session| by != ErasedBy::Age || !trail.state().is_in_use(session));
    for session in &sessions {
        cron::forget_words(trail, session, why.clone());
    }
    for session in sessions.iter().chain(copies.iter().map(|(session, _)| session)) {
        session::stop_if_busy(trail, session, why.clone());
    }
    let whole: HashSet<_> = sessions.iter().collect();
    let copied: HashSet<_> = copies.iter().flat_map(|(_, events)| events).collect();
    let unsent = trail.state().deliveries.iter().filter(|(_, delivery)| {
        delivery.session.as_ref().is_some_and(|session| whole.contains(session))
            || copied.contains(&delivery.text)
    });
    for id in unsent.map(|(id, _)| *id).collect::<Vec<_>>() {
        delivery::abandon(trail, id, why.clone());
    }

    let mut last = None;
    for session in &sessions {
        last = Some(trail.emit(Draft::caused(session, why.clone(), SessionErased { by })));
    }
    for (session, events) in copies {
        last = Some(trail.emit(Draft::caused(&session, why.clone(), ContentErased { by, events })));
    }
    last.ok_or_else(|| "there is nothing to erase".to_owned())
}

/// What holds the words of erased sessions, in one that is not erased: a report or a reading of
/// theirs, all that the turn which read it went on to say, and every later summary.
///
/// A turn goes whole, so that no tool call is left without its result.
#[derive(Debug, Default)]
pub struct Copies {
    pub events: Vec<Seq>,
    /// Subagents that were given such words, and so are to be erased whole.
    pub children: Vec<SessionKey>,
    /// The causes of such turns' tool results. One may be a message to a subagent.
    pub deeds: Vec<Seq>,
    /// What the running turn has said so far, until it turns out to have read a copy.
    of_turn: Vec<Seq>,
    has_read: bool,
    /// How many of `events` had left the context by the latest reset.
    before_reset: usize,
}

impl Copies {
    /// Takes the events of one session.
    pub fn apply(&mut self, record: &Record, is_erased: impl Fn(&SessionKey) -> bool) {
        let is_copy = |seq: &Seq| self.events.contains(seq);
        let holds_words = |source: &SessionKey| match record.session.as_ref() == Some(source) {
            true => self.events.len() > self.before_reset,
            false => is_erased(source),
        };
        if self.has_read && matches!(record.event, Event::ToolFinished(_)) {
            self.deeds.extend(record.cause);
        }
        match &record.event {
            Event::AnnounceQueued(announce)
                if announce.source.is_some() && is_erased(&announce.child) =>
            {
                self.events.push(record.seq)
            }
            Event::ErrandQueued(ErrandQueued { job: Some(job), .. })
                if record.agent().is_some_and(|agent| is_erased(&job.session(&agent))) =>
            {
                self.events.push(record.seq)
            }
            Event::TurnStarted(_) => {
                self.has_read = record.cause.iter().chain(&record.inputs).any(is_copy);
                self.of_turn.clear();
            }
            Event::ToolStarted(started) if started.source.as_ref().is_some_and(holds_words) => {
                self.has_read = true;
                self.events.append(&mut self.of_turn);
            }
            Event::ModelResponded(responded) if responded.summary => self.add_if_any(record),
            // A provider's error can quote any of the request.
            Event::CompactionCompleted(_) | Event::ModelFailed(_) => self.add_if_any(record),
            Event::ModelResponded(_) | Event::ToolFinished(_) | Event::ApprovalRequested(_) => {
                self.said(record)
            }
            Event::ToolStarted(ToolStarted { verdict, .. })
            | Event::ToolRefused(ToolRefused { verdict, .. })
                if verdict.given.is_command =>
            {
                self.said(record)
            }
            Event::DeliveryPlanned(planned) if self.has_read && planned.text == record.seq => {
                self.events.push(record.seq)
            }
            Event::SessionReset(_) => self.before_reset = self.events.len(),
            Event::CompactionRestored(_) => self.before_reset = 0,
            Event::DeliveryFailed(_) | Event::DeliveryReported(_) => self.add_if_any(record),
            Event::SpawnGranted(granted) if self.has_read => {
                self.children.push(granted.child.clone())
            }
            _ => {}
        }
    }

    fn said(&mut self, record: &Record) {
        let list = if self.has_read { &mut self.events } else { &mut self.of_turn };
        list.push(record.seq);
    }

    fn add_if_any(&mut self, record: &Record) {
        if self.events.len() > self.before_reset {
            self.events.push(record.seq);
        }
    }
}
