//! The one way to record a decision: each event is numbered, folded in, and kept for the commit.

use std::collections::BTreeSet;
use std::sync::Arc;

use clawtrail_projections::{Session, State, Turn};
use clawtrail_schemas::config::Config;
use clawtrail_schemas::rpc::{Lifecycle, Progress, TurnReply};
use clawtrail_schemas::{
    Actor, ChannelId, Content, Digest, Entry, Event, EventId, OnceKey, Record, Seq, SessionKey,
    Timestamp,
};

use crate::agenda::Subject;
use crate::prompt::{Audience, Role};
use crate::versions::PromptVersion;
use crate::{Cold, Decided, Engine, Moment, Update, Work, admission};

pub(crate) struct Trail<'a> {
    pub engine: &'a mut Engine,
    pub now: Timestamp,
    pub utc_offset_seconds: i32,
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

/// Every event has either a cause in the log, or an actor outside it.
#[derive(Debug, Clone)]
pub(crate) enum Why {
    Event(Seq),
    Actor(Actor),
}

impl Why {
    pub fn event(&self) -> Option<Seq> {
        match self {
            Self::Event(seq) => Some(*seq),
            Self::Actor(_) => None,
        }
    }
}

impl From<Seq> for Why {
    fn from(cause: Seq) -> Self {
        Self::Event(cause)
    }
}

impl From<Actor> for Why {
    fn from(actor: Actor) -> Self {
        Self::Actor(actor)
    }
}

impl Draft {
    /// In no session.
    pub fn new(why: impl Into<Why>, event: impl Into<Event>) -> Self {
        let (cause, actor) = match why.into() {
            Why::Event(cause) => (Some(cause), None),
            Why::Actor(actor) => (None, Some(actor)),
        };
        Self { event: event.into(), session: None, cause, inputs: Vec::new(), actor, content: None }
    }

    pub fn caused(session: &SessionKey, why: impl Into<Why>, event: impl Into<Event>) -> Self {
        Self::new(why, event).in_session(Some(session.clone()))
    }

    pub fn in_session(self, session: Option<SessionKey>) -> Self {
        Self { session, ..self }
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
        Self {
            engine,
            now,
            utc_offset_seconds: moment.utc_offset_seconds,
            decided: Decided::default(),
            cold,
            entropy: moment.entropy,
        }
    }

    pub fn state(&self) -> &State {
        &self.engine.state
    }

    /// One that is live, or that [`Engine::needs`] asked for.
    pub fn session(&self, key: &SessionKey) -> &Session {
        self.engine.sessions.get(key).expect("a session that a decision needs is in memory")
    }

    pub fn config(&self) -> &Config {
        &self.engine.rules.config
    }

    pub fn config_version(&self) -> Seq {
        self.engine.versions.config
    }

    /// With no turn running, it is the role that an owner's would have.
    pub fn role(&self, session: &SessionKey) -> Role {
        let is_owner = self.state().lanes.turn(session).is_none_or(|turn| turn.origin.owner);
        Role::of(session, self.session(session).depth(), is_owner, &self.engine.rules)
    }

    pub fn prompt(&self, session: &SessionKey) -> PromptVersion {
        let turn = self.state().lanes.turn(session);
        let group = turn.map(|turn| admission::tool_lists(&self.engine.rules, &turn.origin));
        let (agent, role) = (Some(session.agent()), self.role(session));
        self.engine.versions.prompt(Audience { agent, role, group: group.unwrap_or_default() })
    }

    pub fn next_seq(&self) -> Seq {
        self.state().head.next()
    }

    /// Ids ascend within a batch, yet none gives away its neighbour's. That keeps the facts of an
    /// event that a filtered export leaves out from being guessed from their digest.
    pub fn next_id(&self) -> EventId {
        let index = self.decided.entries.len() as u128;
        let seed = self.entropy.wrapping_add(index).to_be_bytes();
        let random = u64::from_be_bytes(Digest::of(&seed).prefix());
        EventId::new(self.now, (index << u64::BITS) | u128::from(random))
    }

    /// Random.
    pub fn readable_code<const LENGTH: usize>(&self) -> String {
        Digest::of(self.next_id().to_string().as_bytes()).readable::<LENGTH>()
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

    /// Keeps content that is at hand until a later batch releases it.
    pub fn hold(&mut self, seq: Seq) {
        let content = self.content(seq);
        self.engine.held.extend(content.map(|content| (seq, content)));
    }

    pub fn release(&mut self, seq: Seq) {
        self.cold.contents.extend(self.engine.held.remove_entry(&seq));
    }

    pub fn emit(&mut self, draft: Draft) -> Seq {
        let Draft { event, session, cause, inputs, actor, content } = draft;
        let (seq, id) = (self.next_seq(), self.next_id());
        let (at, tokens) = (self.now, content.as_ref().map_or(0, Content::tokens));
        let record = Record { seq, id, at, session, cause, inputs, actor, event, tokens };
        self.engine.state.apply(&record);
        if let Some(key) = record.once_key() {
            self.cold.seen.insert(key, seq);
        }
        if let Some(session) = &record.session {
            self.engine.sessions.apply(session, &record);
            self.engine.agenda.wake(Subject::Session(session.clone()));
        }
        self.decided.entries.push(Entry { record, content: content.map(Arc::new) });
        self.pass_on_answer();
        seq
    }

    /// If the latest event answers messages, RPC clients may be waiting for it.
    fn pass_on_answer(&mut self) {
        let Some(Entry { record, .. }) = self.decided.entries.last() else { return };
        let (Some(answer), Some(session)) = (record.answer(), &record.session) else { return };
        let content = answer.reply.and_then(|seq| self.content(seq));
        let messages = answer
            .messages()
            .filter(|(message, _)| !self.engine.state.subagents.serves(session, *message));
        self.decided.updates.extend(messages.map(|(message, settled)| {
            let text = content.as_deref().map_or("", Content::text).to_owned().into();
            let reply = TurnReply {
                seq: record.seq,
                session_key: session.clone(),
                outcome: answer.outcome,
                text,
                settled,
                error: answer.error.cloned(),
            };
            Update { message, progress: Progress::Lifecycle(Lifecycle::End(reply)) }
        }));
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

    /// Also the client that a subagent works for, and those whose messages are queued behind it.
    pub fn tell_all_held_up(
        &mut self,
        session: &SessionKey,
        turn: &Turn,
        progress: &Progress<'static>,
    ) {
        let queue = self.state().lanes.get(session).into_iter().flat_map(|lane| &lane.queue);
        let read = turn.others.iter().copied().chain([turn.origin.message]);
        let messages: BTreeSet<_> = read.chain(queue.map(|input| input.origin.message)).collect();
        let update = |message| Update { message, progress: progress.clone() };
        self.decided.updates.extend(messages.into_iter().map(update));
    }
}

/// A subagent's words are for its parent, even when an RPC client set it off.
pub(crate) fn audience(turn: &Turn) -> Option<Seq> {
    let from_rpc = turn.origin.reply_to.channel == ChannelId::WEBCHAT;
    (from_rpc && turn.lane.is_top_level()).then_some(turn.origin.message)
}
