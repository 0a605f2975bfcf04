//! Looking back from events to those that they name.

use std::collections::BTreeSet;

use clawtrail_schemas::events::{ApprovalOutcome, Trigger};
use clawtrail_schemas::{Event, Record, Seq};

use super::{Events, safety};
use crate::history::History;
use crate::log::{LogError, Stored};
use crate::operations::approvals::{endings, request_of};

/// Each is a query. A longer chain is found from its other end, through the message that it serves.
const CHAIN_MAX: usize = 100;
const LOOKUPS_MAX: usize = 50;

/// The event and its causes, and the first of them that the log lacks.
pub(super) async fn chain(
    log: &impl History,
    subject: Stored,
) -> Result<(Events, Option<Seq>), LogError> {
    let mut next = parent(&subject.record);
    let mut chain = Events::from([(subject.record.seq, subject)]);
    for _ in 0..CHAIN_MAX {
        let Some(seq) = next else { break };
        let Some(event) = log.event(seq).await? else { return Ok((chain, Some(seq))) };
        next = parent(&event.record);
        chain.insert(seq, event);
    }
    Ok((chain, None))
}

/// An operator's action has no cause, but goes back to what it acts on.
pub(super) fn parent(record: &Record) -> Option<Seq> {
    // A run is a story of its own, or each would be told with all the others of its job.
    if begins_a_run(record) {
        return None;
    }
    record.cause.or(match &record.event {
        Event::DeliveryRetried(retried) => Some(retried.delivery),
        Event::DeliveryDismissed(dismissed) => Some(dismissed.delivery),
        _ => request_of(record),
    })
}

/// By the job's definition, which is its cause.
pub(super) fn begins_a_run(record: &Record) -> bool {
    match &record.event {
        Event::CronFired(fired) => fired.trigger == Trigger::Schedule,
        Event::CronSkipped(_) => true,
        _ => false,
    }
}

/// The requests for approval that were for the same command as this call.
pub(super) fn same_as(record: &Record) -> &[Seq] {
    safety::verdict(record).map_or(&[], |verdict| &verdict.given.same_as)
}

/// Work that these events are part of and do not hold the start of: one turn can serve several
/// messages, and one tool call can act in another session.
pub(super) async fn other_beginnings(
    log: &impl History,
    events: &Events,
) -> Result<Events, LogError> {
    let of_event = |Stored { record, .. }: &Stored| match &record.event {
        // It was only cut short by one of these events.
        Event::TurnEnded(_) if record.inputs.iter().any(|it| events.contains_key(it)) => Vec::new(),
        Event::TurnEnded(ended) => [&[ended.message], &ended.others[..]].concat(),
        Event::AnnounceQueued(announce) => vec![announce.origin.message],
        Event::SubagentRegistered(registered) => vec![registered.origin.message],
        Event::ToolFinished(_) => Vec::from_iter(record.cause),
        _ => Vec::new(),
    };
    let mut found = look_up(log, events, events.values().flat_map(of_event).collect()).await?;
    // An `/approve` joins a turn in its middle.
    let answered = events.values().filter_map(|event| request_of(&event.record)).collect();
    for request in look_up(log, events, answered).await?.into_values() {
        found.extend(chain(log, request).await?.0);
    }
    Ok(found)
}

/// An "always" outlasts its turn. These are the requests that these events rest on or have made
/// standing, with who allowed each and who took that back.
pub(super) async fn standing_approvals(
    log: &impl History,
    events: &Events,
) -> Result<Events, LogError> {
    let of_event = |Stored { record, .. }: &Stored| match &record.event {
        Event::ApprovalResolved(it) if it.outcome == ApprovalOutcome::AllowAlways => {
            Vec::from_iter(request_of(record))
        }
        _ => same_as(record).iter().copied().filter(|seq| !events.contains_key(seq)).collect(),
    };
    let requests = events.values().flat_map(of_event).collect();
    let mut found = look_up(log, &Events::new(), requests).await?;
    for request in found.clone().values() {
        let endings = endings(log, &request.record).await?;
        found.extend(endings.into_iter().map(|ending| (ending.record.seq, ending)));
    }
    Ok(found)
}

/// What bore on these events from outside, such as a `/stop`. Its own work is not followed.
pub(super) async fn interventions(log: &impl History, events: &Events) -> Result<Events, LogError> {
    let of_event = |Stored { record, .. }: &Stored| {
        let is_from_outside = matches!(
            record.event,
            Event::SessionStopped(_) | Event::TurnStarted(_) | Event::TurnSteered(_)
        );
        let is_from_outside = is_from_outside || begins_a_run(record);
        record.cause.filter(|_| is_from_outside).into_iter().chain(record.inputs.clone())
    };
    look_up(log, events, events.values().flat_map(of_event).collect()).await
}

async fn look_up(
    log: &impl History,
    known: &Events,
    mut wanted: BTreeSet<Seq>,
) -> Result<Events, LogError> {
    wanted.retain(|seq| !known.contains_key(seq));
    let mut found = Events::new();
    for seq in wanted.into_iter().take(LOOKUPS_MAX) {
        found.extend(log.event(seq).await?.map(|event| (seq, event)));
    }
    Ok(found)
}
