//! A session with its transcript, for `sessions show`.

use clawtrail_projections::Session;
use clawtrail_schemas::rpc::{
    CompactionTrouble, ImageSummary, SessionSummary, SessionView, TranscriptEntry,
};
use clawtrail_schemas::{Content, Event, Image, PassageKind, Record, Seq, to_json, tokens};

use super::limit::Limit;
use super::{Outcome, Report, history, sessions};
use crate::history::History;
use crate::log::Log;

/// Enough to see past the calls of a compaction, to one for a reply.
const REQUESTS_SEARCHED: usize = 64;

#[derive(Clone, Copy)]
pub(super) enum Entries {
    /// What the model is shown.
    InContext,
    /// Also what a summary has replaced, or a restore has left out.
    EverSaid,
}

/// A session, and what its view takes from elsewhere.
pub(super) struct Standing {
    pub session: Session,
    pub summary: SessionSummary,
    /// The entries to show.
    pub positions: Vec<Seq>,
    /// Its latest `model.requested` events, newest first.
    pub requests: Vec<Record>,
}

pub(super) async fn show(log: Log, name: String, which: Entries, limit: Limit) -> Outcome<Report> {
    let (key, last) = sessions::find(&log, &name).await?;
    let session = log.session(&key).await?;
    let positions = match which {
        Entries::InContext => session.transcript.positions(),
        Entries::EverSaid => history::positions(&log, &key).await?,
    };
    let requests = log.latest_in(&key, "model.requested", REQUESTS_SEARCHED).await?;
    let summary = sessions::summary(&log.rebuild().await?.state, key, &last);
    view(&log, Standing { session, summary, positions, requests }, limit).await.map(Report::Session)
}

pub(super) async fn view(
    log: &impl History,
    standing: Standing,
    limit: Limit,
) -> Outcome<SessionView> {
    let Standing { session, summary: session_summary, positions, requests } = standing;
    let transcript = &session.transcript;
    let earlier_messages = positions.len().saturating_sub(limit.get());
    let messages = entries(log, &positions[earlier_messages..]).await?;
    let summary = transcript.passages.iter().find(|passage| passage.kind == PassageKind::Summary);
    let prompt_tokens =
        if transcript.is_empty() { 0 } else { prompt_tokens(log, requests).await? };
    Ok(SessionView {
        summary: session_summary,
        context_tokens: transcript.projected_tokens(prompt_tokens).into(),
        summary_seq: summary.map(|summary| summary.seq),
        failed_compactions: session.failed_compactions.map(|failed| CompactionTrouble {
            count: failed.count,
            last_at: failed.last_at,
            last_reason: failed.last_reason,
        }),
        model: session.model,
        last_route: session.last_route,
        earlier_messages,
        messages,
    })
}

pub(super) async fn entries(log: &impl History, seqs: &[Seq]) -> Outcome<Vec<TranscriptEntry>> {
    let contents = log.contents(seqs).await?;
    let absent: Vec<_> = seqs.iter().copied().filter(|seq| !contents.contains_key(seq)).collect();
    let withheld = log.withheld(&absent).await?;
    let entry =
        |seq: &Seq| entry(*seq, contents.get(seq).map(AsRef::as_ref), withheld.contains(seq));
    Ok(seqs.iter().map(entry).collect())
}

/// A provider's count includes the prompt, so the estimate that follows a compaction must too.
async fn prompt_tokens(log: &impl History, requests: Vec<Record>) -> Outcome<u32> {
    let prompt = |request: Record| match request.event {
        Event::ModelRequested(requested) if !requested.summary => Some(requested.prompt),
        _ => None,
    };
    let latest = requests.into_iter().find_map(prompt);
    let prompts = log.contents(latest.as_slice()).await?;
    Ok(prompts.values().map(|prompt| tokens::estimate(&to_json(prompt))).sum())
}

fn entry(seq: Seq, content: Option<&Content>, is_withheld: bool) -> TranscriptEntry {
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
        role: content
            .map_or(if is_withheld { "withheld" } else { "erased" }, Content::role)
            .to_owned(),
        text: content.map_or("", Content::text).to_owned(),
        calls: content.map(Content::calls).unwrap_or_default().to_vec(),
        images: images.iter().map(summary).collect(),
    }
}
