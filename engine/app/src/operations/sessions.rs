//! `clawtrail sessions`, and the methods `sessions.*`.

use clawtrail_core::Operation;
use clawtrail_core::route::Target;
use clawtrail_projections::State;
use clawtrail_schemas::rpc::{ImageSummary, Listing, SessionSummary, SessionView, TranscriptEntry};
use clawtrail_schemas::{AgentId, Content, Image, Record, Seq, SessionKey};
use serde::{Deserialize, Serialize};

use super::limit::Limit;
use super::{Noun, OperationError, Outcome, Plan, Report};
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
    #[serde(rename = "sessions.get", alias = "chat.history")]
    Show {
        /// A whole key, or a short name: `work` is `agent:main:work`
        session_key: String,
        /// At most this many entries of the transcript
        #[arg(long, default_value_t)]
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
}

impl Noun for Sessions {
    const METHODS: &[&str] = &[
        "sessions.list",
        "sessions.get",
        "sessions.abort",
        "sessions.reset",
        "chat.history",
        "chat.abort",
    ];

    fn plan(self) -> Plan {
        match self {
            Self::List { limit } => Plan::read(move |log| list(log, limit)),
            Self::Show { session_key, limit } => {
                Plan::read(move |log| show(log, session_key, limit))
            }
            Self::Stop { session_key } => Plan::act_after(async move |log| {
                target(&log, &session_key).await.map(Operation::Stop)
            }),
            Self::Reset { session_key } => Plan::act_after(async move |log| {
                target(&log, &session_key).await.map(Operation::Reset)
            }),
        }
    }
}

/// The key of a session that has events, and the last of them. A typo must not look like success.
pub(super) async fn find(log: &Log, text: &str) -> Outcome<(SessionKey, Record)> {
    let key =
        SessionKey::from_key_or_name(text, &AgentId::MAIN).map_err(OperationError::invalid)?;
    // Folding the case of a peer's id could name another person's session.
    let was_folded = text.contains(':') && text.contains(char::is_uppercase);
    let last = log.latest_in(&key, "", 1).await?.pop().filter(|_| !was_folded);
    Ok((key, last.ok_or(OperationError::NotFound { what: "session", noun: "sessions" })?))
}

async fn target(log: &Log, text: &str) -> Outcome<Target> {
    let (key, _) = find(log, text).await?;
    Target::parse(None, Some(key.as_str())).map_err(OperationError::Invalid)
}

async fn list(log: Log, limit: Limit) -> Outcome<Report> {
    let latest = log.latest_sessions(limit.and_one()).await?;
    let state = log.rebuild().await?.state;
    let summaries =
        latest.iter().filter_map(|last| Some(summary(&state, last.session.clone()?, last)));
    Ok(Report::Sessions(Listing::first(limit.get(), summaries)))
}

async fn show(log: Log, name: String, limit: Limit) -> Outcome<Report> {
    let (key, last) = find(&log, &name).await?;
    let session = log.session(&key).await?;
    let transcript = session.transcript.positions();
    let earlier_messages = transcript.len().saturating_sub(limit.get());
    let shown = &transcript[earlier_messages..];
    let contents = log.contents(shown).await?;
    let messages = shown.iter().map(|seq| entry(*seq, contents.get(seq).map(AsRef::as_ref)));
    let messages = messages.collect();
    Ok(Report::Session(SessionView {
        summary: summary(&log.rebuild().await?.state, key, &last),
        model: session.model,
        last_route: session.last_route,
        context_tokens: session.transcript.projected_tokens(0).into(),
        earlier_messages,
        messages,
    }))
}

fn summary(state: &State, key: SessionKey, last: &Record) -> SessionSummary {
    SessionSummary {
        seq: last.seq,
        updated_at: last.at,
        running: state.lanes.turn(&key).is_some(),
        queued: state.lanes.get(&key).map_or(0, |lane| lane.queue.len()),
        active_subagents: state.subagents.children(&key).filter(|(_, run)| run.is_active()).count(),
        session_key: key,
    }
}

fn entry(seq: Seq, content: Option<&Content>) -> TranscriptEntry {
    let images = match content {
        Some(Content::Message { images, .. }) => images.as_slice(),
        _ => &[],
    };
    let summary = |image: &Image| ImageSummary {
        media_type: image.media_type.clone(),
        bytes: image.file_bytes(),
    };
    TranscriptEntry {
        seq,
        role: content.map_or("erased", Content::role).to_owned(),
        text: content.map_or("", Content::text).to_owned(),
        calls: content.map(Content::calls).unwrap_or_default().to_vec(),
        images: images.iter().map(summary).collect(),
    }
}
