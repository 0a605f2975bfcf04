//! Why an event happened: back along its causes to the message, then forward through all the
//! work that the message set off.

mod account;
mod causes;
mod cursors;
mod grounds;
mod safety;
mod settings;
mod tree;
mod walk;

use std::collections::BTreeMap;

use clawtrail_schemas::Seq;
use clawtrail_schemas::rpc::WhyView;

use self::walk::Story;
use crate::history::History;
use crate::log::{LogError, Stored};

/// When the work is too large to show, the event is shown with this many of its causes at least.
const NEAREST_CAUSES: usize = 20;

type Events = BTreeMap<Seq, Stored>;

/// `None` if there is no such event.
pub(crate) async fn explain(log: &impl History, seq: Seq) -> Result<Option<WhyView>, LogError> {
    let Some(subject) = log.event(seq).await? else { return Ok(None) };
    let account = account::account_of(&subject.record.event).cloned();
    let (chain, missing) = causes::chain(log, subject).await?;
    let Story { mut events, unfinished, truncated } = match &account {
        Some(account) => account::spell(log, account, chain).await?,
        None => work(log, chain, missing).await?,
    };
    events.extend(causes::interventions(log, &events).await?);
    events.extend(causes::standing_approvals(log, &events).await?);
    let steps = tree::build(log, &events, seq).await?;
    Ok(Some(WhyView { seq, steps, unfinished, truncated, missing }))
}

async fn work(
    log: &impl History,
    mut seeds: Events,
    missing: Option<Seq>,
) -> Result<Story, LogError> {
    let nearest = seeds.values().rev().take(NEAREST_CAUSES);
    let nearest: Events = nearest.map(|event| (event.record.seq, event.clone())).collect();

    seeds.extend(causes::other_beginnings(log, &seeds).await?);
    let mut story = walk::from(log, seeds.clone()).await?;
    let others = causes::other_beginnings(log, &story.events).await?;
    if !others.is_empty() && !story.truncated {
        seeds.extend(others);
        story = walk::from(log, seeds).await?;
    }
    if story.truncated {
        let Story { events, unfinished, .. } = walk::from(log, nearest.clone()).await?;
        story.events.extend(events.into_iter().chain(nearest));
        story.unfinished = unfinished;
    }

    let first = story.events.values().next().filter(|it| !causes::begins_a_run(&it.record));
    let first_cause = first.and_then(|first| first.record.cause);
    story.truncated |= first_cause.is_some() && missing.is_none();
    Ok(story)
}
