//! A step is recorded before it runs, runs once, and has one result. A model gets a whole transcript.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use clawtrail_core::request::Ask;
use clawtrail_core::{ModelCall, ToolRun, Work};
use clawtrail_schemas::events::{Dispatch, ToolOutcome};
use clawtrail_schemas::{Content, Entry, Event, Seq, SessionKey};

use crate::config::READING_TOOL;
use crate::log::Log;

#[derive(Default)]
pub struct Steps {
    /// Committed by this gateway, and not yet handed to a runner.
    recorded: BTreeSet<Seq>,
    /// The model or tool step whose result each session would take.
    awaited: HashMap<SessionKey, Seq>,
    examining: HashMap<SessionKey, Seq>,
    /// By call id.
    tool_results: HashMap<String, Seq>,
    calls_with_effects: HashSet<String>,
    /// The steps that wait for a runner, and by claim those that have one. Each has its call, if that has effects.
    queued: HashMap<Seq, Option<String>>,
    claimed: HashMap<Seq, (Seq, Option<String>)>,
}

impl Steps {
    pub fn committed(&mut self, Entry { record, content }: &Entry) {
        let seq = record.seq;
        match &record.event {
            Event::LogRestored(_) => self.claimed.clear(),
            Event::GatewayStarted(_) => {
                (self.recorded, self.queued) = Default::default();
                self.awaited.retain(|_, step| self.claimed.values().any(|(it, _)| it == step));
            }
            Event::DeliveryPlanned(planned) if planned.dispatch != Dispatch::Now => {}
            Event::DeliveryPlanned(_)
            | Event::DeliveryStarted(_)
            | Event::ChannelConnecting(_)
            | Event::ModelRequested(_)
            | Event::ToolProposed(_)
            | Event::ToolStarted(_) => drop(self.recorded.insert(seq)),
            _ => {}
        }
        let Some(session) = &record.session else { return };
        match &record.event {
            Event::ModelRequested(_) | Event::ToolStarted(_) | Event::ToolProposed(_) => {
                // A command's verdict is what comes of the step that read it.
                if self.examining.remove(session) == record.cause {
                    self.awaited.remove(session);
                }
                if let Event::ToolProposed(_) = record.event {
                    self.examining.insert(session.clone(), seq);
                }
                // One that no runner has begun may be judged again.
                let earlier = self.awaited.insert(session.clone(), seq);
                let earlier = earlier.filter(|step| self.queued.remove(step).is_none());
                assert_eq!(earlier, None, "{seq} begins while another step is in flight");
            }
            Event::StepClaimed(_) => {
                let step = self.awaited[session];
                let call = self.queued.remove(&step).filter(|_| record.cause == Some(step));
                let call = call.unwrap_or_else(|| panic!("{seq} claims a step that is not queued"));
                self.note_effect(step, call.clone());
                self.claimed.insert(seq, (step, call));
            }
            Event::StepLapsed(lapsed) => {
                let (step, call) =
                    self.claimed.remove(&record.cause.unwrap()).expect("it was claimed");
                assert_eq!(
                    self.awaited.remove(session),
                    Some(step),
                    "{seq} is of a step that is over"
                );
                if let Some(call) = call.filter(|_| lapsed.declined) {
                    self.calls_with_effects.remove(&call);
                }
            }
            Event::ModelResponded(_) => {
                assert_eq!(self.awaited.remove(session), record.cause, "{seq} is a stale result");
            }
            Event::ModelFailed(_)
            | Event::ToolFinished(_)
            | Event::ToolRefused(_)
            | Event::ApprovalRequested(_) => {
                let awaited = self.awaited.remove(session);
                assert!(awaited.is_none() || awaited == record.cause, "{seq} is a stale result");
            }
            Event::TurnEnded(_) => drop(self.awaited.remove(session)),
            _ => {}
        }
        if let (Event::ToolFinished(finished), Some(Content::ToolResult { call_id, text, .. })) =
            (&record.event, content.as_deref())
        {
            let earlier = self.tool_results.insert(call_id.clone(), seq);
            assert_eq!(earlier, None, "{seq} is a second result of one call");
            // Nothing is ever erased here, so the engine did not ask for content that it needed.
            let seems_erased = finished.outcome == ToolOutcome::Skipped && text.contains("erased");
            assert!(!seems_erased, "{seq} skips a call that was not read");
        }
    }

    pub fn started(&mut self, work: &Work, log: &Log) {
        let (step, is_queued) = (work.step(), matches!(work, Work::Queue(_)));
        let work = if let Work::Queue(work) = work { work } else { work };
        let kinds: &[&str] = match work {
            Work::Cancel(_) => return,
            Work::Queue(_) => unreachable!("it is queued once"),
            Work::CallModel(_) => &["model.requested"],
            Work::RunTool(_) | Work::ReadHistory(_) => &["tool.started"],
            Work::Connect(_) => &["channel.connecting"],
            Work::Examine(_) => &["tool.proposed"],
            Work::Send(_) => &["delivery.planned", "delivery.started"],
        };
        let kind = log.get(step).map(|entry| entry.record.event.kind());
        assert!(kind.is_some_and(|kind| kinds.contains(&kind)), "step {step} has no event");
        assert!(self.recorded.remove(&step), "step {step} runs again");
        let mut effect = None;
        match work {
            Work::CallModel(call) => check_transcript(call, log),
            Work::RunTool(ToolRun { call, .. }) => {
                let has_result =
                    self.tool_results.get(&call.id).is_some_and(|result| *result < step);
                assert!(!has_result, "step {step} repeats a call that has its result");
                effect = (call.name != READING_TOOL).then(|| call.id.clone());
            }
            _ => {}
        }
        if is_queued {
            drop(self.queued.insert(step, effect))
        } else {
            self.note_effect(step, effect)
        }
    }

    pub fn round_is_over(&self) {
        assert_eq!(self.recorded.first(), None, "a step is recorded and never started");
    }

    fn note_effect(&mut self, step: Seq, call: Option<String>) {
        let is_new = call.is_none_or(|call| self.calls_with_effects.insert(call));
        assert!(is_new, "step {step} repeats a call with side effects");
    }
}

fn check_transcript(ModelCall { step, session, prompt, ask, .. }: &ModelCall, log: &Log) {
    let Ask::Reply { transcript: whole, .. } = ask else { return };
    let transcript = whole.positions();
    let mut open = VecDeque::new();
    for content in transcript.iter().map(|seq| log.content(*seq)) {
        if let Content::ToolResult { call_id, .. } = &**content {
            assert_eq!(open.pop_front(), Some(call_id), "request {step} has an unpaired result");
        } else {
            assert!(open.is_empty(), "request {step} has an unpaired call");
            open.extend(content.calls().iter().map(|call| &call.id));
        }
    }
    assert!(open.is_empty(), "request {step} has an unpaired call");

    let distinct: HashSet<_> = transcript.iter().collect();
    assert_eq!(distinct.len(), transcript.len(), "request {step} reads an entry twice");
    let replayed = log.session(session, step.previous()).transcript;
    let Some(Event::ModelRequested(requested)) = log.get(*step).map(|entry| &entry.record.event)
    else {
        return;
    };
    let replayed = Ask::for_reply(&replayed, *prompt, requested.omitted, true);
    assert_eq!(*ask, replayed, "request {step} is not the replayed transcript");
}
