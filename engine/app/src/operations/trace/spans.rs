//! Folding a session's events into spans of time, and telling which turn each entry belongs to.

use std::collections::{BTreeMap, BTreeSet};

use clawtrail_schemas::events::{
    ApprovalOutcome, Dispatch, PreviousRun, RunStatus, ToolOutcome, TurnOutcome, code,
};
use clawtrail_schemas::rpc::{SpanEnd, SpanKind, TraceSpan};
use clawtrail_schemas::{Event, Record, Seq, SessionKey, Timestamp};
use foldhash::HashMap;

/// What an event can end. A session does one of each step at a time.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Open {
    Turn,
    Model,
    Tool,
    Approval,
    Compaction,
    Subagent(SessionKey),
    Delivery(Seq),
}

#[derive(Default)]
pub(super) struct Tracer {
    /// Where the latest turn began. What is done from outside between two turns counts as one.
    turn: Seq,
    /// Whether that is a real one.
    has_run: bool,
    /// These two with their turn.
    spans: Vec<(Seq, TraceSpan)>,
    said: BTreeMap<Seq, Seq>,
    chosen: BTreeSet<Seq>,
    open: HashMap<Open, usize>,
}

impl Tracer {
    pub fn apply(&mut self, record: &Record) {
        let is_apart = match record.event {
            Event::TurnStarted(_) => true,
            _ if self.open.contains_key(&Open::Turn) => false,
            Event::SessionReset(_) if self.has_run => true,
            _ => record.actor.is_some() || self.turn == Seq::ZERO,
        };
        if is_apart {
            (self.turn, self.has_run) = (record.seq, matches!(record.event, Event::TurnStarted(_)));
        }
        self.follow_turn(record);
        self.follow_step(record);
        self.follow_delivery(record);
        if is_said(record) {
            self.said.insert(record.seq, self.turn);
        }
    }

    /// The last turns that began by `until`. If that leaves earlier ones out, where these begin.
    pub fn choose(&mut self, until: Seq, limit: usize) -> Option<Seq> {
        let turns = self.spans.iter().map(|(turn, _)| turn).chain(self.said.values());
        let all: BTreeSet<_> = turns.copied().filter(|turn| *turn <= until).collect();
        self.chosen = all.iter().rev().take(limit).copied().collect();
        self.chosen.first().copied().filter(|_| all.len() > limit)
    }

    fn chosen_spans(&self) -> impl DoubleEndedIterator<Item = &(Seq, TraceSpan)> {
        self.spans.iter().filter(|(turn, _)| self.chosen.contains(turn))
    }

    /// Their endings are in their own sessions.
    pub fn children(&self) -> Vec<SessionKey> {
        self.chosen_spans().filter_map(|(_, span)| span.child_session_key.clone()).collect()
    }

    /// In the latest turn whose work it met, if it met any.
    pub fn mark_outage(&mut self, start: &Record) {
        let Event::GatewayStarted(started) = &start.event else { return };
        let meets = |span: &TraceSpan| {
            span.seq < start.seq && span.end.as_ref().is_none_or(|end| end.seq > start.seq)
        };
        let Some(&(turn, _)) = self.chosen_spans().rfind(|(_, span)| meets(span)) else { return };
        let is_crash = started.after == PreviousRun::Crash;
        let outage = TraceSpan {
            at: Timestamp::from_millis(start.at.millis() - started.downtime_ms.cast_signed()),
            end: Some(ending(start, "recovered", !is_crash)),
            ..span(start, SpanKind::Outage, if is_crash { "crash" } else { "restart" })
        };
        let place = self.spans.partition_point(|(_, span)| span.seq < start.seq);
        self.spans.insert(place, (turn, outage));
    }

    /// For each turn that was chosen, the positions of its entries, and its spans.
    pub fn into_turns(self) -> Vec<(Vec<Seq>, Vec<TraceSpan>)> {
        let mut turns = BTreeMap::<_, (Vec<_>, Vec<_>)>::new();
        self.said.into_iter().for_each(|(seq, turn)| turns.entry(turn).or_default().0.push(seq));
        self.spans.into_iter().for_each(|(turn, span)| turns.entry(turn).or_default().1.push(span));
        turns.retain(|turn, _| self.chosen.contains(turn));
        turns.into_values().collect()
    }

    fn follow_turn(&mut self, record: &Record) {
        match &record.event {
            Event::TurnStarted(started) => {
                self.begin(Open::Turn, span(record, SpanKind::Turn, code(&started.lane)));
                if !started.compacts {
                    self.read(record, &started.overheard);
                }
            }
            Event::TurnSteered(_) => self.read(record, &[]),
            Event::TurnEnded(ended) => {
                let is_ok = ended.outcome == TurnOutcome::Completed;
                self.end(&Open::Turn, ending(record, code(&ended.outcome), is_ok));
                self.end(&Open::Model, ending(record, "abandoned", false));
            }
            Event::SpawnGranted(granted) => {
                let mut run = span(record, SpanKind::Subagent, granted.child.agent());
                run.child_session_key = Some(granted.child.clone());
                self.begin(Open::Subagent(granted.child.clone()), run);
            }
            Event::SpawnRefused(refused) => {
                self.mark(record, SpanKind::Subagent, "refused", (code(&refused.reason), false));
            }
            Event::SubagentEnded(ended) => {
                let Some(child) = record.session.clone() else { return };
                let end = ending(record, code(&ended.status), ended.status == RunStatus::Complete);
                self.end(&Open::Subagent(child), end);
            }
            Event::SessionReset(reset) => {
                self.mark(record, SpanKind::Reset, code(&reset.trigger), ("emptied", true));
            }
            Event::CompactionBranched(branched) => {
                let label = format!("checkpoint {} of {}", branched.checkpoint, branched.from);
                self.mark(record, SpanKind::Reset, label, ("branched", true));
            }
            Event::CompactionRestored(restored) => {
                let label = format!("checkpoint {}", restored.checkpoint);
                self.mark(record, SpanKind::Reset, label, ("restored", true));
            }
            _ => {}
        }
    }

