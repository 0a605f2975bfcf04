//! `clawtrail sessions`, and the methods `sessions.*`.

use clawtrail_core::Operation;
use clawtrail_core::route::Target;
use clawtrail_projections::State;
use clawtrail_schemas::rpc::{Listing, SessionSummary};
use clawtrail_schemas::{AgentId, Record, Seq, SessionKey};
use serde::{Deserialize, Serialize};

use super::limit::Limit;
use super::trace::TraceQuery;
use super::transcript::{self, Entries};
use super::{Noun, OperationError, Outcome, Plan, Query, checkpoints, state};
use crate::history::History;
use crate::log::Log;

#[derive(clap::Subcommand, Serialize, Deserialize)]
#[serde(rename_all_fields = "camelCase")]
pub(crate) enum Sessions {
    /// List sessions, the most recently active first
    #[serde(rename = "sessions.list")]
    List {
        /// At most this many
        #[arg(long, default_value_t)]
        #[serde(default)]
        limit: Limit,
    },
    /// Show a session and the end of its transcript
    #[serde(rename = "sessions.get")]
    Show {
        /// A whole key, or a short name: `work` is `agent:main:work`
        session_key: String,
        /// What was really said since the last reset, in place of what the model is shown
        #[arg(long)]
        #[serde(default)]
        all: bool,
        /// At most this many entries of the transcript
        #[arg(long, default_value_t)]
        #[serde(default)]
        limit: Limit,
    },
    /// Draw a session's latest turns in time: model calls, tools, subagents, deliveries and crashes
    #[serde(rename = "sessions.trace")]
    Trace(TraceQuery),
    #[command(skip)]
    #[serde(rename = "chat.history")]
    History {
        session_key: String,
        #[serde(default)]
        limit: Limit,
    },
    /// End a session's turn and its subagents, and empty its queue
    #[serde(rename = "sessions.abort", alias = "chat.abort")]
    Stop {
        /// A whole key, or a short name
        session_key: String,
    },
    /// Stop a session and empty its context. Its history stays in the log
    #[serde(rename = "sessions.reset")]
    Reset {
        /// A whole key, or a short name
        session_key: String,
    },
    /// Replace a session's older history by a summary, and wait for that. Exits 1 if it fails
    #[serde(rename = "sessions.compact")]
    Compact {
        /// A whole key, or a short name
        session_key: String,
        /// What the summary should dwell on
        focus: Option<String>,
    },
    /// List the points that a session can go back to, the newest first
    #[serde(rename = "sessions.compaction.list")]
    Checkpoints {
        /// A whole key, or a short name
        session_key: String,
        /// At most this many
        #[arg(long, default_value_t)]
        #[serde(default)]
        limit: Limit,
    },
    /// Put a session's context back as it was at a checkpoint, without what was said since
    #[serde(rename = "sessions.compaction.restore")]
    Restore {
        /// A whole key, or a short name
        session_key: String,
        /// Its position, as `sessions checkpoints` prints it
        checkpoint: u64,
    },
    /// Start a new session from a checkpoint, and leave the old one as it is
    #[serde(rename = "sessions.compaction.branch")]
    Branch {
        /// A whole key, or a short name
        session_key: String,
        /// Its position, as `sessions checkpoints` prints it
        checkpoint: u64,
        /// The new session: a whole key, or a short name under the same agent [default: branch-CHECKPOINT]
        #[arg(long = "as", value_name = "NAME")]
        name: Option<String>,
    },
}

impl Noun for Sessions {
    const METHODS: &[&str] = &[
        "sessions.get",
        "sessions.abort",
        "sessions.reset",
        "sessions.compact",
        "sessions.compaction.list",
        "sessions.compaction.restore",
        "sessions.compaction.branch",
        "chat.history",
        "chat.abort",
    ];

    fn plan(self) -> Plan {
        match self {
            Self::List { limit } => Query::Sessions { limit }.plan(),
            Self::Trace(query) => Query::Trace(query).plan(),
            Self::Show { session_key, all, limit } => {
                let which = if all { Entries::EverSaid } else { Entries::InContext };
                Plan::read(move |log| transcript::show(log, session_key, which, limit))
            }
            Self::History { session_key, limit } => {
                Self::Show { session_key, all: true, limit }.plan()
            }
            Self::Stop { session_key } => Plan::act_after(async move |log| {
                target(&log, &session_key).await.map(Operation::Stop)
            }),
            Self::Reset { session_key } => Plan::act_after(async move |log| {
                target(&log, &session_key).await.map(Operation::Reset)
            }),
            Self::Compact { session_key, focus } => {
                Plan::turn_after(move |log| compact(log, session_key, focus.unwrap_or_default()))
            }
            Self::Checkpoints { session_key, limit } => {
                Plan::read(move |log| checkpoints::list(log, session_key, limit))
            }
            Self::Restore { session_key, checkpoint } => {
                Plan::act_after(move |log| checkpoints::restore(log, session_key, Seq(checkpoint)))
            }
            Self::Branch { session_key, checkpoint, name } => Plan::act_after(move |log| {
                checkpoints::branch(log, session_key, Seq(checkpoint), name)
            }),
        }
    }
}

/// The key of a session that has events, and the last of them. A typo must not look like success.
pub(super) async fn find(log: &Log, text: &str) -> Outcome<(SessionKey, Record)> {
    find_for(log, text, &AgentId::MAIN).await
}

/// A short name is that of a session of `agent`.
pub(super) async fn find_for(
    log: &Log,
    text: &str,
    agent: &AgentId,
) -> Outcome<(SessionKey, Record)> {
    let key = SessionKey::from_key_or_name(text, agent).map_err(OperationError::invalid)?;
    // Folding the case of a peer's id could name another person's session.
    let was_folded = text.contains(':') && text.contains(char::is_uppercase);
    let last = log.latest_in(&key, "", 1).await?.pop().filter(|_| !was_folded);
    Ok((key, last.ok_or(OperationError::NotFound { what: "session", noun: "sessions" })?))
}

async fn target(log: &Log, text: &str) -> Outcome<Target> {
    let (key, _) = find(log, text).await?;
    Target::parse(None, Some(key.as_str())).map_err(OperationError::Invalid)
}

async fn compact(log: Log, name: String, focus: String) -> Outcome<Operation> {
    let focus = focus.trim().to_owned();
    Ok(Operation::Compact { session: target(&log, &name).await?, focus })
}

pub(super) async fn list(log: &impl History, limit: Limit) -> Outcome<Listing<SessionSummary>> {
    let latest = log.latest_sessions(limit.and_one()).await?;
    // A filtered export has sessions, and no state to show live work by.
    let state = if log.is_filtered()? { State::default() } else { state::now(log).await? };
    let summaries =
        latest.iter().filter_map(|last| Some(summary(&state, last.session.clone()?, last)));
    Ok(Listing::first(limit.get(), summaries))
}

pub(super) fn summary(state: &State, key: SessionKey, last: &Record) -> SessionSummary {
    SessionSummary {
        seq: last.seq,
        updated_at: last.at,
        running: state.lanes.turn(&key).is_some(),
        queued: state.lanes.get(&key).map_or(0, |lane| lane.queue.len()),
        active_subagents: state.subagents.children(&key).filter(|(_, run)| run.is_active()).count(),
        session_key: key,
    }
}
