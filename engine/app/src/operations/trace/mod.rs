//! `clawtrail sessions trace`, and the method `sessions.trace`.

mod spans;

use clawtrail_schemas::rpc::{TraceView, TranscriptEntry, TurnTrace};
use clawtrail_schemas::{AgentId, Seq, SessionKey};
use serde::{Deserialize, Serialize};

use self::spans::Tracer;
use super::{Limit, OperationError, Outcome, When, transcript};
use crate::history::History;
use crate::log::Filter;
use crate::selection;

/// A group may say any amount between two turns.
const EVENTS_MAX: usize = 20_000;
const OUTAGES_MAX: usize = 1_000;
const TEXT_BYTES_MAX: usize = 8_000;

#[derive(clap::Args, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TraceQuery {
    /// A whole key, or a short name
    session_key: String,
    /// Only the turns that began by this point: a position, a time or an age [default: now]
    #[arg(long, value_name = "T")]
    #[serde(skip_serializing)]
    until: Option<When>,
    /// At most this many turns
    #[arg(long, default_value_t)]
    #[serde(default)]
    limit: Limit,
}

impl TraceQuery {
    pub async fn answer(&self, log: &impl History) -> Outcome<TraceView> {
        let key = selection::session_key(&self.session_key, &AgentId::MAIN)
            .map_err(OperationError::Invalid)?;
        let window = self.window(log, &key).await?;
        let events = log.latest(&window, EVENTS_MAX).await?;
        let first = events.last().ok_or(OperationError::NO_SESSION_THEN)?.record.seq;
        let is_cut = window.after > Seq::ZERO || events.len() == EVENTS_MAX;

        let mut tracer = Tracer::default();
        events.iter().rev().for_each(|event| tracer.apply(&event.record));
        // What follows says how their work ended, and which inputs were for later turns.
        let following = log.next_page(&mut Filter::within(Some(&key), window.until)).await?;
        following.iter().flatten().for_each(|event| tracer.apply(&event.record));
        let later_start = tracer.choose(window.until, self.limit.get());

        for child in tracer.children() {
            log.latest_in(&child, "subagent.ended", 1)
                .await?
                .iter()
                .for_each(|it| tracer.apply(it));
        }
        let starts = Filter::within(None, first).of_type("gateway.started");
        log.latest(&starts, OUTAGES_MAX)
            .await?
            .iter()
            .for_each(|it| tracer.mark_outage(&it.record));

        let mut turns = Vec::new();
        for (said, spans) in tracer.into_turns() {
            let entries = transcript::entries(log, &said).await?;
            turns.push(TurnTrace { messages: entries.into_iter().map(abridged).collect(), spans });
        }
        let next = later_start.or(is_cut.then_some(first)).map(Seq::previous);
        Ok(TraceView { session_key: key, turns, next })
    }

    /// The session's events, from the start of the earliest turn that is wanted.
    async fn window(&self, log: &impl History, key: &SessionKey) -> Outcome<Filter> {
        let mut window = Filter::within(Some(key), Seq::ZERO);
        window.until = match self.until {
            Some(until) => until.last_position(log).await?,
            None => log.head().await?.seq,
        };
        let starts =
            log.latest(&window.clone().of_type("turn.started"), self.limit.and_one()).await?;
        if let [.., earliest, _left_out] = &starts[..]
            && starts.len() > self.limit.get()
        {
            window.after = earliest.record.seq.previous();
        }
        Ok(window)
    }
}

fn abridged(mut entry: TranscriptEntry) -> TranscriptEntry {
    let arguments = entry.calls.iter_mut().map(|call| &mut call.arguments);
    for text in arguments.chain([&mut entry.text]).filter(|text| text.len() > TEXT_BYTES_MAX) {
        let (start, rest) = text.split_at(text.floor_char_boundary(TEXT_BYTES_MAX));
        *text = format!("{start}… [{} more bytes, which `sessions show --all` has]", rest.len());
    }
    entry
}
