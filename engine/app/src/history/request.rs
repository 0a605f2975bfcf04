//! The request of a model call, rebuilt from the log and checked against its digests.

use std::collections::BTreeMap;

use clawtrail_core::request::Ask;
use clawtrail_projections::Session;
use clawtrail_schemas::events::ModelRequested;
use clawtrail_schemas::request::Message;
use clawtrail_schemas::{Content, Digest, Envelope, Event, Prompt, Record, Seq, SessionKey};

use super::{History, RawContent, RawEvent};
use crate::log::{Filter, LogError};

pub struct PastRequest {
    pub seq: Seq,
    pub session: SessionKey,
    pub requested: ModelRequested,
    ask: Ask,
    contents: BTreeMap<Seq, Content>,
    /// The events whose content it had, and that is gone or hidden.
    pub missing: Vec<Seq>,
    /// Those whose content is not what their salted digest says.
    pub altered: Vec<Seq>,
}

impl PastRequest {
    /// `seq` is the request, or the event that says how it went. `None` if it is neither.
    pub async fn at(history: &impl History, seq: Seq) -> Result<Option<Self>, LogError> {
        let mut record = history.event(seq).await?.map(|event| event.record);
        if let Some(Record { cause: Some(cause), event, .. }) = &record
            && matches!(
                event,
                Event::ModelResponded(_) | Event::ModelFailed(_) | Event::ModelInterrupted(_)
            )
        {
            record = history.event(*cause).await?.map(|event| event.record);
        }
        let Some(Record {
            seq,
            session: Some(session),
            event: Event::ModelRequested(requested),
            ..
        }) = record
        else {
            return Ok(None);
        };

        let ask = ask(history, &session, seq, &requested).await?;
        let (contents, missing, altered) = Default::default();
        let mut request = Self { seq, session, requested, ask, contents, missing, altered };
        let wanted = [request.ask.positions(), vec![request.requested.prompt]].concat();
        request.missing.clone_from(&wanted);
        history.each_of(&wanted, |event| request.take(event)).await?;
        Ok(Some(request))
    }

    /// Whether it is made of the same events, shown in the same way, as when it was sent.
    pub fn has_recorded_shape(&self) -> bool {
        self.ask.digest() == self.requested.digest
    }

    pub fn prompt(&self) -> Option<&Prompt> {
        match self.contents.get(&self.requested.prompt)? {
            Content::Prompt(prompt) => Some(prompt),
            _ => None,
        }
    }

    pub fn messages(&self) -> Vec<Message<'_>> {
        let contents = self.ask.positions().into_iter().map(|seq| self.contents.get(&seq));
        self.ask.messages(&self.requested.model, contents)
    }

    fn take(&mut self, event: RawEvent<'_>) -> Result<(), LogError> {
        let recorded =
            Envelope::read(event.facts).ok().and_then(|envelope| envelope.content_digest);
        match event.content {
            RawContent::Present { salt, json }
                if salt
                    .try_into()
                    .is_ok_and(|salt| recorded == Some(Digest::of_content(salt, json))) =>
            {
                self.contents.extend(event.decode_content()?.map(|content| (event.seq, content)));
            }
            RawContent::Present { .. } => self.altered.push(event.seq),
            // A request to compact need not say what to focus on.
            _ if recorded.is_none() => {}
            _ => return Ok(()),
        }
        self.missing.retain(|seq| *seq != event.seq);
        Ok(())
    }
}

/// Folded from the session's first event, since a snapshot is not covered by the chain of hashes.
async fn ask(
    history: &impl History,
    key: &SessionKey,
    seq: Seq,
    requested: &ModelRequested,
) -> Result<Ask, LogError> {
    let mut earlier =
        Filter { session: Some(key.clone()), until: seq.previous(), ..Filter::default() };
    let (mut session, mut round) = (Session::default(), None);
    while let Some(events) = history.next_page(&mut earlier).await? {
        for event in events {
            session.apply(&event.record);
            if let Event::CompactionStarted(started) = event.record.event {
                round = Some(started);
            }
        }
    }
    let ModelRequested { prompt, omitted, text_only, summary, .. } = *requested;
    Ok(match round.filter(|_| summary) {
        Some(round) => Ask::for_summary(&session.transcript, round.cut, round.request),
        None => Ask::for_reply(&session.transcript, prompt, omitted, !text_only),
    })
}
