//! `clawtrail state`, and the method `state.get`.

mod work;

pub(crate) use work::turn as turn_view;

use clawtrail_projections::{BoundConversation, State};
use clawtrail_schemas::rpc::{ConversationView, Listing, SessionView, StateView};
use clawtrail_schemas::{AgentId, PassageKind, Seq, Timestamp};
use serde::Deserialize;

use super::limit::Limit;
use super::transcript::{self, Standing};
use super::{OperationError, Outcome, When};
use super::{approvals, channels, cooldowns, cron, deliveries, pairing, runs, sessions};
use crate::history::{History, fold};
use crate::log::LogError;
use crate::{clock, selection};

#[derive(clap::Args, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct StateQuery {
    /// Up to and including this point [default: now]
    #[arg(long, value_name = "T")]
    at: Option<When>,
    /// Also this session, with its context as it stood: a key, or a short name for one
    #[arg(long = "session", value_name = "KEY")]
    session_key: Option<String>,
    /// Fold from the first event, and trust no snapshot
    #[arg(long)]
    #[serde(default)]
    no_snapshots: bool,
    /// At most this many in each list
    #[arg(long, default_value_t)]
    #[serde(default)]
    limit: Limit,
}

impl StateQuery {
    pub async fn answer(&self, log: &impl History) -> Outcome<StateView> {
        let until = self.position(log).await?;
        let snapshot = if self.no_snapshots { None } else { log.snapshot(until).await? };
        let began_at = snapshot.as_ref().map(|state| state.head);
        let state = fold_whole(log, snapshot, until).await?;
        let (at, limit) = (self.moment(&state), self.limit);
        let session = match &self.session_key {
            Some(name) => Some(self.session(log, &state, name).await?),
            None => None,
        };
        Ok(StateView {
            seq: until,
            at,
            snapshot: began_at,
            sessions: work::listing(&state.lanes, limit),
            subagents: runs::as_they_stood(log, &state.subagents, until, limit).await?,
            approvals: approvals::pending(log, &state, at, limit).await?,
            deliveries: deliveries::listing(log, &state.deliveries, limit).await?,
            channels: Listing::first(limit.get(), channels::explained(log, &state.channels).await?),
            jobs: cron::listing(log, state.jobs.iter(), limit).await?,
            cooldowns: Listing::first(limit.get(), cooldowns::failing_at(&state.cooldowns, at)),
            pairings: pairing::listing(&state.pairing, at, limit),
            conversations: Listing::first(
                limit.get(),
                state.conversations.iter().map(conversation),
            ),
            session,
        })
    }

    async fn position(&self, log: &impl History) -> Outcome<Seq> {
        let last = log.head().await?.seq;
        match self.at {
            Some(When::Position(seq)) if seq > last => Err(OperationError::NoEvent { seq, last }),
            Some(at) => Ok(at.last_position(log).await?),
            None => Ok(last),
        }
    }

    /// A rest ends by the clock, also between two events.
    fn moment(&self, state: &State) -> Timestamp {
        let asked = match self.at {
            Some(When::Position(_)) => state.at,
            Some(When::Time { before, .. }) => Timestamp::from_millis(before.millis() - 1),
            None => clock::now(),
        };
        asked.min(clock::now()).max(state.at)
    }

    async fn session(&self, log: &impl History, state: &State, name: &str) -> Outcome<SessionView> {
        let key = selection::session_key(name, &AgentId::MAIN).map_err(OperationError::Invalid)?;
        let session = if self.no_snapshots {
            fold::session(log, &key, state.head).await?
        } else {
            log.session_at(&key, state.head).await?
        };
        let last = log.event(session.last).await?.ok_or(OperationError::NO_SESSION_THEN)?.record;
        let mut passages = session.transcript.passages.iter();
        let reply = passages.rfind(|passage| passage.kind == PassageKind::Reply);
        let reply = log.event(reply.map_or(Seq::ZERO, |reply| reply.seq)).await?;
        let request = log.event(reply.and_then(|it| it.record.cause).unwrap_or_default()).await?;
        let standing = Standing {
            summary: sessions::summary(state, key, &last),
            positions: session.transcript.positions(),
            requests: Vec::from_iter(request.map(|request| request.record)),
            session,
        };
        transcript::view(log, standing, self.limit).await
    }
}

/// After the event at `until`.
pub(super) async fn at(log: &impl History, until: Seq) -> Outcome<State> {
    fold_whole(log, log.snapshot(until).await?, until).await
}

pub(super) async fn now(log: &impl History) -> Outcome<State> {
    at(log, log.head().await?.seq).await
}

async fn fold_whole(log: &impl History, snapshot: Option<State>, until: Seq) -> Outcome<State> {
    match fold::state(log, snapshot.unwrap_or_default(), until).await {
        Ok(state) if state.head == until => Ok(state),
        Ok(state) => Err(OperationError::Incomplete(state.head.next())),
        Err(LogError::Gap(seq)) => Err(OperationError::Incomplete(seq)),
        Err(error) => Err(error.into()),
    }
}

fn conversation(bound: &BoundConversation) -> ConversationView {
    ConversationView {
        address: bound.address.clone(),
        session_key: bound.session.clone(),
        seq: bound.bound,
        bound_at: bound.bound_at,
        used_at: bound.used_at,
    }
}