    fn follow_step(&mut self, record: &Record) {
        let (open, outcome, is_ok) = match &record.event {
            Event::ModelRequested(requested) => {
                return self.begin(Open::Model, span(record, SpanKind::Model, &requested.model));
            }
            Event::ModelResponded(responded) => (Open::Model, code(&responded.stop), true),
            Event::ModelFailed(failed) => (Open::Model, code(&failed.reason), false),
            Event::ModelInterrupted(_) => (Open::Model, "interrupted".to_owned(), false),
            Event::ToolStarted(started) => {
                return self.begin(Open::Tool, span(record, SpanKind::Tool, &started.tool));
            }
            Event::ToolRefused(refused) if !self.open.contains_key(&Open::Tool) => {
                return self.begin(Open::Tool, span(record, SpanKind::Tool, &refused.tool));
            }
            Event::ToolFinished(finished) => {
                if let Some(granted) = &finished.granted {
                    self.begin(Open::Tool, span(record, SpanKind::Tool, &granted.tool));
                }
                let is_ok = matches!(finished.outcome, ToolOutcome::Ok | ToolOutcome::Yielded);
                (Open::Tool, code(&finished.outcome), is_ok)
            }
            Event::ApprovalRequested(asked) => {
                return self.begin(Open::Approval, span(record, SpanKind::Approval, &asked.tool));
            }
            Event::ApprovalResolved(resolved) => {
                use ApprovalOutcome::{AllowAlways, AllowOnce};
                let is_allowed = matches!(resolved.outcome, AllowOnce | AllowAlways);
                (Open::Approval, code(&resolved.outcome), is_allowed)
            }
            Event::CompactionStarted(started) => {
                let compaction = span(record, SpanKind::Compaction, code(&started.trigger));
                return self.begin(Open::Compaction, compaction);
            }
            Event::CompactionCompleted(_) => (Open::Compaction, "completed".to_owned(), true),
            Event::CompactionFailed(failed) => (Open::Compaction, code(&failed.reason), false),
            _ => return,
        };
        self.end(&open, ending(record, outcome, is_ok));
    }

    fn follow_delivery(&mut self, record: &Record) {
        let (id, outcome, is_ok) = match &record.event {
            Event::DeliveryPlanned(planned) => {
                let delivery = span(record, SpanKind::Delivery, &planned.address.channel);
                self.begin(Open::Delivery(record.seq), delivery);
                if planned.dispatch != Dispatch::Internal {
                    return;
                }
                (record.seq, "internal".to_owned(), true)
            }
            Event::DeliveryRetried(retried) => {
                let again = span(record, SpanKind::Delivery, "retried");
                return self.begin(Open::Delivery(retried.delivery), again);
            }
            Event::DeliverySuppressed(it) => {
                let channel = &it.address.channel;
                return self.mark(record, SpanKind::Delivery, channel, (code(&it.reason), true));
            }
            Event::DeliveryReported(it) if it.undelivered.is_some() => {
                return self.mark(record, SpanKind::Delivery, "reported", ("failed", false));
            }
            Event::DeliverySent(it) if it.parts_left == 0 => (it.delivery, "sent".to_owned(), true),
            Event::DeliveryFailed(it) if it.retry_at.is_none() => {
                (it.delivery, code(&it.reason), false)
            }
            Event::DeliveryExpired(it) => (it.delivery, "expired".to_owned(), false),
            Event::DeliveryDismissed(it) => (it.delivery, "dismissed".to_owned(), false),
            _ => return,
        };
        self.end(&Open::Delivery(id), ending(record, outcome, is_ok));
    }

    /// An input belongs to the turn that reads it, and not to the one during which it came.
    fn read(&mut self, record: &Record, overheard: &[Seq]) {
        let inputs = overheard.iter().chain(&record.cause).chain(&record.inputs);
        self.said.extend(inputs.map(|input| (*input, self.turn)));
    }

    fn begin(&mut self, open: Open, span: TraceSpan) {
        self.open.insert(open, self.spans.len());
        self.spans.push((self.turn, span));
    }

    fn end(&mut self, open: &Open, end: SpanEnd) {
        if let Some(index) = self.open.remove(open) {
            self.spans[index].1.end = Some(end);
        }
    }

    /// What takes no time.
    fn mark(
        &mut self,
        record: &Record,
        kind: SpanKind,
        label: impl ToString,
        (outcome, is_ok): (impl ToString, bool),
    ) {
        let end = Some(ending(record, outcome, is_ok));
        self.spans.push((self.turn, TraceSpan { end, ..span(record, kind, label) }));
    }
}

fn span(record: &Record, kind: SpanKind, label: impl ToString) -> TraceSpan {
    let (seq, at, label) = (record.seq, record.at, label.to_string());
    TraceSpan { seq, at, kind, label, end: None, child_session_key: None }
}

fn ending(record: &Record, outcome: impl ToString, ok: bool) -> SpanEnd {
    SpanEnd { seq: record.seq, at: record.at, outcome: outcome.to_string(), ok }
}

fn is_said(record: &Record) -> bool {
    match &record.event {
        Event::ModelResponded(responded) => !responded.summary,
        Event::TurnEnded(ended) => ended.reply == Some(record.seq),
        Event::MessageReceived(_) | Event::CommandHandled(_) => true,
        _ => record.tokens > 0,
    }
}
