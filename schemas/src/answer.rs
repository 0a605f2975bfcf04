//! The events that tell the sender of a message how it went.

use crate::events::{FallbackSummaryError, TurnOutcome};
use crate::{Event, Record, Seq};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Answer<'a> {
    pub message: Seq,
    /// Nothing more will come of `message` in this session.
    pub settled: bool,
    /// Further messages that it answers, and of which nothing more will come.
    pub others: &'a [Seq],
    pub outcome: TurnOutcome,
    /// The event whose content is the reply, unless there is none.
    pub reply: Option<Seq>,
    pub error: Option<&'a FallbackSummaryError>,
}

impl Answer<'_> {
    /// Each message that it answers, and whether that is now settled.
    pub fn messages(&self) -> impl Iterator<Item = (Seq, bool)> {
        [(self.message, self.settled)].into_iter().chain(self.others.iter().map(|seq| (*seq, true)))
    }
}

impl Record {
    pub fn answer(&self) -> Option<Answer<'_>> {
        let plain = |message, settled| Answer {
            message,
            settled,
            others: &[],
            outcome: TurnOutcome::Completed,
            reply: None,
            error: None,
        };
        match &self.event {
            Event::TurnEnded(ended) => Some(Answer {
                others: &ended.others,
                outcome: ended.outcome,
                reply: ended.reply,
                error: ended.error.as_deref(),
                ..plain(ended.message, ended.settled)
            }),
            Event::CommandHandled(_) => {
                Some(Answer { reply: Some(self.seq), ..plain(self.cause?, true) })
            }
            Event::AnnounceSkipped(skipped) if skipped.settled => {
                Some(plain(skipped.message, true))
            }
            Event::SessionStopped(stopped) => {
                let (first, others) = stopped.messages.split_first()?;
                Some(Answer { others, outcome: TurnOutcome::Stopped, ..plain(*first, true) })
            }
            _ => None,
        }
    }
}
