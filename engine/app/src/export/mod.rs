//! Writing the log as JSON Lines, whole or in part.

mod personal;

use std::io::{self, Write};

use clawtrail_schemas::events::LogSigned;
use clawtrail_schemas::{Digest, Envelope, Event, Seq};

use self::personal::Personal;
use crate::Error;
use crate::history::{History, RawContent, RawEvent, Row, Scan};
use crate::log::{Head, Log};
use crate::selection::Selection;

/// How much of an event a filtered export discloses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Shown {
    Nothing,
    Facts,
    Everything,
}

/// The events of a filtered export, ascending.
pub(crate) struct Part(Vec<(Seq, Shown)>);

pub(crate) async fn write_whole(
    log: &Log,
    output: &mut (impl Write + Send),
    mut reach: impl FnMut(Seq) + Send,
) -> Result<(), Error> {
    let write = |event: RawEvent<'_>| {
        reach(event.seq);
        Ok(Row::Event(event).write_line(output)?)
    };
    log.scan(Scan::default(), write).await
}

impl Part {
    pub async fn choose(
        log: &Log,
        Selection { mut filter, mut matcher }: Selection,
        mut reach: impl FnMut(Seq),
    ) -> Result<Self, Error> {
        filter.until = filter.until.min(log.head().await?.seq);
        let (mut chosen, mut personal) = (Vec::new(), Personal::default());
        while let Some(events) = log.next_page(&mut filter).await? {
            for event in events {
                let record = &event.record;
                reach(record.seq);
                let is_wanted = matcher.matches(record);
                let shown = match matcher.is_the_persons(record.seq) {
                    Some(is_theirs) => personal.judge(&event, is_theirs),
                    None if holds_settings(&record.event) => Shown::Facts,
                    None => Shown::Everything,
                };
                chosen
                    .extend((is_wanted && shown != Shown::Nothing).then_some((record.seq, shown)));
            }
        }
        Ok(Self(chosen))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// From the signature before its first event to the one after its last, so that a key proves it.
    pub async fn write(
        self,
        log: &Log,
        output: &mut (impl Write + Send),
        mut reach: impl FnMut(Seq) + Send,
    ) -> Result<(), Error> {
        let (Some(&(first, _)), Some(&(last, _))) = (self.0.first(), self.0.last()) else {
            return Ok(());
        };
        let (before, after) = log.signatures_around(first, last).await?;
        let start = before.unwrap_or(Seq(1)).previous();
        if start == Seq::ZERO {
            Row::Start(Head::default()).write_line(output)?;
        }
        let mut chosen = self.0.into_iter().peekable();
        let write = |event: RawEvent<'_>| {
            reach(event.seq);
            if event.seq == start {
                return Ok(Row::Start(Head { seq: start, hash: event.hash }).write_line(output)?);
            }
            let shown = chosen.next_if(|(seq, _)| *seq == event.seq).map(|(_, shown)| shown);
            Ok(write_as(shown.unwrap_or(Shown::Nothing), event, output)?)
        };
        let until = after.unwrap_or(last);
        log.scan(Scan { after: start.previous(), until, with_content: true }, write).await
    }
}

/// A config names other people, and a prompt quotes the workspace's files.
fn holds_settings(event: &Event) -> bool {
    matches!(
        event,
        Event::ConfigLoaded(_)
            | Event::ConfigRejected(_)
            | Event::PolicyChanged(_)
            | Event::PromptDefined(_)
            | Event::CompactionStarted(_)
    )
}

fn write_as(shown: Shown, event: RawEvent, output: &mut impl Write) -> io::Result<()> {
    let is_signature = event.columns.is_some_and(|columns| columns.kind == LogSigned::KIND);
    let had_content =
        || Envelope::read(event.facts).is_ok_and(|facts| facts.content_digest.is_some());
    let row = match (shown, event.content) {
        (Shown::Nothing, _) if !is_signature => {
            Row::StandIn { seq: event.seq, facts_digest: Digest::of(event.facts.as_bytes()) }
        }
        (Shown::Everything, RawContent::Present { .. }) => Row::Event(event),
        // Erased content too, since its erasure may be among the events left out.
        _ if had_content() => Row::Event(RawEvent { content: RawContent::Withheld, ..event }),
        _ => Row::Event(RawEvent { content: RawContent::Absent, ..event }),
    };
    row.write_line(output)
}
