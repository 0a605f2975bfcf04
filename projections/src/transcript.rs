//! What a session's model reads, in order.

use clawtrail_schemas::events::{ContextShortened, Rejected, TurnEnded, TurnStarted};
use clawtrail_schemas::{Event, Passage, PassageKind, Record, Seq};
use serde::{Deserialize, Serialize};

const HEARTBEAT_TOKENS: u32 = 32;

#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Transcript {
    pub passages: Vec<Passage>,
    /// How many of them came before the latest turn.
    pub before_turn: usize,
    /// Reasoning is bound to all that precedes it, so none from before the last change is shown.
    pub reasoning_after: Seq,
    /// Earlier images were refused.
    pub images_after: Seq,
    /// The prompt of the latest request.
    prompt: Seq,
    /// Of the latest reply, unless the transcript has been rewritten since.
    measured: Option<Measured>,
}

/// The provider's count of a request and its reply, which were the first `passages`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct Measured {
    tokens: u32,
    passages: usize,
}

impl Transcript {
    pub fn is_empty(&self) -> bool {
        self.passages.is_empty()
    }

    /// The events that hold its words.
    pub fn positions(&self) -> Vec<Seq> {
        self.with_content().map(|passage| passage.seq).collect()
    }

    pub fn with_content(&self) -> impl Iterator<Item = &Passage> {
        self.passages.iter().filter(|passage| passage.has_content())
    }

    /// The size of the next request. A server that drops old messages unasked reports too little,
    /// and an estimate can be too low, so the greater counts.
    pub fn projected_tokens(&self, prompt_tokens: u32) -> u32 {
        let estimated = prompt_tokens.saturating_add(Passage::total(&self.passages));
        let measured = self.measured.map_or(0, |Measured { tokens, passages }| {
            tokens.saturating_add(Passage::total(self.passages.get(passages..).unwrap_or_default()))
        });
        estimated.max(measured)
    }

    /// Whether the running turn has yet to answer it, so that no summary may stand in for it.
    pub fn is_being_answered(&self, index: usize) -> bool {
        let kind = self.passages.get(index).map(|passage| &passage.kind);
        index >= self.before_turn
            && !matches!(kind, Some(PassageKind::Reply | PassageKind::Result) | None)
    }

    /// Readies it for a request with this prompt.
    pub fn follow_prompt(&mut self, prompt: Seq) {
        if std::mem::replace(&mut self.prompt, prompt) != prompt {
            let latest = self.passages.iter().map(|passage| passage.seq).max();
            self.reasoning_after = self.reasoning_after.max(latest.unwrap_or_default());
        }
    }

    /// For one request: the first `entries` give way to a note, but for what is being answered.
    pub fn omit(&mut self, entries: usize) {
        let latest = self.passages.iter().map(|passage| passage.seq).max().unwrap_or_default();
        let note =
            PassageKind::Heartbeat("[Earlier messages are left out, to fit this model.]".into());
        self.summarise(entries, Passage::new(Seq::ZERO, note, HEARTBEAT_TOKENS));
        self.reasoning_after = latest;
    }

    pub(crate) fn start_turn(
        &mut self,
        record: &Record,
        started: &TurnStarted,
        read: Vec<Passage>,
    ) {
        self.before_turn = self.passages.len();
        if started.compacts {
            return;
        }
        let heartbeat = PassageKind::Heartbeat(started.heartbeat(record.at).into());
        self.passages.extend(read);
        self.passages.push(Passage::new(record.seq, heartbeat, HEARTBEAT_TOKENS));
    }

    pub(crate) fn replace(&mut self, record: &Record, passages: Vec<Passage>) {
        self.before_turn = passages.len();
        self.passages = passages;
        self.note_rewritten(record);
    }

    pub(crate) fn apply(&mut self, record: &Record) {
        let passage = |kind| Passage::new(record.seq, kind, record.tokens);
        match &record.event {
            Event::ModelRequested(asked) if !asked.summary => self.follow_prompt(asked.prompt),
            Event::ModelResponded(responded) if !responded.summary => {
                self.passages.push(passage(PassageKind::Reply));
                let tokens = u32::try_from(responded.usage.total()).unwrap_or(u32::MAX);
                self.measured = Some(Measured { tokens, passages: self.passages.len() });
            }
            Event::ModelFailed(failed) if failed.rejected.is_some() => {
                self.reasoning_after = record.seq;
                if failed.rejected == Some(Rejected::Images) {
                    self.images_after = record.seq;
                }
            }
            Event::ToolFinished(_) => self.passages.push(passage(PassageKind::Result)),
            Event::TurnEnded(ended) if ended.forgotten => self.forget_turn(ended),
            Event::ContextShortened(shortened) => self.shorten(record, shortened),
            Event::CompactionCompleted(completed) => {
                self.summarise(completed.entries as usize, passage(PassageKind::Summary));
                self.note_rewritten(record);
            }
            Event::CompactionRestored(restored) => {
                self.replace(record, restored.transcript.clone())
            }
            Event::CompactionBranched(branched) => {
                self.replace(record, branched.transcript.clone())
            }
            Event::SubagentRegistered(registered) => {
                self.replace(record, registered.forked.clone())
            }
            Event::ContentErased(erased) => self.erase(record, &erased.events),
            Event::SessionReset(_) | Event::SessionErased(_) => *self = Self::default(),
            _ => {}
        }
    }

    /// A result goes with its call, even if it was recorded after the erasure was worked out.
    fn erase(&mut self, record: &Record, events: &[Seq]) {
        let (mut passages, mut is_call_gone) = (std::mem::take(&mut self.passages), false);
        passages.retain(|passage| {
            let is_erased = events.contains(&passage.seq);
            if passage.kind != PassageKind::Result {
                is_call_gone = is_erased;
            }
            !is_erased && !is_call_gone
        });
        self.replace(record, passages);
    }

    fn forget_turn(&mut self, ended: &TurnEnded) {
        self.passages.truncate(self.before_turn);
        if ended.error.is_some() {
            let is_answer = |it: &Passage| {
                matches!(it.kind, PassageKind::Reply | PassageKind::Result | PassageKind::Summary)
            };
            self.before_turn = self.passages.iter().rposition(is_answer).map_or(0, |last| last + 1);
            self.passages.truncate(self.before_turn);
        }
    }

    fn shorten(
        &mut self,
        record: &Record,
        ContextShortened { entries, tokens }: &ContextShortened,
    ) {
        let (mut has_changed, mut precedes_a_reply) = (false, false);
        for passage in &mut self.passages {
            precedes_a_reply |= has_changed && passage.kind == PassageKind::Reply;
            if entries.contains(&passage.seq) {
                (passage.tokens, passage.shortened, has_changed) = (*tokens, true, true);
            }
        }
        if precedes_a_reply {
            self.note_rewritten(record);
        }
    }

    fn summarise(&mut self, entries: usize, summary: Passage) {
        let entries = entries.min(self.passages.len());
        let kept = (0..entries).filter(|index| self.is_being_answered(*index));
        let kept: Vec<_> = kept.map(|index| self.passages[index].clone()).collect();
        self.passages.splice(..entries, [summary].into_iter().chain(kept));
        self.before_turn = 1 + self.before_turn.saturating_sub(entries);
    }

    fn note_rewritten(&mut self, record: &Record) {
        (self.reasoning_after, self.measured) = (record.seq, None);
    }
}
