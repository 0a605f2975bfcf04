//! The one way to record a decision: each event is numbered, folded in, and kept for the commit.

use std::sync::Arc;

use clawtrail_projections::{State, Turn};
use clawtrail_schemas::config::Config;
use clawtrail_schemas::events::Lane;
use clawtrail_schemas::rpc::Progress;
use clawtrail_schemas::{
    Actor, ChannelId, Content, Entry, Event, EventId, OnceKey, Record, Seq, SessionKey, Timestamp,
};

use crate::agenda::Subject;
use crate::{Cold, Decided, Engine, Moment, Update, Work};

pub(crate) struct Trail<'a> {
    pub engine: &'a mut Engine,
    pub now: Timestamp,
    pub decided: Decided,
    cold: Cold,
    entropy: u128,
}

/// An event before it has a place in the log.
pub(crate) struct Draft {
    event: Event,
    session: Option<SessionKey>,
    cause: Option<Seq>,
    inputs: Vec<Seq>,
    actor: Option<Actor>,
    content: Option<Content>,
}

impl Draft {
    pub fn caused(session: &SessionKey, cause: Seq, event: impl Into<Event>) -> Self {
        Self { cause: Some(cause), ..Self::new(event.into()) }.in_session(session)
    }

    pub fn by(actor: Option<Actor>, event: impl Into<Event>) -> Self {
        Self { actor, ..Self::new(event.into()) }
    }

    fn new(event: Event) -> Self {
        Self { event, session: None, cause: None, inputs: Vec::new(), actor: None, content: None }
    }

    pub fn in_session(self, session: &SessionKey) -> Self {
        Self { session: Some(session.clone()), ..self }
    }

    pub fn inputs(self, inputs: Vec<Seq>) -> Self {
        Self { inputs, ..self }
    }

    pub fn content(self, content: Content) -> Self {
        Self { content: Some(content), ..self }
    }
}

impl<'a> Trail<'a> {
    pub fn new(engine: &'a mut Engine, cold: Cold, moment: Moment) -> Self {
        // A clock that was set back must not make the log's time run backwards.
        let now = moment.now.max(engine.state.at);
        Self { engine, now, decided: Decided::default(), cold, entropy: moment.entropy }
    }

    pub fn state(&self) -> &State {
        &self.engine.state
    }

    pub fn config(&self) -> &Config {
        &self.engine.rules.config
    }

    pub fn config_version(&self) -> Seq {
        self.engine.versions.config
    }

    pub fn next_seq(&self) -> Seq {
        self.state().head.next()
    }

    pub fn next_id(&self) -> EventId {
        EventId::new(self.now, self.entropy.wrapping_add(self.decided.entries.len() as u128))
    }

    pub fn seen(&self, key: OnceKey) -> Option<Seq> {
        self.cold.seen.get(&key).copied()
    }

    /// Content from this batch, or that [`Engine::needs`] asked for.
    pub fn content(&self, seq: Seq) -> Option<Arc<Content>> {
        let entries = &self.decided.entries;
        match entries.binary_search_by_key(&seq, |entry| entry.record.seq) {
            Ok(index) => entries[index].content.clone(),
            Err(_) => self.cold.contents.get(&seq).cloned(),
        }
    }

    pub fn emit(&mut self, draft: Draft) -> Seq {
        let Draft { event, session, cause, inputs, actor, content } = draft;
        let (seq, id) = (self.next_seq(), self.next_id());
        let record = Record { seq, id, at: self.now, session, cause, inputs, actor, event };
        self.engine.state.apply(&record);
        if let Some(key) = record.event.once_key() {
            self.cold.seen.insert(key, seq);
        }
        if let Some(session) = &record.session {
            self.engine.transcripts.apply(session, &record);
            self.engine.agenda.wake(Subject::Session(session.clone()));
        }
        self.decided.entries.push(Entry { record, content: content.map(Arc::new) });
        seq
    }

    pub fn start(&mut self, work: Work) {
        self.decided.work.push(work);
    }

    /// Tells the RPC clients of this turn, if it has any.
    pub fn tell(&mut self, turn: &Turn, progress: impl FnOnce() -> Progress<'static>) {
        if let Some(message) = audience(turn) {
            self.decided.updates.push(Update { message, progress: progress() });
        }
    }
}

/// A subagent's words are for its parent, even when an RPC client set it off.
pub(crate) fn audience(turn: &Turn) -> Option<Seq> {
    let from_rpc = turn.origin.reply_to.channel == ChannelId::WEBCHAT;
    (from_rpc && turn.lane == Lane::Main).then_some(turn.origin.message)
}
