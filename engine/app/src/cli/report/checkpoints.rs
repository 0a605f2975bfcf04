//! Checkpoints, and what going back to one did, as lines for a person.

use clawtrail_schemas::events::code;
use clawtrail_schemas::rpc::{CheckpointOutcome, CheckpointView};
use clawtrail_schemas::{Event, Record};

use super::start_of;
use crate::cli::terminal::{program, quote};
use crate::describe::{identifier_counts, local_time};

pub(super) fn line(view: &CheckpointView) -> String {
    let trigger = view.trigger.as_ref().map_or("restore".to_owned(), code);
    let size = view.tokens_before.map(|tokens| format!("at {tokens} tokens; ")).unwrap_or_default();
    let (position, at) = (view.checkpoint.0, local_time(view.at));
    format!("{position:>6}  {at}  {trigger:<8}  {size}{}", outcome(&view.outcome))
}

fn outcome(outcome: &CheckpointOutcome) -> String {
    match outcome {
        CheckpointOutcome::Running => "still running".to_owned(),
        CheckpointOutcome::Failed { reason } => format!("failed, as {reason}"),
        CheckpointOutcome::Restored { restored_to } => {
            format!("went back to checkpoint {restored_to}")
        }
        CheckpointOutcome::Completed {
            replaced_tokens,
            summary_tokens,
            identifiers,
            summary,
            ..
        } => {
            let (counts, start) = (identifier_counts(*identifiers), start_of(summary.as_ref()));
            format!("summarised {replaced_tokens} in {summary_tokens}{counts}{start}")
        }
    }
}

/// What the operator should know after a restore or a branch. `None` for any other event.
pub(in crate::cli) fn aftermath(record: &Record) -> Option<String> {
    let (session, seq) = (record.session.as_ref()?, record.seq);
    let (program, key) = (program(), quote(session.as_str()));
    match &record.event {
        Event::CompactionRestored(restored) => Some(format!(
            "What was said since event {} has left the model's context, and stays in the log.\n\
             The restore is itself a checkpoint, so this undoes it:\n  \
             {program} sessions restore {key} {seq}",
            restored.checkpoint
        )),
        Event::CompactionBranched(branched) => Some(format!(
            "The new session is {session}, and {} is unchanged. To go on there:\n  \
             {program} chat --session {key}",
            branched.from
        )),
        _ => None,
    }
}
